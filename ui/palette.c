/* The `:` palette: VERB [ARGUMENT] [NODE]. */
#include "base/text.h"
#include "ui/draw.h"

/* Gives the verbs that match what is typed. Returns false past the last. */
static bool
palette_match(const struct model *model, int index, struct verb *verb)
{
	const char *typed = model->command + strspn(model->command, " ");
	size_t len = strcspn(typed, " ");

	for (size_t i = 0; index >= 0 && verb_at(i, verb); i++) {
		if (strncmp(verb->name, typed, len) == 0 && (!typed[len] || !verb->name[len]) && index-- == 0)
			return true;
	}
	return false;
}

void
palette_choose(struct model *model, int by)
{
	struct verb verb;

	if (palette_match(model, model->choice + by, &verb))
		model->choice += by;
}

static void
add_nodes(struct model *model, const char *filter, struct pool *pool, struct names *names)
{
	struct node_page *page = pool_alloc(pool, sizeof(*page));

	do {
		model->link.nodes(model->link.self, filter, page->first + page->count, page);
		for (size_t i = 0; i < page->count; i++)
			names_add(pool, names, page->rows[i].name);
	} while (page->count && page->first + page->count < page->total);
}

/* What the last word could become. */
static struct names
candidates(struct model *model, const char *word, struct pool *pool)
{
	struct names names = { 0 };
	const char *argument = model->command + strspn(model->command, " ");
	struct verb verb;

	if (word == argument) {
		for (int i = 0; palette_match(model, i, &verb); i++) {
			if (model->choice < 0 || model->choice == i)
				names_add(pool, &names, verb.name);
		}
	} else if (palette_match(model, 0, &verb)) {
		argument += strlen(verb.name);

		bool first = word == argument + strspn(argument, " ");

		if (verb.on_node ? !verb.argument || !first : first && str_starts(verb.argument, "NODE"))
			add_nodes(model, word, pool, &names);
	}
	return names;
}

void
palette_complete(struct model *model)
{
	char *space = strrchr(model->command, ' '), *word = space ? space + 1 : model->command;
	struct pool pool = { 0 };
	struct names names = candidates(model, word, &pool);
	const char *first = NULL;
	int common = 0;
	bool alone = true;

	EACH (name, &names) {
		if (!str_starts(*name, word))
			continue;
		if (!first) {
			first = *name;
			common = (int)strlen(first);
		}
		alone &= str_eq(first, *name);
		while (strncmp(first, *name, (size_t)common) != 0)
			common--;
	}
	if (first)
		str_format(word, sizeof(model->command) - (size_t)(word - model->command), "%.*s%s", common,
		           first, alone ? " " : "");
	model->choice = -1;
	pool_fini(&pool);
}

/* An argument takes as many words as its description has: "GATE DURATION" takes two, and "TEXT..." all. */
static size_t
argument_words(const struct verb *verb)
{
	size_t count = verb->argument ? 1 : 0;

	for (const char *at = verb->argument; at && *at; at++)
		count += *at == ' ';
	return count;
}

static int
parse(struct model *model, const struct names *words, struct request *request, struct err *err)
{
	struct verb verb;
	size_t node_at;

	if (verb_find(words->at[0], &verb, err) < 0)
		return -1;
	node_at = str_ends(verb.argument, "...") ? MAX(words->len, 2) : 1 + argument_words(&verb);
	if (words->len < node_at || words->len > node_at + (verb.on_node || verb.argument))
		return err_set(err, "usage: %s", draw_usage(&verb).text);
	str_set(request->verb, "%s", verb.name);
	for (size_t i = 1; i < node_at; i++)
		str_append(request->text, "%s%s", i > 1 ? " " : "", words->at[i]);
	if (verb.on_node)
		model_target(model, &request->node);
	if (words->len > node_at && !str_eq(words->at[node_at], request->node.name))
		request->node = verb_node(words->at[node_at]);
	if (verb.on_node && !verb.argument && !request->node.name[0])
		return err_set(err, "select or name a node to %s", verb.name);
	return 0;
}

void
palette_submit(struct model *model)
{
	struct request request = { .kind = REQUEST_VERB };
	struct pool pool = { 0 };
	struct names words = { 0 };
	struct err err;

	if (!field_fits(model, model->command))
		return;

	char *rest = text_cleaned(&pool, model->command);

	for (char *word; (word = strtok_r(rest, " ", &rest));)
		names_add(&pool, &words, word);
	if (model->choice >= 0 && !strchr(model->command, ' '))
		palette_complete(model);
	else if (words.len == 1 && tab_open(model, words.at[0]))
		model->prompt = words.len = 0;
	else if (words.len && parse(model, &words, &request, &err) < 0)
		model_notice(model, "%s", err.text);
	else
		model->prompt = 0;
	if (!model->prompt && words.len)
		model_request(model, &request);
	pool_fini(&pool);
}

struct line
draw_usage(const struct verb *verb)
{
	struct line usage = { 0 };

	str_set(usage.text, "%s%s%s%s", verb->name, verb->argument ? " " : "", str_or(verb->argument, ""),
	        verb->on_node ? " [NODE]" : "");
	return usage;
}

void
draw_palette(struct model *model, struct canvas *canvas, struct rect area)
{
	struct verb verb;
	struct rect box;
	struct pen pen;
	int count = 0, column = 0, first;

	for (; palette_match(model, count, &verb); count++)
		column = MAX(column, canvas_measure(canvas, draw_usage(&verb).text) + 2);
	if (!count || area.height < 3)
		return;
	/* A lone match has room for all its help. */
	box = rect_take_bottom(&area, MAX(count, 3) + 2);
	canvas_fill(canvas, box, ROLE_TEXT);
	canvas_box(canvas, box, ROLE_FOCUS);
	draw_title(canvas, box, ROLE_HEADING, "verbs");
	first = MAX(model->choice - (box.height - 3), 0);
	draw_more(canvas, box, first, count - first - (box.height - 2));
	pen = pen_in(canvas, rect_inset(box, 2, 1));
	for (int i = first; palette_match(model, i, &verb); i++) {
		pen_put(&pen, i == model->choice ? ROLE_SELECTED : ROLE_KEY, draw_usage(&verb).text);
		pen.x = pen.indent = column;
		(count == 1 ? pen_flow : pen_put)(&pen, ROLE_TEXT, verb.help);
		pen_break(&pen);
	}
}
