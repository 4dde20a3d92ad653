#include "core/distro/generic.h"

#include "core/actions/actions.h"

static const struct removal_step removal[] = {
	{ &action_cordon, IS_DRAINABLE },
	{ &action_delete_pod, IS_DRAINABLE | HAS_STUCK_POD },
	{ &action_drain, IS_DRAINABLE },
	{ &action_power_off, IS_ON, .may_fence = true },
	{ &action_out_of_service, IS_FENCED },
	{ &action_delete_node, IS_JOINED },
	{ 0 },
};

const struct distro distro_generic = {
	.name = "any",
	.restore_needs = "server token",
	.removal = removal,
};
