/* Whoever else cordons, drains or reboots nodes: upgrade Plans, kured, and people. */
#include "base/str.h"
#include "core/action.h"
#include "core/census.h"
#include "core/gates/resources.h"
#include "core/labels.h"

#define KURED_LOCK "metadata.annotations.weave.works/kured-node-lock"
#define WATCH_LAG_MS SECONDS(2)

void
controllers_note_nodes(const struct scene *scene, struct pairs *notes)
{
	EACH (party, &scene->machines) {
		if (party->node && party_serves(party))
			pairs_add(scene->pool, notes, party->target.id,
			          party->node->cordoned ? "cordoned" : "open");
	}
}

/* The latest cordon or uncordon that this window may have made since the replacement began. */
static const struct attempt *
last_own_change(const struct scene *scene, const struct node *node)
{
	const struct progress *sources[] = { scene->progress, &scene->run->loose };
	const struct attempt *last = NULL;

	for (size_t i = 0; i < COUNT(sources); i++) {
		EACH (attempt, &sources[i]->attempts) {
			if ((attempt->kind == EFFECT_CORDON || attempt->kind == EFFECT_UNCORDON) &&
			    attempt->id > scene->progress->effects_before &&
			    (!last || attempt->id > last->id) && attempt->outcome != OUTCOME_NOT_NOW &&
			    attempt->outcome != OUTCOME_FAILED && str_eq(attempt->uid, node->meta.uid))
				last = attempt;
		}
	}
	return last;
}

/* The runbook has come to its cordon, so one made by hand is that step, ready to be adopted. */
static bool
cordon_is_due(const struct scene *scene, const struct party *party)
{
	const struct replacement *replacement = scene->replacement;

	for (size_t i = 0; party->side && i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->side == party->side &&
		    (step->action == &action_cordon || step->action == &action_drain))
			return true;
		if (i >= scene->progress->step && step->action && step_applies(scene, step))
			break;
	}
	return false;
}

static const char *
outside_change(const struct scene *scene, const struct party *party)
{
	const char *found = pairs_get(&scene->progress->found, party->target.id);
	const struct node *node = party->node;

	if (!node)
		return found ? "deleted" : NULL;
	if (run_hold(scene->run, node->meta.name, EFFECT_CORDON) || (!found && party->side != SIDE_NEW))
		return NULL;

	const struct attempt *own = last_own_change(scene, node);

	if (own && (own->outcome != OUTCOME_DONE ||
	            (own->kind == EFFECT_UNCORDON &&
	             scene_feed(scene, SOURCE_NODES)->seen_ms < own->ended_ms + WATCH_LAG_MS)))
		return NULL;
	if (node->cordoned == (own ? own->kind == EFFECT_CORDON : str_eq(found, "cordoned")))
		return NULL;
	return !node->cordoned ? "uncordoned" : cordon_is_due(scene, party) ? NULL : "cordoned";
}

static void
check_nodes(struct tally *tally, const struct scene *scene)
{
	EACH (party, &scene->machines) {
		bool released = course_is_final(party->progress->course);
		const char *change = released || !party_serves(party) ? NULL : outside_change(scene, party);

		if (change)
			tally_add(tally, BROKEN, "%s was %s, and not by this window", party->target.name,
			          change);
	}
}

static struct selector
plan_selector(const struct scene *scene, const struct resource *plan)
{
	static const char *const operators[] = { [MATCH_IN] = "In",
		                                 [MATCH_NOT_IN] = "NotIn",
		                                 [MATCH_EXISTS] = "Exists",
		                                 [MATCH_ABSENT] = "DoesNotExist" };
	static const char labels[] = "spec.nodeSelector.matchLabels.";
	struct pool *pool = scene->pool;
	struct selector selector = { 0 };

	EACH (field, &plan->fields) {
		if (str_starts(field->key, labels)) {
			struct requirement *requirement = list_add(pool, &selector);

			requirement->key = field->key + strlen(labels);
			names_add(pool, &requirement->values, field->value);
		} else if (str_starts(field->key, "spec.nodeSelector.matchExpressions.") &&
		           str_ends(field->key, ".key")) {
			const char *term = pool_strn(pool, field->key, strlen(field->key) - strlen("key"));
			const char *operator= resource_text(plan, pool_printf(pool, "%soperator", term));
			const char *values = pool_printf(pool, "%svalues.", term);
			struct requirement *requirement = list_add(pool, &selector);

			requirement->key = field->value;
			for (size_t i = 0; i < COUNT(operators); i++)
				requirement->match = str_eq(operators[i], operator) ? i : requirement->match;
			EACH (value, &plan->fields) {
				if (str_starts(value->key, values))
					names_add(pool, &requirement->values, value->value);
			}
		}
	}
	/* An empty selector leaves no field behind. It selects every node, so that is assumed. */
	selector.given = true;
	return selector;
}

