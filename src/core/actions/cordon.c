#include "base/str.h"
#include "core/action.h"
#include "core/labels.h"

static struct pairs
retiring_taint(const struct job *job)
{
	struct pairs taint = { 0 };

	pairs_add(job->scene->pool, &taint, TAINT_RETIRING ":PreferNoSchedule", "");
	return taint;
}

static enum turn
cordon_next(struct job *job)
{
	enum turn turn = TURN_DONE;
	const struct node *node = job_node(job, &turn);

	return node && !node->cordoned ? job_send_to(job, EFFECT_CORDON, node, (struct pairs){ 0 }) : turn;
}

static void
cordon_describe(const struct job *job, struct brief *brief)
{
	const struct party *party = job->party;

	brief_line(brief, TONE_PLAIN, "Keeps new pods off %s. Those that are there stay.",
	           party->target.name);
	if (party->node && party->node->cordoned &&
	    !run_hold(job->scene->run, party->target.name, EFFECT_CORDON))
		brief_line(brief, TONE_WARN,
		           "Someone else has cordoned it already, so a rollback will leave it cordoned.");
	brief_line(brief, TONE_COMMAND, "kubectl cordon %s", party->target.name);
}

const struct action action_cordon = {
	.name = "cordon",
	.help = "Keep new pods off a node.",
	.scope = ON_ANY,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.guards = { { &gate_node_identity } },
	.holds = true,
	.on_bystanders = true,
	.next = cordon_next,
	.describe = cordon_describe,
};

/* A cordon under the bare name is from an action without a window, or from a journal that predates the name.
 */
bool
cordon_is_anothers(const struct scene *scene, const struct node *node)
{
	return node->cordoned && node->cordoned_by && !str_eq(node->cordoned_by, "pitwall") &&
	       !str_eq(node->cordoned_by, window_field_manager(scene->window, scene->pool));
}

static enum turn
uncordon_next(struct job *job)
{
	const struct run *run = job->scene->run;
	enum turn turn = TURN_DONE;
	const struct node *node = job_node(job, &turn);

	if (!node)
		return turn;

	const struct hold *hold = run_hold(run, node->meta.name, EFFECT_CORDON);
	bool ours = hold && str_eq(hold->uid, node->meta.uid);
	const struct attempt *last = job_attempt(job, EFFECT_UNCORDON, node->meta.name);
	bool spared = job->task->rolls_back && cordon_is_anothers(job->scene, node);

	/* A cordon of ours that the watch has yet to show is lifted all the same. */
	if (!spared &&
	    ((node->cordoned && (ours || last || !job->task->rolls_back)) || (ours && !hold->seen && !last)))
		return job_send_to(job, EFFECT_UNCORDON, node, (struct pairs){ 0 });
	if (node_has_taint(node, TAINT_RETIRING))
		return job_send_to(job, EFFECT_UNTAINT, node, retiring_taint(job));
	return last && last->outcome == OUTCOME_PENDING ? job_wait(job, "uncordon %s", node->meta.name)
	                                                : TURN_DONE;
}

static void
uncordon_describe(const struct job *job, struct brief *brief)
{
	const struct party *party = job->party;

	brief_line(brief, TONE_PLAIN, "Lets pods be scheduled on %s again.", party->target.name);
	if (party->node && party->node->cordoned &&
	    !run_hold(job->scene->run, party->target.name, EFFECT_CORDON))
		brief_line(brief, TONE_WARN, "This cordon is not from this window.");
	brief_line(brief, TONE_COMMAND, "kubectl uncordon %s", party->target.name);
}

static bool
uncordon_rescues(const struct party *party)
{
	return party->side != SIDE_NEW;
}

const struct action action_uncordon = {
	.name = "uncordon",
	.help = "Let pods onto a node again.",
	.scope = ON_ANY,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.lifts = true,
	.next = uncordon_next,
	.describe = uncordon_describe,
	.rescues = uncordon_rescues,
};

bool
party_awaits_its_turn(const struct party *party)
{
	return party->side == SIDE_NONE && party->node && party->target.roles == ROLE_WORKER &&
	       party->target.spec == &party->progress->replacement->old &&
	       (party->progress->course == COURSE_AHEAD || party->progress->course == COURSE_ROLLED_BACK);
}

static enum turn
others_next(struct job *job)
{
	bool avoid = job->scene->window->drain.others == OTHERS_AVOIDED;
	enum turn turn = TURN_DONE;

	EACH (party, &job->scene->machines) {
		if (!party_awaits_its_turn(party) || party->node->cordoned || turn == TURN_FAILED)
			continue;
		if (!avoid)
			turn = job_send_to(job, EFFECT_CORDON, party->node, (struct pairs){ 0 });
		else if (!node_has_taint(party->node, TAINT_RETIRING))
			turn = job_send_to(job, EFFECT_TAINT, party->node, retiring_taint(job));
	}
	return turn;
}

static void
others_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN, "So that no pod moves twice, %s the old workers whose turn is to come:",
	           job->scene->window->drain.others == OTHERS_AVOIDED ? "taints (PreferNoSchedule)"
	                                                              : "cordons");
	EACH (party, &job->scene->machines) {
		if (party_awaits_its_turn(party))
			brief_line(brief, TONE_PLAIN, "  %s", party->target.name);
	}
	brief_line(brief, TONE_DIM, "The nodes that remain open must have room for all that is evicted.");
}

static bool
others_apply(const struct scene *scene, const struct party *party)
{
	bool any = false;

	EACH (other, &scene->machines)
		any |= party_awaits_its_turn(other);
	return any && scene->window->drain.others != OTHERS_STAY;
}

const struct action action_cordon_others = {
	.name = "cordon-others",
	.help = "Keep evicted pods off the window's other old workers.",
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.holds = true,
	.next = others_next,
	.describe = others_describe,
	.applies = others_apply,
};
