/*
 * Saves an etcd snapshot and copies it here. It comes piece by piece, each written off the loop before the
 * next is asked for, so a slow disk costs no memory.
 */
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "platform/rke2/report.h"
#include "platform/rke2/rke2.h"
#include "platform/rke2/settings.h"

enum {
	PIECE = 8 << 20,
	TIMEOUT_MS = MINUTES(10),
	HASH = SHA256_DIGEST_LENGTH,
};

struct copy {
	uv_work_t work;
	struct job *job;
	uint64_t deadline_ms;
	const char *remote, *digest, *path;
	char *directory, *draft;
	int fd;
	size_t size, got;
	struct buf piece;
	EVP_MD_CTX *whole, *body; /* of the file, and of all but etcd's own hash at its end */
	bool failed;
	struct err err;
};

static int
write_piece(struct copy *copy)
{
	const struct buf *piece = &copy->piece;
	size_t body_left = copy->size - HASH - MIN(copy->got, copy->size - HASH);

	if (copy->fd < 0 &&
	    (file_make_directories(copy->directory) || (copy->fd = mkostemp(copy->draft, O_CLOEXEC)) < 0))
		return err_set(&copy->err, "%s: %s", copy->directory, strerror(errno));
	if (file_write_all(copy->fd, piece->at, piece->len) < 0)
		return err_set(&copy->err, "%s: %s", copy->path, strerror(errno));
	EVP_DigestUpdate(copy->whole, piece->at, piece->len);
	EVP_DigestUpdate(copy->body, piece->at, MIN(piece->len, body_left));
	copy->got += piece->len;
	return 0;
}

static int
verify_and_keep(struct copy *copy)
{
	unsigned char whole[HASH], body[HASH], trailer[HASH];
	struct pool pool = { 0 };

	EVP_DigestFinal_ex(copy->whole, whole, NULL);
	EVP_DigestFinal_ex(copy->body, body, NULL);

	bool same = str_starts(copy->digest, hex_of(&pool, whole, HASH));

	pool_fini(&pool);
	if (!same)
		return err_set(&copy->err, "the copy of %s differs from it", copy->remote);
	if (!str_ends(copy->remote, ".zip") &&
	    (pread(copy->fd, trailer, HASH, (off_t)(copy->size - HASH)) != HASH ||
	     memcmp(trailer, body, HASH) != 0))
		return err_set(&copy->err, "%s fails etcd's own checksum", copy->remote);
	if (fsync(copy->fd) || rename(copy->draft, copy->path))
		return err_set(&copy->err, "%s: %s", copy->path, strerror(errno));

	int directory = open(copy->directory, O_RDONLY | O_CLOEXEC);

	if (directory >= 0) {
		fsync(directory);
		close(directory);
	}
	return 0;
}

static void
store_piece(uv_work_t *work)
{
	struct copy *copy = work->data;

	copy->failed = write_piece(copy) || (copy->got == copy->size && verify_and_keep(copy));
}

static void
finish(struct copy *copy, enum outcome outcome, const char *text)
{
	if (copy->fd >= 0) {
		close(copy->fd);
		if (outcome != OUTCOME_DONE)
			unlink(copy->draft);
	}
	EVP_MD_CTX_free(copy->whole);
	EVP_MD_CTX_free(copy->body);
	buf_fini(&copy->piece);
	job_end(copy->job, outcome, "%s", text);
}

static void fetch_piece(struct copy *copy);

static void
on_stored(uv_work_t *work, int status)
{
	struct copy *copy = work->data;

	if (copy->failed)
		finish(copy, OUTCOME_FAILED, copy->err.text);
	else if (copy->got == copy->size)
		finish(copy, OUTCOME_DONE, copy->path);
	else
		fetch_piece(copy);
}

