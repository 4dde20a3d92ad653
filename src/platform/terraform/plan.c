/* A plan's format, and what each action on each type of resource comes to. */
#include <fnmatch.h>

#include "base/file.h"
#include "platform/json.h"
#include "platform/terraform/change.h"

#define VM "vsphere_virtual_machine"

/* The first row that matches counts. */
static const struct family {
	const char *types, *kind;
	enum drift_level update_level, destroy_level;
	const char *update, *noun;
} families[] = {
	{ VM, NULL, DRIFT_DO_NOT_APPLY, DRIFT_DO_NOT_APPLY, NULL, "the VM and its disks" },
	{ "vsphere_virtual_disk", "disk", DRIFT_DO_NOT_APPLY, DRIFT_DO_NOT_APPLY,
	  "changes a disk that a VM may be using", "the disk and its data" },
	{ "vsphere_*_@(port_group|virtual_switch|virtual_switch_*)", "port-group", DRIFT_DO_NOT_APPLY,
	  DRIFT_DO_NOT_APPLY, "rewires the VMs on this network", "a network that VMs may be on" },
	{ "vsphere_@(host|compute_cluster*|resource_pool|*datastore*|?(storage_)drs_*|vapp_*|vnic)",
	  "placement", DRIFT_DO_NOT_APPLY, DRIFT_DO_NOT_APPLY, "may move or disturb the VMs that it holds",
	  "something that VMs may run on" },
	{ "vsphere_@(tag|tag_category|custom_attribute)", "other", DRIFT_REVIEW, DRIFT_REVIEW,
	  "changes a label in vCenter", "a label in vCenter" },
	{ "netbox_*", "netbox", DRIFT_REVIEW, DRIFT_REVIEW, "changes the record in NetBox",
	  "the record in NetBox" },
	{ "@(terraform_data|null_resource|local_*|random_*|time_*|tls_*)", "other", DRIFT_REVIEW,
	  DRIFT_REVIEW, "changes a local value", "a local value, which may run its provisioners" },
	{ "*", "other", DRIFT_REVIEW, DRIFT_DO_NOT_APPLY,
	  "changes a resource whose type pitwall does not know",
	  "a resource that may be a machine or a disk" },
};

/* The entry's actions as one word, or NULL if they are not known. */
static const char *
action_of(json_t *entry)
{
	static const char *const words[] = { "no-op", "read", "create", "update", "delete", "forget" };
	json_t *actions = json_object_get(json_object_get(entry, "change"), "actions");
	const char *first = json_string_value(json_array_get(actions, 0));
	const char *second = json_string_value(json_array_get(actions, 1));

	if (json_array_size(actions) == 2 && (str_eq(first, "create") || str_eq(second, "create"))) {
		const char *other = str_eq(first, "create") ? second : first;

		return str_eq(other, "delete") ? "replace" : str_eq(other, "forget") ? "create" : NULL;
	}
	for (size_t i = 0; json_array_size(actions) == 1 && i < COUNT(words); i++) {
		if (str_eq(first, words[i]))
			return words[i];
	}
	return NULL;
}

static struct delta
delta_of(json_t *entry)
{
	json_t *change = json_object_get(entry, "change");

	return (struct delta){
		json_object_get(change, "before"),          json_object_get(change, "after"),
		json_object_get(change, "after_unknown"),   json_object_get(change, "before_sensitive"),
		json_object_get(change, "after_sensitive"),
	};
}

static struct change
change_of(struct drift *drift, json_t *entry)
{
	struct pool *pool = &drift->fact.pool;
	struct change change = { drift, pool, pool_str(pool, json_text_at(entry, "address")),
		                 .delta = delta_of(entry), .first = drift->findings.len };
	struct delta name = delta_member(change.delta, "name");

	if (json_text_at(entry, "deposed"))
		change.address =
			pool_printf(pool, "%s (deposed %s)", change.address, json_text_at(entry, "deposed"));
	if (str_ends(json_text_at(entry, "type"), "_virtual_machine") && !delta_is_sensitive(name))
		change.machine =
			pool_str(pool, str_or(json_string_value(name.before), json_string_value(name.after)));
	return change;
}

static const struct family *
family_of(json_t *entry)
{
	const struct family *family = families;

	while (family < families + COUNT(families) - 1 &&
	       fnmatch(family->types, json_text_at(entry, "type"), FNM_EXTMATCH) != 0)
		family++;
	return family;
}

