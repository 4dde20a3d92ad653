/* A new machine's effective settings are compared with the servers' and the old host's. */
#pragma once

#include "core/distro/rke2/effective.h"
#include "core/gates/findings.h"

/* Adds a finding for each difference, by the rules of rke2_options.c. */
void differences_check(struct findings *findings, const struct context *context,
                       const struct machine *machine, const struct effective *joiner);
