/* What is about to be confirmed. It is worked out the same way to show it and to act on it. */
#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/state.h"
#include "core/workloads.h"

struct offer {
	const struct scene *scene;
	const char *title, *refusal;
	const struct party *party;
	enum confirmation confirmation;
	struct brief brief;
	struct readings readings;
	struct job job;
	struct rollback rollback;
	const struct reading *blocker; /* behind the refusal */
	int64_t patience_ms;
	uint64_t id;
};

void
proposal_open(struct core *core, enum proposal_kind kind, struct progress *progress)
{
	core->proposal =
		(struct proposal){ .kind = kind, .serial = core->proposal.serial + 1, .progress = progress };
}

static void
appraise(struct core *core, struct offer *offer)
{
	struct appraisal appraisal = task_appraise(core, &offer->job);
	const struct reading *blocker = readings_blocker(&appraisal.readings, task_underway(&offer->job));

	offer->party = offer->job.party;
	offer->title = move_title(offer->scene, &offer->job.task->move);
	offer->confirmation = offer->party ? offer->job.task->move.action->confirmation : CONFIRM_KEY;
	offer->brief = task_brief(&offer->job);
	offer->readings = appraisal.readings;
	offer->blocker = appraisal.final ? NULL : blocker;
	offer->patience_ms = appraisal.patience_ms;
	offer->refusal =
		blocker && !appraisal.final ? reading_text(blocker, offer->scene->pool) : appraisal.refusal;
}

static void
offer_move(struct core *core, struct offer *offer)
{
	const struct proposal *proposal = &core->proposal;
	const struct progress *active = run_active(&core->run);
	struct move move = { proposal->action, str_or(proposal->machine, NULL),
		             str_or(proposal->argument, NULL) };

	offer->job = task_job(core, proposal->progress, task_draft(core, proposal->progress, move, false));
	appraise(core, offer);
	if (active && task_rescues(&offer->job))
		brief_line(&offer->brief, TONE_WARN, "What is running now is halted first.");
}

static void
offer_answer(struct core *core, struct offer *offer)
{
	const struct progress *progress = core->proposal.progress;
	struct job trial = task_job(core, progress, &progress->task);

	offer->job = trial;
	appraise(core, offer);
	offer->confirmation = offer->party ? CONFIRM_NAME : CONFIRM_KEY;
	if (task_unread(&trial, 0) || progress->task.move.action->next(&trial) != TURN_ASK)
		return;
	/* A person's word is taken whatever the gates say: the change has been made by then. */
	offer->refusal = trial.ask.consent == CONSENT_ATTEST ? NULL : offer->refusal;
	offer->brief.consents.len = offer->brief.losses.len = 0;
	brief_consent(&offer->brief, trial.ask.consent, "%s", trial.ask.text);
}

static void
offer_resume(struct core *core, struct offer *offer)
{
	const struct progress *progress = offer->scene->progress;
	const struct reading *cause = stop_cause(core, offer->scene);
	const struct step *step = step_next(offer->scene, false);

	offer->title = pool_printf(offer->scene->pool, "resume the replacement of %s",
	                           replacement_name(progress->replacement));
	offer->readings = step_readings(core, offer->scene);
	if (progress->stop.cause)
		brief_line(&offer->brief, TONE_WARN, "It stopped on %s: %s", progress->stop.cause,
		           progress->stop.reason);
	else
		brief_line(&offer->brief, TONE_WARN, "It was halted: %s", str_or(progress->halted, ""));
	if (step)
		brief_line(&offer->brief, TONE_PLAIN,
		           "It goes on from %s. Each action asks again before it starts.", step->title);
	offer->patience_ms = SECONDS(2);
	if (cause)
		offer->refusal = pool_printf(offer->scene->pool, "the cause has not cleared: %s",
		                             reading_text(cause, offer->scene->pool));
}

