/* This module reads /proc for processes that are not pitwall's children. A zombie counts as ended. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* An ID may be used again, but never together with the same start time. */
struct process {
	pid_t pid, group;
	unsigned long long started; /* This counts clock ticks since the boot. */
};

/* Reads a line in the form of /proc/PID/stat. Returns false for a bad line, and for a zombie. */
bool process_parse(const char *line, struct process *process);
bool process_runs(const struct process *process);
bool process_group_runs(pid_t group);
