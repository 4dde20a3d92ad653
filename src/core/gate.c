#include "core/gate.h"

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
gate_need(const struct scene *scene, enum source source, const char *subject, struct reason *why)
{
	const struct feed *feed = store_feed(scene->store, source, subject);

	if (feed->seen_ms && (!why->seen_ms || feed->seen_ms < why->seen_ms))
		why->seen_ms = feed->seen_ms;
	why->slow |= source_is_slow(source);
	why->loading |= feed->state == FEED_LOADING;
	if (feed_fresh(feed, scene->now_ms))
		return feed;
	if (feed->state == FEED_LOADING)
		because(why, UNKNOWN, "still reading %s", source_name(source));
	else if (feed->state == FEED_FAILED || feed->state == FEED_IMPOSTOR)
		because(why, UNKNOWN, "cannot read %s: %s", source_name(source), feed->error);
	else
		because(why, UNKNOWN, "no news of %s for %s", source_name(source),
		        units_duration(scene->now_ms - feed->seen_ms).text);
	return NULL;
}

bool
gate_need_all(const struct scene *scene, unsigned sources, struct reason *why)
{
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		if (sources & 1U << source && !gate_need(scene, source, NULL, why))
			return false;
	}
	return true;
}

enum verdict
gate_check(const struct gate *gate, const struct scene *scene, const struct party *party, struct reason *why)
{
	*why = (struct reason){ 0 };
	if (!gate_need_all(scene, gate->sources, why))
		return UNKNOWN;
	if (party && gate->on_talos && party_is_talos(party))
		return gate->on_talos(scene, party, why);
	return gate->rule ? site_gate_check(gate, scene, why) : gate->check(scene, party, why);
}

bool
gate_judges(const struct gate *gate, const struct party *party)
{
	return party ? gate->scope & 1U << party->side : gate->scope == ON_CLUSTER;
}

bool
state_is_go(enum state state)
{
	return state == STATE_PASS || state == STATE_WARN || state == STATE_SKIP;
}

void
reading_show(const struct reading *reading, int64_t now_ms, struct view_gate *out)
{
	*out = (struct view_gate){
		.state = reading->state,
		.age_ms = reading->why.seen_ms ? MAX(now_ms - reading->why.seen_ms, 0) : 0,
		.left_ms = reading->left_ms,
		.waived = reading->waived,
	};
	str_set(out->name, "%s", reading->gate->name);
	str_set(out->node, "%s", reading->party ? reading->party->target.name : "");
	str_set(out->reason, "%s", reading->why.text);
	text_clean(out->node);
}
