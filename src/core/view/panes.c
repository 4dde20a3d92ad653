/* A node's panes: what its gates say, laid over the plain facts. */
#include "core/view/panes.h"

#include "base/str.h"

enum {
	PANE_LINES = COUNT(((struct view_pane *)NULL)->lines)
};

const struct pane_writer *const pane_writers[PANE_CLUSTER + 1] = {
	[PANE_IDENTITY] = &pane_identity, [PANE_SERVICE] = &pane_service, [PANE_ETCD] = &pane_etcd,
	[PANE_STORAGE] = &pane_storage,   [PANE_PODS] = &pane_pods,       [PANE_CLUSTER] = &pane_cluster,
};

static bool
is_named(const struct machine *machine, const char *name)
{
	return machine && str_eq(machine->target.name, name);
}

/* A fault in etcd shows on every node, unless it has a place of its own on the screen. */
static bool
concerns(const struct pane_content *content, enum pane pane, const struct gate_result *result)
{
	const char *node = result->why.node;

	if (!result_in_pane(result, content->machine, pane))
		return false;
	if (result->machine || is_named(content->machine, node))
		return true;
	if (pane_is_local(pane))
		return result->verdict == UNKNOWN || !state_is_worse(result->state, STATE_PASS);
	return !is_named(content->context->old, node) && !is_named(content->context->successor, node);
}

static bool
is_trouble(enum state state)
{
	return state_is_worse(state, STATE_PASS);
}

enum state
result_pane_state(const struct gate_result *result)
{
	if (!result->gate->hypothetical || !is_trouble(result->state))
		return result->state;
	return result->why.is_churn && result->verdict == DOUBTFUL ? STATE_PASS : STATE_WARN;
}

static void
add_result(struct lines *lines, const struct gate_result *result)
{
	enum tone tone =
		is_trouble(result_pane_state(result)) ? state_tone(result_pane_state(result)) : TONE_DIM;

	lines_add(lines, tone, "%s: %s", result->gate->name, result->why.text);
}

/* A ranking sorts the results that concern one pane by the place that they get in it. */
struct ranking {
	enum state state;
	const struct gate_result *worst; /* The worst of the troubles takes the summary. */
	LIST(const struct gate_result *) troubles, warnings, notes;
};

static struct ranking
rank(const struct pane_content *content, enum pane pane, const struct gate_results *results)
{
	struct pool *pool = content->context->pool;
	struct ranking ranking = { .state = STATE_SKIP };

	EACH (result, results) {
		/* The gate has checked this node too, and found its fault elsewhere. */
		if (!concerns(content, pane, result)) {
			if (result_in_pane(result, content->machine, pane) && ranking.state == STATE_SKIP)
				ranking.state = STATE_PASS;
			continue;
		}
		if (state_is_worse(result_pane_state(result), ranking.state))
			ranking.state = result_pane_state(result);
		if (result->gate->hypothetical && result_pane_state(result) == STATE_WARN) {
			*list_add(pool, &ranking.warnings) = result;
		} else if (result->gate->hypothetical && result_pane_state(result) == STATE_PASS) {
			*list_add(pool, &ranking.notes) = result;
		} else if (is_trouble(result->state)) {
			*list_add(pool, &ranking.troubles) = result;
			if (!ranking.worst || state_is_worse(result->state, ranking.worst->state))
				ranking.worst = result;
		}
	}
	return ranking;
}

static void
arrange_lines(const struct pane_content *content, const struct ranking *ranking, struct view_pane *out)
{
	struct lines lines = { .rows = out->lines, .room = PANE_LINES };
	const struct line *fact = content->lines.rows, *end = fact + lines_kept(&content->lines);

	for (size_t i = 0; ranking->worst && ranking->worst->machine && i < ranking->worst->why.others.len;
	     i++)
		lines_add(&lines, state_tone(ranking->worst->state), "also %s",
		          ranking->worst->why.others.at[i]);
	EACH (result, &ranking->troubles) {
		if (*result != ranking->worst && !str_eq((*result)->why.text, ranking->worst->why.text))
			add_result(&lines, *result);
	}
	for (; fact < end && fact->tone == TONE_BAD; fact++) {
		if (!ranking->worst || !str_eq(fact->text, ranking->worst->why.text))
			lines_add(&lines, fact->tone, "%s", fact->text);
	}
	EACH (result, &ranking->warnings)
		add_result(&lines, *result);
	if (ranking->worst && !content->total &&
	    !(content->unknown && ranking->worst->state == STATE_UNKNOWN))
		lines_add(&lines, content->unknown ? TONE_WARN : TONE_PLAIN, "%s", content->summary);
	for (; fact < end; fact++)
		lines_add(&lines, fact->tone, "%s", fact->text);
	EACH (result, &ranking->notes)
		add_result(&lines, *result);

	size_t total = lines.total + content->lines.total - lines_kept(&content->lines);

	out->line_count = lines_kept(&lines);
	if (total > PANE_LINES) {
		out->lines[PANE_LINES - 1] = (struct line){ .tone = TONE_DIM };
		str_set(out->lines[PANE_LINES - 1].text, "and %zu more", total - (PANE_LINES - 1));
	}
}

static void
pane_show(const struct context *context, const struct machine *machine, const struct gate_results *results,
          enum pane pane, struct view_pane *out)
{
	struct line facts[PANE_LINES];
	struct pane_content content = { .context = context,
		                        .machine = machine,
		                        .lines = { .rows = facts, .room = PANE_LINES } };
	struct ranking ranking = rank(&content, pane, results);

	pane_writers[pane]->overview(&content);
	out->state = content.unknown && !is_trouble(ranking.state) ? STATE_UNKNOWN : ranking.state;
	if (content.warns && !is_trouble(out->state))
		out->state = STATE_WARN;
	/* Its gates pass because it is meant to be off, which says nothing good of the machine. */
	if (pane != PANE_ETCD && out->state == STATE_PASS && machine_power(context, machine) == ANSWER_NO)
		out->state = STATE_SKIP;
	if (content.done < content.total && state_is_worse(STATE_WAIT, out->state))
		out->state = STATE_WAIT;
	out->done = content.done;
	out->total = content.total;
	if (ranking.worst && content.total) /* A bar keeps its count beside it. */
		clean_set(out->summary, "%s  %s", content.summary, ranking.worst->why.text);
	else
		clean_set(out->summary, "%s", ranking.worst ? ranking.worst->why.text : content.summary);
	arrange_lines(&content, &ranking, out);
}

void
panes_show(const struct context *context, const struct machine *machine, const struct gate_results *results,
           struct view_node *out)
{
	memset(out, 0, sizeof(*out));
	clean_set(out->name, "%s", machine->target.name);
	str_set(out->side, "%s", side_name(machine->target.id.side));
	clean_set(out->address, "%s", str_or(machine->target.address, ""));
	clean_set(out->status, "%s", machine_status(context, machine));
	for (enum pane pane = 0; pane < PANE_CLUSTER; pane++) {
		struct view_pane *shown = &out->panes[pane];

		pane_show(context, machine, results, pane, shown);
		/* One host that cannot be read leaves several panes with the same error. */
		for (enum pane above = 0; above < pane && is_trouble(shown->state); above++) {
			if (str_eq(out->panes[above].summary, shown->summary))
				str_set(shown->summary, "same as %s", pane_names[above]);
		}
	}
}
