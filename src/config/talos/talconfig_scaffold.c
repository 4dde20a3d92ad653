/* The text of a new block: the machine's own facts, and what it should share with its peers. */
#include "base/str.h"
#include "config/talos/talconfig_edit.h"
#include "config/values.h"

bool
scaffold_same(const struct yaml *a, const struct yaml *b)
{
	if (!a || !b || a->kind != b->kind || a->items.len != b->items.len ||
	    (a->text && !str_eq(a->text, b->text)))
		return !a && !b;
	for (size_t i = 0; i < a->items.len; i++) {
		const struct yaml *one = &a->items.at[i], *other = &b->items.at[i];

		if ((one->key && !str_eq(one->key, other->key)) || !scaffold_same(one, other))
			return false;
	}
	return true;
}

static const char *
keep(struct pool *pool, struct buf *buf)
{
	const char *text = pool_str(pool, buf_text(buf));

	buf_fini(buf);
	return text;
}

/* In a machine's own words, $ must not start a variable. In a peer's, $(name) stands for one. */
static const char *
quote(struct pool *pool, const char *text, bool variables)
{
	struct buf out = { 0 };

	buf_puts(&out, "\"");
	for (; *text; text++) {
		if (variables && str_starts(text, "$(") && strchr(text, ')')) {
			buf_printf(&out, "${%.*s}", (int)strcspn(text + 2, ")"), text + 2);
			text = strchr(text, ')');
		} else if (*text == '\n') {
			buf_puts(&out, "\\n");
		} else if ((unsigned char)*text < ' ') {
			buf_printf(&out, "\\x%02x", *text);
		} else {
			buf_printf(&out, "%s%c",
			           strchr("\"\\", *text)        ? "\\"
			           : *text == '$' && !variables ? "$"
			                                        : "",
			           *text);
		}
	}
	buf_puts(&out, "\"");
	return keep(pool, &out);
}

const char *
scaffold_quote(struct pool *pool, const char *text)
{
	return quote(pool, text, false);
}

/* What was a number, a boolean or a lone variable stays bare, and so keeps its type. */
static const char *
copy_text(struct pool *pool, const char *text)
{
	if (str_starts(text, "$(") && strchr(text, ')') == text + strlen(text) - 1)
		return pool_printf(pool, "${%.*s}", (int)strlen(text) - 3, text + 2);
	return value_is_word(text, "-_./", 200) && !str_eq_nocase(text, "null") ? text
	                                                                        : quote(pool, text, true);
}

static void
copy_tree(struct buf *out, const struct yaml *node, int depth)
{
	struct pool *pool = node->file->pool;

	buf_printf(out, "%*s%s%s", 2 * depth, "", node->key ? copy_text(pool, node->key) : "-",
	           node->key ? ":" : "");
	if (node->text)
		buf_printf(out, " %s", copy_text(pool, node->text));
	else if (!node->items.len && node->kind != YAML_NULL)
		buf_puts(out, node->kind == YAML_MAP ? " {}" : " []");
	buf_puts(out, "\n");
	EACH (item, &node->items)
		copy_tree(out, item, depth + 1);
}

struct pairs
scaffold_selector(struct pool *pool, const struct pairs *values)
{
	struct pairs disk = { 0 };

	EACH (value, values) {
		if (str_starts(value->key, "disk."))
			pairs_add(pool, &disk, value->key + strlen("disk."), value->value);
	}
	return disk;
}

const char *
scaffold_disk(struct pool *pool, const struct pairs *disk)
{
	const char *text = "installDiskSelector:\n";

	if (pairs_get(disk, "path"))
		return pool_printf(pool, "installDisk: %s\n", scaffold_quote(pool, pairs_get(disk, "path")));
	EACH (pair, disk)
		text = pool_printf(pool, "%s  %s: %s\n", text, pair->key, scaffold_quote(pool, pair->value));
	return text;
}

const char *
scaffold_patch(const struct talconfig *config, const char *path)
{
	char *real = realpath(path, NULL);
	const char *base = pool_printf(config->pool, "%s/", config->root->file->directory);

	path = pool_str(config->pool, str_or(real, path));
	free(real);
	return str_starts(path, base) ? pool_printf(config->pool, "@./%s", path + strlen(base))
	                              : pool_printf(config->pool, "@%s", path);
}

static bool
is_among(const char *key, const char *const *keys)
{
	while (*keys && !str_eq(*keys, key))
		keys++;
	return *keys;
}

/* Every node of the peer's role, and there are several, has this same setting. */
static bool
is_common(const struct talconfig *config, size_t peer, const struct yaml *setting)
{
	size_t count = 0;

	for (size_t i = 0; i < config->nodes.len; i++) {
		if (config->nodes.at[i].control_plane != config->nodes.at[peer].control_plane)
			continue;
		if (!scaffold_same(setting, yaml_get(talconfig_block(config->raw, i), setting->key)))
			return false;
		count++;
	}
	return count > 1;
}

