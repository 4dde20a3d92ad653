/* Turns what an operator asks for into a proposal, or says why it cannot be one. */
#include "core/control/request.h"

#include "base/str.h"
#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/cluster/reboot.h"
#include "core/cluster/steps.h"
#include "core/control/action_run.h"
#include "core/control/call_text.h"
#include "core/control/lease.h"
#include "core/control/runner.h"
#include "core/control/setting.h"
#include "core/control/skip.h"
#include "core/control/staging.h"
#include "core/control/state.h"

static void
propose_call(struct core *core, struct progress *progress, struct action_call call)
{
	proposal_open(core, PROPOSAL_CALL, progress);
	core->proposal.action = call.action;
	proposal_set_target(core, call.target_id);
	str_set(core->proposal.argument, "%s", str_or(call.command, ""));
}

static int
refuse_if_busy(struct core *core, struct err *err)
{
	const struct progress *active = run_active(&core->run);

	if (!active)
		return 0;
	return err_set(err, "%s is under way; X halts it",
	               active->rollback.active
	                       ? "a rollback"
	                       : call_title(core_context(core, active), &active->action_run.call));
}

/* Refuses while the journal's earlier writers have left something in the way. */
static int
refuse_if_barred(struct core *core, bool rescues, struct err *err)
{
	if (*core->orphan && (!rescues || core->orphan_switches))
		return err_set(err, "%s", core->orphan);
	if (rescues)
		return 0;

	const char *why = str_or(lease_other_copy(core), reuse_conflict(core));

	return why ? err_set(err, "%s", why) : 0;
}

int
request_refusal(struct core *core, struct err *err)
{
	const struct progress *progress = run_current(&core->run);

	if (refuse_if_barred(core, false, err))
		return -1;
	if (!progress)
		return err_set(err, core->window->replacements.len ? "no replacement is left"
		                                                   : "there is no window to step through");
	if (progress->state == PROGRESS_ROLLING_BACK)
		return err_set(err, "a rollback has begun: finish it, or abandon the replacement");
	return 0;
}

int
request_step(struct core *core, struct err *err)
{
	struct progress *progress = run_current(&core->run);

	if (refuse_if_busy(core, err) || request_refusal(core, err))
		return -1;
	if (progress_is_latched(progress)) {
		proposal_open(core, PROPOSAL_RESUME, progress);
		return 0;
	}

	const struct context *context = core_context(core, progress);
	const struct step *step = step_next(context, !progress_is_open(progress));

	if (reboot_is_needless(context)) {
		proposal_open(core, PROPOSAL_DECISION, progress);
		core->proposal.decision = &decision_skip;
		str_set(core->proposal.argument, "%s", replacement_name(progress->replacement));
		return 0;
	}
	if (!step)
		return err_set(err, "runbook %s has no step that applies here",
		               progress->replacement->runbook);
	if (!step->action)
		return err_set(err, "%s goes on by itself once its gates are met", step->title);
	propose_call(core, progress, step_call(context, step));
	core->proposal.of_runbook = true;
	return 0;
}

static int
request_next(struct core *core, struct err *err)
{
	if (refuse_if_busy(core, err) || request_refusal(core, err))
		return -1;
	return setting_ask(core, run_current(&core->run)) ? 0 : request_step(core, err);
}

static int
check_target(const struct context *context, const struct action *action, const struct machine *machine,
             bool rescues, struct err *err)
{
	const struct machine_spec *spec = machine->target.spec;

	if (!rescues && !(action->scope & 1U << machine->side))
		return err_set(err, "%s is only for the %s machine of the current replacement", action->name,
		               action->scope == ON_NEW   ? "new"
		               : action->scope == ON_OLD ? "old"
		                                         : "old or new");
	if (action->needs_power && (!spec || spec->power == POWER_NONE))
		return err_set(err, "the window gives %s no vm or power", machine->target.name);
	if (distro_offers(machine_distro(context, machine), action))
		return 0;
	return err_set(err, "%s needs %s %s runbook", action->name, action_distro(action)->article,
	               action_distro(action)->title);
}

