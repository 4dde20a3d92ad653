#include "ui/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int
spool_init(struct spool *spool, struct err *err)
{
	const char *path = ttyname(STDOUT_FILENO);
	int memory = memfd_create("pitwall-screen", MFD_CLOEXEC);

	*spool = (struct spool){ .file = memory < 0 ? NULL : fdopen(memory, "a+") };
	if (!spool->file)
		return err_set(err, "cannot make a buffer for the screen: %s", strerror(errno));
	/* Opened anew, it shares no flags with the shell. After `su` that is not allowed. */
	spool->device = path ? open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (spool->device < 0)
		spool->device = STDOUT_FILENO;
	return 0;
}

/* The flag is set for this one write, in case the shell does share it. */
static ssize_t
write_some(int device, const char *bytes, size_t len)
{
	int flags = fcntl(device, F_GETFL);
	ssize_t taken;

	fcntl(device, F_SETFL, flags | O_NONBLOCK);
	taken = write(device, bytes, len);
	if (taken < 0 && (errno == EAGAIN || errno == EINTR))
		taken = 0;
	fcntl(device, F_SETFL, flags);
	return taken;
}

bool
spool_send(struct spool *spool)
{
	char bytes[16 * 1024];
	ssize_t len;

	fflush(spool->file);
	while ((len = pread(fileno(spool->file), bytes, sizeof(bytes), spool->sent)) > 0) {
		ssize_t taken = write_some(spool->device, bytes, (size_t)len);

		if (!taken)
			return false;
		spool->sent += taken < 0 ? len : taken;
	}
	if (spool->sent && ftruncate(fileno(spool->file), 0) == 0)
		spool->sent = 0;
	return true;
}
