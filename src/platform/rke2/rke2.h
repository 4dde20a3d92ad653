/* The files of the RKE2 platform share this header. */
#pragma once

#include "net/ssh/ssh.h"
#include "platform/poller.h"
#include "platform/secret.h"

struct rke2 {
	struct pollers pollers;
	struct ssh *ssh;
	struct secret token, registration;
	bool token_failing;
};

/* This is remote.sh, as the build embeds it. */
extern const char rke2_remote_script[];

/* Calls a function of remote.sh on the target: `words` are its name and arguments, then NULL. */
void rke2_call(struct rke2 *rke2, const struct target *target, const char *const *words,
               struct ssh_request request);
/* Unless the function ran and succeeded, this ends the operation and returns true. */
bool rke2_operation_failed(struct operation *op, const struct ssh_result *result);
/* Unless the function ran and succeeded, this ends the read and returns true. */
bool rke2_read_failed(struct poller *poller, const struct ssh_result *result);

void rke2_take_snapshot(struct operation *op);
void images_read(struct poller *poller);
void images_copy(struct operation *op);
/* Lists, pulls or clears images, as the effect says. */
void images_change(struct operation *op);
