#include "base/str.h"
#include "core/gates/resources.h"

static bool
is_asked_for(const struct scene *scene)
{
	const struct replacement *replacement = scene->replacement;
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
is_excused(const struct scene *scene, const char *reason)
{
	return scene->old && party_is_dead(scene->old) && !(scene->new &&party_is_ready(scene->new)) &&
	       !str_eq(reason, "BuildFailed");
}

static void
check_object(struct tally *tally, const struct scene *scene, const char *kind, const struct resource *object)
{
	const struct pairs *fields = &object->fields;
	const char *reason = str_or(pairs_get(fields, "status.conditions.Ready.reason"), "not reconciled");
	const char *message = pairs_get(fields, "status.conditions.Ready.message");
	bool suspended = str_eq(pairs_get(fields, "spec.suspend"), "true");

	if (str_eq(pairs_get(fields, "status.conditions.Ready.status"), "True"))
		return;
	tally_add(tally, suspended || is_excused(scene, reason) ? DOUBTFUL : UNMET, "%s %s %s%s%s", kind,
	          object->fact.key, suspended ? "is suspended" : reason, message ? ": " : "",
	          str_or(message, ""));
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	static const struct {
		const char *name, *subject, *controller;
	} kinds[] = {
		{ "Kustomization", FLUX_KUSTOMIZATIONS, "kustomize-controller" },
		{ "HelmRelease", FLUX_RELEASES, "helm-controller" },
	};
	struct tally tally = { why };
	size_t count = 0;

	if (!is_asked_for(scene))
		return because(why, SKIPPED, "this runbook does not ask for it");
	for (size_t i = 0; i < COUNT(kinds); i++) {
		const struct feed *feed =
			resources_optional(&tally, scene, kinds[i].subject, kinds[i].controller);

		EACH_FACT (struct resource, object, feed ? feed_all(feed) : (struct facts){ 0 }) {
			check_object(&tally, scene, kinds[i].name, object);
			count++;
		}
	}
	return count ? tally_end(&tally, MET, "%zu ready", count) : tally_end(&tally, SKIPPED, "no Flux");
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	if (!is_asked_for(scene))
		return;
	wanter_add(wanter, SOURCE_RESOURCES, FLUX_KUSTOMIZATIONS);
	wanter_add(wanter, SOURCE_RESOURCES, FLUX_RELEASES);
}

const struct gate gate_flux = {
	.name = "flux",
	.help = "Flux's Kustomizations and HelmReleases are ready.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(10),
	.check = check,
	.wants = wants,
};
