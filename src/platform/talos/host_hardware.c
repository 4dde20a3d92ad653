/* A machine's links and addresses, and its disks and volumes. */
#include "base/ip.h"
#include "platform/talos/host.h"

const char *
host_field(struct host *host, const struct yaml *resource, const char *key)
{
	return pool_str(&host->fact.pool, str_or(yaml_get_text(resource, key), NULL));
}

/* A bond lends its address to its links, so the permanent one comes first. */
static const char *
mac_of(const struct yaml *link)
{
	return str_or(yaml_get_text(link, "permanentAddr"), str_or(yaml_get_text(link, "hardwareAddr"), ""));
}

static void
read_link(struct host *host, struct talos_host *talos, const struct yaml *found)
{
	struct pool *pool = &host->fact.pool;
	const char *kind = yaml_get_text(found, "kind");

	if (str_eq(kind, "bond") || str_eq(kind, "bridge") || str_eq(kind, "vlan") || str_eq(kind, "dummy"))
		names_add(pool, &talos->logical_links, found->key);
	if (!str_empty(kind) || !str_eq(str_or(yaml_get_text(found, "type"), "ether"), "ether") ||
	    !*mac_of(found))
		return;

	struct talos_link link = {
		.name = pool_str(pool, found->key),
		.mac = pool_str(pool, mac_of(found)),
		.present_mac = host_field(host, found, "hardwareAddr"),
		.bus_path = host_field(host, found, "busPath"),
		.driver = host_field(host, found, "driver"),
		.pci_id = host_field(host, found, "pciID"),
		.has_carrier = yaml_get_flag(found, "linkState", false),
	};

	names_add_once(pool, &link.other_names, str_or(yaml_get_text(found, "alias"), NULL));
	EACH (name, yaml_items(yaml_get(found, "altNames")))
		names_add_once(pool, &link.other_names, name->text);
	names_add(pool, &host->macs, link.mac);
	*list_add(pool, &talos->links) = link;
}

static void
read_address(struct host *host, struct talos_host *talos, const struct yaml *address,
             const struct response *links)
{
	struct pool *pool = &host->fact.pool;
	const char *prefix = yaml_get_text(address, "address"), *mac = "";

	if (!ip_is_range(prefix) || !str_eq(str_or(yaml_get_text(address, "scope"), "global"), "global"))
		return;
	EACH (link, &links->resources)
		mac = str_eq(link->key, yaml_get_text(address, "linkName")) ? mac_of(link) : mac;
	pairs_add(pool, &talos->prefixes, prefix, mac);
	names_add(pool, &host->addresses, pool_strn(pool, prefix, strcspn(prefix, "/")));
}

void
host_read_network(struct host *host, struct talos_host *talos, const struct response *responses)
{
	struct pool *pool = &host->fact.pool;

	EACH (link, &responses[LINKS].resources)
		read_link(host, talos, link);
	EACH (address, &responses[ADDRESSES].resources)
		read_address(host, talos, address, &responses[LINKS]);
	EACH (route, &responses[ROUTES].resources) {
		if (str_ends(str_or(yaml_get_text(route, "dst"), "/0"), "/0") &&
		    str_eq(str_or(yaml_get_text(route, "table"), "main"), "main"))
			names_add_once(pool, &talos->gateways, str_or(yaml_get_text(route, "gateway"), NULL));
	}
	EACH (spec, &responses[OPERATORS].resources) {
		if (str_eq(yaml_get_text(spec, "operator"), "vip"))
			names_add_once(pool, &talos->vips, yaml_get_text(yaml_get(spec, "vip"), "ip"));
	}
	host->hostname = host_field(host, responses[HOSTNAME].resources.at, "hostname");
}

static struct talos_disk
read_disk(struct host *host, const struct yaml *found)
{
	struct talos_disk disk = {
		.path = str_or(host_field(host, found, "dev_path"), "?"),
		.serial = host_field(host, found, "serial"),
		.wwid = host_field(host, found, "wwid"),
		.model = host_field(host, found, "model"),
		.uuid = host_field(host, found, "uuid"),
		.modalias = host_field(host, found, "modalias"),
		.bus_path = host_field(host, found, "bus_path"),
		.transport = host_field(host, found, "transport"),
		.size_bytes = strtoll(str_or(yaml_get_text(found, "size"), "0"), NULL, 10),
		.rotational = yaml_get_flag(found, "rotational", false),
		.readonly = yaml_get_flag(found, "readonly", false),
		.cdrom = yaml_get_flag(found, "cdrom", false),
	};

	EACH (symlink, yaml_items(yaml_get(found, "symlinks")))
		names_add_once(&host->fact.pool, &disk.symlinks, symlink->text);
	return disk;
}

void
host_read_disks(struct host *host, struct talos_host *talos, const struct response *responses)
{
	struct pool *pool = &host->fact.pool;

	talos->system_disk = host_field(host, responses[SYSTEM_DISK].resources.at, "devPath");
	EACH (found, &responses[DISKS].resources) {
		struct talos_disk disk = read_disk(host, found);
		/* Xen's disks are the only real ones that lack a transport. The rest are loop, zram and the
		 * like. */
		bool is_real = disk.transport || str_starts(disk.path, "/dev/xvd") ||
		               str_eq(disk.path, talos->system_disk);

		if (is_real && !disk.readonly && !disk.cdrom)
			*list_add(pool, &talos->disks) = disk;
		else
			*list_add(pool, &talos->other_disks) = disk;
	}
	EACH (found, &responses[VOLUMES].resources) {
		*list_add(pool, &talos->volumes) = (struct talos_volume){
			.id = pool_str(pool, found->key),
			.disk = str_or(host_field(host, found, "parentLocation"),
			               host_field(host, found, "location")),
			.is_directory = str_eq(yaml_get_text(found, "type"), "directory"),
		};
	}
}
