/*
 * What proves a new machine: the canary and its control run, a report from the new boot, a Talos
 * certificate, and the silence of an address. The linker puts the parts below in front of the simulator's.
 */
#include <stdio.h>
#include <unistd.h>

#include "config/config.h"
#include "core/gates/resources.h"
#include "tests/unit/sim/expect.h"

#define OLD(name, more) "old: {name: " name ", vm: /dc/vm/" name more "}"
#define NEW(name, host, more) "new: {name: " name ", vm: /dc/vm/new-" name ", ip: 192.0.2." host more "}"
#define ONE(runbook, machines) "replacements: [{runbook: " runbook ", " machines "}]\n"
#define PAIR OLD("worker-1", "") ", " NEW("worker-3", "23", "")
#define WORKER ONE("rke2-worker", PAIR)
#define TAKEOVER ONE("rke2-takeover", OLD("worker-1", "") ", " NEW("worker-1", "21", ""))
#define DEAD_SERVER ONE("rke2-server", OLD("server-1", ", dead: true") ", " NEW("server-7", "17", ""))
#define TALOS(runbook, machines) "talos: {talconfig: /dev/null}\n" ONE(runbook, machines)
#define PIN "0123456789012345678901234567890123456789012="
#define RUNBOOK "summary: Ours.\nplatform: rke2\nstop-on: [api-ready]\nsteps:\n"
#define JOIN "- {do: power-on, node: new}\n- {do: join, node: new}\n"
#define LEAVE "- {do: cordon, node: old}\n- {do: drain, node: old}\n"

static struct site {
	const char *dead_network; /* a node's name, or "" for all */
	const char *refusal;      /* of every Job */
	const char *fingerprint, *applied_to;
	bool has_dns, no_image, filtered, no_route;
	struct fake_job {
		char key[48];
		struct pairs values;
		bool exists;
	} jobs[32];
	size_t job_count;
	struct pool pool;
} site;

static struct window window;
static char directory[] = "/tmp/pitwall-new-machine-XXXXXX";

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
__typeof__(plot_window) __wrap_plot_window;
__typeof__(plot_build_world) __wrap_plot_build_world;
__typeof__(change_of) __real_change_of, __wrap_change_of;
__typeof__(change_apply) __real_change_apply, __wrap_change_apply;
__typeof__(facts_read) __real_facts_read, __wrap_facts_read;

const struct window *
__wrap_plot_window(const struct plot *plot)
{
	return &window;
}

void
__wrap_plot_build_world(const struct plot *plot, struct world *world)
{
	world_init(world, plot->servers, &window);
}

struct change
__wrap_change_of(const struct world *world, const struct effect *effect)
{
	if (effect->kind == EFFECT_START_CANARY && site.job_count < COUNT(site.jobs)) {
		str_set(site.jobs[site.job_count].key, "%s", effect->object);
		site.jobs[site.job_count++].values = pairs_copy(&site.pool, &effect->values);
	}
	if (effect->kind == EFFECT_APPLY)
		site.applied_to =
			pool_str(&site.pool, str_or(pairs_get(&effect->values, "fingerprint"), "anyone"));
	return __real_change_of(world, effect);
}

enum outcome
__wrap_change_apply(struct world *world, const struct change *change, const char **why)
{
	bool starts = change->kind == EFFECT_START_CANARY;

	if (!starts && change->kind != EFFECT_REMOVE_CANARY)
		return __real_change_apply(world, change, why);
	*why = starts ? site.refusal : NULL;
	for (size_t i = 0; !*why && i < site.job_count; i++) {
		if (str_eq(site.jobs[i].key, change->object))
			site.jobs[i].exists = starts;
	}
	return *why ? OUTCOME_FAILED : OUTCOME_DONE;
}

static void
add_pod(struct source_answer *answer, const struct fake_job *job)
{
	struct resource *pod = ADD_FACT(answer, struct resource);
	struct pool *pool = &pod->fact.pool;
	const char *node = pairs_get(&job->values, "node");
	bool is_peer = str_eq(pairs_get(&job->values, "role"), "peer");

	pod->fact.key = pool_str(pool, job->key);
	pod->meta.owner_name = basename(pod->fact.key);
	pairs_add(pool, &pod->fields, "spec.nodeName", node);
	pairs_add(pool, &pod->fields, "status.podIP", "10.42.0.9");
	pairs_add(pool, &pod->fields, "status.message", "cannot reach the peer");
	pairs_add(pool, &pod->fields, "status.phase",
	          site.no_image                                              ? "Pending"
	          : is_peer                                                  ? "Running"
	          : site.dead_network && str_starts(node, site.dead_network) ? "Failed"
	                                                                     : "Succeeded");
}

