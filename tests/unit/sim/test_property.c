/*
 * Random sequences of requests, faults and restarts, each from a state deep inside some runbook or
 * rollback. rules.c checks every change. SEQUENCES of them run, from FIRST on; SEED replays one, aloud.
 */
#include <stdio.h>

#include "core/actions/successor.h"
#include "tests/unit/sim/expect.h"

enum {
	EVENTS = 20,
	SAMPLE = 200,
};

/* The safeguard that the linker takes out of the core, to show that the oracle misses it. */
static enum safeguard {
	NONE,
	QUORUM_GATE,
	SUCCESSOR_WAIT,
} removed;

/* The linker puts these between the core and its own functions. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(gate_check) __real_gate_check, __wrap_gate_check;

enum verdict
__wrap_gate_check(const struct gate *gate, const struct context *context, const struct machine *machine,
                  struct reason *why)
{
	if (removed == QUORUM_GATE && str_eq(gate->name, "etcd-quorum"))
		return because(why, MET, "unguarded");
	return __real_gate_check(gate, context, machine, why);
}

__typeof__(pod_awaits_successor) __real_pod_awaits_successor, __wrap_pod_awaits_successor;

const char *
__wrap_pod_awaits_successor(const struct action_context *act, const struct pod *pod)
{
	return removed == SUCCESSOR_WAIT ? NULL : __real_pod_awaits_successor(act, pod);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static VEC(struct sim *) originals;
static struct checkpoints starts;

/* Plays a scenario until it ends or its new machine's fault stops it, and then back. */
static void
collect_starts(const char *scenario, const char *until, unsigned fault)
{
	struct sim *sim = sim_new(scenario);

	EACH_MACHINE (m, sim->cluster) {
		if (sim->cluster->machines[m].is_new)
			cluster_set_faults(sim->cluster, m, fault);
	}
	sim_collect(sim, &starts);
	while (!sim_run_to(sim, until) && !until && run_current(core_run(sim->core)))
		continue;
	sim_roll_back(sim);
	expect(sim->journal.len);
	*vec_add(&originals) = sim;
}

/* Fails a try at `action`, past the point of no return, rolls it back, and then fails a second one. */
static void
collect_second_try(const char *scenario, const char *action)
{
	struct sim *sim = sim_at(scenario, action);
	int successor = sim->cluster->machine_count - 1;

	cluster_set_faults(sim->cluster, successor, FAULT_NOT_READY);
	sim_wait(sim, 35);
	for (int tries = 0; tries < 2; tries++) {
		expect(sim_run_to(sim, NULL) != NULL);
		expect_ok(sim_roll_back(sim));
		cluster_rebuild(sim->cluster, successor);
		sim_collect(sim, &starts);
	}
	*vec_add(&originals) = sim;
}

static int
set_up(void **state)
{
	for (const struct scenario *scenario = scenarios; scenario < scenarios + scenario_count; scenario++) {
		collect_starts(scenario->name, NULL, 0);
		if (scenario_point_of_no_return(scenario))
			collect_starts(scenario->name, scenario_point_of_no_return(scenario), 0);
	}
	collect_starts("server", NULL, FAULT_LEARNER);
	collect_starts("server-takeover", NULL, FAULT_LEARNER);
	collect_starts("server", NULL, FAULT_CSI);
	collect_starts("worker", NULL, FAULT_APPS);
	collect_starts("replicas", NULL, FAULT_APPS);
	collect_starts("tolerant-volume", "power-off", 0);
	collect_second_try("rancher-takeover", "join");
	collect_second_try("server-takeover", "join");
	collect_second_try("talos-worker", "delete-node");
	return 0;
}

static int
tear_down(void **state)
{
	EACH (sim, &originals)
		sim_free(*sim);
	vec_fini(&originals);
	vec_fini(&starts);
	return 0;
}

/* More often than not, one that the window names. */
static int
any_machine(struct sim *sim)
{
	const struct replacement *replacement =
		&sim->window->replacements.at[sim_random(sim, (int)sim->window->replacements.len)];
	int count = sim->cluster->machine_count, pick = sim_random(sim, 3);

	if (pick == 0 && replacement->old.name)
		return cluster_find(sim->cluster, replacement->old.name);
	return pick == 1 ? count - 1 : sim_random(sim, count);
}

