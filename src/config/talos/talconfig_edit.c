#include "config/talos/talconfig_edit.h"

#include <fnmatch.h>

#include "base/str.h"

/* Whole lines of a text, as offsets. The end lies before the last one's line break. */
struct span {
	size_t start, end;
	size_t indent; /* of the first line */
};

static size_t
line_start(const char *text, int line)
{
	const char *at = text;

	while (--line > 0 && strchr(at, '\n'))
		at = strchr(at, '\n') + 1;
	return (size_t)(at - text);
}

static const char *
line_break(const char *text)
{
	return strstr(text, "\r\n") ? "\r\n" : "\n";
}

/* The line at `start`, and all that hangs under its column. Comments after the last value are not its own. */
static struct span
span_at(const char *text, size_t start, size_t column, bool is_key)
{
	struct span span = { start, start + strcspn(text + start, "\r\n"), strspn(text + start, " ") };

	for (const char *line = text + start; (line = strchr(line, '\n')) && *++line;) {
		size_t indent = strspn(line, " ");
		char first = line[strspn(line, " \t\r")];

		if (!first || first == '\n' || first == '#')
			continue;
		if (indent < column || (indent == column && !(is_key && first == '-')))
			break;
		span.end = (size_t)(line - text) + strcspn(line, "\r\n");
	}
	return span;
}

static int
find_block(const struct talconfig *config, size_t index, struct span *span, struct err *err)
{
	const struct yaml *block = talconfig_block(config->root, index);
	const char *text = config->text;

	/* The dash may stand on a line of its own. */
	for (int line = block->line; line > yaml_get(config->root, "nodes")->line; line--) {
		size_t start = line_start(text, line), indent = strspn(text + start, " ");

		if (text[start + indent] == '-') {
			*span = span_at(text, start, indent, false);
			return 0;
		}
	}
	return yaml_fail(block, err, "only a list of nodes with one dash for each can be edited");
}

const char *
splice_apply(const struct talconfig *config, const struct splice *splice)
{
	return pool_printf(config->pool, "%.*s%s%s", (int)splice->at, config->text, splice->added,
	                   config->text + splice->at + strlen(splice->removed));
}

static bool
same_but_for(const struct talconfig *a, const struct talconfig *b, const char *hostname)
{
	EACH (item, &a->raw->items) {
		if (!str_eq(item->key, "nodes") && item->kind != YAML_NULL &&
		    !scaffold_same(item, yaml_get(b->raw, item->key)))
			return false;
	}
	EACH (node, &a->nodes) {
		int index = talconfig_find(b, node->hostname);

		if (!str_eq(node->hostname, hostname) &&
		    (index < 0 || !scaffold_same(talconfig_block(a->raw, (size_t)(node - a->nodes.at)),
		                                 talconfig_block(b->raw, (size_t)index))))
			return false;
	}
	return true;
}

/* Gives the talconfig as it would be, if the splice changes this node alone. */
static int
prove(const struct talconfig *config, const char *hostname, const struct splice *splice,
      struct talconfig *after, struct err *err)
{
	const char *text = splice_apply(config, splice);
	const struct talconfig before = *config;

	*after = before;
	if (talconfig_parse(after, text, err) == 0 && same_but_for(&before, after, hostname) &&
	    same_but_for(after, &before, hostname))
		return 0;
	return err_set(err,
	               "%s: changing the block of %s would change more than that node, as an anchor in it "
	               "does when it is used elsewhere; edit it by hand",
	               before.path, hostname);
}

/* Each line of `lines` after a line break, at a column. */
static const char *
indented(const struct talconfig *config, const char *lines, size_t column)
{
	const char *text = "";

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		text = pool_printf(config->pool, "%s%s%*s%.*s", text, line_break(config->text), (int)column,
		                   "", (int)(end - lines), lines);
	return text;
}

static bool
follows_blank(const char *text, size_t start)
{
	size_t len = strlen(line_break(text));

	return start > len && text[start - 1] == '\n' && text[start - len - 1] == '\n';
}

static int
add_block(const struct talconfig *config, const struct pairs *values, struct splice *out, struct err *err)
{
	const char *eol = line_break(config->text);
	struct span last;

	if (!config->nodes.len)
		return err_set(err, "%s lists no node to follow", config->path);
	if (find_block(config, config->nodes.len - 1, &last, err) < 0)
		return -1;

	char *block = pool_str(
		config->pool, indented(config, scaffold_block(config, values, &out->notes), last.indent + 2));

	block[strlen(eol) + last.indent] = '-';
	out->at = last.end;
	out->added =
		pool_printf(config->pool, "%s%s", follows_blank(config->text, last.start) ? eol : "", block);
	return 0;
}

/* An existing block, as it changes step by step. */
struct revision {
	struct talconfig config;
	const char *hostname;
	size_t index;
	struct err *err;
};

