/* What still names a server by an address or a name that will end with it. */
#pragma once

#include "core/cluster/context.h"

/* By one of its addresses, its name, or its name in any domain. */
bool machine_answers_to(const struct machine *machine, const char *host);

struct machines {
	const struct machine **at;
	size_t len;
};

/* The nodes whose `server:` is read before a server retires: the other servers, and a sample of agents. */
struct machines references_nodes(const struct context *context);

struct references {
	struct names found; /* "the kubeconfig", "worker-1's server:" */
	size_t nodes, read; /* the other nodes, and how many of their hosts have told */
};

/* Of the context's old server. What the new machine takes over does not count. */
struct references references_find(const struct context *context);
/* The context replaces a server whose Node has not been deleted yet. */
bool references_matter(const struct context *context);

/* The context's replacement is open, and has deleted a server's Node. NODE_LEASES is read meanwhile. */
bool server_has_retired(const struct context *context);
#define NODE_LEASES "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