static void
pass_time(struct sim *sim)
{
	for (int ticks = 1 + sim_random(sim, 2); ticks--;)
		sim_tick(sim, sim_random(sim, 4) ? SECONDS(1) : sim_random(sim, 300));
}

/* As when the operator's laptop sleeps. Every fact goes stale. */
static void
stall(struct sim *sim)
{
	sim_log(sim, "pitwall stalls");
	for (int seconds = sim_random(sim, 40); seconds--;)
		cluster_step(sim->cluster, SECONDS(1));
	sim_tick(sim, 1);
}

static void
confirm(struct sim *sim)
{
	sim_confirm(sim);
}

/* Usually at once; otherwise the dialog stays open while the cluster moves on. */
static void
propose(struct sim *sim, enum request_kind kind, const char *verb, const char *node, const char *text)
{
	if (!sim_propose(sim, kind, verb, node, text) && sim_random(sim, 8) && !sim_confirm(sim))
		pass_time(sim);
}

static void
next_step(struct sim *sim)
{
	const struct progress *latest = core_run(sim->core)->latest;
	bool back = latest && latest->state == PROGRESS_ROLLING_BACK;

	if (run_active(core_run(sim->core)))
		pass_time(sim);
	else
		propose(sim, back ? REQUEST_ROLLBACK : REQUEST_NEXT, NULL, NULL, NULL);
}

static void
roll_back(struct sim *sim)
{
	propose(sim, REQUEST_ROLLBACK, NULL, NULL, sim_random(sim, 2) ? "new" : NULL);
}

static void
run_on(struct sim *sim)
{
	propose(sim, REQUEST_VERB, sim_random(sim, 2) ? "run" : "run-all", NULL, NULL);
}

static void
any_verb(struct sim *sim)
{
	static const char *const gates[] = { "etcd-health", "etcd-quorum",   "etcd-snapshot", "pods-healthy",
		                             "node-ready",  "api-ready",     "old-vms",       "volumes",
		                             "workloads",   "drain-forecast" };
	struct verb verb;
	int count = 0;

	while (verb_at((size_t)count, &verb))
		count++;
	verb_at((size_t)sim_random(sim, count), &verb);

	const char *gate = gates[sim_random(sim, COUNT(gates))];

	propose(sim, REQUEST_VERB, verb.name, sim->cluster->machines[any_machine(sim)].label,
	        verb.argument ? gate : NULL);
}

static void
go_for_a_vote(struct sim *sim)
{
	static const char *const verbs[] = { "power-off", "remove-member", "delete-node",
		                             "drain",     "reboot",        "power-cycle" };
	const char *verb = verbs[sim_random(sim, COUNT(verbs))];

	propose(sim, REQUEST_VERB, verb, sim->cluster->machines[any_machine(sim)].label, NULL);
}

static void
waive_health(struct sim *sim)
{
	propose(sim, REQUEST_VERB, "waive", NULL, "etcd-health");
}

static void
halt(struct sim *sim)
{
	sim_propose(sim, sim_random(sim, 3) ? REQUEST_HALT : REQUEST_CANCEL, NULL, NULL, NULL);
}

static void
confirm_blindly(struct sim *sim)
{
	struct request request = { REQUEST_CONFIRM, .id = 2 * (uint64_t)sim_random(sim, 1000),
		                   .consents = ~0U };

	if (!sim_request(sim, &request))
		rules_broken(sim, "consent: a confirmation with the wrong ID was accepted");
}

static void
restart(struct sim *sim)
{
	sim_restart(sim, sim_random(sim, 2));
	pass_time(sim);
}

static void
set_faults(struct sim *sim, int m, unsigned faults)
{
	sim_log(sim, "%s now has faults %#x", sim->cluster->machines[m].label, faults);
	cluster_set_faults(sim->cluster, m, faults);
}

static void
break_machine(struct sim *sim)
{
	int m = any_machine(sim);

	set_faults(sim, m, sim->cluster->machines[m].faults | 1U << sim_random(sim, FAULT_KINDS));
}

static void
break_member(struct sim *sim)
{
	int m = sim_random(sim, 3);

	set_faults(sim, m, sim->cluster->machines[m].faults | (sim_random(sim, 2) ? FAULT_ETCD : FAULT_HUNG));
}

