#include "core/view/evidence.h"

#include "base/str.h"
#include "core/control/state.h"

void
evidence_write_reason(struct pane_content *content, const struct gate_result *result)
{
	lines_add(&content->lines, TONE_PLAIN, "    %s", result->why.text);
	EACH (other, &result->why.others)
		lines_add(&content->lines, TONE_PLAIN, "    also %s", *other);
	if (result->why.unlisted)
		lines_add(&content->lines, TONE_PLAIN, "    and %d more", result->why.unlisted);
}

static void
write_gate(struct pane_content *content, const struct gate_result *result)
{
	const char *age = "", *left = "";
	struct view_gate gate;

	result_show(result, content->context->now_ms, &gate);
	if (result->why.seen_ms)
		age = phrase(content, ", read %s ago", units_duration(gate.age_ms).text);
	if (gate.left_ms > 0 && !state_is_go(gate.state))
		left = phrase(content, ", times out in %s", units_duration(gate.left_ms).text);
	lines_add(&content->lines, state_tone(gate.state), "  %s on %s: %s%s%s%s", gate.name,
	          str_or(gate.node, "the cluster"), state_names[gate.state], gate.waived ? ", waived" : "",
	          age, left);
	evidence_write_reason(content, result);
	if (!state_is_worse(gate.state, STATE_PASS))
		return;
	lines_add(&content->lines, TONE_DIM, "    It passes when: %s", result->gate->help);
	lines_add(&content->lines, TONE_DIM, "    What to do: %s", result->gate->advice);
}

/* Writes the worst first, and returns the pod that it blames, or else the next one does. */
static const char *
write_gates(struct pane_content *content, const struct gate_results *results, enum pane pane)
{
	LIST(const struct gate_result *) sorted = { 0 };
	const char *blamed = NULL;

	EACH (result, results) {
		if (!result_in_pane(result, content->machine, pane))
			continue;

		const struct gate_result **slot = list_add(content->context->pool, &sorted);

		for (; slot > sorted.at && state_is_worse(result->state, slot[-1]->state); slot--)
			*slot = slot[-1];
		*slot = result;
	}
	lines_heading(&content->lines, "Gates");
	EACH (result, &sorted) {
		write_gate(content, *result);
		content_involve(content, "Pod", (*result)->why.pod);
		content_involve(content, "Node", (*result)->why.node);
		blamed = str_or(blamed, (*result)->why.pod);
	}
	if (!sorted.len)
		lines_add(&content->lines, TONE_DIM, "  none applies here");
	return blamed;
}

static bool
is_involved(const struct pane_content *content, const struct event *event)
{
	EACH (object, &content->involved) {
		if (str_eq(object->value, event->object) && str_eq(object->key, event->kind))
			return true;
	}
	return false;
}

static int
compare_newest_first(const void *a, const void *b)
{
	const struct event *left = *(const struct event *const *)a, *right = *(const struct event *const *)b;

	if (left->at_ms == right->at_ms)
		return strcmp(left->fact.key, right->fact.key);
	return left->at_ms < right->at_ms ? 1 : -1;
}

static void
write_event(struct pane_content *content, const struct event *event)
{
	const char *times = event->count > 1 ? phrase(content, ", %d times", event->count) : "";
	const char *age = "";

	if (event->at_ms)
		age = phrase(content, ", %s ago",
		             units_duration(content->context->now_ms - event->at_ms).text);
	lines_add(&content->lines, TONE_WARN, "  %s %s: %s%s%s", event->kind, event->object,
	          str_or(event->reason, "warning"), times, age);
	if (event->message)
		lines_add(&content->lines, TONE_PLAIN, "    %s", event->message);
}

void
evidence_write_events(struct pane_content *content)
{
	LIST(const struct event *) found = { 0 };

	lines_heading(&content->lines, "Warning events");

	const struct feed *events = content_feed(content, SOURCE_EVENTS, NULL);

	if (!events)
		return;
	EACH_FACT (struct event, event, feed_all(events)) {
		if (is_involved(content, event))
			*list_add(content->context->pool, &found) = event;
	}
	if (found.len)
		qsort((void *)found.at, found.len, sizeof(*found.at), compare_newest_first);
	else
		lines_add(&content->lines, TONE_DIM, "  none");
	EACH (event, &found)
		write_event(content, *event);
}

static const char *
container_to_read(const struct pod *pod)
{
	return str_or(pod->container, str_or(pod->crashed, pod->first_container));
}

const char *
evidence_write_log(struct pane_content *content, const struct pod *pod)
{
	if (!pod || !container_to_read(pod) || str_empty(pod->fact.node))
		return NULL;

	const char *subject = phrase(content, "%s/%s", pod->fact.key, container_to_read(pod));

	lines_heading(&content->lines, "Log of %s, container %s", pod->fact.key, container_to_read(pod));

	const struct feed *feed = content_feed(content, SOURCE_POD_LOG, subject);
	const struct reply *log = feed && feed->state == FEED_LIVE ? feed_one(feed) : NULL;

	if (log && log->ok && log->text)
		lines_add(&content->lines, TONE_DIM, "  (%s)", log->text);
	if (log && log->ok)
		lines_log(&content->lines, &log->lines);
	else if (feed)
		lines_add(&content->lines, TONE_WARN, "  %s",
		          str_or(log ? log->text : feed->error, "there is none"));
	return subject;
}

void
evidence_write_pod_commands(struct pane_content *content, const struct pod *pod)
{
	const struct meta *meta = &pod->meta;

	content_kubectl(content, WORDS("-n", meta->space, "describe", "pod", meta->name));
	if (container_to_read(pod)) {
		content_kubectl(content, WORDS("-n", meta->space, "logs", meta->name, "-c",
		                               container_to_read(pod), pod->restarts ? "--previous" : NULL));
	}
}

struct pane_content
evidence_begin(const struct context *context, const struct machine *machine, size_t first,
               struct text_page *page)
{
	return (struct pane_content){
		context, machine, { .rows = page->rows, .room = PAGE_ROWS, .first = first, .wraps = true }
	};
}

void
evidence_end(const struct pane_content *content, struct text_page *page)
{
	page->total = content->lines.total;
	page->first = content->lines.first;
	page->count = lines_kept(&content->lines);
	memset(page->at_ms, 0, sizeof(page->at_ms));
}

const char *
evidence_show(const struct context *context, const struct machine *machine,
              const struct gate_results *results, enum pane pane, size_t first, struct text_page *page)
{
	struct pane_content content = evidence_begin(context, machine, first, page);
	const struct pane_writer *writer = pane_writers[pane];

	if (writer->facts_lead)
		writer->facts(&content);

	const struct pod *blamed =
		feed_get(context_feed(context, SOURCE_PODS), write_gates(&content, results, pane));

	if (!writer->facts_lead)
		writer->facts(&content);
	evidence_write_events(&content);

	const char *log_subject = evidence_write_log(&content, blamed);

	lines_heading(&content.lines, "See for yourself");
	writer->commands(&content);
	if (blamed)
		evidence_write_pod_commands(&content, blamed);
	evidence_end(&content, page);
	return log_subject;
}

void
evidence_want_log(struct core *core, const char *subject)
{
	if (!subject)
		return;
	str_set(core->pod_log, "%s", subject);
	core->pod_log_ms = core->now_ms;
}
