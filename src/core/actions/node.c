/* The Node object itself: its labels and taints, and its end. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/distro/rke2/join.h"
#include "core/facts/labels.h"

struct marks {
	struct pairs labels, taints;
};

/* What the old node had, that `node` lacks. */
static struct marks
missing_marks(const struct context *context, const struct node *node, bool restoring)
{
	const struct machine *old = context->old;
	struct marks missing = { 0 };

	if (!old || !node)
		return missing;

	bool live = old->node && !restoring;
	struct pairs labels = live ? old->node->meta.labels : old->state->identity.labels;
	struct pairs taints =
		live ? node_portable_taints(old->node, context->pool) : old->state->identity.taints;
	struct pairs present = node_portable_taints(node, context->pool);

	EACH (label, &labels) {
		const char *value = pairs_get(&node->meta.labels, label->key);

		/* A value of the new node's own was put there on purpose. */
		if (label_is_portable(label->key) && (restoring ? !str_eq(value, label->value) : !value))
			pairs_add(context->pool, &missing.labels, label->key, label->value);
	}
	EACH (taint, &taints) {
		if (!pairs_get(&present, taint->key))
			pairs_add(context->pool, &missing.taints, taint->key, taint->value);
	}
	return missing;
}

static enum action_result
marks_next(struct action_context *act)
{
	bool restoring = act->run->call.action == &action_restore_labels;
	enum action_result result = RESULT_DONE;
	const struct node *node = action_node(act, &result);
	struct marks missing = missing_marks(act->context, node, restoring);

	if (missing.taints.len)
		return action_send_to(act, EFFECT_TAINT, node, missing.taints);
	if (missing.labels.len)
		return action_send_to(act, EFFECT_LABEL, node, missing.labels);
	if (node && restoring && act->machine->state->identity.found_cordoned && !node->cordoned)
		return action_send_to(act, EFFECT_CORDON, node, (struct pairs){ 0 });
	return result;
}

static void
marks_describe(const struct action_context *act, struct preview *preview)
{
	bool restoring = act->run->call.action == &action_restore_labels;
	struct marks missing = missing_marks(act->context, act->machine->node, restoring);

	preview_line(preview, TONE_PLAIN, "Gives %s the old node's labels and taints that it lacks%s",
	             act->machine->target.name,
	             missing.labels.len + missing.taints.len ? ":" : ": there are none.");
	EACH (label, &missing.labels)
		preview_line(preview, TONE_PLAIN, "  label %s=%s", label->key, label->value);
	EACH (taint, &missing.taints)
		preview_line(preview, TONE_WARN, "  taint %s %s", taint->key, taint->value);
}

const struct action action_copy_labels = {
	.name = "copy-labels",
	.help = "Give the new node the old one's labels and taints.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.guards = { { &gate_node_identity } },
	.despite_stop = true,
	.next = marks_next,
	.describe = marks_describe,
};

const struct action action_restore_labels = {
	.name = "restore-labels",
	.help = "Give an old node that has registered again the labels and taints that it had.",
	.scope = ON_OLD,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.unlisted = true,
	.next = marks_next,
	.describe = marks_describe,
};

/* An earlier task has deleted the Machine, so Rancher will not remove a Node that has registered since. */
static bool
has_outlived_its_machine(const struct action_context *act)
{
	const struct progress *progress = act->context->progress;

	for (size_t i = act->run->first_sent; i < progress->sent_effects.len; i++) {
		if (progress->sent_effects.at[i].kind == EFFECT_DELETE_MACHINE)
			return false;
	}
	return act->machine->state->retirements;
}

