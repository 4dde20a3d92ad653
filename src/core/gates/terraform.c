#include "base/str.h"
#include "base/text.h"
#include "core/facts/drift.h"
#include "core/facts/identifiers.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

/* In the baseline, if a plan had been read by then. */
#define NOTED "terraform"

static const char *
key_of(const struct context *context, const struct drift_finding *finding)
{
	return text_clean(pool_printf(context->pool, NOTED "/%s", finding->key));
}

/* A note says how a finding stood at the window's start. It is stored as "LEVEL: BEFORE -> AFTER". */
struct drift_note {
	const char *level, *change;
};

static const char *
note_write(struct pool *pool, struct drift_note note)
{
	return pool_printf(pool, "%s: %s", note.level, note.change);
}

static struct drift_note
note_read(struct pool *pool, const char *text)
{
	char *change = pool_str(pool, text);
	const char *level = strsep(&change, ":");

	return (struct drift_note){ level, str_starts(change, " ") ? change + 1 : NULL };
}

static struct drift_note
note_of(const struct context *context, const struct drift_finding *finding)
{
	char *change = pool_printf(context->pool, "%s -> %s", str_or(finding->before, "-"),
	                           str_or(finding->after, "-"));

	return (struct drift_note){ drift_level_names[finding->level], text_clean(change) };
}

/* The window's machine of that name. A VM's own name counts first: in a takeover, two share the node's. */
static const struct machine *
machine_of(const struct context *context, const char *vm)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine->target.spec->vm && str_eq(basename(machine->target.spec->vm), vm))
			return machine;
	}
	EACH_WINDOW_MACHINE (machine, context) {
		if (host_names_match(machine->target.name, vm))
			return machine;
	}
	return NULL;
}

static bool
is_retired(const struct machine *machine)
{
	return machine && machine_is_old(machine) &&
	       (machine->state->expect.power == EXPECT_NO || machine->state->expect.node == EXPECT_NO ||
	        machine_is_dead(machine));
}

static bool
power_is_declared(const struct machine *machine)
{
	return machine && (machine->state->power_touched || machine_is_new(machine) || is_retired(machine));
}

/* A plan from before a VM's retirement does not know that the VM is off. */
static struct drift_findings
findings_of(const struct context *context, const struct drift *drift)
{
	struct drift_findings drifts =
		drift_against(drift, feed_all(context_feed(context, SOURCE_NODES)), context->pool);

	EACH (finding, &drifts) {
		if (finding->updates_vm && finding->level == DRIFT_REVIEW &&
		    is_retired(machine_of(context, finding->machine))) {
			finding->level = DRIFT_DO_NOT_APPLY;
			finding->effect = "may boot the VM, which is retired";
		}
	}
	return drifts;
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	const struct drift *drift = feed_one(context_feed(context, SOURCE_TERRAFORM));

	if (!drift)
		return;

	struct drift_findings drifts = findings_of(context, drift);

	pairs_add(context->pool, notes, NOTED, drift_level_names[drift_verdict(&drifts)]);

	struct index noted = index_of_pairs(context->pool, notes);

	EACH (finding, &drifts)
		index_set_pair(context->pool, &noted, notes, key_of(context, finding),
		               note_write(context->pool, note_of(context, finding)));
}

/* What the window itself brings about. */
static bool
is_declared(const struct machine *machine, const struct drift_finding *finding)
{
	if (str_eq(finding->kind, "power"))
		return finding->level == DRIFT_REVIEW && power_is_declared(machine);
	return is_retired(machine) && (str_eq(finding->kind, "destroy") || str_eq(finding->kind, "vanished"));
}

