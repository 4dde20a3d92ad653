#include "net/process.h"

#include <ctype.h>
#include <dirent.h>

#include "base/file.h"

/* The fields' numbers in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_GROUP = 5,
	FIELD_STARTED = 22,
};

bool
process_parse(const char *line, struct process *process)
{
	/* The second field is the program's name in parentheses, and may hold anything. */
	const char *at = strrchr(line, ')');

	*process = (struct process){ .pid = (pid_t)strtol(line, NULL, 10) };
	for (int field = FIELD_STATE; at && (at = strchr(at + 1, ' ')); field++) {
		if (field == FIELD_STATE && (at[1] == 'Z' || at[1] == 'X'))
			return false;
		if (field == FIELD_GROUP)
			process->group = (pid_t)strtol(at, NULL, 10);
		if (field == FIELD_STARTED) {
			process->started = strtoull(at, NULL, 10);
			return process->pid > 1;
		}
	}
	return false;
}

static bool
look_up(long pid, struct process *process)
{
	struct buf line = { 0 };
	char path[64];

	str_set(path, "/proc/%ld/stat", pid);

	bool runs =
		!file_read(path, 4096, &line, &(struct err){ 0 }) && process_parse(buf_text(&line), process);

	buf_fini(&line);
	return runs;
}

bool
process_runs(const struct process *process)
{
	struct process now;

	return look_up(process->pid, &now) && now.started == process->started;
}

/* kill(2) would also count zombies, which stay for good in a container without an init. */
bool
process_group_runs(pid_t group)
{
	DIR *all = opendir("/proc");
	struct process process;
	bool runs = false;

	if (!all)
		return false;
	for (const struct dirent *entry; !runs && (entry = readdir(all));)
		runs = isdigit((unsigned char)*entry->d_name) &&
		       look_up(strtol(entry->d_name, NULL, 10), &process) && process.group == group;
	closedir(all);
	return runs;
}