static enum action_result
delete_next(struct action_context *act)
{
	const struct context *context = act->context;
	const struct node *node = act->machine->node;
	const struct resource *rancher_machine = join_rancher_machine(context, act->machine);
	struct reason why = { 0 };

	if (!node && act->machine->state->expect.service != EXPECT_NO &&
	    machine_power(context, act->machine) == ANSWER_YES)
		return action_wait(act, "%s has no Node, but is running and may yet register",
		                   act->machine->target.name);
	if (!node)
		return RESULT_DONE;
	if (act->run->node_uid && !str_eq(act->run->node_uid, node->meta.uid))
		return action_fail(act, "%s has registered again: its host is still running",
		                   node->meta.name);
	if (node->meta.deleting)
		return action_wait(act, "a finalizer holds the Node %s", node->meta.name);
	if (!join_is_by_rancher(context))
		return action_send_to(act, EFFECT_DELETE_NODE, node, (struct pairs){ 0 });
	if (!gate_need(context, SOURCE_RANCHER, RANCHER_MACHINES, &why))
		return action_wait(act, "%s", why.text);
	if (!rancher_machine && has_outlived_its_machine(act))
		return action_send_to(act, EFFECT_DELETE_NODE, node, (struct pairs){ 0 });
	if (!rancher_machine || rancher_machine->meta.deleting)
		return action_wait(act, "waiting for Rancher to remove %s", node->meta.name);

	struct effect effect = { .kind = EFFECT_DELETE_MACHINE,
		                 .object = rancher_machine->fact.key,
		                 .uid = rancher_machine->meta.uid };

	return action_send(act, effect, NULL);
}

static const char *
delete_refuse(const struct action_context *act)
{
	const struct attachment *attachment = node_stray_attachment(act->context, act->machine->target.name);
	const struct resource *rancher_machine = join_rancher_machine(act->context, act->machine);

	if (rancher_machine &&
	    !str_eq(pairs_get(&rancher_machine->fields, "spec.infrastructureRef.kind"), "CustomMachine"))
		return "it is a node driver's, and Rancher would destroy its VM";
	if (join_rancher_owns(act->context, act->machine) && !join_is_by_rancher(act->context))
		return "Rancher owns it: the window needs rancher.url and rancher.registration";
	if (machine_power(act->context, act->machine) != ANSWER_NO)
		return "its machine is not confirmed off, and a running one would register again";
	if (machine_is_talos(act->machine) && etcd_member_of(&act->context->etcd, act->machine))
		return "its etcd member would stay behind: remove-member comes first";
	if (attachment && !gate_is_waived(act->context, &gate_volumes, act->machine))
		return pool_printf(act->context->pool,
		                   "volume %s is still attached to it: see out-of-service",
		                   attachment->volume);
	return machine_lacks_successor(act);
}

static void
delete_describe(const struct action_context *act, struct preview *preview)
{
	const char *name = act->machine->target.name;

	if (join_is_by_rancher(act->context)) {
		preview_line(preview, TONE_PLAIN,
		             "Deletes Rancher's Machine for %s. Rancher then removes the Node.", name);
	} else {
		preview_line(preview, TONE_PLAIN,
		             "Deletes the Node %s. Its labels and taints are kept in the journal.", name);
		preview_line(preview, TONE_COMMAND, "kubectl delete node %s", name);
	}
	if (etcd_member_of(&act->context->etcd, act->machine) && !machine_is_talos(act->machine))
		preview_line(preview, TONE_BAD, "RKE2 removes its etcd member with it.");
	preview_votes(act, preview, VOTE_REMOVED);
}

static bool
delete_no_return(const struct context *context, const struct machine *machine)
{
	return action_remove_member.no_return(context, machine) ||
	       (machine->side == SIDE_OLD && machine->state->expect.node == EXPECT_YES &&
	        join_is_by_rancher(context));
}

const struct action action_delete_node = {
	.name = "delete-node",
	.help = "Delete the Node of a machine that is off.",
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(5),
	.reads = NEEDS(POWER) | NEEDS(NODES) | NEEDS(PODS) | NEEDS(ATTACHMENTS) | NEEDS(VOLUMES),
	.guards = { { &gate_etcd_quorum, GUARD_STRICT },
	            { &gate_host_identity },
	            { &gate_node_identity },
	            { &gate_etcd_snapshot, GUARD_MEMBER } },
	.after = { .node = EXPECT_NO, .member = EXPECT_NO },
	.needs_power = true,
	.rechecks = true,
	.lifts = true,
	.next = delete_next,
	.describe = delete_describe,
	.refuse = delete_refuse,
	.no_return = delete_no_return,
};
