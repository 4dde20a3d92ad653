#include "base/str.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static const char *
prefix(const struct context *context, const struct machine *machine)
{
	return pool_printf(context->pool, "vm/%s/", machine->target.name);
}

/* vSphere's boot time is unset after a vMotion, and a guest's own reboot leaves it as it is. */
static struct pairs
describe(const struct context *context, const struct machine *machine, const struct power *power)
{
	struct pairs fields = pairs_copy(context->pool, &power->shape);

	if (power->on != ANSWER_UNKNOWN)
		pairs_add(context->pool, &fields, "power", power->on == ANSWER_YES ? "on" : "off");
	pairs_add(context->pool, &fields, "boot", power->booted);
	if (machine->node && !str_empty(machine->node->boot_id))
		pairs_add(context->pool, &fields, "boot-id", machine->node->boot_id);
	return fields;
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		const struct power *power =
			machine_is_old(machine) ? machine_fact(context, machine, SOURCE_POWER) : NULL;
		struct pairs fields = power ? describe(context, machine, power) : (struct pairs){ 0 };

		EACH (field, &fields) {
			const char *key =
				pool_printf(context->pool, "%s%s", prefix(context, machine), field->key);

			pairs_add(context->pool, notes, key, field->value);
		}
	}
}

static bool
has_run_command(const struct machine *machine)
{
	EACH (sent, &machine->progress->sent_effects) {
		if (sent->kind == EFFECT_COMMAND)
			return true;
	}
	return false;
}

static void
compare(struct findings *findings, const struct context *context, const struct machine *machine,
        const struct power *power)
{
	const char *name = machine->target.name, *start = prefix(context, machine);
	bool power_is_free = machine->state->power_touched || machine_is_dead(machine) ||
	                     machine->state->expect.power != EXPECT_YES;
	struct pairs fields = describe(context, machine, power);
	bool cycled = false, rebooted = false;

	EACH (note, &context->run->baseline) {
		if (!str_starts(note->key, start))
			continue;

		const char *field = note->key + strlen(start), *now = pairs_get(&fields, field);
		bool of_power = str_eq(field, "power");

		if (str_eq(str_or(now, ""), note->value) || (of_power && power_is_free))
			continue;
		if (str_eq(field, "boot"))
			cycled = now;
		else if (str_eq(field, "boot-id"))
			rebooted = now;
		else if (of_power && !now)
			findings_add(findings, UNMET, "%s is %s", name,
			             str_or(power->state, "neither on nor off"));
		else /* Storage DRS moves the disks of a running VM without harm. */
			findings_add(findings, str_eq(field, "datastores") ? DOUBTFUL : BROKEN,
			             "%s %s changed: %s -> %s", name, field, str_or(note->value, "none"),
			             str_or(now, "none"));
	}
	if (power_is_free || power->on != ANSWER_YES)
		return;
	if (cycled || (rebooted && !has_run_command(machine)))
		findings_add(findings, BROKEN, "%s was restarted", name);
	else if (rebooted)
		findings_add(findings, DOUBTFUL, "%s was restarted, perhaps by a command of the runbook",
		             name);
}

/* Its owner may destroy a retired VM. All that matters is that it does not run. */
static const struct power *
read_retired(struct findings *findings, const struct context *context, const struct machine *machine)
{
	enum feed_state state = machine_feed(context, machine, SOURCE_POWER)->state;

	if (state != FEED_IMPOSTOR)
		findings_need(findings, context, SOURCE_POWER, machine->target.id.text,
		              state == FEED_FAILED ? DOUBTFUL : UNKNOWN);
	return machine_fact(context, machine, SOURCE_POWER);
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	struct findings findings = { why };
	size_t count = 0;

	EACH_WINDOW_MACHINE (machine, context) {
		bool off = machine->state->expect.power == EXPECT_NO;
		bool retired = off && machine->state->expect.node == EXPECT_NO;
		bool released = !off && progress_state_is_final(machine->progress->state);

		if (!machine_is_old(machine) || !machine_has_power(machine) || released)
			continue;
		count++;

		const struct power *power = retired ? read_retired(&findings, context, machine)
		                                    : machine_need_power(&findings, context, machine);

		if (power && off && power->on == ANSWER_YES)
			findings_add(&findings, BROKEN, "%s runs again after its power-off",
			             machine->target.name);
		if (power && !retired)
			compare(&findings, context, machine, power);
	}
	if (!count)
		return because(why, SKIPPED, "no old VM to watch");
	return findings_end(&findings, MET, "%zu VM%s %s", count, str_plural(count),
	                    context->run->has_baseline ? "unchanged" : "found");
}

const struct gate gate_old_vms = {
	.name = "old-vms",
	.help = "Old VMs have not been reconfigured, restarted or switched on or off, and retired ones stay "
		"off.",
	.advice =
		"Find out what changed or restarted the VM, such as `terraform apply` or kured. Power off a "
		"retired VM that runs again, since it may hold a reused address.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(5),
	.check = check,
	.baseline = baseline,
};