/* Whether it was not there at the window's start, and nothing in the window explains it. */
static bool
is_new_drift(const struct context *context, const struct index *noted, const struct machine *machine,
             const struct drift_finding *finding)
{
	const struct pairs *notes = &context->run->baseline;
	struct drift_note then = note_read(context->pool,
	                                   index_get_pair(noted, notes, key_of(context, finding))),
			  now = note_of(context, finding);
	bool same_change = str_eq(then.change, now.change);

	if (!index_get_pair(noted, notes, NOTED) || (same_change && str_eq(then.level, now.level)))
		return false;
	/* A CSI driver attaches and detaches these as pods move. NetBox follows the window's machines. */
	if (finding->routine || str_eq(finding->kind, "unmodelled-disk") || str_eq(finding->kind, "netbox"))
		return false;
	/*
	 * A plan that predates a replacement collides with it once it joins; a Node outlasts its retired VM.
	 */
	if (str_eq(finding->kind, "collision") && machine && (machine_is_new(machine) || is_retired(machine)))
		return false;
	/* Being switched on or off changes what an apply would do to it, but not what differs. */
	if (same_change && power_is_declared(machine))
		return false;
	/* Such an update does harm only because the VM is off, which is no drift if this window switched it.
	 */
	if (finding->state_only)
		return machine && !machine->state->power_touched && !is_retired(machine);
	return machine || finding->level == DRIFT_DO_NOT_APPLY;
}

static void
check_finding(struct findings *findings, const struct context *context, const struct index *noted,
              const struct drift_finding *finding)
{
	const struct machine *machine = machine_of(context, finding->machine);

	if (is_declared(machine, finding))
		return;

	bool new_drift = is_new_drift(context, noted, machine, finding);
	const char *advice = finding->level == DRIFT_DO_NOT_APPLY ? "do not apply" : "review";

	if (findings_add(findings, new_drift ? BROKEN : DOUBTFUL, "%s: %s%s%s: %s",
	                 new_drift ? "new drift" : advice, str_or(finding->machine, finding->address),
	                 finding->attribute ? " " : "", str_or(finding->attribute, ""), finding->effect))
		findings->why->node = machine && machine_is_old(machine) ? machine->target.name : NULL;
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	if (!context->window->terraform.plan && !context->window->terraform.command)
		return because(why, SKIPPED, "the window names no Terraform plan");

	const struct drift *drift = feed_one(gate_need(context, SOURCE_TERRAFORM, NULL, why));

	if (!drift || (drift->creations.len && !gate_need(context, SOURCE_NODES, NULL, why)))
		return UNKNOWN;

	struct drift_findings drifts = findings_of(context, drift);
	struct index noted = index_of_pairs(context->pool, &context->run->baseline);
	struct findings findings = { why };

	EACH (creation, &drift->creations) {
		if (is_retired(machine_of(context, creation->machine)))
			findings_add(&findings, DOUBTFUL,
			             "do not apply: it would create and boot the retired %s",
			             creation->machine);
	}
	/* Of equal verdicts the first is the reason. */
	for (enum drift_level level = DRIFT_DO_NOT_APPLY; level > DRIFT_CLEAN; level--) {
		EACH (finding, &drifts) {
			if (finding->level == level)
				check_finding(&findings, context, &noted, finding);
		}
	}

	const char *state = drifts.len ? "holds only this window's changes" : "is clean";

	if (!drift->planned_ms)
		return findings_end(&findings, MET, "the plan %s", state);
	return findings_end(&findings, MET, "the plan of %s ago %s",
	                    units_duration(MAX(context->now_ms - drift->planned_ms, 0)).text, state);
}

/* A plan takes minutes, so no step waits for a new one. */
static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	if (context->window->terraform.plan || context->window->terraform.command)
		subscribe(subscriber, SOURCE_TERRAFORM, NULL)->since_ms = 0;
}

const struct gate gate_terraform = {
	.name = "terraform",
	.help = "The Terraform plan shows no drift that is new since the window began.",
	.advice = "Do not apply. `pitwall drift` lists every finding. Undo the change and plan again, or "
		  "waive the gate if the change was meant.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = DRIFT_RUN_MS + MINUTES(5),
	.check = check,
	.baseline = baseline,
	.subscribe = subscribe_sources,
};
