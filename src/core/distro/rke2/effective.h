/* An effective setting is what RKE2 really uses, after its defaults and what other settings imply. */
#pragma once

#include "core/cluster/context.h"
#include "core/spec/rke2_options.h"

/* These are one node's settings, and all else that their effect depends on. */
struct effective {
	const char *name;
	unsigned roles;
	const char *version; /* It is RKE2's, or NULL. */
	struct pairs settings;
	bool hides_secrets; /* The settings are from a Node, where secrets are masked. */
};

/* Returns the items of a list that is joined with ",", each once. */
struct names setting_items(struct pool *pool, const char *list);
bool setting_is_on(const char *value);

/* Returns the value's items. A switch that is off has none, nor has a setting that is unset. */
struct names effective_value(struct pool *pool, const struct effective *node, const char *key);
/* Reads the machine's host, or else what RKE2 has noted on its Node. Returns false if neither is there. */
bool effective_read(const struct context *context, const struct machine *machine, struct effective *out);
