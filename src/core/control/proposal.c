#include "core/control/proposal.h"

#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/cluster/workloads.h"
#include "core/control/call_text.h"
#include "core/control/ending.h"
#include "core/control/readiness.h"
#include "core/control/reload.h"
#include "core/control/runner.h"
#include "core/control/setting.h"
#include "core/control/skip.h"
#include "core/control/state.h"
#include "core/control/stops.h"
#include "core/forecast/timetable.h"
#include "core/gates/observations.h"

void
proposal_open(struct core *core, enum proposal_kind kind, struct progress *progress)
{
	core->proposal =
		(struct proposal){ .kind = kind, .serial = core->proposal.serial + 1, .progress = progress };
}

void
proposal_set_target(struct core *core, struct target_id id)
{
	core->proposal.side = id.side;
	str_set(core->proposal.node, "%s", str_or(id.name, ""));
}

struct target_id
proposal_target(struct core *core)
{
	return target_id_make(&core->scratch, core->proposal.side, str_or(core->proposal.node, NULL));
}

static void
check_readiness(struct core *core, struct proposal_details *details)
{
	struct readiness readiness = action_readiness(core, &details->act);
	const struct gate_result *blocker =
		results_blocker(&readiness.results, action_is_underway(&details->act));

	details->machine = details->act.machine;
	details->title = call_title(details->context, &details->act.run->call);
	details->confirmation = details->machine ? details->act.run->call.action->confirmation : CONFIRM_KEY;
	details->preview = action_preview(&details->act);
	details->results = readiness.results;
	details->blocker = readiness.final ? NULL : blocker;
	details->patience_ms = readiness.patience_ms;
	details->refusal = blocker && !readiness.final ? result_text(blocker, details->context->pool)
	                                               : readiness.refusal;
}

static void
describe_call(struct core *core, struct proposal_details *details)
{
	const struct proposal *proposal = &core->proposal;
	const struct progress *active = run_active(&core->run);
	struct action_call call = { proposal->action, proposal_target(core),
		                    str_or(proposal->argument, NULL) };

	details->act = action_draft(core, proposal->progress, call, false);
	check_readiness(core, details);
	if (active && action_rescues(&details->act))
		preview_line(&details->preview, TONE_WARN, "What is running now is halted first.");
}

static void
describe_answer(struct core *core, struct proposal_details *details)
{
	const struct progress *progress = core->proposal.progress;
	struct action_context dry_run = action_current(core, progress);

	details->act = dry_run;
	check_readiness(core, details);
	details->confirmation = details->machine ? CONFIRM_NAME : CONFIRM_KEY;
	/* The answer accepts the outages that the action began with, even if a forecast would now miss them.
	 */
	EACH (outage, &progress->action_run.outages) {
		if (!pairs_get(&details->preview.outages, outage->key))
			preview_line(&details->preview, TONE_BAD, "Outage: %s may be down, as %s.",
			             outage->key, outage->value);
	}
	if (action_unread(&dry_run, 0) || progress->action_run.call.action->next(&dry_run) != RESULT_ASK)
		return;
	/* A person's word is taken whatever the gates say: the change has been made by then. */
	details->refusal = dry_run.ask.consent == CONSENT_ATTEST ? NULL : details->refusal;
	details->preview.consents.len = details->preview.losses.len = 0;
	preview_consent(&details->preview, dry_run.ask.consent, "%s", dry_run.ask.text);
}

static void
describe_resume(struct core *core, struct proposal_details *details)
{
	const struct progress *progress = details->context->progress;
	const struct gate_result *cause = stop_cause(core, details->context);
	const struct step *step = step_next(details->context, false);

	details->title = pool_printf(details->context->pool, "resume the replacement of %s",
	                             replacement_name(progress->replacement));
	details->results = step_results(core, details->context);
	if (progress->stop.cause)
		preview_line(&details->preview, TONE_WARN, "It stopped on %s: %s", progress->stop.cause,
		             progress->stop.reason);
	else
		preview_line(&details->preview, TONE_WARN, "It was halted: %s", str_or(progress->halted, ""));
	if (step)
		preview_line(&details->preview, TONE_PLAIN,
		             "It goes on from %s. Each action asks again before it starts; S would resume "
		             "and run on.",
		             step->title);
	details->patience_ms = SECONDS(2);
	if (cause)
		details->refusal = pool_printf(details->context->pool, "the cause has not cleared: %s",
		                               result_text(cause, details->context->pool));
}

