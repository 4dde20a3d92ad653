#include "ui/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int
output_init(struct output *output, struct err *err)
{
	const char *path = ttyname(STDOUT_FILENO);
	int memory = memfd_create("pitwall-screen", MFD_CLOEXEC);

	*output = (struct output){ .file = memory < 0 ? NULL : fdopen(memory, "a+") };
	if (!output->file)
		return err_set(err, "cannot make a buffer for the screen: %s", strerror(errno));
	/* Opened anew, it shares no flags with the shell. After `su` that is not allowed. */
	output->device = path ? open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (output->device < 0)
		output->device = STDOUT_FILENO;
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
output_send(struct output *output)
{
	char bytes[16 * 1024];
	ssize_t len;

	fflush(output->file);
	while ((len = pread(fileno(output->file), bytes, sizeof(bytes), output->sent)) > 0) {
		ssize_t taken = write_some(output->device, bytes, (size_t)len);

		if (!taken)
			return false;
		output->sent += taken < 0 ? len : taken;
	}
	if (output->sent && ftruncate(fileno(output->file), 0) == 0)
		output->sent = 0;
	return true;
}
