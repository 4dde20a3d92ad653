/* Reading the cluster and the user that a context names. Private to the kubeconfig loader. */
#pragma once

#include "config/kubeconfig.h"
#include "config/yaml.h"

/* Each takes the mapping under "cluster:" or "user:". */
int kubeconfig_read_cluster(struct kubeconfig *config, const struct yaml *cluster, struct err *err);
int kubeconfig_read_user(struct kubeconfig *config, const struct yaml *user, struct err *err);
