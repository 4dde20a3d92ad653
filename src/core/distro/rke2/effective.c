#include "core/distro/rke2/effective.h"

#include "base/ip.h"
#include "base/str.h"
#include "core/cluster/machine.h"

struct names
setting_items(struct pool *pool, const char *list)
{
	struct names items = { 0 };
	char *rest = pool_str(pool, list);

	for (char *item; (item = strsep(&rest, ","));) {
		if (*str_trim(item))
			names_add_once(pool, &items, str_trim(item));
	}
	return items;
}

bool
setting_is_on(const char *value)
{
	static const char *const words[] = { "true", "yes", "on", "y", "t", "1" };

	for (size_t i = 0; i < COUNT(words); i++) {
		if (str_eq_nocase(value, words[i]))
			return true;
	}
	return false;
}

/* Each function returns the setting's value, given the one that is set, which may be NULL. */
typedef const char *implied_fn(struct pool *pool, const struct effective *node, const char *set);

static bool
brings_cloud_controller(const char *provider)
{
	return str_eq(provider, "rancher-vsphere") || str_eq(provider, "harvester");
}

static const char *
cloud_controller_off(struct pool *pool, const struct effective *node, const char *set)
{
	return brings_cloud_controller(pairs_get(&node->settings, "cloud-provider-name")) ? "true" : set;
}

/* A bundled provider's name only picks charts. To a kubelet they are all the same. */
static const char *
cloud_provider(struct pool *pool, const struct effective *node, const char *set)
{
	bool bundled = brings_cloud_controller(set) || str_eq(set, "ovirt");

	return bundled && !(node->roles & ROLE_CONTROL_PLANE) ? "external" : set;
}

static const char *
service_ranges(struct pool *pool, const struct effective *node, const char *set)
{
	struct names pods = effective_value(pool, node, "cluster-cidr");

	return str_empty(set) && pods.len && strchr(pods.at[0], ':') ? "fd00:43::/112" : set;
}

static const char *
dns_addresses(struct pool *pool, const struct effective *node, const char *set)
{
	struct names ranges = effective_value(pool, node, "service-cidr");
	const char *addresses = "";

	EACH (range, &ranges)
		addresses = pool_printf(pool, "%s,%s", addresses, str_or(ip_at_index(pool, *range, 10), ""));
	return str_or(set, addresses);
}

/* From 1.36 on, a server without the setting keeps the controller that it finds deployed, or else takes
 * Traefik. */
static const char *
ingress_controller(struct pool *pool, const struct effective *node, const char *set)
{
	struct names disabled = effective_value(pool, node, "disable");
	struct version version;

	if (!node->version || !units_parse_version(node->version, &version) || version.minor < 36)
		return str_or(set, "ingress-nginx");
	return str_or(set, names_has(&disabled, "rke2-ingress-nginx") && !names_has(&disabled, "rke2-traefik")
	                           ? "traefik"
	                           : NULL);
}

static const struct {
	const char *key;
	implied_fn *value;
} implied[] = {
	{ "cloud-provider-name", cloud_provider },
	{ "cluster-dns", dns_addresses },
	{ "disable-cloud-controller", cloud_controller_off },
	{ "ingress-controller", ingress_controller },
	{ "service-cidr", service_ranges },
};

struct names
effective_value(struct pool *pool, const struct effective *node, const char *key)
{
	const struct rke2_option *option = rke2_option(key, node->roles);
	const char *value = pairs_get(&node->settings, key);

	for (size_t i = 0; i < COUNT(implied); i++) {
		if (str_eq(key, implied[i].key))
			value = implied[i].value(pool, node, value);
	}
	value = str_or(value, option->otherwise);
	/* Most keys are not listed, and some of those are switches. */
	if (option->form == FORM_SWITCH || str_eq_nocase(value, "true") || str_eq_nocase(value, "false"))
		value = setting_is_on(value) ? "true" : NULL;
	if (option->form == FORM_ADDRESS && !str_empty(value))
		value = "set";

	struct names items = setting_items(pool, value);

	EACH (item, &items) {
		const char *address = ip_canonical(pool, *item);

		if (address)
			*item = pool_printf(pool, "%s%s", address, strchrnul(*item, '/'));
	}
	return items;
}

/* Returns the strings in a JSON array or object, in order. Go escapes only a few ASCII characters. */
static struct names
json_strings(struct pool *pool, const char *json)
{
	struct names strings = { 0 };

	for (char *at = pool_str(pool, json); at && (at = strchr(at, '"')); at++) {
		char *start = ++at, *out = start;

		for (; *at && *at != '"'; at++) {
			bool coded = str_starts(at, "\\u00") && strspn(at + 4, "0123456789abcdef") >= 2;

			at += coded ? 5 : *at == '\\' && at[1];
			*out++ = (char)(coded ? strtol((char[]){ at[-1], *at, 0 }, NULL, 16) : *at);
		}
		if (!*at)
			break;
		*out = '\0';
		*list_add(pool, &strings) = start;
	}
	return strings;
}

/* RKE2 notes its flags, those from its files too, and its variables on its Node as it starts. */
static struct pairs
noted_settings(struct pool *pool, const struct node *node)
{
	struct names words = json_strings(pool, pairs_get(&node->annotations, "rke2.io/node-args"));
	struct names variables = json_strings(pool, pairs_get(&node->annotations, "rke2.io/node-env"));
	struct pairs flags = { 0 }, environment = { 0 }, settings = { 0 };

	for (size_t i = 0; i + 1 < variables.len; i += 2) {
		/* RKE2 sets this variable for itself, to the directory of its programs. */
		if (!str_eq(variables.at[i], "RKE2_DATA_DIR"))
			pairs_add(pool, &environment, variables.at[i], variables.at[i + 1]);
	}
	rke2_settings_of_flags(pool, &flags, &words);
	rke2_settings_apply(pool, &settings, &flags);
	rke2_settings_of_environment(pool, &settings, &environment);
	return settings;
}

bool
effective_read(const struct context *context, const struct machine *machine, struct effective *out)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);
	const struct node *node = machine->node;

	*out = (struct effective){ machine->target.name, machine->target.roles };
	if (host) {
		out->version = host->version;
		out->settings = host->config;
	} else if (node && pairs_get(&node->annotations, "rke2.io/node-args")) {
		out->version = node->version;
		out->settings = noted_settings(context->pool, node);
		out->hides_secrets = true;
	} else {
		return false;
	}
	return true;
}
