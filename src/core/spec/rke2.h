/* The RKE2 settings that a window states. The core judges them, and the platform writes them. */
#pragma once

#include "core/spec/window.h"

/* The settings that the window states: the machine's own, if any, over rke2.config over rke2.server. */
struct pairs join_stated(struct pool *pool, const struct window *window, const struct machine_spec *spec);
/* Whether the settings have this key, as a value or as a list. */
bool join_states(const struct pairs *settings, const char *key);
/* Whether two keys name the same setting, as "tls-san" and "tls-san[]" do. */
bool same_setting(const char *a, const char *b);
