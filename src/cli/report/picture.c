/*
 * The picture has one lane for the whole window, and one for each try. Each lane has its own scale, so that
 * forty replacements are as readable as one. Each is its own SVG, so that a page can break between two.
 * Shapes and words tell the marks apart, and colour only reinforces them.
 */
#include "base/units.h"
#include "cli/report/entry.h"
#include "cli/report/format.h"

#define WIDTH 900.0
#define MARGIN 8.0
#define LETTER 7.0 /* Few letters are wider than this. */

enum track_id {
	TRACK_STOPS,
	TRACK_STEPS,
	TRACK_SERVICES,
	TRACK_PROBES,
	TRACK_COUNT,
};

static const int track_heights[TRACK_COUNT] = { 16, 24, 25, 25 };

struct track {
	struct buf shapes;
	double label_end; /* A label that would start before this is left out. */
};

struct lane {
	const char *name, *result;
	int64_t from_ms, until_ms;
	struct track tracks[TRACK_COUNT];
};

struct mark {
	enum track_id track;
	const char *style, *label;
	int64_t from_ms, until_ms;
};

struct picture {
	struct pool pool;
	struct lane whole;
	LIST(struct lane) tries; /* They are in the order of time. */
};

static double
x_of(const struct lane *lane, int64_t ms)
{
	int64_t span_ms = MAX(lane->until_ms - lane->from_ms, 1);

	return MARGIN +
	       (WIDTH - 2 * MARGIN) * (double)MIN(MAX(ms - lane->from_ms, 0), span_ms) / (double)span_ms;
}

static void
put_text(struct buf *out, double x, int y, const char *style, const char *text)
{
	buf_printf(out, "<text x=\"%.1f\" y=\"%d\" class=\"%s\">", x, y, style);
	html_escape(out, text);
	buf_puts(out, "</text>");
}

static void
put_shape(struct buf *out, const struct mark *mark, double x, double width)
{
	if (mark->track == TRACK_STOPS)
		buf_printf(out, "<path class=\"%s\" d=\"M%.1f 3%s\">", mark->style, x,
		           str_eq(mark->style, "stop") ? "h6l-6 12l-6 -12z" : "m-5 0h4v12h-4zm6 0h4v12h-4z");
	else
		buf_printf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"2\" width=\"%.1f\" height=\"%d\">",
		           mark->style, x, width, mark->track == TRACK_STEPS ? 19 : 9);
	buf_puts(out, "<title>");
	html_escape(out, mark->label);
	buf_puts(out, mark->track == TRACK_STOPS ? "</title></path>" : "</title></rect>");
}

/* Returns as much of the text as fits, or "" if that is too little to mean anything. */
static const char *
fitted(struct pool *pool, const char *text, double width)
{
	size_t len = (size_t)MAX(width / LETTER, 0);

	if (strlen(text) <= len)
		return text;
	while (len && (text[len - 1] & 0xc0) == 0x80)
		len--;
	return len < 5 ? "" : pool_printf(pool, "%.*s…", (int)len - 1, text);
}

static void
draw(struct pool *pool, struct lane *lane, const struct mark *mark)
{
	struct track *track = &lane->tracks[mark->track];
	double x = x_of(lane, mark->from_ms), width = MAX(x_of(lane, mark->until_ms) - x, 2);
	bool is_bar = mark->track == TRACK_STEPS, is_stop = mark->track == TRACK_STOPS;
	const char *label = fitted(pool, mark->label, is_bar ? width - 4 : WIDTH / 2);
	double label_width = (double)strlen(label) * LETTER, start = x + (is_bar ? 3 : is_stop ? 9 : 0);
	bool turns = !is_bar && start + label_width > WIDTH;
	double end = is_stop ? x - 9 : x + width;

	put_shape(&track->shapes, mark, x, width);
	/* Near the right edge, a label ends at its mark. */
	if (*label && (turns ? end - label_width : start) >= track->label_end) {
		put_text(&track->shapes, turns ? end : start,
		         is_bar    ? 16
		         : is_stop ? 13
		                   : 23,
		         turns                           ? "end"
		         : str_eq(mark->style, "action") ? "on-dark"
		                                         : "",
		         label);
		track->label_end = is_bar ? 0 : turns ? WIDTH : start + label_width;
	}
	buf_puts(&track->shapes, "\n");
}

