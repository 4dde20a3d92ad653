#include "config/talos/talconfig_outline.h"

#include <yaml.h>

#include "base/str.h"
#include "config/yaml.h"

/* YAML allows this character nowhere. */
#define STRUCK "\1"

struct reader {
	struct outline *outline;
	yaml_parser_t parser;
	yaml_event_t event;
	size_t seen; /* Comments before this offset are struck out. */
};

size_t
outline_line_start(const struct outline *outline, size_t at)
{
	while (at && outline->text[at - 1] != '\n')
		at--;
	return at;
}

size_t
outline_line_end(const struct outline *outline, size_t at)
{
	return at + strcspn(outline->text + at, "\r\n");
}

size_t
outline_column(const struct outline *outline, size_t at)
{
	return at - outline_line_start(outline, at);
}

const char *
outline_scalar(const struct outline *outline, const struct piece *piece)
{
	return pool_strn(outline->pool, outline->text + piece->body, piece->end - piece->body);
}

/* libyaml counts characters and not bytes, and takes a variable's braces for a mapping's. */
static const char *
masked(struct pool *pool, const char *text)
{
	char *mask = pool_str(pool, text);

	for (char *at = mask; *at; at++) {
		size_t len = str_starts(at, "${") ? strcspn(at, "}\n") : 0;

		if (len && at[len] == '}')
			memset(at, 'x', len + 1);
		if ((unsigned char)*at > 127)
			*at = 'x';
	}
	return mask;
}

/* A comment that Renovate acts on belongs to the value below it, and so goes where that goes. */
static void
strike_comments(struct reader *reader, size_t end)
{
	const struct outline *outline = reader->outline;

	for (size_t at = reader->seen; at < end; at++) {
		size_t len = outline->text[at] == '#' ? outline_line_end(outline, at) - at : 0;

		if (!str_starts(outline->text + at, "# renovate:"))
			memset(outline->bare + at, *STRUCK, len);
		at += len;
	}
	reader->seen = MAX(reader->seen, end);
}

static const struct piece *
anchored_before(const struct outline *outline, const char *anchor, size_t at)
{
	const struct piece *found = NULL;

	EACH (piece, &outline->pieces) {
		if ((*piece)->kind != PIECE_ALIAS && (*piece)->start < at && str_eq((*piece)->anchor, anchor))
			found = *piece;
	}
	return found;
}

static bool
advance(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) && reader->event.type != YAML_NO_EVENT;
}

static void
read_anchor(const struct outline *outline, struct piece *piece, const yaml_char_t *anchor)
{
	const char *mark = anchor ? strchr(outline->text + piece->start, '&') : NULL;

	if (!mark)
		return;
	piece->anchor = pool_str(outline->pool, (const char *)anchor);

	size_t at = (size_t)(mark - outline->text), len = 1 + strlen(piece->anchor);

	len += strspn(mark + len, " \t");
	memset(outline->bare + at, *STRUCK, len);
	piece->body = at + len;
}

static void
read_scalar(struct reader *reader, struct piece *piece)
{
	const char *text = reader->outline->text;

	strike_comments(reader, piece->body);
	/* A comment may follow the bar that opens a block of text. */
	if (text[piece->body] == '|' || text[piece->body] == '>')
		strike_comments(reader, outline_line_end(reader->outline, piece->body));
	while (piece->end > piece->body && strchr(" \t\r\n", text[piece->end - 1]))
		piece->end--;
	piece->end = MAX(piece->end, piece->body);
	reader->seen = MAX(reader->seen, piece->end);
}

static struct piece *read_piece(struct reader *reader, const struct piece *parent, const char *key,
                                int depth);

static size_t
dash_before(const struct outline *outline, size_t at)
{
	while (at && strchr(" \t\r\n" STRUCK, outline->bare[at - 1]))
		at--;
	return at - (at > 0);
}

