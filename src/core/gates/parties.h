/* What gates ask about a party. */
#pragma once

#include "core/gates/tally.h"

/* These two hold for a machine of any replacement, whereas `side` is about the scene's alone. */
bool party_is_new(const struct party *party);
bool party_is_old(const struct party *party);
/* The machine that a new one replaces, or NULL. */
const struct party *party_predecessor(const struct scene *scene, const struct party *party);
/* The same, but only if the new one takes over its name or address. */
const struct party *party_taken_over(const struct scene *scene, const struct party *party);
/* A new machine to which no join has been sent. */
bool party_awaits_join(const struct party *party);
/* Its power state can be read. */
bool party_has_power(const struct party *party);
bool party_is_ready(const struct party *party);
/* Its Node was last written by a boot that has ended, so that its Ready says nothing of the present. */
bool party_shows_ended_boot(const struct scene *scene, const struct party *party);
/* Why it is not expected to serve, such as "powered off"; NULL if it is. */
const char *party_excuse(const struct party *party);
/* What a fault on it weighs: one on a node that the replacement does not name only warns. */
enum verdict party_fault(const struct party *party, enum verdict verdict);

/* Its host while fresh. Otherwise a finding, which for an old worker out of reach is only a warning. */
const struct host *party_need_host(struct tally *tally, const struct scene *scene, const struct party *party);
/* Its power while fresh. Otherwise a finding, which for a machine declared dead is only a warning. */
const struct power *party_need_power(struct tally *tally, const struct scene *scene,
                                     const struct party *party);

/*
 * A `since_ms` for what can start only on a Ready node: a new node's time to become Ready is for
 * node-ready to limit, and is not taken from this gate's timeout. 0 for any other node.
 */
int64_t party_grace_ms(const struct scene *scene, const struct party *party);

/* Firmware and guests disagree on the byte order of the first three fields, so either order matches. */
bool uuid_equals(const char *a, const char *b);
