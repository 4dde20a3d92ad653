#include "core/gates/gate.h"

#include "base/str.h"
#include "base/text.h"

enum verdict
because(struct reason *why, enum verdict verdict, const char *format, ...)
{
	char text[4 * LINE_SIZE];
	va_list args;

	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	str_set(why->text, "%s", text_clean(text));
	return verdict;
}

const struct feed *
gate_need(const struct context *context, enum source source, const char *subject, struct reason *why)
{
	const struct feed *feed = store_feed(context->store, source, subject);

	if (feed->seen_ms && (!why->seen_ms || feed->seen_ms < why->seen_ms))
		why->seen_ms = feed->seen_ms;
	why->slow |= source_is_slow(source);
	why->loading |= feed->state == FEED_LOADING;
	if (feed_fresh(feed, context->now_ms))
		return feed;
	if (feed->state == FEED_LOADING)
		because(why, UNKNOWN, "still reading %s", source_name(source));
	else if (feed->state == FEED_FAILED || feed->state == FEED_IMPOSTOR)
		because(why, UNKNOWN, "cannot read %s: %s", source_name(source), feed->error);
	else
		because(why, UNKNOWN, "no news of %s for %s", source_name(source),
		        units_duration(context->now_ms - feed->seen_ms).text);
	return NULL;
}

bool
gate_need_all(const struct context *context, unsigned sources, struct reason *why)
{
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		if (sources & 1U << source && !gate_need(context, source, NULL, why))
			return false;
	}
	return true;
}

enum verdict
gate_check(const struct gate *gate, const struct context *context, const struct machine *machine,
           struct reason *why)
{
	*why = (struct reason){ 0 };
	if (!gate_need_all(context, gate->sources, why))
		return UNKNOWN;
	if (machine && gate->on_talos && machine_is_talos(machine))
		return gate->on_talos(context, machine, why);
	return gate->rule ? site_gate_check(gate, context, why) : gate->check(context, machine, why);
}

bool
gate_applies_to(const struct gate *gate, const struct machine *machine)
{
	return machine ? gate->scope & 1U << machine->side : gate->scope == ON_CLUSTER;
}

bool
state_is_go(enum state state)
{
	return state == STATE_PASS || state == STATE_WARN || state == STATE_SKIP;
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
	str_set(out->reason, "%s", result->why.text);
	text_clean(out->node);
}
