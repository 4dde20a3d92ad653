/* A machine's block is a copy of its model's, or its own from before, in which its identity is replaced. */
#include "base/ip.h"
#include "base/str.h"
#include "config/talos/talconfig_revision.h"
#include "core/facts/identifiers.h"

struct scaffold {
	struct revision revision;
	const struct pairs *values;
	size_t model; /* This is the model's place in the talconfig before the edit. */
	bool is_new, control_plane, changes_role;
	struct pairs disk; /* It is empty where the model's selector stays. */
	struct names patches;
};

static const char *
value_of(const struct scaffold *scaffold, const char *key)
{
	return pairs_get(scaffold->values, key);
}

static void
add_change(struct revision *revision, struct change change)
{
	if (change.from && change.to && !str_eq(change.from, change.to))
		*list_add(revision->pool, &revision->changes) = change;
}

static const char *
link_name(struct pool *pool, const char *mac)
{
	const char *name = "enx";

	for (char *rest = str_lower(pool_str(pool, mac)), *byte; (byte = strsep(&rest, ":"));)
		name = pool_printf(pool, "%s%s", name, byte);
	return name;
}

static void
plan_identifier(struct scaffold *scaffold, const struct talos_identifier *old)
{
	struct revision *revision = &scaffold->revision;
	struct pool *pool = revision->pool;
	const char *derived = value_of(scaffold, pool_printf(pool, "derived.%s", old->written));
	const char *to =
		str_or(derived, value_of(scaffold, pool_printf(pool, "substitute.%s", old->written)));
	bool is_path = str_eq(old->field, "path");

	add_change(revision, (struct change){ old->value, to, is_path ? NULL : old->field,
	                                      .yields = old->kind == TALOS_ADDRESS });
	if (to && old->kind == TALOS_MAC)
		add_change(revision, (struct change){ link_name(pool, old->value), link_name(pool, to) });
	if (derived)
		revision_note(
			revision, &revision->splice->notes,
			"Its address in %s follows the pattern of its peers: see that nothing else has it.",
			old->place);
}

static void
plan_changes(struct scaffold *scaffold)
{
	struct revision *revision = &scaffold->revision;
	const struct talos_node *model = revision->model;
	struct pool *pool = revision->pool;
	const char *old = model->hostname, *name = revision->hostname, *old_ip = value_of(scaffold, "old-ip");

	if (strchr(old, '.'))
		add_change(revision, (struct change){ old, name, .yields = true });
	add_change(revision, (struct change){ host_name_short(pool, old), host_name_short(pool, name),
	                                      .yields = true });
	add_change(revision, (struct change){ old_ip, value_of(scaffold, "ip"), .yields = true });
	EACH (prefix, &model->prefixes) {
		if (!ip_equals(*prefix, old_ip))
			continue;
		add_change(revision, (struct change){ *prefix, value_of(scaffold, "prefix"), "address" });
		add_change(revision, (struct change){ *prefix, value_of(scaffold, "prefix"), "addresses" });
	}
	add_change(revision, (struct change){ model->gateway, value_of(scaffold, "gateway"), "gateway" });
	add_change(revision,
	           (struct change){ model->schematic, value_of(scaffold, "schematic"), "talosImageURL" });
	EACH (identifier, &model->identifiers)
		plan_identifier(scaffold, identifier);
}

static void
plan_disk(struct scaffold *scaffold)
{
	const struct pairs *old = &scaffold->revision.model->disk;
	bool same = true;

	EACH (value, scaffold->values) {
		if (!str_starts(value->key, "disk."))
			continue;
		pairs_add(scaffold->revision.pool, &scaffold->disk, value->key + strlen("disk."),
		          value->value);
		same &= str_eq(value->value, pairs_get(old, value->key + strlen("disk.")));
	}
	if (same && scaffold->disk.len == old->len)
		scaffold->disk.len = 0;
}

