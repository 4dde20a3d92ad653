/* What changing each attribute of a vsphere_virtual_machine does, as the provider's source has it. */
#include <fnmatch.h>

#include "platform/json.h"
#include "platform/terraform/change.h"

#define REBOOTS "reboots the VM"
#define STATE_ONLY "state only"

enum treatment {
	IGNORE,  /* the provider computes it */
	DESCEND, /* its parts have rules of their own */
	RECORD,  /* no reconfiguration of its own */
	ADJUST,  /* a reconfiguration that a running VM takes without harm */
	DISRUPT,
};

/* The first row counts whose pattern matches the attribute's path, taken without its indexes. */
static const struct rule {
	const char *pattern;
	enum treatment treatment;
	const char *kind, *effect;
	bool hidden; /* free text, which often holds a secret that nobody marked */
} rules[] = {
	{ "@(id|uuid|moid|change_version|reboot_required|vmx_path|vapp_transport|vmware_tools_status)",
	  IGNORE },
	{ "@(default_ip_address|guest_ip_addresses|disk.uuid)", IGNORE },
	{ "@(disk|network_interface|cdrom).@(key|device_address)", IGNORE },
	{ "@(clone|disk|network_interface|extra_config)", DESCEND },
	{ "power_state", RECORD, "power", STATE_ONLY },
	{ "cpu_hot_@(add|remove)_enabled", DISRUPT, "cpu-hot-add", REBOOTS },
	{ "memory_hot_add_enabled", DISRUPT, "memory-hot-add", REBOOTS },
	{ "datastore?(_cluster)_id", DISRUPT, "datastore", "moves the VM's storage to another datastore" },
	{ "disk.@(datastore_id|path)", DISRUPT, "datastore", "moves the disk to another datastore" },
	{ "network_interface.network_id", DISRUPT, "port-group", "rewires the NIC to another port group" },
	{ "imported", RECORD, "import-marker", STATE_ONLY ", but a later change to clone replaces the VM" },
	{ "disk.keep_on_remove", RECORD, "import-marker",
	  STATE_ONLY ", but it decides whether the disk is deleted with the VM" },
	{ "extra_config.guestinfo.@(meta|user|vendor)data*", DISRUPT, "cloud-init",
	  REBOOTS ", and cloud-init may run again", true },
	{ "extra_config.*", DISRUPT, "reboot", REBOOTS, true },
	{ "@(*_timeout|clone.timeout|wait_for_guest_net_routable)", RECORD, "timeout", STATE_ONLY },
	{ "clone.*", RECORD, "clone", STATE_ONLY " this time; a later change to it replaces the VM", true },
	{ "@(force_power_off|ignored_guest_ips|extra_config_reboot_required)", RECORD, "state", STATE_ONLY },
	{ "@(tags|custom_attributes)", RECORD, "other", "changes its labels in vCenter", true },
	{ "@(host_system_id|resource_pool_id|datacenter_id)", DISRUPT, "placement",
	  "moves the VM to another host or pool" },
	{ "@(folder|name)", DISRUPT, "placement", "moves the VM to another path in vCenter" },
	{ "network_interface.bandwidth_*", ADJUST, "other", "changes the NIC's share of bandwidth" },
	{ "network_interface.*", DISRUPT, "nic", "rewires the NIC, and may reboot the VM" },
	{ "disk.size", ADJUST, "disk", "grows the disk while the VM runs" },
	{ "@(disk.io_*|@(cpu|memory)_@(limit|reservation*|share_*))", ADJUST, "other",
	  "changes its share of the host" },
	{ "@(annotation|boot_delay|boot_retry_*|sync_time_with_host*)", ADJUST, "other",
	  "reconfigures the VM while it runs", true },
	{ "@(num_cpus|num_cores_*|memory|firmware|guest_id|alternate_guest_name|hardware_version|hv_mode)",
	  DISRUPT, "reboot", REBOOTS },
	{ "@(*_enabled|enable_*|ept_rvi_mode|evc_mode|run_tools_scripts_*|*_@(placement|upgrade)_policy)",
	  DISRUPT, "reboot", REBOOTS },
	{ "disk.@(controller_type|unit_number|disk_mode|disk_sharing|write_through)", DISRUPT, "reboot",
	  REBOOTS },
	{ "@(vapp|vtpm|pci_device_id|scsi_*)", DISRUPT, "reboot", REBOOTS, true },
	{ "*", DISRUPT, "other", "reconfigures the VM, and may reboot it", true },
};

/* One attribute's path: to match rules, to show, and to know it by in another plan. */
struct attribute {
	const char *pattern, *shown, *key;
};

