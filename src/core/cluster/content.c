#include "core/cluster/content.h"

#include "base/str.h"

const char *
content_list(const struct pane_content *content, const struct names *names)
{
	struct buf list = { 0 };

	EACH (name, names)
		buf_printf(&list, "%s%s", list.len ? ", " : "", *name);

	const char *text = pool_str(content->context->pool, str_or(list.at, "none"));

	buf_fini(&list);
	return text;
}

const char *
content_since(const struct pane_content *content, int64_t at_ms)
{
	return at_ms ? phrase(content, " for %s", units_duration(content->context->now_ms - at_ms).text) : "";
}

void
content_field(struct pane_content *content, const char *label, const char *value)
{
	if (!str_empty(value))
		lines_add(&content->lines, TONE_PLAIN, "  %-12s %s", label, value);
}

void
content_involve(struct pane_content *content, const char *kind, const char *object)
{
	pairs_add(content->context->pool, &content->involved, kind, object);
}

const char *
feed_trouble(const struct context *context, enum source source, const char *subject)
{
	const struct feed *feed = store_feed(context->store, source, subject);
	struct reason why = { 0 };

	if (gate_need(context, source, subject, &why))
		return NULL;
	if (feed->state != FEED_LIVE && feed->state != FEED_ABSENT)
		return pool_printf(context->pool, "unknown: %s", why.text);
	return pool_printf(context->pool, "unknown for %s: no news of %s",
	                   units_duration(context->now_ms - feed->seen_ms).text, source_name(source));
}

const struct feed *
content_feed(struct pane_content *content, enum source source, const char *subject)
{
	const char *trouble = feed_trouble(content->context, source, subject);

	if (!trouble)
		return store_feed(content->context->store, source, subject);
	lines_add(&content->lines, TONE_WARN, "%s%s", content->lines.wraps ? "  " : "", trouble);
	return NULL;
}

const struct feed *
content_need(struct pane_content *content, enum source source)
{
	const char *trouble = feed_trouble(content->context, source, NULL);

	if (!trouble)
		return context_feed(content->context, source);
	content->summary = trouble;
	content->unknown = true;
	return NULL;
}

const void *
content_fact(struct pane_content *content, enum source source)
{
	content_feed(content, source, content->machine->target.id.text);
	return machine_fact(content->context, content->machine, source);
}

const struct host *
content_host(struct pane_content *content)
{
	if (machine_power(content->context, content->machine) == ANSWER_NO)
		return NULL;
	return machine_uses_ssh(content->machine) ? content_fact(content, SOURCE_HOST) : NULL;
}

const struct node *
content_node(const struct pane_content *content)
{
	return feed_trouble(content->context, SOURCE_NODES, NULL) ? NULL : content->machine->node;
}

struct facts
machine_node_facts(const struct machine *machine, const struct feed *feed)
{
	return feed_on_node(feed, machine->namesake ? NULL : machine->target.name);
}

const char *
node_status(const struct node *node)
{
	if (node->ready == ANSWER_YES)
		return node->cordoned ? "Ready, cordoned" : "Ready";
	return node->cordoned ? "NotReady, cordoned" : "NotReady";
}

const char *
machine_status(const struct context *context, const struct machine *machine)
{
	const char *trouble = feed_trouble(context, SOURCE_NODES, NULL);
	bool deleted = !trouble && !machine->node && machine->state->identity.node_uid;

	if (machine_power(context, machine) == ANSWER_NO)
		return deleted ? "deleted, powered off" : "powered off";
	/* The cause is long, and every gate gives it. */
	if (trouble)
		return context_feed(context, SOURCE_NODES)->state == FEED_FAILED
		               ? "unknown: cannot read nodes"
		               : trouble;
	if (machine->node)
		return node_status(machine->node);
	return deleted ? "deleted" : machine_is_new(machine) ? "not joined" : "no such node";
}

const char *
pod_trouble(const struct pane_content *content, const struct pod *pod)
{
	const char *trouble =
		pod->ready ? "keeps restarting"
			   : str_or(pod->trouble, pod->phase == PHASE_PENDING ? "Pending" : "not ready");
	const char *since =
		pod->ready ? "" : content_since(content, MAX(pod->ready_changed_ms, pod->meta.created_ms));

	if (pod->meta.deleting)
		return "Terminating";
	if (!pod->restarts)
		return phrase(content, "%s%s", trouble, since);
	return phrase(content, "%s%s, %d restart%s", trouble, since, pod->restarts,
	              str_plural(pod->restarts));
}