static void
describe_rollback(struct core *core, struct proposal_details *details)
{
	const struct rollback_plan *rollback = &details->rollback;

	details->rollback = rollback_compose(core, *core->proposal.argument);
	details->title = rollback->rescue_only
	                         ? "restore etcd's quorum"
	                         : pool_printf(details->context->pool, "roll back the replacement of %s",
	                                       details->context->replacement
	                                               ? replacement_name(details->context->replacement)
	                                               : "?");
	details->refusal = rollback->possible ? NULL : rollback->text;
	details->preview.pinned =
		pool_printf(details->context->pool, "%llx", (unsigned long long)rollback->id);
	if (rollback->progress->state == PROGRESS_FINISHED && !rollback->rescue_only)
		preview_line(&details->preview, TONE_BAD, "That replacement is finished. This undoes it.");
	EACH (call, &rollback->calls) {
		preview_line(&details->preview, TONE_PLAIN, "%2td. %s%s", call - rollback->calls.at + 1,
		             call_undoes_command(call) ? "undo " : "", call_title(details->context, call));
	}
	if (!rollback->calls.len)
		preview_line(&details->preview, TONE_PLAIN,
		             "Nothing needs undoing; this closes the replacement.");
	if (rollback->note)
		preview_line(&details->preview, TONE_WARN, "Note: %s.", rollback->note);
}

static void
describe_decision(struct core *core, struct proposal_details *details)
{
	const struct proposal *proposal = &core->proposal;

	details->title =
		pool_printf(details->context->pool, "%s %s", proposal->decision->name, proposal->argument);
	details->confirmation = proposal->decision == &decision_skip ? CONFIRM_KEY : CONFIRM_REASON;
	details->refusal = proposal->decision->consider(core, details->context, &details->preview, NULL);
}

/* Anything that would make a confirmation mean something else gives the proposal another ID. */
static uint64_t
identify(const struct core *core, const struct proposal_details *details)
{
	uint64_t hash = str_hash(core->proposal.serial + details->scope_id, details->title);
	const struct machine *machine = details->machine;

	hash = str_hash(hash, details->preview.pinned);
	if (machine) {
		const struct power *power = machine_fact(details->context, machine, SOURCE_POWER);

		hash = str_hash(str_hash(hash, machine->node ? machine->node->meta.uid : NULL),
		                power ? power->uuid : NULL);
	}
	EACH (pod, &details->preview.pods)
		hash = str_hash(hash, pod->value);
	EACH (outage, &details->preview.outages)
		hash = str_hash(hash, outage->key);
	EACH (surge, &details->preview.surges)
		hash = str_hash(hash, surge->key);
	EACH (loss, &details->preview.losses)
		hash = str_hash(hash, loss->key);
	EACH (consent, &details->preview.consents)
		hash = str_hash(hash, consent->text);
	EACH (choice, &details->question.choices)
		hash = str_hash(hash, choice->key);
	return hash | 1;
}

const struct proposal_details *
proposal_describe(struct core *core)
{
	static void (*const makers[])(struct core *, struct proposal_details *) = {
		[PROPOSAL_CALL] = describe_call,         [PROPOSAL_ANSWER] = describe_answer,
		[PROPOSAL_RESUME] = describe_resume,     [PROPOSAL_ROLLBACK] = describe_rollback,
		[PROPOSAL_DECISION] = describe_decision, [PROPOSAL_QUESTION] = setting_describe_question,
		[PROPOSAL_SETTING] = setting_describe,   [PROPOSAL_APPROVAL] = approval_describe,
		[PROPOSAL_RELOAD] = reload_describe,
	};
	struct proposal_details *details = pool_alloc(&core->scratch, sizeof(*details));

	details->context = core_context(core, core->proposal.progress);
	details->preview.pool = details->context->pool;
	makers[core->proposal.kind](core, details);
	details->id = identify(core, details);
	if (!details->name && details->machine)
		details->name = details->machine->target.name;
	return details;
}

const char *
proposal_title(struct core *core)
{
	return core->proposal.kind == PROPOSAL_NONE ? "" : proposal_describe(core)->title;
}

