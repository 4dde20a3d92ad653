#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

int
file_read(const char *path, size_t limit, struct buf *out, struct err *err)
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

int
file_write_all(int fd, const char *bytes, size_t len)
{
	for (ssize_t done; len; bytes += done, len -= (size_t)done) {
		if ((done = write(fd, bytes, len)) < 0)
			return -1;
	}
	return 0;
}

int
file_make_directories(const char *path)
{
	char *copy = xstrdup(path);

	for (char *slash = copy; *copy && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(copy, 0700);
		*slash = '/';
	}
	free(copy);
	return mkdir(path, 0700) && errno != EEXIST ? -1 : 0;
}