static void
mend_machine(struct sim *sim)
{
	set_faults(sim, any_machine(sim), 0);
}

static void
switch_power(struct sim *sim)
{
	int m = any_machine(sim);
	const struct fake_machine *machine = &sim->cluster->machines[m];

	/* Where a person's word is all there is, pitwall has to take it. */
	if (sim->window->replacements.at[0].old.power == POWER_MANUAL)
		return;
	sim_log(sim, "someone powers %s %s", machine->label, machine->on ? "off" : "on");
	cluster_switch_power(sim->cluster, m, !machine->on);
}

static void
switch_cordon(struct sim *sim)
{
	int m = any_machine(sim);
	const struct fake_node *node = &sim->cluster->nodes[m];

	sim_log(sim, "someone %s %s", node->cordon ? "uncordons" : "cordons",
	        sim->cluster->machines[m].label);
	cluster_set_cordon(sim->cluster, m, node->uid && !node->cordon);
}

static void
switch_api(struct sim *sim)
{
	sim->cluster->api_frozen = !sim->cluster->api_frozen;
	sim_log(sim, "the API %s", sim->cluster->api_frozen ? "freezes" : "thaws");
}

static void
switch_image(struct sim *sim)
{
	enum app app = (enum app)sim_random(sim, APP_COUNT);

	while (!sim->cluster->apps[app].deployed || app == APP_CNI)
		app = (app + 1) % APP_COUNT;
	sim->cluster->apps[app].cannot_start = !sim->cluster->apps[app].cannot_start;
	sim_log(sim, "the image of %s is %s", apps[app].name,
	        sim->cluster->apps[app].cannot_start ? "gone" : "back");
}

static void
deploy(struct sim *sim)
{
	enum app app = (enum app)sim_random(sim, APP_COUNT);
	int m = any_machine(sim);

	if (sim->cluster->apps[app].deployed || sim->cluster->nodes[m].ready != ANSWER_YES ||
	    sim->cluster->nodes[m].cordon)
		return;
	sim_log(sim, "someone deploys %s on %s", apps[app].name, sim->cluster->machines[m].label);
	pods_deploy(sim->cluster, app, m);
	pass_time(sim);
}

static void
switch_alertmanager(struct sim *sim)
{
	struct fake_alertmanager *manager = &sim->cluster->alertmanager;

	if (manager->alerts[0].starts_ms || sim_random(sim, 2))
		manager->down = !manager->down;
	else
		alertmanager_fire(sim->cluster, "Down", "critical",
		                  sim->cluster->machines[any_machine(sim)].name);
	sim_log(sim, "Alertmanager is %s, with an alert for '%s'", manager->down ? "down" : "up",
	        manager->alerts[0].node);
}

static void
switch_disk(struct sim *sim)
{
	sim_fill_disk(sim, !sim->disk_full);
}

static void
rival_takes_lease(struct sim *sim)
{
	struct subscription subscription = { SOURCE_LEASE };
	struct pair values[] = { { "holder", "rival" }, { "operator", "rival@laptop" } };

	subscription.values = (struct pairs){ values, COUNT(values) };
	sim_log(sim, "a second operator tries for the Lease");

	struct source_answer answer = facts_read(sim->cluster, &subscription);

	EACH (fact, &answer.facts)
		fact_free(*fact);
	vec_fini(&answer.facts);
}

static const struct {
	void (*happen)(struct sim *sim);
	int weight;
} events[] = {
	{ pass_time, 50 },
	{ next_step, 44 },
	{ any_verb, 22 },
	{ go_for_a_vote, 14 },
	{ roll_back, 10 },
	{ run_on, 10 },
	{ confirm, 14 },
	{ waive_health, 4 },
	{ halt, 4 },
	{ restart, 4 },
	{ stall, 2 },
	{ confirm_blindly, 1 },
	{ break_machine, 7 },
	{ break_member, 4 },
	{ mend_machine, 6 },
	{ switch_power, 4 },
	{ switch_cordon, 3 },
	{ switch_api, 1 },
	{ switch_disk, 1 },
	{ rival_takes_lease, 2 },
	{ switch_image, 4 },
	{ deploy, 5 },
	{ switch_alertmanager, 2 },
};

