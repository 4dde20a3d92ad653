/* The operator's talconfig: reading it, and saving its edits. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/str.h"
#include "config/talos/talconfig_edit.h"
#include "platform/talos/talos.h"

const char *
talos_rendered_path(const struct window *window, const struct talconfig *config, int index)
{
	return talconfig_rendered_path(config, window->talos.rendered, (size_t)index);
}

/* This is one read of the files, which another thread makes. */
struct reading {
	const struct window *window;
	struct talconfig_fact *fact; /* It is NULL, with the cause in `err`, if they cannot be read. */
	struct err err;
};

static void
read_files(void *arg)
{
	const struct poller *poller = arg;
	struct reading *reading = poller->reading;
	struct pool scratch = { 0 };
	struct talconfig config;

	if (talconfig_load(&config, &scratch, reading->window->talos.talconfig, &reading->err) == 0)
		reading->fact = talconfig_fact_new(&config, reading->window->talos.rendered,
		                                   &poller->subscription.values);
	pool_fini(&scratch);
}

static void
on_files_read(void *arg)
{
	struct poller *poller = arg;
	const struct reading *reading = poller->reading;

	if (reading->fact)
		poller_put_take(poller, reading->fact);
	else
		poller_fail(poller, FEED_FAILED, "%s", reading->err.text);
}

void
talos_read_talconfig(struct poller *poller)
{
	struct talos *talos = poller->platform;
	struct reading *reading = poller->reading = pool_alloc(&poller->pool, sizeof(*reading));

	reading->window = talos->pollers.env->window;
	pollers_work(&talos->pollers, read_files, on_files_read, poller);
}

/* In one step, through any symbolic link, and with the file's own mode. */
static int
replace_file(struct pool *pool, const char *path, const char *bytes, size_t len, struct err *err)
{
	char *real = realpath(path, NULL), *draft = pool_printf(pool, "%s.XXXXXX", str_or(real, path));
	struct stat old = { .st_mode = 0600 };
	int fd = real && (stat(real, &old) || access(real, W_OK)) ? -1 : mkostemp(draft, O_CLOEXEC),
	    status = 0;

	if (fd >= 0 && real && old.st_uid != geteuid())
		(void)!fchown(fd, old.st_uid, old.st_gid);
	if (fd < 0 || fchmod(fd, old.st_mode & 07777) || file_write_all(fd, bytes, len) || fsync(fd) ||
	    rename(draft, str_or(real, path)))
		status = err_set(err, "%s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && status < 0)
		unlink(draft);
	free(real);
	return status;
}

/* Beside the journal lies what a declaration removed and what it added, with a NUL between them. */
static const char *
undo_path(struct operation *op)
{
	const struct platform_env *env = op->env;

	return pool_printf(&op->pool, "%s/%s.%s.undo", env->state_directory, env->window->name,
	                   op->effect.target.name);
}

static bool
load_undo(struct operation *op, struct splice *made)
{
	struct buf bytes = { 0 };
	bool found = file_read_bytes(undo_path(op), YAML_MAX_BYTES, &bytes, &(struct err){ 0 }) == 0 &&
	             strlen(buf_text(&bytes)) + 1 < bytes.len;

	if (found)
		*made = (struct splice){ 0, pool_str(&op->pool, bytes.at),
			                 pool_str(&op->pool, bytes.at + strlen(bytes.at) + 1) };
	buf_fini(&bytes);
	return found;
}

/* A second declaration of the same block is undone together with the first. */
static int
save_undo(struct operation *op, struct splice splice, struct err *err)
{
	struct splice earlier;
	const char *at =
		*splice.removed && load_undo(op, &earlier) ? strstr(earlier.added, splice.removed) : NULL;

	if (at) {
		splice.added = pool_printf(&op->pool, "%.*s%s%s", (int)(at - earlier.added), earlier.added,
		                           splice.added, at + strlen(splice.removed));
		splice.removed = earlier.removed;
	}
	return replace_file(&op->pool, undo_path(op),
	                    pool_printf(&op->pool, "%s%c%s", splice.removed, 0, splice.added),
	                    strlen(splice.removed) + 1 + strlen(splice.added), err);
}

static int
plan_edit(struct operation *op, const struct talconfig *config, struct splice *splice, struct err *err)
{
	const struct effect *effect = &op->effect;
	struct splice made;

	if (effect->kind == EFFECT_RESTORE_BLOCK) {
		*splice = (struct splice){ .removed = "", .added = "" };
		if (!load_undo(op, &made))
			return 0;
		if (talconfig_restore(config, effect->target.name, &made, splice, err) < 0)
			return -1;
		/* The file of a block that stays is rendered again. */
		if (!*made.removed)
			talconfig_note_rendered(config, op->env->window->talos.rendered, effect->target.name,
			                        splice);
		return 0;
	}
	if (talconfig_try(config, op->env->window->talos.rendered, &effect->values, splice, err) < 0)
		return -1;
	if (!str_eq(splice_digest(config, splice), effect->uid))
		return err_set(err, "%s has changed since its diff was shown", config->path);
	return effect->kind == EFFECT_REMOVE_BLOCK ? 0 : save_undo(op, *splice, err);
}

struct edit {
	struct splice splice;
	bool failed;
	struct err err;
};

static const char *
talconfig_path(const struct operation *op)
{
	return op->env->window->talos.talconfig;
}

/* The text is saved as UTF-8, and keeps that encoding's byte order mark if the file has one. */
static int
save_talconfig(const struct talconfig *config, const char *text, struct err *err)
{
	struct buf saved = { 0 };

	if (file_read_bytes(config->path, YAML_MAX_BYTES, &saved, err) == 0 && str_bom_len(saved.at))
		text = pool_printf(config->pool, STR_BOM "%s", text);
	buf_fini(&saved);
	return replace_file(config->pool, config->path, text, strlen(text), err);
}

static int
make_edit(struct operation *op, struct splice *splice, struct err *err)
{
	struct talconfig config;

	if (talconfig_load(&config, &op->pool, talconfig_path(op), err) < 0 ||
	    plan_edit(op, &config, splice, err) < 0)
		return -1;

	const char *text = splice_apply(&config, splice);

	if (!str_eq(text, config.text) && save_talconfig(&config, text, err) < 0)
		return -1;
	if (op->effect.kind == EFFECT_RESTORE_BLOCK)
		unlink(undo_path(op));
	return 0;
}

static void
edit_files(void *arg)
{
	struct operation *op = arg;
	struct edit *edit = op->state;

	edit->failed = make_edit(op, &edit->splice, &edit->err) < 0;
}

static void
on_edited(void *arg)
{
	struct operation *op = arg;
	const struct edit *edit = op->state;
	const char *text = talconfig_path(op);

	EACH (note, &edit->splice.notes)
		text = pool_printf(&op->pool, "%s%s %s", text, note == edit->splice.notes.at ? "." : "",
		                   *note);
	EACH (left, &edit->splice.unverified)
		text = pool_printf(&op->pool, "%s%s Not carried over: %s.", text,
		                   str_ends(text, ".") ? "" : ".", *left);
	operation_end(op, edit->failed ? OUTCOME_FAILED : OUTCOME_DONE, "%s",
	              edit->failed ? edit->err.text : text);
}

void
talos_edit_talconfig(struct operation *op)
{
	op->state = pool_alloc(&op->pool, sizeof(struct edit));
	pollers_work(op->platform, edit_files, on_edited, op);
}