struct source_answer
__wrap_facts_read(struct world *world, const struct subscription *subscription)
{
	struct source_answer answer = { FEED_LIVE };

	if (strstr(subscription->subject, CANARY_NAME)) {
		for (size_t i = 0; i < site.job_count; i++) {
			if (site.jobs[i].exists)
				add_pod(&answer, &site.jobs[i]);
		}
	} else if (site.has_dns && str_eq(subscription->subject, DNS_SLICES)) {
		struct resource *slice = ADD_FACT(&answer, struct resource);

		slice->fact.key = "kube-system/kube-dns";
		pairs_add(&slice->fact.pool, &slice->fields, "endpoints.0.addresses.0", "10.42.0.2");
	} else if (subscription->source == SOURCE_ADDRESS && site.no_route) {
		facts_fail(&answer, FEED_FAILED, "network is unreachable");
	} else if (subscription->source == SOURCE_ADDRESS && site.filtered) {
		ADD_FACT(&answer, struct reply)->ok = false;
	} else {
		answer = __real_facts_read(world, subscription);
	}

	const struct host *host =
		subscription->source == SOURCE_HOST && answer.facts.len ? (void *)*answer.facts.at : NULL;

	if (host && host->talos && host->talos->maintenance)
		((struct talos_host *)host->talos)->fingerprint = site.fingerprint;
	return answer;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

static void
write_file(const char *name, const char *head, const char *text)
{
	FILE *file = fopen(pool_printf(&site.pool, "%s/%s", directory, name), "w");

	assert_true(file && fprintf(file, "%s%s", head, text) >= 0 && fclose(file) == 0);
}

static void
load(struct window *into, const char *text)
{
	struct err err;

	write_file("window.yaml",
	           "name: tonight\nrke2: {server: 'https://rke2.example.com:9345', token: 'env:T'}\n", text);
	if (window_load(into, pool_printf(&site.pool, "%s/window.yaml", directory), &err) < 0)
		fail_msg("%s", err.text);
}

/* Three servers and two workers, under this window. `steps` are those of the runbook ./own.yaml. */
static struct sim *
begin(const char *text, const char *steps)
{
	pool_fini(&site.pool);
	site = (struct site){ .fingerprint = "first=" };
	write_file("own.yaml", RUNBOOK, str_or(steps, ""));
	window_fini(&window);
	load(&window, text);
	return sim_new("worker");
}

/* Each Job that was asked for, as "role node". */
static const char *
jobs(void)
{
	const char *text = "";

	for (size_t i = 0; i < site.job_count; i++)
		text = pool_printf(&site.pool, "%s%s%s %s", text, i ? ", " : "",
		                   pairs_get(&site.jobs[i].values, "role"),
		                   pairs_get(&site.jobs[i].values, "node"));
	return text;
}

static bool
jobs_are_gone(void)
{
	for (size_t i = 0; i < site.job_count; i++) {
		if (site.jobs[i].exists)
			return false;
	}
	return true;
}

/* Returns the latest record of this type about this action. There must be one. */
static const struct record *
recorded(const struct sim *sim, enum record_type type, const char *action)
{
	const struct record *found = NULL;

	EACH (record, &sim->journal) {
		if (record->type == type && str_eq(record_text(record, FIELD_ACTION), action))
			found = record;
	}
	assert_non_null(found);
	return found;
}

/* All that the next step's dialog says. */
static const char *
dialog(struct sim *sim)
{
	const char *text = "";

	expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
	for (size_t i = 0; i < sim_view(sim)->proposal.line_count; i++)
		text = pool_printf(&site.pool, "%s%s\n", text, sim_view(sim)->proposal.lines[i].text);
	return text;
}

static void
test_a_dead_pod_network_stops_every_kind_of_join(void **state)
{
	static const struct {
		const char *window, *steps, *node;
	} cases[] = {
		{ WORKER, NULL, "worker-3" },
		{ TAKEOVER, NULL, "worker-1" },
		{ DEAD_SERVER, NULL, "server-7" },
		{ TALOS("talos-rename", PAIR), NULL, "worker-3" },
		{ ONE("./own.yaml", PAIR), JOIN LEAVE, "worker-3" },
		{ ONE("./own.yaml", NEW("worker-3", "23", "")), JOIN, "worker-3" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = begin(cases[i].window, cases[i].steps);

		site.dead_network = cases[i].node;
		expect_in(sim_run_to(sim, NULL), "cannot reach the peer");
		expect(core_run(sim->core)->latest->stop.implicates_new && jobs_are_gone());
		expect(window.replacements.at->takeover || !strstr(sim_trace(sim), "evict"));

		site.dead_network = NULL;
		expect_ok(sim_resume(sim));
		expect_ok(sim_run_to(sim, NULL));
		expect_in(record_text(recorded(sim, RECORD_END, "run-canary"), FIELD_REASON),
		          "reached a pod on");
		sim_free(sim);
	}
}

static void
test_a_site_that_cannot_run_the_canary_is_refused_untouched(void **state)
{
	static const char *const windows[] = { WORKER, TAKEOVER, DEAD_SERVER, TALOS("talos-rename", PAIR) };

	for (size_t i = 0; i < COUNT(windows); i++) {
		struct sim *sim = begin(windows[i], NULL);

		site.dead_network = "";
		expect_in(sim_run_to(sim, NULL), "NetworkPolicy is the cause, allow this or set "
		                                 "canary.namespace, or set 'canary: false'");
		site.refusal = pool_printf(&site.pool, "denied by a policy %0300d", 0);
		expect_in(sim_run_to(sim, NULL), "is admitted, or set 'canary: false'");
		expect_trace("");
		expect(jobs_are_gone() && core_run(sim->core)->replacements.at->state == PROGRESS_AHEAD);

		site.dead_network = site.refusal = NULL;
		expect_ok(sim_run_to(sim, NULL));
		sim_free(sim);
	}
}

static void
test_a_power_on_by_name_has_the_control_run_first(void **state)
{
	struct sim *sim = begin(ONE("rke2-server", OLD("server-1", "") ", " NEW("server-7", "17", "")), NULL);

	site.dead_network = "";
	expect_in(sim_do(sim, "power-on", "server-7", NULL), "the canary fails on existing nodes");
	expect_machine("server-7", "off");
	expect_ok(sim_do(sim, "waive", "server-7", "canary"));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_slow_control_run_does_not_spend_the_time_of_its_action(void **state)
{
	struct sim *sim = begin("timeouts: {power-on: 30s}\n" WORKER, NULL);

	site.no_image = true;
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 100);
	expect_trace("");
	site.no_image = false;
	expect_ok(sim_settle(sim));
	expect_trace("power-on worker-3");
	sim_free(sim);
}

static void
test_an_interrupted_control_run_is_cleared_and_repeated(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	site.no_image = true;
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 10);
	sim_restart(sim, false);
	site.no_image = false;
	sim_wait(sim, 30);
	expect(!jobs_are_gone());
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect(jobs_are_gone());
	sim_free(sim);
}

static void
test_a_trial_ends_though_pitwall_is_killed_after_every_change(void **state)
{
	struct sim *sim = begin(ONE("rke2-capacity-proof", NEW("worker-3", "23", "")), NULL);

	for (int kills = 0; run_current(core_run(sim->core)); kills++) {
		uint64_t sent = core_run(sim->core)->last_effect_id;

		expect(kills < 20);
		expect_ok(sim_resume(sim));
		sim_start_step(sim);
		for (int i = 0; i < 100 && sent == core_run(sim->core)->last_effect_id; i++)
			sim_tick(sim, 100);
		sim_restart(sim, false);
		sim_wait(sim, 3);
	}
	expect(site.job_count == 4 && jobs_are_gone());
	sim_free(sim);
}

static void
test_the_control_run_comes_once_and_avoids_the_old_node(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	site.has_dns = true;
	site.dead_network = "worker-1";
	expect_in(dialog(sim), "First the canary must pass on existing nodes");
	expect_ok(sim_run_to(sim, NULL));
	expect(site.job_count == 4 && !strstr(jobs(), "worker-1") && str_ends(jobs(), "canary worker-3"));
	expect(!str_eq(pairs_get(&site.jobs[0].values, "node"), pairs_get(&site.jobs[1].values, "node")));
	expect_in(pairs_get(&site.jobs[1].values, "service"), "kubernetes.default");
	expect_in(pairs_get(&site.jobs[3].values, "service"), "kubernetes.default");
	sim_free(sim);
}

static void
test_without_cluster_dns_only_a_named_service_is_tried(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	expect_ok(sim_run_to(sim, NULL));
	expect(!pairs_get(&site.jobs[1].values, "service") && !pairs_get(&site.jobs[3].values, "service"));
	sim_free(sim);

	sim = begin("canary: {service: 'web.shop:80'}\n" WORKER, NULL);
	expect_ok(sim_run_to(sim, NULL));
	expect_in(pairs_get(&site.jobs[3].values, "service"), "web.shop");
	sim_free(sim);
}

static void
test_the_canary_can_be_turned_off(void **state)
{
	struct sim *sim = begin("canary: false\n" ONE("./own.yaml", PAIR), JOIN LEAVE);

	expect_ok(sim_run_to(sim, NULL));
	expect(!site.job_count);
	sim_free(sim);
}

/* With `canary: false` the journal is that of a release in which the canary was off unless asked for. */
static void
test_a_replacement_that_began_without_the_canary_goes_on(void **state)
{
	static const struct {
		const char *window, *next, *shape;
		int drain_step;
		size_t jobs;
	} cases[] = {
		{ WORKER, "join", "41f7d88d658b6bfb", 12, 4 },
		{ WORKER, "drain", "41f7d88d658b6bfb", 12, 0 },
		{ ONE("./own.yaml", PAIR), "cordon", "a8218b6c6f36591d", 4, 2 },
		{ ONE("./own.yaml", PAIR), "drain", "a8218b6c6f36591d", 4, 0 },
	};

	for (size_t i = 0; i < 2 * COUNT(cases); i++) {
		const char *text = cases[i / 2].window;
		char off[LINE_SIZE];
		struct window upgraded;

		str_set(off, "canary: false\n%s", text);

		struct sim *sim = begin(off, JOIN LEAVE);

		expect_ok(sim_run_to(sim, cases[i / 2].next));
		expect_in(core_run(sim->core)->latest->shape, cases[i / 2].shape);
		load(&upgraded, text);
		sim->window = &upgraded;
		sim_restart(sim, true);
		sim_wait(sim, 3);
		if (i % 2) {
			expect_ok(sim_roll_back(sim));
			expect_ok(amiss_when_rolled_back(sim));
		} else {
			expect_ok(sim_resume(sim));
			expect_ok(sim_run_to(sim, NULL));
			expect(record_number(recorded(sim, RECORD_START, "drain"), FIELD_STEP, 0) ==
			       cases[i / 2].drain_step);
		}
		expect(site.job_count == (i % 2 ? 0 : cases[i / 2].jobs));
		sim_free(sim);
		window_fini(&upgraded);
	}
}

static void
test_node_ready_needs_the_boot_that_followed_a_power_cycle(void **state)
{
	for (int by_hand = 0; by_hand < 2; by_hand++) {
		struct sim *sim = begin(ONE("./own.yaml", OLD("worker-1", "")),
		                        LEAVE "- {do: power-off, node: old}\n- {do: power-on, node: old}\n"
		                              "- {await: [node-ready], node: old}\n");
		int m = machine("worker-1");

		expect_ok(sim_run_to(sim, "power-on"));
		/* Nothing but the journal can then tell which boot the Node reports. */
		world_set_faults(sim->world, m, FAULT_SSH);
		sim->world->machines[m].enabled = false;
		if (by_hand)
			world_switch_power(sim->world, m, true);
		expect_ok(sim_start_step(sim));
		for (int i = 0; i < 20; i++) {
			sim->world->nodes[m].ready = ANSWER_YES;
			sim->world->machines[m].heartbeat_ms = sim->world->now_ms;
			sim_wait(sim, 1);
		}
		expect_in(sim_view(sim)->banner.headline, "has not reported since the machine booted");
		sim->world->machines[m].enabled = true;
		world_start_unit(sim->world, m);
		expect_ok(sim_run_to(sim, NULL));
		sim_free(sim);
	}
}

static void
test_an_apply_goes_only_to_the_certificate_that_was_confirmed(void **state)
{
	struct sim *sim = begin(TALOS("talos-rename", PAIR), NULL);
	struct request request = { .kind = REQUEST_CONFIRM,
		                   .text = "worker-3",
		                   .consents = ~(unsigned)CONSENT_FINGERPRINT };

	expect_in(core_fingerprint_ahead(sim->core, false), "worker-3");
	expect_ok(sim_run_to(sim, "apply"));
	expect_in(dialog(sim), "first=");
	request.id = sim_view(sim)->proposal.id;
	expect(sim_request(sim, &request) != 0);
	expect_in(sim_refusal(sim), "not agreed to: Its console shows first=");

	expect_ok(sim_confirm(sim));
	site.fingerprint = "second=";
	expect_in(sim_settle(sim), "second=, which nobody has confirmed");
	expect(!site.applied_to);

	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, "cordon"));
	expect(str_eq(site.applied_to, "second=") && !core_fingerprint_ahead(sim->core, true));
	sim_free(sim);
}

