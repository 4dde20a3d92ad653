/* A window states RKE2 settings. The core checks them, and the platform writes them. */
#pragma once

#include "core/spec/window.h"

/* Returns the stated settings. The machine's own, if any, win over rke2.config, and that over rke2.server. */
struct pairs join_stated(struct pool *pool, const struct window *window, const struct machine_spec *spec);
/* Tells whether the settings have this key, as a value or as a list. */
bool join_states(const struct pairs *settings, const char *key);
/* Tells whether two keys name the same setting, as "tls-san", "tls-san+" and "tls-san[]" do. */
bool same_setting(const char *a, const char *b);
