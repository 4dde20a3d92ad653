#include "core/cluster/machine.h"

#include <ctype.h>

#include "base/str.h"
#include "core/cluster/in_flight.h"

bool
machine_is_new(const struct machine *machine)
{
	return machine->progress && machine->target.spec == &machine->progress->replacement->successor;
}

bool
machine_is_old(const struct machine *machine)
{
	return machine->progress && !machine_is_new(machine);
}

const struct machine *
machine_predecessor(const struct context *context, const struct machine *machine)
{
	EACH (other, &context->machines) {
		if (machine_is_new(machine) && other->progress == machine->progress && machine_is_old(other))
			return other;
	}
	return NULL;
}

const struct machine *
machine_taken_over(const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);

	return old && machine->progress->replacement->takeover ? old : NULL;
}

bool
machine_awaits_join(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	return machine_is_new(machine) && expect->service == EXPECT_NO && expect->node == EXPECT_NO;
}

bool
machine_has_power(const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	return spec && spec->power != POWER_NONE && spec->power != POWER_MANUAL;
}

bool
machine_is_ready(const struct machine *machine)
{
	return machine->node && machine->node->ready == ANSWER_YES;
}

bool
machine_shows_ended_boot(const struct context *context, const struct machine *machine)
{
	const char *boot = machine->node ? machine->node->boot_id : NULL;
	const struct sent_effect *switched = machine_last_power_change(context, machine);
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	if (str_empty(boot))
		return false;
	if (switched &&
	    store_feed(context->store, SOURCE_HOST, machine->target.id)->seen_ms < switched->sent_ms)
		host = NULL;
	/* The host knows best, also of a restart that this window did not make. */
	if (host && !str_empty(host->boot_id))
		return !str_eq(boot, host->boot_id);
	/* A person may have been asked to power on a machine that was on all along. */
	if (host && host->talos && host->talos->ready && machine_by_hand(context, machine))
		return false;
	return str_eq(boot, machine->state->ended_boot);
}

const char *
machine_excuse(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	if (machine_serves(machine))
		return NULL;
	if (machine_awaits_join(machine))
		return "not joined yet";
	if (expect->node == EXPECT_NO)
		return "retired";
	if (machine_is_dead(machine))
		return "declared dead";
	if (expect->power == EXPECT_NO)
		return "powered off";
	if (expect->service == EXPECT_NO)
		return "service disabled";
	if (expect->member == EXPECT_NO && machine->target.roles & ROLE_ETCD)
		return "removed from etcd";
	return "a change is under way";
}

enum verdict
machine_fault(const struct machine *machine, enum verdict verdict)
{
	return machine->side == SIDE_NONE ? DOUBTFUL : verdict;
}

const struct host *
machine_need_host(struct findings *findings, const struct context *context, const struct machine *machine)
{
	enum feed_state state = store_feed(context->store, SOURCE_HOST, machine->target.id)->state;
	bool dispensable =
		machine_is_old(machine) && machine->target.roles == ROLE_WORKER && state != FEED_LOADING;
	enum verdict otherwise = state == FEED_IMPOSTOR ? BROKEN : dispensable ? DOUBTFUL : UNKNOWN;
	const struct feed *feed =
		findings_need(findings, context, SOURCE_HOST, machine->target.id, otherwise);
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	if (feed && !host)
		findings_add(findings, otherwise, "cannot read the host: %s",
		             str_or(feed->error, "no answer"));
	return host;
}

const struct power *
machine_need_power(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct feed *feed = store_feed(context->store, SOURCE_POWER, machine->target.id);
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	const char *vm = str_or(machine->target.spec->vm, machine->target.name);
	bool dead = machine_is_dead(machine);

	if (feed->state == FEED_IMPOSTOR)
		findings_add(findings, BROKEN, "%s is another machine now: %s", vm, feed->error);
	else if (findings_need(findings, context, SOURCE_POWER, machine->target.id,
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

enum {
	UUID_DIGITS = 32,
};

static bool
uuid_digits(const char *text, char digits[UUID_DIGITS])
{
	size_t len = 0;

	for (; text && *text; text++) {
		if (*text == '-' || *text == ' ')
			continue;
		if (len == UUID_DIGITS || !isxdigit((unsigned char)*text))
			return false;
		digits[len++] = (char)tolower((unsigned char)*text);
	}
	return len == UUID_DIGITS;
}

bool
uuid_equals(const char *a, const char *b)
{
	static const size_t order[UUID_DIGITS / 2] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char one[UUID_DIGITS], other[UUID_DIGITS], swapped[UUID_DIGITS];

	if (!uuid_digits(a, one) || !uuid_digits(b, other))
		return !str_empty(a) && str_eq_nocase(a, b);
	for (size_t i = 0; i < COUNT(order); i++)
		memcpy(swapped + 2 * i, other + 2 * order[i], 2);
	return memcmp(one, other, UUID_DIGITS) == 0 || memcmp(one, swapped, UUID_DIGITS) == 0;
}
