/* The gates and actions that exist, for loaders and help. */
#pragma once

#include "core/spec/window.h"
#include "core/view.h"

/* NULL past the last, or for a name that is not known. */
const struct gate *gate_at(size_t index);
const struct gate *gate_find(const char *name);
/* The same, with the window's own after them. */
const struct gate *window_gate_at(const struct window *window, size_t index);
const struct gate *window_gate_find(const struct window *window, const char *name);
const struct action *action_at(size_t index);
const struct action *action_find(const char *name);

struct catalog_entry {
	const char *name, *help;
	int64_t timeout_ms;
	bool on_old, on_new; /* the sides that it may name; neither: it is about the cluster */
	bool needs_power;    /* an action that needs its machine's power control */
	bool needs_host;     /* one that needs its host */
	bool only_rke2, only_talos;
};

struct catalog_entry gate_describe(const struct gate *gate);
struct catalog_entry action_describe(const struct action *action);
