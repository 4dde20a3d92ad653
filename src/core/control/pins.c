#include "core/control/pins.h"

#include "base/str.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/machine.h"
#include "core/control/state.h"
#include "core/facts/labels.h"

static void
pin(struct record *record, struct text_field field, const char *pinned, const char *seen)
{
	if (!pinned)
		record_set_text(record, field, seen);
}

static void
pin_labels(struct record *record, const struct context *context, const struct machine *machine)
{
	const struct node *node = machine->node;
	struct pairs labels = node_portable_labels(context, node);
	struct pairs taints = node_portable_taints(node, context->pool);

	record_set_answer(record, FIELD_FOUND_CORDONED,
	                  node->cordoned && !run_hold(context->run, node->meta.name, EFFECT_CORDON));
	record_set_map(record, FIELD_LABELS, &labels);
	record_set_map(record, FIELD_TAINTS, &taints);
}

/* The machine's Node, if the list is fresh and the machine is not expected to be off. */
static const struct node *
live_node(const struct context *context, const struct machine *machine)
{
	bool known = feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms);

	return known && machine->state->expect.power != EXPECT_NO ? machine->node : NULL;
}

/* What answers at a new machine's address is not known to be that machine until it may join. */
static bool
host_is_the_machine(const struct context *context, const struct machine *machine)
{
	const struct action_run *action_run = &context->progress->action_run;

	if (machine->side == SIDE_OLD || machine->state->expect.service != EXPECT_NO ||
	    live_node(context, machine))
		return true;
	if (!action_is_running(action_run))
		return false;
	/* A staging's second boot must show the machine that passed its first. */
	return action_run->call.action->does == DOES_JOIN ||
	       (context->window->staging && !action_run->rolls_back &&
	        action_run->call.action->does != DOES_POWER_ON);
}

/* A machine that is coming back must not be tied to the Node that is still on its way out. */
static bool
node_is_due(const struct machine *machine, const struct node *node)
{
	return node && !machine->state->identity.node_uid &&
	       (!node->meta.deleting || machine->state->expect.node == EXPECT_YES);
}

/* A joiner that was evicted as a learner comes back under another ID, so this pin can change. */
static bool
member_is_due(const struct context *context, const struct machine *machine,
              const struct member_status *status)
{
	return status && context->etcd.quorum && machine->state->expect.member == EXPECT_YES &&
	       machine->state->identity.member_id != status->member->id;
}

/* Labels and taints are pinned as late as can be: when the Node's deletion is confirmed, but not sent. */
static bool
labels_are_due(const struct context *context, const struct machine *machine)
{
	const struct action_run *action_run = &context->progress->action_run;
	bool deleting = action_is_running(action_run) && action_run->call.action->does == DOES_DELETE_NODE;

	return deleting && action_run->call.target_id.side == SIDE_OLD && machine->side == SIDE_OLD &&
	       machine->node && feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms) &&
	       machine->state->identity.metadata_ms < action_run->started_ms;
}

static bool
pin_machine(struct core *core, const struct context *context, const struct machine *machine)
{
	const struct identity *identity = &machine->state->identity;
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);
	const struct member_status *status = etcd_member_of(&context->etcd, machine);
	const struct node *node = live_node(context, machine);
	struct record record = core_record(core, RECORD_PIN, context->progress, machine);
	size_t bare = record.fields.len;

	pin(&record, FIELD_UUID, identity->uuid, power ? power->uuid : NULL);
	if (!identity->answered && machine_answers_probe(context, machine))
		record_set_flag(&record, FIELD_ANSWERED, true);
	if (host && host_is_the_machine(context, machine)) {
		pin(&record, FIELD_HOST_KEY, identity->host_key, host->host_key);
		pin(&record, FIELD_MACHINE_ID, identity->machine_id,
		    machine->side == SIDE_NEW ? host->machine_id : NULL);
	}
	if (node_is_due(machine, node)) {
		record_set_text(&record, FIELD_NODE_UID, node->meta.uid);
		pin(&record, FIELD_MACHINE_ID, identity->machine_id, node->machine_id);
		pin(&record, FIELD_ADDRESS, identity->address, machine->target.address);
	}
	if (machine->target.roles && !identity->roles && (node || machine->side == SIDE_NEW))
		record_set_number(&record, FIELD_ROLES, machine->target.roles);
	if (member_is_due(context, machine, status))
		record_set_number(&record, FIELD_MEMBER_ID, (int64_t)status->member->id);
	if (labels_are_due(context, machine))
		pin_labels(&record, context, machine);
	if (record.fields.len == bare) {
		pool_fini(&record.pool);
		return false;
	}
	core_commit(core, &record);
	return true;
}

