/* A gate is shown in a state, on a pane. */
#pragma once

#include "base/mem.h"

/* Zero is unknown, and unknown blocks. */
enum state {
	STATE_UNKNOWN,
	STATE_PASS,
	STATE_WARN,
	STATE_WAIT,
	STATE_FAIL,
	STATE_SKIP,
};

extern const char *const state_names[STATE_SKIP + 1];
/* Tells whether the state is pass, warn or skip. */
bool state_is_go(enum state state);

enum pane {
	PANE_IDENTITY,
	PANE_SERVICE,
	PANE_ETCD,
	PANE_STORAGE,
	PANE_PODS,
	PANE_CLUSTER, /* This is the strip. It is also the number of panes that a node has. */
};

extern const char *const pane_names[PANE_CLUSTER + 1];
