/* The links of a machine config, which v1alpha1 and the link documents describe in different words. */
#include "base/str.h"
#include "config/talos/machine_config.h"

/* A link's name has 15 characters at most, and Talos keeps five of them for the VLAN. */
#define LONGEST_VLAN_PARENT 10

static struct link_config *
add_link(struct machine_config *config, enum link_role role, const char *name)
{
	struct link_config *link = list_add(&config->fact.pool, &config->links);

	link->role = role;
	link->name = pool_str(&config->fact.pool, name);
	return link;
}

static void
add_selector(struct pool *pool, struct link_config *link, const struct yaml *selector)
{
	if (selector)
		*list_add(pool, &link->selectors) = machine_config_selector(pool, selector);
}

static void
add_lower(struct pool *pool, struct link_config *link, const struct yaml *names)
{
	EACH (name, yaml_items(names))
		names_add_once(pool, &link->lower, name->text);
}

static bool
is_default_route(const struct yaml *route)
{
	const char *to = str_or(yaml_get_text(route, "network"), yaml_get_text(route, "destination"));

	return str_ends(str_or(to, "/0"), "/0") &&
	       str_eq(str_or(yaml_get_text(route, "table"), "main"), "main");
}

static void
read_addresses(struct pool *pool, struct link_config *link, const struct yaml *map)
{
	names_add_once(pool, &link->prefixes, yaml_get_text(map, "cidr"));
	EACH (address, yaml_items(yaml_get(map, "addresses")))
		names_add_once(pool, &link->prefixes,
		               str_or(address->text, yaml_get_text(address, "address")));
	EACH (route, yaml_items(yaml_get(map, "routes"))) {
		if (is_default_route(route))
			names_add_once(pool, &link->gateways, str_or(yaml_get_text(route, "gateway"), NULL));
	}
}

/* Reads what a v1alpha1 device and its VLANs have in common. */
static void
read_device_settings(struct machine_config *config, struct link_config *link, const struct yaml *device)
{
	struct pool *pool = &config->fact.pool;
	const struct yaml *options = yaml_get(device, "dhcpOptions");
	bool dhcp = yaml_get_flag(device, "dhcp", false);

	read_addresses(pool, link, device);
	link->dhcp4 = dhcp && yaml_get_flag(options, "ipv4", true);
	link->dhcp6 = dhcp && yaml_get_flag(options, "ipv6", false);
	names_add_once(pool, &config->vips, yaml_get_text(yaml_get(device, "vip"), "ip"));
}

/* Adds an entry that rests on the device, which has a selector or else a name. */
static struct link_config *
add_link_on(struct machine_config *config, enum link_role role, const char *name, const struct yaml *device)
{
	struct link_config *link = add_link(config, role, name);

	add_selector(&config->fact.pool, link, yaml_get(device, "deviceSelector"));
	if (!link->selectors.len)
		names_add_once(&config->fact.pool, &link->lower, yaml_get_text(device, "interface"));
	return link;
}

static void
read_device(struct machine_config *config, const struct yaml *device)
{
	struct pool *pool = &config->fact.pool;
	const char *name = yaml_get_text(device, "interface");
	const char *bridge = yaml_get_text(yaml_get(device, "bridgePort"), "master");
	bool is_bond = yaml_get(device, "bond");
	const struct yaml *master = yaml_get(device, is_bond ? "bond" : "bridge");
	bool is_virtual = yaml_get(device, "wireguard") || yaml_get_flag(device, "dummy", false);
	struct link_config *link = master       ? add_link(config, is_bond ? LINK_BOND : LINK_BRIDGE, name)
	                           : is_virtual ? add_link(config, LINK_VIRTUAL, name)
	                                        : add_link_on(config, LINK_SETTINGS, NULL, device);

	add_lower(pool, link, yaml_get(master, "interfaces"));
	EACH (selector, yaml_items(yaml_get(master, "deviceSelectors")))
		add_selector(pool, link, selector);
	link->down = yaml_get_flag(device, "ignore", false);
	read_device_settings(config, link, device);
	if (link->down)
		return;
	if (bridge)
		add_link_on(config, LINK_BRIDGE, bridge, device);
	EACH (vlan, yaml_items(yaml_get(device, "vlans"))) {
		const char *id = str_or(yaml_get_text(vlan, "vlanId"), "0");

		link = add_link_on(config, LINK_VLAN, name ? pool_printf(pool, "%s.%s", name, id) : NULL,
		                   device);
		if (link->selectors.len || strlen(str_or(name, "")) > LONGEST_VLAN_PARENT)
			link->suffix = pool_printf(pool, ".%s", id);
		read_device_settings(config, link, vlan);
	}
}

void
machine_config_read_interfaces(struct machine_config *config, const struct yaml *interfaces)
{
	EACH (device, yaml_items(interfaces))
		read_device(config, device);
}

static const struct link_kind {
	const char *kind;
	enum link_role role;
} link_kinds[] = {
	{ "LinkConfig", LINK_SETTINGS },     { "DHCPv4Config", LINK_SETTINGS },
	{ "DHCPv6Config", LINK_SETTINGS },   { "LinkAliasConfig", LINK_ALIAS },
	{ "BondConfig", LINK_BOND },         { "BridgeConfig", LINK_BRIDGE },
	{ "VRFConfig", LINK_VRF },           { "VLANConfig", LINK_VLAN },
	{ "DummyLinkConfig", LINK_VIRTUAL }, { "WireguardConfig", LINK_VIRTUAL },
	{ "VethConfig", LINK_VIRTUAL },
};

static void
read_link_document(struct machine_config *config, const struct link_kind *kind, const struct yaml *document)
{
	struct pool *pool = &config->fact.pool;
	const char *name = yaml_get_text(document, "name");
	struct link_config *link = add_link(config, kind->role, kind->role == LINK_SETTINGS ? NULL : name);

	names_add_once(pool, &link->lower,
	               kind->role == LINK_SETTINGS ? name : yaml_get_text(document, "parent"));
	add_lower(pool, link, yaml_get(document, "links"));
	add_selector(pool, link, yaml_get(document, "selector"));
	read_addresses(pool, link, document);
	link->dhcp4 = str_eq(kind->kind, "DHCPv4Config");
	link->dhcp6 = str_eq(kind->kind, "DHCPv6Config");
	link->ignores_hostname = yaml_get_flag(document, "ignoreHostname", false);
	link->has_own_mac = yaml_get(document, "hardwareAddr");
	link->down = !yaml_get_flag(document, "up", true);
	/* An alias configures nothing. Any other of these documents ends DHCP on every link. */
	config->default_dhcp &= kind->role == LINK_ALIAS;
}

void
machine_config_read_link(struct machine_config *config, const struct yaml *document)
{
	const char *kind = yaml_get_text(document, "kind");

	/* Talos lets a worker have this document, and never announces the address there. */
	if (str_ends(kind, "VIPConfig") && config->control_plane)
		names_add_once(&config->fact.pool, &config->vips, yaml_get_text(document, "name"));
	for (size_t i = 0; i < COUNT(link_kinds); i++) {
		if (str_eq(kind, link_kinds[i].kind))
			read_link_document(config, &link_kinds[i], document);
	}
}
