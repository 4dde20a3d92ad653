#include "engine/engine.h"

#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "config/config.h"
#include "core/status.h"
#include "engine/feeds.h"
#include "engine/journal_writer.h"
#include "engine/orphans.h"
#include "engine/pairing.h"
#include "engine/paths.h"
#include "engine/self.h"
#include "engine/webhook.h"

#define TICK_MS 50
#define SLOW_TICK_MS 180
#define TICK_SHARE 80 /* Under churn, merely watching takes one part in this many of a CPU. */
#define BUSY_TICK_MS 250
#define IDLE_TICK_MS SECONDS(1)
#define STOP_MS SECONDS(3)

struct engine {
	struct pool pool;
	struct engine_options options;
	struct platform_env env;
	struct store store;
	struct core *core;
	struct feeds *feeds; /* It is NULL once the engine has stopped. */
	struct journal journal;
	struct journal_writer writer;
	struct webhook webhook;
	size_t in_flight;
	const char *operator_name;
	struct pairing pairing; /* It is used only with a window. */
	struct orphans orphans;
	bool copilot;
	bool displaced;  /* The journal is known not to be in place. */
	bool unrecorded; /* A change was sent whose intent is not on disk. */
	uv_fs_poll_t window_watch;

	uv_prepare_t before_sleep;
	uv_timer_t timer;
	int64_t epoch_ms; /* It is the wall clock, less the boot clock, at the start. */
	int64_t opened_ms, ticked_ms, stop_by_ms;
	int64_t backoff_ms; /* The next tick waits this long, in proportion to the cost of the last. */
	uint64_t version;   /* The store had this version at the last tick. */
	bool dirty;
};

static int64_t
clock_us(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return SECONDS(time.tv_sec) * 1000 + time.tv_nsec / 1000;
}

static int64_t
clock_ms(clockid_t clock)
{
	return clock_us(clock) / 1000;
}

/* The boot clock cannot be stepped, and runs on while a laptop sleeps, so old facts then show as old. */
int64_t
engine_now_ms(const struct engine *engine)
{
	return engine->epoch_ms + clock_ms(CLOCK_BOOTTIME);
}

static int64_t
env_now_ms(void *engine)
{
	return engine_now_ms(engine);
}

static void
note_outcome(struct engine *engine, uint64_t id, enum outcome outcome, const char *text)
{
	core_outcome(engine->core, id, outcome, text, engine_now_ms(engine));
	engine->dirty = true;
}

static void
on_outcome(void *arg, uint64_t id, enum outcome outcome, const char *text)
{
	struct engine *engine = arg;

	engine->in_flight--;
	note_outcome(engine, id, outcome, text);
}

static void
on_notice(void *arg, const char *text)
{
	struct engine *engine = arg;

	core_notice(engine->core, text, engine_now_ms(engine));
	engine->dirty = true;
}

static void
deliver(void *arg, const struct request *request)
{
	struct err ignored;

	engine_request(arg, request, &ignored);
}

static bool
drives_a_window(const struct engine *engine)
{
	return engine->options.window->name && engine->journal.locked;
}

static void
read_inbox(struct engine *engine)
{
	if (drives_a_window(engine) && !engine->stop_by_ms)
		pairing_collect(&engine->pairing, deliver, engine);
}

/*
 * A halt may have been lost with the journal, and so may snapshots and undo files, so a person must look.
 * Recording the halt writes the journal again. Not to be called during a write.
 */
static void
check_journal(struct engine *engine)
{
	struct journal *journal = &engine->journal;
	bool displaced = journal->locked && !journal_is_in_place(journal);

	if ((displaced || journal->rewritten) && !engine->displaced)
		deliver(engine,
		        &(struct request){ REQUEST_HALT,
		                           .text = "the journal was removed or changed while in use" });
	engine->displaced = displaced;
	journal->rewritten = false;
}

static void
follow(struct engine *engine)
{
	struct presence driver;
	struct err err;

	pairing_read(&engine->pairing, &driver);
	if (journal_replay(&engine->journal, engine->core, &err))
		str_set(driver.doing, "%s", err.text);
	core_follow(engine->core, &driver);
}

