/* This module finds and reads the Talos API's client settings as talosctl does. */
#pragma once

#include "base/err.h"
#include "base/list.h"

struct talosconfig {
	struct pool pool;
	struct names endpoints; /* Each endpoint is "host:port". */
	const char *ca_pem, *certificate_pem, *key_pem;
};

/* `path` and `context` may be NULL. On failure there is nothing to free. */
int talosconfig_load(struct talosconfig *config, const char *path, const char *context, struct err *err);
void talosconfig_fini(struct talosconfig *config);

/* Returns an endpoint or a node's address as "host:port". The port defaults to the API's. */
const char *talosconfig_authority(struct pool *pool, const char *endpoint);
