/*
 * This module runs scripts on other machines, and keeps one connection to each. It uses libssh2, or the
 * system's ssh where libssh2 cannot serve. No byte of a script leaves before the host's key is verified.
 */
#pragma once

#include <uv.h>

#include "base/str.h"

struct ssh;

/* The options are borrowed until ssh_close. What is set overrides the user's ssh configuration. */
struct ssh_options {
	const char *config, *user, *identity_file, *known_hosts;
	int port;
	/* This is called once for each host that needs the system's ssh, with the reason. */
	void (*notice)(void *arg, const char *text);
	void *arg;
};

struct ssh_host {
	const char *id;             /* Requests with the same ID share a connection. */
	const char *name, *address; /* Either may be NULL. */
	bool address_wins;          /* The address overrides a HostName that is configured for the name. */
	const char *pin;            /* If this is set, no other host key may answer. */
};

enum ssh_end {
	SSH_RAN,      /* The script ran to its end, with any status. */
	SSH_NOT_SENT, /* Nothing ran. */
	SSH_IMPOSTOR, /* Nothing ran, because the host's key is revoked, or another is pinned or on file. */
	SSH_LOST,     /* The script may have run, wholly or in part. */
};

struct ssh_result {
	enum ssh_end end;
	const char *error;    /* The error is set unless the script ran. */
	const char *host_key; /* This is the verified key, if the script ran. */
	int status;
	struct buf out, err; /* What login files print is left out. */
};

/* ssh_run copies the request. */
struct ssh_request {
	struct ssh_host host;
	/*
	 * The script is POSIX sh. It travels on standard input, so it may hold secrets. It runs as root where
	 * sudo allows that without a password, and otherwise as the user.
	 */
	const char *script;
	int64_t timeout_ms; /* The timeout starts when the connection is up. */
	size_t limit;       /* The output may have this many bytes. 0 means 1 MiB. */
	void (*done)(void *arg, const struct ssh_result *result);
	void *arg;
};

struct ssh *ssh_new(uv_loop_t *loop, const struct ssh_options *options);
/* Ends every request, and frees the client once the loop has run. */
void ssh_close(struct ssh *ssh);
/* `done` runs exactly once, and never inside these calls. */
void ssh_run(struct ssh *ssh, const struct ssh_request *request);
