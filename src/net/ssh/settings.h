/* How to reach one host, as the user's ssh configuration and key files have it. */
#pragma once

#include "net/ssh/known_hosts.h"
#include "net/ssh/ssh.h"

struct ssh_identity {
	const char *path; /* NULL where only the public half exists */
	const char *key;  /* the public half, where a file holds it */
};

struct ssh_settings {
	struct pool pool;
	struct names words;  /* the options and, last, the destination */
	struct pairs values; /* what `ssh -G` printed for them */
	const char *hostname, *user;
	int port;
	const char *pin;
	const char *known_name; /* what the host is called in known_hosts */
	struct known_hosts known;
	LIST(struct ssh_identity) identities;
	const char *agent;        /* its socket, or NULL */
	const char *needs_system; /* why libssh2 cannot serve, or NULL */
};

/*
 * Fills zeroed settings off the loop. `done` runs once, later, with NULL or the cause of failure; the
 * lookup is valid, and the arguments borrowed, until then.
 */
struct ssh_lookup *ssh_settings_find(uv_loop_t *loop, const struct ssh_options *options,
                                     const struct ssh_host *host, struct ssh_settings *settings,
                                     void (*done)(void *arg, const char *error), void *arg);
void ssh_settings_cancel(struct ssh_lookup *lookup);

/* Why a host key, given by its fingerprint, is refused, and what to do about it. */
const char *ssh_settings_refusal(struct ssh_settings *settings, enum host_key_verdict verdict,
                                 const char *fingerprint);
/* Whether every version of libssh2 can verify, and have an agent sign with, a key of this type. */
bool ssh_key_is_plain(const char *key);
