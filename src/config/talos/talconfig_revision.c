#include "config/talos/talconfig_revision.h"

#include "base/str.h"

enum {
	MAX_STEPS = 500,
};

void
revision_fail(struct revision *revision, const char *format, ...)
{
	char cause[sizeof(revision->err->text)];
	va_list args;

	va_start(args, format);
	str_vformat(cause, sizeof(cause), format, args);
	va_end(args);
	if (!revision->failed)
		yaml_format(talconfig_block(revision->config->root,
		                            (size_t)(revision->model - revision->config->nodes.at)),
		            revision->err, "%s", cause);
	revision->failed = true;
}

void
revision_note(const struct revision *revision, struct names *notes, const char *format, ...)
{
	char note[sizeof(revision->err->text)];
	va_list args;

	va_start(args, format);
	str_vformat(note, sizeof(note), format, args);
	va_end(args);
	names_add_once(revision->pool, notes, note);
}

static const struct piece *
nodes_of(const struct outline *outline)
{
	const struct piece *nodes = piece_own(outline->root, "nodes");

	return nodes && nodes->kind == PIECE_LIST && !nodes->flow ? nodes : NULL;
}

bool
revision_begin(struct revision *revision, const struct talconfig *config, size_t index, struct splice *out,
               struct err *err)
{
	*revision = (struct revision){ config,
		                       config->pool,
		                       .hostname = config->nodes.at[index].hostname,
		                       .index = index,
		                       .model = &config->nodes.at[index],
		                       .splice = out,
		                       .err = err };
	for (const char *at = config->text; !revision->failed && (at = strchr(at, '\r')); at++) {
		if (at[1] != '\n')
			revision_fail(
				revision,
				"a line ends in a carriage return alone; save the file with LF or CRLF");
	}
	if (!outline_read(&revision->outline, config->pool, config->text) || !nodes_of(&revision->outline) ||
	    nodes_of(&revision->outline)->items.len != config->nodes.len ||
	    revision_block(revision)->kind != PIECE_MAP)
		revision_fail(revision, "only a list of nodes with one dash for each can be edited");
	return !revision->failed;
}

const struct piece *
revision_node(const struct revision *revision, size_t index)
{
	return nodes_of(&revision->outline)->items.at[index];
}

const struct piece *
revision_block(const struct revision *revision)
{
	return revision_node(revision, revision->index);
}

size_t
revision_block_end(const struct revision *revision, const struct piece *block)
{
	const struct outline *outline = &revision->outline;
	size_t end = outline_line_end(outline, block->end), dash = outline_column(outline, block->entry);

	for (const char *line = outline->text + end; (line = strchr(line, '\n'));) {
		size_t indent = strspn(++line, " ");
		/* A setting that is commented out at the margin has its indentation after the mark. */
		size_t inner = *line == '#' ? strspn(line + 1, " ") : indent;

		if (line[indent] == '\r' || line[indent] == '\n')
			continue;
		if (line[indent] != '#' || inner <= dash + (*line == '#'))
			break;
		end = outline_line_end(outline, (size_t)(line - outline->text));
	}
	return end;
}

bool
revision_is_set_apart(const struct revision *revision, const struct piece *block)
{
	const struct outline *outline = &revision->outline;

	for (size_t at = outline_line_start(outline, block->entry); at;) {
		at = outline_line_start(outline, at - 1);

		char first = outline->text[at + strspn(outline->text + at, " \r")];

		if (first != '#')
			return first == '\n';
	}
	return false;
}

void
revise(struct revision *revision, size_t start, size_t end, const char *added)
{
	const char *text = revision->outline.text;
	struct outline outline;

	if (revision->failed)
		return;
	text = pool_printf(revision->pool, "%.*s%s%s", (int)start, text, added, text + end);
	if (++revision->steps <= MAX_STEPS && outline_read(&outline, revision->pool, text) &&
	    nodes_of(&outline) && nodes_of(&outline)->items.len >= nodes_of(&revision->outline)->items.len)
		revision->outline = outline;
	else
		revision_fail(
			revision,
			"the block of %s is written in a way that pitwall cannot edit, such as with an alias "
			"in brackets; edit it by hand",
			revision->hostname);
}

/* In brackets, "key:" with lines below it becomes "key: {line, line}". */
static const char *
fitted(const struct revision *revision, const struct piece *parent, const char *text)
{
	size_t column =
		outline_column(&revision->outline, parent->items.len ? parent->items.at[0]->entry : 0);
	const char *out = "", *close = "";

	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		int len = (int)(end - text);

		if (parent->flow)
			out = pool_printf(revision->pool, "%s%.*s%s", out, len, text, *close ? ", " : " {");
		else
			out = pool_printf(revision->pool, "%s%.*s%s%*s", out, len, text,
			                  revision->outline.line_break, (int)column, "");
		close = parent->flow ? "}" : "";
		end += parent->flow ? strspn(end + 1, " ") : 0;
	}
	return pool_printf(revision->pool, "%s%s%s", out, text, close);
}

void
revision_append(struct revision *revision, const struct piece *parent, const char *text)
{
	const struct outline *outline = &revision->outline;
	const struct piece *last = parent->items.len ? parent->items.at[parent->items.len - 1] : NULL;
	size_t at = !last ? parent->end - 1 : parent->flow ? last->end : outline_line_end(outline, last->end);

	text = fitted(revision, parent, text);
	if (parent->flow || !last)
		revise(revision, at, at, pool_printf(revision->pool, "%s%s", last ? ", " : "", text));
	else
		revise(revision, at, at,
		       pool_printf(revision->pool, "%s%*s%s%s", outline->line_break,
		                   (int)outline_column(outline, last->entry), "", last->key ? "" : "- ",
		                   text));
}

