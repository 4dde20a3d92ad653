#include "core/spec/catalog.h"

unsigned
catalog_node_roles(const struct catalog *catalog, const struct node *node)
{
	const struct pairs *labels = &node->meta.labels;
	unsigned roles = 0;

	if (pairs_get(labels, "node-role.kubernetes.io/etcd"))
		roles |= ROLE_ETCD;
	if (pairs_get(labels, "node-role.kubernetes.io/control-plane") ||
	    pairs_get(labels, "node-role.kubernetes.io/master"))
		roles |= ROLE_CONTROL_PLANE;
	EACH_DISTRO (distro, catalog)
		roles = distro->node_roles ? distro->node_roles(node, roles) : roles;
	return roles ? roles : ROLE_WORKER;
}

const struct distro *
catalog_host_distro(const struct catalog *catalog, const struct distro *named)
{
	if (named && named->access != ACCESS_NONE)
		return named;
	EACH_DISTRO (distro, catalog) {
		if (distro->access == ACCESS_SSH)
			return distro;
	}
	abort();
}
