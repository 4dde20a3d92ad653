#include "core/control/action_run.h"

#include "base/str.h"
#include "core/actions/canary.h"
#include "core/actions/consents.h"
#include "core/actions/occupancy.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/control/lease.h"
#include "core/control/state.h"
#include "core/control/stops.h"
#include "core/gates/gates.h"

struct action_context
action_context_of(struct core *core, const struct progress *progress, const struct action_run *action_run)
{
	const struct context *context = core_context(core, progress);
	struct action_context act = {
		.evaluator = &core->evaluator,
		.context = context,
		.run = action_run,
		.machine = context_machine(context, action_run->call.target_id),
		.seen_ms = INT64_MAX,
	};

	act.since_ms = MAX(action_run->started_ms, in_flight_until_ms(context, act.machine, action_run));
	for (size_t i = 0; action_run->call.command && i < context->replacement->steps.len; i++) {
		const struct command *command = context->replacement->steps.at[i].command;

		if (command && str_eq(command->name, action_run->call.command))
			act.command = command;
	}
	return act;
}

struct action_run *
action_draft(struct core *core, const struct progress *progress, struct action_call call, bool rolls_back)
{
	const struct context *context = core_context(core, progress);
	const struct step *step = step_next(context, progress->state != PROGRESS_OPEN);
	struct action_call next = step && step->action ? step_call(context, step) : (struct action_call){ 0 };
	bool latched = progress_is_latched(progress);
	struct action_run *action_run = pool_alloc(context->pool, sizeof(*action_run));

	*action_run = (struct action_run){
		.call = call,
		.step = !rolls_back && !latched && call_equals(&call, &next)
		                ? (int)(step - context->replacement->steps.at)
		                : -1,
		.rolls_back = rolls_back,
		.first_sent = progress_first_sent(progress, &call, rolls_back),
		.after_id = core->run.last_effect_id,
		.started_ms = context->now_ms,
	};
	return action_run;
}

bool
action_rescues(const struct action_context *act)
{
	const struct action_run *action_run = act->run;

	if (action_run->rolls_back && act->context->progress->rollback.rescue_only)
		return true;
	return action_run->step < 0 && action_run->call.action->rescues &&
	       action_run->call.action->rescues(act->machine);
}

static bool
has_changed_since(const struct action_context *act, uint64_t after_id)
{
	const struct progress *progress = act->context->progress;

	for (size_t i = act->run->first_sent; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->id > after_id && sent->outcome != OUTCOME_NOT_NOW &&
		    sent->outcome != OUTCOME_FAILED && !effect_traits[sent->kind].prelude)
			return true;
	}
	return false;
}

bool
action_is_underway(const struct action_context *act)
{
	return has_changed_since(act, 0);
}

bool
action_is_past_guards(const struct action_context *act)
{
	return has_changed_since(act, act->run->call.action->upsets_guards ? 0 : act->run->after_id);
}

static const char *
unread(struct action_context *act, enum source source, const char *subject, int64_t since_ms)
{
	struct reason why = { 0 };

	if (!gate_need(act->context, source, subject, &why))
		return pool_str(act->context->pool, why.text);
	act->seen_ms = MIN(act->seen_ms, why.seen_ms);
	return why.seen_ms < since_ms
	               ? pool_printf(act->context->pool, "reading %s again", source_name(source))
	               : NULL;
}

const char *
action_unread(struct action_context *act, int64_t since_ms)
{
	const struct context *context = act->context;
	const char *why = NULL;

	for (enum source source = 0; source < SOURCE_COUNT && !why; source++) {
		if (!(act->run->call.action->reads & 1U << source))
			continue;
		if (source == SOURCE_ETCD) {
			why = context->etcd.quorum ? NULL : "etcd's quorum is not proven";
			EACH (status, &context->etcd.members) {
				if (!why && status->report && status->machine)
					why = unread(act, source, status->machine->target.id.text, since_ms);
			}
		} else if (source != SOURCE_POWER || !machine_by_hand(context, act->machine)) {
			why = unread(act, source,
			             source_is_of_machine(source) ? act->machine->target.id.text : NULL,
			             since_ms);
		}
	}

	const struct machine *twin = act->machine && act->run->call.action->reads & NEEDS(POWER)
	                                     ? machine_twin(context, act->machine)
	                                     : NULL;

	/* A change that goes to an address relies on the other machine with it being off, as of now. */
	if (!why && twin && machine_fact(context, twin, SOURCE_POWER))
		why = unread(act, SOURCE_POWER, twin->target.id.text, since_ms);
	return why;
}

