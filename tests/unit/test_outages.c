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
	FORECAST(POD_MOVES, "has room for it; fix", replica(f, p, "worker-1"));
	FORECAST(POD_MOVES, "has room for it; fix",
	         fixture_unready(replica(f, p, "worker-2"), "ContainerCreating", 0));
	FORECAST(POD_UNKNOWN, "outage", fixture_add_claim(f, p, "pv"),
	         replica(f, p, "worker-1")->claims = p->claims);
	FORECAST(POD_BLOCKED, "its newer pod app-1 is failing (CrashLoopBackOff)",
	         CRASH(replica(f, p, "worker-2")));
	FORECAST(POD_MOVES, "outage", CRASH(replica(f, p, "worker-2"))->meta.created_ms--);
	FORECAST(POD_BLOCKED, "cannot make a pod: exceeded quota", SET->desired = 1,
	         SET->failure = "exceeded quota");
	FORECAST(POD_UNSCHEDULABLE, "outage", replica(f, asks(f, p, "gpu", 1000), "worker-1"));
}

static void
add_service(struct fixture *f)
{
	service_of(f, "door", "app");
}

static struct pod_webhook *
add_webhook(struct fixture *f)
{
	struct webhook_config *config = fact_new(struct webhook_config);
	struct pod_webhook *webhook = list_add(&f->pool, &config->webhooks);

	*webhook = (struct pod_webhook){ "door.test", "shop", "door", { .given = true }, { .given = true } };
	store_put_take(&f->store, fixture_feed(f, SOURCE_WEBHOOKS, MUTATING_WEBHOOKS), config);
	add_service(f);
	fixture_add_resource(f, SOURCE_RESOURCES, namespace_subject(&f->pool, "shop"), "shop", NULL);
	return webhook;
}

/* shop/app and shop/db each serve a webhook that checks only the other's pods. */
static void
add_mutual_webhooks(struct fixture *f)
{
	struct webhook_config *config = fact_new(struct webhook_config);

	add_webhook(f)->pods = selector_of(f, "app", "db");
	add(f, DB, "worker-1");
	*list_add(&f->pool, &config->webhooks) = (struct pod_webhook){
		"db.test", "shop", "db", { .given = true }, selector_of(f, "app", "app")
	};
	store_put_take(&f->store, fixture_feed(f, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS), config);
	service_of(f, "db", "db");
}

static void
webhooks(void **state)
{
	struct table table = { &gate_drain_forecast, "old/worker-1", drained };

	ROW(BROKEN, "alone serves the fail-closed webhook door.test", add_webhook(f));
	ROW(BROKEN, "alone serves the fail-closed webhook", add_mutual_webhooks(f));
	ROW(MET, "2 pods will move", add_webhook(f), add(f, APP, "worker-1"));
	ROW(DOUBTFUL, "no pod that the webhook door.test checks",
	    add_webhook(f)->spaces = selector_of(f, "a", "b"));
	ROW(DOUBTFUL, "no pod that the webhook door.test checks",
	    add_webhook(f)->pods = selector_of(f, "a", "b"));
	ROW(MET, "with an outage of shop/app", add_webhook(f),
	    fixture_set(f, &POD(f, "shop/app-0")->meta.labels, "app", "other"));
	ROW(DOUBTFUL, "the API v1.metrics.test is down", add_service(f),
	    fixture_add_resource(f, SOURCE_RESOURCES, API_SERVICES, "v1.metrics.test",
	                         FIELDS("spec.service.namespace", "shop", "spec.service.name", "door")));
	ROW(UNKNOWN, "may serve a webhook: cannot read admission webhooks: forbidden",
	    fixture_fail(f, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS, FEED_FAILED, "forbidden"));
	ROW(MET, "1 pod will move", add(f, APP, "worker-2"),
	    fixture_fail(f, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS, FEED_FAILED, "forbidden"));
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
