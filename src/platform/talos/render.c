/* The site's command that renders machine configs. */
#include <libgen.h>

#include "base/units.h"
#include "net/child.h"
#include "platform/shell.h"
#include "platform/talos/talos.h"

#define OUTPUT_MOST 300

/* A config's passwords have no shape by which they could be masked. */
static bool
holds_config(const char *text)
{
	return str_starts(text, "machine:") || strstr(text, "\nmachine:") || strstr(text, "\"machine\":") ||
	       strstr(text, "ersion: v1alpha1");
}

/* talhelper prints what is wrong with a talconfig on standard output, and only a summary on standard error.
 */
static const char *
explain(struct pool *pool, const struct child_result *result)
{
	const char *summary = talos_scrub(pool, str_or(last_line(pool, &result->err), ""));
	const char *tail = buf_text(&result->out);

	/* A cut falls between lines, since half a secret would not be masked. */
	if (holds_config(tail))
		tail = "";
	else if (result->out.len > OUTPUT_MOST)
		tail = strchrnul(tail + result->out.len - OUTPUT_MOST, '\n');

	char *reason = str_trim(pool_str(pool, talos_scrub(pool, tail)));

	return str_or(pool_printf(pool, "%s%s%s", reason, *reason && *summary ? "; " : "", summary),
	              "no message");
}

static void
on_rendered(void *arg, const struct child_result *result)
{
	struct operation *op = arg;
	struct talos *talos = op->platform;

	vec_forget(&talos->pollers.children, op->state);
	if (result->error)
		operation_end(op, result->cancelled ? OUTCOME_UNKNOWN : OUTCOME_FAILED, "%s", result->error);
	else if (result->status)
		operation_end(op, OUTCOME_FAILED, "exit status %d: %s", result->status,
		              explain(&op->pool, result));
	else
		operation_end(op, OUTCOME_DONE, "%s", op->effect.line);
}

void
talos_render(struct operation *op)
{
	struct talos *talos = op->platform;
	const struct window *window = op->env->window;

	if (!op->effect.line) {
		operation_end(op, OUTCOME_DONE, "the config's command runs again");
		return;
	}

	struct child_request request = {
		.argv = (const char *[]){ "/bin/sh", "-c", op->effect.line, NULL },
		.directory = window->talos.talconfig ? dirname(pool_str(&op->pool, window->talos.talconfig))
		                                     : window->directory,
		.environment = op->effect.values,
		.timeout_ms = operation_timeout_ms(op, MINUTES(5)),
		.done = on_rendered,
		.arg = op,
	};

	shell_track(op, &request);
	op->state = *vec_add(&talos->pollers.children) = child_start(talos->pollers.env->loop, &request);
}
