#include "core/control/criteria.h"

#include "base/str.h"
#include "core/actions/actions.h"
#include "core/cluster/longhorn.h"
#include "core/cluster/machine.h"
#include "core/cluster/pods.h"
#include "core/cluster/rook.h"
#include "core/gates/gates.h"

struct checklist {
	const struct context *context;
	struct criteria items;
};

static void
add(struct checklist *list, const char *name, bool done, const char *detail)
{
	struct pool *pool = list->context->pool;

	*list_add(pool, &list->items) = (struct criterion){ name, done, pool_str(pool, detail) };
}

/* `by_hand` is what is left to do where the gate is not configured. */
static void
add_gate(struct checklist *list, const char *name, const struct gate *gate, const struct machine *machine,
         const char *by_hand)
{
	struct reason why = { 0 };
	enum verdict verdict = gate_check(gate, list->context, gate->scope ? machine : NULL, &why);

	add(list, name, verdict == MET,
	    verdict == SKIPPED && by_hand ? by_hand : reason_text(&why, list->context->pool));
}

static bool
has_step(const struct context *context, const struct action *action, bool done)
{
	const struct replacement *replacement = context->replacement;

	for (size_t i = 0; i < (done ? context->progress->step : replacement->steps.len); i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->side == SIDE_OLD && step->action == action)
			return true;
	}
	return false;
}

static void
add_drained(struct checklist *list, const struct machine *old)
{
	const struct context *context = list->context;
	struct names left = { 0 };

	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(context, SOURCE_PODS), old->node ? old->target.name : NULL)) {
		if (!pod_is_finished(pod) && !pod_drain_verdict(context, pod).stays &&
		    pod_role(pod) != POD_OF_NODE)
			names_add(context->pool, &left, pod->fact.key);
	}
	add(list, "old node drained", has_step(context, &action_drain, true) && !left.len,
	    left.len ? pool_printf(context->pool, "%s still has %s", old->target.name,
	                           names_phrase(context->pool, &left, 5))
	             : old->target.name);
}

/* Longhorn deletes its Node along with Kubernetes' own, but only if that is empty and allows no scheduling.
 */
static void
add_longhorn_node(struct checklist *list, const struct machine *old)
{
	const struct context *context = list->context;
	const char *name = old->target.name;
	const struct longhorn_node *node = longhorn_node_named(context, name);
	struct reason why = { 0 };

	if (!longhorn_is_used(context) ||
	    (context->successor && str_eq(context->successor->target.name, name)))
		return;

	const char *last = longhorn_last_on(context, old), *detail = name;
	bool known = longhorn_need(context, &why);

	if (!known)
		detail = why.text;
	else if (last)
		detail = pool_printf(context->pool,
		                     "keep the disks of %s, which holds the last replica of %s", name, last);
	else if (node)
		detail =
			pool_printf(context->pool, "in Longhorn, disable scheduling on %s, delete %sthe Node",
		                    name, node->replicas ? "its replicas, and then " : "");
	add(list, "old node removed from Longhorn", known && !node && !last, detail);
}

/* A node that is to return was evacuated by name, and takes no replica until someone says so. */
static void
add_eviction(struct checklist *list, const struct machine *old)
{
	const struct longhorn_node *node = longhorn_node_named(list->context, old->target.name);

	if (node && node->evicting)
		add(list, "Longhorn's eviction ended", false,
		    pool_printf(list->context->pool,
		                "in Longhorn, end the eviction of %s and allow scheduling", node->name));
}

struct criteria
criteria_of(const struct context *context)
{
	struct checklist list = { context };
	const struct machine *old = context->old, *successor = context->successor;
	bool retires = old && has_step(context, &action_delete_node, false);
	bool reboots = old && replacement_reboots(context->replacement);
	const char *purge = retires ? rook_follow_up(context) : NULL;
	struct pairs by_hand = { 0 };

	if (successor)
		add_gate(&list, "replacement node Ready", &gate_node_ready, successor, NULL);
	/* A live node's drain has shown this gate already. */
	if (successor && old && machine_is_dead(old))
		add_gate(&list, "labels and taints match", &gate_node_parity, successor, NULL);
	if (reboots) {
		add_gate(&list, "node rebooted", &gate_boot, old, NULL);
		add(&list, "node back in service", machine_is_ready(old) && !old->node->cordoned,
		    old->node && old->node->cordoned ? "it is cordoned, and not by this window"
		                                     : old->target.name);
	}
	add_gate(&list, "critical pods healthy", &gate_pods_healthy, NULL, NULL);
	add_gate(&list, "storage attached and mounted", &gate_volumes, successor ? successor : old, NULL);
	if (context->window->probes.len)
		add_gate(&list, "representative services answer", &gate_probes, NULL, "no probe applies");
	if (context->window->rancher.cluster)
		add_gate(&list, "visible in Rancher", &gate_rancher, NULL, "not read: look in Rancher");
	if (old && !reboots && !machine_is_dead(old) && has_step(context, &action_drain, false))
		add_drained(&list, old);
	if (context->progress->moved.len || context->progress->hosted.len)
		add_gate(&list, "workloads back", &gate_workloads, NULL, NULL);
	if (retires) {
		bool off = machine_power(context, old) == ANSWER_NO;

		add(&list, "old node removed from Kubernetes",
		    !old->node && old->state->expect.node == EXPECT_NO, old->target.name);
		add_longhorn_node(&list, old);
		add(&list, "old machine powered off", off, str_or(old->target.spec->vm, old->target.name));
		add(&list, "old machine retired", false,
		    old->state->landed[EFFECT_RESET]
		            ? "it was reset, so there is no way back: retire it"
		            : "pitwall destroys nothing: retire it once the way back is not needed");
	}
	if (old && !retires && old->state->landed[EFFECT_EVACUATE])
		add_eviction(&list, old);
	if (purge)
		add(&list, "Ceph OSDs purged", false, purge);
	if (context->replacement->distro->follow_ups)
		context->replacement->distro->follow_ups(context, &by_hand);
	EACH (work, &by_hand)
		add(&list, work->key, false, work->value);
	if (successor) {
		add_gate(&list, "NetBox reflects the machines", &gate_netbox, successor,
		         "not read: check your source of truth");
		add_gate(&list, "Terraform plan intentional", &gate_terraform, successor,
		         "not read: see `pitwall drift`");
	}
	return list.items;
}
