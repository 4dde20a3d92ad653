/* Questions about one machine: what it is, what is expected of it, and how it stands. */
#pragma once

#include "core/cluster/context.h"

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
const char *machine_skip_reason(const struct machine *machine);

/* The fact of a machine's feed while that is fresh, else NULL. */
const void *machine_fact(const struct context *context, const struct machine *machine, enum source source);
/* Only a person can switch it and tell its power: it has no control, or is dead and its BMC is too. */
bool machine_by_hand(const struct context *context, const struct machine *machine);
/* Its power as read, or for a machine without power control as attested and not contradicted. */
enum answer machine_power(const struct context *context, const struct machine *machine);
bool machine_is_dead(const struct machine *machine);
/* Starting it would help a lost quorum: it is not dead, and its removal was never sent. */
bool machine_could_vote_again(const struct machine *machine);
/* It is expected to be on, running and registered. A machine declared dead is not. */
bool machine_serves(const struct machine *machine);
/* "old" or "new" where a takeover gives two machines its name, else NULL. */
const char *machine_twin_side(const struct machine *machine);
/* Its name, or "the new worker-2" where that is not enough. */
const char *machine_title(const struct machine *machine, struct pool *pool);

/* The distribution of its replacement. Any other node has the generic one. */
const struct distro *machine_distro(const struct context *context, const struct machine *machine);
/* Whether its host is read at all, and whether that is done over SSH. */
bool machine_has_host(const struct machine *machine);
bool machine_uses_ssh(const struct machine *machine);
/* Whether it may be running, although the window may expect it to be off. */
bool machine_may_be_on(const struct context *context, const struct machine *machine);
/* Whether it is off, or this window may have switched it off. */
bool machine_may_be_off(const struct context *context, const struct machine *machine);
/* Whether it is the old machine of a takeover whose new machine has yet to be powered on. */
bool machine_hands_over(const struct context *context, const struct machine *machine);

/* The other machine of its takeover, or NULL. */
const struct machine *machine_twin(const struct context *context, const struct machine *machine);
/* It is the old machine of a takeover, and the probe of its address hears it now. */
bool machine_answers_probe(const struct context *context, const struct machine *machine);
/* An old worker of this window whose turn is still to come. */
bool machine_is_upcoming_worker(const struct machine *machine);
/* Its kubelet is out of reach, so nothing can leave it in good order. */
bool machine_unreachable(const struct context *context, const struct machine *machine);
/* The API server records the node's cordon as set by someone other than this window. */
bool cordon_is_anothers(const struct context *context, const struct node *node);

/* A site command's environment. */
struct pairs command_environment(const struct context *context, const struct machine *machine);

/* Its ID, or for NULL a zeroed one. */
struct target_id machine_target_id(const struct machine *machine);
/* Whether both are the same machine, or both NULL. Two contexts, and their lists of servers, hold copies. */
bool machine_equals(const struct machine *a, const struct machine *b);
/* The feed of one of its own sources, fresh or not. */
const struct feed *machine_feed(const struct context *context, const struct machine *machine,
                                enum source source);
