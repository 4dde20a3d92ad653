/* A client is one login at one BMC. It opens at the first call, and is renewed when it lapses. */
#pragma once

#include <jansson.h>

#include "platform/platform.h"

struct client;

/* The result is borrowed for the callback. */
struct client_result {
	json_t *body;
	long status;          /* This is the status of the call itself, or 0 if it got no answer. */
	const char *error;    /* The error is NULL on success. */
	enum outcome outcome; /* This is what the result means for a change. */
};

typedef void client_done(void *arg, const struct client_result *result);

/* `bmc` must outlive the client. */
struct client *client_new(const struct platform_env *env, const struct bmc *bmc);
/* Sends a GET, or with `json` a POST. `done` runs exactly once, perhaps inside this call. */
void client_call(struct client *client, const char *path, const char *json, client_done *done, void *arg);
/* Ends every call soon, and refuses later ones. */
void client_cancel(struct client *client);
/* Logs out, and frees the client later. Every call must have ended. */
void client_close(struct client *client);
