#include "core/distro/rke2/references.h"

#include "base/str.h"
#include "base/url.h"
#include "core/cluster/machine.h"

/* Agents tend to share one configuration, and a large cluster is not worth a login on each. */
enum {
	AGENTS_READ = 20,
};

bool
machine_answers_to(const struct machine *machine, const char *host)
{
	size_t len = strlen(machine->target.name);

	return str_eq(host, machine->target.address) ||
	       (machine->node && names_has(&machine->node->addresses, host)) ||
	       (strncasecmp(host, machine->target.name, len) == 0 && (!host[len] || host[len] == '.'));
}

static bool
replaces_server(const struct context *context)
{
	return context->old && machine_uses_ssh(context->old) && !replacement_reboots(context->replacement) &&
	       context->old->target.roles & ROLE_SERVER;
}

bool
references_matter(const struct context *context)
{
	return replaces_server(context) && context->old->state->expect.node != EXPECT_NO;
}

bool
server_has_retired(const struct context *context)
{
	return replaces_server(context) && !references_matter(context) && progress_is_open(context->progress);
}

struct machines
references_nodes(const struct context *context)
{
	struct machines machines = { 0 };
	int agents = 0;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node == context->old->node ||
		    (node_roles(context, node) == ROLE_WORKER && ++agents > AGENTS_READ))
			continue;

		const struct machine *machine = context_machine_named(context, node->meta.name);

		if (machine_serves(machine))
			*list_add(context->pool, &machines) = machine;
	}
	return machines;
}

static void
add_if_named(const struct context *context, struct references *references, const char *url, const char *what)
{
	const char *host = url_host(context->pool, url);

	if (machine_answers_to(context->old, host) &&
	    !(context->successor && machine_answers_to(context->successor, host)) &&
	    !names_has(&references->found, what))
		names_add(context->pool, &references->found, what);
}

struct references
references_find(const struct context *context)
{
	const struct window *window = context->window;
	const struct api *api = feed_one(context_feed(context, SOURCE_API));
	struct machines nodes = references_nodes(context);
	struct references references = {
		.nodes = feed_all(context_feed(context, SOURCE_NODES)).len - (context->old->node != NULL),
	};

	add_if_named(context, &references, api ? api->home : NULL, "the kubeconfig");
	add_if_named(context, &references, window->rke2.server, "the window's rke2.server");
	add_if_named(context, &references, pairs_get(&window->rke2.config, "server"),
	             "the window's rke2.config");
	EACH (url, &window->servers)
		add_if_named(context, &references, *url, "the window's cluster.servers");
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine_awaits_join(machine))
			add_if_named(context, &references, pairs_get(&machine->target.spec->config, "server"),
			             pool_printf(context->pool, "the window's config for %s",
			                         machine->target.name));
	}
	EACH (machine, &nodes) {
		/* A configuration file ages slowly, so the last read will do. */
		const struct host *host = feed_one(machine_feed(context, *machine, SOURCE_HOST));

		references.read += host != NULL;
		add_if_named(context, &references, host ? pairs_get(&host->config, "server") : NULL,
		             pool_printf(context->pool, "server: on %s", (*machine)->target.name));
	}
	return references;
}
