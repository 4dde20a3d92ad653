/* This module handles strings that may be NULL, fixed text fields and growing buffers. */
#pragma once

#include <string.h>

#include "base/list.h"

/* NULL equals nothing, not even NULL: a missing identity never matches another. */
bool str_eq(const char *a, const char *b);
bool str_eq_nocase(const char *a, const char *b);
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);
/* NULL counts as empty. */
bool str_empty(const char *text);
/* Returns `text`, or `otherwise` where `text` is NULL or empty. */
const char *str_or(const char *text, const char *otherwise);
/* Cuts white space from both ends, in place. */
char *str_trim(char *text);
/* Some editors put this byte order mark first. str_bom_len returns its length there, or 0. */
#define STR_BOM "\xef\xbb\xbf"
size_t str_bom_len(const char *text);
/* Changes the text in place. NULL gives NULL. */
char *str_lower(char *text);
/* Returns "" for one, and "s" for any other count. */
const char *str_plural(size_t count);
/* Returns the candidate that `word` is most likely a misspelling of, or NULL if there are none. */
const char *str_nearest(const char *word, const struct names *candidates);
/* The hash is FNV-1a, which is unfit for secrets. Start from 0, and chain calls to cover several strings. */
uint64_t str_hash(uint64_t hash, const char *text);

/*
 * These print into a char array, or onto its end. Text that is too long is cut between UTF-8 characters, and
 * then ends in "..." unless the array is shorter than 16 bytes.
 */
#define str_set(array, ...) str_format(array, sizeof(array), __VA_ARGS__)
#define str_append(array, ...) str_extend(array, sizeof(array), __VA_ARGS__)
void str_format(char *out, size_t size, const char *format, ...) PRINTF(3, 4);
void str_extend(char *out, size_t size, const char *format, ...) PRINTF(3, 4);
void str_vformat(char *out, size_t size, const char *format, va_list args) PRINTF(3, 0);

/* A buffer holds bytes and keeps a NUL after them. Zeroed, it is empty and `at` is NULL. */
struct buf {
	char *at;
	size_t len, cap;
};

void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
/* Appends `text` as one word of a POSIX shell command. */
void buf_shell_word(struct buf *buf, const char *text);
/* Removes the first `len` bytes. */
void buf_drop(struct buf *buf, size_t len);
/* The result is never NULL. */
const char *buf_text(const struct buf *buf);
void buf_fini(struct buf *buf);