static void
release(void *arg, const struct effect *effect, const char *error)
{
	struct engine *engine = arg;

	read_inbox(engine);
	if (!error)
		check_journal(engine);

	const char *why = engine->feeds
	                          ? core_withholds(engine->core, effect->id, error, engine_now_ms(engine))
	                          : "halted before it was sent";

	if (why) {
		note_outcome(engine, effect->id, OUTCOME_NOT_NOW, why);
	} else if (!feeds_send(engine->feeds, effect)) {
		note_outcome(engine, effect->id, OUTCOME_FAILED, "the window does not say how");
	} else {
		engine->in_flight++;
		engine->unrecorded |= error != NULL;
		if (error)
			on_notice(engine,
			          "the rescue goes ahead unrecorded, since the journal cannot be written");
	}
}

static void
on_wrote(void *arg, const char *error)
{
	struct engine *engine = arg;

	core_set_journal_error(engine->core, error);
	engine->dirty |= !error;
	engine->unrecorded &= error != NULL;
	check_journal(engine);
}

static void
collect(struct engine *engine)
{
	struct outbox outbox;

	core_take_outbox(engine->core, &outbox);
	EACH (record, &outbox.records)
		webhook_notify(&engine->webhook, record);
	journal_writer_add_take(&engine->writer, &outbox);
}

static void
flush(struct engine *engine)
{
	struct subscriptions subscriptions = { 0 };

	collect(engine);
	journal_writer_write(&engine->writer);
	if (!engine->options.offline)
		core_subscriptions(engine->core, &subscriptions);
	feeds_sync(engine->feeds, &subscriptions, journal_writer_is_done(&engine->writer));
	pool_fini(&subscriptions.pool);
}

static uint64_t
store_version(const struct store *store)
{
	uint64_t version = store->revision;

	EACH (feed, &store->feeds)
		version += (uint64_t)(*feed)->seen_ms;
	return version;
}

static void
shut(struct engine *engine)
{
	feeds_close(engine->feeds);
	engine->feeds = NULL;
	webhook_close(&engine->webhook);
	uv_close((uv_handle_t *)&engine->window_watch, NULL);
	uv_close((uv_handle_t *)&engine->before_sleep, NULL);
	uv_close((uv_handle_t *)&engine->timer, NULL);
}

static void
tick(uv_timer_t *timer)
{
	struct engine *engine = timer->data;
	int64_t cpu_us = clock_us(CLOCK_THREAD_CPUTIME_ID);

	engine->dirty = false;
	engine->ticked_ms = engine_now_ms(engine);
	read_inbox(engine);
	if (!engine->writer.busy)
		check_journal(engine);
	orphans_poll(&engine->orphans, engine->core, engine->ticked_ms);
	if (engine->copilot)
		follow(engine);
	/* Or it would take the driver's changes for someone else's. A bad line only ends the following. */
	else if (engine->options.mode == ENGINE_OBSERVE && engine->options.window->name)
		journal_replay(&engine->journal, engine->core, &(struct err){ 0 });
	core_tick(engine->core, engine->ticked_ms);
	flush(engine);
	if (drives_a_window(engine) && !engine->options.offline) {
		struct presence presence;

		core_presence(engine->core, &presence);
		pairing_publish(&engine->pairing, engine->env.loop, &presence, engine->ticked_ms);
	}
	engine->version = store_version(&engine->store);
	if (!engine->stop_by_ms)
		engine->options.changed(engine->options.arg);
	else if (engine->ticked_ms >= engine->stop_by_ms ||
	         (!engine->in_flight && !engine->webhook.pending && !engine->writer.busy &&
	          !core_releasing(engine->core) && !core_surges_left(engine->core)))
		shut(engine);
	cpu_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us;
	engine->backoff_ms = MIN(MAX(cpu_us * TICK_SHARE / 1000, TICK_MS), SLOW_TICK_MS);
}

static void
schedule(uv_prepare_t *prepare)
{
	struct engine *engine = prepare->data;
	bool changed =
		engine->dirty || engine->stop_by_ms || engine->version != store_version(&engine->store);
	bool busy = engine->copilot || core_status(engine->core).busy;
	bool urgent = busy || engine->dirty || engine->stop_by_ms || !engine_loaded(engine);
	int64_t gap_ms = changed ? (urgent ? TICK_MS : engine->backoff_ms)
	                 : busy  ? BUSY_TICK_MS
	                         : IDLE_TICK_MS;

	uv_update_time(engine->env.loop);
	uv_timer_start(&engine->timer, tick,
	               (uint64_t)MAX(engine->ticked_ms + gap_ms - engine_now_ms(engine), 0), 0);
}

