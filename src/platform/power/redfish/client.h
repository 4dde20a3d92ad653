/* One login at one BMC: opened at the first call, renewed when it lapses, and closed at the end. */
#pragma once

#include <jansson.h>

#include "platform/platform.h"

struct client;

/* Borrowed for the callback. */
struct client_result {
	json_t *body;
	long status;          /* of the call itself; 0 if it got no answer */
	const char *error;    /* NULL on success */
	enum outcome outcome; /* what it means for a change */
};

typedef void client_done(void *arg, const struct client_result *result);

/* `bmc` must outlive the client. */
struct client *client_new(const struct platform_env *env, const struct bmc *bmc);
/* A GET, or with `json` a POST. `done` runs exactly once, perhaps inside this call. */
void client_call(struct client *client, const char *path, const char *json, client_done *done, void *arg);
/* Ends every call soon, and refuses later ones. */
void client_cancel(struct client *client);
/* Once every call has ended: logs out, and frees the client later. */
void client_close(struct client *client);
