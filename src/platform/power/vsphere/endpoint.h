/* This module finds vCenter and whom to trust there. The window's settings override govc's variables. */
#pragma once

#include "base/err.h"
#include "core/spec/window.h"

struct endpoint {
	const char *url; /* The URL has no credentials. */
	const char *username;
	const char *password; /* This comes from the environment, for a window that gives no password. */
	const char *ca_pem;
	const char *thumbprint; /* The thumbprint serves for a certificate that no CA vouches for. */
	bool insecure;
};

/* Reads small local files. Passwords are hidden from then on. */
int endpoint_load(struct pool *pool, const struct window *window, struct endpoint *endpoint, struct err *err);
/* Returns a window's `vm` as vCenter's inventory path, or NULL with the cause. */
const char *endpoint_vm_path(struct pool *pool, const char *vm, struct err *err);
