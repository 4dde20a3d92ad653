/* This is the interface between ssh.c, which frames scripts and keeps deadlines, and its transports. */
#pragma once

#include "net/ssh/settings.h"

/* This works in any login shell. A sudo that refuses has not read the script, so the second shell gets it. */
#define SSH_COMMAND "sh -c 'sudo -n sh -s || sh -s'"

struct ssh_link; /* A link is one connection to one host. */

struct ssh_call {
	struct buf input;
	bool sent; /* The transport sets this before any input leaves. */
};

enum ssh_failure {
	SSH_BROKEN,
	SSH_WRONG_KEY,
	SSH_DENIED,     /* The login was refused. */
	SSH_UNSUITABLE, /* The system's ssh may do better. This cannot follow ssh_link_ready. */
};

/* A transport reports nothing after `close`. */
struct ssh_transport {
	/* The settings are valid until `close`. */
	void *(*open)(uv_loop_t *loop, struct ssh_link *link, struct ssh_settings *settings);
	/* Runs SSH_COMMAND on the call's input. The link must be ready. */
	void (*start)(void *self, struct ssh_call *call);
	/* Forgets a call that has not ended. Returns false if the other calls cannot go on. */
	bool (*abandon)(void *self, struct ssh_call *call);
	void (*close)(void *self);
};

extern const struct ssh_transport ssh_library, ssh_system;

/* A transport reports through these functions. None of them calls back into the transport. */
void ssh_link_ready(struct ssh_link *link, const char *host_key);
void ssh_link_failed(struct ssh_link *link, enum ssh_failure failure, const char *format, ...) PRINTF(3, 4);
/* Returns false once the call's output is over its limit. */
bool ssh_call_output(struct ssh_call *base, bool is_stderr, const char *bytes, size_t len);
/* The transport has forgotten the call. `error` is NULL if the output simply ended. */
void ssh_call_ended(struct ssh_call *base, const char *error);
/* The server gave the call no session, so nothing ran. The transport has forgotten the call, until `start`.
 */
void ssh_call_refused(struct ssh_call *base);