/* What an action that is asked for by name would be. */
enum request_role {
	AS_RESCUE,  /* It is a way back, which nothing may hold up. */
	AS_PART,    /* It is the current replacement's next step, or is on one of its two machines. */
	AS_OUTSIDE, /* It is on the cluster or on another node. */
};

static enum request_role
role_of(struct core *core, struct action_call call, const struct machine *machine)
{
	const struct progress *current = run_current(&core->run);

	if (current && !run_active(&core->run) && action_draft(core, current, call, false).run->step >= 0)
		return AS_PART;
	if (call.action->rescues && call.action->rescues(machine))
		return AS_RESCUE;
	return current && machine && machine->side ? AS_PART : AS_OUTSIDE;
}

/* Anything but a rescue must fit in with the replacement that is open, or with there being none. */
static int
refuse_if_out_of_order(struct core *core, const struct action *action, const struct machine *machine,
                       enum request_role role, struct err *err)
{
	const struct progress *current = run_current(&core->run);

	if (refuse_if_busy(core, err))
		return -1;
	if (!progress_is_open(current)) {
		if (role == AS_OUTSIDE && action->scope != ON_ANY)
			return err_set(err, "%s is only for a replacement that is still to be done",
			               action->name);
		return 0;
	}

	const char *name = replacement_name(current->replacement);

	if (role == AS_OUTSIDE && machine && !action->on_other_nodes)
		return err_set(err, "one replacement at a time: that of %s is open", name);
	if (progress_is_latched(current) && !action->despite_stop)
		return err_set(err, "the replacement of %s is %s: resume it or roll it back first", name,
		               current->stop.cause ? "stopped" : "halted");
	return 0;
}

static int
request_action(struct core *core, const struct action *action, const struct machine *machine, struct err *err)
{
	struct progress *current = run_current(&core->run);
	const struct context *context = core_context(core, core_focus(core));
	struct action_call call = { action, machine_target_id(machine) };
	enum request_role role = role_of(core, call, machine);
	bool rescues = role == AS_RESCUE;

	if ((machine && check_target(context, action, machine, rescues, err)) ||
	    refuse_if_barred(core, rescues, err) ||
	    (!rescues && refuse_if_out_of_order(core, action, machine, role, err)))
		return -1;
	propose_call(core, role == AS_PART || progress_is_open(current) ? current : &core->run.outside, call);
	return 0;
}

/* In a takeover the name alone is not enough, so it means the machine that the action can be meant for. */
static const struct machine *
resolve(const struct context *context, const struct action *action, const struct node_ref *ref)
{
	const struct step *step = step_next(context, true);
	const struct machine *machine = context_resolve(context, ref);

	if (!machine || *ref->side || !machine->side || !action || !context->replacement->takeover ||
	    !str_eq(context->old->target.name, context->successor->target.name))
		return machine;
	if (step && step->action == action)
		return step_machine(context, step);
	return action->scope == ON_NEW ? context->successor : machine;
}

static int
request_verb(struct core *core, const struct request *request, struct err *err)
{
	struct progress *focus = core_focus(core);
	const struct context *context = core_context(core, focus);
	const struct action *action = action_find(request->verb);
	const struct decision *decision = NULL;
	const struct machine *machine = *request->node.name ? resolve(context, action, &request->node) : NULL;

	for (size_t i = 0; decision_at(i); i++)
		decision = str_eq(decision_at(i)->name, request->verb) ? decision_at(i) : decision;
	if (verb_find(request->verb, &(struct verb){ 0 }, err))
		return -1;
	if (str_eq(request->verb, "run") || str_eq(request->verb, "run-all"))
		return approval_propose(core, str_eq(request->verb, "run-all"), err);
	if (str_eq(request->verb, "reload"))
		return err_set(err, "only the console of a window can reload it");
	if (str_eq(request->verb, "set"))
		return refuse_if_barred(core, false, err) ? -1 : setting_propose(core, request, err);
	if (decision && refuse_if_barred(core, false, err))
		return -1;
	if (decision) {
		proposal_open(core, PROPOSAL_DECISION, focus);
		core->proposal.decision = decision;
		proposal_set_target(core, machine_target_id(machine));
		str_set(core->proposal.argument, "%s", request->text);
		return 0;
	}
	if (action->scope == ON_CLUSTER)
		return request_action(core, action, NULL, err);
	if (!machine)
		return *request->node.name ? err_set(err, "there is no node %s", request->node.name)
		                           : err_set(err, "%s needs a node", action->name);
	if (str_eq(request->verb, "join") && machine_distro(context, machine)->join)
		action = machine_distro(context, machine)->join;
	return request_action(core, action, machine, err);
}

