/* For a gate that looks at many things: keeps the gravest finding as its reason, and counts the rest. */
#pragma once

#include "core/cluster/machine.h"

struct findings {
	struct reason *why;
	enum verdict worst;
	int count; /* of findings as grave as the worst; 0 while there is none */
};

/* True if this finding is now the reason, so that the caller may add its node, pod and time. */
bool findings_add(struct findings *findings, enum verdict verdict, const char *format, ...) PRINTF(3, 4);
/* gate_need, where a feed that is not fresh is one more finding, with the verdict `otherwise`. */
const struct feed *findings_need(struct findings *findings, const struct context *context, enum source source,
                                 const char *subject, enum verdict otherwise);
/* The gravest verdict. Without any finding, `verdict` for this reason. */
enum verdict findings_end(struct findings *findings, enum verdict verdict, const char *format, ...)
	PRINTF(3, 4);

/* What a fault on it weighs: one on a node that the replacement does not name only warns. */
enum verdict machine_fault(const struct machine *machine, enum verdict verdict);
/* Its host while fresh. Otherwise a finding, which for an old worker out of reach is only a warning. */
const struct host *machine_need_host(struct findings *findings, const struct context *context,
                                     const struct machine *machine);
/* Its power while fresh. Otherwise a finding, which for a machine declared dead is only a warning. */
const struct power *machine_need_power(struct findings *findings, const struct context *context,
                                       const struct machine *machine);
/*
 * A `since_ms` for what can start only on a Ready node: a new node's time to become Ready is for
 * node-ready to limit, and is not taken from this gate's timeout. 0 for any other node.
 */
int64_t machine_grace_ms(const struct context *context, const struct machine *machine);
