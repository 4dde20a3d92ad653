/* The Node object itself: its labels and taints, and its end. */
#include "base/str.h"
#include "core/action.h"
#include "core/join.h"
#include "core/labels.h"

struct marks {
	struct pairs labels, taints;
};

/* What the old node had, that `node` lacks. */
static struct marks
missing_marks(const struct scene *scene, const struct node *node, bool restoring)
{
	const struct party *old = scene->old;
	struct marks missing = { 0 };

	if (!old || !node)
		return missing;

	bool live = old->node && !restoring;
	struct pairs labels = live ? old->node->meta.labels : old->state->identity.labels;
	struct pairs taints =
		live ? node_portable_taints(old->node, scene->pool) : old->state->identity.taints;
	struct pairs present = node_portable_taints(node, scene->pool);

	EACH (label, &labels) {
		const char *value = pairs_get(&node->meta.labels, label->key);

		/* A value of the new node's own was put there on purpose. */
		if (label_is_portable(label->key) && (restoring ? !str_eq(value, label->value) : !value))
			pairs_add(scene->pool, &missing.labels, label->key, label->value);
	}
	EACH (taint, &taints) {
		if (!pairs_get(&present, taint->key))
			pairs_add(scene->pool, &missing.taints, taint->key, taint->value);
	}
	return missing;
}

static enum turn
marks_next(struct job *job)
{
	bool restoring = job->task->move.action == &action_restore_labels;
	enum turn turn = TURN_DONE;
	const struct node *node = job_node(job, &turn);
	struct marks missing = missing_marks(job->scene, node, restoring);

	if (missing.taints.len)
		return job_send_to(job, EFFECT_TAINT, node, missing.taints);
	if (missing.labels.len)
		return job_send_to(job, EFFECT_LABEL, node, missing.labels);
	if (node && restoring && job->party->state->identity.found_cordoned && !node->cordoned)
		return job_send_to(job, EFFECT_CORDON, node, (struct pairs){ 0 });
	return turn;
}

static void
marks_describe(const struct job *job, struct brief *brief)
{
	bool restoring = job->task->move.action == &action_restore_labels;
	struct marks missing = missing_marks(job->scene, job->party->node, restoring);

	brief_line(brief, TONE_PLAIN, "Gives %s the old node's labels and taints that it lacks%s",
	           job->party->target.name,
	           missing.labels.len + missing.taints.len ? ":" : ": there are none.");
	EACH (label, &missing.labels)
		brief_line(brief, TONE_PLAIN, "  label %s=%s", label->key, label->value);
	EACH (taint, &missing.taints)
		brief_line(brief, TONE_WARN, "  taint %s %s", taint->key, taint->value);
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
has_outlived_its_machine(const struct job *job)
{
	const struct progress *progress = job->scene->progress;

	for (size_t i = job->task->first_attempt; i < progress->attempts.len; i++) {
		if (progress->attempts.at[i].kind == EFFECT_DELETE_MACHINE)
			return false;
	}
	return job->party->state->retirements;
}

static enum turn
delete_next(struct job *job)
{
	const struct scene *scene = job->scene;
	const struct node *node = job->party->node;
	const struct resource *machine = join_rancher_machine(scene, job->party);
	struct reason why = { 0 };

	if (!node && job->party->state->expect.service != EXPECT_NO &&
	    party_power(scene, job->party) == ANSWER_YES)
		return job_wait(job, "%s has no Node, but is running and may yet register",
		                job->party->target.name);
	if (!node)
		return TURN_DONE;
	if (job->task->node_uid && !str_eq(job->task->node_uid, node->meta.uid))
		return job_fail(job, "%s has registered again: its host is still running", node->meta.name);
	if (node->meta.deleting)
		return job_wait(job, "a finalizer holds the Node %s", node->meta.name);
	if (!join_is_by_rancher(scene))
		return job_send_to(job, EFFECT_DELETE_NODE, node, (struct pairs){ 0 });
	if (!gate_need(scene, SOURCE_RANCHER, RANCHER_MACHINES, &why))
		return job_wait(job, "%s", why.text);
	if (!machine && has_outlived_its_machine(job))
		return job_send_to(job, EFFECT_DELETE_NODE, node, (struct pairs){ 0 });
	if (!machine || machine->meta.deleting)
		return job_wait(job, "waiting for Rancher to remove %s", node->meta.name);

	struct effect effect = { .kind = EFFECT_DELETE_MACHINE,
		                 .object = machine->fact.key,
		                 .uid = machine->meta.uid };

	return job_send(job, effect, NULL);
}

static const char *
delete_refuse(const struct job *job)
{
	const struct attachment *attachment = node_stray_attachment(job->scene, job->party->target.name);
	const struct resource *machine = join_rancher_machine(job->scene, job->party);

	if (machine && !str_eq(pairs_get(&machine->fields, "spec.infrastructureRef.kind"), "CustomMachine"))
		return "it is a node driver's, and Rancher would destroy its VM";
	if (join_rancher_owns(job->scene, job->party) && !join_is_by_rancher(job->scene))
		return "Rancher owns it: the window needs rancher.url and rancher.registration";
	if (party_power(job->scene, job->party) != ANSWER_NO)
		return "its machine is not confirmed off, and a running one would register again";
	if (party_is_talos(job->party) && council_seat(&job->scene->council, job->party))
		return "its etcd member would stay behind: remove-member comes first";
	if (attachment && !judge_waived(job->scene, &gate_volumes, job->party))
		return pool_printf(job->scene->pool, "volume %s is still attached to it: see out-of-service",
		                   attachment->volume);
	return party_lacks_heir(job);
}

static void
delete_describe(const struct job *job, struct brief *brief)
{
	const char *name = job->party->target.name;

	if (join_is_by_rancher(job->scene)) {
		brief_line(brief, TONE_PLAIN,
		           "Deletes Rancher's Machine for %s. Rancher then removes the Node.", name);
	} else {
		brief_line(brief, TONE_PLAIN,
		           "Deletes the Node %s. Its labels and taints are kept in the journal.", name);
		brief_line(brief, TONE_COMMAND, "kubectl delete node %s", name);
	}
	if (council_seat(&job->scene->council, job->party) && !party_is_talos(job->party))
		brief_line(brief, TONE_BAD, "RKE2 removes its etcd member with it.");
	brief_votes(job, brief, VOTE_REMOVED);
}

static bool
delete_no_return(const struct scene *scene, const struct party *party)
{
	return action_remove_member.no_return(scene, party) ||
	       (party->side == SIDE_OLD && party->state->expect.node == EXPECT_YES &&
	        join_is_by_rancher(scene));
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