/* The whole window's lane has no room for the words of a mark that a try's lane shows too. */
static void
draw_everywhere(struct picture *picture, const struct mark *mark)
{
	size_t low = 0;

	for (size_t high = picture->tries.len; low < high;) {
		size_t middle = (low + high) / 2;

		if (picture->tries.at[middle].until_ms < mark->from_ms)
			low = middle + 1;
		else
			high = middle;
	}

	struct track *track = &picture->whole.tracks[mark->track];
	double label_end = track->label_end;
	bool shown = false;

	for (; low < picture->tries.len && picture->tries.at[low].from_ms <= mark->until_ms; low++) {
		draw(&picture->pool, &picture->tries.at[low], mark);
		shown = true;
	}
	track->label_end = shown ? WIDTH : label_end;
	draw(&picture->pool, &picture->whole, mark);
	track->label_end = shown ? label_end : track->label_end;
}

static void
draw_step(struct pool *pool, struct lane *lane, const json_t *step, int64_t next_ms)
{
	int64_t at_ms = entry_time_ms(step, "at", 0), took_ms = entry_ms(step, "took_ms");
	bool done = entry_is(step, "result", "done");
	struct mark mark = { TRACK_STEPS, entry_flag(step, "rollback") ? "rollback" : "action",
		             entry_text(step, "step"), at_ms,
		             entry_is_unfinished(step) ? next_ms : at_ms + took_ms };

	/* A resume and the start of a rollback take no time. A wait is recorded as it ends. */
	if (!entry_is_unfinished(step) && !json_is_integer(json_object_get(step, "took_ms")))
		return;
	if (entry_is(step, "result", "passed") || entry_is(step, "result", "adopted")) {
		mark = (struct mark){ TRACK_STEPS, "gates", mark.label, at_ms - took_ms, at_ms };
	} else if (entry_is(step, "result", "stopped")) {
		mark = (struct mark){ TRACK_STEPS, "failed", pool_printf(pool, "%s: stopped", mark.label),
			              at_ms - took_ms, at_ms };
	} else if (!done) {
		mark.style = "failed";
		mark.label = pool_printf(pool, "%s: %s", mark.label, entry_text(step, "result"));
	}
	draw(pool, lane, &mark);
}

static void
draw_steps(struct pool *pool, struct lane *lane, const json_t *steps)
{
	EACH_ENTRY (step, steps)
		draw_step(pool, lane, step,
		          entry_time_ms(json_array_get(steps, step_index + 1), "at", lane->until_ms));
}

static void
add_try(struct picture *picture, const json_t *try)
{
	struct pool *pool = &picture->pool;
	const char *name = entry_text(try, "name"), *new = entry_text(try, "new");
	struct lane *lane = list_add(pool, &picture->tries);
	bool finished = entry_is(try, "result", "finished"), undone = entry_is(try, "result", "rolled-back");

	*lane = (struct lane){
		.name = *new && !str_eq(new, name) ? pool_printf(pool, "%s → %s", name, new) : name,
		.result = entry_text(try, "result"),
		.from_ms = entry_time_ms(try, "at", 0),
		.until_ms =
			entry_is_unfinished(try) ? picture->whole.until_ms : entry_time_ms(try, "until", 0),
	};
	draw_steps(pool, lane, json_object_get(try, "steps"));
	draw(pool, &picture->whole,
	     &(struct mark){ TRACK_STEPS,
	                     finished ? "action"
	                     : undone ? "rollback"
	                              : "failed",
	                     name, lane->from_ms, lane->until_ms });
}

/* `key` is the member that names each entry. */
static void
add_marks(struct picture *picture, const json_t *entries, struct mark kind, const char *key)
{
	struct mark last = { 0 };

	EACH_ENTRY (entry, entries) {
		struct mark mark = kind;

		mark.from_ms = entry_time_ms(entry, "at", 0);
		mark.until_ms = entry_time_ms(entry, "until", mark.from_ms);
		if (mark.track == TRACK_STOPS) {
			mark.label = pool_printf(&picture->pool, "%s %s", kind.label, entry_text(entry, key));
		} else if (json_is_integer(json_object_get(entry, "took_ms"))) {
			mark.label =
				pool_printf(&picture->pool, "%s%s %s", kind.label, entry_text(entry, key),
			                    units_duration(entry_ms(entry, "took_ms")).text);
		} else if (entry_flag(entry, "ongoing")) {
			mark.label = pool_printf(&picture->pool, "%s, still down", entry_text(entry, key));
		} else {
			mark.style = "unknown";
			mark.label = "downtime unknown";
		}
		/* A gap in the watch has an entry for every Service. */
		if (!str_eq(mark.label, last.label) || mark.from_ms != last.from_ms)
			draw_everywhere(picture, &mark);
		last = mark;
	}
}

