/* What any distribution can use whose hosts are read over SSH and run it as a systemd unit. */
#pragma once

#include "core/spec/distro.h"

/* These are for the members host_is_running, subscribe_machine, disable and removal of struct distro. */
bool systemd_is_running(const struct host *host);
void systemd_subscribe(const struct context *context, const struct machine *machine,
                       struct subscriber *subscriber);
extern const struct action action_disable;
extern const struct removal_step systemd_removal[];
