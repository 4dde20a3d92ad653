/* Taking a block out of the talconfig, and undoing a declaration. */
#include "base/str.h"
#include "config/talos/talconfig_revision.h"
#include "core/facts/identifiers.h"

const char *
splice_apply(const struct talconfig *config, const struct splice *splice)
{
	return pool_printf(config->pool, "%.*s%s%s", (int)splice->at, config->text, splice->added,
	                   config->text + splice->at + strlen(splice->removed));
}

static bool
always(const struct piece *anchored, void *arg)
{
	return true;
}

static bool
names_node(const struct revision *revision, const char *comment)
{
	return words_find(comment, host_name_short(revision->pool, revision->hostname));
}

/* A comment such as "# Workers" heads the blocks that follow too. */
static bool
is_heading(const struct revision *revision, const char *comment)
{
	static const char *const words[] = { "nodes",        "workers",       "planes",  "plane",
		                             "controlplane", "controlplanes", "masters", "controllers" };
	const struct talos_node *node = revision->model, *next = node + 1;
	bool plural = false;

	for (size_t i = 0; i < COUNT(words); i++)
		plural |= words_find(comment, words[i]) != NULL;
	return plural && revision->index + 1 < revision->config->nodes.len &&
	       next->control_plane == node->control_plane && !strpbrk(comment, "0123456789") &&
	       !names_node(revision, comment);
}

static bool
is_blank(const char *line)
{
	return line[strspn(line, " \r")] == '\n';
}

/* Returns the start of the comments that end right above a line. A block that is commented out is not one. */
static size_t
comments_above(const struct revision *revision, size_t line)
{
	const struct outline *outline = &revision->outline;
	size_t start = line;
	size_t least = revision->index
	                       ? revision_block_end(revision, revision_node(revision, revision->index - 1))
	                       : 0;

	for (size_t above; start && (above = outline_line_start(outline, start - 1)) > least; start = above) {
		const char *text = outline->text + above + strspn(outline->text + above, " ");

		if (*text != '#')
			break;
		if (str_starts(text + strspn(text, "# "), "- hostname:"))
			return line;
	}
	return start;
}

/* A comment that a blank line sets apart is the block's only if it names the node. */
static size_t
start_with_comments(const struct revision *revision, size_t own)
{
	const struct outline *outline = &revision->outline;
	size_t start = comments_above(revision, own), gap = outline_line_start(outline, start - 1);
	size_t farther = is_blank(outline->text + gap) ? comments_above(revision, gap) : gap;

	if (is_heading(revision, pool_strn(revision->pool, outline->text + start, own - start)))
		return own;
	return names_node(revision, pool_strn(revision->pool, outline->text + farther, gap - farther))
	               ? farther
	               : start;
}

/* The cut starts at the end of the line above. A blank line goes too, unless it still parts two blocks. */
static void
find_cut(const struct revision *revision, size_t *start, size_t *end)
{
	const struct outline *outline = &revision->outline;
	const struct piece *block = revision_block(revision);
	size_t top = start_with_comments(revision, outline_line_start(outline, block->entry));
	size_t above = outline_line_start(outline, top - 1);

	*end = revision_block_end(revision, block);

	const char *line = outline->text + above, *below = strchr(outline->text + *end, '\n');
	bool gap_below = below && is_blank(below + 1),
	     is_last = revision->index + 1 == revision->config->nodes.len;

	if (is_blank(line) && (gap_below || is_last))
		above = outline_line_start(outline, above - 1);
	else if (gap_below && !is_last && (!revision->index || line[strspn(line, " ")] == '#'))
		*end = outline_line_end(outline, (size_t)(below + 1 - outline->text));
	*start = outline_line_end(outline, above);
}

int
talconfig_remove(const struct talconfig *config, const char *hostname, struct splice *out, struct err *err)
{
	int index = talconfig_find(config, hostname);
	struct revision revision;
	struct talconfig after;
	size_t end;

	*out = (struct splice){ .removed = "", .added = "" };
	if (index < 0)
		return 0;
	if (!revision_begin(&revision, config, (size_t)index, out, err))
		return -1;
	if (revision.model->ips.len > 1)
		revision_fail(&revision, "the block %s serves %zu machines; edit it by hand",
		              revision.hostname, revision.model->ips.len);
	revision_hand_over(&revision, always, NULL);
	if (revision.failed)
		return -1;
	find_cut(&revision, &out->at, &end);

	const char *rest = revision.outline.text + end;

	/* A site that leaves talhelper ends with a list that is empty. */
	if (config->nodes.len == 1) {
		out->at = (size_t)(strchr(config->text + revision_block(&revision)->parent->entry, ':') + 1 -
		                   config->text);
		rest = pool_printf(config->pool, " []%s", rest);
	}

	const char *old = config->text + out->at;
	size_t len = strlen(rest), old_len = strlen(old);

	while (len && old_len && rest[len - 1] == old[old_len - 1]) {
		len--;
		old_len--;
	}
	for (; !strchr("\r\n", rest[len]); len++)
		old_len++;
	out->removed = pool_strn(config->pool, old, old_len);
	out->added = pool_strn(config->pool, rest, len);
	if (revision.steps)
		revision_note(&revision, &out->notes, "Its anchors move to where they are used next.");
	EACH (patch, &revision.model->patches) {
		if (!strstr(splice_apply(config, out), *patch))
			revision_note(&revision, &out->notes, "Nothing else uses %s: remove it too.", *patch);
	}
	return revision_prove(config, revision.hostname, out, &after, err);
}

int
talconfig_restore(const struct talconfig *config, const char *hostname, const struct splice *made,
                  struct splice *out, struct err *err)
{
	const char *at = strstr(config->text, made->added);
	int index = talconfig_find(config, hostname);
	struct talconfig after;

	*out = (struct splice){ .removed = "", .added = "" };
	if (!at && (*made->removed ? strstr(config->text, made->removed) != NULL : index < 0))
		return 0;
	if (at && index >= 0) {
		*out = (struct splice){ (size_t)(at - config->text), made->added, made->removed };
		if (revision_prove(config, config->nodes.at[index].hostname, out, &after, err) == 0)
			return 0;
	}
	return err_set(err, "%s: the block of %s has been edited since; %s by hand", config->path, hostname,
	               *made->removed ? "restore it" : "remove it");
}
