#include "core/criteria.h"

#include "base/str.h"
#include "core/action.h"
#include "core/pods.h"
#include "core/talos/plan.h"

struct checklist {
	const struct scene *scene;
	struct pairs items;
};

static void
add(struct checklist *list, const char *name, bool done, const char *detail)
{
	struct pool *pool = list->scene->pool;

	pairs_add(pool, &list->items, name, pool_printf(pool, "%s: %s", done ? "done" : "open", detail));
}

/* `by_hand` is what is left to do where the gate is not configured. */
static void
add_gate(struct checklist *list, const char *name, const struct gate *gate, const struct party *party,
         const char *by_hand)
{
	struct reason why = { 0 };
	enum verdict verdict = gate_check(gate, list->scene, gate->scope ? party : NULL, &why);

	add(list, name, verdict == MET, verdict == SKIPPED && by_hand ? by_hand : why.text);
}

static bool
has_step(const struct scene *scene, const struct action *action, bool done)
{
	const struct replacement *replacement = scene->replacement;

	for (size_t i = 0; i < (done ? scene->progress->step : replacement->steps.len); i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->side == SIDE_OLD && step->action == action)
			return true;
	}
	return false;
}

static void
add_drained(struct checklist *list, const struct party *old)
{
	const struct scene *scene = list->scene;
	struct names left = { 0 };

	EACH_FACT (struct pod, pod,
	           feed_on_node(scene_feed(scene, SOURCE_PODS), old->node ? old->target.name : NULL)) {
		if (!pod_is_finished(pod) && !pod_drain_verdict(scene, pod).stays &&
		    pod_role(pod) != POD_OF_NODE)
			names_add(scene->pool, &left, pod->fact.key);
	}
	add(list, "old node drained", has_step(scene, &action_drain, true) && !left.len,
	    left.len ? pool_printf(scene->pool, "%s still has %s", old->target.name,
	                           names_phrase(scene->pool, &left, 5))
	             : old->target.name);
}

struct pairs
criteria_of(const struct scene *scene)
{
	struct checklist list = { scene };
	const struct party *old = scene->old, *new = scene->new;
	bool retires = old && has_step(scene, &action_delete_node, false);

	if (new)
		add_gate(&list, "replacement node Ready", &gate_node_ready, new, NULL);
	add_gate(&list, "critical pods healthy", &gate_pods_healthy, NULL, NULL);
	add_gate(&list, "storage attached and mounted", &gate_volumes, new ? new : old, NULL);
	if (scene->window->probes.len)
		add_gate(&list, "representative services answer", &gate_probes, NULL, "no probe applies");
	if (scene->window->rancher.cluster)
		add_gate(&list, "visible in Rancher", &gate_rancher, NULL, "not read: look in Rancher");
	if (old && !party_is_dead(old) && has_step(scene, &action_drain, false))
		add_drained(&list, old);
	if (scene->progress->moved.len || scene->progress->hosted.len)
		add_gate(&list, "workloads back", &gate_workloads, NULL, NULL);
	if (retires) {
		bool off = party_power(scene, old) == ANSWER_NO;

		add(&list, "old node removed from Kubernetes",
		    !old->node && old->state->expect.node == EXPECT_NO, old->target.name);
		add(&list, "old machine powered off", off, str_or(old->target.spec->vm, old->target.name));
		add(&list, "old machine retired", false,
		    "pitwall destroys nothing: retire it once the way back is not needed");
	}
	if (new &&party_is_talos(new))
		add(&list, "addition committed", false, talos_commit(scene, new));
	if (old && has_step(scene, &action_remove_block, false))
		add(&list, "removal committed apart", false, talos_commit(scene, old));
	if (new) {
		add_gate(&list, "NetBox reflects the machines", &gate_netbox, new,
		         "not read: check your source of truth");
		add_gate(&list, "Terraform plan intentional", &gate_terraform, new,
		         "not read: see `pitwall drift`");
	}
	return list.items;
}

bool
criterion_is_open(const struct pair *criterion)
{
	return !str_starts(criterion->value, "done");
}

const char *
criterion_detail(const struct pair *criterion)
{
	const char *space = strchr(criterion->value, ' ');

	return space ? space + 1 : "";
}
