/* What gates ask about a machine. */
#pragma once

#include "core/gates/findings.h"

/* These two hold for a machine of any replacement, whereas `side` is about the context's alone. */
bool machine_is_new(const struct machine *machine);
bool machine_is_old(const struct machine *machine);
/* The machine that a new one replaces, or NULL. */
const struct machine *machine_predecessor(const struct context *context, const struct machine *machine);
/* The same, but only if the new one takes over its name or address. */
const struct machine *machine_taken_over(const struct context *context, const struct machine *machine);
/* A new machine to which no join has been sent. */
bool machine_awaits_join(const struct machine *machine);
/* Its power state can be read. */
bool machine_has_power(const struct machine *machine);
bool machine_is_ready(const struct machine *machine);
/* Its Node was last written by a boot that has ended, so that its Ready says nothing of the present. */
bool machine_shows_ended_boot(const struct context *context, const struct machine *machine);
/* Why it is not expected to serve, such as "powered off"; NULL if it is. */
const char *machine_excuse(const struct machine *machine);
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

/* Firmware and guests disagree on the byte order of the first three fields, so either order matches. */
bool uuid_equals(const char *a, const char *b);
