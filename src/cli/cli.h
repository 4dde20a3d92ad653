/* Every command shares these parts: its flags, its files, and an engine on a loop. */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "engine/engine.h"

enum exit_status {
	EXIT_GO = 0,    /* The verdict is go, or the work is done. */
	EXIT_NO_GO = 1, /* The verdict is no-go, or the work was refused or stopped. */
	EXIT_USAGE = 2, /* The usage or a file is bad. */
};

/* A flag that takes no value is "" when given. */
struct flags {
	const char *kubeconfig, *context, *state_dir, *theme, *read_only, *json;
	const char *wait, *next, *all, *yes, *resume, *irreversible, *delete_emptydir_data, *force, *attest,
		*repeat, *unverified;
	const char *command, *terraform, *talconfig, *vm_folder, *runbook, *selector;
	const char *remove_new, *reason, *delete_local_data, *html;
};

struct cli {
	struct pool pool;
	struct flags flags;
	char **args; /* They follow the command's name, and end with NULL. */
	size_t arg_count;

	struct window window;
	struct kubeconfig kubeconfig;
	uv_loop_t loop;
	struct engine *engine;
	uv_signal_t signals[3];
	const struct cli_service *service;
	enum exit_status status;
	bool signalled, ending;
};

#define FLAG_NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct cli_command {
	const char *name; /* It is "" for the console. */
	const char *usage, *help;
	const char *const *flags; /* It takes these beside the common flags. FLAG_NAMES makes the list. */
	size_t least_args, most_args;
	enum exit_status (*main)(struct cli *cli);
};

extern const struct cli_command cli_init, cli_drift;
extern const struct cli_command cli_console, cli_plan, cli_stage, cli_check, cli_run, cli_do, cli_rollback,
	cli_halt, cli_note, cli_status, cli_report;

/* Prints "pitwall: ..." to standard error, cleaned, and returns `status`. */
enum exit_status cli_fail(enum exit_status status, const char *format, ...) PRINTF(2, 3);
/* Prints one JSON document to standard output, and takes it. */
void cli_print_json_take(json_t *document);
/* Returns an array of the names, cleaned. */
json_t *cli_names_json(const struct names *names);
/* Returns the object that `check --json` gives for a gate. */
json_t *cli_gate_json(const struct view_gate *gate);

/* Loads the window, if there is a path, and the kubeconfig that it or the flags name. Prints any error. */
int cli_load(struct cli *cli, const char *window_path);
/*
 * Returns the directory of the cluster's journals, after cli_load. On failure it prints why, and returns
 * NULL.
 */
const char *cli_state_directory(struct cli *cli);

struct cli_service {
	enum engine_mode mode;
	void *arg;
	/* This optional hook runs once the engine is open, before the loop does. It may call cli_end. */
	void (*start)(void *arg);
	void (*changed)(void *arg);
	/* This optional hook must close whatever the command has on the loop. */
	void (*end)(void *arg);
	bool offline;          /* The command needs the journal, but not the cluster. */
	bool takes_sigint;     /* The command handles Ctrl-C itself. */
	struct window *edited; /* It is as in struct engine_options. */
};

/* Runs an engine until cli_end or a signal, and returns the exit status. Call cli_load first. */
enum exit_status cli_serve(struct cli *cli, const struct cli_service *service);
/* `why` is journalled if it cuts an action short. Only the first call counts. */
void cli_end(struct cli *cli, enum exit_status status, const char *why);
