/* From bytes to a tree. It is built from libyaml's events, so that a limit stops a bad file early. */
#include "config/yaml.h"

#include <yaml.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/str.h"

#define BINARY_TAG "tag:yaml.org,2002:binary"

struct anchor {
	const char *name;
	struct yaml node;
};

struct loader {
	yaml_parser_t parser;
	yaml_event_t event;
	const struct yaml_file *file;
	const char *input;
	size_t input_len;
	VEC(struct anchor) anchors;
	size_t nodes, bytes;
	struct err *err;
};

static int load_node(struct loader *loader, struct yaml *node, int depth);

static int
line_at(const struct loader *loader, size_t offset)
{
	int line = 1;

	for (size_t i = 0; i < MIN(offset, loader->input_len); i++)
		line += loader->input[i] == '\n';
	return line;
}

static int
fail_syntax(const struct loader *loader)
{
	const yaml_parser_t *parser = &loader->parser;
	const char *problem = str_or(parser->problem, "out of memory");
	const char *no_break =
		loader->input_len ? memmem(loader->input, loader->input_len, YAML_NO_BREAK, 2) : NULL;
	struct yaml position = { .file = loader->file };

	if (parser->error == YAML_READER_ERROR) {
		position.line = line_at(loader, parser->problem_offset);
		return yaml_fail(&position, loader->err, "%s; save the file as UTF-8 text", problem);
	}

	int line = (int)parser->problem_mark.line + 1;

	/* Text copied from a web page has these. They cannot be seen, and libyaml may trip a line later. */
	position.line = no_break ? line_at(loader, (size_t)(no_break - loader->input)) : 0;
	if (no_break && (position.line == line || position.line == line - 1))
		return yaml_fail(&position, loader->err, YAML_NO_BREAK_ADVICE);
	position.line = line;
	if (strstr(problem, "cannot start any token"))
		return yaml_fail(
			&position, loader->err,
			"not valid YAML: indent with spaces, not tabs, and quote a value that starts with "
			"@, %% or `");
	if (!parser->context)
		return yaml_fail(&position, loader->err, "not valid YAML: %s", problem);
	return yaml_fail(&position, loader->err, "not valid YAML: %s %s from line %zu", problem,
	                 parser->context, parser->context_mark.line + 1);
}

static int
advance(struct loader *loader)
{
	yaml_event_delete(&loader->event);
	return yaml_parser_parse(&loader->parser, &loader->event) ? 0 : fail_syntax(loader);
}

/* Counts a node, and all below it, against the limits. An error names `position`. */
static int
check_limits(struct loader *loader, const struct yaml *node, int depth, const struct yaml *position)
{
	loader->bytes += strlen(str_or(node->text, "")) + strlen(str_or(node->key, ""));
	if (depth > YAML_MAX_DEPTH)
		return yaml_fail(position, loader->err, "nested more than %d deep", YAML_MAX_DEPTH);
	if (++loader->nodes > YAML_MAX_NODES || loader->bytes > YAML_MAX_BYTES)
		return yaml_fail(position, loader->err,
		                 "more than %d values or %d MiB, with aliases expanded", YAML_MAX_NODES,
		                 YAML_MAX_BYTES >> 20);
	EACH (item, &node->items) {
		if (check_limits(loader, item, depth + 1, position) < 0)
			return -1;
	}
	return 0;
}

static int
load_alias(struct loader *loader, struct yaml *node, int depth)
{
	for (size_t i = loader->anchors.len; i--;) {
		const struct anchor *anchor = &loader->anchors.at[i];
		int line = node->line;

		if (str_eq(anchor->name, (const char *)loader->event.data.alias.anchor)) {
			*node = anchor->node;
			node->line = line;
			return check_limits(loader, node, depth, node);
		}
	}
	/* Not named, since it may be a password that starts with a star. */
	return yaml_fail(node, loader->err,
	                 "an alias of no earlier anchor; quote a value that starts with *");
}