static int
revise(struct revision *revision, size_t start, size_t end, const char *added)
{
	struct talconfig *config = &revision->config;
	struct splice splice = { start, pool_strn(config->pool, config->text + start, end - start), added };

	return prove(config, revision->hostname, &splice, config, revision->err);
}

static struct span
block_span(const struct revision *revision)
{
	struct span span = { 0 };

	find_block(&revision->config, revision->index, &span, revision->err);
	return span;
}

/* Where the node's line starts, if it is written in the block and not merged or inherited; else 0. */
static size_t
own_line(const struct revision *revision, const struct yaml *node)
{
	struct span block = block_span(revision);
	size_t start = node ? line_start(revision->config.text, node->line) : 0;

	return start >= block.start && start < block.end ? start : 0;
}

static int
replace_word(struct revision *revision, const struct yaml *node, const char *old, const char *successor)
{
	const char *text = revision->config.text;
	size_t start = own_line(revision, node);
	const char *line = pool_strn(revision->config.pool, text + start, strcspn(text + start, "\r\n"));
	const char *key = strstr(line, node->key), *at = key ? strstr(key + strlen(node->key), old) : NULL;
	const char *comment = strstr(line, " #");

	if (!start || !at || (comment && comment < at))
		return yaml_fail(node, revision->err,
		                 "%s of %s comes from an alias, a default or a variable; edit it by hand",
		                 node->key, revision->hostname);
	start += (size_t)(at - line);

	bool quoted = at[-1] == '"' || at[-1] == '\'', part = !str_eq(old, node->text);

	return revise(revision, start - (quoted && !part), start + strlen(old) + (quoted && !part),
	              part ? successor : scaffold_quote(revision->config.pool, successor));
}

/* The column of the block's keys. */
static size_t
key_column(const struct revision *revision)
{
	const struct yaml *hostname =
		yaml_get(talconfig_block(revision->config.root, revision->index), "hostname");

	return strspn(revision->config.text + line_start(revision->config.text, hostname->line), " -");
}

/* Puts `lines` in the place of a key of the block, or at the block's end if it does not write that key. */
static int
replace_key(struct revision *revision, const struct yaml *old, const char *lines)
{
	const char *text = revision->config.text;
	size_t start = own_line(revision, old), column = key_column(revision), end = block_span(revision).end;
	const char *added = indented(&revision->config, lines, column);

	if (!start)
		return revise(revision, end, end, added);
	return revise(revision, start + column, span_at(text, start, column, true).end,
	              added + strspn(added, "\r\n "));
}

static bool
same_disk(const struct pairs *a, const struct pairs *b)
{
	EACH (pair, a) {
		if (!str_eq(pair->value, pairs_get(b, pair->key)))
			return false;
	}
	return a->len == b->len;
}

static int
revise_disk(struct revision *revision, const struct pairs *disk)
{
	struct talconfig *config = &revision->config;
	const struct yaml *block = talconfig_block(config->root, revision->index);
	const struct yaml *selector = yaml_get(block, "installDiskSelector"),
			  *device = yaml_get(block, "installDisk");
	const struct yaml *word = selector                  ? yaml_get(selector, disk->at[0].key)
	                          : pairs_get(disk, "path") ? device
	                                                    : NULL;
	const struct pairs *old = &config->nodes.at[revision->index].disk;

	if (same_disk(old, disk))
		return 0;
	if (word && word->text && own_line(revision, word) && old->len == 1 && disk->len == 1
	            ? replace_word(revision, word, word->text, disk->at[0].value) < 0
	            : replace_key(revision, selector ? selector : device, scaffold_disk(config->pool, disk)) <
	                      0)
		return -1;
	if (!same_disk(&config->nodes.at[revision->index].disk, disk))
		return yaml_fail(block, revision->err,
		                 "%s inherits a disk selector, which wins over a device; select its disk",
		                 revision->hostname);
	return 0;
}

static const struct yaml *
find_text(const struct yaml *tree, const char *text)
{
	const struct yaml *found = str_eq(tree->text, text) && tree->key ? tree : NULL;

	for (size_t i = 0; !found && i < tree->items.len; i++)
		found = find_text(&tree->items.at[i], text);
	return found;
}

static int
revise_mac(struct revision *revision, const char *mac)
{
	const struct names *macs = &revision->config.nodes.at[revision->index].macs;
	const struct yaml *links = talconfig_setting(&revision->config, revision->index, "networkInterfaces");

	EACH (pattern, macs) {
		if (fnmatch(*pattern, mac, FNM_CASEFOLD) == 0)
			return 0;
	}
	if (macs->len > 1)
		return yaml_fail(links, revision->err, "%s has %zu MACs; edit them by hand",
		                 revision->hostname, macs->len);
	return macs->len ? replace_word(revision, find_text(links, macs->at[0]), macs->at[0], mac) : 0;
}

static int
revise_schematic(struct revision *revision, const char *schematic)
{
	const char *old = revision->config.nodes.at[revision->index].schematic;

	if (!schematic || !old || str_eq(old, schematic))
		return 0;
	return replace_word(revision, talconfig_setting(&revision->config, revision->index, "talosImageURL"),
	                    old, schematic);
}

