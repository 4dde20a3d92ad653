/* One machine, in maintenance mode or configured. */
#include "base/ip.h"
#include "core/facts/identifiers.h"
#include "platform/talos/talos.h"

enum {
	MACHINE_STATUS,
	EXTENSIONS,
	BRIEFLY, /* a node that the window does not name is asked only what comes before */
	SYSTEM = BRIEFLY,
	LINKS,
	ADDRESSES,
	ROUTES,
	DISKS,
	SYSTEM_DISK,
	CLOCK,
	VERSION,
	IN_MAINTENANCE, /* which answers only what comes before */
	HOSTNAME = IN_MAINTENANCE,
	SERVICES,
};

static const struct query queries[] = {
	[MACHINE_STATUS] = { .space = "runtime", .type = "MachineStatuses.runtime.talos.dev" },
	[EXTENSIONS] = { .space = "runtime", .type = "ExtensionStatuses.runtime.talos.dev" },
	[SYSTEM] = { .space = "hardware", .type = "SystemInformations.hardware.talos.dev" },
	[LINKS] = { .space = "network", .type = "LinkStatuses.net.talos.dev" },
	[ADDRESSES] = { .space = "network", .type = "AddressStatuses.net.talos.dev" },
	[ROUTES] = { .space = "network", .type = "RouteStatuses.net.talos.dev" },
	[DISKS] = { .space = "runtime", .type = "Disks.block.talos.dev" },
	[SYSTEM_DISK] = { .space = "runtime", .type = "SystemDisks.block.talos.dev" },
	[CLOCK] = { .space = "runtime", .type = "TimeStatuses.v1alpha1.talos.dev" },
	[VERSION] = { MACHINE "Version", &talos__versions__descriptor, .optional = true },
	[HOSTNAME] = { MACHINE "Hostname", &talos__hostnames__descriptor },
	[SERVICES] = { MACHINE "ServiceList", &talos__service_lists__descriptor },
};

/* A copy of a resource's text; NULL where it is absent or empty. */
static const char *
field(struct host *host, const struct yaml *resource, const char *key)
{
	return pool_str(&host->fact.pool, str_or(yaml_get_text(resource, key), NULL));
}

static void
read_status(struct host *host, struct talos_host *talos, const struct response *responses)
{
	struct pool *pool = &host->fact.pool;
	const struct yaml *machine = responses[MACHINE_STATUS].resources.at,
			  *status = yaml_get(machine, "status");
	const struct yaml *unmet = yaml_get(status, "unmetConditions");

	talos->stage = str_or(field(host, machine, "stage"), "unknown");
	talos->ready = talconfig_is_true(yaml_get(status, "ready"));
	if (unmet && unmet->items.len)
		talos->unmet =
			str_or(field(host, unmet->items.at, "reason"), field(host, unmet->items.at, "name"));
	EACH (extension, &responses[EXTENSIONS].resources) {
		const struct yaml *metadata = yaml_get(extension, "metadata");
		const char *name = yaml_get_text(metadata, "name");

		if (str_eq(name, "schematic"))
			talos->schematic = field(host, metadata, "version");
		else if (name)
			names_add(pool, &talos->extensions, name);
	}
}

/* A bond lends its address to its links, so the permanent one comes first. */
static const char *
mac_of(const struct yaml *link)
{
	return str_or(yaml_get_text(link, "permanentAddr"), str_or(yaml_get_text(link, "hardwareAddr"), ""));
}

static void
read_network(struct host *host, struct talos_host *talos, const struct response *responses)
{
	struct pool *pool = &host->fact.pool;

	EACH (link, &responses[LINKS].resources) {
		if (!str_empty(yaml_get_text(link, "kind")) ||
		    !str_eq(str_or(yaml_get_text(link, "type"), "ether"), "ether") || !*mac_of(link))
			continue;
		names_add(pool, &host->macs, mac_of(link));
		*list_add(pool, &talos->links) = (struct talos_link){
			.name = pool_str(pool, link->key),
			.mac = pool_str(pool, mac_of(link)),
			.bus_path = field(host, link, "busPath"),
			.driver = field(host, link, "driver"),
			.pci_id = field(host, link, "pciID"),
			.has_carrier = talconfig_is_true(yaml_get(link, "linkState")),
		};
	}
	EACH (address, &responses[ADDRESSES].resources) {
		const char *prefix = yaml_get_text(address, "address"), *mac = "";

		if (!ip_is_range(prefix) ||
		    !str_eq(str_or(yaml_get_text(address, "scope"), "global"), "global"))
			continue;
		EACH (link, &responses[LINKS].resources)
			mac = str_eq(link->key, yaml_get_text(address, "linkName")) ? mac_of(link) : mac;
		pairs_add(pool, &talos->prefixes, prefix, mac);
		names_add(pool, &host->addresses, pool_strn(pool, prefix, strcspn(prefix, "/")));
	}
	EACH (route, &responses[ROUTES].resources) {
		const char *to = yaml_get_text(route, "dst"), *gateway = field(host, route, "gateway");

		if ((str_empty(to) || str_ends(to, "/0")) && gateway &&
		    (!host->gateway || !strchr(gateway, ':')))
			host->gateway = gateway;
	}
}

