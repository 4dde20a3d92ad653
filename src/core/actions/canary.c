/* The canary in a replacement: the control run before its first change, the step, and the gate. */
#include "core/canary.h"

#include "base/str.h"
#include "core/gates/resources.h"

#define OFF "the window has 'canary: false'"

static bool
applies(const struct scene *scene, const struct party *party)
{
	return canary_is_on(scene->window);
}

static bool
join_is_ahead(const struct scene *scene)
{
	return scene->new &&party_awaits_join(scene->new) && replacement_joins(scene->replacement);
}

/* It precedes whichever step comes first, so no runbook and no script has to name it. */
static bool
control_precedes(const struct job *job)
{
	const struct scene *scene = job->scene;
	const struct action *action = job->task->move.action;
	bool brings_in = job->party == scene->new && (action == &action_power_on || action->admits);

	return canary_is_on(scene->window) && !job->task->rolls_back && (job->task->step >= 0 || brings_in) &&
	       join_is_ahead(scene);
}

static bool
control_is_due(const struct scene *scene)
{
	return !str_starts(canary_verdict(scene->progress, NULL), CANARY_PASSED) &&
	       !judge_waived(scene, &gate_canary, scene->new) &&
	       (!feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms) || canary_node(scene, NULL));
}

static bool
is_of_canary(const struct attempt *attempt)
{
	return attempt->kind == EFFECT_START_CANARY || attempt->kind == EFFECT_REMOVE_CANARY;
}

/* When the task last sent something for the canary; 0 if it has not. */
static int64_t
last_sent_ms(const struct job *job)
{
	const struct progress *progress = job->scene->progress;

	for (size_t i = progress->attempts.len; i-- > job->task->first_attempt;) {
		if (is_of_canary(&progress->attempts.at[i]))
			return progress->attempts.at[i].sent_ms;
	}
	return 0;
}

static const char *
remedy(const char *verdict)
{
	if (strstr(verdict, "Image") || strstr(verdict, "executable") || strstr(verdict, "not found"))
		return "Set canary.image to a busybox that the nodes can pull";
	if (str_starts(verdict, "cannot "))
		return "If a NetworkPolicy is the cause, allow this or set canary.namespace";
	return "Set canary.namespace or canary.image to one that is admitted";
}

enum turn
canary_control(struct job *job)
{
	const struct scene *scene = job->scene;

	if (!control_precedes(job) || (!last_sent_ms(job) && !control_is_due(scene)))
		return TURN_DONE;

	bool waived = judge_waived(scene, &gate_canary, scene->new);
	const char *verdict = waived ? "waived" : NULL;
	enum turn turn = canary_try(job, NULL, &verdict);

	job->delay_ms = turn == TURN_WAIT ? canary_timeout_ms(scene)
	                                  : MAX(last_sent_ms(job) - job->task->started_ms, 0);
	if (turn == TURN_WAIT)
		return job_wait(job, "control run of the canary: %s", job->status);
	if (turn == TURN_DONE && (waived || str_starts(verdict, CANARY_PASSED)))
		return TURN_DONE;
	verdict = turn == TURN_FAILED && str_starts(verdict, CANARY_PASSED) ? job->status : verdict;
	/* The cause is cut short rather than the way out. */
	return job_fail(job, "the canary fails on existing nodes: %.165s. %s, or set 'canary: false'",
	                verdict, remedy(verdict));
}

void
canary_describe_control(const struct job *job, struct brief *brief)
{
	if (control_precedes(job) && control_is_due(job->scene))
		brief_line(brief, TONE_DIM,
		           "First the canary must pass on existing nodes: %s, in the namespace %s.",
		           canary_image(job->scene), job->scene->window->canary.space);
}

bool
canary_is_all_sent(const struct progress *progress)
{
	for (size_t i = progress->attempts_before; i < progress->attempts.len; i++) {
		if (!is_of_canary(&progress->attempts.at[i]))
			return false;
	}
	return true;
}

