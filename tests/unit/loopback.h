/* Scripted servers on loopback, and certificates for them: for replies that a real server will not give on
 * demand. */
#pragma once

#include <uv.h>

#include "base/str.h"

/* A blocking socket that listens on a free port. */
int loopback_listen(int *port);

struct peer {
	uv_tcp_t tcp;
	struct loopback *server;
	struct buf input;
};

struct loopback {
	uv_tcp_t tcp;
	char url[40];
	VEC(struct peer *) peers;
	/* Gets each HTTP/1.1 request whole, its headers and body included. */
	void (*handle)(struct peer *peer, const char *request);
};

/* On the default loop. */
void loopback_start(struct loopback *server, void (*handle)(struct peer *peer, const char *request));
void loopback_stop(struct loopback *server);
void peer_write(struct peer *peer, const char *text);
/* `status` may go on with headers: "429 Wait\r\nRetry-After: 1". */
void peer_reply(struct peer *peer, const char *status, const char *body);
void peer_close(struct peer *peer);

/* Self-signed, for the one DNS name. */
struct identity {
	char certificate_pem[2048], key_pem[512], thumbprint[100];
};

struct identity identity_make(const char *name);

/* Serves one connection on a thread, and answers its request with 204. */
struct tls_server {
	const struct identity *identity;
	int fd;
	uv_thread_t thread;
	char url[40], request[1024];
};

void tls_server_start(struct tls_server *server, const struct identity *identity);
void tls_server_join(struct tls_server *server);

/* Turns the default loop until the condition holds. The alarm ends a test that would wait for ever. */
#define RUN_UNTIL(condition)                                                                                 \
	for (alarm(60); !(condition);)                                                                       \
	uv_run(uv_default_loop(), UV_RUN_ONCE)
