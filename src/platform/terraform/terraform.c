/* The window's plan: a file, read again when it changes, or a site's command, run with long rests. */
#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "platform/poller.h"
#include "platform/terraform/plan.h"

enum {
	REST_MS = MINUTES(2),
	RETRY_MS = SECONDS(15),
	UNLOCK_MS = SECONDS(30), /* for an interrupted Terraform to release its state lock */
};

/* There is one plan, so one read at a time. During `audit`, its thread owns all from `path` on. */
struct terraform {
	struct pollers pollers;
	struct poller *poller;
	struct child *child;

	const char *path;
	struct stat known; /* of the file that `document` is from */
	struct buf bytes;
	json_t *document; /* only the parts that are read */
	struct drift *drift;
	struct err err;
};

static bool
same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
	       a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void
parse(struct terraform *self)
{
	struct stat now = { 0 };
	int failed = 0;

	if (self->path && stat(self->path, &now) < 0)
		failed = err_set(&self->err, "%s", strerror(errno));
	else if (self->path && !S_ISREG(now.st_mode))
		failed = err_set(&self->err, "it is not a regular file");
	else if (self->path && self->document && same_file(&now, &self->known))
		return;
	else if (self->path)
		failed = file_read_bytes(self->path, TERRAFORM_MAX_BYTES, &self->bytes, &self->err);
	json_decref(self->document);
	self->document = failed ? NULL : terraform_parse(&self->bytes, PLAN_REMEDY, &self->err);
	self->known = now;
	json_object_del(self->document, "prior_state");
	json_object_del(self->document, "configuration");
	json_object_clear(json_object_get(self->document, "planned_values"));
	buf_fini(&self->bytes);
}

static void
fail(struct terraform *self, const char *why)
{
	self->poller->rest_ms = MIN(self->poller->rest_ms, RETRY_MS);
	poller_fail(self->poller, FEED_FAILED, "%s: %s", self->path ? basename(self->path) : "the command",
	            why);
}

/* Off the loop: a large plan takes seconds. */
static void
audit(void *arg)
{
	struct terraform *self = arg;

	parse(self);
	self->drift = self->document ? plan_read(self->document, &self->err) : NULL;
}

static void
on_audited(void *arg)
{
	struct terraform *self = arg;

	if (self->drift)
		poller_put_take(self->poller, self->drift);
	else
		fail(self, self->err.text);
}

static bool
on_output(void *arg, const char *bytes, size_t len)
{
	struct terraform *self = arg;

	buf_add(&self->bytes, bytes, len);
	return self->bytes.len <= TERRAFORM_MAX_BYTES;
}

const char *
terraform_complaint(struct pool *pool, const struct child_result *result)
{
	const char *error = strstr(buf_text(&result->err), "Error: ");

	if (result->error || !result->status)
		return result->error;
	/* Terraform's last line is the bottom of a box. */
	return error ? pool_strn(pool, error, strcspn(error, "\r\n\033"))
	             : str_or(last_line(pool, &result->err),
	                      pool_printf(pool, "exit status %d", result->status));
}

static void
on_exited(void *arg, const struct child_result *result)
{
	struct terraform *self = arg;
	struct pool pool = { 0 };
	const char *complaint = terraform_complaint(&pool, result);

	self->child = NULL;
	if (complaint) {
		buf_fini(&self->bytes);
		fail(self, complaint);
	} else {
		pollers_work(&self->pollers, audit, on_audited, self);
	}
	pool_fini(&pool);
}

static void
read_plan(struct poller *poller)
{
	struct terraform *self = poller->platform;
	const struct platform_env *env = self->pollers.env;
	const struct window *window = env->window;

	self->poller = poller;
	if (self->path) {
		pollers_work(&self->pollers, audit, on_audited, self);
		return;
	}
	poller->rest_ms = window->terraform.every_ms ? window->terraform.every_ms : REST_MS;
	self->child = child_start(
		env->loop,
		&(struct child_request){
			.argv = (const char *[]){ "/bin/sh", "-c", window->terraform.command, NULL },
			.directory = window->directory,
			.timeout_ms = DRIFT_RUN_MS,
			.interrupt_ms = UNLOCK_MS,
			.chunk = on_output,
			.done = on_exited,
			.arg = self,
		});
}

static void
abort_read(struct poller *poller)
{
	struct terraform *self = poller->platform;

	if (self->child)
		child_cancel(self->child);
}

static struct source_reader *
terraform_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_plan, .abort = abort_read };

	return subscription->source == SOURCE_TERRAFORM ? poller_start(self, &kind, subscription, feed)
	                                                : NULL;
}

static void
terraform_fini(void *arg)
{
	struct terraform *self = arg;

	json_decref(self->document);
}

static void *
terraform_open(const struct platform_env *env)
{
	struct terraform *self = pollers_new(env, sizeof(*self), terraform_fini);

	self->path = env->window->terraform.plan;
	return self;
}

const struct platform platform_terraform = {
	.open = terraform_open,
	.subscribe = terraform_subscribe,
	.close = pollers_close,
};
