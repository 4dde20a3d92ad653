/* Longhorn moves a node's replicas by itself once it is asked to. These actions ask, wait, and withdraw. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/actions/actions.h"
#include "core/actions/undo.h"
#include "core/cluster/longhorn.h"
#include "core/forecast/evacuation.h"
#include "core/gates/gates.h"

enum {
	MOST_NAMED = 3,
};

/* A request that Longhorn has accepted shows within this time, unless someone has withdrawn it. */
#define SHOW_MS SECONDS(30)
/* Longhorn refuses a patch while it synchronises the disks, but never for this long. */
#define REFUSED_MS MINUTES(2)

/* These are the bases of an evacuation. Its undo allows scheduling again only if the evacuation ended that.
 */
#define WAS_SCHEDULABLE "schedulable"
#define WAS_UNSCHEDULABLE "unschedulable"

/* Returns why Longhorn's lists cannot be acted on yet, or NULL. */
static const char *
unread(struct action_context *act)
{
	struct reason why = { 0 };

	if (!longhorn_need(act->context, &why))
		return pool_str(act->context->pool, why.text);
	act->seen_ms = MIN(act->seen_ms, why.seen_ms);
	return why.seen_ms < act->since_ms ? "reading Longhorn again" : NULL;
}

/* Longhorn's webhook may be down, and must not hold a rollback for good. An `optional` patch is given up
 * then. */
static enum action_result
send_patch(struct action_context *act, struct effect effect, const char *basis, bool optional)
{
	const struct sent_effect *last = action_last_sent(act, effect.kind, effect.object);
	bool refused =
		sent_ended(last, OUTCOME_FAILED) ||
		(sent_ended(last, OUTCOME_NOT_NOW) && last->ended_ms >= act->run->started_ms + REFUSED_MS);

	if (!refused)
		return action_send(act, effect, basis);
	if (!optional && !gate_is_waived(act->context, &gate_evacuation, act->machine))
		return action_fail(act, "cannot patch the Longhorn Node: %s; or waive evacuation",
		                   last->text);
	act->note = pool_printf(act->context->pool, "its Longhorn Node is left as it is: %s", last->text);
	return RESULT_DONE;
}

static enum action_result
request_eviction(struct action_context *act, const struct longhorn_node *node, bool optional)
{
	struct effect effect = { .kind = EFFECT_EVACUATE,
		                 .object = node->object->fact.key,
		                 .uid = node->object->meta.uid };
	const struct sent_effect *last = action_last_sent(act, effect.kind, effect.object);

	if (sent_ended(last, OUTCOME_DONE) && last->id > act->run->after_id &&
	    act->seen_ms >= last->ended_ms + SHOW_MS)
		return action_fail(
			act, "someone has withdrawn the eviction of %s in Longhorn: resume to ask again",
			node->name);
	return send_patch(act, effect, node->allows_scheduling ? WAS_SCHEDULABLE : WAS_UNSCHEDULABLE,
	                  optional);
}

/* Returns what Longhorn has yet to do, or NULL. */
static const char *
work_left(const struct action_context *act, const struct longhorn_node *node,
          const struct evacuation *evacuation)
{
	struct pool *pool = act->context->pool;
	const struct replica_forecast *shown = NULL;
	size_t left = 0, images = longhorn_loose_images(act->context, node);

	EACH (replica, &evacuation->replicas) {
		left += replica->awaited;
		if (replica->awaited && (!shown || (replica->rebuilding && !shown->rebuilding)))
			shown = replica;
	}
	if (shown)
		return pool_printf(pool, "%zu replica%s left; %s", left, str_plural(left),
		                   replica_forecast_text(shown, pool));
	if (images && !gate_is_waived(act->context, &gate_evacuation, act->machine))
		return pool_printf(pool,
		                   "%zu backing image%s left, which a waiver of evacuation would give up",
		                   images, str_plural(images));
	return NULL;
}

/*
 * An empty node is closed too, or Longhorn would keep its record and hand that to a machine of the same name.
 */
static bool
is_empty_and_open(const struct longhorn_node *node)
{
	return node->ready && !node->replicas && node->allows_scheduling && node->disks.len;
}

/* No wait brings a missing right, and a rollback must not be held up by one. */
static enum action_result
do_without_rights(struct action_context *act, const char *why)
{
	if (!gate_is_waived(act->context, &gate_evacuation, act->machine))
		return action_fail(act, "%s; grant that right, or waive evacuation on %s", why,
		                   act->machine->target.name);
	act->note = "Longhorn cannot be read, so no replica was moved";
	return RESULT_DONE;
}

