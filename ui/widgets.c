/* Small pieces that several parts of the screen share. */
#include "base/text.h"
#include "ui/draw.h"

static const struct {
	const char *word;
	enum role role;
} states[] = {
	[STATE_UNKNOWN] = { "UNKNOWN", ROLE_UNKNOWN }, [STATE_PASS] = { "PASS", ROLE_PASS },
	[STATE_WARN] = { "WARN", ROLE_WARN },          [STATE_WAIT] = { "WAIT", ROLE_WAIT },
	[STATE_FAIL] = { "FAIL", ROLE_FAIL },          [STATE_SKIP] = { "skip", ROLE_DIM },
};

enum role
state_role(enum state state)
{
	return states[state].role;
}

const char *
state_word(enum state state)
{
	return states[state].word;
}

enum role
tone_role(enum tone tone)
{
	static const enum role roles[] = {
		[TONE_PLAIN] = ROLE_TEXT,      [TONE_HEADING] = ROLE_HEADING, [TONE_DIM] = ROLE_DIM,
		[TONE_GOOD] = ROLE_PASS,       [TONE_WARN] = ROLE_WARN,       [TONE_BAD] = ROLE_FAIL,
		[TONE_COMMAND] = ROLE_COMMAND,
	};

	return roles[tone];
}

struct short_text
draw_seconds(int64_t ms)
{
	struct short_text seconds = { "<1s" };

	if (ms >= MINUTES(1))
		return units_duration(ms - ms % 1000);
	if (ms >= SECONDS(1))
		str_set(seconds.text, "%ds", (int)(ms / 1000));
	return seconds;
}

struct pen
draw_title(struct canvas *canvas, struct rect box, enum role role, const char *title)
{
	struct pen pen = pen_in(canvas, (struct rect){ box.x + 1, box.y, box.width - 2, 1 });

	draw_badge(&pen, role, title);
	return pen;
}

void
draw_more(struct canvas *canvas, struct rect box, int above, int below)
{
	struct pen pen = pen_in(canvas, (struct rect){ box.x + 1, box.y + box.height - 1, box.width - 3, 1 });
	char text[64] = "";

	if (above > 0)
		str_append(text, " ↑%d", above);
	if (below > 0)
		str_append(text, " ↓%d", below);
	if (text[0]) {
		str_append(text, " more ");
		pen_put_right(&pen, ROLE_DIM, text);
	}
}

void
draw_badge(struct pen *pen, enum role role, const char *word)
{
	pen_printf(pen, role, " %s ", word);
}

void
draw_selected_row(struct canvas *canvas, struct rect row)
{
	struct pen pen = pen_in(canvas, rect_inset(row, -1, 0));

	pen_put(&pen, ROLE_SELECTED, "▸");
	canvas_tint(canvas, pen.rect, ROLE_SELECTED);
}

void
draw_field(struct pen *pen, const char *text, bool focused)
{
	int room = pen->rect.width - pen->x - 1;
	uint32_t code;

	if (canvas_measure(pen->canvas, text) > room) {
		pen_put(pen, ROLE_DIM, "…");
		while (*text && canvas_measure(pen->canvas, text) >= room) {
			size_t len = text_decode(text, &code);

			text += MAX(len, 1);
		}
	}
	pen_put(pen, ROLE_TEXT, text);
	pen_put(pen, focused ? ROLE_BADGE_BUSY : ROLE_DIM, "_");
}

void
draw_line(struct pen *pen, const struct line *line)
{
	pen->indent = MIN(pen->x + (int)strspn(line->text, " ") + 2, pen->rect.width / 2);
	pen_flow(pen, tone_role(line->tone), line->text);
	pen_break(pen);
}

void
draw_notice(struct pen *pen, const char *text)
{
	if (!text[0])
		return;
	draw_badge(pen, ROLE_BADGE_WARN, "REFUSED");
	pen->indent = ++pen->x;
	pen_flow(pen, ROLE_WARN, text);
	pen_break(pen);
}
