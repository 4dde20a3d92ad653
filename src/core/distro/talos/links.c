#include "core/distro/talos/links.h"

#include "base/str.h"
#include "base/units.h"
#include "core/distro/talos/cel.h"
#include "core/distro/talos/disks.h"

struct search {
	struct pool *pool;
	const struct machine_config *config;
	const struct talos_host *host;
	struct names followed; /* Each name is followed once, which also ends a loop of bonds. */
	struct link_match match;
};

static enum answer
expression_matches(const char *expression, const struct talos_link *link)
{
	const struct cel_variable variables[] = {
		{ "link.permanent_addr", { CEL_BYTES, .text = link->mac } },
		{ "link.hardware_addr", { CEL_BYTES, .text = str_or(link->present_mac, link->mac) } },
		{ "link.bus_path", cel_text(link->bus_path) },
		{ "link.driver", cel_text(link->driver) },
		{ "link.pciid", cel_text(link->pci_id) },
		{ "link.link_state", cel_bool(link->has_carrier) },
		{ "link.alt_names", { CEL_LIST, .items = link->other_names } },
		/* Only physical links are offered to an alias, and 1 is Ethernet. */
		{ "link.type", { CEL_INT, 1 } },
		{ "link.kind", cel_text("") },
		{ 0 },
	};

	return cel_match(expression, variables);
}

static enum answer
term_matches(const struct pair *term, const struct talos_link *link)
{
	struct pair texts[] = {
		{ "hardwareAddr", str_or(link->present_mac, link->mac) },
		{ "permanentAddr", link->mac },
		{ "busPath", str_or(link->bus_path, "") },
		{ "driver", str_or(link->driver, "") },
		{ "pciID", str_or(link->pci_id, "") },
	};
	const char *text = pairs_get(&(struct pairs){ texts, COUNT(texts) }, term->key);

	if (str_eq(term->key, "match"))
		return expression_matches(term->value, link);
	if (str_eq(term->key, "physical"))
		return str_eq_nocase(term->value, "true") ? ANSWER_YES : ANSWER_UNKNOWN;
	return !text ? ANSWER_UNKNOWN : cel_glob(term->value, text) ? ANSWER_YES : ANSWER_NO;
}

static enum answer
selector_matches(const struct pairs *selector, const struct talos_link *link)
{
	enum answer all = selector->len ? ANSWER_YES : ANSWER_NO;

	EACH (term, selector) {
		enum answer answer = term_matches(term, link);

		if (answer == ANSWER_NO)
			return ANSWER_NO;
		all = answer == ANSWER_UNKNOWN ? answer : all;
	}
	return all;
}

bool
link_match_has(const struct link_match *match, const char *mac)
{
	EACH (link, &match->links) {
		if (str_eq_nocase((*link)->mac, mac))
			return true;
	}
	return false;
}

static void
add_link(struct search *search, const struct talos_link *link)
{
	if (!link_match_has(&search->match, link->mac))
		*list_add(search->pool, &search->match.links) = link;
}

/* Returns the links that the selector is known to match, in the order of their MACs, as an alias counts them.
 */
static struct link_match
select_links(struct search *search, const struct pairs *selector)
{
	struct link_match selected = { 0 };

	EACH (link, &search->host->links) {
		enum answer answer = selector_matches(selector, link);

		if (answer == ANSWER_UNKNOWN)
			selected.unknown = talos_selector_text(search->pool, selector);
		if (answer != ANSWER_YES)
			continue;

		const struct talos_link **at = list_add(search->pool, &selected.links);

		for (; at > selected.links.at && strcmp(at[-1]->mac, link->mac) > 0; at--)
			*at = at[-1];
		*at = link;
	}
	return selected;
}

/* Returns the number in `name` where the alias has %d, 0 for a plain alias of that name, or else -1. */
static int
alias_index(const char *alias, const char *name)
{
	const char *hole = strstr(alias, "%d");
	size_t len = hole ? (size_t)(hole - alias) : 0;

	if (!hole)
		return str_eq(alias, name) ? 0 : -1;
	if (strncmp(alias, name, len) != 0)
		return -1;

	size_t digits = strspn(name + len, "0123456789");

	return digits && digits < 4 && str_eq(name + len + digits, hole + 2)
	               ? (int)strtol(name + len, NULL, 10)
	               : -1;
}

static bool
is_pattern(const struct link_config *alias)
{
	return strstr(alias->name, "%d");
}

static bool
is_alias(const struct link_config *link)
{
	return link->role == LINK_ALIAS && link->name && link->selectors.len;
}

/* Talos 1.12 gives out aliases in the order of their documents, and later ones in the order of their names.
 */
static bool
is_earlier(const struct search *search, const struct link_config *a, const struct link_config *b)
{
	const char *installed = search->host->system_disk ? NULL : search->config->install.version;
	struct version version = { 0 };

	if (!units_parse_version(str_or(installed, ""), &version))
		units_parse_version(str_or(search->host->version, ""), &version);
	return version.minor == 12 ? a < b : strcmp(a->name, b->name) < 0;
}

