/* A machine's block in the talconfig: which it is, what is to be written there, and whether that will do. */
#pragma once

#include "core/distro/talos/setup.h"
#include "core/gates/findings.h"
#include "core/spec/question.h"

struct subscriber;

/* Sets the setup's `block`, and the `peer` on which a new block is modelled. The setup has its `files`. */
void talos_choose_blocks(struct talos_setup *setup);
/* Returns the edit to try, as the values of a subscription and of the effect that then makes it. */
struct pairs talos_edit_values(const struct context *context, const struct machine *machine);
const char *talos_edit_subject(const struct context *context, const struct machine *machine);
/* Subscribes to the talconfig's nodes, and to the machine's edit if it has one. */
void talos_subscribe_talconfig(const struct context *context, const struct machine *machine,
                               struct subscriber *subscriber);
/* Returns what that edit would do, if it has been tried since this time, or else NULL. */
const struct talos_edit *talos_edit(const struct context *context, const struct machine *machine,
                                    int64_t since_ms);
/* Returns why the new machine's edit is only a trial so far, with placeholders, or NULL if it is the real
 * one. */
const char *talos_scaffold_lacks(const struct context *context, const struct machine *machine);
/* Adds to join-config what the talconfig has against the replacement. The setup has its `files`. */
void talos_check_blocks(struct findings *findings, const struct talos_setup *setup);
/* Tells whether only a person can say what the new block has in place of a value of its model's. */
bool talos_block_question(const struct talos_setup *setup, struct question *question);
/* Returns the git command that commits the change to the machine's block. */
const char *talos_commit(const struct context *context, const struct machine *machine);