static void
add_guard(const struct action_context *act, const struct guard *guard, struct gate_results *results)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;

	if (guard->on == GUARD_MEMBER &&
	    (!(machine->target.roles & ROLE_ETCD) ||
	     (machine->side == SIDE_OLD && machine->state->expect.member == EXPECT_NO)))
		return;
	if (guard->on == GUARD_NEW) {
		if (machine->side != SIDE_OLD || !context->successor || !machine_serves(context->successor))
			return;
		machine = context->successor;
	}
	machine = guard->gate->scope == ON_CLUSTER ? NULL : machine;
	if (!gate_applies_to(guard->gate, machine))
		return;

	struct gate_result result = *gate_evaluate(act->evaluator, context, guard->gate, machine);

	if (guard->on == GUARD_STRICT && result.state == STATE_SKIP)
		result.state = STATE_UNKNOWN;
	results_add(results, context, &result);
}

static const char *
lease_refusal(const struct core *core, const struct context *context, bool *final)
{
	struct reason why = { 0 };
	const struct lease *rival = core_rival(core, context);

	if (!gate_need(context, SOURCE_LEASE, NULL, &why))
		return pool_str(context->pool, why.text);
	if (!rival)
		return NULL;
	*final = rival->replacement;
	return rival_text(rival, context->pool);
}

/* Without an API server nothing could be drained, joined or rolled back. */
static bool
would_end_the_api(const struct context *context)
{
	if (!context->old || !context->successor || !(context->old->target.roles & ROLE_CONTROL_PLANE) ||
	    (context->successor->target.roles & ROLE_CONTROL_PLANE && !context->replacement->takeover))
		return false;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node != context->old->node && node_roles(context, node) & ROLE_CONTROL_PLANE)
			return false;
	}
	return true;
}

/* What a runbook may be used on, checked before its first change. */
static const char *
begin_refusal(const struct context *context)
{
	const char *misfit = context_role_mismatch(context);

	if (!misfit && context->old && would_end_the_api(context))
		return pool_printf(context->pool, "%s runs the only API server: add another server first",
		                   context->old->target.name);
	return misfit;
}

static const char *
own_refusal(const struct action_context *act)
{
	const struct action *action = act->run->call.action;
	struct action_context trial = *act;
	const char *why = str_or(action_unread(&trial, 0), losses_unread(act));

	if (!why && act->run->call.fences)
		why = fence_refusal(act);
	if (why || !action->refuse)
		return why;
	/* There is no harm in finding a change already made. A draft has no pods yet, so it only seems done.
	 */
	return !action->pins_pods && action->next(&trial) == RESULT_DONE ? NULL : action->refuse(act);
}

struct readiness
action_readiness(struct core *core, const struct action_context *act)
{
	const struct context *context = act->context;
	const struct action_run *action_run = act->run;
	const struct action *action = action_run->call.action;
	struct readiness readiness = { 0 };
	bool rescues = action_rescues(act), underway = action_is_past_guards(act);

	/* Guards may be upset by the action's own work, but quorum is checked before every change. */
	for (const struct guard *guard = action->guards; guard->gate && !rescues; guard++) {
		if (guard->gate->every_change || (!underway && !action_run->rolls_back))
			add_guard(act, guard, &readiness.results);
	}
	if (!rescues && !action_run->rolls_back && !action->despite_stop) {
		struct gate_results stops = { 0 };

		if (action_run->step >= 0 && !progress_is_open(context->progress))
			stops = step_results(core, context);
		else if (context->replacement)
			gate_evaluate_all(&core->evaluator, context, &context->replacement->stops, SIDE_NONE,
			                  &stops);
		EACH (result, &stops)
			results_add(&readiness.results, context, result);
	}
	if (action_run->step >= 0 && !underway && !core->following) {
		const struct gate_result *secrets =
			gate_evaluate(&core->evaluator, context, &gate_secrets, NULL);

		if (secrets->state != STATE_SKIP)
			results_add(&readiness.results, context, secrets);
	}
	if (*core->journal_error && !core_excuses_journal(act))
		readiness.refusal = core->journal_error;
	if (!readiness.refusal && !rescues && context->replacement && !progress_is_open(context->progress))
		readiness.refusal = begin_refusal(context);
	readiness.final = readiness.refusal;
	if (!readiness.refusal && !rescues) {
		readiness.refusal = lease_refusal(core, context, &readiness.final);
		readiness.of_lease = readiness.refusal;
	}
	/* The Lease of a process that died must be seen to lapse. */
	readiness.patience_ms = readiness.final ? 0 : readiness.refusal ? SECONDS(20) : SECONDS(2);
	if (!readiness.refusal && (!underway || action->rechecks))
		readiness.refusal = own_refusal(act);
	return readiness;
}

