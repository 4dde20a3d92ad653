/* The state of each node on screen in the list of nodes: the worst of its gates. */
#pragma once

#include "core/view.h"

/* A drain's forecast reads every pod of the cluster, so the list keeps each verdict for a while. */
struct node_forecast {
	uint64_t node; /* a hash of the machine's id and its Node's UID */
	int64_t at_ms;
	enum state state;
	bool judged;
};