/* This frees the lane's tracks. */
static void
put_lane(struct buf *out, struct pool *pool, struct lane *lane)
{
	const char *name = pool_printf(pool, "%s%s%s", fitted(pool, lane->name, WIDTH / 2),
	                               *lane->result ? ": " : "", fitted(pool, lane->result, WIDTH / 8));
	int height = 28;

	for (size_t i = 0; i < TRACK_COUNT; i++)
		height += lane->tracks[i].shapes.len ? track_heights[i] : 0;
	buf_printf(out, "<svg viewBox=\"0 0 %.0f %d\" role=\"img\"><title>", WIDTH, height);
	html_escape(out, name);
	buf_printf(out, "</title><path class=\"axis\" d=\"M0 5H%.0f\"/>", WIDTH);
	put_text(out, MARGIN, 20, "name", name);
	put_text(out, WIDTH - MARGIN, 20, "end",
	         pool_printf(pool, "%.8s to %.8s, %s", units_time(lane->from_ms).text + strlen("2026-06-14T"),
	                     units_time(lane->until_ms).text + strlen("2026-06-14T"),
	                     units_duration(MAX(lane->until_ms - lane->from_ms, 0)).text));
	for (int i = 0, y = 24; i < TRACK_COUNT; i++) {
		struct buf *shapes = &lane->tracks[i].shapes;

		if (!shapes->len)
			continue;
		buf_printf(out, "<g transform=\"translate(0 %d)\">\n%s</g>", y, shapes->at);
		y += track_heights[i];
		buf_fini(shapes);
	}
	buf_puts(out, "</svg>\n");
}

static void
put_legend(struct buf *out)
{
	static const struct mark marks[] = {
		{ TRACK_STEPS, "action", "action" },
		{ TRACK_STEPS, "gates", "wait for gates" },
		{ TRACK_STEPS, "rollback", "rollback" },
		{ TRACK_STEPS, "failed", "not done" },
		{ TRACK_STOPS, "stop", "stop" },
		{ TRACK_STOPS, "halt", "halt" },
		{ TRACK_SERVICES, "service", "Service down" },
		{ TRACK_PROBES, "probe", "probe down" },
		{ TRACK_SERVICES, "unknown", "unknown" },
	};
	double x = MARGIN;

	buf_printf(out,
	           "<svg class=\"legend\" viewBox=\"0 0 %.0f 24\" role=\"img\"><title>Legend</title>"
	           "<pattern id=\"hatch\" width=\"4\" height=\"4\" patternUnits=\"userSpaceOnUse\" "
	           "patternTransform=\"rotate(45)\"><rect class=\"stop\" width=\"1.5\" "
	           "height=\"4\"/></pattern>\n",
	           WIDTH);
	for (const struct mark *mark = marks; mark < marks + COUNT(marks); mark++) {
		put_shape(out, mark, mark->track == TRACK_STOPS ? x + 14 : x, 20);
		put_text(out, x + 25, 14, "", mark->label);
		x += 36 + (double)strlen(mark->label) * LETTER;
	}
	buf_puts(out, "</svg>\n");
}

void
picture_draw(struct buf *out, json_t *report)
{
	struct picture picture = { .whole = { "The whole window", "", entry_time_ms(report, "at", 0),
		                              entry_time_ms(report, "until", 0) } };

	EACH_ENTRY (try, json_object_get(report, "replacements")) {
		if (!entry_is(try, "result", "skipped"))
			add_try(&picture, try);
	}
	draw_steps(&picture.pool, &picture.whole, json_object_get(report, "actions"));
	add_marks(&picture, json_object_get(report, "stops"), (struct mark){ TRACK_STOPS, "stop", "STOP" },
	          "cause");
	add_marks(&picture, json_object_get(report, "halts"), (struct mark){ TRACK_STOPS, "halt", "halt" },
	          "by");
	add_marks(&picture, json_object_get(report, "downtime"),
	          (struct mark){ TRACK_SERVICES, "service", "" }, "service");
	add_marks(&picture, json_object_get(report, "outages"),
	          (struct mark){ TRACK_PROBES, "probe", "probe " }, "probe");
	buf_puts(out, "<p class=\"lead\">Each row has its own scale. "
	              "A gap is a wait for a person, or for gates that did not pass.</p>\n");
	put_legend(out);
	put_lane(out, &picture.pool, &picture.whole);
	EACH (lane, &picture.tries)
		put_lane(out, &picture.pool, lane);
	pool_fini(&picture.pool);
}
