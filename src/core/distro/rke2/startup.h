/* These are the settings with which RKE2 would not start on a host, or not as the window means it. */
#pragma once

#include "core/gates/findings.h"

/* `settings` are the host's as they will be after the join. */
void startup_check(struct findings *findings, const struct context *context, const struct machine *machine,
                   const struct host *host, const struct pairs *settings);
/* This part of the check holds also where Rancher writes the settings. */
void startup_check_families(struct findings *findings, const struct context *context, const char *node_ip);
