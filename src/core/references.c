#include "core/references.h"

#include "base/str.h"
#include "core/gates/parties.h"

/* Agents tend to share one configuration, and a large cluster is not worth a login on each. */
enum {
	AGENTS_READ = 20,
};

const char *
url_host(struct pool *pool, const char *url)
{
	const char *start = strstr(str_or(url, ""), "://");

	if (!start)
		return "";
	start += strlen("://");

	bool bracketed = *start == '[';

	return pool_strn(pool, start + bracketed, strcspn(start + bracketed, bracketed ? "]" : ":/"));
}

bool
party_answers_to(const struct party *party, const char *host)
{
	size_t len = strlen(party->target.name);

	return str_eq(host, party->target.address) ||
	       (party->node && names_has(&party->node->addresses, host)) ||
	       (strncasecmp(host, party->target.name, len) == 0 && (!host[len] || host[len] == '.'));
}

static bool
replaces_server(const struct scene *scene)
{
	return scene->old && party_has_host(scene->old) && scene->old->target.roles & ROLE_SERVER;
}

bool
references_matter(const struct scene *scene)
{
	return replaces_server(scene) && scene->old->state->expect.node != EXPECT_NO;
}

bool
server_has_retired(const struct scene *scene)
{
	return replaces_server(scene) && !references_matter(scene) && progress_is_open(scene->progress);
}

struct parties
references_nodes(const struct scene *scene)
{
	struct parties parties = { 0 };
	int agents = 0;

	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		if (node == scene->old->node || (node_roles(node) == ROLE_WORKER && ++agents > AGENTS_READ))
			continue;

		const struct party *party = scene_party_named(scene, node->meta.name);

		if (party_serves(party))
			*list_add(scene->pool, &parties) = party;
	}
	return parties;
}

static void
note(const struct scene *scene, struct references *references, const char *url, const char *what)
{
	const char *host = url_host(scene->pool, url);

	if (party_answers_to(scene->old, host) && !(scene->new &&party_answers_to(scene->new, host)) &&
	    !names_has(&references->found, what))
		names_add(scene->pool, &references->found, what);
}

struct references
references_find(const struct scene *scene)
{
	const struct window *window = scene->window;
	const struct api *api = feed_one(scene_feed(scene, SOURCE_API));
	struct parties nodes = references_nodes(scene);
	struct references references = {
		.nodes = feed_all(scene_feed(scene, SOURCE_NODES)).len - (scene->old->node != NULL),
	};

	note(scene, &references, api ? api->home : NULL, "the kubeconfig");
	note(scene, &references, window->rke2.server, "the window's rke2.server");
	note(scene, &references, pairs_get(&window->rke2.config, "server"), "the window's rke2.config");
	EACH (url, &window->servers)
		note(scene, &references, *url, "the window's cluster.servers");
	EACH (party, &scene->machines) {
		if (party_awaits_join(party))
			note(scene, &references, pairs_get(&party->target.spec->config, "server"),
			     pool_printf(scene->pool, "the window's config for %s", party->target.name));
	}
	EACH (party, &nodes) {
		/* A configuration file ages slowly, so the last reading will do. */
		const struct host *host =
			feed_one(store_feed(scene->store, SOURCE_HOST, (*party)->target.id));

		references.read += host != NULL;
		note(scene, &references, host ? pairs_get(&host->config, "server") : NULL,
		     pool_printf(scene->pool, "server: on %s", (*party)->target.name));
	}
	return references;
}
