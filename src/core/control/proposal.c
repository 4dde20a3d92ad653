#include "core/control/proposal.h"

#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/cluster/workloads.h"
#include "core/control/action_run.h"
#include "core/control/runner.h"
#include "core/control/state.h"
#include "core/control/stops.h"
#include "core/gates/gates.h"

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
check_readiness(struct core *core, struct offer *offer)
{
	struct readiness readiness = action_readiness(core, &offer->act);
	const struct gate_result *blocker =
		results_blocker(&readiness.results, action_is_underway(&offer->act));

	offer->machine = offer->act.machine;
	offer->title = call_title(offer->context, &offer->act.run->call);
	offer->confirmation = offer->machine ? offer->act.run->call.action->confirmation : CONFIRM_KEY;
	offer->preview = action_preview(&offer->act);
	offer->results = readiness.results;
	offer->blocker = readiness.final ? NULL : blocker;
	offer->patience_ms = readiness.patience_ms;
	offer->refusal =
		blocker && !readiness.final ? result_text(blocker, offer->context->pool) : readiness.refusal;
}

static void
offer_call(struct core *core, struct offer *offer)
{
	const struct proposal *proposal = &core->proposal;
	const struct progress *active = run_active(&core->run);
	struct action_call call = { proposal->action, proposal_target(core),
		                    str_or(proposal->argument, NULL) };

	offer->act = action_context_of(core, proposal->progress,
	                               action_draft(core, proposal->progress, call, false));
	check_readiness(core, offer);
	if (active && action_rescues(&offer->act))
		preview_line(&offer->preview, TONE_WARN, "What is running now is halted first.");
}

static void
offer_answer(struct core *core, struct offer *offer)
{
	const struct progress *progress = core->proposal.progress;
	struct action_context trial = action_context_of(core, progress, &progress->action_run);

	offer->act = trial;
	check_readiness(core, offer);
	offer->confirmation = offer->machine ? CONFIRM_NAME : CONFIRM_KEY;
	if (action_unread(&trial, 0) || progress->action_run.call.action->next(&trial) != RESULT_ASK)
		return;
	/* A person's word is taken whatever the gates say: the change has been made by then. */
	offer->refusal = trial.ask.consent == CONSENT_ATTEST ? NULL : offer->refusal;
	offer->preview.consents.len = offer->preview.losses.len = 0;
	preview_consent(&offer->preview, trial.ask.consent, "%s", trial.ask.text);
}

static void
offer_resume(struct core *core, struct offer *offer)
{
	const struct progress *progress = offer->context->progress;
	const struct gate_result *cause = stop_cause(core, offer->context);
	const struct step *step = step_next(offer->context, false);

	offer->title = pool_printf(offer->context->pool, "resume the replacement of %s",
	                           replacement_name(progress->replacement));
	offer->results = step_results(core, offer->context);
	if (progress->stop.cause)
		preview_line(&offer->preview, TONE_WARN, "It stopped on %s: %s", progress->stop.cause,
		             progress->stop.reason);
	else
		preview_line(&offer->preview, TONE_WARN, "It was halted: %s", str_or(progress->halted, ""));
	if (step)
		preview_line(&offer->preview, TONE_PLAIN,
		             "It goes on from %s. Each action asks again before it starts.", step->title);
	offer->patience_ms = SECONDS(2);
	if (cause)
		offer->refusal = pool_printf(offer->context->pool, "the cause has not cleared: %s",
		                             result_text(cause, offer->context->pool));
}

static void
offer_rollback(struct core *core, struct offer *offer)
{
	const struct rollback_plan *rollback = &offer->rollback;

	offer->rollback = rollback_compose(core, *core->proposal.argument);
	offer->title = rollback->rescue_only
	                       ? "restore etcd's quorum"
	                       : pool_printf(offer->context->pool, "roll back the replacement of %s",
	                                     offer->context->replacement
	                                             ? replacement_name(offer->context->replacement)
	                                             : "?");
	offer->refusal = rollback->possible ? NULL : rollback->text;
	offer->preview.pinned = pool_printf(offer->context->pool, "%llx", (unsigned long long)rollback->id);
	EACH (call, &rollback->calls) {
		preview_line(&offer->preview, TONE_PLAIN, "%2td. %s%s", call - rollback->calls.at + 1,
		             call->command ? "undo " : "", call_title(offer->context, call));
	}
	if (!rollback->calls.len)
		preview_line(&offer->preview, TONE_PLAIN,
		             "Nothing needs undoing; this closes the replacement.");
	if (rollback->note)
		preview_line(&offer->preview, TONE_WARN, "Note: %s.", rollback->note);
}

static void
offer_decision(struct core *core, struct offer *offer)
{
	const struct proposal *proposal = &core->proposal;

	offer->title =
		pool_printf(offer->context->pool, "%s %s", proposal->decision->name, proposal->argument);
	offer->confirmation = CONFIRM_REASON;
	offer->refusal = proposal->decision->consider(core, offer->context, &offer->preview, NULL);
}

