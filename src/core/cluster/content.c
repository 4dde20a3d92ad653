#include "core/cluster/content.h"

#include "core/cluster/machine.h"
#include "core/cluster/pods.h"

const struct pane_writer *const pane_writers[PANE_CLUSTER + 1] = {
	[PANE_IDENTITY] = &pane_identity, [PANE_SERVICE] = &pane_service, [PANE_ETCD] = &pane_etcd,
	[PANE_STORAGE] = &pane_storage,   [PANE_PODS] = &pane_pods,       [PANE_CLUSTER] = &pane_cluster,
};

static const struct {
	int gravity;
	enum tone tone;
} states[] = {
	[STATE_SKIP] = { 0, TONE_DIM },  [STATE_PASS] = { 1, TONE_GOOD },    [STATE_WARN] = { 2, TONE_WARN },
	[STATE_WAIT] = { 3, TONE_WARN }, [STATE_UNKNOWN] = { 4, TONE_WARN }, [STATE_FAIL] = { 5, TONE_BAD },
};

enum tone
state_tone(enum state state)
{
	return states[state].tone;
}

bool
state_is_worse(enum state a, enum state b)
{
	return states[a].gravity > states[b].gravity;
}

bool
result_in_pane(const struct gate_result *result, const struct machine *machine, enum pane pane)
{
	if (pane == PANE_CLUSTER)
		return !result->machine || result->gate->pane == PANE_CLUSTER;
	return result->gate->pane == pane &&
	       (!result->machine || str_eq(result->machine->target.id, machine->target.id));
}

const char *
sheet_list(const struct sheet *sheet, const struct names *names)
{
	struct buf list = { 0 };

	EACH (name, names)
		buf_printf(&list, "%s%s", list.len ? ", " : "", *name);

	const char *text = pool_str(sheet->context->pool, str_or(list.at, "none"));

	buf_fini(&list);
	return text;
}

const char *
sheet_since(const struct sheet *sheet, int64_t at_ms)
{
	return at_ms ? phrase(sheet, " for %s", units_duration(sheet->context->now_ms - at_ms).text) : "";
}

void
sheet_field(struct sheet *sheet, const char *label, const char *value)
{
	if (!str_empty(value))
		lines_add(&sheet->lines, TONE_PLAIN, "  %-12s %s", label, value);
}

void
sheet_involve(struct sheet *sheet, const char *kind, const char *object)
{
	pairs_add(sheet->context->pool, &sheet->involved, kind, object);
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
sheet_feed(struct sheet *sheet, enum source source, const char *subject)
{
	const char *doubt = feed_trouble(sheet->context, source, subject);

	if (!doubt)
		return store_feed(sheet->context->store, source, subject);
	lines_add(&sheet->lines, TONE_WARN, "%s%s", sheet->lines.wraps ? "  " : "", doubt);
	return NULL;
}

const struct feed *
sheet_need(struct sheet *sheet, enum source source)
{
	const char *doubt = feed_trouble(sheet->context, source, NULL);

	if (!doubt)
		return context_feed(sheet->context, source);
	sheet->summary = doubt;
	sheet->unknown = true;
	return NULL;
}

const void *
sheet_fact(struct sheet *sheet, enum source source)
{
	sheet_feed(sheet, source, sheet->machine->target.id);
	return machine_fact(sheet->context, sheet->machine, source);
}

const struct host *
sheet_host(struct sheet *sheet)
{
	if (machine_power(sheet->context, sheet->machine) == ANSWER_NO)
		return NULL;
	return machine_has_host(sheet->machine) ? sheet_fact(sheet, SOURCE_HOST) : NULL;
}

const struct node *
sheet_node(const struct sheet *sheet)
{
	return feed_trouble(sheet->context, SOURCE_NODES, NULL) ? NULL : sheet->machine->node;
}

struct facts
machine_share(const struct machine *machine, const struct feed *feed)
{
	return feed_on_node(feed, machine->namesake ? NULL : machine->target.name);
}

const char *
machine_side_name(const struct machine *machine)
{
	return machine_is_new(machine) ? "new" : machine->progress ? "old" : "";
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
	const char *doubt = feed_trouble(context, SOURCE_NODES, NULL);
	bool deleted = !doubt && !machine->node && machine->state->identity.node_uid;

	if (machine_power(context, machine) == ANSWER_NO)
		return deleted ? "deleted, powered off" : "powered off";
	/* The cause is long, and every gate gives it. */
	if (doubt)
		return context_feed(context, SOURCE_NODES)->state == FEED_FAILED
		               ? "unknown: cannot read nodes"
		               : doubt;
	if (machine->node)
		return node_status(machine->node);
	return deleted ? "deleted" : machine_is_new(machine) ? "not joined" : "no such node";
}

bool
pod_is_unready(const struct pod *pod)
{
	return !pod->ready && !pod_is_finished(pod);
}

const char *
pod_trouble(const struct sheet *sheet, const struct pod *pod)
{
	const char *trouble = str_or(pod->trouble, pod->phase == PHASE_PENDING ? "Pending" : "not ready");
	const char *since = sheet_since(sheet, MAX(pod->ready_changed_ms, pod->meta.created_ms));

	if (pod->meta.deleting)
		return "Terminating";
	if (!pod->restarts)
		return phrase(sheet, "%s%s", trouble, since);
	return phrase(sheet, "%s%s, %d restart%s", trouble, since, pod->restarts, str_plural(pod->restarts));
}