static bool
is_disk_key(const char *key)
{
	return str_eq(key, "installDisk") || str_eq(key, "installDiskSelector");
}

/* The install disk is set as a whole, and files are chosen one by one. */
static const char *
changed_scalar(struct scaffold *scaffold, const struct piece *piece, const char *field)
{
	struct revision *revision = &scaffold->revision;
	const char *text = outline_scalar(&revision->outline, piece);
	const struct piece *parent = piece->parent;

	if (piece->kind != PIECE_SCALAR || piece->is_key || is_disk_key(field) || is_disk_key(parent->key) ||
	    text[strspn(text, "\"'")] == '@' || str_eq(field, "extraManifests"))
		return NULL;

	const char *changed = words_change(revision, text, field);

	return str_eq(changed, text) ? NULL : changed;
}

/* Tells whether the edit has something to change in a piece that stands under this key. */
static bool
is_affected(struct scaffold *scaffold, const struct piece *piece, const char *field)
{
	struct revision *revision = &scaffold->revision;
	bool demotes = scaffold->changes_role && !scaffold->control_plane, affected = false;

	if (piece->target)
		return is_affected(scaffold, piece->target, field);
	if ((demotes && str_eq(field, "vip")) || (scaffold->disk.len && is_disk_key(field)))
		return true;
	if (str_eq(field, "patches") &&
	    (piece->kind == PIECE_LIST ? scaffold->patches.len
	                               : demotes && patch_is_for_control_plane(revision, piece)))
		return true;
	EACH (item, &piece->items) {
		const char *key = (*item)->key;

		affected = affected || is_affected(scaffold, *item, key && !str_eq(key, "<<") ? key : field);
	}
	return affected || changed_scalar(scaffold, piece, field);
}

/* Blocks that merge this one set their own identity, which the proof confirms. */
static bool
must_move(const struct piece *anchored, void *arg)
{
	struct scaffold *scaffold = arg;

	return anchored != revision_block(&scaffold->revision) &&
	       (is_affected(scaffold, anchored, anchored->field) ||
	        (scaffold->disk.len && is_disk_key(anchored->parent->key)));
}

/* The copy follows the last block of its role, so that it stands under the same heading. */
static void
copy_model(struct scaffold *scaffold)
{
	struct revision *revision = &scaffold->revision;
	const struct talconfig *config = revision->config;
	const struct outline *outline = &revision->outline;
	size_t last = config->nodes.len - 1;

	for (size_t i = scaffold->model; i < config->nodes.len && !scaffold->changes_role; i++)
		last = config->nodes.at[i].control_plane == scaffold->control_plane ? i : last;

	const struct piece *above = revision_node(revision, last);
	size_t at = revision_block_end(revision, above), column = outline_column(outline, above->entry);

	revise(revision, at, at,
	       pool_printf(revision->pool, "%s%s%*s%s",
	                   revision_is_set_apart(revision, above) ? outline->line_break : "",
	                   outline->line_break, (int)column, "",
	                   outline_copy(outline, revision_block(revision), at, column)));
	revision->index = revision->failed ? revision->index : last + 1;
}

static const struct piece *
role_defaults(const struct scaffold *scaffold, bool control_plane)
{
	return piece_get(scaffold->revision.outline.root, control_plane ? "controlPlane" : "worker");
}

static void
take_setting(struct revision *revision, const struct piece *setting)
{
	const struct outline *outline = &revision->outline;
	const struct piece *block = revision_block(revision);
	size_t at = outline_line_end(outline, block->end),
	       column = outline_column(outline, block->items.at[0]->entry);

	revise(revision, at, at,
	       pool_printf(revision->pool, "%s%*s%s", outline->line_break, (int)column, "",
	                   outline_copy(outline, setting, at, column)));
}

