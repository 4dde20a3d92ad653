/* A new machine may have a question that only a person can answer. */
#pragma once

#include "core/cluster/context.h"
#include "core/spec/question.h"

/* Tells whether the machine has an open question, and fills that in. `machine` may be NULL. */
bool machine_question(const struct context *context, const struct machine *machine,
                      struct question *question);
/* Tells whether the machine has a question that no waiting would settle. */
bool machine_needs_answer(const struct context *context, const struct machine *machine);
