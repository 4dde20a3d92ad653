/* Only a distribution knows how its machines join, so each has its own rule for this gate. */
#include "core/gates/gates.h"

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	return because(why, SKIPPED, "no RKE2 join is planned");
}

const struct gate gate_join_config = {
	.name = "join-config",
	.help = "The machine would join this cluster, with settings that match its peers'.",
	.advice = "Correct each setting that the reason names, on the host or in the window. After editing "
		  "the window, use :reload.",
	.pane = PANE_SERVICE,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(2),
	.unwaivable = true,
	.check = check,
};
