/* What ties a block to one machine: the addresses, MACs and disks in its settings and in its own patches. */
#include <inttypes.h>

#include "base/ip.h"
#include "base/str.h"
#include "config/talos/talconfig.h"

#define BY_ID "/dev/disk/by-"

enum {
	MAX_TRAITS = 4000, /* Ranking compares each setting with every other. */
};

struct walk {
	const struct talconfig *config;
	struct pool *pool;
	size_t index;
	struct talos_node *node;
	const char *file;
	struct names gateways;
	int link, links; /* These are the interface that the walk is in, and how many it has met. */
	int addressed, routed, leased; /* These have the node's address, a default route, and DHCP. */
};

static void read_tree(struct walk *walk, const struct yaml *tree, const char *field, const char *place);

static struct talos_identifier *
add(struct walk *walk, enum talos_identifier_kind kind, const char *value, const char *place)
{
	struct talos_identifier *identifier = list_add(walk->pool, &walk->node->identifiers);
	bool hashed = kind == TALOS_UNIQUE;

	if (hashed)
		value = pool_printf(walk->pool, "%016" PRIx64, str_hash(0, value));

	const char *written = hashed ? value : talconfig_as_written(walk->config, value);

	*identifier = (struct talos_identifier){ kind,
		                                 strstr(value, "$(") ? written : value,
		                                 written,
		                                 place,
		                                 .file = walk->file,
		                                 .link = walk->link };
	if (kind == TALOS_MAC && !strstr(value, "$("))
		names_add(walk->pool, &walk->node->macs, value);
	return identifier;
}

/* A link to a partition names its disk. */
static struct talos_identifier *
add_disk(struct walk *walk, const char *field, const char *value, const char *place)
{
	const char *part = str_starts(value, BY_ID) ? strstr(value, "-part") : NULL;
	struct talos_identifier *identifier = add(
		walk, TALOS_DISK, part ? pool_strn(walk->pool, value, (size_t)(part - value)) : value, place);

	identifier->field = field;
	return identifier;
}

static void
add_address(struct walk *walk, const char *prefix, const char *place)
{
	size_t len = strcspn(prefix, "/");
	const char *address = pool_strn(walk->pool, prefix, len);
	bool known = ip_parse(address).size;

	if (!known && !strstr(address, "$("))
		return;
	add(walk, TALOS_ADDRESS, address, place)->length = prefix + len;
	if (known)
		names_add(walk->pool, &walk->node->prefixes, prefix);
	if (ip_is_among(address, &walk->node->ips))
		walk->addressed = walk->link;
}

/* In a CEL expression, a string belongs to whatever its own term compares it with. */
static void
read_term(struct walk *walk, const char *term, const char *place, int *count)
{
	static const char *const fields[] = { "serial", "wwid", "uuid" };
	const char *field = NULL;
	bool partial = false;

	for (size_t i = 0; i < COUNT(fields); i++) {
		const char *name = pool_printf(walk->pool, "disk.%s", fields[i]), *at = strstr(term, name);

		field = at ? fields[i] : field;
		partial |= at && at[strlen(name)] == '.';
	}
	for (const char *open = term, *close;
	     (open = strpbrk(open, "\"'")) && (close = strchr(open + 1, *open)); open = close + 1) {
		const char *value = pool_strn(walk->pool, open + 1, (size_t)(close - open - 1));
		const char *at = *count ? pool_printf(walk->pool, "%s#%d", place, *count + 1) : place;

		/* A regular expression or a prefix of a path describes a class of hardware. */
		if (!*value || strstr(term, ".matches("))
			continue;
		if (field)
			add_disk(walk, field, value, at)->partial = partial;
		else if (strstr(term, "mac(") && !strstr(term, ")."))
			add(walk, TALOS_MAC, value, at);
		else if (str_starts(value, "/dev/") && !strstr(term, "With(") && !strpbrk(value, "*?"))
			add_disk(walk, "path", value, at);
		else
			continue;
		++*count;
	}
}

static void
read_expression(struct walk *walk, const char *text, const char *place)
{
	int count = 0;

	for (char *rest = pool_str(walk->pool, text), *term; (term = strsep(&rest, "&|"));)
		read_term(walk, term, place, &count);
}

static const char *
item_place(struct pool *pool, const char *place, const struct yaml *item, size_t index)
{
	const char *name = str_or(yaml_get_text(item, "name"), yaml_get_text(item, "vlanId"));

	if (item->key)
		return pool_printf(pool, "%s%s%s", place, *place ? "." : "", item->key);
	return name ? pool_printf(pool, "%s[%s]", place, name) : pool_printf(pool, "%s[%zu]", place, index);
}

