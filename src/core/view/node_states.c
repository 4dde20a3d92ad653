/* The state of each node on screen in the list of nodes: the worst of its gates. */
#include "base/str.h"
#include "core/catalog.h"
#include "core/control/state.h"
#include "core/gates/gates.h"
#include "core/view/panes.h"

/* A forecast costs in proportion to the cluster's size, which is counted in pods and nodes. */
enum {
	SIZE_PER_FRAME = 50000, /* One frame's forecasts may cost this much, but one always runs. */
	KEEP_MS_PER_SIZE = 2,   /* This keeps a verdict for 30 s with 15,000 pods. */
};

static struct node_forecast *
forecast_slot(struct core *core, const struct machine *machine)
{
	uint64_t node = str_hash(str_hash(0, machine->target.id.text),
	                         machine->node ? machine->node->meta.uid : NULL);
	struct node_forecast *oldest = core->node_forecasts;

	for (size_t i = 0; i < COUNT(core->node_forecasts); i++) {
		struct node_forecast *slot = &core->node_forecasts[i];

		if (slot->node == node)
			return slot;
		oldest = slot->at_ms < oldest->at_ms ? slot : oldest;
	}
	*oldest = (struct node_forecast){ node, core->now_ms, STATE_UNKNOWN };
	return oldest;
}

/* A row without a verdict is the most due. An unknown verdict ages faster, as its source may be loading. */
static int64_t
waited_ms(const struct node_forecast *slot, int64_t now_ms)
{
	return slot->evaluated ? (now_ms - slot->at_ms) * (slot->state == STATE_UNKNOWN ? 10 : 1) : INT64_MAX;
}

static void
renew_forecasts(struct core *core, const struct context *context, const struct machine **machines,
                struct node_forecast **slots, size_t count)
{
	size_t size = 1 + feed_all(context_feed(context, SOURCE_PODS)).len +
	              feed_all(context_feed(context, SOURCE_NODES)).len;

	for (size_t left = MIN(MAX(SIZE_PER_FRAME / size, 1), count); left; left--) {
		int64_t longest_ms = (int64_t)size * KEEP_MS_PER_SIZE;
		size_t due = count;

		for (size_t i = 0; i < count; i++) {
			if (slots[i] && waited_ms(slots[i], core->now_ms) > longest_ms) {
				longest_ms = waited_ms(slots[i], core->now_ms);
				due = i;
			}
		}
		if (due == count)
			return;

		const struct gate_result *result =
			gate_evaluate(&core->evaluator, context, &gate_drain_forecast, machines[due]);

		slots[due]->state = result_pane_state(result) == STATE_PASS ? STATE_PASS : result->state;
		slots[due]->at_ms = core->now_ms;
		slots[due]->evaluated = true;
	}
}

/* A machine that is parked or retired stays at skip, although some of its gates pass. */
static void
worsen(struct view_row *row, enum state state)
{
	if (state_is_worse(state, STATE_PASS) && state_is_worse(state, row->state))
		row->state = state;
}

/* A gate on the cluster counts for the node that it blames. */
static void
evaluate_row(struct core *core, const struct context *context, const struct machine *machine,
             struct view_row *row)
{
	const struct gate *gate;

	for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
		const struct machine *subject = gate_applies_to(gate, NULL) ? NULL : machine;

		if (gate == &gate_drain_forecast || !gate_applies_to(gate, subject))
			continue;

		const struct gate_result *result = gate_evaluate(&core->evaluator, context, gate, subject);

		if (subject || (machine->node && str_eq(result->why.node, machine->target.name)))
			worsen(row, result_pane_state(result));
	}
}

void
core_node_states(struct core *core, struct node_page *page, size_t count)
{
	const struct context *context = core_query_context(core);
	const struct machine *machines[PAGE_ROWS];
	struct node_forecast *slots[PAGE_ROWS];
	bool forecasts = gate_need_all(context, gate_drain_forecast.sources, &(struct reason){ 0 });

	count = MIN(count, page->count);
	for (size_t i = 0; i < count; i++) {
		struct node_ref ref = { 0 };

		str_set(ref.name, "%s", page->rows[i].name);
		str_set(ref.side, "%.3s", page->rows[i].plan);
		machines[i] = context_resolve(context, &ref);
		slots[i] = machines[i] && gate_applies_to(&gate_drain_forecast, machines[i])
		                   ? forecast_slot(core, machines[i])
		                   : NULL;
	}
	if (forecasts)
		renew_forecasts(core, context, machines, slots, count);
	for (size_t i = 0; i < count; i++) {
		if (!machines[i])
			continue;
		evaluate_row(core, context, machines[i], &page->rows[i]);
		if (slots[i] && machines[i]->node)
			worsen(&page->rows[i], forecasts ? slots[i]->state : STATE_UNKNOWN);
	}
}
