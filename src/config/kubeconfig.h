/* This module loads one context of the operator's kubeconfig, found and merged as kubectl does it. */
#pragma once

#include "base/err.h"
#include "base/list.h"

enum plugin_terminal {
	TERMINAL_NEVER,
	TERMINAL_IF_AVAILABLE,
	TERMINAL_ALWAYS,
};

/* A plugin is a program that prints a credential. */
struct kubeconfig_plugin {
	const char *command; /* This is NULL if there is no plugin, or a fixed credential overrides it. */
	const char *api_version, *install_hint;
	struct names arguments;
	struct pairs environment;
	enum plugin_terminal terminal;
	bool provide_cluster_info;
	const char *cluster_config; /* This is the cluster's extension for plugins, as JSON. */
	const char *printed;        /* The plugin printed this for kube_login. */
};

/* Text that is not given is NULL. Files are read already, but for the token's, which may change. */
struct kubeconfig {
	struct pool pool;
	const char *context, *cluster_name, *user_name;

	const char *server; /* The URL has its scheme and any path, but no final slash. */
	const char *ca_pem; /* NULL means the system's roots. */
	const char *server_name, *proxy;
	bool insecure;

	const char *certificate_pem, *key_pem;
	const char *token, *token_file;
	const char *basic;          /* This is "username:password" in base64. */
	struct names impersonation; /* These are whole HTTP headers. */
	struct kubeconfig_plugin plugin;
};

/*
 * Without a path, this reads $KUBECONFIG or else ~/.kube/config. Without a context, it takes the current
 * context. Every credential goes to text_hide. On failure there is nothing to free.
 */
int kubeconfig_load(struct kubeconfig *config, const char *path, const char *context, struct err *err);
void kubeconfig_fini(struct kubeconfig *config);

/* Returns the text of a small file, such as the token's, or NULL. */
char *kubeconfig_read_file(struct pool *pool, const char *path, struct err *err);
