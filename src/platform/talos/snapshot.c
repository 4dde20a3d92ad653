/* Streams an etcd snapshot to a file. Writing and verifying happen off the loop. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "platform/talos/talos.h"

enum {
	HASH = SHA256_DIGEST_LENGTH,
	PAGE = 512,
};

struct copy {
	uv_work_t work;
	struct job *job;
	const char *directory, *path;
	char *draft;
	struct buf arrived;
	bool busy, ended, refused;
	const char *error;

	/* The worker's, while it is busy. */
	struct buf piece; /* keeps the last HASH bytes, which may be etcd's checksum of the rest */
	EVP_MD_CTX *hash;
	size_t size;
	int fd;
	bool last, failed;
	struct err err;
};

static int
write_out(struct copy *copy, size_t len)
{
	if ((copy->fd < 0 && (file_make_directories(copy->directory) < 0 ||
	                      (copy->fd = mkostemp(copy->draft, O_CLOEXEC)) < 0)) ||
	    file_write_all(copy->fd, copy->piece.at, len) < 0)
		return err_set(&copy->err, "%s: %s", copy->path, strerror(errno));
	copy->size += len;
	buf_drop(&copy->piece, len);
	return 0;
}

static int
verify_and_keep(struct copy *copy)
{
	unsigned char sum[HASH];

	EVP_DigestFinal_ex(copy->hash, sum, NULL);
	if (!copy->size || copy->size % PAGE || memcmp(sum, copy->piece.at, HASH) != 0)
		return err_set(&copy->err, "the snapshot fails etcd's own checksum");
	if (write_out(copy, HASH) < 0)
		return -1;
	if (fsync(copy->fd) || rename(copy->draft, copy->path))
		return err_set(&copy->err, "%s: %s", copy->path, strerror(errno));
	return 0;
}

static void
store_piece(uv_work_t *work)
{
	struct copy *copy = work->data;
	size_t len = copy->piece.len - MIN(copy->piece.len, HASH);

	EVP_DigestUpdate(copy->hash, copy->piece.at, len);
	copy->failed = (len && write_out(copy, len) < 0) || (copy->last && verify_and_keep(copy) < 0);
}

static void
finish(struct copy *copy, enum outcome outcome, const char *text)
{
	if (copy->fd >= 0) {
		close(copy->fd);
		if (outcome != OUTCOME_DONE)
			unlink(copy->draft);
	}
	EVP_MD_CTX_free(copy->hash);
	buf_fini(&copy->arrived);
	buf_fini(&copy->piece);
	job_end(copy->job, outcome, "%s", text);
}

static void advance(struct copy *copy);

static void
on_stored(uv_work_t *work, int status)
{
	struct copy *copy = work->data;

	copy->busy = false;
	advance(copy);
}

static void
advance(struct copy *copy)
{
	if (copy->busy)
		return;
	if (copy->ended && copy->failed) {
		finish(copy, OUTCOME_FAILED, copy->err.text);
	} else if (copy->error) {
		finish(copy, copy->refused ? OUTCOME_FAILED : OUTCOME_NOT_NOW, copy->error);
	} else if (copy->last) {
		finish(copy, OUTCOME_DONE, copy->path);
	} else if (!copy->failed && (copy->arrived.len || copy->ended)) {
		buf_add(&copy->piece, buf_text(&copy->arrived), copy->arrived.len);
		copy->arrived.len = 0;
		copy->last = copy->ended;
		copy->busy = true;
		uv_queue_work(((struct pollers *)copy->job->platform)->env->loop, &copy->work, store_piece,
		              on_stored);
	}
}

static bool
on_chunk(void *arg, const uint8_t *bytes, size_t len)
{
	struct copy *copy = arg;
	Talos__Chunk *chunk = talos__chunk__unpack(NULL, len, bytes);

	if (!chunk)
		return false;
	if (chunk->data.len)
		buf_add(&copy->arrived, chunk->data.data, chunk->data.len);
	talos__chunk__free_unpacked(chunk, NULL);
	advance(copy);
	return copy->busy || !copy->failed;
}

static void
on_ended(void *arg, const struct grpc_reply *reply)
{
	struct copy *copy = arg;

	copy->ended = true;
	copy->error = pool_str(&copy->job->pool, reply->error);
	copy->refused = reply->status == GRPC_PERMISSION_DENIED || reply->status == GRPC_UNIMPLEMENTED;
	advance(copy);
}

void
talos_take_snapshot(struct job *job)
{
	const struct platform_env *env = ((struct pollers *)job->platform)->env;
	struct pool *pool = &job->pool;
	struct copy *copy = pool_alloc(pool, sizeof(*copy));
	const char *directory = str_or(env->window->snapshot.directory,
	                               pool_printf(pool, "%s/snapshots", env->state_directory));
	struct talos_call call = {
		.route = { job->effect.target.address },
		.method = MACHINE "EtcdSnapshot",
		.timeout_ms = job_timeout_ms(job, MINUTES(10)),
		.message = on_chunk,
		.done = on_ended,
		.arg = copy,
	};

	*copy = (struct copy){
		.work.data = copy,
		.job = job,
		.directory = directory,
		.path = pool_printf(pool, "%s/%s.db", directory, job->effect.object),
		.draft = pool_printf(pool, "%s/.partial-XXXXXX", directory),
		.hash = EVP_MD_CTX_new(),
		.fd = -1,
	};
	if (copy->hash && EVP_DigestInit(copy->hash, EVP_sha256()))
		talos_call(job->platform, &call);
	else
		finish(copy, OUTCOME_FAILED, "SHA-256 is not available");
}
