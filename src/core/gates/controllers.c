/* Whoever else cordons, drains or reboots nodes: upgrade Plans, kured, and people. */
#include "base/str.h"
#include "core/cluster/inventory.h"
#include "core/cluster/steps.h"
#include "core/facts/labels.h"
#include "core/gates/gates.h"
#include "core/gates/kured.h"
#include "core/gates/observations.h"
#include "core/gates/resources.h"

#define WATCH_LAG_MS SECONDS(2)

void
controllers_note_nodes(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine->node && machine_serves(machine))
			pairs_add(context->pool, notes, machine->target.id.text,
			          machine->node->cordoned ? "cordoned" : "open");
	}
}

/* The latest cordon or uncordon that this window may have made since the replacement began. */
static const struct sent_effect *
last_own_change(const struct context *context, const struct node *node)
{
	const struct progress *sources[] = { context->progress, &context->run->outside };
	const struct sent_effect *last = NULL;

	for (size_t i = 0; i < COUNT(sources); i++) {
		EACH (sent, &sources[i]->sent_effects) {
			if ((sent->kind == EFFECT_CORDON || sent->kind == EFFECT_UNCORDON) &&
			    sent->id > context->progress->effects_before && (!last || sent->id > last->id) &&
			    sent->outcome != OUTCOME_NOT_NOW && sent->outcome != OUTCOME_FAILED &&
			    str_eq(sent->uid, node->meta.uid))
				last = sent;
		}
	}
	return last;
}

/* The runbook has come to its cordon, so one made by hand is that step, ready to be adopted. */
static bool
cordon_is_due(const struct context *context, const struct machine *machine)
{
	const struct replacement *replacement = context->replacement;

	for (size_t i = 0; machine->side && i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->side == machine->side &&
		    (action_does(step->action, DOES_CORDON) || action_does(step->action, DOES_DRAIN)))
			return true;
		if (i >= context->progress->step && step->action && step_applies(context, step))
			break;
	}
	return false;
}

static const char *
outside_change(const struct context *context, const struct machine *machine)
{
	const char *found = pairs_get(&context->progress->found, machine->target.id.text);
	const struct node *node = machine->node;

	if (!node)
		return found ? "deleted" : NULL;
	if (run_hold(context->run, node->meta.name, EFFECT_CORDON) || (!found && machine->side != SIDE_NEW))
		return NULL;

	const struct sent_effect *own = last_own_change(context, node);

	if (own && (own->outcome != OUTCOME_DONE ||
	            (own->kind == EFFECT_UNCORDON &&
	             context_feed(context, SOURCE_NODES)->seen_ms < own->ended_ms + WATCH_LAG_MS)))
		return NULL;
	if (node->cordoned == (own ? own->kind == EFFECT_CORDON : str_eq(found, "cordoned")))
		return NULL;
	return !node->cordoned ? "uncordoned" : cordon_is_due(context, machine) ? NULL : "cordoned";
}

static void
check_nodes(struct findings *findings, const struct context *context)
{
	EACH_WINDOW_MACHINE (machine, context) {
		bool released = progress_state_is_final(machine->progress->state);
		const char *change =
			released || !machine_serves(machine) ? NULL : outside_change(context, machine);

		if (change)
			findings_add(findings, BROKEN, "%s was %s, and not by this window",
			             machine->target.name, change);
	}
}

