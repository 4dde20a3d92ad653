#include "core/spec/state.h"

const char *const state_names[] = {
	[STATE_UNKNOWN] = "unknown", [STATE_PASS] = "pass", [STATE_WARN] = "warn",
	[STATE_WAIT] = "wait",       [STATE_FAIL] = "fail", [STATE_SKIP] = "skip",
};

const char *const pane_names[] = {
	[PANE_IDENTITY] = "identity", [PANE_SERVICE] = "service", [PANE_ETCD] = "etcd",
	[PANE_STORAGE] = "storage",   [PANE_PODS] = "pods",       [PANE_CLUSTER] = "cluster",
};

bool
state_is_go(enum state state)
{
	return state == STATE_PASS || state == STATE_WARN || state == STATE_SKIP;
}
