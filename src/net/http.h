/* HTTP on the loop, through libcurl's multi interface. */
#pragma once

#include <uv.h>

#include "base/err.h"
#include "base/str.h"

struct http;      /* a set of connections */
struct http_call; /* one request, valid until its `done` callback returns */

struct http_tls {
	const char *ca_pem; /* NULL: the system's roots */
	const char *certificate_pem, *key_pem;
	const char *server_name; /* to send and verify in place of the URL's host */
	const char *thumbprint;  /* "AA:BB:...", SHA-1 or SHA-256 of a certificate to trust without a chain */
	const char *public_key;  /* the only one that may answer, even if insecure: its SHA-256 in base64 */
	bool insecure;
	bool names_host; /* the server name goes in the Host header too */
};

struct http_reply {
	long status;       /* 0: no answer */
	const char *error; /* NULL when the whole reply arrived */
	bool sent;         /* with an error: the server may have received the request */
	bool cancelled;
	struct pairs headers;   /* names in lower case; trailers too */
	struct buf body;        /* capped at 64 MiB: more ends the call with an error */
	const char *public_key; /* of a server that was not verified, as in struct http_tls; or NULL */
};

/* Copied by http_start. */
struct http_request {
	const char *method; /* NULL: GET */
	const char *url;
	const char *proxy; /* NULL: as the environment says; "": none */
	struct http_tls tls;
	struct names headers; /* "Name: value" */
	const void *body;
	size_t body_len;
	int64_t timeout_ms; /* 0: none but that for connecting */
	bool once;          /* a change: libcurl must not send it again by itself */
	bool alone;         /* on a new connection, which is not kept */
	/* If set, runs when the headers of a 2xx reply have arrived. */
	void (*opened)(void *arg);
	/* If set, takes the body of a 2xx reply as it arrives; false ends the call with an error. */
	bool (*chunk)(void *arg, const char *bytes, size_t len);
	void (*done)(void *arg, const struct http_reply *reply);
	void *arg;
};

struct http *http_new(uv_loop_t *loop);
/* Cancels every call, and frees the client once the loop has run. */
void http_close(struct http *http);
/* Fails every call with `why` and forgets the connections: for when a peer has gone silent. */
void http_reset(struct http *http, const char *why);
/* The loop's time when any call last received something, or 0: it tells a busy peer from a silent one. */
uint64_t http_heard_ms(const struct http *http);

/* `done` runs exactly once, and never inside http_start or http_cancel. Any callback may call these. */
struct http_call *http_start(struct http *http, const struct http_request *request);
void http_cancel(struct http_call *call);
