/* How a gate's result is shown. */
#include "base/str.h"
#include "base/text.h"
#include "core/view/panes.h"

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
	return result->gate->pane == pane && (!result->machine || machine_equals(result->machine, machine));
}

bool
pane_is_local(enum pane pane)
{
	return pane == PANE_PODS || pane == PANE_STORAGE;
}

void
result_show(const struct gate_result *result, int64_t now_ms, struct view_gate *out)
{
	*out = (struct view_gate){
		.state = result->state,
		.age_ms = result->why.seen_ms ? MAX(now_ms - result->why.seen_ms, 0) : 0,
		.left_ms = result->left_ms,
		.waived = result->waived,
	};
	str_set(out->name, "%s", result->gate->name);
	str_set(out->node, "%s", result->machine ? result->machine->target.name : "");
	str_set(out->reason, "%s", reason_text(&result->why, result->context->pool));
	text_clean(out->node);
}