static enum action_result
finish(struct action_context *act, const struct evacuation *evacuation)
{
	struct pool *pool = act->context->pool;
	struct names staying = { 0 };

	EACH (replica, &evacuation->replicas)
		names_add(pool, &staying, replica->volume);
	if (staying.len)
		act->note = pool_printf(pool, "it keeps a replica of %s",
		                        names_phrase(pool, &staying, MOST_NAMED));
	return RESULT_DONE;
}

static enum action_result
evacuate_next(struct action_context *act)
{
	const struct context *context = act->context;
	const char *why = unread(act);
	enum action_result result = RESULT_DONE;

	if (why)
		return longhorn_is_forbidden(context) ? do_without_rights(act, why)
		                                      : action_wait(act, "%s", why);

	const struct longhorn_node *node = longhorn_node_named(context, act->machine->target.name);

	if (!action_node(act, &result) || !node)
		return result;

	struct evacuation evacuation = evacuation_now(context, act->machine);
	const char *left = node->ready ? work_left(act, node, &evacuation) : NULL;
	const struct gate_result *room =
		gate_evaluate(act->evaluator, context, &gate_evacuation, act->machine);

	if ((left || is_empty_and_open(node)) && !node->evicting)
		return request_eviction(act, node, !left && act->run->rolls_back);
	/* A node or a disk that is away for a moment must not make its replicas seem unable to move. */
	if (!state_is_go(room->state))
		return room->overdue ? action_fail(act, "%s; or waive evacuation", room->why.text)
		                     : action_wait(act, "%s", room->why.text);
	return left ? action_wait(act, "%s", left) : finish(act, &evacuation);
}

static void
preview_patch(struct preview *preview, const struct longhorn_node *node, bool schedulable, bool evicting)
{
	preview_line(preview, TONE_COMMAND,
	             "kubectl -n %s patch nodes.longhorn.io %s --type=merge "
	             "-p '{\"spec\":{\"allowScheduling\":%s,\"evictionRequested\":%s}}'",
	             str_or(node->object->meta.space, "longhorn-system"), node->name,
	             schedulable ? "true" : "false", evicting ? "true" : "false");
}

static void
evacuate_describe(const struct action_context *act, struct preview *preview)
{
	static const enum tone tones[] = {
		[REPLICA_BLOCKED] = TONE_BAD, [REPLICA_STAYS] = TONE_WARN, [REPLICA_MOVES] = TONE_DIM
	};
	const char *name = act->machine->target.name;
	const struct longhorn_node *node = longhorn_node_named(act->context, name);
	struct evacuation evacuation = evacuation_now(act->context, act->machine);

	preview_line(preview, TONE_PLAIN, "Has Longhorn copy the replicas on %s to other nodes: %s.", name,
	             evacuation_totals(&evacuation, preview->pool));
	if (node && node->evicting)
		preview_line(preview, TONE_WARN,
		             "Their eviction has been requested already, so this only waits.");
	else if (node && (work_left(act, node, &evacuation) || is_empty_and_open(node)))
		preview_patch(preview, node, false, true);
	EACH (replica, &evacuation.replicas)
		preview_line(preview, tones[replica->outcome], "%s",
		             replica_forecast_text(replica, preview->pool));
}

static const char *
evacuate_refuse(const struct action_context *act)
{
	const struct context *context = act->context;

	if (act->machine->side == SIDE_OLD && context->successor && !context->replacement->takeover &&
	    !machine_serves(context->successor))
		return pool_printf(context->pool, "%s has not joined yet", context->successor->target.name);
	return NULL;
}

/* The step stays in the runbook once its work has left the node empty. */
static bool
evacuate_applies(const struct context *context, const struct machine *machine)
{
	if (!longhorn_may_evacuate(context, machine))
		return false;

	const struct longhorn_node *node = longhorn_node_named(context, machine->target.name);

	return machine->state->landed[EFFECT_EVACUATE] || !longhorn_need(context, &(struct reason){ 0 }) ||
	       (node && (node->replicas || longhorn_loose_images(context, node) || is_empty_and_open(node)));
}

/* Returns the first request that this try at the replacement may have made and has not withdrawn, or NULL. */
static const struct sent_effect *
standing_request(const struct context *context, const struct machine *machine, uint64_t last_id)
{
	const struct progress *progress = context->progress;
	const struct sent_effect *request = NULL;

	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->machine_state != machine->state || sent->id > last_id)
			continue;
		if (sent->kind == EFFECT_EVACUATE && !request && sent_may_have_landed(sent))
			request = sent;
		if (sent->kind == EFFECT_CANCEL_EVACUATION && sent->outcome == OUTCOME_DONE)
			request = NULL;
	}
	return request;
}

