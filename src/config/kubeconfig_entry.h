/* This part of the kubeconfig loader reads the cluster and the user that a context names. */
#pragma once

#include "config/kubeconfig.h"
#include "config/yaml.h"

/* These take the mapping under "cluster:" and under "user:". */
int kubeconfig_read_cluster(struct kubeconfig *config, const struct yaml *cluster, struct err *err);
int kubeconfig_read_user(struct kubeconfig *config, const struct yaml *user, struct err *err);
