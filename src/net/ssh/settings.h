/* This module finds how to reach one host, from the user's ssh configuration and key files. */
#pragma once

#include "net/ssh/known_hosts.h"
#include "net/ssh/ssh.h"

struct ssh_identity {
	const char *path; /* The path is NULL where only the public key exists. */
	const char *key;  /* This is the public key, if a file holds it. */
};

struct ssh_settings {
	struct pool pool;
	struct names words;  /* These are ssh's options and, last, the destination. */
	struct pairs values; /* `ssh -G` printed these values for the words. */
	const char *hostname, *user;
	int port;
	bool proxied; /* A jump host or a ProxyCommand stands between. */
	const char *pin;
	const char *known_name; /* The host has this name in known_hosts. */
	struct known_hosts known;
	LIST(struct ssh_identity) identities;
	const char *agent;        /* This is the agent's socket, or NULL. */
	const char *needs_system; /* This says why libssh2 cannot serve, or is NULL. */
};

/*
 * Fills zeroed settings off the loop. `done` runs once, later, with NULL or the cause of failure; the
 * lookup is valid, and the arguments borrowed, until then.
 */
struct ssh_lookup *ssh_settings_find(uv_loop_t *loop, const struct ssh_options *options,
                                     const struct ssh_host *host, struct ssh_settings *settings,
                                     void (*done)(void *arg, const char *error), void *arg);
void ssh_settings_cancel(struct ssh_lookup *lookup);

/* Returns why the host key with this fingerprint is refused, and what to do about it. */
const char *ssh_settings_refusal(struct ssh_settings *settings, enum host_key_verdict verdict,
                                 const char *fingerprint);
/* Returns whether every version of libssh2 can verify a key of this type, and sign through an agent. */
bool ssh_key_is_plain(const char *key);
