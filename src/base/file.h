/* Whole files. This blocks: on the loop, use it for small local files only. */
#pragma once

#include "base/err.h"
#include "base/str.h"

/* Appends the file to `out`, which the caller frees also on failure. More than `limit` bytes is an error. */
int file_read(const char *path, size_t limit, struct buf *out, struct err *err);
/* These two give -1 with errno set. The directory and its missing parents are the user's alone. */
int file_write_all(int fd, const char *bytes, size_t len);
int file_make_directories(const char *path);
