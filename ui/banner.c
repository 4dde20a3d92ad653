/* Is it safe to go on, why not, what will the next key do, and how do I get back? */
#include "ui/draw.h"

enum {
	HEADLINE,
	CAUSES,
	ADVICE,
	NOTE,
	NEXT,
	WAY_BACK,
	OVERRIDES,
	PARTS
};

enum {
	PAGE_LEAST = 8,         /* It fits a border, a node's status, its five panes and a spare row. */
	STOPPED_PAGE_LEAST = 6, /* After a stop the causes matter more than the panes that pass. */
};

static const struct {
	enum role badge, border;
} looks[] = {
	[STANDING_WATCHING] = { ROLE_BADGE_BUSY, ROLE_BORDER },
	[STANDING_GO] = { ROLE_BADGE_GO, ROLE_PASS },
	[STANDING_NO_GO] = { ROLE_BADGE_WARN, ROLE_WARN },
	[STANDING_RUNNING] = { ROLE_BADGE_BUSY, ROLE_BORDER },
	[STANDING_PAUSED] = { ROLE_BADGE_WARN, ROLE_WARN },
	[STANDING_HALTED] = { ROLE_BADGE_WARN, ROLE_WARN },
	[STANDING_STOPPED] = { ROLE_BADGE_STOP, ROLE_FAIL },
	[STANDING_ROLLING_BACK] = { ROLE_BADGE_WARN, ROLE_WARN },
	[STANDING_HELD] = { ROLE_BADGE_STOP, ROLE_FAIL },
	[STANDING_FINISHED] = { ROLE_BADGE_GO, ROLE_PASS },
};

enum role
standing_badge(enum standing standing)
{
	return looks[standing].badge;
}

static void
write_keyed(struct pen *pen, const char *key, const char *label, const char *text)
{
	if (!text[0])
		return;
	pen_printf(pen, ROLE_KEY, "%s ", key);
	pen->indent = pen->x;
	pen_put(pen, ROLE_DIM, label);
	pen_flow(pen, ROLE_TEXT, text);
}

static void
write_causes(struct pen *pen, const struct view_banner *banner)
{
	for (size_t i = 0; i < banner->cause_count; i++) {
		if (i)
			pen_break(pen);
		pen_put(pen, ROLE_DIM, "also ");
		pen->indent = 2;
		pen_flow(pen, tone_role(banner->causes[i].tone), banner->causes[i].text);
	}
}

/* Whoever has left the board is looking for more than the banner says, and needs the rows. */
static bool
is_left_to_page(const struct model *model, int part)
{
	return model->page != MODE_BOARD && (part == CAUSES || part == ADVICE);
}

static void
write_overrides(struct pen *pen, const struct view *view)
{
	size_t total = view->override_count + view->earlier_overrides;

	if (total)
		pen_printf(pen, ROLE_WARN, "! %zu exception%s%s: ", total, str_plural(total),
		           view->earlier_overrides ? ", all in the event log" : "");
	pen->indent = 2;
	for (size_t i = 0; i < view->override_count; i++) {
		pen_flow(pen, ROLE_DIM, i ? "; " : "");
		pen_flow(pen, tone_role(view->overrides[i].tone), view->overrides[i].text);
	}
}

static bool
shows_plan(const struct view_banner *banner)
{
	return strlen(banner->way_back) < BANNER_PLAN_SIZE;
}

static void
write_part(struct pen *pen, const struct model *model, int part)
{
	const struct view_banner *banner = &model->view.banner;

	if (is_left_to_page(model, part))
		return;
	switch (part) {
	case HEADLINE:
		draw_badge(pen, standing_badge(banner->standing), standing_names[banner->standing]);
		pen->indent = ++pen->x;
		pen_flow(pen, ROLE_HEADING, banner->headline);
		break;
	case CAUSES:
		write_causes(pen, banner);
		break;
	case ADVICE:
		pen_put(pen, ROLE_KEY, banner->advice[0] ? "What to do: " : "");
		pen->indent = 2;
		pen_flow(pen, ROLE_TEXT, banner->advice);
		break;
	case NOTE:
		pen_flow(pen, ROLE_WARN, banner->note);
		break;
	case NEXT:
		write_keyed(pen, "s", "next: ", banner->next);
		break;
	case WAY_BACK:
		write_keyed(pen, "B", "rolls back: ",
		            shows_plan(banner) ? banner->way_back
		                               : "a long plan, which it shows before it starts");
		break;
	default:
		write_overrides(pen, &model->view);
	}
}

static int
rows_wanted(const struct model *model, struct canvas *canvas, int width, int part)
{
	struct pen pen = pen_measuring(canvas, width);

	write_part(&pen, model, part);
	return pen_rows(&pen);
}

struct rect
banner_place(const struct model *model, struct canvas *canvas, struct rect *area)
{
	int wanted = 0, least = 0;
	struct rect box;

	for (int part = 0; part < PARTS; part++) {
		int rows = rows_wanted(model, canvas, area->width - 4, part);

		wanted += part == OVERRIDES ? MIN(rows, canvas->height / 10) : rows;
		if (part != CAUSES && part != ADVICE)
			least += part == HEADLINE || part == WAY_BACK ? rows : MIN(rows, 1);
	}

	int page =
		model->view.banner.advice[0] && model->page == MODE_BOARD ? STOPPED_PAGE_LEAST : PAGE_LEAST;

	box = rect_take_bottom(area, MAX(MIN(wanted, area->height - page - 2), least) + 2);
	area->height++;
	return box;
}

void
draw_banner(struct model *model, struct canvas *canvas, struct rect box)
{
	/* Who gets the rows, and how many at most. */
	static const struct {
		int part, rows;
	} claims[] = { { HEADLINE, 1 },   { WAY_BACK, FAR }, { HEADLINE, FAR }, { CAUSES, 1 },
		       { ADVICE, 1 },     { NOTE, 1 },       { NEXT, 1 },       { OVERRIDES, 1 },
		       { ADVICE, FAR },   { CAUSES, FAR },   { NOTE, FAR },     { NEXT, FAR },
		       { OVERRIDES, FAR } };
	struct rect inside = rect_inset(box, 2, 1);
	int wanted[PARTS], given[PARTS] = { 0 }, left = inside.height;
	enum role border = looks[model->view.banner.standing].border;

	for (int part = 0; part < PARTS; part++)
		wanted[part] = rows_wanted(model, canvas, inside.width, part);
	for (size_t i = 0; i < COUNT(claims); i++) {
		int part = claims[i].part, more = MIN(MIN(claims[i].rows, wanted[part]) - given[part], left);

		given[part] += more;
		left -= more;
	}
	if (border != ROLE_BORDER) {
		canvas_tint(canvas, box, border);
		canvas_fill(canvas, rect_inset(box, 1, 1), ROLE_TEXT);
	}
	for (int part = 0; part < PARTS; part++) {
		struct pen pen = pen_in(canvas, rect_take_top(&inside, given[part]));

		write_part(&pen, model, part);
		pen_mark_overflow(&pen);
	}
	/* Without the plan's ID, the core asks before it starts. */
	model->drawn.plan_id = shows_plan(&model->view.banner) ? model->view.banner.plan_id : 0;
	model->drawn.plan_whole = given[WAY_BACK] == wanted[WAY_BACK];
}