static void
read_disks(struct host *host, struct talos_host *talos, const struct response *responses)
{
	EACH (found, &responses[DISKS].resources) {
		const struct yaml *symlinks = yaml_get(found, "symlinks");
		struct talos_disk disk = {
			.path = field(host, found, "dev_path"),
			.serial = field(host, found, "serial"),
			.wwid = field(host, found, "wwid"),
			.model = field(host, found, "model"),
			.uuid = field(host, found, "uuid"),
			.modalias = field(host, found, "modalias"),
			.bus_path = field(host, found, "bus_path"),
			.transport = field(host, found, "transport"),
			.size_bytes = strtoll(str_or(yaml_get_text(found, "size"), "0"), NULL, 10),
			.rotational = talconfig_is_true(yaml_get(found, "rotational")),
		};

		if (!disk.path || str_starts(disk.path, "/dev/loop") ||
		    talconfig_is_true(yaml_get(found, "readonly")) ||
		    talconfig_is_true(yaml_get(found, "cdrom")))
			continue;
		for (size_t i = 0; symlinks && i < symlinks->items.len; i++)
			names_add(&host->fact.pool, &disk.symlinks, str_or(symlinks->items.at[i].text, ""));
		*list_add(&host->fact.pool, &talos->disks) = disk;
	}
	talos->system_disk = field(host, responses[SYSTEM_DISK].resources.at, "devPath");
}

static void
read_services(struct host *host, struct talos_host *talos, const Talos__ServiceList *list)
{
	struct pool *pool = &host->fact.pool;

	for (size_t i = 0; i < list->n_services; i++) {
		const Talos__Service *service = list->services[i];
		const Talos__Health *health = service->health;
		size_t events = service->events ? service->events->n_events : 0;

		*list_add(pool, &talos->services) = (struct talos_service){
			.id = pool_str(pool, service->id),
			.state = pool_str(pool, service->state),
			.event = events ? pool_str(pool, service->events->events[events - 1]->text) : NULL,
			.healthy = !health || health->unknown ? ANSWER_UNKNOWN
			           : health->healthy          ? ANSWER_YES
			                                      : ANSWER_NO,
		};
	}
}

static void
read_machine(struct host *host, struct talos_host *talos, const struct batch *batch)
{
	const struct response *responses = batch->responses;
	const struct yaml *clock = responses[CLOCK].resources.at;
	const Talos__Versions *versions = responses[VERSION].reply;
	struct pool *pool = &host->fact.pool;

	host->uuid = field(host, responses[SYSTEM].resources.at, "uuid");
	if (clock)
		host->time_synced = talconfig_is_true(yaml_get(clock, "synced")) ? ANSWER_YES : ANSWER_NO;
	if (versions && versions->n_messages && versions->messages[0]->version)
		talos->version = pool_str(pool, versions->messages[0]->version->tag);
	host->os = talos->version ? pool_printf(pool, "Talos %s", talos->version) : "Talos";
	read_network(host, talos, responses);
	read_disks(host, talos, responses);
	if (talos->maintenance)
		return;

	const Talos__Hostnames *hostnames = responses[HOSTNAME].reply;
	const Talos__ServiceLists *services = responses[SERVICES].reply;

	if (hostnames->n_messages)
		host->hostname = pool_str(pool, hostnames->messages[0]->hostname);
	if (services->n_messages)
		read_services(host, talos, services->messages[0]);
}

/*
 * Cheap boards share one UUID, so a MAC is pinned with it. More links may appear once drivers are installed.
 */
static bool
take_pin(struct host *host, const char *pin)
{
	struct pool *pool = &host->fact.pool;

	if (!host->macs.len)
		host->host_key = talos_host_key_write(pool, (struct talos_host_key){ host->uuid });
	EACH (mac, &host->macs) {
		const char *mark = talos_host_key_write(pool, (struct talos_host_key){ host->uuid, *mac });

		if (!host->host_key || str_eq(mark, pin))
			host->host_key = mark;
	}
	return !pin || str_eq(host->host_key, pin);
}

static void start(struct poller *poller, bool maintenance);

static void
on_answered(struct batch *batch)
{
	struct poller *poller = batch->poller;
	const struct subscription *subscription = &poller->subscription;

	if (batch->error && !batch->route.maintenance && pairs_get(&subscription->values, "maintenance")) {
		poller->reading = pool_str(&poller->pool, batch->error);
		start(poller, true);
		return;
	}
	if (batch->error) {
		bool impostor = !batch->fingerprint && strstr(batch->error, "pinned public key");

		poller_fail(poller, impostor && !poller->reading ? FEED_IMPOSTOR : FEED_FAILED, "%s: %s",
		            poller->reading ? subscription->target.address : batch->route.address,
		            str_or(poller->reading, impostor
		                                            ? "its certificate lacks the window's fingerprint"
		                                            : batch->error));
		return;
	}

	struct host *host = fact_new(struct host);
	struct talos_host *talos = pool_alloc(&host->fact.pool, sizeof(*talos));

	host->talos = talos;
	talos->maintenance = batch->route.maintenance;
	talos->fingerprint = pool_str(&host->fact.pool, batch->fingerprint);
	read_status(host, talos, batch->responses);
	if (subscription->target.spec)
		read_machine(host, talos, batch);
	if (subscription->target.spec && !take_pin(host, subscription->target.host_key)) {
		poller_fail(poller, FEED_IMPOSTOR, "another machine answers at %s: it is %s, not %s",
		            batch->route.address, host->host_key, subscription->target.host_key);
		fact_free(host);
		return;
	}
	poller_put_take(poller, host);
}

static void
start(struct poller *poller, bool maintenance)
{
	const struct target *target = &poller->subscription.target;

	batch_start((struct batch){
		.poller = poller,
		.route = { maintenance ? pairs_get(&poller->subscription.values, "maintenance")
	                               : target->address,
	                   maintenance, target->spec ? target->spec->talos.fingerprint : NULL },
		.queries = queries,
		.count = !target->spec ? BRIEFLY
	                 : maintenance ? IN_MAINTENANCE
	                               : COUNT(queries),
		.done = on_answered,
	});
}

void
talos_read_host(struct poller *poller)
{
	start(poller, pairs_get(&poller->subscription.values, "blank"));
}
