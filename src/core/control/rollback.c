/* The way back, worked out from what this window did and how things stand now. */
#include "base/str.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/no_return.h"
#include "core/cluster/workloads.h"
#include "core/control/state.h"
#include "core/distro/rke2/join.h"
#include "core/distro/talos/setup.h"

enum {
	MOST_NAMED = 3,
};

struct planner {
	const struct context *context;
	struct rollback_plan *rollback;
	bool offered; /* The next key starts this plan. */
};

static void
add(struct planner *planner, const struct action *action, const struct machine *machine, bool fences)
{
	*list_add(planner->context->pool, &planner->rollback->calls) =
		(struct action_call){ action, machine->target.id, NULL, fences };
}

static void PRINTF(2, 3) add_note(struct planner *planner, const char *format, ...)
{
	struct pool *pool = planner->context->pool;
	const char *earlier = planner->rollback->note;
	va_list args;

	va_start(args, format);

	const char *note = pool_vprintf(pool, format, args);

	va_end(args);
	planner->rollback->note = earlier ? pool_printf(pool, "%s; %s", earlier, note) : note;
}

static void
undo_commands(struct planner *planner, bool of_new)
{
	const struct context *context = planner->context;
	const struct names *sent = &context->progress->commands;

	for (size_t i = sent->len; i--;) {
		EACH (step, &context->replacement->steps) {
			if (step->command && step->command->undo &&
			    str_eq(step->command->name, sent->at[i]) && (step->side == SIDE_NEW) == of_new)
				*list_add(context->pool, &planner->rollback->calls) =
					step_call(context, step);
		}
	}
}

/* In this try at the replacement. */
static bool
was_sent(const struct progress *progress, const struct machine_state *state, enum effect_kind kind)
{
	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->kind == kind && sent->machine_state == state && sent_may_have_landed(sent))
			return true;
	}
	return false;
}

static bool
has_joined(const struct machine *successor)
{
	const struct expectation *expect = &successor->state->expect;

	return successor->node || expect->service != EXPECT_NO || expect->node != EXPECT_NO ||
	       expect->member != EXPECT_NO;
}

static bool
is_out(const struct machine *successor)
{
	return !has_joined(successor) && successor->state->expect.power == EXPECT_NO;
}

static bool
is_healthy_voter(const struct context *context, const struct machine *machine)
{
	const struct member_status *status = etcd_member_of(&context->etcd, machine);

	return status && status->healthy && !status->member->learner;
}

static bool
machine_is_sound(const struct context *context, const struct machine *machine)
{
	return machine && machine->node && machine->node->ready == ANSWER_YES &&
	       (is_healthy_voter(context, machine) || !(machine->target.roles & ROLE_ETCD));
}

static void
bring_old_back(struct planner *planner, bool new_is_drained)
{
	const struct context *context = planner->context;
	const struct machine *old = context->old;
	bool off = old->state->expect.power != EXPECT_YES || machine_power(context, old) == ANSWER_NO;
	bool ready = old->node && old->node->ready == ANSWER_YES &&
	             !str_eq(old->node->boot_id, old->state->ended_boot);
	/* A rescue has powered it on, and did not wait for it. */
	bool booting = old->state->power_touched && progress_is_open(context->progress);

	if (off)
		add(planner, &action_power_on, old, false);
	if (off || !machine_serves(old) || ((new_is_drained || booting) && !ready))
		add(planner, &action_enable, old, false);
	if (was_sent(context->progress, old->state, EFFECT_DELETE_NODE) &&
	    context->progress->state != PROGRESS_ROLLED_BACK)
		add(planner, &action_restore_labels, old, false);
}

/* Holds on the old nodes of finished replacements, and those made by hand outside any, are not in its way. */
static void
lift_holds(struct planner *planner)
{
	const struct context *context = planner->context;
	struct names lifted = { 0 };

	EACH (hold, &context->run->holds) {
		const struct machine *machine = context_machine_named(context, hold->node);
		bool retired = machine->side == SIDE_NONE && machine->progress &&
		               machine->progress->state == PROGRESS_FINISHED &&
		               machine->target.spec == &machine->progress->replacement->old;
		bool abandoned = machine->side != SIDE_OLD && hold->by->state == PROGRESS_ABANDONED;

		if (machine->side == SIDE_NEW || retired || !hold->by->replacement || abandoned ||
		    names_has(&lifted, hold->node) ||
		    (machine->side == SIDE_OLD &&
		     (no_return_reason(context, machine) || machine_is_dead(machine))))
			continue;
		names_add(context->pool, &lifted, hold->node);
		add(planner, &action_uncordon, machine, false);
	}
}