/* Without a window there is nothing to resume, so each process has a journal of its own, made when needed. */
static int
open_core(struct engine *engine, struct err *err)
{
	const struct engine_options *options = &engine->options;
	const char *window = options->window->name;
	const char *name = window ? window
	                          : pool_printf(&engine->pool, "%.19s-%d", units_time(engine->opened_ms).text,
	                                        (int)getpid());
	struct core_options core = {
		.cluster = options->kubeconfig->context,
		.version = PACKAGE_VERSION,
		.operator_name = engine->operator_name,
		.holder = pool_printf(&engine->pool, "pitwall-%s", self_random(&engine->pool)),
		.read_only = options->mode == ENGINE_OBSERVE ? "started with --read-only" : NULL,
	};

	journal_init(&engine->journal, paths_file(&engine->pool, engine->env.state_directory, name, "jsonl"));

	int taken = window && !core.read_only ? journal_lock(&engine->journal, err) : 0;
	struct err unwritable = taken < 0 ? *err : (struct err){ 0 };

	/* A rescue needs no journal, but a halt or a note is nothing without one. */
	if (taken < 0 && options->offline)
		return ENGINE_BAD_FILE;
	if (taken < 0)
		taken = journal_is_taken(engine->journal.path);
	core.process = self_process_id(&engine->pool, engine->journal.path);
	if (taken && options->mode == ENGINE_DRIVE) {
		err_set(err, "another pitwall is driving the window %s", window);
		return ENGINE_TAKEN;
	}
	core.read_only = taken ? "another pitwall is driving this window" : core.read_only;
	engine->copilot = taken;
	pairing_init(&engine->pairing, &engine->pool, engine->env.state_directory, name);
	engine->core = core_new(options->window, &engine->store, &core);
	/* A halt must reach the driver even if the window's file no longer fits the journal. */
	if (taken && options->offline)
		return 0;
	if (journal_replay(&engine->journal, engine->core, err))
		return ENGINE_BAD_FILE;
	if (core_start(engine->core, engine->opened_ms, err))
		return err_wrap(err, "%s", options->window->path);
	if (!core.read_only && window) {
		core_set_journal_error(engine->core, str_or(unwritable.text, NULL));
		orphans_find(&engine->orphans, engine->env.state_directory, window);
	}
	return 0;
}

static void
on_window_changed(uv_fs_poll_t *watch, int status, const uv_stat_t *before, const uv_stat_t *after)
{
	struct engine *engine = watch->data;

	if (status == 0 && S_ISREG(after->st_mode) &&
	    memcmp(&before->st_mtim, &after->st_mtim, sizeof(after->st_mtim)) != 0)
		core_window_edited(engine->core);
}

static void
destroy(struct engine *engine)
{
	core_free(engine->core);
	store_fini(&engine->store);
	if (engine->journal.path)
		journal_fini(&engine->journal);
	pool_fini(&engine->orphans.pool);
	pool_fini(&engine->pool);
	free(engine);
}

int
engine_open(struct engine **out, uv_loop_t *loop, const struct engine_options *options, struct err *err)
{
	struct engine *engine = xcalloc(1, sizeof(*engine));

	engine->options = *options;
	engine->operator_name = self_operator(&engine->pool);
	engine->epoch_ms = clock_ms(CLOCK_REALTIME) - clock_ms(CLOCK_BOOTTIME);
	engine->opened_ms = engine_now_ms(engine);
	engine->env = (struct platform_env){
		.loop = loop,
		.store = &engine->store,
		.window = options->window,
		.kubeconfig = options->kubeconfig,
		.state_directory = options->state_directory,
		.engine = engine,
		.now_ms = env_now_ms,
		.outcome = on_outcome,
		.notice = on_notice,
	};

	int status = open_core(engine, err);

	if (status) {
		destroy(engine);
		return status;
	}
	engine->writer = (struct journal_writer){ loop, &engine->journal, release, on_wrote, engine };
	engine->feeds = feeds_open(&engine->env);
	engine->timer.data = engine->before_sleep.data = engine;
	uv_timer_init(loop, &engine->timer);
	uv_prepare_init(loop, &engine->before_sleep);
	uv_prepare_start(&engine->before_sleep, schedule);
	webhook_init(&engine->webhook, &engine->env);
	uv_fs_poll_init(loop, &engine->window_watch);
	engine->window_watch.data = engine;
	if (options->window->path)
		uv_fs_poll_start(&engine->window_watch, on_window_changed, options->window->path,
		                 IDLE_TICK_MS);
	if (engine->copilot)
		follow(engine);
	read_inbox(engine);
	*out = engine;
	return 0;
}

