#include "base/str.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static enum verdict
check_parked(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct machine *twin = machine_taken_over(context, machine);
	const char *address = machine->target.address;
	struct findings findings = { why };

	if (machine->state->expect.power != EXPECT_NO)
		return because(why, MET, "powered on to be staged");

	const struct power *power =
		machine_has_power(machine) ? machine_need_power(&findings, context, machine) : NULL;

	if (power && power->on != ANSWER_NO)
		return because(why, BROKEN, "it is not powered off, and is left as it is");
	if (twin && machine_power(context, twin) != ANSWER_NO && str_eq(twin->target.address, address))
		return because(why, BROKEN, "it takes over %s, which the old %s still holds", address,
		               twin->target.name);

	const struct reply *reply =
		feed_one(findings_need(&findings, context, SOURCE_ADDRESS, address, UNKNOWN));

	/* The answer may be its own, from just before it was powered off. */
	if (reply && reply->ok)
		findings_add(&findings, UNMET, "its address %s is live", address);
	return findings_end(&findings, MET, "powered off, and %s is silent", address);
}

const struct gate gate_parked = {
	.name = "parked",
	.help = "The machine is off, and nothing answers at its address.",
	.advice = "Power the machine off, or find out what else answers at its address.",
	.pane = PANE_IDENTITY,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.unwaivable = true,
	.check = check_parked,
};