/* A patch that is not YAML is talhelper's to refuse. */
static void
read_patch(struct walk *walk, const char *text)
{
	while (text) {
		const char *end = strstr(text, "\n---");
		const struct yaml *document = yaml_parse(walk->pool, walk->config->path, text,
		                                         end ? (size_t)(end + 1 - text) : strlen(text),
		                                         YAML_LENIENT, &(struct err){ 0 });
		const char *kind = yaml_get_text(document, "kind"), *name = yaml_get_text(document, "name");

		if (str_ends(kind, "VIPConfig") && ip_parse(name).size)
			walk->node->vip = str_or(walk->node->vip, name);
		walk->node->dhcp |= str_starts(kind, "DHCP");
		if (document)
			read_tree(walk, document, NULL,
			          kind ? pool_printf(walk->pool, "%s[%s]", kind, str_or(name, "")) : "");
		text = end ? end + 1 : NULL;
	}
}

static bool
lists(const struct yaml *tree, const char *reference)
{
	bool found = str_eq(tree->text, reference);

	for (size_t i = 0; !found && i < tree->items.len; i++)
		found = lists(&tree->items.at[i], reference);
	return found;
}

bool
talconfig_shares_file(const struct talconfig *config, size_t index, const char *reference)
{
	for (size_t i = 0; i < yaml_get(config->root, "nodes")->items.len; i++) {
		if (i != index && lists(talconfig_block(config->root, i), reference))
			return true;
	}
	return false;
}

static void
read_patches(struct walk *walk, const struct yaml *patches)
{
	EACH (patch, &patches->items) {
		walk->file = str_starts(patch->text, "@") ? patch->text + 1 : NULL;
		if (!walk->file)
			read_patch(walk, patch->text);
		else if (!talconfig_shares_file(walk->config, walk->index, patch->text))
			read_patch(walk, talconfig_read_file(walk->config, walk->file));
	}
	walk->file = NULL;
}

static void
read_text(struct walk *walk, const char *field, const char *text, const char *place)
{
	bool is_mac = str_eq(field, "hardwareAddr") || str_eq(field, "permanentAddr");
	bool in_routes = strstr(place, "routes[");

	if (is_mac)
		add(walk, strstr(place, "deviceSelector") ? TALOS_MAC : TALOS_UNIQUE, text, place);
	else if (str_eq(field, "privateKey"))
		add(walk, TALOS_UNIQUE, text, place);
	else if (str_eq(field, "addresses") || (str_eq(field, "address") && strstr(place, "addresses[")))
		add_address(walk, text, place);
	else if (str_eq(field, "match"))
		read_expression(walk, text, place);
	else if (strstr(place, "diskSelector.") &&
	         (str_eq(field, "serial") || str_eq(field, "wwid") || str_eq(field, "uuid")))
		add_disk(walk, field, text, place);
	else if (str_starts(text, "/dev/") && (str_eq(field, "device") || str_eq(field, "disk")))
		add_disk(walk, "path", text, place);
	else if (in_routes && ip_canonical(walk->pool, text))
		add(walk, TALOS_ROUTE, text, place);
	/* Talos names a USB adapter after its MAC. */
	else if (str_starts(text, "enx") && strlen(text) == 15)
		add(walk, TALOS_MAC,
		    pool_printf(walk->pool, "%.2s:%.2s:%.2s:%.2s:%.2s:%.2s", text + 3, text + 5, text + 7,
		                text + 9, text + 11, text + 13),
		    place);
}

static void
read_route(struct walk *walk, const struct yaml *route)
{
	const char *to = str_or(yaml_get_text(route, "network"), yaml_get_text(route, "destination"));

	if (!str_ends(str_or(to, "/0"), "/0"))
		return;
	walk->routed = walk->routed ? walk->routed : walk->link;
	if (ip_parse(yaml_get_text(route, "gateway")).size)
		names_add(walk->pool, &walk->gateways, yaml_get_text(route, "gateway"));
}

