/* Rows that say what a drain will do to one pod, and the means to set them up. */
#pragma once

#include "core/cluster/workloads.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/outlook_stage.h"

#define APP "Deployment/shop/app"
#define DB "StatefulSet/shop/db"
#define WORKLOAD(name) ((struct workload *)workload_find(stage_context(s), name))
#define CORDON(name) (NODE(s, name)->cordoned = true)
#define CRASH(pod) stage_unready(pod, "CrashLoopBackOff", MINUTES(6))
#define FIRST (&s->window.replacements.at[0])

/* One row: `p`, the only pod of shop/app, is on worker-1. After the changes, a pod's fate and a part of
 * "reason; fix: fix", in the first drain that lists it. */
#define POD_OF(key, outcome, words, ...)                                                                     \
	do {                                                                                                 \
		struct stage *s = given();                                                                   \
		struct pod *p = POD(s, "shop/app-0");                                                        \
                                                                                                             \
		(void)p;                                                                                     \
		__VA_ARGS__;                                                                                 \
		expect_fate(s, key, outcome, words, __LINE__);                                               \
		stage_free(s);                                                                               \
	} while (0)
#define FATE(...) POD_OF("shop/app-0", __VA_ARGS__)

static inline void
expect_fate(struct stage *s, const char *key, enum pod_outcome outcome, const char *words, int line)
{
	struct core *core = open_core(s);
	struct window_plan window_plan = core_plan(core);
	const char *got = NULL;

	EACH (item, &window_plan.items) {
		EACH (pod_forecast, &item->forecast.pods) {
			if (!got && str_eq(pod_forecast->pod->fact.key, key))
				got = pool_printf(&s->pool, "%s: %s; fix: %s; again: %s; wave %d%s",
				                  pod_outcome_names[pod_forecast->outcome],
				                  pod_forecast->reason, str_or(pod_forecast->fix, "-"),
				                  str_or(pod_forecast->again, "-"), pod_forecast->wave,
				                  pod_forecast->leads ? " leads" : ".");
		}
	}
	core_free(core);
	if (!got || !str_starts(got, pod_outcome_names[outcome]) || !strstr(got, words))
		fail_msg("line %d: \"%s\", not %s \"%s\"", line, str_or(got, "unlisted"),
		         pod_outcome_names[outcome], words);
}

/* The next pod of a workload. Its label `app` is the workload's name. */
static inline struct pod *
add(struct stage *s, const char *name, const char *node)
{
	struct workload *workload = WORKLOAD(name) ? WORKLOAD(name) : stage_add_workload(s, name, 0);
	const char *key = pool_printf(&s->pool, "%s-%d", workload->fact.key, workload->desired++);
	struct pod *pod = stage_add_pod(s, key, node, name);

	stage_set(s, &pod->meta.labels, "app", workload->meta.name);
	return pod;
}

/* Another replica of the pod, as it is by now. */
static inline struct pod *
twin(struct stage *s, const struct pod *pod, const char *node)
{
	struct pod *other = add(s, APP, node);

	other->placement = pod->placement;
	return other;
}

static inline struct pod *
asks(struct stage *s, struct pod *pod, const char *resource, int64_t milli)
{
	set_amount(s, &pod->placement.requests, resource, milli);
	return pod;
}

/* Takes this much CPU on worker-2 and -3. */
static inline void
crowd(struct stage *s, int64_t second, int64_t third)
{
	asks(s, add(s, "Deployment/shop/hog", "worker-2"), "cpu", second);
	asks(s, add(s, "Deployment/shop/hog", "worker-3"), "cpu", third);
}

static inline struct stage *
planned(enum recipe recipe, const char *successor)
{
	struct stage *s = sized_stage();

	stage_delete(s, SOURCE_PODS, "shop/web-a");
	add(s, APP, "worker-1");
	add_replacement(s, recipe, "worker-1", successor);
	return s;
}

static inline struct stage *
drained(void)
{
	return planned(DRAIN, NULL);
}

static inline struct stage *
replaced(void)
{
	return planned(REPLACE, "worker-4");
}

static inline struct stage *
taken_over(void)
{
	return planned(TAKE_OVER, "worker-1");
}

static struct stage *(*given)(void);

/* With the status that the controller would give it. */
static inline struct budget *
guard(struct stage *s, const char *min, const char *max, int healthy, int wanted)
{
	struct budget *budget = add_budget(s, "shop/app", "app");

	budget->min_available = min;
	budget->max_unavailable = max;
	budget->expected = WORKLOAD(APP)->desired;
	budget->healthy = healthy;
	budget->desired_healthy = wanted;
	budget->allowed = MAX(healthy - wanted, 0);
	return budget;
}

static inline void
needs_label(struct stage *s, struct pod *pod)
{
	stage_set(s, &NODE(s, "worker-1")->meta.labels, "disk", "ssd");
	stage_set(s, &pod->placement.node_selector, "disk", "ssd");
}
