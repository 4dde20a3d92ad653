#include "tests/unit/sim/scripted.h"

#include <stdio.h>
#include <unistd.h>

struct site site;
struct window window;
static char directory[] = "/tmp/pitwall-scripted-XXXXXX";

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
__typeof__(scenario_window) __wrap_scenario_window;
__typeof__(scenario_build_cluster) __wrap_scenario_build_cluster;
__typeof__(change_of) __real_change_of, __wrap_change_of;
__typeof__(change_apply) __real_change_apply, __wrap_change_apply;
__typeof__(facts_read) __real_facts_read, __wrap_facts_read;

const struct window *
__wrap_scenario_window(const struct scenario *scenario)
{
	return &window;
}

void
__wrap_scenario_build_cluster(const struct scenario *scenario, struct fake_cluster *cluster)
{
	cluster_init(cluster, scenario->servers, &window);
}

struct change
__wrap_change_of(const struct fake_cluster *cluster, const struct effect *effect)
{
	if (effect->kind == EFFECT_START_CANARY && site.job_count < COUNT(site.jobs)) {
		str_set(site.jobs[site.job_count].key, "%s", effect->object);
		site.jobs[site.job_count++].values = pairs_copy(&site.pool, &effect->values);
	}
	if (effect->kind == EFFECT_APPLY)
		site.applied_to =
			pool_str(&site.pool, str_or(pairs_get(&effect->values, "fingerprint"), "anyone"));
	return __real_change_of(cluster, effect);
}

enum outcome
__wrap_change_apply(struct fake_cluster *cluster, const struct change *change, const char **why)
{
	bool starts = change->kind == EFFECT_START_CANARY;

	if (!starts && change->kind != EFFECT_REMOVE_CANARY)
		return __real_change_apply(cluster, change, why);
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
__wrap_facts_read(struct fake_cluster *cluster, const struct subscription *subscription)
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
		answer = __real_facts_read(cluster, subscription);
	}

	const struct host *host =
		subscription->source == SOURCE_HOST && answer.facts.len ? (void *)*answer.facts.at : NULL;

	if (host && host->talos && host->talos->maintenance)
		((struct talos_host *)host->talos)->fingerprint = site.fingerprint;
	if (answer.facts.len && site.amend)
		site.amend(subscription, &answer);
	return answer;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

static void
write_file(const char *name, const char *head, const char *text)
{
	FILE *file = fopen(pool_printf(&site.pool, "%s/%s", directory, name), "w");

	assert_true(file && fprintf(file, "%s%s", head, text) >= 0 && fclose(file) == 0);
}

void
load(struct window *into, const char *text)
{
	struct err err;

	write_file("window.yaml",
	           "name: tonight\nrke2: {server: 'https://rke2.example.com:9345', token: 'env:T'}\n", text);
	if (window_load(into, pool_printf(&site.pool, "%s/window.yaml", directory), &err) < 0)
		fail_msg("%s", err.text);
}

struct sim *
begin(const char *text, const char *steps)
{
	pool_fini(&site.pool);
	site = (struct site){ .fingerprint = "first=" };
	write_file("own.yaml", RUNBOOK, str_or(steps, ""));
	window_fini(&window);
	load(&window, text);
	return sim_new("worker");
}

const struct record *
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

const char *
dialog(struct sim *sim)
{
	expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
	return pool_str(&site.pool, sim_dialog(sim));
}

int
scripted_set_up(void **state)
{
	/* Or a runbook of the user's own would stand in for a shipped one. */
	return mkdtemp(directory) ? setenv("XDG_CONFIG_HOME", directory, 1) : -1;
}

int
scripted_tear_down(void **state)
{
	unlink(pool_printf(&site.pool, "%s/own.yaml", directory));
	unlink(pool_printf(&site.pool, "%s/window.yaml", directory));
	pool_fini(&site.pool);
	window_fini(&window);
	return rmdir(directory);
}
