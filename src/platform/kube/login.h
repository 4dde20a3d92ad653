/* This is the one part of the Kubernetes platform that needs the terminal. */
#pragma once

#include "config/kubeconfig.h"

/*
 * If the kubeconfig has a plugin that may ask questions and standard input is a terminal, runs it there,
 * blocking, and keeps its credential in `config` for platform_kube. Call it before the screen opens.
 */
int kube_login(struct kubeconfig *config, struct err *err);
