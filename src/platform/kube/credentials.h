/*
 * Credentials identify pitwall to the API server. They are fixed, read from a file, or printed by a plugin.
 */
#pragma once

#include "config/kubeconfig.h"
#include "net/child.h"
#include "net/http.h"

struct credentials {
	uv_loop_t *loop; /* The loop is NULL once the credentials are closed. */
	const struct kubeconfig *config;
	struct child *plugin;
	char *token, *certificate_pem, *key_pem;
	bool usable;
	unsigned certificates;  /* This counts the certificates so far. Each needs new connections. */
	int64_t expires_ms;     /* Plugins give this by the system's clock. 0 means never. */
	uint64_t rest_until_ms; /* This is by the loop's clock. */
	/* This says why the credentials are unusable. It is empty while that is not known. */
	struct err error;
};

struct credentials *credentials_new(uv_loop_t *loop, const struct kubeconfig *config);
void credentials_close(struct credentials *credentials);
/* Rereads the token's file or starts the plugin, if either is due. Returns whether they are usable. */
bool credentials_refresh(struct credentials *credentials);
/* The server answered 401. Returns true if other credentials are being fetched at once. */
bool credentials_rejected(struct credentials *credentials);
/* Adds the credentials to a request whose URL is set, unless they would travel in the clear. */
void credentials_apply(const struct credentials *credentials, struct pool *pool,
                       struct http_request *request);
