/* The usage holds the tables of commands and flags. The manual page and completion are derived from it. */
#pragma once

#include "cli/cli.h"

struct flag {
	const char *name, *value, *help;
	size_t offset;
	bool common;
};

struct usage {
	struct {
		const struct cli_command *const *at; /* The console comes first. */
		size_t len;
	} commands;
	struct {
		const struct flag *at;
		size_t len;
	} flags;
};

bool usage_takes(const struct cli_command *command, const struct flag *flag);
/* Prints pitwall(1) as Markdown. */
void usage_print_manual(const struct usage *usage);
/*
 * Prints what the last of `words` could become, as lines of "WORD<tab>HELP". A line ":files" or
 * ":directories" asks the shell for those too.
 */
void usage_complete(const struct usage *usage, char **words);
