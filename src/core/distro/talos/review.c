/* Whether a machine config is this cluster's and this machine's. */
#include "base/str.h"
#include "core/distro/talos/config.h"
#include "core/facts/identifiers.h"

void
review_unverified(struct config_review *review, const char *format, ...)
{
	struct pool *pool = review->setup->context->pool;
	va_list args;

	va_start(args, format);
	names_add_once(pool, &review->unverified, pool_vprintf(pool, format, args));
	va_end(args);
}

static bool
ignores_leased_hostname(const struct machine_config *config)
{
	bool ignores = false;

	EACH (link, &config->links) {
		if (link->dhcp4 && !link->ignores_hostname)
			return false;
		ignores |= link->dhcp4;
	}
	return ignores;
}

/* Talos prefers a hostname from DHCP or from the platform to one that it makes up. */
static void
review_unset_hostname(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const char *name = setup->machine->target.name, *present = setup->host ? setup->host->hostname : NULL;
	bool is_given = host_names_match(present, name),
	     keeps_lease =
		     setup->host && review_keeps_lease(review) && !ignores_leased_hostname(setup->config);

	if (is_given && keeps_lease)
		return;
	if (present && keeps_lease && !str_starts(name, "talos-"))
		findings_add(review->findings, BROKEN,
		             "its config sets no hostname, and DHCP leaves it %s, not %s", present, name);
	else
		review_unverified(
			review, "its config sets no hostname, so DHCP or the platform must name it %s", name);
}

static void
review_hostname(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const char *hostname = setup->config->hostname, *name = setup->machine->target.spec->name;
	const char *node = talos_outcome(setup).node;

	if (!hostname)
		review_unset_hostname(review);
	else if (!host_names_match(hostname, name))
		findings_add(review->findings, BROKEN, "its config has the hostname %s, not %s", hostname,
		             name);
	else if (!str_eq(node, setup->machine->target.name) &&
	         feed_get(context_feed(setup->context, SOURCE_NODES), node))
		findings_add(review->findings, BROKEN,
		             "its config would register it as %s, and that Node exists", node);
}

/* The Talos that has booted reads the config first, and then the one that is installed. */
static void
review_documents(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const struct machine_config *config = setup->config;
	const char *booted = setup->host ? setup->host->talos->version : NULL;
	const struct pair readers[] = { { "has booted", booted },
		                        { "is to run", talos_outcome(setup).version } };
	struct version version;

	for (size_t i = 0; i < COUNT(readers); i++) {
		if (readers[i].value && units_parse_version(readers[i].value, &version) &&
		    version.major == 1 && version.minor < config->newest_minor)
			findings_add(review->findings, BROKEN,
			             "its config has a %s, which needs Talos 1.%d, and it %s %s",
			             config->newest_kind, config->newest_minor, readers[i].key,
			             readers[i].value);
	}
	EACH (kind, &config->unknown_kinds)
		review_unverified(review, "its config has a %s, which no Talos up to 1.14 knows", *kind);
}

static void
warn_of_unverified(const struct config_review *review, const char *verb)
{
	EACH (clause, &review->unverified)
		findings_add(review->findings, DOUBTFUL, "%s; apply %s need consent (--unverified)", *clause,
		             verb);
}

struct names
talos_review_config(struct findings *findings, const struct talos_setup *setup)
{
	struct config_review review = { setup, findings };
	const struct machine_config *config = setup->config;

	if (!config->ours)
		findings_add(findings, BROKEN,
		             "its config is for another cluster: its CA or its name differs");
	if (config->control_plane != setup->control_plane)
		findings_add(findings, BROKEN, "its config is a %s's, and the window plans a %s",
		             config->control_plane ? "control plane" : "worker",
		             setup->control_plane ? "control plane" : "worker");
	review_hostname(&review);
	review_network(&review);
	/* The machine's lease and links may yet settle what is open about its name and address. */
	if (!setup->host) {
		warn_of_unverified(&review, "may");
		review.unverified = (struct names){ 0 };
	}
	review_documents(&review);
	review_install(&review);
	if (setup->has_own_config && setup->peers == FEED_LOADING)
		findings_add(findings, UNKNOWN, "still reading its peers");
	else if (setup->has_own_config && setup->peers != FEED_LIVE)
		review_unverified(&review, "no peer answers, so its subnet and VIP are compared with none");
	warn_of_unverified(&review, "will");
	return review.unverified;
}
