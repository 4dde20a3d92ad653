/* A canvas is a grid of cells to draw on. A pen writes within a rectangle of it. No terminal is involved. */
#pragma once

#include "base/str.h"
#include "ui/theme.h"

struct cell {
	uint32_t code; /* It is 0 in the right half of a wide character. */
	uint32_t mark; /* It is a combining character, or 0. */
	enum role role;
};

struct rect {
	int x, y, width, height;
};

struct canvas {
	int width, height;
	bool ascii;
	struct cell *cells;
};

/* Makes the canvas blank, at this size. */
void canvas_reset(struct canvas *canvas, int width, int height);
void canvas_fini(struct canvas *canvas);
/* Whatever falls outside the canvas is left out. */
void canvas_fill(struct canvas *canvas, struct rect rect, enum role role);
void canvas_tint(struct canvas *canvas, struct rect rect, enum role role);
/* Lines join those that they meet. A rectangle one cell high or wide is a single line. */
void canvas_box(struct canvas *canvas, struct rect rect, enum role role);
/* Returns the cell as a terminal should get it: in ASCII where the canvas asks for that. */
struct cell canvas_cell(const struct canvas *canvas, int x, int y);
/* Returns the number of cells that this text takes. */
int canvas_measure(const struct canvas *canvas, const char *text);

struct rect rect_inset(struct rect rect, int x, int y);
/* These functions cut rows off `rect`, and return those rows. */
struct rect rect_take_top(struct rect *rect, int rows);
struct rect rect_take_bottom(struct rect *rect, int rows);

/*
 * A pen counts the rows outside its rectangle, but does not draw them. A pen without height therefore
 * measures, and a pen that starts at a negative `y` scrolls.
 */
struct pen {
	struct canvas *canvas;
	struct rect rect;
	int x, y;   /* They are relative to the rectangle. */
	int indent; /* Wrapped rows start at this column. */
};

struct pen pen_in(struct canvas *canvas, struct rect rect);
struct pen pen_measuring(struct canvas *canvas, int width);
/* Writes on the current row, ending in an ellipsis where that is too short. */
void pen_put(struct pen *pen, enum role role, const char *text);
void pen_printf(struct pen *pen, enum role role, const char *format, ...) PRINTF(3, 4);
/* Writes at the row's right end, if there is room. */
bool pen_put_right(struct pen *pen, enum role role, const char *text);
/* Writes, wrapping between words. */
void pen_flow(struct pen *pen, enum role role, const char *text);
/* Wraps now unless this many cells are left on the row. */
void pen_need(struct pen *pen, int cells);
/* Starts the next row, without an indent. */
void pen_break(struct pen *pen);
int pen_rows(const struct pen *pen);
/* Ends the last row in an ellipsis if more was written than fits. */
void pen_mark_overflow(struct pen *pen);
