#include "core/gates/tally.h"

#include "base/str.h"

static const int gravity[] = {
	[DOUBTFUL] = 1, [SETTLING] = 2, [UNKNOWN] = 3, [UNMET] = 4, [BROKEN] = 5, [SKIPPED] = 0
};

PRINTF(2, 0) static void explain(struct reason *why, const char *format, va_list args)
{
	char text[4 * LINE_SIZE];

	str_vformat(text, sizeof(text), format, args);
	*why = (struct reason){ .seen_ms = why->seen_ms, .slow = why->slow, .loading = why->loading };
	because(why, MET, "%s", text);
}

bool
tally_add(struct tally *tally, enum verdict verdict, const char *format, ...)
{
	va_list args;

	if (tally->count && gravity[verdict] <= gravity[tally->worst]) {
		tally->count += verdict == tally->worst;
		return false;
	}
	tally->worst = verdict;
	tally->count = 1;
	va_start(args, format);
	explain(tally->why, format, args);
	va_end(args);
	return true;
}

const struct feed *
tally_need(struct tally *tally, const struct scene *scene, enum source source, const char *subject,
           enum verdict otherwise)
{
	struct reason cause = { .seen_ms = tally->why->seen_ms };
	const struct feed *feed = gate_need(scene, source, subject, &cause);

	/* What a gate can do without does not age it. */
	if (feed || otherwise != DOUBTFUL) {
		tally->why->seen_ms = cause.seen_ms;
		tally->why->loading |= cause.loading;
	}
	if (!feed)
		tally_add(tally, otherwise, "%s", cause.text);
	return feed;
}

enum verdict
tally_end(struct tally *tally, enum verdict verdict, const char *format, ...)
{
	va_list args;

	if (tally->count > 1)
		str_append(tally->why->text, " (+%d more)", tally->count - 1);
	if (tally->count)
		return tally->worst;
	va_start(args, format);
	explain(tally->why, format, args);
	va_end(args);
	return verdict;
}
