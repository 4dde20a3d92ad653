/* The catalog lists the gates, actions and distributions that exist, for the loaders and for help. */
#pragma once

#include "core/spec/catalog.h"

extern const struct catalog builtin_catalog;

/* Each of these gives NULL past the last, or for a name that is not known. */
const struct gate *gate_at(size_t index);
const struct gate *gate_find(const char *name);
const struct action *action_at(size_t index);
const struct action *action_find(const char *name);
const struct distro *distro_at(size_t index);
const struct distro *distro_find(const char *name);
/* These two functions also know the gates that the window declares, which come after the built-in gates. */
const struct gate *window_gate_at(const struct window *window, size_t index);
const struct gate *window_gate_find(const struct window *window, const char *name);

/* Returns the first distribution that offers the action. */
const struct distro *action_distro(const struct action *action);

/* Every staging begins by awaiting this gate. It is not listed, since no runbook has a use for it. */
extern const struct gate *const staging_gate;
