#include "engine/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/codec.h"
#include "engine/places.h"

void
journal_init(struct journal *journal, const char *path)
{
	*journal = (struct journal){ .path = xstrdup(path), .fd = -1 };
}

void
journal_fini(struct journal *journal)
{
	if (journal->fd >= 0)
		close(journal->fd);
	free(journal->path);
}

static int
fail(const struct journal *journal, const char *verb, struct err *err)
{
	return err_set(err, "cannot %s the journal %s: %s", verb, journal->path, strerror(errno));
}

/* A new name survives a power cut only once its directory has been synced. */
static void
sync_parent(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

static void
make_parents(const char *path)
{
	char *copy = xstrdup(path);

	for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(copy, 0777) == 0) {
			places_share(copy);
			sync_parent(copy);
		}
		*slash = '/';
	}
	free(copy);
}

int
journal_lock(struct journal *journal, struct err *err)
{
	make_parents(journal->path);

	int fd = open(journal->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail(journal, "open", err);
	if (flock(fd, LOCK_EX | LOCK_NB)) {
		int status = errno == EWOULDBLOCK ? 1 : fail(journal, "lock", err);

		close(fd);
		return status;
	}
	if (journal->fd >= 0)
		close(journal->fd);
	journal->fd = fd;
	journal->locked = true;
	places_share(journal->path);
	sync_parent(journal->path);
	return 0;
}

void
journal_unlock(struct journal *journal)
{
	flock(journal->fd, LOCK_UN);
	journal->locked = false;
}

static int
read_rest(const struct journal *journal, struct buf *rest, struct err *err)
{
	char chunk[16384];
	ssize_t len;

	while ((len = pread(journal->fd, chunk, sizeof(chunk), journal->size + (off_t)rest->len)) > 0)
		buf_add(rest, chunk, (size_t)len);
	return len < 0 ? fail(journal, "read", err) : 0;
}

int
journal_read(struct journal *journal, void (*each)(void *arg, const struct record *record), void *arg,
             struct err *err)
{
	struct buf rest = { 0 };

	if (journal->fd < 0 && (journal->fd = open(journal->path, O_RDONLY | O_CLOEXEC)) < 0)
		return errno == ENOENT ? 0 : fail(journal, "open", err);

	int status = read_rest(journal, &rest, err);
	const char *line = buf_text(&rest), *end = line + rest.len, *newline;

	while (!status && (newline = memchr(line, '\n', (size_t)(end - line)))) {
		struct record record = { 0 };
		size_t len = (size_t)(newline - line);

		/* A power cut can leave zeroes where the last, unsynced write should be. Nothing was sent on
		 * it. */
		if (memchr(line, '\0', len))
			break;
		status = codec_read(line, len, &record, err);
		if (status) {
			err_wrap(err, "%s:%zu", journal->path, journal->lines + 1);
		} else {
			each(arg, &record);
			journal->size += (off_t)len + 1;
			journal->lines++;
		}
		pool_fini(&record.pool);
		line = newline + 1;
	}
	buf_fini(&rest);
	return status;
}

int
journal_append(struct journal *journal, const struct buf *lines, struct err *err)
{
	int held = journal->locked ? 0 : journal_lock(journal, err);
	size_t written = 0;

	if (held)
		return held < 0 ? -1
		                : err_set(err, "another pitwall is writing the journal %s", journal->path);
	if (ftruncate(journal->fd, journal->size))
		return fail(journal, "write", err);
	while (written < lines->len) {
		ssize_t len = pwrite(journal->fd, lines->at + written, lines->len - written,
		                     journal->size + (off_t)written);

		if (len < 0 && errno != EINTR)
			break;
		written += (size_t)MAX(len, 0);
	}
	if (written < lines->len || fdatasync(journal->fd)) {
		fail(journal, "write", err);
		return ftruncate(journal->fd, journal->size) ? fail(journal, "repair", err) : -1;
	}
	journal->size += (off_t)written;
	return 0;
}
