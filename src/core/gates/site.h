/* A gate that the window declares has a rule, and these in place of its functions. */
#pragma once

#include "core/cluster/context.h"

enum verdict site_gate_check(const struct gate *gate, const struct context *context, struct reason *why);
void site_gate_subscribe(const struct gate *gate, const struct context *context,
                         struct subscriber *subscriber);