static void
begin(struct core *core, const struct context *context, const char *by)
{
	const struct replacement *replacement = context->replacement;
	struct record record = core_record(core, RECORD_BEGIN, context->progress, NULL);
	struct pairs baseline = { 0 }, servers = context_server_addresses(context), found = { 0 };
	struct moved_list hosted = workloads_on_node(context, context->old ? context->old->node : NULL);
	struct forecast forecast =
		context->old ? forecast_node(context, context->old) : (struct forecast){ 0 };
	const struct gate *gate;

	for (size_t i = 0; !core->run.has_baseline && (gate = gate_at(i)); i++) {
		if (gate->baseline)
			gate->baseline(context, &baseline);
	}
	record_set_text(&record, FIELD_BY, by);
	record_set_number(&record, FIELD_ESTIMATE_MS, replacement_estimate(context, &forecast).ms);
	record_set_text(&record, FIELD_RUNBOOK, replacement->runbook);
	record_set_text(&record, FIELD_OLD, replacement->old.name);
	record_set_text(&record, FIELD_NEW, replacement->successor.name);
	record_set_text(&record, FIELD_SHAPE, replacement_shape(replacement, context->pool));
	record_set_map(&record, FIELD_BASELINE, &baseline);
	record_set_map(&record, FIELD_SERVERS, &servers);
	controllers_note_nodes(context, &found);
	record_set_map(&record, FIELD_NODES, &found);
	record_set_workloads(&record, &hosted);
	core_commit(core, &record);
	inventory_commit(core, context, INVENTORY_BEFORE);
}

static void
start_call(struct core *core, const struct proposal_details *details, const char *by, unsigned consents)
{
	const struct progress *progress = details->context->progress;

	if (run_active(&core->run))
		runner_halt(core, by, pool_printf(details->context->pool, "to %s", details->title));
	if (progress->replacement && !progress_is_open(progress))
		begin(core, details->context, by);
	action_start(core, &details->act, &details->preview, consents, by);
}

/* An answer, a resume and a decision are each one record. */
static void
record_decision(struct core *core, const struct proposal_details *details, const char *reason, const char *by,
                unsigned consents)
{
	const struct progress *progress = details->context->progress;
	enum proposal_kind kind = core->proposal.kind;
	struct record record = core_record(core, kind == PROPOSAL_ANSWER ? RECORD_CONSENT : RECORD_RESUME,
	                                   progress, details->machine);
	struct preview unused = { .pool = details->context->pool };

	record_set_text(&record, FIELD_BY, by);
	record_set_consents(&record, consents);
	record_set_map(&record, FIELD_AGREED, &details->preview.losses);
	if (kind == PROPOSAL_DECISION) {
		record_set_text(&record, FIELD_REASON, text_cleaned(&record.pool, reason));
		core->proposal.decision->consider(core, details->context, &unused, &record);
	}
	if (record.type == RECORD_CLOSE && progress_is_open(progress))
		inventory_commit(core, details->context, INVENTORY_AFTER);
	core_commit(core, &record);
}

void
proposal_accept(struct core *core, const struct proposal_details *details, const char *typed, const char *by)
{
	unsigned consents = 0;

	EACH (box, &details->preview.consents)
		consents |= box->consent;
	switch (core->proposal.kind) {
	case PROPOSAL_CALL:
		start_call(core, details, by, consents);
		break;
	case PROPOSAL_ROLLBACK:
		rollback_start(core, &details->rollback, by);
		break;
	case PROPOSAL_APPROVAL:
		approval_accept(core, details, by);
		break;
	case PROPOSAL_RELOAD:
		reload_accept(core, by);
		break;
	default:
		record_decision(core, details, typed, by, consents);
	}
	core->proposal.kind = PROPOSAL_NONE;
}

int
proposal_confirm(struct core *core, const struct request *request, struct err *err)
{
	const struct proposal_details *details =
		core->proposal.kind == PROPOSAL_NONE ? NULL : proposal_describe(core);

	if (!details || details->id != request->id)
		return err_set(err, "what was to be confirmed has changed; look again");
	if (details->refusal)
		return err_set(err, "%s", details->refusal);
	if (details->confirmation == CONFIRM_NAME && !str_eq(request->text, details->name))
		return err_set(err, "type %s to confirm", details->name);
	if (details->confirmation == CONFIRM_REASON && !request->text[strspn(request->text, " ")])
		return err_set(err, "a reason is needed");
	EACH (box, &details->preview.consents) {
		if (!(request->consents & box->consent))
			return err_set(err, "not agreed to: %s", box->text);
	}

	const char *by = str_or(request->by, core->options.operator_name);

	if (core->proposal.kind != PROPOSAL_QUESTION && core->proposal.kind != PROPOSAL_SETTING)
		proposal_accept(core, details, request->text, by);
	else if (setting_accept(core, details, request->text, by, err))
		return -1;
	core->proposal.kind = PROPOSAL_NONE;
	return 0;
}
