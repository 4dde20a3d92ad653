#include "engine/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/codec.h"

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
	buf_fini(&journal->kept);
}

static int
fail(const struct journal *journal, const char *verb, struct err *err)
{
	return err_set(err, "cannot %s the journal %s: %s", verb, journal->path, strerror(errno));
}

int
journal_lock(struct journal *journal, struct err *err)
{
	file_make_parents(journal->path, 0777);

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
	file_share(journal->path);
	file_sync_parent(journal->path);
	return 0;
}

void
journal_unlock(struct journal *journal)
{
	flock(journal->fd, LOCK_UN);
	journal->locked = false;
}

bool
journal_is_taken(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool taken = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return taken;
}

static bool
is_at_path(const struct journal *journal, struct stat *named)
{
	struct stat held;

	return !stat(journal->path, named) && !fstat(journal->fd, &held) && named->st_dev == held.st_dev &&
	       named->st_ino == held.st_ino;
}

bool
journal_is_in_place(const struct journal *journal)
{
	struct stat named;

	return is_at_path(journal, &named) && named.st_size == journal->end;
}

static int
read_rest(const struct journal *journal, struct buf *rest, struct err *err)
{
	char chunk[16384];
	ssize_t len;

	while ((len = pread(journal->fd, chunk, sizeof(chunk), (off_t)(journal->kept.len + rest->len))) > 0)
		buf_add(rest, chunk, (size_t)len);
	return len < 0 ? fail(journal, "read", err) : 0;
}

int
journal_read(struct journal *journal, void (*each)(void *arg, const struct record *record), void *arg,
             struct err *err)
{
	struct buf rest = { 0 };

	/* Its writer has written it again, with the same records. */
	if (journal->fd >= 0 && !journal->locked && !is_at_path(journal, &(struct stat){ 0 })) {
		close(journal->fd);
		journal->fd = -1;
	}
	if (journal->fd < 0 && (journal->fd = open(journal->path, O_RDONLY | O_CLOEXEC)) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : fail(journal, "open", err);

	int status = read_rest(journal, &rest, err);
	const char *line = buf_text(&rest), *end = line + rest.len, *newline;

	journal->end = (off_t)(journal->kept.len + rest.len);
	while (!status && (newline = memchr(line, '\n', (size_t)(end - line)))) {
		struct record record = { 0 };
		size_t len = (size_t)(newline - line);
		bool zeroed = memchr(line, '\0', len);

		/* A power cut can leave zeroes in the last, unsynced write. Nothing was sent on that. */
		if (zeroed && !memchr(newline + 1, '\n', (size_t)(end - newline - 1)))
			break;
		status = zeroed ? err_set(err,
		                          "zero bytes, with records after them; if the machine lost power, "
		                          "keep a copy and delete this line and the rest")
		                : codec_read(line, len, &record, err);
		if (status) {
			err_wrap(err, "%s:%zu", journal->path, journal->lines + 1);
		} else {
			each(arg, &record);
			buf_add(&journal->kept, line, len + 1);
			journal->lines++;
		}
		pool_fini(&record.pool);
		line = newline + 1;
	}
	buf_fini(&rest);
	return status;
}

static void
replay(void *core, const struct record *record)
{
	core_replay(core, record);
}

int
journal_replay(struct journal *journal, struct core *core, struct err *err)
{
	return journal_read(journal, replay, core, err);
}

/* What stands in its place is kept beside it: that may hold a colleague's halt or note. */
static int
rewrite(struct journal *journal, struct err *err)
{
	char draft[PATH_MAX], aside[PATH_MAX];
	struct stat other = { 0 };

	if (!stat(journal->path, &other) && other.st_size > (off_t)journal->kept.len)
		return err_set(err, "the journal %s has been replaced or added to by someone else",
		               journal->path);
	str_set(draft, "%s.%d~", journal->path, (int)getpid());
	str_set(aside, "%s.replaced", journal->path);
	file_make_parents(draft, 0777);

	int fd = open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	file_share(draft);
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) ||
	    file_write_all(fd, journal->kept.at, journal->kept.len) || fdatasync(fd) ||
	    (other.st_size && rename(journal->path, aside)) || rename(draft, journal->path)) {
		fail(journal, "write", err);
		unlink(draft);
		if (fd >= 0)
			close(fd);
		return -1;
	}
	file_sync_parent(journal->path);
	close(journal->fd);
	journal->fd = fd;
	journal->end = (off_t)journal->kept.len;
	journal->rewritten = true;
	return 0;
}

int
journal_append(struct journal *journal, const struct buf *lines, struct err *err)
{
	int held = journal->locked ? 0 : journal_lock(journal, err);
	off_t size = (off_t)journal->kept.len;

	if (held)
		return held < 0 ? -1
		                : err_set(err, "another pitwall is writing the journal %s", journal->path);
	if (!journal_is_in_place(journal) && rewrite(journal, err))
		return -1;
	if (ftruncate(journal->fd, size) || lseek(journal->fd, size, SEEK_SET) < 0)
		return fail(journal, "write", err);
	journal->end = size;
	if (file_write_all(journal->fd, lines->at, lines->len) || fdatasync(journal->fd)) {
		fail(journal, "write", err);
		if (!ftruncate(journal->fd, size))
			return -1;
		journal->end = lseek(journal->fd, 0, SEEK_CUR);
		return fail(journal, "repair", err);
	}
	buf_add(&journal->kept, lines->at, lines->len);
	journal->end = (off_t)journal->kept.len;
	return 0;
}
