#include "core/cluster/no_return.h"

#include "core/cluster/machine.h"

const char *
no_return_reason(const struct context *context, const struct machine *machine)
{
	if (!machine_is_old(machine))
		return NULL;
	if (machine->state->retirements && machine_distro(context, machine)->wipe)
		return "it has been reset";
	if (etcd_has_lost(&context->etcd, machine))
		return "its etcd member has been removed, and a removed member must never start again";
	EACH_DISTRO (distro, context->run->catalog) {
		const char *reason =
			distro->variant ? distro->variant->no_return_reason(context, machine) : NULL;

		if (reason)
			return reason;
	}
	return NULL;
}
