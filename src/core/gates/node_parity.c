#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

#define TAINT_UNINITIALIZED "node.cloudprovider.kubernetes.io/uninitialized"

/* These labels tell where the machine stands, so they are compared but never copied. */
static const struct topology {
	const char *key, *former_key;
} topologies[] = {
	{ "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone" },
	{ "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region" },
};

/* It asks for the label, and so has no place on the new node. */
static bool
depends_on(const struct scheduling *scheduling, const struct pair *label, const struct node *successor)
{
	bool asks = str_eq(pairs_get(&scheduling->node_selector, label->key), label->value);

	EACH (term, &scheduling->node_terms) {
		EACH (requirement, term) {
			enum match match = requirement->match;

			if (!str_eq(requirement->key, label->key) || match == MATCH_NOT_IN ||
			    match == MATCH_ABSENT)
				continue;
			asks |= match != MATCH_IN || names_has(&requirement->values, label->value);
		}
	}
	return asks && !scheduling_selects(scheduling, successor);
}

/* Returns the key of something that would have no node left without the old one's label, or NULL. */
static const char *
stranded_by(const struct context *context, const struct pair *label, const struct node *old,
            const struct node *successor)
{
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node != old && str_eq(pairs_get(&node->meta.labels, label->key), label->value))
			return NULL;
	}
	EACH_FACT (struct workload, set, feed_all(context_feed(context, SOURCE_DAEMONSETS))) {
		if (depends_on(&set->scheduling, label, successor))
			return set->fact.key;
	}
	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		if (depends_on(&pod->scheduling, label, successor) && !pod_is_finished(pod) &&
		    !pod_drain_verdict(context, pod).stays)
			return pod->fact.key;
	}
	return NULL;
}

static const char *
topology_value(const struct pairs *labels, const struct topology *topology)
{
	return str_or(pairs_get(labels, topology->key), pairs_get(labels, topology->former_key));
}

static const char *
note_key(const struct context *context, const struct machine *old, const struct topology *topology)
{
	return pool_printf(context->pool, "label/%s/%s", old->target.name, topology->key);
}

/* An old Node may be deleted before its successor joins, and its pins hold only the portable labels. */
static void
baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		for (size_t i = 0; machine_is_old(machine) && machine->node && i < COUNT(topologies); i++) {
			const char *value = topology_value(&machine->node->meta.labels, &topologies[i]);

			if (value)
				pairs_add(context->pool, notes, note_key(context, machine, &topologies[i]),
				          value);
		}
	}
}

static void
compare_topology(struct findings *findings, const struct context *context, const struct machine *old,
                 const struct machine *machine, const struct topology *topology)
{
	const struct node *node = machine->node;
	const char *key = topology->key, *is = topology_value(&node->meta.labels, topology);
	const char *was = old->node ? topology_value(&old->node->meta.labels, topology)
	                            : pairs_get(&context->run->baseline, note_key(context, old, topology));

	if (!was || str_eq(is, was) || (is && str_eq(is, pairs_get(&machine->target.spec->labels, key))))
		return;

	const char *stranded = stranded_by(context, &(struct pair){ key, was }, old->node, node);

	if (stranded)
		findings_add(findings, UNMET, "lacks %s=%s, which %s needs and no other node has", key, was,
		             stranded);
	else if (is)
		findings_add(findings, DOUBTFUL, "has %s=%s, and the old node %s", key, is, was);
	else if (node_has_taint(node, TAINT_UNINITIALIZED))
		findings_add(findings, DOUBTFUL, "lacks %s=%s; the cloud controller has yet to set it", key,
		             was);
	else
		findings_add(findings, DOUBTFUL,
		             "lacks %s=%s; no step copies it, so label the node with its own", key, was);
}

static void
compare_taints(struct findings *findings, const struct pairs *old, const struct pairs *successor)
{
	EACH (taint, old) {
		if (!str_eq(pairs_get(successor, taint->key), taint->value))
			findings_add(findings, DOUBTFUL, "lacks taint %s; copy-labels adds it", taint->key);
	}
	EACH (taint, successor) {
		if (!pairs_get(old, taint->key))
			findings_add(findings, DOUBTFUL, "taint %s is not on the old node", taint->key);
	}
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct machine *old = machine_predecessor(context, machine);
	struct findings findings = { why };

	if (!old || machine_skip_reason(machine))
		return because(why, SKIPPED, "%s",
		               old ? machine_skip_reason(machine) : "it replaces no node");
	if (!machine->node) {
		why->since_ms = machine_grace_ms(context, machine);
		return because(why, UNMET, "not registered yet");
	}
	if (!old->node && !old->state->identity.node_uid)
		return because(why, SKIPPED, "the old Node was never seen");

	const struct identity *kept = &old->state->identity;
	struct pairs labels = old->node ? node_portable_labels(context, old->node) : kept->labels;
	struct pairs old_taints = old->node ? node_portable_taints(old->node, context->pool) : kept->taints;
	struct pairs new_taints = node_portable_taints(machine->node, context->pool);

	for (size_t i = 0; i < COUNT(topologies); i++)
		compare_topology(&findings, context, old, machine, &topologies[i]);
	EACH (label, &labels) {
		if (!label_is_portable(label->key) ||
		    str_eq(pairs_get(&machine->node->meta.labels, label->key), label->value))
			continue;

		const char *stranded = stranded_by(context, label, old->node, machine->node);

		if (stranded)
			findings_add(&findings, UNMET,
			             "lacks %s=%s, which %s needs and no other node has; copy-labels adds it",
			             label->key, label->value, stranded);
		else
			findings_add(&findings, DOUBTFUL, "lacks %s=%s; copy-labels adds it", label->key,
			             label->value);
	}
	compare_taints(&findings, &old_taints, &new_taints);
	return findings_end(&findings, MET, "labels and taints match");
}

const struct gate gate_node_parity = {
	.name = "node-parity",
	.help = "The new node has the old one's labels and taints.",
	.advice = "Run :copy-labels. A zone or a region is never copied, so set that label yourself.",
	.pane = PANE_IDENTITY,
	.scope = ON_NEW,
	.sources = NEEDS(NODES) | NEEDS(PODS) | NEEDS(DAEMONSETS),
	.timeout_ms = MINUTES(10),
	.check = check,
	.baseline = baseline,
};
