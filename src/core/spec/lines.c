#include "core/spec/lines.h"

#include "base/str.h"
#include "base/text.h"

size_t
line_fit(const char *text)
{
	size_t len = strnlen(text, LINE_SIZE);

	if (len < LINE_SIZE)
		return len;

	const char *space = memrchr(text, ' ', len);

	if (space && space > text + strspn(text, " "))
		return (size_t)(space - text);
	while (--len > 1 && ((unsigned char)text[len] & 0xc0) == 0x80)
		continue;
	return len;
}

static void
add_text(struct lines *lines, enum tone tone, const char *text)
{
	do {
		struct line row = { .tone = tone };
		size_t len = lines->wraps ? line_fit(text) : strlen(text);

		str_set(row.text, "%.*s", (int)len, text);
		text += len;
		if (lines->total >= lines->first && lines->total - lines->first < lines->room)
			lines->rows[lines->total - lines->first] = row;
		lines->total++;
	} while (*text && lines->wraps);
}

PRINTF(3, 0)
static void
add_formatted(struct lines *lines, enum tone tone, const char *format, va_list args)
{
	struct pool pool = { 0 };

	add_text(lines, tone, text_clean(pool_vprintf(&pool, format, args)));
	pool_fini(&pool);
}

void
lines_add(struct lines *lines, enum tone tone, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_formatted(lines, tone, format, args);
	va_end(args);
}

void
lines_heading(struct lines *lines, const char *format, ...)
{
	va_list args;

	if (lines->total)
		add_text(lines, TONE_PLAIN, "");
	va_start(args, format);
	add_formatted(lines, TONE_HEADING, format, args);
	va_end(args);
}

void
lines_log(struct lines *lines, const struct names *log)
{
	bool in_key = false;

	EACH (line, log) {
		if (!in_key)
			lines_add(lines, TONE_PLAIN, "  %s", *line);
		if (strstr(*line, "PRIVATE KEY-----"))
			in_key = !strstr(*line, "-----END ");
	}
	if (!log->len)
		lines_add(lines, TONE_DIM, "  empty");
}

void
lines_command(struct lines *lines, const struct names *words)
{
	struct pool pool = { 0 };
	struct buf row = { 0 }, quoted = { 0 };

	EACH (word, words) {
		/* Cleaned first, since masking a quoted word could take its closing quote. */
		buf_shell_word(&quoted, text_cleaned(&pool, *word));
		if (row.len && row.len + quoted.len + sizeof("  \\") > LINE_SIZE) {
			buf_puts(&row, " \\");
			add_text(lines, TONE_COMMAND, row.at);
			buf_drop(&row, row.len);
		}
		buf_printf(&row, "%s%s", row.len ? " " : "  ", quoted.at);
		buf_drop(&quoted, quoted.len);
	}
	add_text(lines, TONE_COMMAND, buf_text(&row));
	buf_fini(&quoted);
	buf_fini(&row);
	pool_fini(&pool);
}

size_t
lines_kept(const struct lines *lines)
{
	return lines->total > lines->first ? MIN(lines->total - lines->first, lines->room) : 0;
}

void
clean_format(char *out, size_t size, const char *format, ...)
{
	struct pool pool = { 0 };
	va_list args;

	va_start(args, format);
	str_format(out, size, "%s", text_clean(pool_vprintf(&pool, format, args)));
	va_end(args);
	pool_fini(&pool);
}
