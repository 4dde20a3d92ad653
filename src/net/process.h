/* Processes that are not our own children, as /proc shows them. A zombie counts as ended. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* An ID may be used again, but never together with the same start time. */
struct process {
	pid_t pid, group;
	unsigned long long started; /* in clock ticks since the boot */
};

/* From a line in the form of /proc/PID/stat. False for a zombie too. */
bool process_parse(const char *line, struct process *process);
bool process_runs(const struct process *process);
bool process_group_runs(pid_t group);