static void
note(struct change *change, const char *kind, enum drift_level level, const char *effect)
{
	change_note(change, (struct drift_finding){ .kind = kind, .level = level, .effect = effect });
}

/* Without values: a provider may copy a sensitive one into an attribute that is not marked. */
static void
update_other(struct change *change, const struct family *family)
{
	json_t *sides[] = { change->delta.before, change->delta.after }, *value;
	const char *key;

	for (size_t i = 0; i < COUNT(sides); i++) {
		json_object_foreach (sides[i], key, value) {
			struct delta member = delta_member(change->delta, key);

			if (delta_differs(member) && !json_is_true(member.unknown))
				change_note(change,
				            (struct drift_finding){ .attribute = pool_str(change->pool, key),
				                                    .kind = family->kind,
				                                    .level = family->update_level,
				                                    .effect = family->update });
		}
	}
	if (change->drift->findings.len == change->first)
		note(change, family->kind, family->update_level, family->update);
}

static void
destroy(struct change *change, json_t *entry, bool replaces)
{
	const struct family *family = family_of(entry);
	json_t *paths = json_object_get(json_object_get(entry, "change"), "replace_paths"), *path;
	const char *kind = str_eq(family->kind, "netbox") ? family->kind : replaces ? "replace" : "destroy";
	size_t i;

	names_add(change->pool, &change->drift->destroys, change->address);
	json_array_foreach (paths, i, path) {
		if (family == families)
			vm_replace(change, path);
	}
	if (change->drift->findings.len == change->first)
		note(change, kind, family->destroy_level,
		     pool_printf(change->pool, "%s %s", replaces ? "destroys and replaces" : "destroys",
		                 family->noun));
}

static void
read_planned(struct drift *drift, json_t *entry, json_t *outside)
{
	struct change change = change_of(drift, entry);
	const char *action = action_of(entry), *type = json_text_at(entry, "type");
	struct names *actions = str_starts(type, "netbox_")    ? &drift->netbox
	                        : str_starts(type, "vsphere_") ? &drift->vsphere
	                                                       : NULL;

	if (actions && !names_has(actions, action))
		names_add(change.pool, actions, action);
	if (str_eq(action, "delete") || str_eq(action, "replace"))
		destroy(&change, entry, str_eq(action, "replace"));
	else if (str_eq(action, "update") && str_eq(type, VM))
		vm_update(&change, delta_of(json_object_get(outside, json_text_at(entry, "address"))));
	else if (str_eq(action, "update"))
		update_other(&change, family_of(entry));
	else if (str_eq(action, "create") && str_eq(type, VM))
		vm_create(&change);
	else if (str_eq(action, "forget"))
		note(&change, "state", DRIFT_REVIEW, "state only: Terraform stops managing it");
	if (json_is_object(json_object_get(json_object_get(entry, "change"), "importing")))
		note(&change, "import", DRIFT_REVIEW, "state only: Terraform starts managing it");
	if (json_text_at(entry, "previous_address"))
		note(&change, "state", DRIFT_REVIEW, "state only: it gets a new address");
}

static void
find_collisions(struct drift *drift, json_t *entries)
{
	struct planned_vms planned_vms = { 0 };
	json_t *entry;
	size_t i;

	json_array_foreach (entries, i, entry) {
		if (!str_eq(json_text_at(entry, "type"), VM) || str_eq(json_text_at(entry, "mode"), "data"))
			continue;

		struct change change = change_of(drift, entry);

		planned_vms_add(&planned_vms, &change, action_of(entry));
	}
	planned_vms_note_collisions(&planned_vms);
	pool_fini(&planned_vms.pool);
}

static void
read_outside(struct drift *drift, json_t *entry, json_t *planned)
{
	struct change change = change_of(drift, entry);

	if (!str_eq(json_text_at(entry, "type"), VM))
		return;
	if (str_eq(action_of(entry), "delete"))
		note(&change, "vanished", DRIFT_REVIEW, "state only: it was deleted outside Terraform");
	else
		vm_changed_outside(&change,
		                   delta_of(json_object_get(planned, json_text_at(entry, "address"))));
}

