/*
 * An approval is one confirmation for many steps. It starts each step as the key `s` would, so every guard
 * applies. It lives in one process only: after a restart, nothing goes on until a person asks.
 */
#pragma once

#include "core/control/approval_scope.h"

enum approval_state {
	APPROVAL_NONE,
	APPROVAL_ACTIVE,
	APPROVAL_SUSPENDED, /* It starts nothing, but one key takes it up again. */
};

struct approval {
	struct pool pool;
	enum approval_state state;
	const char *by;
	struct approval_scope scope;
	int64_t given_ms;
	int64_t refused_ms;  /* The next step has been refused since this time, with no gate to wait for. */
	bool was_blocked;    /* Something has held the next step since the last one started. */
	char why[LINE_SIZE]; /* It says why the approval suspended itself, or is "". */
};

/* Proposes to run on through the current replacement, or with `all` through the window. */
int approval_propose(struct core *core, bool all, struct err *err);
void approval_describe(struct core *core, struct proposal_details *details);
void approval_accept(struct core *core, const struct proposal_details *details, const char *by);
/* Starts the next step if the approval covers it, and returns whether it did. */
bool approval_advance(struct core *core);
/* `why` may be NULL. */
void approval_suspend(struct approval *approval, const char *why);
/* Call this with each record that the process commits. */
void approval_note(struct approval *approval, const struct record *record);
