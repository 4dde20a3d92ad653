/* An outline says where each value of a talconfig stands in its text, with aliases and variables as written.
 */
#pragma once

#include "base/list.h"

enum piece_kind {
	PIECE_SCALAR,
	PIECE_ALIAS,
	PIECE_LIST,
	PIECE_MAP,
};

struct piece {
	enum piece_kind kind;
	const char *key;    /* The key is NULL outside a mapping. */
	const char *field;  /* It is the key of the piece, or of the nearest one around it that has a key. */
	const char *anchor; /* The piece defines this name, or as an alias it refers to that. */
	/* These are the offsets of its key or dash, of its anchor, of its value, and past its value. */
	size_t entry, start, body, end;
	bool is_key;
	bool flow; /* A list or a mapping is written in brackets. */
	const struct piece *parent, *target;
	LIST(const struct piece *) items;
};

struct outline {
	struct pool *pool;
	const char *text, *line_break;
	char *bare; /* This is the text with its comments and anchors struck out. */
	const struct piece *root;
	LIST(const struct piece *) pieces; /* They are in the order of the text. */
};

/* Returns false for text that is not YAML. */
bool outline_read(struct outline *outline, struct pool *pool, const char *text);

/* Returns the value that the mapping itself writes for a key, or NULL. `map` may be NULL. */
const struct piece *piece_own(const struct piece *map, const char *key);
/* This is piece_own, but it also looks through an alias and into what the mapping merges. */
const struct piece *piece_get(const struct piece *map, const char *key);
bool piece_within(const struct piece *piece, const struct piece *outer);

size_t outline_line_start(const struct outline *outline, size_t at);
/* The end lies before the line's break. */
size_t outline_line_end(const struct outline *outline, size_t at);
size_t outline_column(const struct outline *outline, size_t at);
/* Returns a scalar as it is written, with its quotes. */
const char *outline_scalar(const struct outline *outline, const struct piece *piece);

/*
 * Returns a piece with its key or dash, as text that means the same at the offset `to` and in another column.
 * The copy has no comments or anchors, and spells out each alias that would not hold there by itself.
 */
const char *outline_copy(const struct outline *outline, const struct piece *piece, size_t to, size_t column);
/* Returns the text that can stand for an alias. With `moves`, that keeps its anchors and comments. */
const char *outline_expand(const struct outline *outline, const struct piece *alias, bool moves);
