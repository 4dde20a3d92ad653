/* Completion for every shell. It reads the window file at most, and never the cluster. */
#include "base/str.h"
#include "cli/usage.h"
#include "config/data.h"
#include "core/catalog.h"

struct completion {
	struct pool pool;
	const struct cli_command *command;
	struct names arguments; /* before the word being typed, without the command */
	const char *typed;
	const char *lead; /* "--theme=", where the shell takes that as part of the word */
};

static void
offer(struct completion *completion, const char *word, const char *help)
{
	if (str_starts(word, completion->typed))
		printf("%s%s\t%s\n", completion->lead, word, help);
}

static void
offer_nodes(struct completion *completion)
{
	struct window window;
	struct err ignored;

	if (!completion->arguments.len || window_load(&window, completion->arguments.at[0], &ignored))
		return;
	EACH (each, &window.replacements) {
		bool twins = str_eq(each->old.name, each->successor.name);

		if (each->old.name)
			offer(completion,
			      pool_printf(&completion->pool, "%s%s", twins ? "old/" : "", each->old.name),
			      "old");
		if (each->successor.name)
			offer(completion,
			      pool_printf(&completion->pool, "%s%s", twins ? "new/" : "",
			                  each->successor.name),
			      "new");
	}
	window_fini(&window);
}

/* `kind` is a word of a usage line, such as "[WINDOW]". */
static void
offer_kind(struct completion *completion, const char *kind)
{
	struct verb verb;

	if (strstr(kind, "WINDOW") || strstr(kind, "FILE") || strstr(kind, ".json"))
		puts(":files");
	if (str_eq(kind, "DIR"))
		puts(":directories");
	if (str_eq(kind, "NODE"))
		offer_nodes(completion);
	for (size_t i = 0; str_eq(kind, "ACTION") && verb_at(i, &verb); i++) {
		if (!verb.console_only)
			offer(completion, verb.name, verb.help);
	}
	for (size_t i = 0; str_eq(kind, "GATE") && gate_at(i); i++) {
		if (!gate_at(i)->unwaivable)
			offer(completion, gate_at(i)->name, gate_at(i)->help);
	}
}

static void
offer_value(struct completion *completion, const struct flag *flag)
{
	struct names themes = data_list(&completion->pool, "themes");

	for (size_t i = 0; str_eq(flag->name, "theme") && i < themes.len; i++)
		offer(completion, themes.at[i], "");
	offer_kind(completion, flag->value);
}

static void
offer_argument(struct completion *completion)
{
	const struct names *given = &completion->arguments;
	char *rest = pool_str(&completion->pool, completion->command->usage);
	const char *kind = NULL;
	struct verb verb;

	for (size_t i = 0; i <= given->len; i++) {
		kind = strsep(&rest, " ");
		/* An action says for itself what follows it. */
		for (size_t v = 0; i < given->len && str_eq(kind, "ACTION") && verb_at(v, &verb); v++) {
			if (str_eq(verb.name, given->at[i]))
				rest = str_trim(pool_printf(&completion->pool, "%s %s",
				                            str_or(verb.argument, ""),
				                            verb.on_node ? "NODE" : ""));
		}
	}
	offer_kind(completion, str_or(kind, ""));
}

/* The flag that a word names, if it takes a value. */
static const struct flag *
valued_flag(const struct usage *usage, const char *word)
{
	EACH (flag, &usage->flags) {
		if (flag->value && str_starts(word, "--") && str_starts(word + 2, flag->name) &&
		    strchr("=", word[2 + strlen(flag->name)]))
			return flag;
	}
	return NULL;
}

static void
take_word(struct completion *completion, const struct usage *usage, const char *word)
{
	EACH (command, &usage->commands) {
		if (completion->command == &cli_console && !completion->arguments.len &&
		    str_eq((*command)->name, word)) {
			completion->command = *command;
			return;
		}
	}
	names_add(&completion->pool, &completion->arguments, word);
}

void
usage_complete(const struct usage *usage, char **words)
{
	struct completion completion = { .command = &cli_console, .lead = "" };
	const struct flag *open = NULL; /* its value comes next */

	for (; words[0] && words[1]; words++) {
		/* bash makes three words of --theme=dark. */
		if (open)
			open = str_eq(*words, "=") ? open : NULL;
		else if (str_starts(*words, "--"))
			open = strchr(*words, '=') ? NULL : valued_flag(usage, *words);
		else
			take_word(&completion, usage, *words);
	}
	completion.typed = str_eq(*words, "=") ? "" : str_or(*words, "");

	const char *equals = strchr(completion.typed, '=');

	if (!open && equals && (open = valued_flag(usage, completion.typed))) {
		completion.lead = pool_printf(&completion.pool, "--%s=", open->name);
		completion.typed = equals + 1;
	}
	if (open) {
		offer_value(&completion, open);
	} else if (*completion.typed == '-') {
		EACH (flag, &usage->flags) {
			if (usage_takes(completion.command, flag))
				offer(&completion, pool_printf(&completion.pool, "--%s", flag->name),
				      flag->help);
		}
		offer(&completion, "--help", "the commands, or this one's flags");
		offer(&completion, "--version", "pitwall's version");
	} else {
		for (size_t i = 1; completion.command == &cli_console && !completion.arguments.len &&
		                   i < usage->commands.len;
		     i++)
			offer(&completion, usage->commands.at[i]->name, usage->commands.at[i]->help);
		offer_argument(&completion);
	}
	pool_fini(&completion.pool);
}
