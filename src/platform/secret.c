#include "platform/secret.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/child.h"
#include "platform/poller.h"

enum {
	KEEP_MS = SECONDS(10), /* A file's content, a failure or a refused value is kept this long. */
	TIMEOUT_MS = SECONDS(60),
};

static void
forget(struct secret *secret)
{
	if (secret->value)
		explicit_bzero(secret->value, strlen(secret->value));
	free(secret->value);
	secret->value = NULL;
}

static void
settle(struct secret *secret, const char *text, const char *error)
{
	char *copy = xstrdup(str_or(text, ""));
	const char *value = str_trim(copy);

	forget(secret);
	secret->expires_ms = uv_now(secret->env->loop) + KEEP_MS;
	if (error || !*value) {
		err_format(&secret->error, "%s: %s", secret->name, str_or(error, "it is empty"));
	} else {
		secret->value = xstrdup(value);
		text_hide(value);
		if (str_starts(secret->ref, "command:"))
			secret->expires_ms = UINT64_MAX;
	}
	free(copy);
}

static void
answer(const struct secret *secret, struct secret_waiter waiter)
{
	if (secret->closed)
		waiter.done(waiter.arg, NULL, "cancelled");
	else
		waiter.done(waiter.arg, secret->value, secret->value ? NULL : secret->error.text);
}

static void
on_child(void *arg, const struct child_result *result)
{
	struct secret *secret = arg;
	struct pool pool = { 0 };
	const char *error = result->error;
	struct buf text = { 0 };
	struct err undecoded;

	buf_add(&text, buf_text(&result->out), result->out.len);
	if (!error && result->status)
		error = str_or(last_line(&pool, &result->err),
		               pool_printf(&pool, "exit status %d", result->status));
	if (!error && file_decode(&text, &undecoded))
		error = undecoded.text;
	secret->child = NULL;
	settle(secret, text.at, error);
	buf_fini(&text);
	pool_fini(&pool);
	while (secret->waiters.len) {
		struct secret_waiter waiter = secret->waiters.at[0];

		vec_remove(&secret->waiters, 0);
		answer(secret, waiter);
	}
}

/* A child reads files too: one on a dead mount, or a pipe, can then be given up. */
static void
fetch(struct secret *secret)
{
	const char *colon = strchr(str_or(secret->ref, ""), ':'), *rest = colon ? colon + 1 : "";
	const char *cat[] = { "cat", "--", rest, NULL }, *shell[] = { "/bin/sh", "-c", rest, NULL };
	struct child_request request = {
		.argv = str_starts(secret->ref, "file:") ? cat : shell,
		.directory = secret->env->window->directory,
		.timeout_ms = TIMEOUT_MS,
		.done = on_child,
		.arg = secret,
	};
	struct err unset;

	if (str_starts(secret->ref, "file:") || str_starts(secret->ref, "command:")) {
		secret->child = child_start(secret->env->loop, &request);
	} else if (str_starts(secret->ref, "env:")) {
		err_format(&unset, "$%s is not set", rest);
		settle(secret, getenv(rest), getenv(rest) ? NULL : unset.text);
	} else {
		settle(secret, NULL, "the window does not give it");
	}
}

void
secret_get(struct secret *secret, secret_done *done, void *arg)
{
	if (!secret->closed && !secret->child && uv_now(secret->env->loop) >= secret->expires_ms)
		fetch(secret);
	if (secret->child)
		*vec_add(&secret->waiters) = (struct secret_waiter){ done, arg };
	else
		answer(secret, (struct secret_waiter){ done, arg });
}

void
secret_report(void *arg, const char *value, const char *error)
{
	if (error)
		poller_fail(arg, FEED_FAILED, "%s", error);
	else
		poller_replace_take(arg, (struct facts){ 0 });
}

void
secret_refused(struct secret *secret)
{
	secret->expires_ms = MIN(secret->expires_ms, uv_now(secret->env->loop) + KEEP_MS);
}

void
secret_cancel(struct secret *secret)
{
	secret->closed = true;
	if (secret->child)
		child_cancel(secret->child);
}

void
secret_fini(struct secret *secret)
{
	forget(secret);
	vec_fini(&secret->waiters);
}
