/* This is a runbook as its file has it, before a window puts its hooks in. */
#pragma once

#include "config/yaml.h"
#include "core/spec/distro.h"
#include "core/spec/window.h"

enum {
	RUNBOOK_MAX_STEPS = 48, /* The limit counts the hooks too. */
};

static_assert((int)RUNBOOK_MAX_STEPS < (int)MOST_STEPS, "a replacement has room for the canary's steps too");

enum hook_point {
	HOOK_BEFORE_JOIN,
	HOOK_AFTER_JOIN,
	HOOK_BEFORE_DRAIN,
	HOOK_AFTER_DELETE,
	HOOK_BEFORE_REBOOT,
	HOOK_AFTER_REBOOT,
	HOOK_START, /* Every runbook has this point and the next, whether or not it names them. */
	HOOK_END,
	HOOK_POINTS,
};

/* The names are indexed by enum hook_point, and end with NULL. */
extern const char *const runbook_hook_names[];

struct runbook_step {
	const struct yaml *source;
	bool is_hook;
	enum hook_point hook;
	const struct distro *platform; /* Unless it is NULL, the step is left out on any other. */
	struct step step; /* A hook has no step. A command's timeout is 0 where it is not stated. */
};

struct runbook_steps {
	struct runbook_step *at;
	size_t len;
};

struct runbook {
	const struct yaml *source;
	const char *name, *summary, *caveat;
	const struct distro *distro; /* It is NULL for `platform: auto`, which the window decides. */
	bool takeover;
	unsigned roles;
	struct gates stops;
	struct runbook_steps steps;
};

/* The runbook lives in `pool`. */
int runbook_load(struct runbook *runbook, struct pool *pool, const char *path, struct err *err);
/* Adds the points `start` and `end` where the runbook does not name them. */
void runbook_add_outer_hooks(struct runbook *runbook, const struct yaml *source);
/* Appends a hook's commands to a struct runbook_steps. */
yaml_reader runbook_read_commands;

/* These add the catalog's names, for suggestions. */
void runbook_gate_names(struct pool *pool, struct names *names);
void runbook_action_names(struct pool *pool, struct names *names);