static int
revise_patches(struct revision *revision, const char *path)
{
	const struct talconfig *config = &revision->config;
	const char *text = config->text, *name = scaffold_patch(config, path);
	const struct yaml *patches = yaml_get(talconfig_block(config->root, revision->index), "patches");
	const char *item = pool_printf(config->pool, "- %s\n", scaffold_quote(config->pool, name));

	EACH (patch, &config->nodes.at[revision->index].patches) {
		if (str_eq(*patch, name + 1) || (str_starts(name, "@./") && str_eq(*patch, name + 3)))
			return 0;
	}
	if (!patches || (!patches->items.len && own_line(revision, patches)))
		return replace_key(revision, patches, pool_printf(config->pool, "patches:\n  %s", item));

	size_t first = own_line(revision, patches->items.at), column = strspn(text + first, " ");

	if (!first || patches->items.at[0].line == patches->line || text[first + column] != '-')
		return yaml_fail(patches, revision->err, "add %s to the patches of %s by hand", name,
		                 revision->hostname);

	size_t end = span_at(text, own_line(revision, patches), key_column(revision), true).end;

	return revise(revision, end, end, indented(config, item, column));
}

static int
find_single(const struct talconfig *config, size_t index, struct span *span, struct err *err)
{
	const struct talos_node *node = &config->nodes.at[index];

	if (node->ips.len > 1)
		return yaml_fail(talconfig_block(config->root, index), err,
		                 "the block %s serves %zu machines; edit it by hand", node->hostname,
		                 node->ips.len);
	return find_block(config, index, span, err);
}

static int
update_block(const struct talconfig *config, size_t index, const struct pairs *values, struct splice *out,
             struct err *err)
{
	struct revision revision = { *config, config->nodes.at[index].hostname, index, err };
	struct pairs disk = scaffold_selector(config->pool, values);
	struct span before, after;

	if (revise_disk(&revision, &disk) < 0 || revise_mac(&revision, pairs_get(values, "mac")) < 0 ||
	    revise_schematic(&revision, pairs_get(values, "schematic")) < 0)
		return -1;
	EACH (value, values) {
		if (str_eq(value->key, "patch") && revise_patches(&revision, value->value) < 0)
			return -1;
	}
	if (str_eq(revision.config.text, config->text))
		return 0;
	if (find_single(config, index, &before, err) < 0 ||
	    find_block(&revision.config, index, &after, err) < 0)
		return -1;
	out->at = before.start;
	out->removed = pool_strn(config->pool, config->text + before.start, before.end - before.start);
	out->added = pool_strn(config->pool, revision.config.text + after.start, after.end - after.start);
	return 0;
}

int
talconfig_declare(const struct talconfig *config, const struct pairs *values, struct splice *out,
                  struct err *err)
{
	const char *hostname = pairs_get(values, "hostname");
	int index = talconfig_find(config, hostname);
	struct talconfig after;

	*out = (struct splice){ .removed = "", .added = "" };
	if (index < 0 ? add_block(config, values, out, err)
	              : update_block(config, (size_t)index, values, out, err))
		return -1;
	return prove(config, hostname, out, &after, err);
}

int
talconfig_remove(const struct talconfig *config, const char *hostname, struct splice *out, struct err *err)
{
	int index = talconfig_find(config, hostname);
	size_t len = strlen(line_break(config->text));
	struct talconfig after;
	struct span span;

	*out = (struct splice){ .removed = "", .added = "" };
	if (index < 0)
		return 0;
	if (find_single(config, (size_t)index, &span, err) < 0)
		return -1;
	out->at = span.start - (follows_blank(config->text, span.start) ? 2 * len : len);
	out->removed = pool_strn(config->pool, config->text + out->at, span.end - out->at);
	EACH (patch, &config->nodes.at[index].patches) {
		const char *rest = splice_apply(config, out);

		if (!strstr(rest, *patch))
			names_add(config->pool, &out->notes,
			          pool_printf(config->pool, "Nothing else uses %s: remove it too.", *patch));
	}
	return prove(config, hostname, out, &after, err);
}

int
talconfig_restore(const struct talconfig *config, const char *hostname, const struct splice *made,
                  struct splice *out, struct err *err)
{
	const char *at = strstr(config->text, made->added);
	struct talconfig after;

	*out = (struct splice){ .removed = "", .added = "" };
	if (!at && (*made->removed ? strstr(config->text, made->removed) != NULL
	                           : talconfig_find(config, hostname) < 0))
		return 0;
	if (at) {
		*out = (struct splice){ (size_t)(at - config->text), made->added, made->removed };
		if (prove(config, hostname, out, &after, err) == 0)
			return 0;
	}
	return err_set(err, "%s: the block of %s has been edited since; %s by hand", config->path, hostname,
	               *made->removed ? "restore it" : "remove it");
}
