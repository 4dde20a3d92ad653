/* Whether a machine config brings the machine up at its planned address. */
#include <fnmatch.h>

#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/config.h"
#include "core/distro/talos/links.h"

static struct link_match
match_of(const struct talos_setup *setup, const struct link_config *link)
{
	return talos_match_links(setup->context->pool, setup->config, link, setup->host->talos);
}

static bool
asks_dhcp(const struct talos_setup *setup, const struct link_config *link)
{
	return !link->down && (strchr(setup->machine->target.address, ':') ? link->dhcp6 : link->dhcp4);
}

/* Returns the MAC of the link on which maintenance mode answers, or NULL. */
static const char *
maintenance_mac(const struct talos_setup *setup)
{
	EACH (prefix, &setup->host->talos->prefixes) {
		if (ip_equals(prefix->key, talos_maintenance_address(setup->machine)))
			return prefix->value;
	}
	return NULL;
}

/* Tells whether the DHCP server sees the link just as it sees the one of maintenance mode. */
static bool
has_maintenance_mac(const struct talos_setup *setup, const struct link_match *match)
{
	if (!match->is_logical)
		return link_match_has(match, maintenance_mac(setup));
	return !match->is_tagged && !match->has_other_mac && !match->unknown && match->links.len &&
	       str_eq_nocase(match->links.at[0]->mac, maintenance_mac(setup));
}

bool
review_keeps_lease(const struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	bool by_default = setup->config->default_dhcp;

	EACH (link, &setup->config->links) {
		struct link_match match = match_of(setup, link);

		if (link->role == LINK_ALIAS || !link_match_has(&match, maintenance_mac(setup)))
			continue;
		if (asks_dhcp(setup, link) && has_maintenance_mac(setup, &match))
			return true;
		by_default = false;
	}
	return by_default;
}

static bool
has_capital_mac(const char *selector)
{
	for (const char *colon = selector; (colon = strchr(colon, ':')); colon++) {
		if (colon[1] && strcspn(colon + 1, "ABCDEF") < 2)
			return true;
	}
	return false;
}

static size_t
count_carriers(const struct link_match *match)
{
	size_t count = 0;

	EACH (link, &match->links)
		count += (*link)->has_carrier;
	return count;
}

/* Some drivers never report a carrier, not even on the link over which the machine answers. */
static bool
reports_carrier(const struct talos_host *host)
{
	EACH (link, &host->links) {
		if (link->has_carrier)
			return true;
	}
	return false;
}

/* Returns the bond or bridge that takes all the traffic of the match's links, or NULL. */
static const char *
master_of(const struct talos_setup *setup, const struct link_match *match)
{
	EACH (link, &setup->config->links) {
		if (match->is_logical || link->down || (link->role != LINK_BOND && link->role != LINK_BRIDGE))
			continue;

		struct link_match ports = match_of(setup, link);

		if (!ports.is_tagged && link_match_has(&ports, match->links.at[0]->mac))
			return link->name;
	}
	return NULL;
}

static void
review_address_link(struct config_review *review, const struct link_config *link)
{
	const struct talos_setup *setup = review->setup;
	const char *address = setup->machine->target.address;
	const char *stated = talos_setting(setup->machine, "mac", setup->machine->target.spec->talos.mac);
	struct link_match match = match_of(setup, link);
	size_t carriers = count_carriers(&match);

	if (match.unknown && (!carriers || !match.is_logical))
		review_unverified(review,
		                  "its config puts %s on the link with %s, which pitwall cannot evaluate",
		                  address, match.unknown);
	else if (match.is_virtual && !match.links.len)
		review_unverified(review, "its config puts %s on a link that is not a physical one", address);
	else if (!match.links.len)
		findings_add(review->findings, BROKEN,
		             "its config puts %s on %s, which it lacks%s; it has %s", address,
		             str_or(match.missing, "no link"),
		             has_capital_mac(str_or(match.missing, "")) ? " (Talos needs a MAC in lower case)"
		                                                        : "",
		             talos_links_text(setup->context->pool, setup->host->talos));
	else if (!carriers && reports_carrier(setup->host->talos))
		findings_add(review->findings, UNMET, "its config puts %s on %s, which has no carrier",
		             address, match.links.at[0]->name);
	else if (carriers > 1 && !match.is_logical)
		review_unverified(review, "its config puts %s on each of %zu links", address, carriers);
	else if (master_of(setup, &match))
		review_unverified(review, "its config puts %s on %s, which is a port of %s", address,
		                  match.links.at[0]->name, master_of(setup, &match));
	else if (stated && !link_match_has(&match, stated))
		review_unverified(review, "its config puts %s on %s, not on the link with the window's MAC",
		                  address, match.links.at[0]->name);
}

/* A lease for a bond, a VLAN or another link may differ from the one of maintenance mode. */
static bool
may_get_other_lease(const struct talos_setup *setup)
{
	EACH (link, &setup->config->links) {
		if (!asks_dhcp(setup, link))
			continue;
		if (!setup->host)
			return true;

		struct link_match match = match_of(setup, link);

		if (match.unknown || (match.links.len &&
		                      (match.is_logical || !link_match_has(&match, maintenance_mac(setup)))))
			return true;
	}
	return false;
}

/* Returns a fixed address of the config's in whose subnet the planned one lies, or NULL. */
static const char *
neighbouring_prefix(const struct talos_setup *setup)
{
	EACH (link, &setup->config->links) {
		EACH (prefix, &link->prefixes) {
			if (!link->down && ip_in_range(setup->machine->target.address, *prefix))
				return *prefix;
		}
	}
	return NULL;
}

