/* These are apart from evaluator.c, so that a test can wrap its calls to gate_check at link time. */
#include "core/cluster/machine.h"
#include "core/gates/evaluator.h"
#include "core/gates/site.h"

enum verdict
gate_check(const struct gate *gate, const struct context *context, const struct machine *machine,
           struct reason *why)
{
	*why = (struct reason){ .pool = context->pool };
	if (!gate_need_all(context, gate->sources, why))
		return UNKNOWN;
	for (const struct distro_rule *own = machine ? machine_distro(context, machine)->rules : NULL;
	     own && own->gate; own++) {
		if (own->gate == gate)
			return own->check(context, machine, why);
	}
	return gate->rule ? site_gate_check(gate, context, why) : gate->check(context, machine, why);
}

bool
gate_applies_to(const struct gate *gate, const struct machine *machine)
{
	return machine ? gate->scope & 1U << machine->side : gate->scope == ON_CLUSTER;
}

bool
gate_is_waived(const struct context *context, const struct gate *gate, const struct machine *machine)
{
	return !gate->unwaivable && context_waives(context, gate->name, machine);
}
