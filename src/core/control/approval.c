#include "core/control/approval.h"

#include "base/str.h"
#include "core/control/request.h"
#include "core/control/setting.h"
#include "core/control/state.h"
#include "core/control/stops.h"

/* A refusal that no gate's timeout limits may still pass, such as that of a Lease which has to lapse. */
#define PATIENCE_MS SECONDS(30)

int
approval_propose(struct core *core, bool all, struct err *err)
{
	struct progress *progress = run_current(&core->run);

	if (request_refusal(core, err))
		return -1;
	if (core->approval.state == APPROVAL_ACTIVE && (core->approval.scope.all || !all))
		return err_set(err, "these steps are confirmed already; X halts them");
	proposal_open(core, PROPOSAL_APPROVAL, progress);
	core->proposal.all = all;
	return 0;
}

static bool
is_taken_up(const struct core *core)
{
	return core->approval.state == APPROVAL_SUSPENDED && core->approval.scope.all >= core->proposal.all &&
	       scope_find(&core->approval.scope, core->proposal.progress);
}

/* What would refuse the first step refuses them all, unless it is a gate that is worth waiting for. */
static void
describe_start(struct core *core, struct proposal_details *details)
{
	struct proposal asked = core->proposal;
	struct err ignored;

	if (request_step(core, &ignored) == 0) {
		const struct proposal_details *first = proposal_describe(core);
		bool waits = first->blocker && first->blocker->state == STATE_WAIT;

		details->results = first->results;
		details->blocker = waits ? NULL : first->blocker;
		details->refusal = waits ? NULL : first->refusal;
	}
	core->proposal = asked;
}

void
approval_describe(struct core *core, struct proposal_details *details)
{
	const struct context *context = details->context;
	const struct progress *progress = context->progress;
	const char *name = replacement_name(context->replacement);
	bool all = core->proposal.all, taken_up = is_taken_up(core);
	struct approval_scope *scope = pool_alloc(context->pool, sizeof(*scope));
	struct err err;

	*scope = scope_describe(core, all, taken_up ? &core->approval.scope.losses : &(struct pairs){ 0 },
	                        &details->preview);
	details->scope = scope;
	details->title = pool_printf(
		context->pool, "%srun the rest of %s", progress_is_latched(progress) ? "resume, and " : "",
		all ? pool_printf(context->pool, "the window: %zu replacement%s", scope->replacements.len,
	                          str_plural(scope->replacements.len))
		    : pool_printf(context->pool, "the replacement of %s", name));
	details->machine = all ? NULL : context->old ? context->old : context->successor;
	details->confirmation = taken_up ? CONFIRM_KEY : CONFIRM_NAME;
	details->name = all ? core->window->name : NULL;
	EACH (approved, &scope->replacements)
		details->scope_id =
			str_hash(details->scope_id + approved->steps + approved->skipped, approved->node_uid);
	EACH (outage, &scope->outages)
		details->scope_id = str_hash(details->scope_id, *outage);
	details->scope_id += pairs_hash(&scope->losses);
	if (progress->stop.cause)
		preview_line(&details->preview, TONE_WARN, "It stopped on %s: %s", progress->stop.cause,
		             progress->stop.reason);
	if (request_refusal(core, &err))
		details->refusal = pool_str(context->pool, err.text);
	else if (progress_is_latched(progress) && run_active(&core->run))
		details->refusal = "an action is under way, and a resume must wait for its end";
	else
		describe_start(core, details);
	details->refusal = str_or(details->refusal, core->plan_cache.unread);
}

