/* This module reads and writes whole files. It blocks, so on the loop use it for small local files only. */
#pragma once

#include <sys/types.h>

#include "base/err.h"
#include "base/str.h"

enum {
	FILE_SMALL_BYTES = 4 << 20, /* This limit suits certificates, keys and tokens. */
};

/*
 * Appends a text file to `out`, decoded by file_decode. More than `limit` bytes is an error. On failure `out`
 * holds what could be read, and the caller still frees it.
 */
int file_read(const char *path, size_t limit, struct buf *out, struct err *err);
/* Reads as file_read does, but leaves the bytes as they are. */
int file_read_bytes(const char *path, size_t limit, struct buf *out, struct err *err);
/* Turns UTF-8, or UTF-16 with its byte order mark, into UTF-8 without a mark. A zero byte is an error. */
int file_decode(struct buf *bytes, struct err *err);
/* Returns the sorted paths of the visible entries that end in `suffix`. An unreadable directory has none. */
struct names file_list(struct pool *pool, const char *directory, const char *suffix);
/* These two return -1 with errno set. New directories get file_share if the mode lets a group in. */
int file_write_all(int fd, const char *bytes, size_t len);
int file_make_parents(const char *path, mode_t mode);
/* Lets a group write to a new file or directory, if that group may write to the parent. */
void file_share(const char *path);
/* A new name survives a power cut only once its directory has been synced. */
void file_sync_parent(const char *path);