static bool
has_stuck_pod(const struct context *context, const struct machine *machine)
{
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (pod_is_stuck(context, pod))
			return true;
	}
	return false;
}

/* A configured Talos machine would join again at its next boot, so it is wiped if it can be reached. */
static bool
can_be_reset(const struct context *context, const struct machine *successor)
{
	const struct feed *feed = store_feed(context->store, SOURCE_HOST, successor->target.id);
	const struct host *host = feed_one(feed);
	/* A read that is slow, or one that was missed, must not cost it the wipe. */
	bool answers = feed->state == FEED_LOADING ||
	               (host && host->talos && !host->talos->maintenance && feed->state != FEED_IMPOSTOR &&
	                context->now_ms < feed->proven_ms + TALOS_SILENCE_MS);

	if (!machine_is_talos(successor) || successor->state->expect.service == EXPECT_NO ||
	    reset_has_stalled(context, successor))
		return false;
	return was_sent(context->progress, successor->state, EFFECT_RESET) ||
	       (answers && machine_power(context, successor) != ANSWER_NO);
}

static void
restore_talconfig(struct planner *planner)
{
	const struct progress *progress = planner->context->progress;
	bool written = false, stale = false;

	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];
		bool done = sent->outcome == OUTCOME_DONE;

		written |= sent->kind == EFFECT_WRITE_BLOCK && sent->outcome != OUTCOME_FAILED;
		written &= !(sent->kind == EFFECT_RESTORE_BLOCK && done);
		/* One that was interrupted or failed may have written some files. */
		if (sent->kind == EFFECT_RENDER && sent->outcome != OUTCOME_NOT_NOW)
			stale = written || (stale && !done);
	}
	if (written)
		add(planner, &action_restore_block, planner->context->successor, false);
	if (stale)
		list_add(planner->context->pool, &planner->rollback->calls)->action = &action_render;
}

/* A Node that has not been read yet is not out of reach. */
static bool
may_be_drained(const struct context *context, const struct machine *successor)
{
	bool unread = !feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms) &&
	              successor->state->expect.node != EXPECT_NO;

	return (successor->node || unread) && !machine_unreachable(context, successor);
}

const char *
rollback_fence_refusal(const struct action_context *act)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;
	struct reason why = { 0 };

	if (!gate_need_all(context, NEEDS(NODES) | NEEDS(PODS), &why))
		return pool_str(context->pool, why.text);
	if (!machine->node || machine_unreachable(context, machine))
		return NULL;
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (!pod_drain_verdict(context, pod).stays && !pod_is_finished(pod))
			return pool_printf(context->pool,
			                   "it is back in reach and runs %s; roll back again to drain it",
			                   pod->fact.key);
	}
	return NULL;
}

/* A workload of one pod is down while the drain moves it. One that is down now may yet start on the new node.
 */
static void
name_outages(struct planner *planner)
{
	const struct context *context = planner->context;
	const struct node *node = context->successor->node;
	struct pairs workloads = workloads_on_node(context, node);
	struct names keys = { 0 };

	EACH (moved, &context->progress->moved)
		pairs_set(context->pool, &workloads, moved->workload, "");
	EACH (workload, &workloads) {
		struct replicas replicas = replicas_find(context, workload->key, NULL);
		bool elsewhere = false;

		EACH (pod, &replicas.pods)
			elsewhere |= pod_is_live(*pod) && (*pod)->fact.node &&
			             !str_eq((*pod)->fact.node, context->successor->target.name);
		if (elsewhere || !replicas_is_single(context, &replicas))
			continue;
		pairs_add(context->pool, &planner->rollback->outages, replicas.name, replicas.key);
		names_add(context->pool, &keys, replicas.key);
	}
	if (keys.len)
		add_note(planner, "draining %s means an outage of %s", context->successor->target.name,
		         names_phrase(context->pool, &keys, MOST_NAMED));
}

