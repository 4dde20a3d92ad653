/* A virtual machine's properties, as a fact. */

#include "base/ip.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/power/vsphere/soap.h"

const char *const vm_properties[] = {
	"config.instanceUuid",
	"config.uuid",
	"config.template",
	"config.hardware.numCPU",
	"config.hardware.memoryMB",
	"config.hardware.device",
	"config.extraConfig",
	"runtime.powerState",
	"runtime.connectionState",
	"runtime.question",
	"summary.runtime.bootTime",
	"guest.toolsRunningStatus",
	"guest.ipAddress",
	"guest.net",
	NULL,
};

static char *
property(struct pool *pool, const struct xml *value, const char *name, const char *path)
{
	return text_copy(pool, xml_text(soap_property(value, name), path));
}

static const char *
size_text(struct pool *pool, const char *count, int64_t unit)
{
	long long number = strtoll(str_or(count, "0"), NULL, 10);

	return pool_str(pool, units_bytes(MAX(0, MIN(number, INT64_MAX / unit)) * unit).text);
}

static void
add_address(struct power *power, const char *text)
{
	names_add_once(&power->fact.pool, &power->addresses, ip_canonical(&power->fact.pool, text));
}

static void
add_shape(struct power *power, const char *key, const char *item)
{
	struct pool *pool = &power->fact.pool;
	const char *before = pairs_get(&power->shape, key);

	pairs_set(pool, &power->shape, key,
	          text_clean(before ? pool_printf(pool, "%s, %s", before, item) : pool_str(pool, item)));
}

/* Kubernetes attaches and detaches these as pods move, which is no change to the machine. */
static bool
is_volume(const struct xml *disk)
{
	return xml_find(disk, "vDiskId") ||
	       strstr(str_or(xml_text(disk, "backing/fileName"), ""), "kubevols/");
}

/* A disk's file name is left out: a backup's snapshot changes it. */
static void
read_devices(struct power *power, const struct xml *devices)
{
	struct pool *pool = &power->fact.pool;
	struct names datastores = { 0 };

	EACH_CHILD (device, devices) {
		const char *mac = xml_text(device, "macAddress"),
			   *file = xml_text(device, "backing/fileName");

		if (mac) {
			const char *network = str_or(xml_text(device, "backing/port/portgroupKey"),
			                             xml_text(device, "backing/opaqueNetworkId"));

			if (*mac)
				names_add(pool, &power->macs, str_lower(text_cleaned(pool, mac)));
			add_shape(power, "networks",
			          str_or(xml_text(device, "backing/deviceName"), str_or(network, "none")));
		} else if (str_eq(device->xsi_type, "VirtualDisk") && !is_volume(device)) {
			const char *store = str_starts(file, "[")
			                            ? pool_strn(pool, file + 1, strcspn(file + 1, "]"))
			                            : NULL;

			add_shape(power, "disks", size_text(pool, xml_text(device, "capacityInKB"), 1024));
			if (store && !names_has(&datastores, store))
				names_add(pool, &datastores, store);
		}
	}
	EACH (store, &datastores)
		add_shape(power, "datastores", *store);
}

static enum answer
disk_uuids(const struct xml *options)
{
	EACH_CHILD (option, options) {
		const char *value = xml_text(option, "value");

		if (str_eq_nocase(xml_text(option, "key"), "disk.EnableUUID"))
			return str_eq_nocase(value, "true") || str_eq(value, "1") ? ANSWER_YES : ANSWER_NO;
	}
	return ANSWER_NO;
}

struct power *
vm_parse(const struct xml *value)
{
	struct power *power = fact_new(struct power);
	struct pool *pool = &power->fact.pool;
	const char *connection = property(pool, value, "runtime.connectionState", "");
	const char *memory = property(pool, value, "config.hardware.memoryMB", "");

	/* Of a VM whose host is out of reach, vCenter repeats what it last knew. */
	power->state = connection && !str_eq(connection, "connected")
	                       ? connection
	                       : property(pool, value, "runtime.powerState", "");
	power->on = str_eq(power->state, "poweredOn")    ? ANSWER_YES
	            : str_eq(power->state, "poweredOff") ? ANSWER_NO
	                                                 : ANSWER_UNKNOWN;
	power->uuid = str_lower(property(pool, value, "config.instanceUuid", ""));
	power->bios_uuid = str_lower(property(pool, value, "config.uuid", ""));
	power->question = property(pool, value, "runtime.question", "text");
	power->booted = property(pool, value, "summary.runtime.bootTime", "");
	power->is_template = str_eq(property(pool, value, "config.template", ""), "true");
	power->disk_uuids = disk_uuids(soap_property(value, "config.extraConfig"));
	power->reports_addresses = true;
	pairs_add(pool, &power->shape, "cpus", property(pool, value, "config.hardware.numCPU", ""));
	pairs_add(pool, &power->shape, "memory", memory ? size_text(pool, memory, 1 << 20) : NULL);
	read_devices(power, soap_property(value, "config.hardware.device"));
	if (power->on != ANSWER_YES)
		return power;
	power->lacks_tools =
		str_eq(property(pool, value, "guest.toolsRunningStatus", ""), "guestToolsNotRunning");
	add_address(power, property(pool, value, "guest.ipAddress", ""));
	EACH_CHILD (card, soap_property(value, "guest.net")) {
		EACH_CHILD (field, card) {
			if (str_eq(field->name, "ipAddress"))
				add_address(power, field->text);
		}
	}
	return power;
}
