/* These tell whether a machine is on, and whether it is in reach. */
#include "base/str.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/machine.h"

bool
machine_has_power(const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	return spec && spec->power != POWER_NONE && spec->power != POWER_MANUAL;
}

bool
machine_by_hand(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	if (machine_is_dead(machine) && spec->power == POWER_REDFISH)
		return machine_feed(context, machine, SOURCE_POWER)->state == FEED_FAILED;
	return spec && spec->power == POWER_MANUAL;
}

enum answer
machine_power(const struct context *context, const struct machine *machine)
{
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);

	if (power)
		return power->on;
	if (!machine_by_hand(context, machine))
		return ANSWER_UNKNOWN;
	if (machine_fact(context, machine, SOURCE_HOST))
		return ANSWER_YES;
	/* The last word no longer holds once a person has been asked to switch it. */
	return machine->state->expect.power == EXPECT_EITHER ? ANSWER_UNKNOWN : machine->state->attested;
}

/* Someone may power a new machine on again while a rollback is taking it out. */
bool
machine_may_be_on(const struct context *context, const struct machine *machine)
{
	return machine->state->expect.power != EXPECT_NO ||
	       (machine_is_new(machine) && !machine_awaits_join(machine) &&
	        machine_power(context, machine) == ANSWER_YES);
}

bool
machine_may_be_off(const struct context *context, const struct machine *machine)
{
	return machine->state->expect.power != EXPECT_YES || machine_power(context, machine) == ANSWER_NO;
}

bool
machine_shows_ended_boot(const struct context *context, const struct machine *machine)
{
	const char *boot = machine->node ? machine->node->boot_id : NULL;
	const struct sent_effect *switched = machine_last_power_change(context, machine);
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	if (str_empty(boot))
		return false;
	if (switched && machine_feed(context, machine, SOURCE_HOST)->seen_ms < switched->sent_ms)
		host = NULL;
	/* The host knows best, also of a restart that this window did not make. */
	if (host && !str_empty(host->boot_id))
		return !str_eq(boot, host->boot_id);
	/* A person may have been asked to power on a machine that was on all along. */
	if (host && context->distro->hides_boot_id && context->distro->host_is_ready(host) &&
	    machine_by_hand(context, machine))
		return false;
	return str_eq(boot, machine->state->ended_boot);
}

/* A machine that was fenced could not be disabled, so it serves again if someone powers it on. */
static bool
is_seen_running(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	return host && machine_is_ready(machine) && context->distro->host_is_ready(host);
}

bool
machine_unreachable(const struct context *context, const struct machine *machine)
{
	return machine_power(context, machine) == ANSWER_NO ||
	       (machine->node && machine->node->ready == ANSWER_UNKNOWN) ||
	       (machine->state->expect.service == EXPECT_NO && !is_seen_running(context, machine));
}
