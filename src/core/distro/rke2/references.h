/* What still names a server by an address or a name that will end with it. */
#pragma once

#include "core/cluster/context.h"

/* Whether `host` is one of the machine's addresses, its name, or its name in any domain. */
bool machine_answers_to(const struct machine *machine, const char *host);

struct machines {
	const struct machine **at;
	size_t len;
};

/* Returns the nodes whose `server:` is read before a server retires: the other servers, and some agents. */
struct machines references_nodes(const struct context *context);

struct references {
	struct names found; /* Each names a place, such as "the kubeconfig". */
	size_t nodes, read; /* These count the other nodes, and those whose hosts were read. */
};

/* Finds what names the context's old server. What the new machine takes over does not count. */
struct references references_find(const struct context *context);
/* Whether the context replaces a server whose Node has not been deleted yet. */
bool references_matter(const struct context *context);

/* Whether the replacement is open, and has deleted a server's Node. NODE_LEASES is read meanwhile. */
bool server_has_retired(const struct context *context);
#define NODE_LEASES "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