static void
take_new_out(struct planner *planner)
{
	const struct context *context = planner->context;
	const struct machine *successor = context->successor;
	const struct expectation *expect = &successor->state->expect;
	bool joined = has_joined(successor), drains = may_be_drained(context, successor);
	bool is_member = successor->target.roles & ROLE_ETCD &&
	                 (expect->member != EXPECT_NO || etcd_member_of(&context->etcd, successor));
	bool fences = joined && !drains, talos = machine_is_talos(successor),
	     resets = can_be_reset(context, successor);
	/* A member may vote though its kubelet is gone. It loses its seat, by name, before its power. */
	bool leaves_first = is_member && is_healthy_voter(context, successor) && (drains || !resets);

	undo_commands(planner, true);
	if (drains && planner->offered)
		name_outages(planner);
	if (drains) {
		add(planner, &action_cordon, successor, false);
		if (has_stuck_pod(context, successor))
			add(planner, &action_delete_pod, successor, false);
		add(planner, &action_drain, successor, false);
	}
	if (leaves_first)
		add(planner, &action_move_leader, successor, false);
	if (leaves_first && !resets)
		add(planner, &action_remove_member, successor, fences);
	if (!talos && (expect->service != EXPECT_NO || drains))
		add(planner, &action_disable, successor, fences);
	if (talos && !resets && expect->service != EXPECT_NO)
		add_note(planner, "%s cannot be reset: wipe its disk before it boots again",
		         successor->target.name);
	if (joined && !successor->node && join_is_by_rancher(context))
		add_note(planner, "%s has no Node, so delete any Machine of it in Rancher by hand",
		         successor->target.name);
	if (resets)
		add(planner, &action_reset, successor, fences);
	else if (expect->power != EXPECT_NO || (joined && machine_power(context, successor) == ANSWER_YES))
		add(planner, &action_power_off, successor, fences);
	/* A learner that was still running would only add itself again. */
	if (is_member && !leaves_first && !resets)
		add(planner, &action_remove_member, successor, false);
	if (fences)
		add(planner, &action_out_of_service, successor, false);
	if (joined)
		add(planner, &action_delete_node, successor, false);
}

static bool
quorum_is_unproven(const struct context *context)
{
	bool touches_etcd = progress_is_open(context->progress) && action_snapshot.applies(context, NULL);

	return !context->etcd.quorum && (context->etcd.leaderless || touches_etcd);
}

static void
restore_quorum(struct planner *planner)
{
	const struct context *context = planner->context;
	struct rollback_plan *rollback = planner->rollback;

	EACH (server, &context->servers) {
		if (!server->target.spec || !machine_could_vote_again(server) ||
		    machine_power(context, server) != ANSWER_NO)
			continue;
		if (server->side == SIDE_OLD && context->replacement->takeover &&
		    machine_power(context, context->successor) != ANSWER_NO) {
			if (has_joined(context->successor))
				continue;
			add(planner, &action_power_off, context->successor, false);
		}
		add(planner, &action_power_on, server, false);
	}
	rollback->rescue_only = true;
	rollback->possible = rollback->calls.len;
	if (context->run->snapshot)
		add_note(planner, "quorum is not proven; the last snapshot off the nodes is %s",
		         context->run->snapshot);
	else
		add_note(planner, "quorum is not proven, and this window has taken no snapshot");
	rollback->text = "no member that this window can power on is off";
}

static void
plan_replacement(struct planner *planner, bool asked)
{
	const struct context *context = planner->context;
	const struct progress *progress = context->progress;
	/* Staging never touches the old machine, so there is nothing of it to bring back. */
	const struct machine *old = context->window->staging ? NULL : context->old,
			     *successor = context->successor;
	struct rollback_plan *rollback = planner->rollback;
	bool past_return = old && no_return_reason(context, old),
	     returns = old && !past_return && !machine_is_dead(old);
	bool takeover = successor && context->replacement->takeover;

	rollback->removes_new =
		successor && !is_out(successor) &&
		(asked || takeover || !progress->stop.cause || progress->stop.implicates_new ||
	         !has_joined(successor) || progress->rollback.removes_new);
	if (past_return) {
		bool sound = machine_is_sound(context, successor);
		bool blameless = progress->stop.cause && !progress->stop.implicates_new && !asked &&
		                 !progress->rollback.removes_new;

		/* Nothing would come back in its place, so only a join that has failed is cleared. */
		rollback->removes_new &= !sound && !blameless && progress->state != PROGRESS_FINISHED;
	} else if (successor && !is_out(successor) && !rollback->removes_new) {
		add_note(planner, "%s stays, since the stop was not its fault", successor->target.name);
	}
	if (takeover && rollback->removes_new)
		take_new_out(planner);
	/* Whoever has powered it on, the old machine cannot come back beside it. */
	else if (takeover && returns && machine_power(context, successor) == ANSWER_YES &&
	         machine_power(context, old) == ANSWER_NO)
		add(planner, &action_power_off, successor, false);
	if (returns)
		bring_old_back(planner, rollback->removes_new && !takeover &&
		                                (successor->node || may_be_drained(context, successor)));
	lift_holds(planner);
	if (returns || !old)
		undo_commands(planner, false);
	if (!takeover && rollback->removes_new)
		take_new_out(planner);
	if (successor && (rollback->removes_new || is_out(successor)))
		restore_talconfig(planner);
	rollback->possible = rollback->calls.len || (progress_is_open(progress) && !past_return);
	if (past_return && progress->state != PROGRESS_ROLLING_BACK)
		rollback->possible &= rollback->removes_new;
	else if (past_return)
		rollback->possible = true;
	rollback->text = past_return ? rollback->note : "nothing is left to undo";
}

