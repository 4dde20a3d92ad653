/* The conditions are those that kustomize-controller and helm-controller set. */
#include "core/gates/resources.h"
#include "tests/unit/gate_cases.h"

#define READY(status, reason, for_ms)                                                                        \
	"status.conditions.Ready.status", status, "status.conditions.Ready.reason", reason,                  \
		"status.conditions.Ready.lastTransitionTime", ago(f, for_ms)
#define CHECKING(for_ms)                                                                                     \
	"status.conditions.Healthy.status", "Unknown", "status.conditions.Healthy.lastTransitionTime",       \
		ago(f, for_ms)
#define REVISIONS(applied, attempted)                                                                        \
	"status.lastAppliedRevision", applied, "status.lastAttemptedRevision", attempted
#define PROGRESSING(for_ms) READY("Unknown", "Progressing", for_ms)
#define FAILED(reason) READY("False", reason, SECONDS(5))
#define APPS(...)                                                                                            \
	fixture_add_resource(f, SOURCE_RESOURCES, FLUX_KUSTOMIZATIONS, "shop/web", FIELDS(__VA_ARGS__))
#define RELEASE(...) fixture_add_resource(f, SOURCE_RESOURCES, FLUX_RELEASES, "shop/web", FIELDS(__VA_ARGS__))

static const char *
ago(struct fixture *f, int64_t ms)
{
	return pool_str(&f->pool, units_time(AGO(ms)).text);
}

static struct fixture *
ahead(void)
{
	static const struct gate *gates[] = { &gate_flux };
	struct fixture *f = fixture_replace(fixture_new(), "worker-1", "worker-4");

	list_add(&f->pool, &f->replacement->steps)->gates = (struct gates){ gates, 1 };
	fixture_feed(f, SOURCE_RESOURCES, FLUX_KUSTOMIZATIONS);
	fixture_feed(f, SOURCE_RESOURCES, FLUX_RELEASES);
	return f;
}

static struct fixture *
begin(struct fixture *f)
{
	gate_flux.baseline(fixture_context(f), &f->run.baseline);
	f->run.has_baseline = true;
	return fixture_begin(f);
}

static struct fixture *
begun(void)
{
	return begin(ahead());
}

static void
a_reconcile_is_no_fault(void **state)
{
	struct table table = { &gate_flux, NULL, begun };

	ROW(MET, "0 ready, 1 reconciling", APPS(PROGRESSING(SECONDS(2)), REVISIONS("a", "a")));
	ROW(MET, "reconciling", APPS(PROGRESSING(SECONDS(9)), REVISIONS("a", "a"), CHECKING(SECONDS(5))));
	ROW(MET, "reconciling", APPS(PROGRESSING(MINUTES(2)), REVISIONS("a", "b"), CHECKING(MINUTES(2))));
	ROW(MET, "reconciling", APPS(FAILED("HealthCheckCanceled")));
	ROW(MET, "reconciling", APPS(FAILED("DependencyNotReady")));
	ROW(MET, "reconciling", RELEASE(FAILED("SourceNotReady")));
	ROW(MET, "reconciling",
	    RELEASE(PROGRESSING(MINUTES(4)), "status.conditions.Released.status", "True"));
	ROW(MET, "reconciling", RELEASE(READY("Unknown", "AwaitingTests", SECONDS(20))));
	ROW(MET, "reconciling", RELEASE(PROGRESSING(MINUTES(20)), "spec.timeout", "30m0s"));
	ROW(MET, "reconciling",
	    RELEASE("status.observedGeneration", "-1")->meta.created_ms = AGO(SECONDS(1)));
}

static void
a_retry_or_a_stall_is_one(void **state)
{
	struct table table = { &gate_flux, NULL, begun };

	ROW(UNMET, "Kustomization shop/web BuildFailed", APPS(FAILED("BuildFailed")));
	ROW(UNMET, "Progressing", RELEASE(PROGRESSING(MINUTES(11))));
	ROW(UNMET, "SourceNotReady", RELEASE(READY("False", "SourceNotReady", MINUTES(11))));
	ROW(UNMET, "Progressing", APPS(PROGRESSING(MINUTES(1)), REVISIONS("a", "a"), CHECKING(MINUTES(1))));
	ROW(UNMET, "Progressing", APPS(PROGRESSING(SECONDS(1)), "status.conditions.Healthy.status", "False"));
	ROW(UNMET, "Progressing",
	    APPS(PROGRESSING(SECONDS(1)), "status.history.0.lastReconciledStatus", "HealthCheckFailed"));
	ROW(UNMET, "Progressing",
	    RELEASE(PROGRESSING(SECONDS(1)), "status.conditions.Released.status", "False"));
	ROW(UNMET, "not reconciled",
	    RELEASE("status.observedGeneration", "-1")->meta.created_ms = AGO(MINUTES(11)));
	ROW(DOUBTFUL, "suspended", APPS(PROGRESSING(SECONDS(1)), "spec.suspend", "true"));
	ROW(DOUBTFUL, "DependencyNotReady", APPS(READY("False", "DependencyNotReady", MINUTES(11))));
}

static void
a_fault_from_before_the_window_only_warns(void **state)
{
	struct table table = { &gate_flux, NULL, ahead };

	ROW(DOUBTFUL, "HelmRelease shop/web UpgradeFailed", RELEASE(FAILED("UpgradeFailed")));
	ROW(DOUBTFUL, "from before the window", APPS(FAILED("BuildFailed")), begin(f),
	    APPS(FAILED("BuildFailed")));
	/* The window begins during one of the retries of an app that has long been broken. */
	ROW(DOUBTFUL, "from before the window", APPS(PROGRESSING(SECONDS(3)), REVISIONS("a", "b")), begin(f),
	    APPS(FAILED("HealthCheckFailed")));
	ROW(UNMET, "HealthCheckFailed", APPS(PROGRESSING(SECONDS(3)), REVISIONS("a", "a")), begin(f),
	    APPS(FAILED("HealthCheckFailed")));
	ROW(UNMET, "HealthCheckFailed", APPS(READY("True", "ReconciliationSucceeded", MINUTES(1))), begin(f),
	    APPS(FAILED("HealthCheckFailed")));
	ROW(UNMET, "HelmRelease", APPS(FAILED("BuildFailed")), begin(f), RELEASE(FAILED("UpgradeFailed")));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reconcile_is_no_fault),
		cmocka_unit_test(a_retry_or_a_stall_is_one),
		cmocka_unit_test(a_fault_from_before_the_window_only_warns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