static void
offer_rollback(struct core *core, struct offer *offer)
{
	const struct rollback *rollback = &offer->rollback;

	offer->rollback = rollback_plan(core, *core->proposal.argument);
	offer->title =
		rollback->rescue_only
			? "restore etcd's quorum"
			: pool_printf(offer->scene->pool, "roll back the replacement of %s",
	                              offer->scene->replacement ? replacement_name(offer->scene->replacement)
	                                                        : "?");
	offer->refusal = rollback->possible ? NULL : rollback->text;
	offer->brief.pinned = pool_printf(offer->scene->pool, "%llx", (unsigned long long)rollback->id);
	EACH (move, &rollback->moves) {
		brief_line(&offer->brief, TONE_PLAIN, "%2td. %s%s", move - rollback->moves.at + 1,
		           move->command ? "undo " : "", move_title(offer->scene, move));
	}
	if (!rollback->moves.len)
		brief_line(&offer->brief, TONE_PLAIN, "Nothing needs undoing; this closes the replacement.");
	if (rollback->note)
		brief_line(&offer->brief, TONE_WARN, "Note: %s.", rollback->note);
}

static void
offer_decision(struct core *core, struct offer *offer)
{
	const struct proposal *proposal = &core->proposal;

	offer->title = pool_printf(offer->scene->pool, "%s %s", proposal->decision->name, proposal->argument);
	offer->confirmation = CONFIRM_REASON;
	offer->refusal = proposal->decision->consider(core, offer->scene, &offer->brief, NULL);
}

/* Anything that would make a confirmation mean something else gives the proposal another ID. */
static uint64_t
identify(const struct core *core, const struct offer *offer)
{
	uint64_t hash = str_hash(core->proposal.serial, offer->title);
	const struct party *party = offer->party;

	hash = str_hash(hash, offer->brief.pinned);
	if (party) {
		const struct power *power = party_fact(offer->scene, party, SOURCE_POWER);

		hash = str_hash(str_hash(hash, party->node ? party->node->meta.uid : NULL),
		                power ? power->uuid : NULL);
	}
	EACH (pod, &offer->brief.pods)
		hash = str_hash(hash, pod->value);
	EACH (outage, &offer->brief.outages)
		hash = str_hash(hash, outage->key);
	EACH (loss, &offer->brief.losses)
		hash = str_hash(hash, loss->key);
	EACH (consent, &offer->brief.consents)
		hash = str_hash(hash, consent->text);
	return hash | 1;
}

static struct offer *
make_offer(struct core *core)
{
	static void (*const makers[])(struct core *, struct offer *) = {
		[PROPOSAL_MOVE] = offer_move,         [PROPOSAL_ANSWER] = offer_answer,
		[PROPOSAL_RESUME] = offer_resume,     [PROPOSAL_ROLLBACK] = offer_rollback,
		[PROPOSAL_DECISION] = offer_decision,
	};
	struct offer *offer = pool_alloc(&core->scratch, sizeof(*offer));

	offer->scene = core_scene(core, core->proposal.progress);
	offer->brief.pool = offer->scene->pool;
	makers[core->proposal.kind](core, offer);
	offer->id = identify(core, offer);
	return offer;
}

const char *
proposal_title(struct core *core)
{
	return core->proposal.kind == PROPOSAL_NONE ? "" : make_offer(core)->title;
}

void
proposal_show(struct core *core, struct view_proposal *out)
{
	if (core->proposal.kind == PROPOSAL_NONE)
		return;

	const struct offer *offer = make_offer(core);
	const struct brief *brief = &offer->brief;

	out->id = offer->id;
	out->confirmation = offer->confirmation;
	out->resumes = core->proposal.kind == PROPOSAL_RESUME;
	out->awaits_gate = offer->blocker;
	out->patience_ms = offer->blocker ? MIN(offer->blocker->left_ms, SECONDS(10)) : offer->patience_ms;
	str_set(out->title, "%s", offer->title);
	str_set(out->refusal, "%s", str_or(offer->refusal, ""));
	if (offer->party) {
		str_set(out->node, "%s", offer->party->target.name);
		str_set(out->address, "%s", str_or(offer->party->target.address, ""));
	}
	text_clean(out->title);
	text_clean(out->refusal);
	text_clean(out->address);
	for (; out->line_count < MIN(brief->lines.len, COUNT(out->lines)); out->line_count++)
		out->lines[out->line_count] = brief->lines.at[out->line_count];
	if (brief->lines.len > COUNT(out->lines))
		str_set(out->lines[out->line_count - 1].text, "  and %zu more",
		        brief->lines.len - out->line_count + 1);
	for (; out->consent_count < MIN(brief->consents.len, COUNT(out->consents)); out->consent_count++)
		out->consents[out->consent_count] = brief->consents.at[out->consent_count];
	EACH (reading, &offer->readings) {
		if (out->gate_count < COUNT(out->gates) && reading->state != STATE_SKIP)
			reading_show(reading, core->now_ms, &out->gates[out->gate_count++]);
	}
}

