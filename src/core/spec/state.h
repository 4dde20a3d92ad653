/* The states that a gate is shown in, and the panes that show them. */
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

/* "unknown", "pass"... */
extern const char *const state_names[STATE_SKIP + 1];
/* Whether the state is pass, warn or skip. */
bool state_is_go(enum state state);

enum pane {
	PANE_IDENTITY,
	PANE_SERVICE,
	PANE_ETCD,
	PANE_STORAGE,
	PANE_PODS,
	PANE_CLUSTER, /* the strip; also the number of panes that a node has */
};

/* "identity", "service", "etcd", "storage", "pods", "cluster" */
extern const char *const pane_names[PANE_CLUSTER + 1];
