/* This module reads host keys and OpenSSH's known_hosts files. A key is always "TYPE BASE64". */
#pragma once

#include "base/str.h"

/* This is what the files say about one host name. */
struct known_hosts {
	struct names keys, revoked;
	bool authority; /* A @cert-authority line covers the name. */
};

enum host_key_verdict {
	HOST_KEY_UNKNOWN,
	HOST_KEY_TRUSTED,
	HOST_KEY_CHANGED,
	HOST_KEY_REVOKED,
};

/* Returns the key at the start of `text`, without its comment, or NULL if there is none. */
const char *host_key_parse(struct pool *pool, const char *text);
/* Returns the key that is given in the wire format, or NULL. */
const char *host_key_from_blob(struct pool *pool, const void *blob, size_t len);
const char *host_key_type(struct pool *pool, const char *key);
/* Returns "SHA256:...", as ssh-keygen -l prints it. */
const char *host_key_fingerprint(struct pool *pool, const char *key);

/* Returns "host", or "[host]:port" where the port is not 22. */
const char *known_hosts_name(struct pool *pool, const char *host, int port);
/* Adds what a file's text says about `name`. Like ssh, it passes over lines that it cannot read. */
void known_hosts_parse(struct pool *pool, struct known_hosts *known, const char *text, const char *name);
/* With a `pin`, no other key is trusted. A revoked key never is. */
enum host_key_verdict known_hosts_verdict(const struct known_hosts *known, const char *pin, const char *key);
