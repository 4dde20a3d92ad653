#include "platform/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"

enum {
	HASH = SHA256_DIGEST_LENGTH,
	PAGE = 512, /* etcd sees its hash only after a whole number of these */
};

struct snapshot {
	struct operation *op;
	struct snapshot_source source;
	const char *directory, *path;
	struct buf arrived;
	enum outcome outcome; /* pending until it has ended */
	const char *error;
	bool busy, failed;

	/* The worker's, while it is busy. */
	enum outcome ending;
	struct buf piece; /* keeps the last HASH bytes, which may be etcd's hash of the rest */
	EVP_MD_CTX *hash;
	size_t size;
	char *draft;
	int fd;
	struct err err;
};

static int
write_out(struct snapshot *self, size_t len)
{
	if (self->fd < 0 &&
	    (file_make_parents(self->draft, 0700) || (self->fd = mkostemp(self->draft, O_CLOEXEC)) < 0))
		return err_set(&self->err, "%s: %s", self->directory, strerror(errno));
	if (file_write_all(self->fd, self->piece.at, len))
		return err_set(&self->err, "%s: %s", self->path, strerror(errno));
	EVP_DigestUpdate(self->hash, self->piece.at, len);
	self->size += len;
	buf_drop(&self->piece, len);
	return 0;
}

/* Of what has been written so far. "" if it cannot be had. */
static const char *
digest(const struct snapshot *self, struct pool *pool)
{
	EVP_MD_CTX *copy = EVP_MD_CTX_new();
	unsigned char sum[HASH];
	bool summed = copy && EVP_MD_CTX_copy_ex(copy, self->hash) && EVP_DigestFinal_ex(copy, sum, NULL);

	EVP_MD_CTX_free(copy);
	return summed ? encoding_hex(pool, sum, HASH) : "";
}

static int
keep(struct snapshot *self, struct pool *pool)
{
	const struct snapshot_source *source = &self->source;
	bool has_checksum =
		self->size && self->size % PAGE == 0 &&
		str_eq(digest(self, pool), encoding_hex(pool, (unsigned char *)self->piece.at, HASH));

	if (write_out(self, self->piece.len))
		return -1;
	if (source->sha256 && !str_eq(source->sha256, digest(self, pool)))
		return err_set(&self->err, "the copy of %s differs from it", source->name);
	if (!has_checksum && !str_ends(source->name, ".zip"))
		return err_set(&self->err, "%s fails etcd's own checksum", source->name);
	if (fsync(self->fd) || rename(self->draft, self->path))
		return err_set(&self->err, "%s: %s", self->path, strerror(errno));
	file_sync_parent(self->path);
	return 0;
}

static void
store(void *arg)
{
	struct snapshot *self = arg;
	struct pool pool = { 0 };

	if (!*self->err.text && self->piece.len > HASH)
		write_out(self, self->piece.len - HASH);

	bool kept = self->ending == OUTCOME_DONE && !*self->err.text && keep(self, &pool) == 0;

	if (self->ending && self->fd >= 0) {
		close(self->fd);
		if (!kept)
			unlink(self->draft);
	}
	pool_fini(&pool);
}

static void on_stored(void *arg);

static void
advance(struct snapshot *self)
{
	if (self->busy)
		return;
	buf_add(&self->piece, buf_text(&self->arrived), self->arrived.len);
	self->arrived.len = 0;
	self->ending = self->outcome;
	self->busy = true;
	pollers_work(self->op->platform, store, on_stored, self);
}

static void
on_stored(void *arg)
{
	struct snapshot *self = arg;

	self->busy = false;
	self->failed = *self->err.text;
	if (self->ending) {
		EVP_MD_CTX_free(self->hash);
		buf_fini(&self->arrived);
		buf_fini(&self->piece);
		operation_end(self->op, self->failed ? OUTCOME_FAILED : self->outcome, "%s",
		              str_or(self->err.text, str_or(self->error, self->path)));
	} else if (self->arrived.len || self->outcome) {
		advance(self);
	} else if (self->source.written && self->failed) {
		snapshot_end(self, OUTCOME_FAILED, NULL);
	} else if (self->source.written) {
		self->source.written(self->op);
	}
}

struct snapshot *
snapshot_begin(struct operation *op, struct snapshot_source source)
{
	const struct platform_env *env = op->env;
	struct snapshot *self = pool_alloc(&op->pool, sizeof(*self));
	const char *directory = str_or(env->window->snapshot.directory,
	                               pool_printf(&op->pool, "%s/snapshots", env->state_directory));

	*self = (struct snapshot){
		.op = op,
		.source = source,
		.directory = directory,
		.path = pool_printf(&op->pool, "%s/%s", directory, source.name),
		.hash = EVP_MD_CTX_new(),
		.draft = pool_printf(&op->pool, "%s/.partial-XXXXXX", directory),
		.fd = -1,
	};
	if (!self->hash || !EVP_DigestInit(self->hash, EVP_sha256()))
		err_format(&self->err, "SHA-256 is not available");
	return self;
}

bool
snapshot_add(struct snapshot *snapshot, const void *bytes, size_t len)
{
	if (len)
		buf_add(&snapshot->arrived, bytes, len);
	advance(snapshot);
	return !snapshot->failed;
}

void
snapshot_end(struct snapshot *snapshot, enum outcome outcome, const char *error)
{
	snapshot->outcome = outcome;
	snapshot->error = pool_str(&snapshot->op->pool, error);
	advance(snapshot);
}
