/*
 * Scripts on other machines, over one kept connection each: libssh2's, or the system ssh's where libssh2
 * cannot serve. No byte of a script leaves before the host's key is verified.
 */
#pragma once

#include <uv.h>

#include "base/str.h"

struct ssh;

/* Borrowed until ssh_close. What is set overrides the user's ssh configuration. */
struct ssh_options {
	const char *config, *user, *identity_file, *known_hosts;
	int port;
	/* Told, once for each host, that the system's ssh is in use and why. */
	void (*notice)(void *arg, const char *text);
	void *arg;
};

struct ssh_host {
	const char *id;             /* requests with the same one share a connection */
	const char *name, *address; /* either may be NULL */
	bool address_wins;          /* over a HostName that the configuration has for the name */
	const char *pin;            /* if set, the only host key that may answer */
};

enum ssh_end {
	SSH_RAN,      /* to its end, with any status */
	SSH_NOT_SENT, /* nothing ran */
	SSH_IMPOSTOR, /* nothing ran: the host's key is revoked, or another is pinned or on file */
	SSH_LOST,     /* it may have run, wholly or in part */
};

struct ssh_result {
	enum ssh_end end;
	const char *error;    /* unless it ran */
	const char *host_key; /* if it ran: the verified one */
	int status;
	struct buf out, err; /* the script's own, without what login files print */
};

/* Copied by ssh_run. */
struct ssh_request {
	struct ssh_host host;
	/*
	 * POSIX sh. It travels on standard input, so it may hold secrets. It runs as root where sudo
	 * allows that without a password, and otherwise as the user.
	 */
	const char *script;
	int64_t timeout_ms; /* from when the connection is up */
	size_t limit;       /* of its output, in bytes; 0: 1 MiB */
	void (*done)(void *arg, const struct ssh_result *result);
	void *arg;
};

struct ssh *ssh_new(uv_loop_t *loop, const struct ssh_options *options);
/* Ends every request, and frees the client once the loop has run. */
void ssh_close(struct ssh *ssh);
/* `done` runs exactly once, and never inside these calls. */
void ssh_run(struct ssh *ssh, const struct ssh_request *request);