/* With these, a console that starts with the API down knows whom to ask about etcd. */
static bool
pin_servers(struct core *core, const struct context *context)
{
	if (core->run.servers.len || !context->servers.len ||
	    !feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms))
		return false;

	struct pairs servers = context_server_addresses(context);
	struct record record = core_record(core, RECORD_PIN, NULL, NULL);

	record_set_map(&record, FIELD_SERVERS, &servers);
	core_commit(core, &record);
	return true;
}

bool
pins_add(struct core *core, const struct context *context)
{
	const struct feed *feed = context_feed(context, SOURCE_API);
	const struct api *api = feed->state == FEED_LIVE ? feed_one(feed) : NULL;

	if (core->attached && !core->run.cluster_uid && api && api->cluster_uid) {
		struct record record = core_record(core, RECORD_PIN, NULL, NULL);

		record_set_text(&record, FIELD_CLUSTER_UID, api->cluster_uid);
		core_commit(core, &record);
		return true;
	}
	if (core->attached && pin_servers(core, context))
		return true;
	return progress_is_open(context->progress) &&
	       ((context->old && pin_machine(core, context, context->old)) ||
	        (context->successor && pin_machine(core, context, context->successor)));
}

/* A change whose reply was lost may still be on its way. */
static bool
may_yet_land(const struct hold *hold, const struct feed *nodes)
{
	EACH (sent, &hold->by->sent_effects) {
		if (sent->id == hold->effect_id)
			return sent->outcome != OUTCOME_DONE && nodes->seen_ms < sent_shows_by_ms(sent);
	}
	return false;
}

static bool
node_shows(const struct node *node, enum effect_kind hold)
{
	if (hold == EFFECT_EXCLUDE)
		return pairs_get(&node->meta.labels, EXCLUDE_LABEL);
	return hold == EFFECT_CORDON ? node->cordoned : node_has_taint(node, TAINT_RETIRING);
}

/* Once someone else has lifted our cordon, a later one is theirs, and a rollback must leave it. */
bool
pins_drop_lifted(struct core *core, const struct context *context)
{
	const struct feed *nodes = context_feed(context, SOURCE_NODES);
	const struct progress *active = run_active(&core->run);
	const struct action *running =
		active && action_is_running(&active->action_run) ? active->action_run.call.action : NULL;

	if (!feed_fresh(nodes, context->now_ms) || (running && running->lifts))
		return false;
	EACH (hold, &core->run.holds) {
		const struct node *node = feed_get(nodes, hold->node);
		bool there = node && str_eq(node->meta.uid, hold->uid) && node_shows(node, hold->kind);

		hold->seen |= there;
		if ((there && (hold->kind != EFFECT_CORDON || !cordon_is_anothers(context, node))) ||
		    !hold->seen || may_yet_land(hold, nodes))
			continue;

		struct record record = core_record(core, RECORD_LIFTED, hold->by, NULL);

		record_set_text(&record, FIELD_NODE, hold->node);
		record_set_text(&record, FIELD_EFFECT, effect_names[hold->kind]);
		core_commit(core, &record);
		return true;
	}
	return false;
}