static bool
has_default(const struct piece *defaults, const char *key)
{
	if (str_eq(key, "talosImageURL") || str_eq(key, "schematic"))
		return piece_get(defaults, "talosImageURL") || piece_get(defaults, "schematic");
	return piece_get(defaults, key);
}

/* Writes into the block what it inherits and must have otherwise, or would lose with its model's role. */
static void
take_inherited(struct scaffold *scaffold)
{
	static const char *const of_machine[] = { "machineSpec",        "talosImageURL", "schematic",
		                                  "networkInterfaces",  "nameservers",   "kernelModules",
		                                  "machineDisks",       "volumes",       "userVolumes",
		                                  "disableSearchDomain" };
	struct revision *revision = &scaffold->revision;

	EACH (item, &talconfig_block(revision->config->raw, scaffold->model)->items) {
		const struct piece *block = revision_block(revision), *merged = piece_get(block, item->key);

		if (merged && merged->parent != block && !is_disk_key(item->key) &&
		    is_affected(scaffold, merged, item->key))
			take_setting(revision, merged);
	}
	for (size_t i = 0; i < COUNT(of_machine); i++) {
		const char *key = of_machine[i];
		const struct piece *old =
			piece_get(role_defaults(scaffold, revision->model->control_plane), key);
		const struct piece *defaults = role_defaults(scaffold, scaffold->control_plane);

		if (old && !piece_get(revision_block(revision), key) &&
		    (scaffold->changes_role ? !has_default(defaults, key) : is_affected(scaffold, old, key)))
			take_setting(revision, old);
	}
}

static void
spell_out_aliases(struct scaffold *scaffold)
{
	struct revision *revision = &scaffold->revision;

	for (size_t i = 0; i < revision->outline.pieces.len && !revision->failed; i++) {
		const struct piece *alias = revision->outline.pieces.at[i], *block = revision_block(revision);
		const struct piece *merge = piece_own(block, "<<");

		if (!alias->target || !piece_within(alias, block) || piece_within(alias->target, block) ||
		    (merge && piece_within(alias, merge)) || is_disk_key(alias->key) ||
		    !is_affected(scaffold, alias, alias->field))
			continue;

		const char *text = outline_expand(&revision->outline, alias, false);

		revise(revision, alias->start - (*text == '\r' || *text == '\n'), alias->end, text);
	}
}

/* An anchor that has moved on would be defined twice. */
static void
drop_moved_anchors(struct revision *revision)
{
	for (size_t i = 0; i < revision->outline.pieces.len; i++) {
		const struct piece *piece = revision->outline.pieces.at[i];
		bool is_used = false, has_moved = false;

		if (!piece->anchor || piece->target || !piece_within(piece, revision_block(revision)))
			continue;
		EACH (other, &revision->outline.pieces) {
			is_used |= (*other)->target == piece;
			has_moved |= (*other)->start > piece->end && str_eq((*other)->anchor, piece->anchor);
		}
		if (has_moved && !is_used)
			revise(revision,
			       piece->start - (strchr("\r\n", revision->outline.text[piece->body]) != NULL),
			       piece->body, "");
	}
}

static void
change_role(struct scaffold *scaffold)
{
	struct revision *revision = &scaffold->revision;

	setting_put(revision, "controlPlane", scaffold->control_plane ? "true" : "false");
	if (scaffold->control_plane) {
		revision_note(revision, &revision->splice->unverified,
		              "%s is a worker, so its copy has no VIP and no patch of a control plane's own",
		              revision->model->hostname);
		return;
	}
	for (size_t i = revision->outline.pieces.len; i--;) {
		const struct piece *piece =
			revision->outline.pieces.at[MIN(i, revision->outline.pieces.len - 1)];

		if (str_eq(piece->key, "vip") && piece_within(piece, revision_block(revision)))
			revision_drop(revision, piece);
	}
	patches_demote(revision);
}