static struct selector
plan_selector(const struct context *context, const struct resource *plan)
{
	static const char *const operators[] = { [MATCH_IN] = "In",
		                                 [MATCH_NOT_IN] = "NotIn",
		                                 [MATCH_EXISTS] = "Exists",
		                                 [MATCH_ABSENT] = "DoesNotExist" };
	static const char labels[] = "spec.nodeSelector.matchLabels.";
	struct pool *pool = context->pool;
	struct selector selector = { 0 };

	EACH (field, &plan->fields) {
		/* An empty selector selects every node, and a missing one selects none. */
		selector.given |= str_starts(field->key, "spec.nodeSelector");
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
	return selector;
}

/* Before the join: the old node's, less what a Plan has left there, with those that the window gives. */
static struct pairs
labels_to_come(const struct context *context, const struct machine *successor)
{
	struct pairs labels = { 0 };

	if (successor->node && !machine_awaits_join(successor))
		return successor->node->meta.labels;
	if (context->old && context->old->node) {
		EACH (label, &context->old->node->meta.labels) {
			if (!str_starts(label->key, "plan.upgrade.cattle.io/"))
				pairs_add(context->pool, &labels, label->key, label->value);
		}
	}
	pairs_set(context->pool, &labels, "kubernetes.io/os", "linux");
	pairs_set(context->pool, &labels, "kubernetes.io/hostname", successor->target.name);
	EACH (label, &successor->target.spec->labels)
		pairs_set(context->pool, &labels, label->key, label->value);
	return labels;
}

/* Rancher runs these Plans on every new node. They replace its own agent, and leave the node at work. */
static bool
upgrades_rancher_agent(const struct resource *plan)
{
	EACH (field, &plan->fields) {
		if (str_starts(field->key, "spec.drain") ||
		    (str_eq(field->key, "spec.cordon") && str_eq(field->value, "true")))
			return false;
	}
	return str_starts(plan->fact.key, "cattle-system/system-agent-upgrader");
}

static void
check_plan(struct findings *findings, const struct context *context, const struct resource *plan)
{
	const char *applying = resource_text(plan, "status.applying.0");

	if (upgrades_rancher_agent(plan))
		return;
	if (*applying) {
		findings_add(findings, unless_old_is_dead(context, UNMET), "Plan %s is upgrading %s",
		             plan->meta.name, applying);
		return;
	}
	if (!context->successor)
		return;

	struct pairs labels = labels_to_come(context, context->successor);
	struct selector selector = plan_selector(context, plan);
	const char *mark =
		pairs_get(&labels, pool_printf(context->pool, "plan.upgrade.cattle.io/%s", plan->meta.name));

	if (selector_matches(&selector, &labels) && !str_eq(mark, "disabled") &&
	    !str_eq(mark, resource_text(plan, "status.latestHash")))
		findings_add(findings, DOUBTFUL, "Plan %s would take %s to %s", plan->meta.name,
		             context->successor->target.name,
		             str_or(resource_text(plan, "status.latestVersion"), "its version"));
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	struct findings findings = { why };
	const char *subject = kured_subject(context);
	const struct feed *plans =
		resources_optional(&findings, context, UPGRADE_PLANS, "system-upgrade-controller");
	const struct feed *kured =
		subject ? findings_need(&findings, context, SOURCE_RESOURCES, subject, UNKNOWN) : NULL;
	bool open = context->progress->state == PROGRESS_OPEN;

	if (open)
		check_nodes(&findings, context);
	EACH_FACT (struct resource, plan, feed_all(plans))
		check_plan(&findings, context, plan);
	EACH_FACT (struct resource, set, feed_all(kured))
		kured_check(&findings, context, set);
	if (!open && !plans && !kured)
		return findings_end(&findings, SKIPPED, "no upgrade Plan, and no kured");
	return findings_end(&findings, MET, "nothing else is changing nodes%s",
	                    kured ? "; kured is paused" : "");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	const char *kured = kured_subject(context);

	subscribe(subscriber, SOURCE_RESOURCES, UPGRADE_PLANS);
	if (kured)
		subscribe(subscriber, SOURCE_RESOURCES, kured);
}

const struct gate gate_controllers = {
	.name = "controllers",
	.help = "No upgrade Plan or kured is at work, and nobody else changes the window's nodes.",
	.advice = "Let the Plan or the reboot finish, and then pause that controller. Undo any cordon or "
		  "uncordon that someone else made.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.sources = NEEDS(NODES) | NEEDS(DAEMONSETS),
	.timeout_ms = MINUTES(15),
	.check = check,
	.subscribe = subscribe_sources,
};
