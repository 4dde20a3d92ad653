/*
 * The forecast names each workload that a drain leaves without a ready pod, and any webhook that it serves.
 */
#include "core/forecast/webhooks.h"
#include "tests/unit/forecast_cases.h"

static void
outages(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "outage: shop/app drops to zero");
	FORECAST(POD_MOVES, "has room for it; fix", replica(s, p, "worker-1"));
	FORECAST(POD_MOVES, "has room for it; fix",
	         stage_unready(replica(s, p, "worker-2"), "ContainerCreating", 0));
	FORECAST(POD_UNKNOWN, "outage", stage_add_claim(s, p, "pv"),
	         replica(s, p, "worker-1")->claims = p->claims);
	FORECAST(POD_BLOCKED, "its newer pod app-1 is failing (CrashLoopBackOff)",
	         CRASH(replica(s, p, "worker-2")));
	FORECAST(POD_MOVES, "outage", CRASH(replica(s, p, "worker-2"))->meta.created_ms--);
	FORECAST(POD_BLOCKED, "cannot make a pod: exceeded quota", SET->desired = 1,
	         SET->failure = "exceeded quota");
	FORECAST(POD_UNSCHEDULABLE, "outage", replica(s, asks(s, p, "gpu", 1000), "worker-1"));
}

static void
add_service(struct stage *s)
{
	stage_add_resource(s, SOURCE_RESOURCES, service_subject(&s->pool, "shop", "door"), "shop/door",
	                   FIELDS("spec.selector.app", "app"));
}

static struct pod_webhook *
add_webhook(struct stage *s)
{
	struct webhook_config *config = fact_new(struct webhook_config);
	struct pod_webhook *webhook = list_add(&s->pool, &config->webhooks);

	*webhook = (struct pod_webhook){ "door.test", "shop", "door", { .given = true }, { .given = true } };
	store_put_take(&s->store, stage_feed(s, SOURCE_WEBHOOKS, MUTATING_WEBHOOKS), config);
	add_service(s);
	stage_add_resource(s, SOURCE_RESOURCES, namespace_subject(&s->pool, "shop"), "shop", NULL);
	return webhook;
}

/* shop/app and shop/db each serve a webhook that checks only the other's pods. */
static void
add_mutual_webhooks(struct stage *s)
{
	struct webhook_config *config = fact_new(struct webhook_config);

	add_webhook(s)->pods = selector_of(s, "app", "db");
	add(s, DB, "worker-1");
	*list_add(&s->pool, &config->webhooks) = (struct pod_webhook){
		"db.test", "shop", "db", { .given = true }, selector_of(s, "app", "app")
	};
	store_put_take(&s->store, stage_feed(s, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS), config);
	stage_add_resource(s, SOURCE_RESOURCES, service_subject(&s->pool, "shop", "db"), "shop/db",
	                   FIELDS("spec.selector.app", "db"));
}

static void
webhooks(void **state)
{
	struct table table = { &gate_drain_forecast, "old/worker-1", drained };

	ROW(BROKEN, "alone serves the fail-closed webhook door.test", add_webhook(s));
	ROW(BROKEN, "alone serves the fail-closed webhook", add_mutual_webhooks(s));
	ROW(MET, "2 pods will move", add_webhook(s), add(s, APP, "worker-1"));
	ROW(DOUBTFUL, "no pod that the webhook door.test checks",
	    add_webhook(s)->spaces = selector_of(s, "a", "b"));
	ROW(DOUBTFUL, "no pod that the webhook door.test checks",
	    add_webhook(s)->pods = selector_of(s, "a", "b"));
	ROW(MET, "with an outage of shop/app", add_webhook(s),
	    stage_set(s, &POD(s, "shop/app-0")->meta.labels, "app", "other"));
	ROW(DOUBTFUL, "the API v1.metrics.test is down", add_service(s),
	    stage_add_resource(s, SOURCE_RESOURCES, API_SERVICES, "v1.metrics.test",
	                       FIELDS("spec.service.namespace", "shop", "spec.service.name", "door")));
	ROW(UNKNOWN, "may serve a webhook: cannot read admission webhooks: forbidden",
	    stage_fail(s, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS, FEED_FAILED, "forbidden"));
	ROW(MET, "1 pod will move", add(s, APP, "worker-2"),
	    stage_fail(s, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS, FEED_FAILED, "forbidden"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(outages),
		cmocka_unit_test(webhooks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
