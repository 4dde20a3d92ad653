/* These follow a link of a machine config through alias, bond, VLAN and bridge down to a machine's own. */
#pragma once

#include "core/facts/facts.h"

struct link_match {
	LIST(const struct talos_link *) links; /* These physical links lie beneath. */
	const char *missing;                   /* This name or selector beneath matches none. */
	const char *unknown;                   /* This selector cannot be evaluated. */
	bool is_logical;                       /* A bond, a bridge or a VLAN lies between. */
	bool is_tagged;                        /* A VLAN lies between. */
	bool has_other_mac;                    /* It may not have the MAC of its first physical link. */
	bool is_virtual;                       /* It rests on something other than a physical link. */
};

struct link_match talos_match_links(struct pool *pool, const struct machine_config *config,
                                    const struct link_config *link, const struct talos_host *host);
bool link_match_has(const struct link_match *match, const char *mac);
/* Returns a text such as "eth0 02:00:00:00:00:01, eth1 02:00:00:00:00:02". */
const char *talos_links_text(struct pool *pool, const struct talos_host *host);
