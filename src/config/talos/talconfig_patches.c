/* Which of its model's patches and files a new block can have. */
#include "base/ip.h"
#include "base/str.h"
#include "config/talos/talconfig_revision.h"
#include "core/facts/identifiers.h"

/* Returns the path of the file that a scalar refers to, as it is written, or NULL. */
static const char *
path_in(const struct revision *revision, const struct piece *piece)
{
	if (piece->kind != PIECE_SCALAR || piece->is_key)
		return NULL;

	char *text = pool_str(revision->pool, outline_scalar(&revision->outline, piece));

	if (*text == '"' || *text == '\'') {
		text[strlen(text) - 1] = '\0';
		text++;
	}
	return *text == '@' ? text + 1 : str_eq(piece->field, "extraManifests") ? text : NULL;
}

static const char *
content_of(const struct revision *revision, const char *path)
{
	return talconfig_read_file(revision->config, words_resolve(revision, path));
}

/* Returns what a file's content has of the model's identity, or NULL. Comments do not count. */
static const char *
identity_in(const struct revision *revision, const char *content, const char *path)
{
	const struct talos_node *model = revision->model;
	char *text = pool_str(revision->pool, content);

	for (char *at = text; (at = strchr(at, '#')); at++) {
		if (at == text || strchr(" \n", at[-1]))
			memset(at, ' ', strcspn(at, "\n"));
	}
	if (words_find(text, host_name_short(revision->pool, model->hostname)))
		return "name";
	EACH (ip, &model->ips) {
		if (words_find(text, *ip))
			return "address";
	}
	EACH (identifier, &model->identifiers) {
		bool is_class = strchr(identifier->value, '*') || identifier->kind == TALOS_ROUTE ||
		                (str_starts(identifier->value, "/dev/") &&
		                 !str_starts(identifier->value, "/dev/disk/"));

		if (!is_class && !identifier->shared &&
		    (str_eq(identifier->file, path) || words_find(text, identifier->value)))
			return identifier->kind == TALOS_ADDRESS ? "address"
			       : identifier->kind == TALOS_MAC   ? "MAC"
			       : identifier->kind == TALOS_DISK  ? "disk"
			                                         : "key";
	}
	return NULL;
}

/* Returns the path with the new node's name for the model's, or NULL if it does not name the model. */
static const char *
renamed(const struct revision *revision, const char *path)
{
	const char *old = host_name_short(revision->pool, revision->model->hostname), *out = "";

	for (const char *at; (at = words_find(path, old)); path = at + strlen(old))
		out = pool_printf(revision->pool, "%s%.*s%s", out, (int)(at - path), path,
		                  host_name_short(revision->pool, revision->hostname));
	return *out ? pool_printf(revision->pool, "%s%s", out, path) : NULL;
}