const char *
canary_summary(const struct scene *scene)
{
	if (!join_is_ahead(scene))
		return NULL;
	if (!canary_is_on(scene->window))
		return pool_printf(scene->pool, "off, so nothing tries the pod network of %s",
		                   scene->new->target.name);
	return pool_printf(
		scene->pool,
		"%s, in the namespace %s. It must pass on existing nodes before the first change, and "
		"on %s after its join.",
		canary_image(scene), scene->window->canary.space, scene->new->target.name);
}

static enum turn
canary_next(struct job *job)
{
	const struct scene *scene = job->scene;
	bool waived = judge_waived(scene, &gate_canary, job->party);
	const char *verdict = waived ? "waived" : NULL;
	enum turn turn = TURN_DONE;

	if (!canary_is_on(scene->window))
		return job_fail(job, OFF);
	if (!job_node(job, &turn))
		return turn;
	turn = canary_try(job, job->party->node, &verdict);
	job->note = verdict;
	return turn != TURN_DONE || waived || str_starts(verdict, CANARY_PASSED)
	               ? turn
	               : job_fail(job, "%s", verdict);
}

static const char *
canary_refuse(const struct job *job)
{
	if (!canary_is_on(job->scene->window))
		return OFF;
	return party_is_ready(job->party) ? NULL : "it is not Ready";
}

static void
canary_describe(const struct job *job, struct brief *brief)
{
	const struct scene *scene = job->scene;
	const struct window_canary *canary = &scene->window->canary;

	if (!canary_is_on(scene->window))
		return;

	const char *service = canary_service(scene, false);

	brief_line(brief, TONE_PLAIN, "Runs %s on %s, in the namespace %s, to:", canary_image(scene),
	           job->party->target.name, canary->space);
	if (service)
		brief_line(brief, TONE_PLAIN, "  resolve %s and connect to its port %d", service,
		           canary->port);
	if (canary_node(scene, job->party->target.name))
		brief_line(brief, TONE_PLAIN, "  connect to a second pod, on another node");
	if (canary->storage_class)
		brief_line(brief, TONE_PLAIN, "  write to a fresh volume of the class %s",
		           canary->storage_class);
	brief_line(brief, TONE_DIM,
	           "Its Jobs are then deleted. If pitwall dies first, the cluster deletes them.");
}

const struct action action_run_canary = {
	.name = "run-canary",
	.help = "Try DNS, a Service and the pod network from a short-lived pod on the new node.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(30),
	.reads = NEEDS(NODES) | NEEDS(PODS),
	.guards = { { &gate_node_identity } },
	.next = canary_next,
	.describe = canary_describe,
	.refuse = canary_refuse,
	.applies = applies,
};

static bool
step_is_behind(const struct progress *progress)
{
	for (size_t i = 0; i < MIN(progress->step, progress->replacement->steps.len); i++) {
		if (progress->replacement->steps.at[i].action == &action_run_canary)
			return true;
	}
	return false;
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	const char *verdict = party->node ? canary_verdict(scene->progress, party->node->meta.uid) : NULL;

	if (!canary_is_on(scene->window) || party_excuse(party))
		return because(why, SKIPPED, "%s", canary_is_on(scene->window) ? party_excuse(party) : OFF);
	if (!verdict && step_is_behind(scene->progress))
		return because(why, SKIPPED, "the canary was off when its step came");
	if (!verdict)
		return because(why, UNMET, "no canary has run here yet");
	return str_starts(verdict, CANARY_PASSED) ? because(why, MET, "%s", verdict + strlen(CANARY_PASSED))
	                                          : because(why, BROKEN, "%s", verdict);
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	if (canary_is_on(scene->window) && scene->new)
		wanter_add(wanter, SOURCE_RESOURCES, canary_pods(scene));
}

const struct gate gate_canary = {
	.name = "canary",
	.help = "A pod on the new node has resolved a name, and reached a Service and a pod elsewhere.",
	.pane = PANE_SERVICE,
	.scope = ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(3),
	.check = check,
	.wants = wants,
};
