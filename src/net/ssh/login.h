/* Public-key login on a non-blocking libssh2 session. libssh2's own agent client would block the loop. */
#pragma once

#include <libssh2.h>

#include "base/err.h"
#include "net/ssh/settings.h"

struct ssh_login;

/* `wake` runs when the agent has said something: step again. The other arguments must outlast the steps. */
struct ssh_login *ssh_login_new(uv_loop_t *loop, LIBSSH2_SESSION *session, struct ssh_settings *settings,
                                void (*wake)(void *arg), void *arg);
/* 0 once logged in; LIBSSH2_ERROR_EAGAIN; or -1 with the reason why the system's ssh may do better. */
int ssh_login_step(struct ssh_login *login, struct err *err);
/* Whether it is the agent, not the server, that is awaited. */
bool ssh_login_awaits_agent(const struct ssh_login *login);
void ssh_login_close(struct ssh_login *login);
