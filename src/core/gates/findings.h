/*
 * Findings serve a gate that looks at many things. The gravest becomes its reason, and the rest follow it.
 */
#pragma once

#include "core/cluster/machine.h"

struct findings {
	struct reason *why;
	enum verdict worst;
	int count;
};

/* Returns true if this finding is now the reason, so that the caller may add its node, pod and time. */
bool findings_add(struct findings *findings, enum verdict verdict, const char *format, ...) PRINTF(3, 4);
/* This is gate_need, but a feed that is not fresh is one more finding, with the verdict `otherwise`. */
const struct feed *findings_need(struct findings *findings, const struct context *context, enum source source,
                                 const char *subject, enum verdict otherwise);
/* Returns the gravest verdict, or without any finding `verdict` for this reason. */
enum verdict findings_end(struct findings *findings, enum verdict verdict, const char *format, ...)
	PRINTF(3, 4);

/* Returns the verdict for a fault on the machine. A node that the replacement does not name only warns. */
enum verdict machine_fault(const struct machine *machine, enum verdict verdict);
/* Returns the host while it is fresh. Otherwise it adds a finding, which for an old worker only warns. */
const struct host *machine_need_host(struct findings *findings, const struct context *context,
                                     const struct machine *machine);
/* Returns the power while it is fresh. Otherwise it adds a finding, which for a dead machine only warns. */
const struct power *machine_need_power(struct findings *findings, const struct context *context,
                                       const struct machine *machine);
/*
 * Returns a `since_ms` for what can start only on a Ready node. A new node's time to become Ready is for
 * node-ready to limit, and is not taken from this gate's timeout. Any other node gets 0.
 */
int64_t machine_grace_ms(const struct context *context, const struct machine *machine);
