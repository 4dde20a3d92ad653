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
	TONE_COMMAND, /* The operator can type the row elsewhere. */
};

struct line {
	enum tone tone;
	char text[LINE_SIZE];
};

struct lines {
	struct line *rows;
	size_t room, first; /* The page has `room` rows, from row `first` of the text. */
	bool wraps;         /* A line that is too long goes on in the next row, and is not cut. */
	size_t total;       /* It counts the rows that were written, on the page or off it. */
};

void lines_add(struct lines *lines, enum tone tone, const char *format, ...) PRINTF(3, 4);
/* Begins a section, after a blank row unless it is the first. */
void lines_heading(struct lines *lines, const char *format, ...) PRINTF(2, 3);
/* Adds a program's output, indented, without any private key that spans its lines. */
void lines_log(struct lines *lines, const struct names *log);
/* Adds a command, quoted for a POSIX shell and continued with a backslash where one row cannot hold it. */
void lines_command(struct lines *lines, const struct names *words);
/* Returns how many rows of the page are filled. */
size_t lines_kept(const struct lines *lines);

/* This is str_set, but it cleans the text before the cut, since half a secret would not be recognised. */
#define clean_set(array, ...) clean_format(array, sizeof(array), __VA_ARGS__)
void clean_format(char *out, size_t size, const char *format, ...) PRINTF(3, 4);
/* Returns how much of a text goes into one row if the rest goes into the next: whole words, if any fit. */
size_t line_fit(const char *text);