static bool
read_items(struct reader *reader, struct piece *piece, int depth)
{
	const yaml_event_t *event = &reader->event;
	struct pool *pool = reader->outline->pool;

	while (advance(reader)) {
		struct piece *key = NULL, *item;
		const char *name = NULL;

		if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT) {
			piece->end = piece->flow ? MAX(event->end_mark.index, piece->end) : piece->end;
			return true;
		}
		if (piece->kind == PIECE_MAP) {
			name = event->type == YAML_SCALAR_EVENT
			               ? pool_str(pool, (const char *)event->data.scalar.value)
			               : "";
			if (!(key = read_piece(reader, piece, NULL, depth + 1)) || !advance(reader))
				break;
			key->is_key = true;
		}
		if (!(item = read_piece(reader, piece, name, depth + 1)))
			break;
		item->entry = key           ? key->start
		              : piece->flow ? item->start
		                            : dash_before(reader->outline, item->start);
		piece->end = item->end;
		*list_add(pool, &piece->items) = item;
	}
	return false;
}

static struct piece *
read_piece(struct reader *reader, const struct piece *parent, const char *key, int depth)
{
	struct outline *outline = reader->outline;
	const yaml_event_t *event = &reader->event;
	struct piece *piece = pool_alloc(outline->pool, sizeof(*piece));
	size_t start = event->start_mark.index;

	*piece = (struct piece){ .key = key,
		                 .field = key || !parent ? key : parent->field,
		                 .entry = start,
		                 .start = start,
		                 .body = start,
		                 .end = event->end_mark.index,
		                 .parent = parent };
	*list_add(outline->pool, &outline->pieces) = piece;
	switch (event->type) {
	case YAML_ALIAS_EVENT:
		piece->kind = PIECE_ALIAS;
		piece->anchor = pool_str(outline->pool, (const char *)event->data.alias.anchor);
		piece->target = anchored_before(outline, piece->anchor, start);
		read_scalar(reader, piece);
		return piece->target && !piece_within(piece, piece->target) ? piece : NULL;
	case YAML_SCALAR_EVENT:
		read_anchor(outline, piece, event->data.scalar.anchor);
		read_scalar(reader, piece);
		return piece;
	case YAML_SEQUENCE_START_EVENT:
		piece->kind = PIECE_LIST;
		piece->flow = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
		read_anchor(outline, piece, event->data.sequence_start.anchor);
		break;
	case YAML_MAPPING_START_EVENT:
		piece->kind = PIECE_MAP;
		piece->flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
		read_anchor(outline, piece, event->data.mapping_start.anchor);
		break;
	default:
		return NULL;
	}
	return depth <= YAML_MAX_DEPTH && read_items(reader, piece, depth) ? piece : NULL;
}

bool
outline_read(struct outline *outline, struct pool *pool, const char *text)
{
	struct reader reader = { outline };
	const char *mask = masked(pool, text);

	*outline = (struct outline){ pool, text, strstr(text, "\r\n") ? "\r\n" : "\n", pool_str(pool, text) };
	if (!yaml_parser_initialize(&reader.parser))
		return false;
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)mask, strlen(mask));
	while (!outline->root && advance(&reader)) {
		if (reader.event.type == YAML_MAPPING_START_EVENT &&
		    !(outline->root = read_piece(&reader, NULL, NULL, 1)))
			break;
	}
	strike_comments(&reader, strlen(text));
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return outline->root;
}

const struct piece *
piece_own(const struct piece *map, const char *key)
{
	const struct piece *found = NULL;

	for (size_t i = 0; map && i < map->items.len; i++)
		found = str_eq(map->items.at[i]->key, key) ? map->items.at[i] : found;
	return found;
}

const struct piece *
piece_get(const struct piece *map, const char *key)
{
	if (!map || map->target)
		return map ? piece_get(map->target, key) : NULL;

	const struct piece *found = piece_own(map, key);

	/* A merge may list several mappings. */
	for (size_t i = 0; map->kind == PIECE_LIST && !found && i < map->items.len; i++)
		found = piece_get(map->items.at[i], key);
	return found ? found : piece_get(piece_own(map, "<<"), key);
}