/* Returns the patches that it shares, which are listed with the node's own. */
static const struct yaml *
copy_shared(struct buf *out, const struct talconfig *config, size_t peer, const struct pairs *values,
            struct names *notes)
{
	static const char *const own[] = { "hostname",    "ipAddress",           "controlPlane",
		                           "installDisk", "installDiskSelector", "networkInterfaces",
		                           NULL };
	static const char *const image[] = { "talosImageURL", "schematic", NULL };
	static const char *const shared[] = { "talosImageURL", "schematic", "machineSpec", "nameservers",
		                              NULL };
	const struct talos_node *node = &config->nodes.at[peer];
	const struct yaml *block = talconfig_block(config->raw, peer), *patches = NULL;
	bool same_role = node->control_plane == (pairs_get(values, "control-plane") != NULL);

	EACH (setting, &block->items) {
		if (is_among(setting->key, own) ||
		    (pairs_get(values, "schematic") && is_among(setting->key, image)))
			continue;
		if (!is_among(setting->key, shared) && !(same_role && is_common(config, peer, setting)))
			names_add(config->pool, notes,
			          pool_printf(config->pool, "%s also sets %s, which is not copied.",
			                      node->hostname, setting->key));
		else if (str_eq(setting->key, "patches"))
			patches = setting;
		else
			copy_tree(out, setting, 0);
	}
	return patches;
}

static void
write_image(struct buf *out, const struct talconfig *config, int peer, const char *schematic)
{
	const struct yaml *url = peer < 0 ? NULL : talconfig_setting(config, (size_t)peer, "talosImageURL");
	const char *image = url && talconfig_schematic(config->pool, url->text)
	                            ? url->text
	                            : "factory.talos.dev/installer/";

	buf_printf(out, "talosImageURL: %.*s/%s\n", (int)(strrchr(image, '/') - image), image, schematic);
}

static void
write_link(struct buf *out, const struct talconfig *config, int peer, const struct pairs *values,
           struct names *notes)
{
	struct pool *pool = config->pool;
	const struct yaml *links =
		peer < 0 ? NULL : talconfig_setting(config, (size_t)peer, "networkInterfaces");
	const struct yaml *link = links ? links->items.at : NULL;
	const char *gateway = pairs_get(values, "gateway"), *vip = pairs_get(values, "vip");

	buf_printf(out, "networkInterfaces:\n  - deviceSelector:\n      hardwareAddr: %s\n",
	           scaffold_quote(pool, pairs_get(values, "mac")));
	buf_printf(out, "    dhcp: false\n    addresses:\n      - %s\n",
	           scaffold_quote(pool, pairs_get(values, "prefix")));
	if (gateway)
		buf_printf(out, "    routes:\n      - network: \"%s/0\"\n        gateway: %s\n",
		           strchr(gateway, ':') ? "::" : "0.0.0.0", scaffold_quote(pool, gateway));
	if (yaml_get_text(link, "mtu"))
		buf_printf(out, "    mtu: %s\n", copy_text(pool, yaml_get_text(link, "mtu")));
	if (vip)
		buf_printf(out, "    vip:\n      ip: %s\n", scaffold_quote(pool, vip));
	if (link && (links->items.len > 1 || yaml_get(link, "bond") || yaml_get(link, "vlans") ||
	             yaml_get(link, "bridge")))
		names_add(
			pool, notes,
			pool_printf(pool,
		                    "%s has more than one plain link: write this block by hand to match it.",
		                    config->nodes.at[peer].hostname));
}

const char *
scaffold_block(const struct talconfig *config, const struct pairs *values, struct names *notes)
{
	struct pool *pool = config->pool;
	struct pairs disk = scaffold_selector(pool, values);
	int peer = talconfig_find(config, pairs_get(values, "peer"));
	struct buf out = { 0 };

	buf_printf(&out, "hostname: %s\nipAddress: %s\ncontrolPlane: %s\n%s",
	           scaffold_quote(pool, pairs_get(values, "hostname")),
	           scaffold_quote(pool, pairs_get(values, "ip")),
	           pairs_get(values, "control-plane") ? "true" : "false", scaffold_disk(pool, &disk));
	if (pairs_get(values, "schematic"))
		write_image(&out, config, peer, pairs_get(values, "schematic"));

	const struct yaml *patches = peer < 0 ? NULL : copy_shared(&out, config, (size_t)peer, values, notes);

	write_link(&out, config, peer, values, notes);
	if (patches && patches->items.len)
		copy_tree(&out, patches, 0);
	else if (pairs_get(values, "patch"))
		buf_puts(&out, "patches:\n");
	EACH (value, values) {
		if (str_eq(value->key, "patch"))
			buf_printf(&out, "  - %s\n",
			           scaffold_quote(pool, scaffold_patch(config, value->value)));
	}
	return keep(pool, &out);
}