static const char *
missing_dhcp_link(const struct talos_setup *setup)
{
	EACH (link, &setup->config->links) {
		if (asks_dhcp(setup, link) && match_of(setup, link).missing)
			return match_of(setup, link).missing;
	}
	return NULL;
}

/* A VM that boots from an image of Talos may get its address from its cloud, or from a cloud-init drive. */
static bool
may_have_platform(const struct talos_setup *setup)
{
	const struct install_config *install = &setup->config->install;

	return install->has_platform ||
	       (setup->host ? setup->host->talos->system_disk != NULL : !install->disk.len);
}

static void
review_dynamic_address(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const char *address = setup->machine->target.address,
		   *lease = talos_maintenance_address(setup->machine), *fixed = neighbouring_prefix(setup);
	bool has_lease = ip_equals(address, lease);
	bool keeps_lease = setup->host ? review_keeps_lease(review) : setup->config->default_dhcp;
	/* Before the boot, the default proves nothing where the config has an address for some link. */
	bool keeps_address =
		has_lease &&
		(setup->host ? keeps_lease : (keeps_lease && !fixed) || may_get_other_lease(setup));

	if (fixed && keeps_address)
		review_unverified(review,
		                  "its config has the address %s beside %s, and the Node may take either",
		                  fixed, address);
	else if (fixed)
		findings_add(review->findings, BROKEN, "its config has the address %s, not %s", fixed,
		             address);
	if (fixed || keeps_address)
		return;
	/* A router's advertisement gives an IPv6 address without any DHCP. */
	if (may_get_other_lease(setup) || (has_lease && strchr(address, ':')))
		review_unverified(review, "its config leaves its address to DHCP, which must give it %s",
		                  address);
	else if (keeps_lease)
		findings_add(review->findings, BROKEN,
		             "its config leaves its address to DHCP, which gave it %s, not %s", lease,
		             address);
	else if (setup->host && missing_dhcp_link(setup))
		findings_add(
			review->findings, BROKEN, "its config asks DHCP on %s, which it lacks; it has %s",
			missing_dhcp_link(setup), talos_links_text(setup->context->pool, setup->host->talos));
	else if (has_lease && may_have_platform(setup))
		review_unverified(review,
		                  "its config has neither an address nor DHCP for its link, so its platform "
		                  "must give it %s",
		                  address);
	else
		findings_add(review->findings, BROKEN,
		             "its config gives it neither the address %s nor DHCP on its link", address);
}

static void
review_subnet(struct config_review *review, const struct link_config *link)
{
	const struct talos_setup *setup = review->setup;
	const char *address = setup->machine->target.address,
		   *length = strchr(str_or(setup->prefix, ""), '/');
	struct names gateways = { 0 };
	bool asks = false;

	EACH (prefix, &link->prefixes) {
		if (length && ip_equals(*prefix, address) && !str_ends(*prefix, length))
			findings_add(review->findings, DOUBTFUL, "its config has %s, and its subnet is %s",
			             *prefix, length);
	}
	EACH (each, &setup->config->links) {
		asks |= asks_dhcp(setup, each);
		EACH (gateway, &each->gateways)
			names_add(setup->context->pool, &gateways, *gateway);
	}
	if (setup->gateway && !ip_is_among(setup->gateway, &gateways) && !asks)
		findings_add(review->findings, setup->machine->target.spec->gateway ? BROKEN : DOUBTFUL,
		             "its config has the gateway %s, not %s",
		             str_or(talos_gateway_for(address, &gateways), "unset"), setup->gateway);
}

static void
review_other_addresses(struct config_review *review, const struct link_config *link)
{
	const struct talos_setup *setup = review->setup;
	const struct machine *old = machine_taken_over(setup->context, setup->machine);

	EACH_FACT (struct node, node, feed_all(context_feed(setup->context, SOURCE_NODES))) {
		if (old && node == old->node)
			continue;
		EACH (address, &node->addresses) {
			if (ip_is_among(*address, &link->prefixes))
				findings_add(review->findings, BROKEN, "its config also has %s's address",
				             node->meta.name);
		}
	}
}

static void
review_vip(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const struct names *vips = &setup->config->vips;

	if (vips->len && !setup->control_plane)
		findings_add(review->findings, BROKEN, "its config gives a worker the VIP %s", vips->at[0]);
	if (setup->vip && !ip_is_among(setup->vip, vips))
		findings_add(review->findings, vips->len ? BROKEN : DOUBTFUL,
		             "its config lacks its peers' VIP %s", setup->vip);
}

/* Such a link, whose bus path is like 0-1.0, appears only once the config has loaded its driver. */
static bool
is_thunderbolt(const char *selector)
{
	return strstr(selector, "thunderbolt") || !fnmatch("*[ \"'][0-9]-[0-9].[0-9]*", selector, 0);
}

void
review_network(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const struct link_config *own = NULL;

	/* A site may list the address under several selectors, of which one fits each kind of machine. */
	EACH (link, &setup->config->links) {
		if (!link->down && ip_is_among(setup->machine->target.address, &link->prefixes) &&
		    (!own || (setup->host && !match_of(setup, own).links.len)))
			own = link;
	}
	if (!own)
		review_dynamic_address(review);
	if (own && setup->host)
		review_address_link(review, own);
	if (own)
		review_subnet(review, own);
	review_vip(review);
	EACH (link, &setup->config->links) {
		const char *missing = setup->host && link->role != LINK_ALIAS && !link->down
		                              ? match_of(setup, link).missing
		                              : NULL;

		review_other_addresses(review, link);
		if (missing && !is_thunderbolt(missing))
			findings_add(review->findings, DOUBTFUL,
			             "its config names the link %s, which it lacks", missing);
	}
}