static void
any_event(struct sim *sim)
{
	int total = 0;
	size_t i = 0;

	for (size_t j = 0; j < COUNT(events); j++)
		total += events[j].weight;
	for (int pick = sim_random(sim, total); pick >= events[i].weight; i++)
		pick -= events[i].weight;
	events[i].happen(sim);
}

/* pitwall never starts a machine that it may have reset. Only a person can, and so show that it was not. */
static bool
hides_a_lost_reset(const struct sim *sim, int m)
{
	const struct progress *latest = core_run(sim->core)->latest;
	const struct fake_machine *machine = &sim->cluster->machines[m];

	return sim->cluster->talos && latest && latest->old.expect.service == EXPECT_EITHER &&
	       str_eq(latest->replacement->old.name, machine->label) && !is_past_return(sim);
}

/* Someone's power cut can pass for a reset whose reply was lost. pitwall must then have said so,
 * or a person have adopted the step. */
static bool
took_a_power_cut_for_the_reset(const struct sim *sim)
{
	EACH (record, &sim->journal) {
		if (str_eq(record_text(record, FIELD_ACTION), "reset") &&
		    str_starts(record_text(record, FIELD_MACHINE), "old/") &&
		    (record->type == RECORD_PASS ||
		     strstr(str_or(record_text(record, FIELD_REASON), ""), "only its power-off suggests")))
			return true;
	}
	return false;
}

/* A machine that was booted unwiped has joined with no join sent. That is for a person to settle. */
static void
expel_if_unasked(struct sim *sim, int m)
{
	const struct progress *latest = core_run(sim->core)->latest;
	struct fake_machine *machine = &sim->cluster->machines[m];

	if (!latest || !machine->is_new || latest->successor.expect.service != EXPECT_NO ||
	    latest->successor.identity.host_key || sim->window->replacements.len > 1 ||
	    (machine->membership != VOTER && machine->membership != LEARNER) ||
	    !cluster_remove_member(sim->cluster, m))
		return;
	sim_log(sim, "someone takes %s out by hand", machine->label);
	cluster_switch_power(sim->cluster, m, false);
	sim->cluster->nodes[m].deleting = sim->cluster->nodes[m].uid;
}

static void
mend_everything(struct sim *sim)
{
	struct fake_cluster *cluster = sim->cluster;

	sim_log(sim, "everything is mended");
	sim->network = (struct network){ 0 };
	sim_fill_disk(sim, false);
	cluster->api_frozen = false;
	EACH_APP (app, cluster)
		cluster->apps[app].cannot_start = false;
	/* No drain can move a pod that has a local volume, or has one and tolerates everything, so a person
	 * has to. */
	pods_uninstall(cluster, APP_METRICS);
	pods_uninstall(cluster, APP_PROMETHEUS);
	cluster->alertmanager = (struct fake_alertmanager){ 0 };
	sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL);
	EACH_MACHINE (m, cluster) {
		bool named = cluster->machines[m].is_new, dead = false;

		EACH (replacement, &sim->window->replacements) {
			named |= str_eq(replacement->old.name, cluster->machines[m].name) &&
			         replacement->old.power != POWER_NONE;
			dead |= str_eq(replacement->old.name, cluster->machines[m].label) &&
			        replacement->old.dead;
		}
		cluster_set_faults(cluster, m, dead ? FAULT_HUNG : 0);
		if (!named || hides_a_lost_reset(sim, m))
			cluster_switch_power(cluster, m, true);
	}
	for (int i = 0; i < 5; i++) {
		sim_tick(sim, SECONDS(4));
		if (i == 2)
			expel_if_unasked(sim, cluster->machine_count - 1);
	}
}

