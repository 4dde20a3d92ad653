/* This provider runs the power commands that the window gives for a machine. */
#include "base/units.h"
#include "platform/power/provider.h"
#include "platform/shell.h"

enum {
	CHANGE_MS = MINUTES(2),
};

static struct pairs
environment_of(const struct power_request *request)
{
	const struct target *target = request->target;
	struct pairs environment = { 0 };

	pairs_add(request->pool, &environment, "PITWALL_NODE", str_or(target->name, ""));
	pairs_add(request->pool, &environment, "PITWALL_IP",
	          str_or(target->address, str_or(target->spec->ip, "")));
	return environment;
}

static void
on_status(void *arg, struct shell *shell, const struct child_result *result)
{
	struct power_request *request = arg;
	const char *line = str_or(last_line(&shell->pool, &shell->tail), ""), *space = strrchr(line, ' ');
	const char *word = space ? space + 1 : line;
	bool on = str_eq_nocase(word, "on");

	if (result->error || result->status) {
		power_read_fail(request, POWER_READ_FAILED, "the power status command: %s",
		                shell_message(shell, result));
	} else if (!on && !str_eq_nocase(word, "off")) {
		power_read_fail(request, POWER_READ_FAILED,
		                "the power status command ended with '%s', not on or off", line);
	} else {
		request->power = fact_new(struct power);
		request->power->on = on ? ANSWER_YES : ANSWER_NO;
		request->power->state = on ? "on" : "off";
		power_read_done(request);
	}
}

static void
command_read(struct power_request *request)
{
	const char *line = request->target->spec->power_status;
	struct child_request child = { .environment = environment_of(request),
		                       .timeout_ms = power_timeout_ms(request->poller->took_ms),
		                       .arg = request };

	if (line)
		request->poller->reading =
			shell_start(request->poller->platform, line, false, child, on_status);
	else
		power_read_fail(request, POWER_READ_FAILED, "the window gives no power status command");
}

static void
command_change(struct power_request *request, const struct power *power)
{
	const struct machine_spec *spec = request->target->spec;
	enum effect_kind kind = request->op->effect.kind;
	const char *line = kind == EFFECT_POWER_ON   ? spec->power_on
	                   : kind == EFFECT_SHUTDOWN ? spec->power_shutdown
	                                             : spec->power_off;

	if (line)
		shell_change(request->op, line, environment_of(request), CHANGE_MS);
	else
		operation_end(request->op, OUTCOME_FAILED, "the window gives no %s command",
		              effect_names[kind]);
}

const struct power_provider power_command = {
	.read = command_read,
	.abort = shell_abort,
	.change = command_change,
	.skips_read = true,
};
