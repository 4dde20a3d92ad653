#include "core/gates/findings.h"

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
findings_add(struct findings *findings, enum verdict verdict, const char *format, ...)
{
	va_list args;

	if (findings->count && gravity[verdict] <= gravity[findings->worst]) {
		findings->count += verdict == findings->worst;
		return false;
	}
	findings->worst = verdict;
	findings->count = 1;
	va_start(args, format);
	explain(findings->why, format, args);
	va_end(args);
	return true;
}

const struct feed *
findings_need(struct findings *findings, const struct context *context, enum source source,
              const char *subject, enum verdict otherwise)
{
	struct reason cause = { .seen_ms = findings->why->seen_ms };
	const struct feed *feed = gate_need(context, source, subject, &cause);

	/* What a gate can do without does not age it. */
	if (feed || otherwise != DOUBTFUL) {
		findings->why->seen_ms = cause.seen_ms;
		findings->why->loading |= cause.loading;
	}
	if (!feed)
		findings_add(findings, otherwise, "%s", cause.text);
	return feed;
}

enum verdict
findings_end(struct findings *findings, enum verdict verdict, const char *format, ...)
{
	va_list args;

	if (findings->count > 1)
		str_append(findings->why->text, " (+%d more)", findings->count - 1);
	if (findings->count)
		return findings->worst;
	va_start(args, format);
	explain(findings->why, format, args);
	va_end(args);
	return verdict;
}
