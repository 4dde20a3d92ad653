#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/control/action_run.h"
#include "core/control/deadline.h"
#include "core/control/lease.h"
#include "core/control/reload.h"
#include "core/control/rest.h"
#include "core/control/runner.h"
#include "core/control/setting.h"
#include "core/control/silence.h"
#include "core/control/skip.h"
#include "core/control/state.h"
#include "core/control/stops.h"

void
outbox_fini(struct outbox *outbox)
{
	EACH (record, &outbox->records)
		pool_fini(&record->pool);
	vec_fini(&outbox->records);
	pool_fini(&outbox->pool);
	*outbox = (struct outbox){ 0 };
}

struct core *
core_new(const struct window *window, const struct store *store, const struct core_options *options)
{
	struct core *core = xcalloc(1, sizeof(*core));

	core->window = window;
	core->store = store;
	core->options = (struct core_options){
		.cluster = pool_str(&core->pool, options->cluster),
		.version = pool_str(&core->pool, options->version),
		.operator_name = pool_str(&core->pool, options->operator_name),
		.holder = pool_str(&core->pool, options->holder),
		.read_only = pool_str(&core->pool, options->read_only),
		.process = pool_str(&core->pool, options->process),
	};
	run_init(&core->run, window, &builtin_catalog);
	return core;
}

void
core_free(struct core *core)
{
	if (!core)
		return;
	outbox_fini(&core->outbox);
	log_fini(&core->log);
	downtime_fini(&core->downtime);
	pool_fini(&core->terminations.pool);
	pool_fini(&core->approval.pool);
	pool_fini(&core->plan_cache.pool);
	evaluator_fini(&core->evaluator);
	run_fini(&core->run);
	pool_fini(&core->scratch);
	pool_fini(&core->pool);
	free(core);
}

/* Records the outcome of one sent effect that has none, or with an ID of 0 of all of them. */
static void
end_pending(struct core *core, uint64_t id, enum outcome outcome, const char *text)
{
	struct run *run = &core->run;

	for (size_t i = 0; i <= run->replacements.len; i++) {
		const struct progress *progress =
			i < run->replacements.len ? &run->replacements.at[i] : &run->outside;

		EACH (sent, &progress->sent_effects) {
			if (sent->outcome == OUTCOME_PENDING && (!id || sent->id == id))
				core_commit_outcome(core, progress, sent, outcome, text);
		}
	}
}

int
core_start(struct core *core, int64_t now_ms, struct err *err)
{
	struct run *run = &core->run;

	/* The journal may come from a clock that was ahead; its times must not hold this one back. */
	core->now_ms = 0;
	core_set_time(core, now_ms);
	run_rewind(run, now_ms);
	core->first_values_hash = run->values_hash;
	if (run_check(run, core->window, err))
		return -1;
	/* The first list of Nodes is newer than every change in the journal. */
	EACH (hold, &run->holds)
		hold->seen = true;
	if (core->options.read_only || !run->attached)
		return 0;
	end_pending(core, 0, OUTCOME_UNKNOWN, "pitwall was interrupted");
	if (run_active(run) || progress_is_open(run->latest))
		runner_halt(core, NULL, "pitwall was interrupted");
	/* Nothing is changed until a person asks, and a resumed drain finishes its surges instead. */
	core->undoes_surges = false;
	return 0;
}

void
core_leave(struct core *core, const char *why, int64_t now_ms)
{
	core_set_time(core, now_ms);
	if (!core->options.read_only && (run_active(&core->run) || core->approval.state == APPROVAL_ACTIVE))
		runner_halt(core, core->options.operator_name, why);
	core->proposal.kind = PROPOSAL_NONE;
	core->leaving = true;
}

void
core_finish(struct core *core, int64_t now_ms)
{
	core_set_time(core, now_ms);
	outages_track(core, true);
	downtime_track(core, true);
	if (!core->attached)
		return;
	end_pending(core, 0, OUTCOME_UNKNOWN, "pitwall quit");

	struct record record = core_record(core, RECORD_DETACH, NULL, NULL);

	core_commit(core, &record);
}

static void
record_failover(struct core *core)
{
	const struct api *api = feed_one(store_feed(core->store, SOURCE_API, NULL));
	const char *server = api && api->failed_over ? api->server : "";

	if (!core->attached || !api || str_eq(server, core->server))
		return;

	struct record record = core_record(core, RECORD_FAILOVER, NULL, NULL);

	str_set(core->server, "%s", server);
	record_set_text(&record, FIELD_SERVER, text_cleaned(&record.pool, api->server));
	core_commit(core, &record);
}