struct walk {
	struct change *change;
	struct pool scratch;
	const struct delta *planned; /* set while reading what changed outside Terraform */
	bool storage_moved;          /* The VM or a disk was moved outside Terraform. */
};

static const struct rule *
rule_for(const char *pattern)
{
	const struct rule *rule = rules;

	while (rule < rules + COUNT(rules) - 1 && fnmatch(rule->pattern, pattern, FNM_EXTMATCH) != 0)
		rule++;
	return rule;
}

static const char *
show(struct pool *pool, json_t *value, bool unknown, bool sensitive)
{
	if (sensitive)
		return "(sensitive)";
	if (unknown)
		return "(known after apply)";
	if (json_is_number(value))
		return pool_printf(pool, "%.15g", json_number_value(value));
	if (json_is_boolean(value))
		return json_is_true(value) ? "true" : "false";
	return pool_str(pool, str_or(json_string_value(value), "none"));
}

static bool
was_set(const struct walk *walk, const char *flag)
{
	return json_is_true(json_object_get(walk->change->delta.before, flag));
}

/* Whether the VM's other settings spare it the reboot that the rule foresees. */
static bool
is_hot(const struct walk *walk, const char *pattern, struct delta delta)
{
	bool grows = json_number_value(delta.after) > json_number_value(delta.before);

	if (str_starts(pattern, "extra_config."))
		return json_is_false(
			json_object_get(walk->change->delta.after, "extra_config_reboot_required"));
	if (json_is_true(delta.unknown))
		return false;
	if (str_eq(pattern, "num_cpus"))
		return was_set(walk, grows ? "cpu_hot_add_enabled" : "cpu_hot_remove_enabled");
	return str_eq(pattern, "memory") && grows && was_set(walk, "memory_hot_add_enabled");
}

/*
 * The provider powers a VM on after any reconfiguration. It never reads a storage policy into the settings
 * that it compares, so with a policy every update reconfigures. A VM can get one by its datastore's default.
 */
static void
note_update(struct change *change, struct drift_finding finding)
{
	const char *power = json_text_at(change->delta.before, "power_state");
	bool surely =
		!finding.state_only || !str_empty(json_text_at(change->delta.after, "storage_policy_id"));

	finding.updates_vm = true;
	if (finding.level == DRIFT_REVIEW && (str_eq(power, "off") || str_eq(power, "suspended"))) {
		finding.level = DRIFT_DO_NOT_APPLY;
		finding.effect = pool_printf(change->pool, "%s the VM, which is %s",
		                             surely ? "boots" : "may boot", power);
	}
	change_note(change, finding);
}

/* Backup tools write a VM's labels and notes, DRS changes its host, and Storage DRS its datastore. */
static bool
is_routine(const struct walk *walk, const char *pattern, const struct rule *rule)
{
	return fnmatch("@(tags|custom_attributes|annotation|host_system_id)", pattern, FNM_EXTMATCH) == 0 ||
	       (walk->storage_moved && str_eq(rule->kind, "datastore"));
}

static void
note(struct walk *walk, struct attribute attribute, struct delta delta, struct rule rule)
{
	struct pool *pool = walk->change->pool;
	bool sensitive = delta_is_sensitive(delta);
	struct drift_finding finding = { .attribute = pool_str(pool, attribute.shown), .key = attribute.key };

	if (is_hot(walk, attribute.pattern, delta))
		rule = (struct rule){ NULL, ADJUST, str_eq(rule.kind, "reboot") ? "other" : rule.kind,
			              "reconfigures the VM while it runs", rule.hidden };
	if (walk->planned)
		rule = (struct rule){ NULL, RECORD, rule.kind,
			              STATE_ONLY ": it was changed outside Terraform", rule.hidden };
	if (sensitive || !(rule.hidden || json_is_array(delta.before) || json_is_array(delta.after))) {
		finding.before = show(pool, delta.before, false, sensitive);
		finding.after = show(pool, delta.after, json_is_true(delta.unknown), sensitive);
	}
	finding.kind = rule.kind;
	finding.effect = rule.effect;
	finding.level = rule.treatment == DISRUPT ? DRIFT_DO_NOT_APPLY : DRIFT_REVIEW;
	finding.routine = is_routine(walk, attribute.pattern, &rule);
	finding.state_only = !walk->planned && rule.treatment == RECORD;
	(walk->planned ? change_note : note_update)(walk->change, finding);
}

static struct attribute
member_attribute(struct walk *walk, struct attribute outer, const char *name)
{
	if (!outer.pattern)
		return (struct attribute){ name, name, name };
	return (struct attribute){ pool_printf(&walk->scratch, "%s.%s", outer.pattern, name),
		                   pool_printf(&walk->scratch, "%s.%s", outer.shown, name),
		                   pool_printf(&walk->scratch, "%s.%s", outer.key, name) };
}