void
approval_accept(struct core *core, const struct proposal_details *details, const char *by)
{
	const struct progress *progress = details->context->progress;
	struct record record = core_record(core, RECORD_APPROVE, progress, NULL);
	struct approval approval = { .state = APPROVAL_ACTIVE, .given_ms = core->now_ms };

	approval.by = pool_str(&approval.pool, by);
	approval.scope = scope_copy(&approval.pool, details->scope);
	record_set_text(&record, FIELD_BY, by);
	record_set_text(&record, FIELD_TEXT, strstr(details->title, "the rest of"));
	EACH (approved, &approval.scope.replacements)
		record_add_entry(&record, FIELD_LISTED, replacement_name(approved->progress->replacement),
		                 approved->progress->replacement->runbook);
	record_set_map(&record, FIELD_AGREED, &approval.scope.losses);
	EACH (outage, &approval.scope.outages)
		record_add_entry(&record, FIELD_OUTAGES, *outage, "accepted");
	core_commit(core, &record);
	if (progress_is_latched(progress)) {
		record = core_record(core, RECORD_RESUME, progress, NULL);
		record_set_text(&record, FIELD_BY, by);
		core_commit(core, &record);
	}
	pool_fini(&core->approval.pool);
	core->approval = approval;
}

void
approval_suspend(struct approval *approval, const char *why)
{
	if (approval->state != APPROVAL_ACTIVE)
		return;
	approval->state = APPROVAL_SUSPENDED;
	str_set(approval->why, "%s", str_or(why, ""));
}

/* A person who has stepped in may have undone what the next step relies on, so that needs a new look. */
void
approval_note(struct approval *approval, const struct record *record)
{
	bool starts = record->type == RECORD_START;
	const char *result = record->type == RECORD_CLOSE ? record_text(record, FIELD_RESULT) : NULL;

	if (record->type == RECORD_ROLLBACK ||
	    (starts && record_has(record, FIELD_STEP) && approval->state == APPROVAL_SUSPENDED))
		approval->state = APPROVAL_NONE;
	else if (record->type == RECORD_HALT || record->type == RECORD_STOP ||
	         (starts && !record_has(record, FIELD_STEP)) ||
	         str_eq(result, progress_state_names[PROGRESS_DEFERRED]) ||
	         str_eq(result, progress_state_names[PROGRESS_ABANDONED]))
		approval_suspend(approval, NULL);
}

/* A gate has its timeout, and an open replacement its stops. Nothing else is waited for without end. */
static void
wait_out(struct core *core, const char *refusal, bool is_limited)
{
	struct approval *approval = &core->approval;

	approval->was_blocked = true;
	approval->refused_ms = is_limited ? 0 : approval->refused_ms ? approval->refused_ms : core->now_ms;
	if (approval->refused_ms && core->now_ms >= approval->refused_ms + PATIENCE_MS)
		approval_suspend(approval, refusal);
}

static bool
start_proposed(struct core *core)
{
	struct approval *approval = &core->approval;
	const struct proposal_details *details = proposal_describe(core);
	const struct action_run *last = run_last_action(&core->run);
	const char *again = details->refusal ? NULL : scope_exceeded(&approval->scope, details);

	if (again) {
		str_set(core->proposal.asks_again, "%s", again);
		return false;
	}
	if (details->refusal) {
		wait_out(core, details->refusal, details->blocker && !details->blocker->overdue);
	} else if (last->state == ACTION_REFUSED && last->started_ms >= approval->given_ms &&
	           !approval->was_blocked) {
		/* No gate explains the refusal, so another try would only meet it again. */
		approval_suspend(approval, last->why);
	} else {
		approval->refused_ms = 0;
		approval->was_blocked = false;
		proposal_accept(core, details, "", approval->by);
		return true;
	}
	core->proposal.kind = PROPOSAL_NONE;
	return false;
}

bool
approval_advance(struct core *core)
{
	struct approval *approval = &core->approval;
	struct progress *progress = run_current(&core->run);
	struct question question;
	struct err err;

	if (approval->state == APPROVAL_NONE)
		return false;
	if (!scope_find(&approval->scope, progress))
		approval->state = APPROVAL_NONE;
	if (approval->state != APPROVAL_ACTIVE || core->proposal.kind != PROPOSAL_NONE ||
	    run_active(&core->run))
		return false;

	const struct context *context = core_context(core, progress);

	if (question_is_next(core, context, &question)) {
		if (!question.may_settle && setting_ask(core, progress))
			str_set(core->proposal.asks_again, "the new machine has a question");
		return false;
	}
	if (step_is_awaiting(context))
		return false;
	if (request_step(core, &err) == 0)
		return start_proposed(core);
	wait_out(core, err.text, false);
	return false;
}
