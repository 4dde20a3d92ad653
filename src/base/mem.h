/* This module checks every allocation. A pool holds values that are freed together. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* This defines MIN and MAX, which libuv would bring in anyway. */

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* These functions never return NULL. They exit, and an atexit handler restores the terminal. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *xstrdup(const char *text);

/* A zeroed pool is empty. What it hands out is zeroed, never moves, and ends with pool_fini. */
struct pool {
	struct pool_chunk *chunks;
};

void *pool_alloc(struct pool *pool, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *pool_str(struct pool *pool, const char *text);
char *pool_strn(struct pool *pool, const char *text, size_t len);
char *pool_printf(struct pool *pool, const char *format, ...) PRINTF(2, 3);
char *pool_vprintf(struct pool *pool, const char *format, va_list args) PRINTF(2, 0);
void pool_fini(struct pool *pool);