/* Anything that would make a confirmation mean something else gives the proposal another ID. */
static uint64_t
identify(const struct core *core, const struct offer *offer)
{
	uint64_t hash = str_hash(core->proposal.serial, offer->title);
	const struct machine *machine = offer->machine;

	hash = str_hash(hash, offer->preview.pinned);
	if (machine) {
		const struct power *power = machine_fact(offer->context, machine, SOURCE_POWER);

		hash = str_hash(str_hash(hash, machine->node ? machine->node->meta.uid : NULL),
		                power ? power->uuid : NULL);
	}
	EACH (pod, &offer->preview.pods)
		hash = str_hash(hash, pod->value);
	EACH (outage, &offer->preview.outages)
		hash = str_hash(hash, outage->key);
	EACH (loss, &offer->preview.losses)
		hash = str_hash(hash, loss->key);
	EACH (consent, &offer->preview.consents)
		hash = str_hash(hash, consent->text);
	return hash | 1;
}

const struct offer *
proposal_offer(struct core *core)
{
	static void (*const makers[])(struct core *, struct offer *) = {
		[PROPOSAL_CALL] = offer_call,         [PROPOSAL_ANSWER] = offer_answer,
		[PROPOSAL_RESUME] = offer_resume,     [PROPOSAL_ROLLBACK] = offer_rollback,
		[PROPOSAL_DECISION] = offer_decision,
	};
	struct offer *offer = pool_alloc(&core->scratch, sizeof(*offer));

	offer->context = core_context(core, core->proposal.progress);
	offer->preview.pool = offer->context->pool;
	makers[core->proposal.kind](core, offer);
	offer->id = identify(core, offer);
	return offer;
}

const char *
proposal_title(struct core *core)
{
	return core->proposal.kind == PROPOSAL_NONE ? "" : proposal_offer(core)->title;
}

static void
begin(struct core *core, const struct context *context, const char *by)
{
	const struct replacement *replacement = context->replacement;
	struct record record = core_record(core, RECORD_BEGIN, context->progress, NULL);
	struct pairs baseline = { 0 }, servers = context_server_addresses(context), found = { 0 };
	struct moved_list hosted = workloads_on_node(context, context->old ? context->old->node : NULL);
	const struct gate *gate;

	for (size_t i = 0; !core->run.has_baseline && (gate = gate_at(i)); i++) {
		if (gate->baseline)
			gate->baseline(context, &baseline);
	}
	record_set_text(&record, FIELD_BY, by);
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
	runner_take_inventory(core, context, INVENTORY_BEFORE);
}

static void
accept(struct core *core, const struct offer *offer, const struct request *request, const char *by,
       unsigned consents)
{
	const struct progress *progress = offer->context->progress;
	enum proposal_kind kind = core->proposal.kind;

	if (kind == PROPOSAL_ROLLBACK) {
		rollback_start(core, &offer->rollback, by);
		return;
	}
	if (kind == PROPOSAL_CALL) {
		if (run_active(&core->run))
			runner_halt(core, by, pool_printf(offer->context->pool, "to %s", offer->title));
		if (progress->replacement && !progress_is_open(progress))
			begin(core, offer->context, by);
		action_start(core, &offer->act, &offer->preview, consents, by);
		return;
	}

	struct record record = core_record(core, kind == PROPOSAL_ANSWER ? RECORD_CONSENT : RECORD_RESUME,
	                                   progress, offer->machine);
	struct preview unused = { .pool = offer->context->pool };

	record_set_text(&record, FIELD_BY, by);
	record_set_consents(&record, consents);
	record_set_map(&record, FIELD_AGREED, &offer->preview.losses);
	if (kind == PROPOSAL_DECISION) {
		record_set_text(&record, FIELD_REASON, text_cleaned(&record.pool, request->text));
		core->proposal.decision->consider(core, offer->context, &unused, &record);
	}
	if (record.type == RECORD_CLOSE && progress_is_open(progress))
		runner_take_inventory(core, offer->context, INVENTORY_AFTER);
	core_commit(core, &record);
}

int
proposal_confirm(struct core *core, const struct request *request, struct err *err)
{
	const struct offer *offer = core->proposal.kind == PROPOSAL_NONE ? NULL : proposal_offer(core);
	unsigned consents = 0;

	if (!offer || offer->id != request->id)
		return err_set(err, "what was to be confirmed has changed; look again");
	if (offer->refusal)
		return err_set(err, "%s", offer->refusal);
	if (offer->confirmation == CONFIRM_NAME && !str_eq(request->text, offer->machine->target.name))
		return err_set(err, "type %s to confirm", offer->machine->target.name);
	if (offer->confirmation == CONFIRM_REASON && !request->text[strspn(request->text, " ")])
		return err_set(err, "a reason is needed");
	EACH (box, &offer->preview.consents) {
		if (!(request->consents & box->consent))
			return err_set(err, "not agreed to: %s", box->text);
		consents |= box->consent;
	}
	accept(core, offer, request, str_or(request->by, core->options.operator_name), consents);
	core->proposal.kind = PROPOSAL_NONE;
	return 0;
}