static int
check_entries(json_t *document, const char *list, struct err *err)
{
	json_t *entries = json_object_get(document, list), *entry;
	size_t i;

	if (entries && !json_is_null(entries) && !json_is_array(entries))
		return err_set(err, "%s is not a list", list);
	json_array_foreach (entries, i, entry) {
		if (!json_text_at(entry, "address") || !json_text_at(entry, "type"))
			return err_set(err, "%s[%zu] has no address or no type", list, i);
		if (!action_of(entry))
			return err_set(err, "%s: its actions are missing, or unknown to this pitwall",
			               json_text_at(entry, "address"));
	}
	return 0;
}

static int
check_plan(json_t *document, struct err *err)
{
	const char *format = json_text_at(document, "format_version");

	if (!json_object_get(document, "resource_changes") && !json_object_get(document, "planned_values")) {
		bool is_state = format || json_object_get(document, "lineage");

		return err_set(err, "this is %s; run: " PLAN_REMEDY,
		               is_state ? "state, not a plan" : "not a Terraform plan");
	}
	if (!format)
		return err_set(err, "this plan has no format_version; run: " PLAN_REMEDY);
	if (!str_starts(format, "0.") && !str_starts(format, "1."))
		return err_set(err, "the plan's format is %.20s, and this pitwall reads those before 2.0",
		               format);
	if (json_is_true(json_object_get(document, "errored")))
		return err_set(err,
		               "planning failed, so this plan leaves changes out; fix that and plan again");
	return check_entries(document, "resource_changes", err) < 0
	               ? -1
	               : check_entries(document, "resource_drift", err);
}

/* Returns a new map from each managed resource's address to its entry. */
static json_t *
by_address(json_t *entries)
{
	json_t *map = json_object(), *entry;
	size_t i;

	json_array_foreach (entries, i, entry) {
		if (!str_eq(json_text_at(entry, "mode"), "data"))
			json_object_set(map, json_text_at(entry, "address"), entry);
	}
	return map;
}

struct drift *
plan_read(json_t *document, struct err *err)
{
	if (check_plan(document, err) < 0)
		return NULL;

	struct drift *drift = fact_new(struct drift);
	json_t *outside = by_address(json_object_get(document, "resource_drift")), *entry;
	/* Only a change made outside looks its resource up here, and most plans have none. */
	json_t *planned =
		json_object_size(outside) ? by_address(json_object_get(document, "resource_changes")) : NULL;
	size_t i;

	units_parse_time(str_or(json_text_at(document, "timestamp"), ""), &drift->planned_ms);
	json_array_foreach (json_object_get(document, "resource_changes"), i, entry) {
		if (!str_eq(json_text_at(entry, "mode"), "data"))
			read_planned(drift, entry, outside);
	}
	if (drift->creations.len)
		find_collisions(drift, json_object_get(document, "resource_changes"));
	json_array_foreach (json_object_get(document, "resource_drift"), i, entry) {
		if (!str_eq(json_text_at(entry, "mode"), "data"))
			read_outside(drift, entry, planned);
	}
	if (json_is_false(json_object_get(document, "complete")))
		note(&(struct change){ drift, &drift->fact.pool, "the plan", .first = drift->findings.len },
		     "incomplete", DRIFT_REVIEW,
		     "it is targeted or deferred, so other changes may be missing");
	json_decref(planned);
	json_decref(outside);
	return drift;
}

json_t *
terraform_parse(struct buf *bytes, const char *remedy, struct err *err)
{
	bool is_text = file_decode(bytes, err) == 0;
	const char *text = buf_text(bytes);
	json_error_t error;
	json_t *document =
		is_text ? json_loadb(text, bytes->len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error)
			: NULL;

	if (document)
		return document;
	if (str_starts(text, "PK\3\4"))
		err_format(err, "this is a binary plan");
	else if (!is_text)
		return NULL;
	else if (!text[strspn(text, " \t\r\n")])
		err_format(err, "it is empty");
	else if (str_starts(text, "{\"@level\""))
		err_format(err, "this is the log of a run with -json");
	else if (json_error_code(&error) == json_error_premature_end_of_input)
		err_format(err, "its JSON is cut short");
	else
		err_format(err, "this is not JSON (line %d, column %d)", error.line, error.column);
	err_format(err, "%s; run: %s", err->text, remedy);
	return NULL;
}