static int
load_scalar(struct loader *loader, struct yaml *node)
{
	const char *text = (const char *)loader->event.data.scalar.value;
	const char *tag = (const char *)loader->event.data.scalar.tag;
	bool null = !*text || str_eq(text, "~") || str_eq_nocase(text, "null");

	if (strlen(text) != loader->event.data.scalar.length)
		return yaml_fail(node, loader->err, "text may not hold a NUL character");
	/* It would turn a key and its value into one text, or hide an indented key. */
	if (loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	    (str_starts(text, YAML_NO_BREAK) || strstr(text, ":" YAML_NO_BREAK)))
		return yaml_fail(node, loader->err, YAML_NO_BREAK_ADVICE);
	if (null && (loader->event.data.scalar.plain_implicit || str_eq(tag, YAML_NULL_TAG)))
		return 0;
	node->kind = YAML_TEXT;
	/* Python writes bytes with this tag, and Go's tools decode them wherever they expect text. */
	node->text = str_eq(tag, BINARY_TAG) ? encoding_unbase64(loader->file->pool, text)
	                                     : pool_str(loader->file->pool, text);
	return node->text ? 0 : yaml_fail(node, loader->err, "a !!binary value is not base64");
}

static int
load_list(struct loader *loader, struct yaml *list, int depth)
{
	while (advance(loader) == 0) {
		if (loader->event.type == YAML_SEQUENCE_END_EVENT)
			return 0;
		if (load_node(loader, list_add(loader->file->pool, &list->items), depth + 1) < 0)
			break;
	}
	return -1;
}

static struct yaml *
find_key(const struct yaml *map, const char *key)
{
	EACH (item, &map->items) {
		if (str_eq(item->key, key))
			return item;
	}
	return NULL;
}

static int
add_key(struct loader *loader, struct yaml *map, const struct yaml *item)
{
	if (map->items.len == YAML_MAX_KEYS)
		return yaml_fail(item, loader->err, "more than %d keys in one mapping", YAML_MAX_KEYS);
	*list_add(loader->file->pool, &map->items) = *item;
	return 0;
}

/* A mapping's own keys win over merged ones, and an earlier merge over a later one. */
static int
merge(struct loader *loader, struct yaml *map, const struct yaml *source)
{
	if (source->kind == YAML_TEXT)
		return yaml_fail(source, loader->err, "'<<' must be a mapping or a list of mappings");
	EACH (item, &source->items) {
		if (source->kind == YAML_LIST ? merge(loader, map, item) < 0
		                              : !find_key(map, item->key) && add_key(loader, map, item) < 0)
			return -1;
	}
	return 0;
}

static int
load_map(struct loader *loader, struct yaml *map, int depth)
{
	struct yaml merged = { .kind = YAML_LIST };

	while (advance(loader) == 0) {
		struct yaml key, value, *earlier;

		if (loader->event.type == YAML_MAPPING_END_EVENT)
			return merge(loader, map, &merged);
		if (load_node(loader, &key, depth + 1) < 0)
			break;
		if (key.kind != YAML_TEXT)
			return yaml_fail(&key, loader->err,
			                 "a key must be text; quote a value that starts with {");
		if (advance(loader) < 0 || load_node(loader, &value, depth + 1) < 0)
			break;
		value.key = key.text;
		value.line = key.line;
		if (str_eq(value.key, "<<"))
			*list_add(loader->file->pool, &merged.items) = value;
		else if ((earlier = find_key(map, value.key)) && loader->file->mode == YAML_STRICT)
			return yaml_fail(&value, loader->err, "duplicate key '%.80s', first on line %d",
			                 value.key, earlier->line);
		else if (earlier)
			*earlier = value;
		else if (add_key(loader, map, &value) < 0)
			break;
	}
	return -1;
}

