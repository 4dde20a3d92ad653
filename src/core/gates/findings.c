#include "core/gates/findings.h"

#include "base/str.h"

static const int severity[] = {
	[DOUBTFUL] = 1, [SETTLING] = 2, [UNKNOWN] = 3, [UNMET] = 4, [BROKEN] = 5, [SKIPPED] = 0
};

PRINTF(2, 0) static void explain(struct reason *why, const char *format, va_list args)
{
	char text[4 * LINE_SIZE];

	str_vformat(text, sizeof(text), format, args);
	*why = (struct reason){ why->pool, .seen_ms = why->seen_ms, .slow = why->slow,
		                .loading = why->loading };
	because(why, MET, "%s", text);
}

/* A warning beside a fault that blocks would only distract, so it is left out. */
bool
findings_add(struct findings *findings, enum verdict verdict, const char *format, ...)
{
	struct reason *why = findings->why, lesser = *why;
	bool gravest = !findings->count || severity[verdict] > severity[findings->worst];
	bool keeps_both = findings->count && (verdict == DOUBTFUL) == (findings->worst == DOUBTFUL);
	va_list args;

	va_start(args, format);
	explain(gravest ? why : &lesser, format, args);
	va_end(args);
	if (gravest && keeps_both) {
		why->others = lesser.others;
		why->unlisted = lesser.unlisted;
	}
	if (keeps_both)
		reason_add(why, lesser.text);
	findings->worst = gravest ? verdict : findings->worst;
	findings->count++;
	return gravest;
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

	if (findings->count)
		return findings->worst;
	va_start(args, format);
	explain(findings->why, format, args);
	va_end(args);
	return verdict;
}

enum verdict
machine_fault(const struct machine *machine, enum verdict verdict)
{
	return machine->side == SIDE_NONE ? DOUBTFUL : verdict;
}

const struct host *
machine_need_host(struct findings *findings, const struct context *context, const struct machine *machine)
{
	enum feed_state state = machine_feed(context, machine, SOURCE_HOST)->state;
	bool dispensable =
		machine_is_old(machine) && machine->target.roles == ROLE_WORKER && state != FEED_LOADING;
	enum verdict otherwise = state == FEED_IMPOSTOR ? BROKEN : dispensable ? DOUBTFUL : UNKNOWN;
	const struct feed *feed =
		findings_need(findings, context, SOURCE_HOST, machine->target.id.text, otherwise);
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	if (feed && !host)
		findings_add(findings, otherwise, "cannot read the host: %s",
		             str_or(feed->error, "no answer"));
	return host;
}

const struct power *
machine_need_power(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct feed *feed = machine_feed(context, machine, SOURCE_POWER);
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	const char *vm = str_or(machine->target.spec->vm, machine->target.name);
	bool dead = machine_is_dead(machine);

	if (feed->state == FEED_IMPOSTOR)
		findings_add(findings, BROKEN, "%s is another machine now: %s", vm, feed->error);
	else if (findings_need(findings, context, SOURCE_POWER, machine->target.id.text,
	                       dead && feed->state != FEED_LOADING ? DOUBTFUL : UNKNOWN) &&
	         !power)
		findings_add(findings, dead ? DOUBTFUL : BROKEN, "VM %s not found", vm);
	return power;
}

int64_t
machine_grace_ms(const struct context *context, const struct machine *machine)
{
	if (machine->side != SIDE_NEW)
		return 0;
	return machine_is_ready(machine) ? machine->node->ready_changed_ms : context->now_ms;
}