static void
cancel_old(struct undo_plan *plan)
{
	const struct context *context = plan->context;

	if (plan->old_returns && standing_request(context, context->old, UINT64_MAX))
		undo_add(plan, &action_cancel_evacuation, context->old);
}

static bool
keeps_a_replica(const struct context *context, const struct machine *machine)
{
	struct evacuation evacuation = evacuation_now(context, machine);

	return evacuation.replicas.len && evacuation.replicas.at[0].outcome != REPLICA_MOVES;
}

/* The new machine may hold the only replica of a volume by now. */
static void
evacuate_new(struct undo_plan *plan)
{
	const struct context *context = plan->context;
	const struct machine *machine = context->successor;

	if (!plan->removes_new || !new_machine_has_joined(context))
		return;

	const char *name = machine->target.name, *last = longhorn_last_on(context, machine);
	const struct longhorn_node *node = longhorn_node_named(context, name);

	if (evacuate_applies(context, machine) && new_machine_is_drainable(context) &&
	    (!node || node->ready || last))
		undo_add(plan, &action_evacuate, machine);
	else if (last)
		undo_note(plan, "keep the disks of %s, which holds the last replica of %s", name, last);
	if (context->replacement->takeover && plan->old_returns && keeps_a_replica(context, machine))
		undo_note(plan, "a replica stays on %s, so fix its Longhorn Node afterwards", name);
}

static const struct undo undo_evacuate = { .in[UNDO_CORDONS] = cancel_old,
	                                   .in[UNDO_NEW_DATA] = evacuate_new };

const struct action action_evacuate = {
	.name = "evacuate",
	.help = "Have Longhorn move a node's replicas to other nodes.",
	.does = DOES_EVACUATE,
	.scope = ON_OLD | ON_NEW,
	.timeout_ms = MINUTES(120),
	.reads = NEEDS(NODES),
	.guards = { { &gate_node_identity }, { &gate_evacuation }, { &gate_longhorn_node, GUARD_NEW } },
	.undo = &undo_evacuate,
	.next = evacuate_next,
	.describe = evacuate_describe,
	.refuse = evacuate_refuse,
	.applies = evacuate_applies,
};

/* A request that the watch has yet to show, or that the user may not read, is withdrawn all the same. */
static enum action_result
cancel_next(struct action_context *act)
{
	const struct sent_effect *request = standing_request(act->context, act->machine, act->run->after_id);
	bool blind = longhorn_is_forbidden(act->context);
	const char *why = request && !blind ? unread(act) : NULL;

	if (!request || why)
		return why ? action_wait(act, "%s", why) : RESULT_DONE;

	const struct longhorn_node *node =
		blind ? NULL : longhorn_node_named(act->context, act->machine->target.name);
	struct effect effect = { .kind = EFFECT_CANCEL_EVACUATION,
		                 .object = request->object,
		                 .uid = request->uid };
	const struct sent_effect *last = action_last_sent(act, effect.kind, effect.object);
	bool reopens = str_eq(request->basis, WAS_SCHEDULABLE);
	bool shown = !node || (!node->evicting && (node->allows_scheduling || !reopens));

	/* Longhorn deletes an empty Node along with Kubernetes' own, and makes a fresh one if that returns.
	 */
	if ((node && !str_eq(node->object->meta.uid, request->uid)) ||
	    (shown && last && last->outcome != OUTCOME_PENDING && sent_may_have_landed(last)))
		return RESULT_DONE;
	pairs_add(act->context->pool, &effect.values, "schedulable", reopens ? "yes" : NULL);
	return send_patch(act, effect, NULL, false);
}

static void
cancel_describe(const struct action_context *act, struct preview *preview)
{
	const char *name = act->machine->target.name;
	const struct longhorn_node *node = longhorn_node_named(act->context, name);
	const struct sent_effect *request = standing_request(act->context, act->machine, act->run->after_id);

	preview_line(preview, TONE_PLAIN,
	             "Ends Longhorn's eviction of %s. The replicas that have moved stay moved.", name);
	if (node && request)
		preview_patch(preview, node, str_eq(request->basis, WAS_SCHEDULABLE), false);
}

const struct action action_cancel_evacuation = {
	.name = "cancel-evacuation",
	.help = "Withdraw this window's request that Longhorn evict a node's replicas.",
	.scope = ON_OLD,
	.timeout_ms = MINUTES(5),
	.reads = NEEDS(NODES),
	.no_undo = "It is itself a way back.",
	.unlisted = true,
	.next = cancel_next,
	.describe = cancel_describe,
};
