#include "ui/canvas.h"

#include <wchar.h>

#include "base/text.h"

enum {
	UP = 1,
	DOWN = 2,
	LEFT = 4,
	RIGHT = 8
};

/* Indexed by the directions in which lines leave the cell. */
static const wchar_t joints[] = L" │││─╯╮┤─╰╭├─┴┬┼";
static const wchar_t fancy[] = L"│─╯╮┤╰╭├┴┬┼…·▸↑↓━╌×→";
static const char plain[] = "|-+++++++++~->^v#-x>";

void
canvas_reset(struct canvas *canvas, int width, int height)
{
	canvas->width = MAX(width, 1);
	canvas->height = MAX(height, 1);
	canvas->cells = xrealloc(canvas->cells, (size_t)canvas->width * canvas->height, sizeof(struct cell));
	for (int i = 0; i < canvas->width * canvas->height; i++)
		canvas->cells[i] = (struct cell){ .code = ' ' };
}

void
canvas_fini(struct canvas *canvas)
{
	free(canvas->cells);
	*canvas = (struct canvas){ 0 };
}

static struct cell *
cell_at(const struct canvas *canvas, int x, int y)
{
	if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height)
		return NULL;
	return &canvas->cells[y * canvas->width + x];
}

static void
set(struct canvas *canvas, int x, int y, uint32_t code, enum role role)
{
	struct cell *cell = cell_at(canvas, x, y), *right = cell_at(canvas, x + 1, y);

	if (!cell)
		return;
	/* Half of a wide character cannot stay. */
	if (!cell->code && x > 0)
		cell[-1].code = ' ';
	if (right && !right->code)
		right->code = ' ';
	*cell = (struct cell){ .code = code, .role = role };
}

void
canvas_fill(struct canvas *canvas, struct rect rect, enum role role)
{
	for (int y = 0; y < rect.height; y++) {
		for (int x = 0; x < rect.width; x++)
			set(canvas, rect.x + x, rect.y + y, ' ', role);
	}
}

void
canvas_tint(struct canvas *canvas, struct rect rect, enum role role)
{
	for (int y = 0; y < rect.height; y++) {
		for (int x = 0; x < rect.width; x++) {
			struct cell *cell = cell_at(canvas, rect.x + x, rect.y + y);

			if (cell)
				cell->role = role;
		}
	}
}

static void
join(struct canvas *canvas, int x, int y, int directions, enum role role)
{
	const struct cell *cell = cell_at(canvas, x, y);
	const wchar_t *old = cell && cell->code ? wcsrchr(joints, (wchar_t)cell->code) : NULL;

	set(canvas, x, y, joints[directions | (old ? old - joints : 0)], role);
}

void
canvas_box(struct canvas *canvas, struct rect rect, enum role role)
{
	int right = rect.width - 1, bottom = rect.height - 1;

	for (int y = 0; y <= bottom; y++) {
		for (int x = 0; x <= right; x++) {
			int directions = 0;

			if (y == 0 || y == bottom)
				directions |= (x > 0 ? LEFT : 0) | (x < right ? RIGHT : 0);
			if (x == 0 || x == right)
				directions |= (y > 0 ? UP : 0) | (y < bottom ? DOWN : 0);
			if (directions)
				join(canvas, rect.x + x, rect.y + y, directions, role);
		}
	}
}

struct cell
canvas_cell(const struct canvas *canvas, int x, int y)
{
	struct cell cell = canvas->cells[y * canvas->width + x];

	if (canvas->ascii && cell.code > 0x7f) {
		const wchar_t *at = wcschr(fancy, (wchar_t)cell.code);

		cell.code = at ? plain[at - fancy] : '?';
	}
	return cell;
}

/* Steps over one character and gives its width. What cannot be printed becomes '?'. */
static int
next_character(const struct canvas *canvas, const char **text, uint32_t *code)
{
	size_t len = text_decode(*text, code);
	int width = canvas->ascii || *code < 0x7f ? 1 : wcwidth((wchar_t)*code);

	*text += MAX(len, 1);
	if (len && width >= 0 && *code >= ' ' && *code != 0x7f)
		return width;
	*code = '?';
	return 1;
}

static int
measure(const struct canvas *canvas, const char *text, const char *end)
{
	uint32_t code;
	int width = 0;

	while (text < end)
		width += next_character(canvas, &text, &code);
	return width;
}

