#include "cli/roster.h"

#include "base/units.h"
#include "cli/lookup.h"
#include "platform/kube/login.h"

enum {
	PATIENCE_MS = SECONDS(20),
};

int
roster_take(struct cli *cli, struct store *store, struct err *err)
{
	if (kubeconfig_load(&cli->kubeconfig, cli->flags.kubeconfig, cli->flags.context, err))
		return ROSTER_NO_CLUSTER;
	if (kube_login(&cli->kubeconfig, err))
		return ROSTER_UNREAD;
	if (!lookup_source(cli, SOURCE_NODES, PATIENCE_MS, store, err))
		return 0;
	err_prepend(err, "cannot list the nodes of %s", cli->kubeconfig.context);
	return ROSTER_UNREAD;
}
