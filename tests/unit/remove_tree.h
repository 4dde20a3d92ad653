/* Tests use this to clear their scratch directories away. */
#pragma once

#include <ftw.h>
#include <stdio.h>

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