int
canvas_measure(const struct canvas *canvas, const char *text)
{
	return measure(canvas, text, text + strlen(text));
}

struct rect
rect_inset(struct rect rect, int x, int y)
{
	return (struct rect){ rect.x + x, rect.y + y, MAX(rect.width - 2 * x, 0),
		              MAX(rect.height - 2 * y, 0) };
}

struct rect
rect_take_top(struct rect *rect, int rows)
{
	struct rect top = { rect->x, rect->y, rect->width, MAX(MIN(rows, rect->height), 0) };

	rect->y += top.height;
	rect->height -= top.height;
	return top;
}

struct rect
rect_take_bottom(struct rect *rect, int rows)
{
	rows = MAX(MIN(rows, rect->height), 0);
	rect->height -= rows;
	return (struct rect){ rect->x, rect->y + rect->height, rect->width, rows };
}

struct pen
pen_in(struct canvas *canvas, struct rect rect)
{
	return (struct pen){ .canvas = canvas, .rect = rect };
}

struct pen
pen_measuring(struct canvas *canvas, int width)
{
	return pen_in(canvas, (struct rect){ .width = width });
}

static void
stroke(struct pen *pen, uint32_t code, int width, enum role role)
{
	int x = pen->rect.x + pen->x, y = pen->rect.y + pen->y;

	if (pen->y >= 0 && pen->y < pen->rect.height && pen->x + width <= pen->rect.width) {
		struct cell *before = pen->x ? cell_at(pen->canvas, x - 1, y) : NULL;

		if (width)
			set(pen->canvas, x, y, code, role);
		else if (before)
			before->mark = code;
		if (width == 2)
			set(pen->canvas, x + 1, y, 0, role);
	}
	pen->x += width;
}

void
pen_put(struct pen *pen, enum role role, const char *text)
{
	bool cut = pen->x + canvas_measure(pen->canvas, text) > pen->rect.width;

	while (*text) {
		uint32_t code;
		int width = next_character(pen->canvas, &text, &code);

		if (cut && pen->x + width >= pen->rect.width) {
			stroke(pen, L'…', 1, role);
			pen->x = pen->rect.width;
			return;
		}
		stroke(pen, code, width, role);
	}
}

void
pen_printf(struct pen *pen, enum role role, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	pen_put(pen, role, text);
}

bool
pen_put_right(struct pen *pen, enum role role, const char *text)
{
	int x = pen->rect.width - canvas_measure(pen->canvas, text);

	if (x <= pen->x)
		return false;
	pen->x = x;
	pen_put(pen, role, text);
	return true;
}

void
pen_need(struct pen *pen, int cells)
{
	if (pen->x + cells > pen->rect.width && pen->x > pen->indent) {
		pen->x = pen->indent;
		pen->y++;
	}
}

/* A word too long for any row breaks after a separator, as paths and DNS names allow. */
static const char *
word_end(const struct pen *pen, const char *text)
{
	const char *end = text + strcspn(text, " "), *separator = text + strcspn(text, "/.-:=,");

	if (separator < end && measure(pen->canvas, text, end) > pen->rect.width - pen->indent)
		return separator + 1;
	return end;
}

void
pen_flow(struct pen *pen, enum role role, const char *text)
{
	while (*text) {
		const char *end;

		for (; *text == ' '; text++)
			stroke(pen, ' ', 1, role);
		end = word_end(pen, text);
		if (end > text)
			pen_need(pen, measure(pen->canvas, text, end));
		while (text < end) {
			uint32_t code;
			int width = next_character(pen->canvas, &text, &code);

			pen_need(pen, width);
			stroke(pen, code, width, role);
		}
	}
}

void
pen_break(struct pen *pen)
{
	pen->x = pen->indent = 0;
	pen->y++;
}

int
pen_rows(const struct pen *pen)
{
	return pen->y + (pen->x > 0);
}

void
pen_mark_overflow(struct pen *pen)
{
	int x = pen->rect.x + pen->rect.width - 1, y = pen->rect.y + pen->rect.height - 1;

	if (pen->rect.height < 1 || pen_rows(pen) <= pen->rect.height || !cell_at(pen->canvas, x, y))
		return;
	while (x > pen->rect.x && canvas_cell(pen->canvas, x, y).code == ' ' &&
	       canvas_cell(pen->canvas, x - 1, y).code == ' ')
		x--;
	set(pen->canvas, x, y, L'…', ROLE_DIM);
}