static void
on_piece(void *arg, const struct ssh_result *result)
{
	struct copy *copy = arg;
	const struct pollers *pollers = copy->job->platform;

	if (result->end != SSH_RAN) {
		finish(copy, result->end == SSH_IMPOSTOR ? OUTCOME_FAILED : OUTCOME_NOT_NOW, result->error);
	} else if (result->status || result->out.len != MIN(copy->size - copy->got, PIECE)) {
		err_format(&copy->err, "%s changed or went away while it was copied", copy->remote);
		finish(copy, OUTCOME_FAILED, copy->err.text);
	} else {
		buf_drop(&copy->piece, copy->piece.len);
		buf_add(&copy->piece, result->out.at, result->out.len);
		uv_queue_work(pollers->env->loop, &copy->work, store_piece, on_stored);
	}
}

static void
fetch_piece(struct copy *copy)
{
	struct job *job = copy->job;
	struct rke2 *rke2 = job->platform;
	int64_t left_ms = (int64_t)(copy->deadline_ms - uv_now(rke2->pollers.env->loop));
	const char *words[] = {
		"read_piece",
		copy->remote,
		pool_printf(&job->pool, "%d", PIECE),
		pool_printf(&job->pool, "%zu", copy->got / PIECE),
		NULL,
	};
	struct ssh_request request = {
		.timeout_ms = left_ms, .limit = 2 * PIECE, .done = on_piece, .arg = copy
	};

	if (rke2->pollers.closing)
		finish(copy, OUTCOME_NOT_NOW, "cancelled");
	else if (left_ms <= 0)
		finish(copy, OUTCOME_FAILED, "the snapshot was not copied in time");
	else
		rke2_call(rke2, &job->effect.target, words, request);
}

static void
on_saved(void *arg, const struct ssh_result *result)
{
	struct copy *copy = arg;
	struct job *job = copy->job;
	struct pool *pool = &job->pool;
	const struct platform_env *env = ((struct pollers *)job->platform)->env;

	if (rke2_job_failed(job, result))
		return;

	struct pairs report = report_parse(pool, buf_text(&result->out));
	const char *name = strrchr(str_or(pairs_get(&report, "path"), ""), '/');

	copy->remote = pairs_get(&report, "path");
	copy->digest = pairs_get(&report, "sha256");
	copy->size = strtoull(str_or(pairs_get(&report, "size"), "0"), NULL, 10);
	/* The host chose the name, which must not lead anywhere here. */
	if (!name || !str_starts(name + 1, job->effect.object) || !copy->digest || copy->size <= HASH) {
		job_end(job, OUTCOME_FAILED, "the host saved no usable snapshot (%s)",
		        str_or(copy->remote, "no file"));
		return;
	}
	copy->directory = env->window->snapshot.directory
	                          ? pool_str(pool, env->window->snapshot.directory)
	                          : pool_printf(pool, "%s/snapshots", env->state_directory);
	copy->path = pool_printf(pool, "%s%s", copy->directory, name);
	copy->draft = pool_printf(pool, "%s/.partial-XXXXXX", copy->directory);
	copy->whole = EVP_MD_CTX_new();
	copy->body = EVP_MD_CTX_new();
	if (copy->whole && copy->body && EVP_DigestInit(copy->whole, EVP_sha256()) &&
	    EVP_DigestInit(copy->body, EVP_sha256()))
		fetch_piece(copy);
	else
		finish(copy, OUTCOME_FAILED, "SHA-256 is not available");
}

void
snapshot_run(struct job *job)
{
	struct rke2 *rke2 = job->platform;
	struct copy *copy = pool_alloc(&job->pool, sizeof(*copy));
	int64_t timeout_ms = job_timeout_ms(job, TIMEOUT_MS);

	job->effect.object = str_or(job->effect.object, "pitwall");
	*copy = (struct copy){
		.work.data = copy,
		.job = job,
		.deadline_ms = uv_now(rke2->pollers.env->loop) + (uint64_t)timeout_ms,
		.fd = -1,
	};
	rke2_call(rke2, &job->effect.target, (const char *[]){ "save_snapshot", job->effect.object, NULL },
	          (struct ssh_request){ .timeout_ms = timeout_ms, .done = on_saved, .arg = copy });
}
