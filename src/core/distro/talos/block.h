/* A machine's block in the talconfig: which it is, what is to be written there, and whether that will do. */
#pragma once

#include "core/distro/talos/setup.h"
#include "core/gates/findings.h"
#include "core/spec/question.h"

/* Sets the setup's `block`, and the `peer` on which a new block is modelled. The setup has its `files`. */
void talos_choose_blocks(struct talos_setup *setup);
/* Returns the values of the talconfig's subscription, which are the edit to try. */
struct pairs talos_edit_values(const struct context *context, const struct machine *machine);
/* Returns what that edit would do, once the talconfig has been read with those values, or else NULL. */
const struct talos_edit *talos_edit(const struct context *context, const struct machine *machine);
/* Returns why the new machine's edit is only a trial so far, with placeholders, or NULL if it is the real
 * one. */
const char *talos_scaffold_lacks(const struct context *context, const struct machine *machine);
/* Adds to join-config what the talconfig has against the replacement. The setup has its `files`. */
void talos_check_blocks(struct findings *findings, const struct talos_setup *setup);
/* Tells whether only a person can say what the new block has in place of a value of its model's. */
bool talos_block_question(const struct talos_setup *setup, struct question *question);
/* Returns the git command that commits the change to the machine's block. */
const char *talos_commit(const struct context *context, const struct machine *machine);
