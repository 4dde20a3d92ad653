/* The real engine and journal, on a disk that can stall, with the fake cluster as their Kubernetes. */
#include "tests/unit/sim/expect.h"

#include <stdio.h>
#include <unistd.h>

#include "engine/engine.h"
#include "platform/platform.h"
#include "tests/unit/scratch.h"

/* The alarm ends a test that would wait for ever. */
#define RUN_UNTIL(condition)                                                                                 \
	for (alarm(60); !(condition);)                                                                       \
	uv_run(uv_default_loop(), UV_RUN_ONCE)

struct tap {
	struct source_reader reader;
	struct pool pool;
	struct subscription subscription;
	struct feed *feed; /* NULL once cancelled */
};

static const struct platform_env *env;
static VEC(struct tap *) taps;
static struct fake_cluster cluster;
static struct engine *engine;
static struct view view;
static int turns;
static uv_mutex_t disk;

int stalling_fdatasync(int fd) __asm__("__wrap_fdatasync");

int
stalling_fdatasync(int fd)
{
	uv_mutex_lock(&disk);
	uv_mutex_unlock(&disk);
	return fsync(fd);
}

static void
update(struct source_reader *reader, const struct subscription *subscription)
{
	struct tap *tap = (struct tap *)reader;

	tap->subscription =
		(struct subscription){ subscription->source, pool_str(&tap->pool, subscription->subject),
		                       .values = pairs_copy(&tap->pool, &subscription->values) };
}

static void
cancel(struct source_reader *reader)
{
	((struct tap *)reader)->feed = NULL;
}

static void *
fake_open(const struct platform_env *given)
{
	env = given;
	return NULL;
}

static struct source_reader *
fake_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	struct tap *tap = xcalloc(1, sizeof(*tap));

	*tap = (struct tap){ { update, cancel }, .feed = feed };
	update(&tap->reader, subscription);
	*vec_add(&taps) = tap;
	return &tap->reader;
}

static void
fake_close(void *self)
{
	EACH (tap, &taps) {
		pool_fini(&(*tap)->pool);
		free(*tap);
	}
	vec_fini(&taps);
}

/* Linked in place of the library's. It sends nothing, so each action fails. */
const struct platform platform_kube = { .open = fake_open, .subscribe = fake_subscribe, .close = fake_close };

/* After each turn everything is read, and so the Lease is taken or released as its subscription asks. */
static void
changed(void *arg)
{
	cluster.now_ms = engine_now_ms(engine);
	EACH (each, &taps) {
		struct feed *feed = (*each)->feed;

		if (!feed)
			continue;

		struct source_answer answer = facts_read(&cluster, &(*each)->subscription);

		store_replace_take(env->store, feed, (struct facts){ answer.facts.at, answer.facts.len });
		store_fail(env->store, feed, answer.state, cluster.now_ms, str_or(answer.error, ""));
		vec_fini(&answer.facts);
	}
	core_view(engine_core(engine), &view);
	turns++;
}

static void
ask(struct request request)
{
	struct err err;

	if (engine_request(engine, &request, &err))
		fail_msg("%s", err.text);
	core_view(engine_core(engine), &view);
}

/* Whether the Lease is held, some turns after a confirmation whose records are not on disk yet. */
static bool
is_held_while_writing(struct request request)
{
	struct err err;

	ask(request);
	RUN_UNTIL(view.proposal.id && !*view.proposal.refusal);
	request = (struct request){ REQUEST_CONFIRM, .id = view.proposal.id, .text = "it is known" };
	uv_mutex_lock(&disk);

	int refused = engine_request(engine, &request, &err), before = turns;

	RUN_UNTIL(turns >= before + 3);
	uv_mutex_unlock(&disk);
	if (refused)
		fail_msg("%s", err.text);
	return *cluster.lease.holder;
}

static void
test_the_lease_waits_for_the_journal(void **state)
{
	RUN_UNTIL(engine_loaded(engine));
	assert_false(is_held_while_writing((struct request){ REQUEST_NEXT }));
	RUN_UNTIL(*cluster.lease.holder);
	RUN_UNTIL(!view.busy);
	assert_true(is_held_while_writing((struct request){ REQUEST_VERB, .verb = "abandon" }));
	RUN_UNTIL(!*cluster.lease.holder);
}

/* `run` goes by these: it must neither quit on a wait, nor resume a halt unasked. */
static void
test_a_leaderless_etcd_pauses_a_wait_and_hides_no_halt(void **state)
{
	struct sim *sim = sim_at("server", "join");

	expect_ok(sim_start_step(sim));
	while (sim_view(sim)->busy)
		sim_tick(sim, 100);
	cluster_set_faults(sim->cluster, machine("server-2"), FAULT_HUNG);
	cluster_set_faults(sim->cluster, machine("server-3"), FAULT_HUNG);
	sim_wait(sim, 5);
	expect_standing("PAUSED");
	expect_in(sim_view(sim)->banner.headline, "lost its quorum");
	expect(core_is_paused(sim->core));
	expect(!sim_request(sim, &(struct request){ REQUEST_HALT }));
	expect_standing("HALTED");
	expect_in(sim_view(sim)->banner.note, "lost its quorum");
	expect(!core_is_paused(sim->core));
	sim_free(sim);
}

static void
test_an_effect_is_withheld_once_the_lease_has_run_out(void **state)
{
	struct sim *sim = sim_at("drain", "drain");
	const struct run *run = core_run(sim->core);
	uint64_t before = run->last_effect_id;

	expect_ok(sim_start_step(sim));
	while (run->last_effect_id == before)
		sim_tick(sim, 100);
	expect_ok(core_withholds(sim->core, run->last_effect_id, NULL, sim->cluster->now_ms));
	expect_in(core_withholds(sim->core, run->last_effect_id, NULL, sim->cluster->now_ms + SECONDS(15)),
	          "the Lease ran out");
	sim_free(sim);
}

static char scratch[] = "/tmp/pitwall-engine.XXXXXX";

static int
set_up(void **state)
{
	static const struct kubeconfig config = { .context = "prod",
		                                  .cluster_name = "prod",
		                                  .server = "https://127.0.0.1" };
	const struct scenario *scenario = scenario_find("drain");
	struct engine_options options = { scenario_window(scenario), .kubeconfig = &config,
		                          .state_directory = mkdtemp(scratch), .mode = ENGINE_DRIVE,
		                          .changed = changed };

	cluster_init(&cluster, scenario->servers, options.window);
	if (!options.state_directory || uv_mutex_init(&disk))
		return -1;
	return engine_open(&engine, uv_default_loop(), &options, &(struct err){ 0 });
}

static int
tear_down(void **state)
{
	engine_stop(engine, "the test is over");
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	return engine_free(engine, &(struct err){ 0 }) || uv_loop_close(uv_default_loop()) ||
	       remove_tree(scratch);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_the_lease_waits_for_the_journal, set_up, tear_down),
		cmocka_unit_test(test_a_leaderless_etcd_pauses_a_wait_and_hides_no_halt),
		cmocka_unit_test(test_an_effect_is_withheld_once_the_lease_has_run_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
