/* A node's panes: what its gates say, laid over the plain facts. */
#include "core/panes.h"

#include "core/show/sheet.h"

enum {
	PANE_LINES = COUNT(((struct view_pane *)NULL)->lines)
};

static bool
is_named(const struct party *party, const char *name)
{
	return party && str_eq(party->target.name, name);
}

/* A fault in the cluster shows on every node, unless it has a place of its own on the screen. */
static bool
concerns(const struct sheet *sheet, enum pane pane, const struct reading *reading)
{
	const char *node = reading->why.node;

	if (!reading_in_pane(reading, sheet->party, pane))
		return false;
	return reading->party || is_named(sheet->party, node) ||
	       (!is_named(sheet->scene->old, node) && !is_named(sheet->scene->new, node));
}

static bool
is_trouble(enum state state)
{
	return state_is_worse(state, STATE_PASS);
}

static enum state
shown_state(const struct reading *reading)
{
	return reading->gate->advice && is_trouble(reading->state) ? STATE_WARN : reading->state;
}

static void
add_reading(struct lines *lines, const struct reading *reading)
{
	enum tone tone = is_trouble(reading->state) ? state_tone(shown_state(reading)) : TONE_DIM;

	lines_add(lines, tone, "%s: %s", reading->gate->name, reading->why.text);
}

/* The readings that concern one pane, by the place that they get in it. */
struct ranking {
	enum state state;
	const struct reading *worst; /* of those in trouble; it takes the summary */
	LIST(const struct reading *) troubles, warnings, notes;
};

static struct ranking
rank(const struct sheet *sheet, enum pane pane, const struct readings *readings)
{
	struct pool *pool = sheet->scene->pool;
	struct ranking ranking = { .state = STATE_SKIP };

	EACH (reading, readings) {
		/* The gate has judged this node too, and found its fault elsewhere. */
		if (!concerns(sheet, pane, reading)) {
			if (reading_in_pane(reading, sheet->party, pane) && ranking.state == STATE_SKIP)
				ranking.state = STATE_PASS;
			continue;
		}
		if (state_is_worse(shown_state(reading), ranking.state))
			ranking.state = shown_state(reading);
		if (reading->gate->advice && is_trouble(reading->state)) {
			*list_add(pool, &ranking.warnings) = reading;
		} else if (reading->gate->advice && reading->state == STATE_PASS) {
			*list_add(pool, &ranking.notes) = reading;
		} else if (is_trouble(reading->state)) {
			*list_add(pool, &ranking.troubles) = reading;
			if (!ranking.worst || state_is_worse(reading->state, ranking.worst->state))
				ranking.worst = reading;
		}
	}
	return ranking;
}

static void
arrange_lines(const struct sheet *sheet, const struct ranking *ranking, struct view_pane *out)
{
	struct lines lines = { .rows = out->lines, .room = PANE_LINES };
	const struct line *fact = sheet->lines.rows, *end = fact + lines_kept(&sheet->lines);

	EACH (reading, &ranking->troubles) {
		if (*reading != ranking->worst)
			add_reading(&lines, *reading);
	}
	for (; fact < end && fact->tone == TONE_BAD; fact++) {
		if (!ranking->worst || !str_eq(fact->text, ranking->worst->why.text))
			lines_add(&lines, fact->tone, "%s", fact->text);
	}
	EACH (reading, &ranking->warnings)
		add_reading(&lines, *reading);
	if (ranking->worst && !sheet->total && !(sheet->unknown && ranking->worst->state == STATE_UNKNOWN))
		lines_add(&lines, sheet->unknown ? TONE_WARN : TONE_PLAIN, "%s", sheet->summary);
	for (; fact < end; fact++)
		lines_add(&lines, fact->tone, "%s", fact->text);
	EACH (reading, &ranking->notes)
		add_reading(&lines, *reading);

	size_t total = lines.total + sheet->lines.total - lines_kept(&sheet->lines);

	out->line_count = lines_kept(&lines);
	if (total > PANE_LINES) {
		out->lines[PANE_LINES - 1] = (struct line){ .tone = TONE_DIM };
		str_set(out->lines[PANE_LINES - 1].text, "and %zu more", total - (PANE_LINES - 1));
	}
}

static void
pane_show(const struct scene *scene, const struct party *party, const struct readings *readings,
          enum pane pane, struct view_pane *out)
{
	struct line facts[PANE_LINES];
	struct sheet sheet = { .scene = scene,
		               .party = party,
		               .lines = { .rows = facts, .room = PANE_LINES } };
	struct ranking ranking = rank(&sheet, pane, readings);

	pane_writers[pane]->glance(&sheet);
	out->state = sheet.unknown && !is_trouble(ranking.state) ? STATE_UNKNOWN : ranking.state;
	if (sheet.done < sheet.total && state_is_worse(STATE_WAIT, out->state))
		out->state = STATE_WAIT;
	out->done = sheet.done;
	out->total = sheet.total;
	if (ranking.worst && sheet.total) /* a bar keeps its count beside it */
		clean_set(out->summary, "%s  %s", sheet.summary, ranking.worst->why.text);
	else
		clean_set(out->summary, "%s", ranking.worst ? ranking.worst->why.text : sheet.summary);
	arrange_lines(&sheet, &ranking, out);
}

void
panes_show(const struct scene *scene, const struct party *party, const struct readings *readings,
           struct view_node *out)
{
	memset(out, 0, sizeof(*out));
	clean_set(out->name, "%s", party->target.name);
	str_set(out->side, "%s", party_side_name(party));
	clean_set(out->address, "%s", str_or(party->target.address, ""));
	clean_set(out->status, "%s", party_status(scene, party));
	for (enum pane pane = 0; pane < PANE_CLUSTER; pane++)
		pane_show(scene, party, readings, pane, &out->panes[pane]);
}
