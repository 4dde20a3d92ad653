#include "base/str.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

bool
str_eq(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool
str_eq_nocase(const char *a, const char *b)
{
	return a && b && strcasecmp(a, b) == 0;
}

bool
str_starts(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool
str_ends(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) && str_eq(text + strlen(text) - strlen(suffix), suffix);
}

bool
str_empty(const char *text)
{
	return !text || !*text;
}

const char *
str_or(const char *text, const char *otherwise)
{
	return str_empty(text) ? otherwise : text;
}

char *
str_trim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, " \t\r\n\f\v");
}

size_t
str_bom_len(const char *text)
{
	return str_starts(text, STR_BOM) ? strlen(STR_BOM) : 0;
}

char *
str_lower(char *text)
{
	for (char *at = text; at && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

const char *
str_plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static bool
same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many edits and swaps turn the start of one word into the other's, ignoring case. */
static size_t
distance(const char *a, const char *b)
{
	uint8_t edits[64][64] = { 0 };
	size_t a_len = strnlen(a, COUNT(edits) - 1), b_len = strnlen(b, COUNT(edits) - 1);

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			size_t least = MAX(i, j);

			if (i && j)
				least = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
				            edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				least = MIN(least, edits[i - 2][j - 2] + 1U);
			edits[i][j] = least;
		}
	}
	return edits[a_len][b_len];
}

static bool
holds_word(const char *text, const char *word)
{
	return strlen(word) > 2 && strcasestr(text, word);
}

const char *
str_nearest(const char *word, const struct names *candidates)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	EACH (candidate, candidates) {
		size_t apart = 100 * distance(word, *candidate);

		/* "pass" for "password" is likelier than two slips, and less likely than one. */
		if (apart > 100 && (holds_word(*candidate, word) || holds_word(word, *candidate)))
			apart = 100 + apart / 100;
		if (apart < least) {
			least = apart;
			nearest = *candidate;
		}
	}
	return nearest;
}

uint64_t
str_hash(uint64_t hash, const char *text)
{
	const char *at = str_or(text, "");

	hash = hash ? hash : 0xcbf29ce484222325;
	do
		hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
	while (*at++);
	return hash;
}

/* Ends a full array at a whole character. */
static void
end_cut(char *out, size_t size)
{
	const char *mark = size < 16 ? "" : "...";

	if (size < 2)
		return;

	size_t end = size - 1 - strlen(mark), last = end - 1;
	uint32_t code;

	out[end] = '\0';
	while (last && ((unsigned char)out[last] & 0xc0) == 0x80)
		last--;
	memcpy(out + (text_decode(out + last, &code) ? end : last), mark, strlen(mark) + 1);
}

void
str_vformat(char *out, size_t size, const char *format, va_list args)
{
	if (vsnprintf(out, size, format, args) >= (int)size)
		end_cut(out, size);
}

void
str_extend(char *out, size_t size, const char *format, ...)
{
	size_t len = strlen(out);
	va_list args;

	va_start(args, format);
	if (vsnprintf(out + len, size - len, format, args) >= (int)(size - len))
		end_cut(out, size);
	va_end(args);
}

void
str_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	str_vformat(out, size, format, args);
	va_end(args);
}

static char *
buf_extend(struct buf *buf, size_t len)
{
	if (!buf->at || buf->len + len >= buf->cap) {
		buf->cap = MAX(buf->cap * 2, buf->len + len + 64);
		buf->at = xrealloc(buf->at, buf->cap, 1);
	}
	buf->len += len;
	buf->at[buf->len] = '\0';
	return buf->at + buf->len - len;
}

void
buf_add(struct buf *buf, const void *bytes, size_t len)
{
	char *end = buf_extend(buf, len);

	if (len)
		memcpy(end, bytes, len);
}

void
buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void
buf_printf(struct buf *buf, const char *format, ...)
{
	struct pool pool = { 0 };
	va_list args;

	va_start(args, format);
	buf_puts(buf, pool_vprintf(&pool, format, args));
	va_end(args);
	pool_fini(&pool);
}

void
buf_shell_word(struct buf *buf, const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@,+";

	if (*text && !text[strspn(text, plain)]) {
		buf_puts(buf, text);
		return;
	}
	buf_puts(buf, "'");
	for (; *text; text++) {
		if (*text == '\'')
			buf_puts(buf, "'\\''");
		else
			buf_add(buf, text, 1);
	}
	buf_puts(buf, "'");
}

void
buf_drop(struct buf *buf, size_t len)
{
	if (!len)
		return;
	buf->len -= len;
	memmove(buf->at, buf->at + len, buf->len + 1);
}

const char *
buf_text(const struct buf *buf)
{
	return buf->at ? buf->at : "";
}

void
buf_fini(struct buf *buf)
{
	free(buf->at);
	*buf = (struct buf){ 0 };
}
