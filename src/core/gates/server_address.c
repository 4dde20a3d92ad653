/* Only a distribution knows where its nodes name a server, so each has its own rule for this gate. */
#include "core/gates/gates.h"

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	return because(why, SKIPPED, "no server is about to retire");
}

const struct gate gate_server_address = {
	.name = "server-address",
	.help = "No remaining node, kubeconfig or setting uses the address of the server that retires.",
	.advice = "Point each thing that it lists at a fixed address, or at a server that stays.",
	.pane = PANE_SERVICE,
	.scope = ON_OLD,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(2),
	.check = check,
};
