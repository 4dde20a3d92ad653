/* These functions run before, during and after libssh2's key exchange. */
#pragma once

#include <libssh2.h>

#include "net/ssh/link.h"

/* Limits the session to the configured algorithms. Returns false if libssh2 has none of some kind. */
bool ssh_handshake_prepare(LIBSSH2_SESSION *session, struct ssh_settings *settings);
/* Fails the link and returns false if libssh2 must not read these bytes. `seen` lasts from call to call. */
bool ssh_handshake_screen(struct buf *seen, const void *bytes, size_t len, struct ssh_link *link);
/* Returns the server's key if it is trusted. Otherwise it fails the link and returns NULL. */
const char *ssh_handshake_verify(LIBSSH2_SESSION *session, struct ssh_settings *settings,
                                 struct ssh_link *link);
