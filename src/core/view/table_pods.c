/* The list of all pods: name, status, restarts, node and age. */
#include "core/cluster/content.h"
#include "core/cluster/pod_health.h"
#include "core/view/table.h"

/* The pods are listed in this order. */
enum rank {
	RANK_CRITICAL,
	RANK_TROUBLED,
	RANK_CHANGING,
	RANK_READY,
	RANK_FINISHED,
	RANK_COUNT,
};

static enum rank
rank_of(const struct context *context, const struct pod *pod)
{
	if (pod_is_troubled(context, pod))
		return pod_is_critical(context, pod) ? RANK_CRITICAL : RANK_TROUBLED;
	return pod_is_finished(pod)                ? RANK_FINISHED
	       : pod->ready && !pod->meta.deleting ? RANK_READY
	                                           : RANK_CHANGING;
}

static const char *
status_of(const struct pod *pod, enum rank rank)
{
	if (pod_is_finished(pod))
		return pod->phase == PHASE_SUCCEEDED ? "Completed" : str_or(pod->trouble, "Failed");
	if (pod->meta.deleting)
		return "Terminating";
	if (pod->ready)
		return rank == RANK_READY ? "Ready" : "keeps restarting";
	return str_or(pod->trouble, pod->phase == PHASE_PENDING ? "Pending" : "not ready");
}

/* An age has one unit, as kubectl mostly shows it. */
static void
set_age(struct line *cell, int64_t ms)
{
	static const struct {
		int64_t ms;
		char letter;
	} units[] = {
		{ MINUTES(24 * 60), 'd' }, { MINUTES(60), 'h' }, { MINUTES(1), 'm' }, { SECONDS(1), 's' }
	};
	size_t i = 0;

	while (i + 1 < COUNT(units) && ms < 2 * units[i].ms)
		i++;
	table_set(cell, TONE_DIM, "%lld%c", (long long)(MAX(ms, 0) / units[i].ms), units[i].letter);
}

static void
add_pod(const struct context *context, struct table_writer *writer, const struct pod *pod, enum rank rank)
{
	static const enum tone tones[] = { TONE_BAD, TONE_WARN, TONE_PLAIN, TONE_DIM, TONE_DIM };
	const char *status = status_of(pod, rank), *node = str_or(pod->fact.node, "none");
	struct table_row *row = table_add(writer, pod->fact.key, WORDS(status, node));

	if (!row)
		return;
	table_set(&row->cells[0], rank == RANK_FINISHED ? TONE_DIM : TONE_PLAIN, "%s", pod->fact.key);
	table_set(&row->cells[1], tones[rank], "%s", status);
	table_set(&row->cells[2], TONE_DIM, "%s", node);
	set_age(&row->cells[3], context->now_ms - pod->meta.created_ms);
	table_set(&row->cells[4], pod->restarts ? tones[rank] : TONE_DIM, "%d", pod->restarts);
	table_set(&row->cells[5], TONE_DIM, "%s", str_or(pod->message, ""));
	table_set(&row->detail, tones[rank], "%s%s%s%s", pod->fact.key,
	          rank == RANK_CRITICAL ? " (critical)" : "", pod->message ? ": " : "",
	          str_or(pod->message, ""));
}

void
table_write_pods(const struct context *context, struct table_writer *writer)
{
	struct facts pods = feed_all(context_feed(context, SOURCE_PODS));
	const char *trouble = feed_trouble(context, SOURCE_PODS, NULL);
	unsigned char *ranks = xcalloc(pods.len + 1, 1);
	size_t troubled = 0, changing = 0, i = 0;

	EACH_FACT (struct pod, pod, pods) {
		ranks[i] = (unsigned char)rank_of(context, pod);
		changing += ranks[i] == RANK_CHANGING;
		troubled += ranks[i++] <= RANK_TROUBLED;
	}
	for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
		i = 0;
		EACH_FACT (struct pod, pod, pods) {
			if (ranks[i++] == rank)
				add_pod(context, writer, pod, rank);
		}
	}
	free(ranks);
	if (trouble)
		table_set(&writer->page->summary, TONE_WARN, "This list may be out of date: %s", trouble);
	else if (troubled)
		table_set(&writer->page->summary, TONE_WARN, "%zu of %zu pods %s in trouble.", troubled,
		          pods.len, troubled == 1 ? "is" : "are");
	else
		table_set(&writer->page->summary, TONE_PLAIN, "None of %zu pods is in trouble.", pods.len);
	if (changing && !trouble)
		str_append(writer->page->summary.text, " %zu %s starting or ending.", changing,
		           changing == 1 ? "is" : "are");
}