void
engine_stop(struct engine *engine, const char *why)
{
	if (engine->stop_by_ms)
		return;
	engine->stop_by_ms = engine_now_ms(engine) + STOP_MS;
	core_leave(engine->core, why, engine_now_ms(engine));
}

int
engine_free(struct engine *engine, struct err *err)
{
	core_finish(engine->core, engine_now_ms(engine));
	collect(engine);

	int status = journal_writer_finish(&engine->writer, err);

	if (status && engine->unrecorded) {
		err_prepend(err, "the rescue is unrecorded");
		status = ENGINE_UNRECORDED;
	} else if (status) {
		status = engine->journal.locked ? ENGINE_UNWRITTEN : ENGINE_BAD_FILE;
	} else if (core_surges_left(engine->core)) {
		err_format(err, "%s", core_surges_left(engine->core));
		status = ENGINE_LEFT_POD;
	}
	pairing_withdraw(&engine->pairing);
	webhook_fini(&engine->webhook);
	destroy(engine);
	return status;
}

/* A co-pilot's halts and notes go to the driver. Any other request takes over, if the driver has gone. */
static int
request_as_copilot(struct engine *engine, struct request request, struct err *err)
{
	bool posts = request.kind == REQUEST_HALT ||
	             (request.kind == REQUEST_VERB && str_eq(request.verb, "note"));
	int taken = journal_lock(&engine->journal, err);

	str_set(request.by, "%s", engine->operator_name);
	if (taken && posts)
		return pairing_post(&engine->pairing, &request, err);
	if (taken)
		return taken < 0 ? -1
		                 : err_set(err, "another pitwall drives this window; a co-pilot may halt and "
		                                "add notes");
	if (journal_replay(&engine->journal, engine->core, err) ||
	    core_take_over(engine->core, engine_now_ms(engine), err)) {
		journal_unlock(&engine->journal);
		return -1;
	}
	engine->copilot = false;
	orphans_find(&engine->orphans, engine->env.state_directory, engine->options.window->name);
	orphans_poll(&engine->orphans, engine->core, engine_now_ms(engine));
	return request.kind == REQUEST_NEXT ? 0 : engine_request(engine, &request, err);
}

bool
engine_is_copilot(const struct engine *engine)
{
	return engine->copilot;
}

bool
engine_delivered(const struct engine *engine)
{
	return !engine->copilot || pairing_delivered(&engine->pairing);
}

static int
request_reload(struct engine *engine, struct err *err)
{
	struct window edited;

	if (window_load(&edited, engine->options.window->path, err))
		return -1;
	window_fini(engine->options.edited);
	*engine->options.edited = edited;
	return core_propose_reload(engine->core, engine->options.edited, engine_now_ms(engine), err);
}

int
engine_request(struct engine *engine, const struct request *request, struct err *err)
{
	engine->dirty = true;
	if (request->kind == REQUEST_VERB && str_eq(request->verb, "reload") && engine->options.edited &&
	    engine->options.window->path)
		return request_reload(engine, err);
	if (engine->copilot && request->kind != REQUEST_CANCEL)
		return request_as_copilot(engine, *request, err);
	return core_request(engine->core, request, engine_now_ms(engine), err);
}

struct core *
engine_core(struct engine *engine)
{
	return engine->core;
}

bool
engine_awaits_slow(const struct engine *engine)
{
	return store_awaits_slow(&engine->store);
}

bool
engine_loaded(const struct engine *engine)
{
	int64_t now_ms = engine_now_ms(engine);

	return engine->store.feeds.len ? !store_is_loading(&engine->store, engine->opened_ms, now_ms)
	                               : now_ms >= engine->opened_ms + LOADING_MS;
}
