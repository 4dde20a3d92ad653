#include "base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Most pools hold one fact, and there are many of those: start small, then grow. */
enum {
	CHUNK_FIRST = 256,
	CHUNK_MOST = 64 * 1024,
	ALIGNMENT = 8,
};

struct pool_chunk {
	struct pool_chunk *next;
	size_t used, size;
	_Alignas(ALIGNMENT) char bytes[];
};

static void *
checked(void *memory)
{
	if (!memory) {
		fputs("pitwall: out of memory\n", stderr);
		exit(1);
	}
	return memory;
}

void *
xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *
xrealloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *
xstrdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

static void *
take_bytes(struct pool *pool, size_t size, size_t alignment)
{
	struct pool_chunk *chunk = pool->chunks;
	size_t at = chunk ? (chunk->used + alignment - 1) & ~(alignment - 1) : 0;

	if (!chunk || at + size > chunk->size) {
		size_t room = chunk ? MIN(chunk->size + chunk->size / 4, CHUNK_MOST) : CHUNK_FIRST;

		room = MAX(room, size);
		chunk = xcalloc(1, sizeof(*chunk) + room);
		chunk->next = pool->chunks;
		chunk->size = room;
		pool->chunks = chunk;
		at = 0;
	}
	chunk->used = at + size;
	return chunk->bytes + at;
}

void *
pool_alloc(struct pool *pool, size_t size)
{
	return take_bytes(pool, size, ALIGNMENT);
}

char *
pool_strn(struct pool *pool, const char *text, size_t len)
{
	char *copy = take_bytes(pool, len + 1, 1);

	return len ? memcpy(copy, text, len) : copy;
}

char *
pool_str(struct pool *pool, const char *text)
{
	return text ? pool_strn(pool, text, strlen(text)) : NULL;
}

char *
pool_vprintf(struct pool *pool, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	int len = vsnprintf(NULL, 0, format, args);
	size_t size = (size_t)MAX(len, 0) + 1;
	char *text = take_bytes(pool, size, 1);

	vsnprintf(text, size, format, again);
	va_end(again);
	return text;
}

char *
pool_printf(struct pool *pool, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = pool_vprintf(pool, format, args);
	va_end(args);
	return text;
}

void
pool_fini(struct pool *pool)
{
	/* The pool may itself live in one of its chunks. */
	struct pool_chunk *chunk = pool->chunks;

	pool->chunks = NULL;
	while (chunk) {
		struct pool_chunk *next = chunk->next;

		free(chunk);
		chunk = next;
	}
}
