#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

int
file_read_bytes(const char *path, size_t limit, struct buf *out, struct err *err)
{
	char bytes[16 * 1024];
	size_t total = 0;
	ssize_t len = 0;
	int fd = open(path, O_RDONLY | O_CLOEXEC), code = 0;

	while (fd >= 0 && (len = read(fd, bytes, sizeof(bytes))) > 0 && (total += (size_t)len) <= limit)
		buf_add(out, bytes, (size_t)len);
	if (fd < 0 || len < 0)
		code = err_set(err, "%s: %s", path, strerror(errno));
	else if (total > limit)
		code = err_set(err, "%s: larger than %s", path, units_bytes((int64_t)limit).text);
	if (fd >= 0)
		close(fd);
	return code;
}

/* iconv takes the byte order from the mark, and drops the mark. */
static bool
convert_utf16(struct buf *bytes)
{
	size_t left = bytes->len, room = left * 2;
	char *from = bytes->at, *text = xcalloc(room + 1, 1), *to = text;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter != -1) {
		iconv(converter, &from, &left, &to, &room);
		iconv_close(converter);
	}
	buf_fini(bytes);
	buf_add(bytes, text, (size_t)(to - text));
	free(text);
	return left == 0;
}

int
file_decode(struct buf *bytes, struct err *err)
{
	if ((str_starts(bytes->at, "\xff\xfe") || str_starts(bytes->at, "\xfe\xff")) && !convert_utf16(bytes))
		return err_set(err, "its UTF-16 is damaged or cut short; save it as UTF-8 text");
	if (str_bom_len(bytes->at))
		buf_drop(bytes, str_bom_len(bytes->at));
	if (strlen(buf_text(bytes)) != bytes->len)
		return err_set(err, "it holds a zero byte; save it as UTF-8 text");
	return 0;
}

int
file_read(const char *path, size_t limit, struct buf *out, struct err *err)
{
	struct buf bytes = { 0 };
	int code = file_read_bytes(path, limit, &bytes, err);

	if (!code && file_decode(&bytes, err)) {
		int line = 1;

		/* As a string, the text ends where the damage begins. */
		for (const char *at = buf_text(&bytes); *at; at++)
			line += *at == '\n';
		code = err_wrap(err, "%s:%d", path, line);
	}
	if (bytes.len)
		buf_add(out, bytes.at, bytes.len);
	buf_fini(&bytes);
	return code;
}

struct names
file_list(struct pool *pool, const char *directory, const char *suffix)
{
	struct names paths = { 0 };
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (*entries[i]->d_name != '.' && str_ends(entries[i]->d_name, suffix))
			*list_add(pool, &paths) = pool_printf(pool, "%s/%s", directory, entries[i]->d_name);
		free(entries[i]);
	}
	free((void *)entries);
	return paths;
}

int
file_write_all(int fd, const char *bytes, size_t len)
{
	for (ssize_t done; len; bytes += done, len -= (size_t)done) {
		if ((done = write(fd, bytes, len)) < 0)
			return -1;
	}
	return 0;
}

void
file_share(const char *path)
{
	char *copy = xstrdup(path);
	struct stat parent, own;

	if (!stat(dirname(copy), &parent) && !stat(path, &own) &&
	    (parent.st_mode & (S_IWGRP | S_ISVTX)) == S_IWGRP && !chown(path, (uid_t)-1, parent.st_gid))
		chmod(path, (own.st_mode & ALLPERMS) | (S_ISDIR(own.st_mode) ? S_IRWXG : S_IRGRP | S_IWGRP));
	free(copy);
}

void
file_sync_parent(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

int
file_make_parents(const char *path, mode_t mode)
{
	char *copy = xstrdup(path);
	int failure = 0;

	for (char *slash = copy; *copy && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		failure = mkdir(copy, mode) ? errno : 0;
		if (!failure && mode & S_IRWXG)
			file_share(copy);
		if (!failure)
			file_sync_parent(copy);
		*slash = '/';
	}
	free(copy);
	errno = failure;
	return failure && failure != EEXIST ? -1 : 0;
}
