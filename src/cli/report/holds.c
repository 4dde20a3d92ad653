#include "cli/report/holds.h"

#include "core/catalog.h"
#include "core/journal/values.h"
#include "core/spec/effect.h"

static const struct {
	enum effect_kind makes, lifts, ends;
	const char *remedy;
} kinds[HOLD_KIND_COUNT] = {
	[HOLD_CORDON] = { EFFECT_CORDON, EFFECT_UNCORDON, EFFECT_DELETE_NODE,
	                  "Left cordoned: uncordon the node, unless it is to go" },
	[HOLD_TAINT] = { EFFECT_TAINT, EFFECT_UNTAINT, EFFECT_DELETE_NODE,
	                 "Left with pitwall's PreferNoSchedule taint: remove it, unless the node is to go" },
	[HOLD_EXCLUSION] = { EFFECT_EXCLUDE, EFFECT_INCLUDE, EFFECT_DELETE_NODE,
	                     "Left out of external load balancers: uncordon the node with pitwall, unless it "
	                     "is to go" },
	[HOLD_SURGE] = { EFFECT_RELEASE_POD, EFFECT_RESTORE_POD, EFFECT_EVICT,
	                 "A surge is not undone, so the pod may be outside its ReplicaSet: resume or roll "
	                 "back" },
};

void
holds_init(struct holds *holds)
{
	*holds = (struct holds){ 0 };
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++)
		holds->objects[i] = json_object();
}

void
holds_fini(struct holds *holds)
{
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++)
		json_decref(holds->objects[i]);
}

const char *
holds_remedy(enum hold_kind kind)
{
	return kinds[kind].remedy;
}

/* A change counts from its intent, since it may have landed although no outcome was recorded. */
static void
note_effect(struct holds *holds, enum hold_kind kind, const struct record *record)
{
	int effect = record_choice(record, FIELD_EFFECT, effect_names, EFFECT_COUNT);
	int outcome = record_choice(record, FIELD_OUTCOME, outcome_names, COUNT(outcome_names));
	const char *object = str_or(record_text(record, FIELD_OBJECT), record_text(record, FIELD_NODE));
	int64_t id = record_number(record, FIELD_ID, 0);
	json_t *objects = holds->objects[kind], *held = json_object_get(objects, object);
	bool makes = effect == (int)kinds[kind].makes && (kind != HOLD_TAINT || holds->action_holds);
	bool refused = makes && outcome > OUTCOME_DONE && outcome != OUTCOME_UNKNOWN &&
	               json_integer_value(held) == id;
	bool undone = outcome == OUTCOME_DONE &&
	              (effect == (int)kinds[kind].lifts || effect == (int)kinds[kind].ends);
	bool lifted = record->type == RECORD_LIFTED &&
	              (effect < 0 ? EFFECT_CORDON : effect) == (int)kinds[kind].makes;

	if (record->type == RECORD_INTENT && makes && !held)
		json_object_set_new(objects, object, json_integer(id));
	else if (held && (refused || undone || lifted))
		json_object_del(objects, object);
}

/* A Node can go without a request of pitwall's, as when Rancher or a person deletes it. */
static void
forget_absent_nodes(struct holds *holds, const struct record *inventory)
{
	if (pairs_get(record_map(inventory, FIELD_UNREAD), field_key(FIELD_NODES)))
		return;
	for (size_t i = 0; i < HOLD_SURGE; i++) {
		json_t *kept = json_object();

		EACH (node, record_map(inventory, FIELD_NODES))
			json_object_set(kept, node->key, json_object_get(holds->objects[i], node->key));
		json_decref(holds->objects[i]);
		holds->objects[i] = kept;
	}
}

void
holds_note(struct holds *holds, const struct record *record)
{
	const struct action *action = builtin_catalog.action_find(record_text(record, FIELD_ACTION));
	const char *result = record_text(record, FIELD_RESULT),
		   *node = str_or(record_text(record, FIELD_NODE), "");
	bool done = record->type == RECORD_PASS || str_eq(result, action_state_names[ACTION_DONE]);

	if (record->type == RECORD_START)
		holds->action_holds = action && action->holds;
	if (record->type == RECORD_INVENTORY)
		forget_absent_nodes(holds, record);
	for (enum hold_kind kind = 0; kind < HOLD_KIND_COUNT; kind++) {
		if (record_has(record, FIELD_EFFECT))
			note_effect(holds, kind, record);
		if (done && action_does(action, DOES_DELETE_NODE))
			json_object_del(holds->objects[kind], node);
	}
	/* A released pod may end by itself. Neither a drain nor a rollback is done while one is left. */
	if ((done && action_does(action, DOES_DRAIN)) ||
	    str_eq(result, progress_state_names[PROGRESS_ROLLED_BACK]))
		json_object_clear(holds->objects[HOLD_SURGE]);
}