/* How many moves from this one on do the same to one machine after another. */
static size_t
run_length(const struct action_call *call, const struct action_call *end)
{
	size_t len = 1;

	while (call + len < end && !call->command && call[len].action == call->action)
		len++;
	return len;
}

/* "uncordon worker-1, then cordon, drain and power-off worker-4" */
static const char *
sentence(const struct context *context, const struct action_calls *calls)
{
	const struct action_call *end = calls->at + calls->len;
	struct buf text = { 0 };

	for (const struct action_call *call = calls->at; call < end; call++) {
		bool shared = call + 1 < end && !call->command && !call[1].command &&
		              str_eq(call->target_id, call[1].target_id);
		bool goes_on = shared && call + 2 < end && !call[2].command &&
		               str_eq(call->target_id, call[2].target_id);
		size_t alike = run_length(call, end);

		/* Or a window's many cordons would push the rest of the plan off the banner. */
		if (alike > MOST_NAMED) {
			buf_printf(&text, "%s and %zu more", call_title(context, call), alike - 1);
			call += alike - 1;
		} else if (call->command) {
			buf_printf(&text, "undo %s", call->command);
		} else if (shared) {
			buf_printf(&text, "%s%s", call->action->name, goes_on ? ", " : " and ");
		} else {
			buf_puts(&text, call_title(context, call));
		}
		if (!shared && call + 1 < end)
			buf_puts(&text, ", then ");
	}

	const char *copy = pool_str(context->pool, buf_text(&text));

	buf_fini(&text);
	return copy;
}

struct rollback_plan
rollback_compose(struct core *core, bool asked)
{
	struct rollback_plan rollback = { .progress =
		                                  core->run.latest ? core->run.latest : &core->run.outside };
	struct planner planner = { core_context(core, rollback.progress), &rollback,
		                   rollback.progress->stop.cause ||
		                           core->proposal.kind == PROPOSAL_ROLLBACK };
	enum progress_state state = rollback.progress->state;
	const struct machine *old = planner.context->old;
	bool in_flight = in_flight_removal(planner.context);

	/* The notice comes first, where no other note can push it off the banner. */
	if (old && !core->window->staging && !in_flight && no_return_reason(planner.context, old))
		add_note(&planner, "%s is past the point of no return, and stays out", old->target.name);
	if (!core->window->staging && quorum_is_unproven(planner.context))
		restore_quorum(&planner);
	else if (!core->run.latest || state == PROGRESS_ABANDONED)
		rollback.text = "there is nothing to roll back";
	else if (in_flight)
		rollback.text = "it is not known yet whether the point of no return was crossed";
	else
		plan_replacement(&planner, asked);
	if (rollback.possible && rollback.calls.len)
		rollback.text = sentence(planner.context, &rollback.calls);
	/* The same plan under a new stop is a new question, which a key from before it must not answer. */
	rollback.id =
		rollback.possible ? str_hash((uint64_t)rollback.progress->stop.at_ms, rollback.text) : 0;
	EACH (call, &rollback.calls)
		rollback.id = rollback.id ? str_hash(rollback.id, call->target_id) : 0;
	return rollback;
}

void
rollback_start(struct core *core, const struct rollback_plan *rollback, const char *by)
{
	const struct progress *active = run_active(&core->run);

	if (active && active == rollback->progress && action_is_running(&active->action_run))
		action_end(core, active, ACTION_CUT, "a rollback began");
	else if (active)
		runner_halt(core, by, "a rollback began");

	struct record record = core_record(core, RECORD_ROLLBACK, rollback->progress, NULL);

	record_set(&record, "by", by);
	record_set(&record, "text", rollback->text);
	record_set(&record, "rescue-only", rollback->rescue_only ? "yes" : NULL);
	record_set(&record, "removes-new", rollback->removes_new ? "yes" : NULL);
	record_set_group(&record, "outages", &rollback->outages);
	EACH (call, &rollback->calls) {
		const char *extra = call->command ? call->command : call->fences ? "fence" : NULL;

		record_set(&record, pool_printf(&record.pool, "plan.%td", call - rollback->calls.at + 1),
		           pool_printf(&record.pool, "%s %s%s%s", call->action->name,
		                       str_or(call->target_id, "-"), extra ? " " : "", str_or(extra, "")));
	}
	core_commit(core, &record);
	core->proposal.kind = PROPOSAL_NONE;
}
