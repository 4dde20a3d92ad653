/* The page of causes, and the page of one pod. Each puts the object at fault first. */
#include "base/str.h"
#include "core/cluster/pod_health.h"
#include "core/control/state.h"
#include "core/view/causes.h"
#include "core/view/evidence.h"

static void
write_pod(struct pane_content *content, const struct pod *pod)
{
	const struct context *context = content->context;
	const struct workload *set = pod_set(context, pod);
	const struct budget *budget = pod_budget(context, pod);
	bool well = pod->ready && !pod_is_looping(context, pod) && !pod->meta.deleting;

	lines_heading(&content->lines, "Pod %s%s%s", pod->fact.key, pod->fact.node ? " on " : ", on no node",
	              str_or(pod->fact.node, ""));
	lines_add(&content->lines, pod_is_troubled(context, pod) ? TONE_WARN : TONE_PLAIN, "  %s%s",
	          well                   ? "Ready"
	          : pod_is_finished(pod) ? "Finished"
	                                 : pod_trouble(content, pod),
	          pod_is_critical(context, pod) ? "; it is critical" : "");
	if (pod->message)
		lines_add(&content->lines, TONE_PLAIN, "  %s", pod->message);
	if (budget)
		lines_add(&content->lines, budget->allowed ? TONE_DIM : TONE_WARN,
		          "  Its budget %s allows %d to go: %d of %d are healthy, and it needs %d.",
		          budget->fact.key, budget->allowed, budget->healthy, budget->expected,
		          budget->desired_healthy);
	content_involve(content, "Pod", pod->fact.key);
	if (set)
		content_involve(content, pod->meta.owner_kind, set->fact.key);
	EACH (claim, &pod->claims)
		content_involve(content, "PersistentVolumeClaim",
		                phrase(content, "%s/%s", pod->meta.space, *claim));
}

/* A node that is not Ready is most often waiting for its CNI, which a DaemonSet runs. */
static const struct pod *
blamed_pod(const struct context *context, const struct obstacle *obstacle)
{
	const struct pod *pod = obstacle->pod;

	EACH (cause, &obstacle->causes)
		pod = pod ? pod : feed_get(context_feed(context, SOURCE_PODS), cause->result->why.pod);
	return pod || !obstacle->machine ? pod : node_troubled_daemon(context, obstacle->machine->node, NULL);
}

static void
write_cause(struct pane_content *content, const struct cause *cause)
{
	const struct gate_result *result = cause->result;

	lines_add(&content->lines, state_tone(result->state), "  %s %s%s", state_names[result->state],
	          result_title(result, content->context->pool),
	          cause->repeats ? ", for the same reason" : "");
	content_involve(content, "Node", result->machine ? result->machine->target.name : result->why.node);
	if (cause->repeats)
		return;
	evidence_write_reason(content, result);
	lines_add(&content->lines, TONE_HEADING, "    What to do: %s", result->gate->advice);
}

static void
write_causes(struct pane_content *content, const struct obstacle *obstacle)
{
	const struct stop *stop = &content->context->progress->stop;

	lines_heading(&content->lines, "What is in the way now");
	if (obstacle->failure) {
		lines_add(&content->lines, TONE_BAD, "  %s", obstacle->failure);
		lines_add(&content->lines, TONE_HEADING, "    What to do: %s", obstacle->advice);
	}
	if (!obstacle->failure && obstacle->causes.len)
		write_cause(content, obstacle->causes.at);
	if (!obstacle->failure && !obstacle->causes.len)
		lines_add(&content->lines, TONE_GOOD, "  Nothing is in the way.%s",
		          stop->cause ? " Press s to resume." : "");
}

/* The banner has named these already, so they come after the evidence of the first. */
static void
write_other_causes(struct pane_content *content, const struct obstacle *obstacle)
{
	size_t first = obstacle->failure ? 0 : 1;

	if (obstacle->causes.len > first)
		lines_heading(&content->lines, "Also in the way");
	for (size_t i = first; i < obstacle->causes.len; i++)
		write_cause(content, &obstacle->causes.at[i]);
}

/* The pane of the first cause has the rest of what is known, such as a unit's log or etcd's members. */
static void
write_pane(struct pane_content *content, const struct obstacle *obstacle, const struct pod *pod)
{
	const struct gate_result *first = obstacle->causes.len ? obstacle->causes.at->result : NULL;
	enum pane pane = first ? first->gate->pane : PANE_SERVICE;
	const struct context *context = content->context;

	content->machine = first && first->machine    ? first->machine
	                   : obstacle->machine        ? obstacle->machine
	                   : first && first->why.node ? context_machine_named(context, first->why.node)
	                   : context->old             ? context->old
	                                              : context->successor;
	pane = content->machine ? pane : PANE_CLUSTER;
	if (!pod && (first || obstacle->failure))
		pane_writers[pane]->facts(content);
	evidence_write_events(content);
}

void
core_explain(struct core *core, const char *key, size_t first, struct text_page *page)
{
	const struct context *context = core_query_context(core);
	const struct stop *stop = &context->progress->stop;
	struct pane_content content = evidence_begin(context, NULL, first, page);
	struct obstacle obstacle = *key ? (struct obstacle){ 0 } : obstacle_find(core, context);
	const struct pod *pod =
		*key ? feed_get(context_feed(context, SOURCE_PODS), key) : blamed_pod(context, &obstacle);

	if (!*key)
		write_causes(&content, &obstacle);
	else if (content_feed(&content, SOURCE_PODS, NULL) && !pod)
		lines_add(&content.lines, TONE_PLAIN, "There is no pod %s any more.", key);
	if (pod)
		write_pod(&content, pod);
	content_involve(&content, "Pod", key);
	write_pane(&content, &obstacle, pod);
	evidence_want_log(core, evidence_write_log(&content, pod));
	write_other_causes(&content, &obstacle);
	if (!*key && stop->cause && !obstacle.failure) {
		lines_heading(&content.lines, "The stop fired %s ago",
		              units_duration((context->now_ms - stop->at_ms) / 1000 * 1000).text);
		lines_add(&content.lines, TONE_DIM, "  %s: %s", stop->cause, stop->reason);
	}
	if (pod) {
		lines_heading(&content.lines, "See for yourself");
		evidence_write_pod_commands(&content, pod);
	}
	evidence_end(&content, page);
}
