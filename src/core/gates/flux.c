#include "base/str.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

static bool
is_asked_for(const struct context *context)
{
	const struct replacement *replacement = context->replacement;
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

/* A dead node can stall a rollout or a health check, but it breaks nobody's manifests. */
static bool
dead_node_explains(const struct context *context, const char *reason)
{
	return context->old && machine_is_dead(context->old) &&
	       !(context->successor && machine_is_ready(context->successor)) &&
	       !str_eq(reason, "BuildFailed");
}

static void
check_object(struct findings *findings, const struct context *context, const char *kind,
             const struct resource *object)
{
	const struct pairs *fields = &object->fields;
	const char *reason = str_or(pairs_get(fields, "status.conditions.Ready.reason"), "not reconciled");
	const char *message = pairs_get(fields, "status.conditions.Ready.message");
	bool suspended = str_eq(pairs_get(fields, "spec.suspend"), "true");

	if (str_eq(pairs_get(fields, "status.conditions.Ready.status"), "True"))
		return;
	findings_add(findings, suspended || dead_node_explains(context, reason) ? DOUBTFUL : UNMET,
	             "%s %s %s%s%s", kind, object->fact.key, suspended ? "is suspended" : reason,
	             message ? ": " : "", str_or(message, ""));
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	static const struct {
		const char *name, *subject, *controller;
	} kinds[] = {
		{ "Kustomization", FLUX_KUSTOMIZATIONS, "kustomize-controller" },
		{ "HelmRelease", FLUX_RELEASES, "helm-controller" },
	};
	struct findings findings = { why };
	size_t count = 0;

	if (!is_asked_for(context))
		return because(why, SKIPPED, "this runbook does not ask for it");
	for (size_t i = 0; i < COUNT(kinds); i++) {
		const struct feed *feed =
			resources_optional(&findings, context, kinds[i].subject, kinds[i].controller);

		EACH_FACT (struct resource, object, feed_all(feed)) {
			check_object(&findings, context, kinds[i].name, object);
			count++;
		}
	}
	return count ? findings_end(&findings, MET, "%zu ready", count)
	             : findings_end(&findings, SKIPPED, "no Flux");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	if (!is_asked_for(context))
		return;
	subscribe(subscriber, SOURCE_RESOURCES, FLUX_KUSTOMIZATIONS);
	subscribe(subscriber, SOURCE_RESOURCES, FLUX_RELEASES);
}

const struct gate gate_flux = {
	.name = "flux",
	.help = "Flux's Kustomizations and HelmReleases are ready.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(10),
	.check = check,
	.subscribe = subscribe_sources,
};