static void
begin(struct core *core, const struct scene *scene, const char *by)
{
	const struct replacement *replacement = scene->replacement;
	struct record record = core_record(core, RECORD_BEGIN, scene->progress, NULL);
	struct pairs baseline = { 0 }, servers = scene_server_addresses(scene), found = { 0 };
	struct pairs hosted = workloads_on_node(scene, scene->old ? scene->old->node : NULL);
	const struct gate *gate;

	for (size_t i = 0; !core->run.has_baseline && (gate = gate_at(i)); i++) {
		if (gate->baseline)
			gate->baseline(scene, &baseline);
	}
	record_set(&record, "by", by);
	record_set(&record, "runbook", replacement->runbook);
	record_set(&record, "old", replacement->old.name);
	record_set(&record, "new", replacement->new.name);
	record_set(&record, "shape", replacement_shape(replacement, scene->pool));
	record_set_group(&record, "baseline", &baseline);
	record_set_group(&record, "servers", &servers);
	controllers_note_nodes(scene, &found);
	record_set_group(&record, "nodes", &found);
	record_set_group(&record, "workloads", &hosted);
	core_commit(core, &record);
	runner_take_census(core, scene, "before");
}

static void
accept(struct core *core, const struct offer *offer, const struct request *request, const char *by,
       unsigned consents)
{
	const struct progress *progress = offer->scene->progress;
	enum proposal_kind kind = core->proposal.kind;

	if (kind == PROPOSAL_ROLLBACK) {
		rollback_start(core, &offer->rollback, by);
		return;
	}
	if (kind == PROPOSAL_MOVE) {
		if (run_active(&core->run))
			runner_halt(core, by, pool_printf(offer->scene->pool, "to %s", offer->title));
		if (progress->replacement && !progress_is_open(progress))
			begin(core, offer->scene, by);
		task_start(core, &offer->job, &offer->brief, consents, by);
		return;
	}

	struct record record = core_record(core, kind == PROPOSAL_ANSWER ? RECORD_CONSENT : RECORD_RESUME,
	                                   progress, offer->party);
	struct brief unused = { .pool = offer->scene->pool };

	record_set(&record, "by", by);
	record_consents(&record, consents);
	record_set_group(&record, "agreed", &offer->brief.losses);
	if (kind == PROPOSAL_DECISION) {
		record_set(&record, "reason", text_cleaned(&record.pool, request->text));
		core->proposal.decision->consider(core, offer->scene, &unused, &record);
	}
	if (record.type == RECORD_CLOSE && progress_is_open(progress))
		runner_take_census(core, offer->scene, "after");
	core_commit(core, &record);
}

int
proposal_confirm(struct core *core, const struct request *request, struct err *err)
{
	const struct offer *offer = core->proposal.kind == PROPOSAL_NONE ? NULL : make_offer(core);
	unsigned consents = 0;

	if (!offer || offer->id != request->id)
		return err_set(err, "what was to be confirmed has changed; look again");
	if (offer->refusal)
		return err_set(err, "%s", offer->refusal);
	if (offer->confirmation == CONFIRM_NAME && !str_eq(request->text, offer->party->target.name))
		return err_set(err, "type %s to confirm", offer->party->target.name);
	if (offer->confirmation == CONFIRM_REASON && !request->text[strspn(request->text, " ")])
		return err_set(err, "a reason is needed");
	EACH (box, &offer->brief.consents) {
		if (!(request->consents & box->consent))
			return err_set(err, "not agreed to: %s", box->text);
		consents |= box->consent;
	}
	accept(core, offer, request, str_or(request->by, core->options.operator_name), consents);
	core->proposal.kind = PROPOSAL_NONE;
	return 0;
}