void
revision_put(struct revision *revision, const struct piece *old, const char *text)
{
	if (old)
		revise(revision, old->entry, old->end, fitted(revision, old->parent, text));
	else
		revision_append(revision, revision_block(revision), text);
}

void
revision_drop(struct revision *revision, const struct piece *piece)
{
	const struct outline *outline = &revision->outline;

	while (piece->parent->items.len == 1 && piece->parent != revision_block(revision))
		piece = piece->parent;

	const struct piece *const *items = piece->parent->items.at;
	size_t i = 0, count = piece->parent->items.len;

	while (items[i] != piece)
		i++;
	if (i == 0)
		revise(revision, piece->entry, count > 1 ? items[1]->entry : piece->end, "");
	else if (piece->parent->flow)
		revise(revision, items[i - 1]->end, piece->end, "");
	else
		revise(revision, outline_line_end(outline, items[i - 1]->end),
		       outline_line_end(outline, piece->end), "");
}

/* A comment after the alias stays on its line. */
static void
move_anchor(struct revision *revision, const struct piece *alias)
{
	const struct outline *outline = &revision->outline;
	const char *text = outline_expand(outline, alias, true);
	size_t end = outline_line_end(outline, alias->end), first = strcspn(text, "\r\n");

	revise(revision, alias->start, end,
	       pool_printf(revision->pool, "%.*s%.*s%s", (int)first, text, (int)(end - alias->end),
	                   outline->text + alias->end, text + first));
}

void
revision_hand_over(struct revision *revision, bool (*moves)(const struct piece *anchored, void *arg),
                   void *arg)
{
	for (size_t i = 0; i < revision->outline.pieces.len && !revision->failed; i++) {
		const struct piece *alias = revision->outline.pieces.at[i], *block = revision_block(revision);

		if (!alias->target || !piece_within(alias->target, block) || piece_within(alias, block) ||
		    !moves(alias->target, arg))
			continue;
		if (alias->target == block)
			revision_fail(revision,
			              "other blocks merge the block of %s through the anchor &%s; give them "
			              "settings "
			              "of their own first",
			              revision->hostname, alias->anchor);
		else
			move_anchor(revision, alias);
	}
}

/* A dollar sign must not start a variable. */
const char *
revision_quote(const struct revision *revision, const char *text)
{
	struct buf out = { 0 };

	for (; *text; text++) {
		if ((unsigned char)*text < ' ')
			buf_printf(&out, "\\x%02x", *text);
		else
			buf_printf(&out, "%s%c",
			           strchr("\"\\", *text) ? "\\"
			           : *text == '$'        ? "$"
			                                 : "",
			           *text);
	}
	text = pool_printf(revision->pool, "\"%s\"", buf_text(&out));
	buf_fini(&out);
	return text;
}

bool
revision_same(const struct yaml *a, const struct yaml *b)
{
	if (!a || !b || a->kind != b->kind || a->items.len != b->items.len ||
	    (a->text && !str_eq(a->text, b->text)))
		return !a && !b;
	for (size_t i = 0; i < a->items.len; i++) {
		const struct yaml *one = &a->items.at[i], *other = &b->items.at[i];

		if ((one->key && !str_eq(one->key, other->key)) || !revision_same(one, other))
			return false;
	}
	return true;
}

static bool
same_but_for(const struct talconfig *a, const struct talconfig *b, const char *hostname)
{
	EACH (item, &a->raw->items) {
		if (!str_eq(item->key, "nodes") && item->kind != YAML_NULL &&
		    !revision_same(item, yaml_get(b->raw, item->key)))
			return false;
	}
	EACH (node, &a->nodes) {
		int index = talconfig_find(b, node->hostname);

		if (!str_eq(node->hostname, hostname) &&
		    (index < 0 || !revision_same(talconfig_block(a->raw, (size_t)(node - a->nodes.at)),
		                                 talconfig_block(b->raw, (size_t)index))))
			return false;
	}
	return true;
}

int
revision_prove(const struct talconfig *config, const char *hostname, const struct splice *splice,
               struct talconfig *after, struct err *err)
{
	*after = *config;
	if (talconfig_parse(after, splice_apply(config, splice), err) == 0 &&
	    same_but_for(config, after, hostname) && same_but_for(after, config, hostname))
		return 0;
	return err_set(err,
	               "%s: changing the block of %s would change more than that node, as an anchor in it "
	               "does when it is used elsewhere; edit it by hand",
	               config->path, hostname);
}

/* A splice of a block that stays covers all of that block, so that an undo can find its text again. */
int
revision_end(struct revision *revision, struct talconfig *after)
{
	const char *old = revision->config->text, *text = revision->outline.text;
	struct splice *splice = revision->splice;

	if (revision->failed)
		return -1;

	size_t old_end = strlen(old), end = strlen(text), at = 0;
	const struct piece *block = revision_block(revision);
	bool is_new = nodes_of(&revision->outline)->items.len > revision->config->nodes.len;
	size_t least = revision_block_end(revision, block);

	if (is_new)
		at = least - (end - old_end);
	else
		at = outline_line_start(&revision->outline, block->entry);
	while (end > least && old_end > at && old[old_end - 1] == text[end - 1]) {
		old_end--;
		end--;
	}
	for (; !strchr("\r\n", text[end]); end++)
		old_end++;
	if (!str_eq(old, text)) {
		splice->at = at;
		splice->removed = pool_strn(revision->pool, old + at, old_end - at);
		splice->added = pool_strn(revision->pool, text + at, end - at);
	}
	return revision_prove(revision->config, revision->hostname, splice, after, revision->err);
}
