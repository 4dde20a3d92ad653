/* Host keys, and OpenSSH's known_hosts format. A key is always "TYPE BASE64", as host_key_parse gives it. */
#pragma once

#include "base/str.h"

/* What the files say about one name. */
struct known_hosts {
	struct names keys, revoked;
	bool authority; /* a @cert-authority line covers it */
};

enum host_key_verdict {
	HOST_KEY_UNKNOWN,
	HOST_KEY_TRUSTED,
	HOST_KEY_CHANGED,
	HOST_KEY_REVOKED,
};

/* The key at the start of `text`, without its comment; NULL if there is none. */
const char *host_key_parse(struct pool *pool, const char *text);
/* The same from the wire format. */
const char *host_key_from_blob(struct pool *pool, const void *blob, size_t len);
const char *host_key_type(struct pool *pool, const char *key);
/* "SHA256:...", as ssh-keygen -l prints it. */
const char *host_key_fingerprint(struct pool *pool, const char *key);

/* "host", or "[host]:port" where the port is not 22. */
const char *known_hosts_name(struct pool *pool, const char *host, int port);
/* Adds what a file's text says about `name`. Like ssh, it passes over lines that it cannot read. */
void known_hosts_parse(struct pool *pool, struct known_hosts *known, const char *text, const char *name);
/* With a `pin`, no other key is trusted. A revoked key never is. */
enum host_key_verdict known_hosts_verdict(const struct known_hosts *known, const char *pin, const char *key);