bool
piece_within(const struct piece *piece, const struct piece *outer)
{
	while (piece && piece != outer)
		piece = piece->parent;
	return piece;
}

/* Takes out what is struck, with the lines that only held that, and moves the later lines sideways. */
static const char *
tidy(const struct outline *outline, char *text, long shift)
{
	struct buf out = { 0 };
	size_t after_dash = 0;
	bool first = true;

	for (char *line; (line = strsep(&text, "\n")); first = false) {
		bool struck = strchr(line, *STRUCK);
		size_t len = 0;

		for (const char *at = line; *at; at++) {
			if (*at != *STRUCK && *at != '\r')
				line[len++] = *at;
		}
		while (struck && len && strchr(" \t", line[len - 1]))
			len--;
		line[len] = '\0';

		size_t indent = first ? 0 : strspn(line, " ");
		long column = first || !len ? 0 : MAX((long)indent + shift, 0);

		if (struck && !len)
			continue;
		if (after_dash)
			buf_printf(&out, "%*s", (int)MAX(column - (long)after_dash, 1), "");
		else if (!first)
			buf_printf(&out, "%s%*s", outline->line_break, (int)column, "");
		buf_puts(&out, line + indent);
		after_dash = struck && !first && str_eq(line + indent, "-") ? (size_t)column + 1 : 0;
	}

	const char *tidied = pool_str(outline->pool, buf_text(&out));

	buf_fini(&out);
	return tidied;
}

/* Returns how far the lines of an alias's target must move to hang under the alias. */
static long
shift_under(const struct outline *outline, const struct piece *alias)
{
	const struct piece *target = alias->target;
	size_t column = outline_column(outline, alias->entry) + 2;

	for (size_t at = outline_line_end(outline, target->body); at < target->end; at++) {
		if (!strchr(" \r\n" STRUCK, outline->bare[at]))
			return (long)column - (long)outline_column(outline, at);
	}
	return 0;
}

/* The anchors of `home` are not relied on, since that may be removed. */
static const char *
copy(const struct outline *outline, size_t from, size_t end, const struct piece *home, size_t to, long shift)
{
	struct buf out = { 0 };

	EACH (each, &outline->pieces) {
		const struct piece *alias = *each, *target = alias->target;

		if (!target || alias->start < from || alias->end > end ||
		    (!piece_within(target, home) && anchored_before(outline, alias->anchor, to) == target))
			continue;
		buf_add(&out, outline->bare + from, alias->start - from);
		buf_puts(&out, STRUCK);
		buf_puts(&out,
		         copy(outline, target->body, target->end, home, to, shift_under(outline, alias)));
		from = alias->end;
	}
	buf_add(&out, outline->bare + from, end - from);

	char *text = pool_str(outline->pool, buf_text(&out));

	buf_fini(&out);
	return tidy(outline, text, shift);
}

const char *
outline_copy(const struct outline *outline, const struct piece *piece, size_t to, size_t column)
{
	const char *text = copy(outline, piece->entry, piece->end, piece, to,
	                        (long)column - (long)outline_column(outline, piece->entry));
	size_t gap = *text == '-' ? strspn(text + 1, " \r\n") : 0;

	/* A dash that only had an anchor or a comment on its line takes up the first key. */
	if (gap > column + 2 && str_starts(text + 1, outline->line_break))
		return pool_printf(outline->pool, "-%s", text + 2 + strlen(outline->line_break) + column);
	return text;
}

const char *
outline_expand(const struct outline *outline, const struct piece *alias, bool moves)
{
	const struct piece *target = alias->target;

	if (!moves)
		return copy(outline, target->body, target->end, target, alias->start,
		            shift_under(outline, alias));
	return tidy(outline,
	            pool_strn(outline->pool, outline->text + target->start, target->end - target->start),
	            shift_under(outline, alias));
}