struct preview
action_preview(const struct action_context *act)
{
	const struct action *action = act->run->call.action;
	struct preview preview = { .pool = act->context->pool };

	/* A server's kubelet stops with its member, before the power goes. */
	if (action->after.power == EXPECT_NO || action->after.service == EXPECT_NO ||
	    action->does == DOES_REMOVE_MEMBER)
		preview_remaining_pods(act, &preview);
	action->describe(act, &preview);
	canary_describe_control(act, &preview);
	losses_ask(act, &preview);
	if (action->no_return && action->no_return(act->context, act->machine))
		preview_consent(&preview, CONSENT_NO_RETURN,
		                "Cross the point of no return: %s cannot be brought back",
		                act->machine->target.name);
	return preview;
}

const char *
call_title(const struct context *context, const struct action_call *call)
{
	const struct machine *machine = context_machine(context, call->target_id);

	if (call->command || !machine)
		return str_or(call->command, call->action->name);
	return pool_printf(context->pool, "%s %s", call->action->name, machine_title(machine, context->pool));
}

static struct record
call_record(struct core *core, enum record_type type, const struct action_context *act)
{
	struct record record = core_record(core, type, act->context->progress, act->machine);

	record_set_text(&record, FIELD_ACTION, act->run->call.action->name);
	record_set_text(&record, FIELD_COMMAND, act->run->call.command);
	return record;
}

void
action_start(struct core *core, const struct action_context *act, const struct preview *preview,
             unsigned consents, const char *by)
{
	struct record record = call_record(core, RECORD_START, act);

	record_set_text(&record, FIELD_BY, by);
	if (act->run->step >= 0) {
		const struct replacement *replacement = act->context->replacement;
		const struct step *step = &replacement->steps.at[act->run->step];

		record_set_number(&record, FIELD_STEP, replacement_step_number(replacement, step));
	}
	record_set_flag(&record, FIELD_FENCES, act->run->call.fences);
	record_set_text(&record, FIELD_NODE_UID,
	                act->machine && act->machine->node ? act->machine->node->meta.uid : NULL);
	record_set_text(&record, FIELD_PINNED, preview->pinned);
	record_set_consents(&record, consents);
	record_set_map(&record, FIELD_PODS, &preview->pods);
	record_set_waves(&record, &preview->waves);
	record_set_workloads(&record, &preview->workloads);
	record_set_map(&record, FIELD_OUTAGES, &preview->outages);
	if (consents)
		record_set_map(&record, FIELD_AGREED, &preview->losses);
	core_commit(core, &record);
	core->hindered_ms = 0;
}

void
action_end(struct core *core, const struct progress *progress, enum action_state state, const char *why)
{
	struct action_context act = action_context_of(core, progress, &progress->action_run);
	struct record record = call_record(core, RECORD_END, &act);

	record_set_text(&record, FIELD_RESULT, action_state_names[state]);
	record_set_text(&record, FIELD_REASON, why);
	record_set_number(&record, FIELD_TOOK_MS, core->now_ms - progress->action_run.started_ms);
	core_commit(core, &record);
	if (core->proposal.kind == PROPOSAL_ANSWER)
		core->proposal.kind = PROPOSAL_NONE;
}

/* The rest of a rollback can wait for the journal, so its uncordon is no rescue in this sense. */
bool
core_excuses_journal(const struct action_context *act)
{
	return action_rescues(act) && (!act->run->rolls_back || act->context->progress->rollback.rescue_only);
}
