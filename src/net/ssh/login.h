/* This module logs in with a public key without blocking, which libssh2's own agent client cannot do. */
#pragma once

#include <libssh2.h>

#include "base/err.h"
#include "net/ssh/settings.h"

struct ssh_login;

/* `wake` runs when the agent has answered, and must step again. The arguments must outlast the steps. */
struct ssh_login *ssh_login_new(uv_loop_t *loop, LIBSSH2_SESSION *session, struct ssh_settings *settings,
                                void (*wake)(void *arg), void *arg);
/* Returns 0 once logged in, LIBSSH2_ERROR_EAGAIN, or -1 with why the system's ssh may do better. */
int ssh_login_step(struct ssh_login *login, struct err *err);
/* Returns whether the login waits for the agent, rather than for the server. */
bool ssh_login_awaits_agent(const struct ssh_login *login);
void ssh_login_close(struct ssh_login *login);