static int
request_rollback(struct core *core, const struct request *request, struct err *err)
{
	struct rollback_plan rollback = rollback_compose(core, *request->text);

	if (rollback.progress->rollback.active)
		return err_set(err, "a rollback is under way");
	if (refuse_if_barred(core, rollback.rescue_only, err))
		return -1;
	if (!rollback.possible)
		return err_set(err, "%s", rollback.text);
	if (*core->journal_error && !rollback.rescue_only)
		return err_set(err, "%s", core->journal_error);
	/* After a stop the banner has shown the plan, and that is its confirmation. */
	if (rollback.progress->stop.cause && request->id == rollback.id) {
		rollback_start(core, &rollback, str_or(request->by, core->options.operator_name));
		return 0;
	}
	proposal_open(core, PROPOSAL_ROLLBACK, rollback.progress);
	str_set(core->proposal.argument, "%s", request->text);
	return 0;
}

static int
request_note(struct core *core, const struct request *request, const char *by, struct err *err)
{
	if (!*request->text)
		return err_set(err, "a note needs its text");

	struct record record = core_record(core, RECORD_NOTE, core_focus(core), NULL);

	record_set_text(&record, FIELD_BY, by);
	record_set_text(&record, FIELD_TEXT, request->text);
	core_commit(core, &record);
	return 0;
}

static int
dispatch(struct core *core, const struct request *request, struct err *err)
{
	const char *by = str_or(request->by, core->options.operator_name);
	bool asked = core->proposal.kind == PROPOSAL_ANSWER;

	switch (request->kind) {
	case REQUEST_NEXT:
		return request_next(core, err);
	case REQUEST_RUN:
		return approval_propose(
			core, core->approval.state == APPROVAL_SUSPENDED && core->approval.scope.all, err);
	case REQUEST_VERB:
		return str_eq(request->verb, "note") ? request_note(core, request, by, err)
		                                     : request_verb(core, request, err);
	case REQUEST_ROLLBACK:
		return request_rollback(core, request, err);
	case REQUEST_CONFIRM:
		return proposal_confirm(core, request, err);
	case REQUEST_RESTAGE:
	case REQUEST_SET_ASIDE:
		return staging_request(core, request, err);
	case REQUEST_CANCEL:
	case REQUEST_HALT:
		if (core->proposal.kind != PROPOSAL_NONE && *core->proposal.asks_again)
			approval_suspend(&core->approval, NULL);
		core->proposal.kind = PROPOSAL_NONE;
		if (request->kind == REQUEST_HALT || asked)
			runner_halt(core, by,
			            str_or(request->text,
			                   asked ? "its question was not answered" : "by request"));
	}
	return 0;
}

int
core_request(struct core *core, const struct request *request, int64_t now_ms, struct err *err)
{
	if (core->options.read_only)
		return request->kind == REQUEST_CANCEL
		               ? 0
		               : err_set(err, "read-only: %s", core->options.read_only);
	if (core->leaving || core->reloaded)
		return err_set(err, "pitwall is quitting");
	/* A stop that is due fires ahead of any request; but nothing more may start ahead of a halt. */
	if (request->kind == REQUEST_HALT)
		core_set_time(core, now_ms);
	else
		core_tick(core, now_ms);

	int error = dispatch(core, request, err);

	core_tick(core, now_ms);
	return error;
}
