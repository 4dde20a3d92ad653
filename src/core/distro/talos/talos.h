/* Talos: a machine that is installed, read and wiped through its own API. */
#pragma once

#include "core/spec/distro.h"

extern const struct distro distro_talos;
extern const struct action action_apply, action_reset;
extern const struct action action_scaffold, action_remove_block, action_restore_block, action_render;
extern const struct undo undo_talconfig;

/* These are its rules for the gates of the same names. */
enum verdict talos_host_identity(const struct context *context, const struct machine *machine,
                                 struct reason *why);
enum verdict talos_service(const struct context *context, const struct machine *machine, struct reason *why);
enum verdict talos_version_skew(const struct context *context, const struct machine *machine,
                                struct reason *why);
enum verdict talos_join_config(const struct context *context, const struct machine *machine,
                               struct reason *why);

/* Sends an effect to the machine itself, as action_send does. */
enum action_result talos_send(struct action_context *act, struct effect effect, const char *basis);
/* Whether a rollback can reset the new machine. */
bool talos_can_reset(const struct context *context, const struct machine *machine);