/* Before the join: the old node's, less what a Plan has left there, with those that the window gives. */
static struct pairs
labels_to_come(const struct scene *scene, const struct party *new)
{
	struct pairs labels = { 0 };

	if (new->node && !party_awaits_join(new))
		return new->node->meta.labels;
	if (scene->old && scene->old->node) {
		EACH (label, &scene->old->node->meta.labels) {
			if (!str_starts(label->key, "plan.upgrade.cattle.io/"))
				pairs_add(scene->pool, &labels, label->key, label->value);
		}
	}
	pairs_set(scene->pool, &labels, "kubernetes.io/os", "linux");
	pairs_set(scene->pool, &labels, "kubernetes.io/hostname", new->target.name);
	EACH (label, &new->target.spec->labels)
		pairs_set(scene->pool, &labels, label->key, label->value);
	return labels;
}

static void
check_plan(struct tally *tally, const struct scene *scene, const struct resource *plan)
{
	const char *applying = resource_text(plan, "status.applying.0");

	if (*applying) {
		tally_add(tally, unless_mourning(scene, UNMET), "Plan %s is upgrading %s", plan->meta.name,
		          applying);
		return;
	}
	if (!scene->new)
		return;

	struct pairs labels = labels_to_come(scene, scene->new);
	struct selector selector = plan_selector(scene, plan);
	const char *mark =
		pairs_get(&labels, pool_printf(scene->pool, "plan.upgrade.cattle.io/%s", plan->meta.name));

	if (selector_matches(&selector, &labels) && !str_eq(mark, "disabled") &&
	    !str_eq(mark, resource_text(plan, "status.latestHash")))
		tally_add(tally, DOUBTFUL, "Plan %s would take %s to %s", plan->meta.name,
		          scene->new->target.name,
		          str_or(resource_text(plan, "status.latestVersion"), "its version"));
}

static const char *
kured_subject(const struct scene *scene)
{
	const struct workload *kured = workload_named_like(scene, "kured");

	if (!kured || feed_get(scene_feed(scene, SOURCE_DAEMONSETS), kured->fact.key) != kured)
		return NULL;
	return pool_printf(scene->pool,
	                   "/apis/apps/v1/namespaces/%s/daemonsets?fieldSelector=metadata.name%%3D%s",
	                   kured->meta.space, kured->meta.name);
}

/* The lock is JSON that names each holder as "nodeID". A holder that is no node has paused kured. */
static void
check_kured(struct tally *tally, const struct scene *scene, const struct resource *kured)
{
	static const char key[] = "\"nodeID\"";
	bool held = false;

	for (const char *at = resource_text(kured, KURED_LOCK); (at = strstr(at, key));) {
		at += strlen(key);
		at += strspn(at, " :");
		at += *at == '"';

		const char *holder = pool_strn(scene->pool, at, strcspn(at, "\""));

		held |= *holder != '\0';
		if (feed_get(scene_feed(scene, SOURCE_NODES), holder))
			tally_add(tally, unless_mourning(scene, UNMET), "kured is rebooting %s", holder);
	}
	if (!held)
		tally_add(tally, DOUBTFUL, "kured is not paused, and may reboot any node");
}

static enum verdict
check(const struct scene *scene, const struct party *unused, struct reason *why)
{
	struct tally tally = { why };
	const char *subject = kured_subject(scene);
	const struct feed *plans =
		resources_optional(&tally, scene, UPGRADE_PLANS, "system-upgrade-controller");
	const struct feed *kured =
		subject ? tally_need(&tally, scene, SOURCE_RESOURCES, subject, UNKNOWN) : NULL;
	bool open = scene->progress->course == COURSE_OPEN;

	if (open)
		check_nodes(&tally, scene);
	EACH_FACT (struct resource, plan, plans ? feed_all(plans) : (struct facts){ 0 })
		check_plan(&tally, scene, plan);
	EACH_FACT (struct resource, set, kured ? feed_all(kured) : (struct facts){ 0 })
		check_kured(&tally, scene, set);
	if (!open && !plans && !kured)
		return tally_end(&tally, SKIPPED, "no upgrade Plan, and no kured");
	return tally_end(&tally, MET, "nothing else is changing nodes%s", kured ? "; kured is paused" : "");
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	const char *kured = kured_subject(scene);

	wanter_add(wanter, SOURCE_RESOURCES, UPGRADE_PLANS);
	if (kured)
		wanter_add(wanter, SOURCE_RESOURCES, kured);
}

const struct gate gate_controllers = {
	.name = "controllers",
	.help = "No upgrade Plan or kured is at work, and nobody else changes the window's nodes.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.sources = NEEDS(NODES) | NEEDS(DAEMONSETS),
	.timeout_ms = MINUTES(15),
	.check = check,
	.wants = wants,
};