static void
read_tree(struct walk *walk, const struct yaml *tree, const char *field, const char *place)
{
	bool has_links = str_eq(place, "networkInterfaces") || str_ends(place, "network.interfaces");

	field = str_or(tree->key, field);
	if (tree->text)
		read_text(walk, field, tree->text, place);
	if (str_eq(tree->key, "dhcp") && talconfig_is_true(tree)) {
		walk->node->dhcp = true;
		walk->leased = walk->leased ? -1 : walk->link;
	}
	if (str_eq(tree->key, "vip") && ip_parse(yaml_get_text(tree, "ip")).size)
		walk->node->vip = str_or(walk->node->vip, yaml_get_text(tree, "ip"));
	EACH (item, &tree->items) {
		walk->link = has_links ? ++walk->links : walk->link;
		if (str_eq(tree->key, "routes"))
			read_route(walk, item);
		read_tree(walk, item, field,
		          item_place(walk->pool, place, item, (size_t)(item - tree->items.at)));
	}
	walk->link = has_links ? 0 : walk->link;
}

/* This is the default route on the subnet of the node's own address. Others serve other links. */
static const char *
own_gateway(const struct walk *walk)
{
	const struct talos_node *node = walk->node;
	const char *own = node->ips.len && ip_parse(*node->ips.at).size ? *node->ips.at : NULL;

	EACH (prefix, &node->prefixes) {
		if (own && !ip_equals(own, *prefix) && ip_is_among(own, &node->prefixes))
			continue;
		EACH (gateway, &walk->gateways) {
			if (ip_in_range(*gateway, *prefix) &&
			    (own ? ip_in_range(own, *prefix) : !strchr(*prefix, ':')))
				return *gateway;
		}
	}
	EACH (gateway, &walk->gateways) {
		if (own && strchr(own, ':') && str_starts(*gateway, "fe80:"))
			return *gateway;
	}
	return NULL;
}

/* Values with digits in them are mostly addresses, serials and names. */
static uint64_t
trait_hash(uint64_t hash, const struct yaml *tree)
{
	hash = str_hash(hash, tree->key);
	if (tree->text && (!strpbrk(tree->text, "0123456789") || str_eq(tree->key, "talosImageURL")))
		hash = str_hash(hash, tree->text);
	EACH (item, &tree->items)
		hash = trait_hash(hash, item);
	return hash;
}

void
talconfig_read_identity(const struct talconfig *config, size_t index, struct talos_node *node)
{
	static const char *const inherited[] = { "networkInterfaces", "machineDisks", "volumes",
		                                 "userVolumes" };
	const struct yaml *block = talconfig_block(config->root, index),
			  *patches = yaml_get(block, "patches");
	struct walk walk = { config, config->pool, index, node };

	for (size_t i = 0; i < COUNT(inherited); i++) {
		const struct yaml *setting = talconfig_setting(config, index, inherited[i]);

		if (setting)
			read_tree(&walk, setting, NULL, inherited[i]);
	}
	if (patches)
		read_patches(&walk, patches);
	node->gateway = own_gateway(&walk);

	int main = walk.addressed ? walk.addressed
	           : walk.routed  ? walk.routed
	           : walk.leased  ? walk.leased
	                          : -1;

	EACH (identifier, &node->identifiers)
		identifier->on_main_link = identifier->link == main || (!walk.links && node->macs.len == 1) ||
		                           (walk.links == 1 && identifier->link && !node->prefixes.len);
}

static bool
is_shared(const struct talconfig *config, const struct talos_node *own,
          const struct talos_identifier *identifier)
{
	EACH (node, &config->nodes) {
		EACH (other, &node->identifiers) {
			if (node != own && other->kind == identifier->kind &&
			    str_eq(other->value, identifier->value))
				return true;
		}
	}
	return false;
}

void
talconfig_compare(struct talconfig *config)
{
	struct trait {
		uint64_t hash;
		struct talos_node *node;
	};
	LIST(struct trait) traits = { 0 };

	for (size_t i = 0; i < config->nodes.len; i++) {
		EACH (setting, &talconfig_block(config->root, i)->items) {
			if (!str_eq(setting->key, "hostname") && traits.len < MAX_TRAITS)
				*list_add(config->pool, &traits) =
					(struct trait){ trait_hash(0, setting), &config->nodes.at[i] };
		}
	}
	EACH (node, &config->nodes) {
		EACH (identifier, &node->identifiers)
			identifier->shared = is_shared(config, node, identifier);
	}
	EACH (trait, &traits) {
		EACH (other, &traits)
			trait->node->typicality +=
				2 * (other->hash == trait->hash &&
			             other->node->control_plane == trait->node->control_plane);
		EACH (node, &config->nodes)
			trait->node->typicality -= node->control_plane == trait->node->control_plane;
	}
}
