#include "base/str.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

/* A reconcile may take this long, or as long as the object's own timeout. */
#define RECONCILE_MS MINUTES(10)
/* Workloads that are healthy pass their checks at the first look. */
#define RECHECK_MS SECONDS(30)

static const struct kind {
	const char *name, *subject, *controller;
} kinds[] = {
	{ "Kustomization", FLUX_KUSTOMIZATIONS, "kustomize-controller" },
	{ "HelmRelease", FLUX_RELEASES, "helm-controller" },
};

static bool
asks_for_flux(const struct replacement *replacement)
{
	bool named = false;

	if (!replacement)
		return false;
	EACH (step, &replacement->steps) {
		EACH (gate, &step->gates)
			named |= *gate == &gate_flux;
	}
	EACH (gate, &replacement->stops)
		named |= *gate == &gate_flux;
	return named;
}

static bool
has_status(const struct context *context, const struct resource *object, const char *type, const char *status)
{
	return str_eq(resource_condition(context, object, type, "status"), status);
}

static bool
has_reason(const struct context *context, const struct resource *object, const char *reason)
{
	return str_eq(resource_condition(context, object, "Ready", "reason"), reason);
}

/* An object without the condition has lacked it since it was made. */
static int64_t
condition_age_ms(const struct context *context, const struct resource *object, const char *type)
{
	int64_t at_ms;

	if (!units_parse_time(resource_condition(context, object, type, "lastTransitionTime"), &at_ms))
		at_ms = object->meta.created_ms;
	return context->now_ms - at_ms;
}

/* Only a Kustomization tells. */
static bool
revision_is_applied(const struct resource *object)
{
	const char *applied = pairs_get(&object->fields, "status.lastAppliedRevision");

	return applied && str_eq(applied, resource_text(object, "status.lastAttemptedRevision"));
}

/* Flux sets Ready to Unknown for each retry of a broken object too, so other fields must tell these apart. */
static bool
is_retrying(const struct context *context, const struct resource *object)
{
	return str_ends(resource_text(object, "status.history.0.lastReconciledStatus"), "Failed") ||
	       has_status(context, object, "Released", "False") ||
	       has_status(context, object, "Healthy", "False") ||
	       (has_status(context, object, "Healthy", "Unknown") && revision_is_applied(object) &&
	        condition_age_ms(context, object, "Healthy") > RECHECK_MS);
}

/* A new revision sets Ready to False for a moment, until the source and the dependencies have it. */
static bool
is_reconciling(const struct context *context, const struct resource *object)
{
	bool under_way = !has_status(context, object, "Ready", "False") ||
	                 has_reason(context, object, "DependencyNotReady") ||
	                 has_reason(context, object, "SourceNotReady") ||
	                 has_reason(context, object, "HealthCheckCanceled");
	int64_t timeout_ms;

	if (!units_parse_duration(resource_text(object, "spec.timeout"), &timeout_ms))
		timeout_ms = 0;
	return under_way && !is_retrying(context, object) &&
	       !str_eq(resource_text(object, "spec.suspend"), "true") &&
	       condition_age_ms(context, object, "Ready") < MAX(timeout_ms, RECONCILE_MS);
}

static const char *
note_key(const struct context *context, const struct kind *kind, const struct resource *object)
{
	return pool_printf(context->pool, "flux/%s/%s", kind->name, object->fact.key);
}

/*
 * Each retry moves the time of a broken object's condition, so only a note can tell that its fault is old. An
 * object that is trying a new revision, or awaits its workloads, may be on such a retry.
 */
static void
baseline(const struct context *context, struct pairs *notes)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
		EACH_FACT (struct resource, object,
		           feed_all(store_feed(context->store, SOURCE_RESOURCES, kind->subject))) {
			bool routine = is_reconciling(context, object) && revision_is_applied(object) &&
			               !has_status(context, object, "Healthy", "Unknown");

			if (!has_status(context, object, "Ready", "True") && !routine)
				pairs_add(context->pool, notes, note_key(context, kind, object), "not ready");
		}
	}
}

/* A dead node can stall a rollout or a health check, but it breaks nobody's manifests. */
static bool
dead_node_explains(const struct context *context, const char *reason)
{
	return context->old && machine_is_dead(context->old) &&
	       !(context->successor && machine_is_ready(context->successor)) &&
	       !str_eq(reason, "BuildFailed");
}

static void
add_fault(struct findings *findings, const struct context *context, const struct kind *kind,
          const struct resource *object)
{
	const char *reason = str_or(resource_condition(context, object, "Ready", "reason"), "not reconciled");
	const char *message = resource_condition(context, object, "Ready", "message");
	bool suspended = str_eq(resource_text(object, "spec.suspend"), "true");
	bool old = !context->run->has_baseline ||
	           pairs_get(&context->run->baseline, note_key(context, kind, object));
	/* The dependency is judged by itself, and its fault may be an old one. */
	bool excused = suspended || old || has_reason(context, object, "DependencyNotReady") ||
	               dead_node_explains(context, reason);

	findings_add(findings, excused ? DOUBTFUL : UNMET, "%s %s %s%s%s%s", kind->name, object->fact.key,
	             suspended ? "is suspended" : reason, old && !suspended ? ", from before the window" : "",
	             *message ? ": " : "", message);
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };
	size_t ready = 0, reconciling = 0;

	if (!asks_for_flux(context->replacement))
		return because(why, SKIPPED, "this runbook does not ask for it");
	for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
		const struct feed *feed =
			resources_optional(&findings, context, kind->subject, kind->controller);

		EACH_FACT (struct resource, object, feed_all(feed)) {
			if (has_status(context, object, "Ready", "True"))
				ready++;
			else if (is_reconciling(context, object))
				reconciling++;
			else
				add_fault(&findings, context, kind, object);
		}
	}
	if (reconciling)
		return findings_end(&findings, MET, "%zu ready, %zu reconciling", ready, reconciling);
	return ready ? findings_end(&findings, MET, "%zu ready", ready)
	             : findings_end(&findings, SKIPPED, "no Flux");
}

/* The baseline is taken as the first replacement begins, though only a later one may ask for the gate. */
static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	bool wanted = asks_for_flux(context->replacement);

	EACH (replacement, &context->window->replacements)
		wanted = wanted || (!context->run->has_baseline && asks_for_flux(replacement));
	for (size_t i = 0; wanted && i < COUNT(kinds); i++)
		subscribe(subscriber, SOURCE_RESOURCES, kinds[i].subject);
}

const struct gate gate_flux = {
	.name = "flux",
	.help = "Flux's Kustomizations and HelmReleases are ready.",
	.advice = "Run `flux get all -A`, and fix the object that the reason names.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(10),
	.check = check,
	.baseline = baseline,
	.subscribe = subscribe_sources,
};
