/* Where vCenter is and whom to trust there: the window's settings, over govc's variables. */
#pragma once

#include "base/err.h"
#include "core/spec/window.h"

struct endpoint {
	const char *url; /* without credentials */
	const char *username;
	const char *password; /* from the environment, for a window that gives none */
	const char *ca_pem;
	const char *thumbprint; /* for a certificate that no CA vouches for */
	bool insecure;
};

/* Reads small local files. Passwords are hidden from then on. */
int endpoint_load(struct pool *pool, const struct window *window, struct endpoint *endpoint, struct err *err);
/* A window's `vm` as an inventory path, or NULL with the cause. */
const char *endpoint_vm_path(struct pool *pool, const char *vm, struct err *err);
