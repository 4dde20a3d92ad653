#include "cli/report/differences.h"

#include "core/journal/values.h"

/* A deleted Node's pods linger until Kubernetes collects them. A pod's state ends in "on NODE". */
static bool
is_on_deleted_node(const char *state, const json_t *nodes)
{
	const char *node = strrchr(state, ' ');

	return nodes && node && !str_ends(state, " on no node") && !json_object_get(nodes, node + 1);
}

json_t *
differences_inventory(const struct record *record)
{
	json_t *inventory = json_object();

	for (size_t i = 0; i < INVENTORY_SET_COUNT; i++) {
		const char *set = field_key(*inventory_sets[i].field);
		const json_t *nodes = json_object_get(inventory, field_key(FIELD_NODES));
		bool of_pods = i == INVENTORY_UNHEALTHY_PODS || i == INVENTORY_SYSTEM_PODS;
		json_t *members = pairs_get(record_map(record, FIELD_UNREAD), set) ? NULL : json_object();

		EACH (member, record_map(record, *inventory_sets[i].field)) {
			if (!of_pods || !is_on_deleted_node(member->value, nodes))
				json_object_set_new(members, member->key, entry_string(member->value));
		}
		json_object_set_new(inventory, set, members);
	}
	return inventory;
}

static void
compare(json_t *try, const char *set, json_t *before, json_t *after)
{
	json_t *both = json_copy(before), *unused;
	const char *name;

	json_object_update(both, after);
	json_object_foreach (both, name, unused) {
		json_t *was = json_object_get(before, name), *is = json_object_get(after, name);

		if (!json_equal(was, is))
			entry_append_take(try, "differences",
			                  json_pack("{s:s, s:o, s:O?, s:O?}", "set", set, "name",
			                            entry_string(name), "before", was, "after", is));
	}
	json_decref(both);
}

void
differences_list(json_t *try, json_t *before, json_t *after)
{
	json_array_clear(json_object_get(try, "differences"));
	json_array_clear(json_object_get(try, "not_compared"));
	for (size_t i = 0; i < INVENTORY_SET_COUNT; i++) {
		const char *set = field_key(*inventory_sets[i].field);

		if (json_object_get(before, set) && json_object_get(after, set))
			compare(try, set, json_object_get(before, set), json_object_get(after, set));
		else
			entry_append_take(try, "not_compared", json_string(set));
	}
}
