/* These functions set up the workloads and the window of a drain of worker-1. */
#pragma once

#include "core/cluster/workloads.h"
#include "tests/unit/plan_stage.h"

#define APP "Deployment/shop/app"
#define DB "StatefulSet/shop/db"
#define WORKLOAD(name) ((struct workload *)workload_find(stage_context(s), name))
#define SET WORKLOAD("ReplicaSet/shop/app-rs")
#define CORDON(name) (NODE(s, name)->cordoned = true)
#define CRASH(pod) stage_unready(pod, "CrashLoopBackOff", MINUTES(6))
#define FIRST (&s->window.replacements.at[0])

/* Adds the next pod of a workload. The pod's label `app` is the workload's name. */
static inline struct pod *
add(struct stage *s, const char *name, const char *node)
{
	struct workload *workload = WORKLOAD(name) ? WORKLOAD(name) : stage_add_workload(s, name, 0);
	const char *key = pool_printf(&s->pool, "%s-%d", workload->fact.key, workload->desired++);
	struct pod *pod = stage_add_pod(s, key, node, name);

	stage_set(s, &pod->meta.labels, "app", workload->meta.name);
	return pod;
}

/* Adds a replica with the pod's present requests and rules. */
static inline struct pod *
replica(struct stage *s, const struct pod *pod, const char *node)
{
	struct pod *other = add(s, APP, node);

	other->scheduling = pod->scheduling;
	return other;
}

static inline struct pod *
asks(struct stage *s, struct pod *pod, const char *resource, int64_t milli)
{
	set_amount(s, &pod->scheduling.requests, resource, milli);
	return pod;
}

/* Takes this much CPU on worker-2 and -3. */
static inline void
fill_others(struct stage *s, int64_t second, int64_t third)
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

/* Adds a budget for shop/app, with the status that the controller would give it. */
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
	stage_set(s, &pod->scheduling.node_selector, "disk", "ssd");
}
