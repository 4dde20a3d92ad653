/* Tests use this to fill their scratch directories and to clear them away. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

/* No test can go on without its file. */
static inline void
write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) < 0 || fclose(file) != 0) {
		perror(path);
		abort();
	}
}

static inline int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

/* Removes a directory with all that it holds, and follows no link. Returns 0 or -1. */
static inline int
remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