static void
test_a_window_that_settles_the_fingerprint_is_not_asked(void **state)
{
	static const struct pair cases[] = {
		{ TALOS("talos-add", NEW("worker-3", "23", ", fingerprint: " PIN)), PIN },
		{ TALOS("talos-add", NEW("worker-3", "23", ", fingerprint: none")), "anyone" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = begin(cases[i].key, NULL);

		expect(!core_fingerprint_ahead(sim->core, true));
		expect_ok(sim_run_to(sim, NULL));
		expect(!(record_consents(recorded(sim, RECORD_START, "apply")) & CONSENT_FINGERPRINT));
		expect_in(site.applied_to, cases[i].value);
		sim_free(sim);
	}
}

static void
test_silence_is_proof_only_where_the_old_machine_was_heard(void **state)
{
	for (int i = 0; i < 3; i++) {
		struct sim *sim = begin(TAKEOVER, NULL);

		site.filtered = i == 1;
		site.no_route = i == 2;
		sim_wait(sim, 3);
		expect_ok(sim_run_to(sim, "power-on"));
		sim_restart(sim, true);
		sim_wait(sim, 3);
		expect_ok(sim_resume(sim));
		expect(!strstr(dialog(sim), "unproven that 192.0.2.21 is free") == !i);
		expect_ok(sim_run_to(sim, NULL));
		expect(!strstr(str_or(record_text(recorded(sim, RECORD_END, "power-on"), FIELD_REASON), ""),
		               "unproven") == !i);
		sim_free(sim);
	}
}

static int
set_up(void **state)
{
	/* Or a runbook of the user's own would stand in for a shipped one. */
	return mkdtemp(directory) ? setenv("XDG_CONFIG_HOME", directory, 1) : -1;
}

static int
tear_down(void **state)
{
	unlink(pool_printf(&site.pool, "%s/own.yaml", directory));
	unlink(pool_printf(&site.pool, "%s/window.yaml", directory));
	pool_fini(&site.pool);
	window_fini(&window);
	return rmdir(directory);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_dead_pod_network_stops_every_kind_of_join),
		cmocka_unit_test(test_a_site_that_cannot_run_the_canary_is_refused_untouched),
		cmocka_unit_test(test_a_power_on_by_name_has_the_control_run_first),
		cmocka_unit_test(test_a_slow_control_run_does_not_spend_the_time_of_its_action),
		cmocka_unit_test(test_an_interrupted_control_run_is_cleared_and_repeated),
		cmocka_unit_test(test_a_trial_ends_though_pitwall_is_killed_after_every_change),
		cmocka_unit_test(test_the_control_run_comes_once_and_avoids_the_old_node),
		cmocka_unit_test(test_without_cluster_dns_only_a_named_service_is_tried),
		cmocka_unit_test(test_the_canary_can_be_turned_off),
		cmocka_unit_test(test_a_replacement_that_began_without_the_canary_goes_on),
		cmocka_unit_test(test_node_ready_needs_the_boot_that_followed_a_power_cycle),
		cmocka_unit_test(test_an_apply_goes_only_to_the_certificate_that_was_confirmed),
		cmocka_unit_test(test_a_window_that_settles_the_fingerprint_is_not_asked),
		cmocka_unit_test(test_silence_is_proof_only_where_the_old_machine_was_heard),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