static const char *
base_name(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool
is_replaced(const struct names *wanted, const char *path, const char *own)
{
	EACH (patch, wanted) {
		if (str_eq(base_name(*patch), base_name(path)) ||
		    str_eq(base_name(*patch), base_name(str_or(own, ""))))
			return true;
	}
	return false;
}

/* A file's content goes together with the entry that says where that content is put. */
static void
drop_item(struct revision *revision, const struct piece *piece)
{
	const struct piece *item = piece;

	while (item->key && item->parent != revision_block(revision))
		item = item->parent;
	revision_drop(revision, item);
}

static bool
keeps_address(const struct revision *revision)
{
	EACH (change, &revision->changes) {
		if (ip_parse(change->from).size)
			return false;
	}
	return true;
}

static void
carry_over(struct revision *revision, const struct piece *piece, const char *path, const struct names *wanted,
           bool succeeds)
{
	const struct talconfig *config = revision->config;
	const char *model = revision->model->hostname, *own = renamed(revision, path);
	const char *content = content_of(revision, path), *resolved = words_resolve(revision, path);
	const char *held = content ? identity_in(revision, content, resolved) : NULL;
	size_t index = (size_t)(revision->model - config->nodes.at);
	size_t at = (size_t)(strstr(revision->outline.text + piece->body, path) - revision->outline.text);
	struct splice *splice = revision->splice;

	if (own && content_of(revision, own)) {
		held = identity_in(revision, content_of(revision, own), NULL);
		/* A takeover keeps the address. */
		if (held && (!str_eq(held, "address") || !keeps_address(revision)))
			revision_note(revision, &splice->unverified, "%s holds %s's %s", own, model, held);
		revise(revision, at, at + strlen(path), own);
	} else if (talconfig_shares_file(config, index, pool_printf(revision->pool, "@%s", resolved)) ||
	           talconfig_shares_file(config, index, resolved) || (!own && !held)) {
		return;
	} else if (is_replaced(wanted, path, own)) {
		drop_item(revision, piece);
	} else if (succeeds && content && !held && !strstr(content, "ENC[")) {
		revision_note(revision, &splice->notes,
		              "It keeps %s, in which nothing identifies %s. Rename that file later.", path,
		              model);
	} else {
		revision_note(revision, &splice->unverified, "%s's %s %s and is left out (write %s)", model,
		              path, held ? pool_printf(revision->pool, "holds its %s", held) : "is its own",
		              str_or(own, "one for the window's 'patches'"));
		drop_item(revision, piece);
	}
}

/* The walk goes backwards, so that a change leaves the pieces that are yet to come where they are. */
void
patches_carry_over(struct revision *revision, const struct names *wanted, bool succeeds)
{
	size_t before = SIZE_MAX;

	for (size_t i = revision->outline.pieces.len; i--;) {
		const struct piece *piece =
			revision->outline.pieces.at[MIN(i, revision->outline.pieces.len - 1)];
		const char *path =
			piece_within(piece, revision_block(revision)) ? path_in(revision, piece) : NULL;

		if (path && piece->start < before) {
			before = piece->start;
			carry_over(revision, piece, path, wanted, succeeds);
		}
	}
}

static const char *
patch_text(const struct revision *revision, const struct piece *patch)
{
	const char *path = path_in(revision, patch);

	return path ? str_or(content_of(revision, path), "") : outline_scalar(&revision->outline, patch);
}

bool
patch_is_for_control_plane(const struct revision *revision, const struct piece *patch)
{
	static const char *const marks[] = { "vip:",
		                             "/vip",
		                             "VIPConfig",
		                             "etcd:",
		                             "/cluster/etcd",
		                             "apiServer",
		                             "controllerManager",
		                             "scheduler:",
		                             "kubernetesTalosAPIAccess" };
	const char *text = patch_text(revision, patch);

	for (size_t i = 0; i < COUNT(marks); i++) {
		if (strstr(text, marks[i]))
			return true;
	}
	return false;
}

/* Such a patch may also hold what a worker needs, unless it is one document that leaves `machine` alone. */
void
patches_demote(struct revision *revision)
{
	const struct piece *patches = piece_own(revision_block(revision), "patches");

	for (size_t i = patches ? patches->items.len : 0; i-- && !revision->failed;) {
		const struct piece *patch = piece_own(revision_block(revision), "patches")->items.at[i];
		const char *text = patch_text(revision, patch), *kind = strstr(text, "kind:");
		bool mixed = words_find(text, "machine") || (kind && strstr(kind + 1, "kind:"));

		if (!patch_is_for_control_plane(revision, patch))
			continue;
		revision_note(
			revision, mixed ? &revision->splice->unverified : &revision->splice->notes,
			"%s's patch %s has settings for a control plane and is left out%s",
			revision->model->hostname,
			str_or(path_in(revision, patch), pool_printf(revision->pool, "number %zu", i + 1)),
			mixed ? "" : ".");
		revision_drop(revision, patch);
	}
}

static bool
is_listed(const struct revision *revision, const struct piece *patches, const char *name)
{
	for (size_t i = 0; patches && i < patches->items.len; i++) {
		const char *path = path_in(revision, patches->items.at[i]);

		if (str_eq(path, name + 1) || (str_starts(name, "@./") && str_eq(path, name + 3)))
			return true;
	}
	return false;
}

struct names
patches_wanted(const struct revision *revision, const struct pairs *values)
{
	const char *base = pool_printf(revision->pool, "%s/", revision->config->root->file->directory);
	const struct piece *patches = piece_get(revision_block(revision), "patches");
	struct names wanted = { 0 };

	EACH (value, values) {
		if (!str_eq(value->key, "patch"))
			continue;

		char *real = realpath(value->value, NULL);
		const char *path = str_or(real, value->value);
		const char *name = str_starts(path, base)
		                           ? pool_printf(revision->pool, "@./%s", path + strlen(base))
		                           : pool_printf(revision->pool, "@%s", path);

		free(real);
		if (!str_eq(revision->hostname, revision->model->hostname) ||
		    !is_listed(revision, patches && patches->target ? patches->target : patches, name))
			names_add_once(revision->pool, &wanted, name);
	}
	return wanted;
}

void
patches_add(struct revision *revision, const struct names *wanted)
{
	EACH (name, wanted) {
		const struct piece *block = revision_block(revision), *patches = piece_own(block, "patches");
		const char *item = revision_quote(revision, *name);

		if (is_listed(revision, patches, *name))
			continue;
		if (patches && patches->items.len)
			revision_append(revision, patches, item);
		else
			revision_put(revision, patches,
			             pool_printf(revision->pool,
			                         block->flow ? "patches: [%s]" : "patches:\n  - %s", item));
	}
}