static struct attribute
item_attribute(struct walk *walk, struct attribute list, size_t index, const char *label)
{
	const char *shown = pool_printf(&walk->scratch, "%s[%zu]", list.shown, index);

	return (struct attribute){ list.pattern, shown,
		                   label ? pool_printf(&walk->scratch, "%s[%s]", list.key, label) : shown };
}

static void compare(struct walk *walk, struct attribute attribute, struct delta delta);

static void
compare_members(struct walk *walk, struct attribute attribute, struct delta delta)
{
	json_t *sides[] = { delta.before, delta.after, delta.unknown }, *value;
	/* The keys of a sensitive map are part of its value. */
	bool masked = str_eq(attribute.pattern, "extra_config") &&
	              (json_is_true(delta.before_sensitive) || json_is_true(delta.after_sensitive));
	const char *key;

	for (size_t i = 0; i < COUNT(sides); i++) {
		json_object_foreach (sides[i], key, value) {
			struct attribute inner = member_attribute(walk, attribute, key);

			/* What the plan puts back has a finding already. */
			if (!attribute.pattern && walk->planned &&
			    delta_differs(delta_member(*walk->planned, key)))
				continue;
			compare(walk,
			        masked ? (struct attribute){ inner.pattern, attribute.shown, attribute.key }
			               : inner,
			        delta_member(delta, key));
		}
	}
}

static const char *
label_of(json_t *disk)
{
	return json_text_at(disk, "label");
}

/* The index of the disk with this label, or SIZE_MAX. */
static size_t
find_disk(json_t *disks, const char *label)
{
	json_t *disk;
	size_t i;

	json_array_foreach (disks, i, disk) {
		if (str_eq(label_of(disk), label))
			return i;
	}
	return SIZE_MAX;
}

/* The provider keeps a removed disk in the list, under a label such as "<deleted>". */
static bool
is_new_disk(struct delta disks, json_t *disk)
{
	return !str_starts(str_or(label_of(disk), ""), "<") &&
	       find_disk(disks.before, label_of(disk)) == SIZE_MAX;
}

/* The index of a new disk that takes this one's slot, or SIZE_MAX. */
static size_t
find_successor(struct delta disks, json_t *old)
{
	json_t *disk;
	size_t i;

	json_array_foreach (disks.after, i, disk) {
		struct delta pair = { old, disk };

		if (is_new_disk(disks, disk) && !delta_differs(delta_member(pair, "unit_number")) &&
		    !delta_differs(delta_member(pair, "controller_type")))
			return i;
	}
	return SIZE_MAX;
}

static struct attribute
disk_attribute(struct walk *walk, struct attribute list, size_t index, json_t *disk, struct delta delta)
{
	return item_attribute(walk, list, index,
	                      delta_is_sensitive(delta_member(delta, "label")) ? NULL : label_of(disk));
}

/* Gives the index of the new disk that it has accounted for, or SIZE_MAX. */
static size_t
lose_disk(struct walk *walk, struct attribute list, struct delta disks, size_t index)
{
	json_t *disk = json_array_get(disks.before, index);
	size_t successor = find_successor(disks, disk);
	struct delta delta = delta_item(disks, index, successor);
	struct attribute attribute =
		member_attribute(walk, disk_attribute(walk, list, index, disk, delta), "label");
	bool kept = json_is_true(json_object_get(disk, "keep_on_remove")) ||
	            json_is_true(json_object_get(disk, "attach"));
	struct rule rule = { NULL, DISRUPT, "disk-removed",
		             kept ? "detaches the disk from the VM" : "deletes the disk: its data is lost" };

	if (str_starts(str_or(label_of(disk), ""), "orphaned_disk_")) {
		rule.kind = "unmodelled-disk";
		rule.effect = "detaches a disk that the configuration lacks, perhaps a pod's volume";
	} else if (successor != SIZE_MAX) {
		rule.kind = "disk-label";
		rule.effect = kept ? "detaches the disk, and replaces it with an empty one"
		                   : "replaces the disk with an empty one: its data is lost";
	}
	note(walk, attribute, delta_member(delta, "label"), rule);
	return successor;
}