/* A link keeps the first alias that it gets. */
static bool
has_earlier_alias(struct search *search, const struct link_config *alias, const struct talos_link *link)
{
	EACH (other, &search->config->links) {
		if (!is_alias(other) || !is_earlier(search, other, alias))
			continue;

		struct link_match selected = select_links(search, other->selectors.at);

		search->match.unknown = str_or(search->match.unknown, selected.unknown);
		if (link_match_has(&selected, link->mac) && (is_pattern(other) || selected.links.len == 1))
			return true;
	}
	return false;
}

/* Returns why the alias gives no link this name, or NULL. */
static const char *
follow_alias(struct search *search, const struct link_config *alias, const char *name)
{
	struct link_match selected = select_links(search, alias->selectors.at);
	const char *selector = talos_selector_text(search->pool, alias->selectors.at);
	int index = alias_index(alias->name, name);

	search->match.unknown = str_or(search->match.unknown, selected.unknown);
	if (selected.unknown)
		return NULL;
	if (selected.links.len > 1 && !is_pattern(alias))
		return pool_printf(search->pool, "%s (%s), an alias of %zu links", name, selector,
		                   selected.links.len);
	EACH (link, &selected.links) {
		if (!has_earlier_alias(search, alias, *link) && !index--) {
			add_link(search, *link);
			return NULL;
		}
	}
	return pool_printf(search->pool, "%s (%s)", name, selector);
}

static void follow_link(struct search *search, const struct link_config *link);

/* The kernel numbers links as it finds them, which maintenance mode does not show once they are renamed. */
static bool
may_be_kernel_name(const struct search *search, const char *name)
{
	return search->config->install.kernel_names && !search->host->system_disk &&
	       str_starts(name, "eth") && strtoul(name + strlen("eth"), NULL, 10) < search->host->links.len;
}

static void
follow_name(struct search *search, const char *name)
{
	bool found = str_eq(name, "lo") || names_has(&search->host->logical_links, name);
	const char *missing = name;

	if (names_has(&search->followed, name))
		return;
	names_add(search->pool, &search->followed, name);
	search->match.is_virtual |= found;
	EACH (link, &search->host->links) {
		if (str_eq(link->name, name) || names_has(&link->other_names, name)) {
			add_link(search, link);
			return;
		}
	}
	EACH (link, &search->config->links) {
		if (is_alias(link) && alias_index(link->name, name) >= 0) {
			missing = follow_alias(search, link, name);
			found |= !missing;
		} else if (link->role != LINK_ALIAS &&
		           (str_eq(link->name, name) || (link->suffix && str_ends(name, link->suffix)))) {
			follow_link(search, link);
			found = true;
		}
	}
	if (!found && missing == name && may_be_kernel_name(search, name))
		search->match.unknown = pool_printf(search->pool, "the name %s under net.ifnames=0", name);
	else if (!found)
		search->match.missing = str_or(search->match.missing, missing);
}

static const struct talos_link *
first_by_name(const struct link_match *match)
{
	const struct talos_link *first = match->links.at[0];

	EACH (link, &match->links)
		first = strcmp((*link)->name, first->name) < 0 ? *link : first;
	return first;
}

static void
follow_link(struct search *search, const struct link_config *link)
{
	struct link_match *match = &search->match;
	bool is_master = link->role == LINK_BOND || link->role == LINK_BRIDGE || link->role == LINK_VRF;

	match->is_logical |= is_master || link->role == LINK_VLAN;
	match->is_tagged |= link->role == LINK_VLAN;
	match->has_other_mac |= link->has_own_mac || (is_master && link->role != LINK_BOND);
	match->is_virtual |= link->role == LINK_VIRTUAL;
	EACH (selector, &link->selectors) {
		struct link_match selected = select_links(search, selector);

		match->unknown = str_or(match->unknown, selected.unknown);
		if (!selected.links.len && !selected.unknown)
			match->missing = str_or(match->missing, talos_selector_text(search->pool, selector));
		/* A bond takes a selector's links in the order of their names, and the first gives its MAC.
		 */
		if (selected.links.len)
			add_link(search, first_by_name(&selected));
		match->has_other_mac |= selected.links.len > 1 && search->config->install.kernel_names;
		EACH (each, &selected.links)
			add_link(search, *each);
	}
	EACH (name, &link->lower)
		follow_name(search, *name);
	/* A v1alpha1 bridge may get its ports from the devices that name it as their master. */
	if (link->role == LINK_BRIDGE && link->name && !link->lower.len && !link->selectors.len)
		follow_name(search, link->name);
}

struct link_match
talos_match_links(struct pool *pool, const struct machine_config *config, const struct link_config *link,
                  const struct talos_host *host)
{
	struct search search = { pool, config, host };

	follow_link(&search, link);
	return search.match;
}

const char *
talos_links_text(struct pool *pool, const struct talos_host *host)
{
	const char *text = "";

	EACH (link, &host->links)
		text = pool_printf(pool, "%s%s%s %s", text, *text ? ", " : "", link->name, link->mac);
	return str_or(text, "none");
}
