/* These functions set up the workloads and the window of a drain of worker-1. */
#pragma once

#include "core/cluster/workloads.h"
#include "tests/unit/plan_fixture.h"

#define APP "Deployment/shop/app"
#define DB "StatefulSet/shop/db"
#define WORKLOAD(name) ((struct workload *)workload_find(fixture_context(f), name))
#define SET WORKLOAD("ReplicaSet/shop/app-rs")
#define CORDON(name) (NODE(f, name)->cordoned = true)
#define CRASH(pod) fixture_unready(pod, "CrashLoopBackOff", MINUTES(6))
#define FIRST (&f->window.replacements.at[0])

/* Adds the next pod of a workload. The pod's label `app` is the workload's name. */
static inline struct pod *
add(struct fixture *f, const char *name, const char *node)
{
	struct workload *workload = WORKLOAD(name) ? WORKLOAD(name) : fixture_add_workload(f, name, 0);
	const char *key = pool_printf(&f->pool, "%s-%d", workload->fact.key, workload->desired++);
	struct pod *pod = fixture_add_pod(f, key, node, name);

	fixture_set(f, &pod->meta.labels, "app", workload->meta.name);
	return pod;
}

/* Adds a replica with the pod's present requests and rules. */
static inline struct pod *
replica(struct fixture *f, const struct pod *pod, const char *node)
{
	struct pod *other = add(f, APP, node);

	other->scheduling = pod->scheduling;
	return other;
}

static inline struct pod *
asks(struct fixture *f, struct pod *pod, const char *resource, int64_t milli)
{
	set_amount(f, &pod->scheduling.requests, resource, milli);
	return pod;
}

/* Takes this much CPU on worker-2 and -3. */
static inline void
fill_others(struct fixture *f, int64_t second, int64_t third)
{
	asks(f, add(f, "Deployment/shop/hog", "worker-2"), "cpu", second);
	asks(f, add(f, "Deployment/shop/hog", "worker-3"), "cpu", third);
}

static inline struct fixture *
planned(enum runbook_kind kind, const char *successor)
{
	struct fixture *f = sized_fixture();

	fixture_delete(f, SOURCE_PODS, "shop/web-a");
	add(f, APP, "worker-1");
	add_replacement(f, kind, "worker-1", successor);
	return f;
}

static inline struct fixture *
drained(void)
{
	return planned(DRAIN, NULL);
}

static inline struct fixture *
replaced(void)
{
	return planned(REPLACE, "worker-4");
}

static inline struct fixture *
taken_over(void)
{
	return planned(TAKE_OVER, "worker-1");
}

/* Adds a budget for shop/app, with the status that the controller would give it. */
static inline struct budget *
guard(struct fixture *f, const char *min, const char *max, int healthy, int wanted)
{
	struct budget *budget = add_budget(f, "shop/app", "app");

	budget->min_available = min;
	budget->max_unavailable = max;
	budget->expected = WORKLOAD(APP)->desired;
	budget->healthy = healthy;
	budget->desired_healthy = wanted;
	budget->allowed = MAX(healthy - wanted, 0);
	return budget;
}

static inline void
needs_label(struct fixture *f, struct pod *pod)
{
	fixture_set(f, &NODE(f, "worker-1")->meta.labels, "disk", "ssd");
	fixture_set(f, &pod->scheduling.node_selector, "disk", "ssd");
}

/* Adds a Service in shop for the pods with this label `app`. */
static inline struct kube_service *
service_of(struct fixture *f, const char *name, const char *app)
{
	struct kube_service *service = fact_new(struct kube_service);

	service->fact.key = pool_printf(&f->pool, "shop/%s", name);
	service->meta = (struct meta){ "shop", name };
	service->pods = selector_of(f, "app", app);
	store_put_take(&f->store, fixture_feed(f, SOURCE_SERVICES, NULL), service);
	return service;
}