static void
compare_disks(struct walk *walk, struct attribute list, struct delta disks)
{
	bool *told = pool_alloc(&walk->scratch, json_array_size(disks.after) + 1);
	json_t *disk;
	size_t i;

	json_array_foreach (disks.before, i, disk) {
		size_t match = label_of(disk) ? find_disk(disks.after, label_of(disk)) : i;
		struct delta delta = delta_item(disks, i, match);

		if (delta.after)
			compare_members(walk, disk_attribute(walk, list, i, disk, delta), delta);
		else
			match = lose_disk(walk, list, disks, i);
		if (match < json_array_size(disks.after))
			told[match] = true;
	}
	json_array_foreach (disks.after, i, disk) {
		struct delta delta = delta_item(disks, SIZE_MAX, i);

		if (!told[i] && is_new_disk(disks, disk))
			note(walk,
			     member_attribute(walk, disk_attribute(walk, list, i, disk, delta), "label"),
			     delta_member(delta, "label"),
			     (struct rule){ NULL, ADJUST, "disk-added", "adds a disk while the VM runs" });
	}
}

static void
compare_items(struct walk *walk, struct attribute list, struct delta delta)
{
	for (size_t i = 0; i < MAX(json_array_size(delta.before), json_array_size(delta.after)); i++) {
		struct delta item = delta_item(delta, i, i);
		const char *effect =
			item.after ? "rewires the VM with another NIC" : "rewires the VM: the NIC goes";

		if (str_eq(list.pattern, "network_interface") && !(item.before && item.after))
			note(walk, item_attribute(walk, list, i, NULL), item,
			     (struct rule){ NULL, DISRUPT, "nic", effect, true });
		else
			compare_members(walk, item_attribute(walk, list, i, NULL), item);
	}
}

static void
compare(struct walk *walk, struct attribute attribute, struct delta delta)
{
	if (!delta_differs(delta))
		return;

	const struct rule *rule = rule_for(attribute.pattern);

	/* vSphere works out share counts from the level and the size. */
	if (str_ends(attribute.pattern, "_share_count") && rule->treatment == ADJUST &&
	    (walk->planned || json_is_true(delta.unknown) || !json_is_number(delta.after)))
		return;
	/* DRS moves VMs and CSI drivers move disks all day. */
	if (rule->treatment == IGNORE || (walk->planned && (str_eq(attribute.pattern, "host_system_id") ||
	                                                    str_eq(attribute.pattern, "disk"))))
		return;
	if (rule->treatment != DESCEND)
		note(walk, attribute, delta, *rule);
	else if (json_is_true(delta.unknown))
		note(walk, attribute, delta, rules[COUNT(rules) - 1]);
	else if (str_eq(attribute.pattern, "disk"))
		compare_disks(walk, attribute, delta);
	else if (json_is_array(delta.before) || json_is_array(delta.after))
		compare_items(walk, attribute, delta);
	else
		compare_members(walk, attribute, delta);
}

static bool
has_moved_storage(struct delta outside)
{
	struct delta disks = delta_member(outside, "disk");
	bool moved = delta_differs(delta_member(outside, "datastore_id"));
	json_t *disk;
	size_t i;

	json_array_foreach (disks.before, i, disk) {
		struct delta pair = delta_item(disks, i, find_disk(disks.after, label_of(disk)));

		moved |= pair.after && delta_differs(delta_member(pair, "datastore_id"));
	}
	return moved;
}

static void
walk_vm(struct change *change, const struct delta *planned, struct delta outside)
{
	struct walk walk = { .change = change,
		             .planned = planned,
		             .storage_moved = has_moved_storage(outside) };

	compare_members(&walk, (struct attribute){ 0 }, change->delta);
	pool_fini(&walk.scratch);
}

void
vm_update(struct change *change, struct delta outside)
{
	walk_vm(change, NULL, outside);
	if (change->drift->findings.len == change->first)
		note_update(change, (struct drift_finding){ .kind = "state",
		                                            .state_only = true,
		                                            .level = DRIFT_REVIEW,
		                                            .effect = STATE_ONLY ": no setting differs" });
}

void
vm_changed_outside(struct change *change, struct delta planned)
{
	walk_vm(change, &planned, change->delta);
}

void
vm_replace(struct change *change, json_t *path)
{
	struct buf shown = { 0 };
	json_t *step;
	size_t i;

	json_array_foreach (path, i, step) {
		if (json_is_string(step))
			buf_printf(&shown, "%s%s", i ? "." : "", json_string_value(step));
		else
			buf_printf(&shown, "[%.0f]", json_number_value(step));
	}
	change_note(change, (struct drift_finding){ .attribute = pool_str(change->pool, shown.at),
	                                            .kind = str_starts(buf_text(&shown), "clone") ? "clone"
	                                                                                          : "replace",
	                                            .level = DRIFT_DO_NOT_APPLY,
	                                            .effect = "destroys and replaces the VM and its disks" });
	buf_fini(&shown);
}