/* Loads the node that the current event starts, and leaves the event that ends it. */
static int
load_node(struct loader *loader, struct yaml *node, int depth)
{
	const yaml_event_t *event = &loader->event;
	const yaml_char_t *anchor, *tag;

	*node = (struct yaml){ .file = loader->file, .line = (int)event->start_mark.line + 1 };
	switch (event->type) {
	case YAML_ALIAS_EVENT:
		return load_alias(loader, node, depth);
	case YAML_SEQUENCE_START_EVENT:
		node->kind = YAML_LIST;
		anchor = event->data.sequence_start.anchor;
		tag = event->data.sequence_start.tag;
		break;
	case YAML_MAPPING_START_EVENT:
		node->kind = YAML_MAP;
		anchor = event->data.mapping_start.anchor;
		tag = event->data.mapping_start.tag;
		break;
	default:
		anchor = event->data.scalar.anchor;
		tag = event->data.scalar.tag;
		if (load_scalar(loader, node) < 0)
			return -1;
	}

	const char *name = pool_str(loader->file->pool, (const char *)anchor);

	/* Dropping the tag would turn the shell line `! grep -q x` into its opposite. */
	if (tag && loader->file->mode == YAML_STRICT &&
	    (!str_starts((const char *)tag, "tag:yaml.org,2002:") || str_eq((const char *)tag, BINARY_TAG)))
		return yaml_fail(node, loader->err,
		                 "tags are not supported; quote a value that starts with !");
	if (check_limits(loader, node, depth, node) < 0 ||
	    (node->kind == YAML_LIST && load_list(loader, node, depth) < 0) ||
	    (node->kind == YAML_MAP && load_map(loader, node, depth) < 0))
		return -1;
	if (name && loader->anchors.len == YAML_MAX_KEYS)
		return yaml_fail(node, loader->err, "more than %d anchors", YAML_MAX_KEYS);
	if (name)
		*vec_add(&loader->anchors) = (struct anchor){ name, *node };
	return 0;
}

/* Empty documents do not count: a stray "---" is common. */
static int
load_stream(struct loader *loader, struct yaml *root)
{
	while (advance(loader) == 0) {
		struct yaml document;

		if (loader->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (loader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (advance(loader) < 0 || load_node(loader, &document, 1) < 0)
			break;
		if (document.kind == YAML_NULL)
			continue;
		if (loader->file->mode == YAML_DOCUMENTS) {
			*list_add(loader->file->pool, &root->items) = document;
			continue;
		}
		if (root->kind != YAML_NULL)
			return yaml_fail(&document, loader->err, "a second document; the file must hold one");
		*root = document;
		if (loader->file->mode == YAML_LENIENT)
			return 0;
	}
	return -1;
}

static const char *
directory_of(struct pool *pool, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *given = slash ? pool_strn(pool, path, (size_t)MAX(slash - path, 1)) : ".";
	char *absolute = realpath(given, NULL);
	const char *directory = absolute ? pool_str(pool, absolute) : given;

	free(absolute);
	return directory;
}

const struct yaml *
yaml_parse(struct pool *pool, const char *path, const char *bytes, size_t len, enum yaml_mode mode,
           struct err *err)
{
	struct yaml_file *file = pool_alloc(pool, sizeof(*file));
	struct yaml *root = pool_alloc(pool, sizeof(*root));
	struct loader loader = { .file = file, .input = bytes, .input_len = len, .err = err };
	int status;

	*file = (struct yaml_file){ pool, pool_str(pool, path), directory_of(pool, path), mode };
	*root = (struct yaml){ .file = file,
		               .kind = mode == YAML_DOCUMENTS ? YAML_LIST : YAML_NULL,
		               .line = 1 };
	if (len > YAML_MAX_BYTES) {
		status = yaml_fail(root, err, "the file is larger than %d MiB", YAML_MAX_BYTES >> 20);
	} else if (!yaml_parser_initialize(&loader.parser)) {
		status = yaml_fail(root, err, "out of memory");
	} else {
		yaml_parser_set_input_string(&loader.parser, (const unsigned char *)(len ? bytes : ""), len);
		status = load_stream(&loader, root);
		yaml_event_delete(&loader.event);
		yaml_parser_delete(&loader.parser);
	}
	vec_fini(&loader.anchors);
	return status < 0 ? NULL : root;
}

const struct yaml *
yaml_load(struct pool *pool, const char *path, enum yaml_mode mode, struct err *err)
{
	struct buf bytes = { 0 };
	const struct yaml *root = file_read(path, YAML_MAX_BYTES, &bytes, err)
	                                  ? NULL
	                                  : yaml_parse(pool, path, bytes.at, bytes.len, mode, err);

	buf_fini(&bytes);
	return root;
}
