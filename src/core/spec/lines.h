/* Writes a text of any length, and keeps the rows that fall on one page. Every row is cleaned. */
#pragma once

#include "base/list.h"
#include "core/spec/sizes.h"

enum tone {
	TONE_PLAIN,
	TONE_HEADING,
	TONE_DIM,
	TONE_GOOD,
	TONE_WARN,
	TONE_BAD,
	TONE_COMMAND, /* something to type elsewhere */
};

struct line {
	enum tone tone;
	char text[LINE_SIZE];
};

struct lines {
	struct line *rows;
	size_t room, first; /* the page: `room` rows, from row `first` of the text */
	bool wraps;         /* a line too long for its row goes on in the next; else it is cut */
	size_t total;       /* rows written, on the page or off it */
};

void lines_add(struct lines *lines, enum tone tone, const char *format, ...) PRINTF(3, 4);
/* Begins a section, after a blank row unless it is the first. */
void lines_heading(struct lines *lines, const char *format, ...) PRINTF(2, 3);
/* A program's output, indented, without any private key that spans its lines. */
void lines_log(struct lines *lines, const struct names *log);
/* Quoted for a POSIX shell, and continued with a backslash where one row cannot hold it. */
void lines_command(struct lines *lines, const struct names *words);
/* How many rows of the page are filled. */
size_t lines_kept(const struct lines *lines);

/* As str_set, but cleaned, and before it is cut: half a secret would not be recognised. */
#define clean_set(array, ...) clean_format(array, sizeof(array), __VA_ARGS__)
void clean_format(char *out, size_t size, const char *format, ...) PRINTF(3, 4);
/* How much of a text goes into one struct line, if the rest goes on in the next: whole words, if any fit. */
size_t line_fit(const char *text);