/* Whatever has happened, once the faults are mended the rollback goes through and the old node serves. */
static void
recover(struct sim *sim)
{
	const struct progress *latest = core_run(sim->core)->latest;
	const char *refusal = NULL;

	mend_everything(sim);
	if (!progress_is_open(latest) || sim->window->replacements.len > 1)
		return;
	for (int tries = 0; tries < 4 && progress_is_open(latest); tries++) {
		refusal = sim_roll_back(sim);
		sim_wait(sim, 4);
	}

	const struct machine_spec *old = &latest->replacement->old;

	if (is_past_return(sim) || old->dead || took_a_power_cut_for_the_reset(sim))
		return;
	if (progress_is_open(latest))
		rules_broken(sim, "rescue: the rollback does not end: %s", str_or(refusal, "it never began"));
	EACH_POD (pod, sim->cluster) {
		if (pod->released && !pod->deleting)
			rules_broken(sim, "rescue: after the rollback %s is outside its ReplicaSet",
			             pod->name);
	}
	if (!old->name)
		return;

	struct description found = cluster_describe(sim->cluster, cluster_find(sim->cluster, old->name));

	bool ours = sim->cluster->nodes[cluster_find(sim->cluster, old->name)].cordon == CORDONED_BY_PITWALL;

	if (!str_starts(found.text, "ready") || (ours && !latest->old.identity.found_cordoned) ||
	    strstr(found.text, "out of service") || strstr(found.text, "unlabelled") ||
	    strstr(found.text, "excluded"))
		rules_broken(sim, "rescue: after the rollback %s is %s", old->name, found.text);
}

static struct sim *
play(uint64_t seed, bool quiet)
{
	struct sim dice = { .random = seed };
	struct sim *sim = sim_restore(&starts.at[sim_random(&dice, (int)starts.len)], quiet);

	sim->random = dice.random;
	sim_tick(sim, sim_random(sim, 3000));
	if (sim_random(sim, 3))
		sim->network = (struct network){ sim_random(sim, 2500), sim_random(sim, 2000),
			                         sim_random(sim, 2000), sim_random(sim, 40) };
	if (sim_random(sim, 4))
		sim_resume(sim);
	if (!sim_random(sim, 4))
		break_member(sim);
	for (int i = 0; i < EVENTS && !*sim->violation; i++)
		any_event(sim);
	/* No event here adds or removes a member, so any ambiguity is only reads that crossed. */
	EACH (record, &sim->journal) {
		if (record->type == RECORD_STOP && str_starts(record_text(record, FIELD_REASON), "ambiguous"))
			rules_broken(sim, "false stop: %s", record_text(record, FIELD_REASON));
	}
	if (!*sim->violation)
		recover(sim);
	return sim;
}

static uint64_t
setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

/* The first seed in the range that breaks a rule, or 0. */
static uint64_t
search(uint64_t first, uint64_t count)
{
	size_t changes = 0;
	uint64_t found = 0;

	for (uint64_t seed = first; seed < first + count; seed++) {
		struct sim *sim = play(seed, true);
		bool broken = *sim->violation;

		if (broken && !removed)
			printf("SEED=%llu breaks %s\n", (unsigned long long)seed, sim->violation);
		found = found || !broken ? found : seed;
		changes += sim->checked;
		sim_free(sim);
		if (broken && removed)
			return seed;
	}
	printf("%llu sequences sent %zu changes\n", (unsigned long long)count, changes);
	return found;
}

static void
test_no_sequence_breaks_a_safety_rule(void **state)
{
	uint64_t seed = getenv("SEED") ? setting("SEED", 0)
	                               : search(setting("FIRST", 1), setting("SEQUENCES", SAMPLE));

	if (!seed)
		return;

	struct sim *sim = play(seed, false);

	printf("%s\nSEED=%llu replays this\n", buf_text(&sim->transcript), (unsigned long long)seed);
	fflush(stdout);
	assert_string_equal(sim->violation, "");
	sim_free(sim);
}

static void
expect_failure_without(enum safeguard safeguard, const char *rule)
{
	removed = safeguard;

	uint64_t seed = search(1, 100 * (uint64_t)SAMPLE);
	struct sim *sim = play(seed, true);

	removed = NONE;
	printf("without the safeguard, seed %llu breaks %s\n", (unsigned long long)seed, sim->violation);
	assert_non_null(strstr(sim->violation, rule));
	sim_free(sim);
	sim = play(seed, true);
	assert_string_equal(sim->violation, "");
	sim_free(sim);
}

static void
test_the_property_fails_without_the_quorum_guard(void **state)
{
	expect_failure_without(QUORUM_GATE, "quorum: ");
}

static void
test_the_property_fails_without_the_wait_for_a_successor(void **state)
{
	expect_failure_without(SUCCESSOR_WAIT, "the last ready pod of its workload");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_sequence_breaks_a_safety_rule),
		cmocka_unit_test(test_the_property_fails_without_the_quorum_guard),
		cmocka_unit_test(test_the_property_fails_without_the_wait_for_a_successor),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
