/* What proves who we are to the API server: fixed, read from a file, or printed by a plugin. */
#pragma once

#include "config/kubeconfig.h"
#include "net/child.h"
#include "net/http.h"

struct credentials {
	uv_loop_t *loop; /* NULL once closed */
	const struct kubeconfig *config;
	struct child *plugin;
	char *token, *certificate_pem, *key_pem;
	bool usable;
	unsigned certificates;  /* how many there have been: each needs new connections */
	int64_t expires_ms;     /* by the system's clock, as plugins give it; 0: never */
	uint64_t rest_until_ms; /* by the loop's */
	struct err error;       /* why they are not usable, or empty while that is being found out */
};

struct credentials *credentials_new(uv_loop_t *loop, const struct kubeconfig *config);
void credentials_close(struct credentials *credentials);
/* Rereads the token's file or starts the plugin, if either is due. Returns whether they are usable. */
bool credentials_refresh(struct credentials *credentials);
/* The server answered 401. True if others are being fetched at once. */
bool credentials_rejected(struct credentials *credentials);
/* Adds them to a request whose URL is set, unless it would travel in the clear. */
void credentials_apply(const struct credentials *credentials, struct pool *pool,
                       struct http_request *request);