void
core_tick(struct core *core, int64_t now_ms)
{
	core_set_time(core, now_ms);
	outages_track(core, false);
	downtime_track(core, false);
	lease_track(core);
	core_refresh(core);
	if (!core->options.read_only && !core->leaving && !core->reloaded) {
		do
			runner_advance(core);
		while (approval_advance(core));
	}
	record_failover(core);
	runner_undo_surges(core);
	setting_withdraw_settled(core);
	skip_withdraw_outdated(core);
	rest_track(core);
	silence_track(core);
	if (!lease_is_needed(core))
		core->released_ms = core->now_ms;

	const struct context *context = core_context(core, core_focus(core));
	const char *late = core->warned == context->progress ? NULL : deadline_warning(context);

	if (late) {
		log_add(&core->log, core->now_ms, TONE_WARN, "%s", late);
		core->warned = context->progress;
	}
	if (context->progress->state == PROGRESS_OPEN && !context->progress->rollback.active) {
		struct gate_results results = step_results(core, context);

		log_results(&core->log, &results, core->now_ms);
	}
}

void
core_outcome(struct core *core, uint64_t effect_id, enum outcome outcome, const char *text, int64_t now_ms)
{
	core->now_ms = MAX(core->now_ms, now_ms);
	end_pending(core, effect_id, outcome, text);
}

void
core_notice(struct core *core, const char *text, int64_t now_ms)
{
	log_add(&core->log, now_ms, TONE_WARN, "%s", text);
}

void
core_set_journal_error(struct core *core, const char *why)
{
	if (why && !*core->journal_error)
		log_add(&core->log, core->now_ms, TONE_BAD, "%s", why);
	str_set(core->journal_error, "%s", str_or(why, ""));
}

/* Putting a released pod back is a rescue, which no action sends and nothing holds up. */
static bool
restores_pod(const struct progress *progress, uint64_t effect_id)
{
	for (size_t i = progress ? progress->sent_effects.len : 0; i--;) {
		if (progress->sent_effects.at[i].id == effect_id)
			return progress->sent_effects.at[i].kind == EFFECT_RESTORE_POD;
	}
	return false;
}

/* A slow disk or a sleep leaves time for a halt, or the loss of the Lease, after the intent. */
const char *
core_withholds(struct core *core, uint64_t effect_id, const char *journal_error, int64_t now_ms)
{
	core_set_time(core, now_ms);
	if (restores_pod(core->run.latest, effect_id) || restores_pod(&core->run.outside, effect_id))
		return NULL;
	if (!run_sender_is_running(&core->run, effect_id))
		return str_or(journal_error, "halted before it was sent");

	const struct progress *active = run_active(&core->run);
	struct action_context act = action_current(core, active);

	if (journal_error)
		return action_may_skip_journal(&act) ? NULL : journal_error;
	return action_rescues(&act) || lease_is_held(core, act.context)
	               ? NULL
	               : "the Lease ran out before it was sent";
}

void
core_set_orphan(struct core *core, const char *text, bool switches_power, int64_t deadline_ms)
{
	if (text && !*core->orphan) {
		log_add(&core->log, core->now_ms, TONE_WARN, "%s; waiting for it to end", text);
		core->orphan_deadline_ms = MAX(deadline_ms, core->now_ms);
	}
	str_set(core->orphan, "%s", str_or(text, ""));
	core->orphan_switches = switches_power;
}

void
core_window_edited(struct core *core)
{
	if (!core->window_edited)
		log_add(&core->log, core->now_ms, TONE_WARN,
		        "%s has been edited; what was loaded stays in force until :reload",
		        core->window->path);
	core->window_edited = true;
}

void
core_take_outbox(struct core *core, struct outbox *outbox)
{
	*outbox = core->outbox;
	core->outbox = (struct outbox){ 0 };
}

void
core_follow(struct core *core, const struct presence *driver)
{
	core->following = true;
	core->driver = *driver;
	str_set(core->status, "%s", driver->doing);
}

int
core_take_over(struct core *core, int64_t now_ms, struct err *err)
{
	if (core->run.values_hash != core->first_values_hash && !reload_is_recorded(core, core->window))
		return err_set(
			err, "the driver went on with an edited window: use :reload, or start pitwall again");
	if (run_check(&core->run, core->window, err))
		return -1;
	core->following = false;
	core->options.read_only = NULL;
	log_add(&core->log, now_ms, TONE_HEADING, "%s has taken over", core->options.operator_name);
	return core_start(core, now_ms, err);
}
