/* For a gate that looks at many things: keeps the gravest finding as its reason, and counts the rest. */
#pragma once

#include "core/gates/gate.h"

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