static void
change_words(struct scaffold *scaffold)
{
	struct revision *revision = &scaffold->revision;
	const struct outline *outline = &revision->outline;
	const struct piece *block = revision_block(revision);
	const char *text = "";
	size_t done = block->start;

	EACH (each, &outline->pieces) {
		const struct piece *piece = *each;
		const char *changed =
			piece_within(piece, block) ? changed_scalar(scaffold, piece, piece->field) : NULL;

		if (!changed)
			continue;
		text = pool_printf(revision->pool, "%s%.*s%s", text, (int)(piece->body - done),
		                   outline->text + done, changed);
		done = piece->end;
	}
	revise(revision, block->start, done, text);
}

static void
edit_block(struct scaffold *scaffold)
{
	struct revision *revision = &scaffold->revision;
	const char *schematic = value_of(scaffold, "schematic");

	if (scaffold->is_new) {
		copy_model(scaffold);
	} else {
		revision_hand_over(revision, must_move, scaffold);
		if (revision->steps)
			drop_moved_anchors(revision);
	}
	take_inherited(scaffold);
	spell_out_aliases(scaffold);
	if (scaffold->changes_role)
		change_role(scaffold);
	if (scaffold->is_new)
		patches_carry_over(revision, &scaffold->patches, value_of(scaffold, "succeeds"));
	change_words(scaffold);
	if (scaffold->disk.len)
		setting_disk(revision, &scaffold->disk);
	/* A block that a person wrote may spell out the very schematic that the window states. */
	if (schematic && !revision->model->schematic && (scaffold->is_new || value_of(scaffold, "succeeds")))
		setting_schematic(revision, schematic);
	if (value_of(scaffold, "mac") && value_of(scaffold, "prefix") &&
	    !piece_get(revision_block(revision), "networkInterfaces") &&
	    !piece_get(role_defaults(scaffold, scaffold->control_plane), "networkInterfaces"))
		setting_static_link(revision, scaffold->values);
	patches_add(revision, &scaffold->patches);
	if (scaffold->is_new)
		setting_settle(revision, "hostname", revision->hostname, false);
	if (scaffold->is_new || value_of(scaffold, "old-ip"))
		setting_settle(revision, "ipAddress", value_of(scaffold, "ip"), true);
}

int
talconfig_declare(const struct talconfig *config, const struct pairs *values, struct splice *out,
                  struct err *err)
{
	const char *hostname = pairs_get(values, "hostname");
	int own = talconfig_find(config, hostname),
	    model = own < 0 ? talconfig_find(config, pairs_get(values, "peer")) : own;
	struct scaffold scaffold = { .values = values,
		                     .model = (size_t)model,
		                     .is_new = own < 0,
		                     .control_plane = pairs_get(values, "control-plane") };
	struct revision *revision = &scaffold.revision;
	struct talconfig after;

	*out = (struct splice){ .removed = "", .added = "" };
	if (model < 0)
		return err_set(err, "%s lists no node to follow", config->path);
	if (!revision_begin(revision, config, scaffold.model, out, err))
		return -1;

	const char *domain = strchr(hostname, '.') ? NULL : strchr(revision->hostname, '.');

	if (scaffold.is_new)
		revision->hostname = pool_printf(config->pool, "%s%s", hostname, str_or(domain, ""));
	else
		scaffold.control_plane = revision->model->control_plane;
	scaffold.changes_role = scaffold.control_plane != revision->model->control_plane;
	scaffold.patches = patches_wanted(revision, values);
	plan_changes(&scaffold);
	plan_disk(&scaffold);
	edit_block(&scaffold);
	if (!scaffold.is_new && revision->model->ips.len > 1 && !str_eq(revision->outline.text, config->text))
		revision_fail(revision, "the block %s serves %zu machines; edit it by hand",
		              revision->hostname, revision->model->ips.len);
	if (revision_end(revision, &after) < 0)
		return -1;
	review_block(revision, &after, values);
	return revision->failed ? -1 : 0;
}
