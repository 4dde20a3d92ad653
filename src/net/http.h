/* This module speaks HTTP on the loop, through libcurl's multi interface. */
#pragma once

#include <uv.h>

#include "base/err.h"
#include "base/str.h"

struct http;      /* A client is a set of connections. */
struct http_call; /* A call is one request. It is valid until its `done` callback returns. */

struct http_tls {
	const char *ca_pem; /* NULL means the system's roots. */
	const char *certificate_pem, *key_pem;
	const char *server_name; /* This name is sent and verified in place of the URL's host. */
	/* The certificate with this SHA-1 or SHA-256, as "AA:BB:...", is trusted without a chain. "" matches
	 * none. */
	const char *thumbprint;
	/* Only the key with this SHA-256, in base64, may answer, even with `insecure`. */
	const char *public_key;
	bool insecure;
	bool names_host; /* The server name goes in the Host header too. */
};

struct http_reply {
	long status;       /* The status is 0 if there was no answer. */
	const char *error; /* The error is NULL if the whole reply arrived. */
	bool sent;         /* Despite the error, the server may have received the request. */
	bool cancelled;
	struct pairs headers; /* Names are in lower case, and trailers are included. */
	struct buf body;      /* More than 64 MiB ends the call with an error. */
	/* This is set if the server was not verified, in the form of struct http_tls. */
	const char *public_key;
	bool untrusted; /* The server's certificate was refused, so nothing was sent. */
	/* A certificate that did not match `thumbprint` has this SHA-256, in the same form. */
	const char *thumbprint;
};

/* http_start copies the request. */
struct http_request {
	const char *method; /* NULL means GET. */
	const char *url;
	const char *proxy; /* NULL follows the environment, and "" means no proxy. */
	struct http_tls tls;
	struct names headers; /* Each header is "Name: value". */
	const void *body;
	size_t body_len;
	int64_t timeout_ms; /* With 0, only connecting has a timeout. */
	bool once;          /* The request is a change, so libcurl must not send it again by itself. */
	bool alone;         /* The request gets a new connection, which is not kept. */
	/* This optional callback runs when the headers of a 2xx reply have arrived. */
	void (*opened)(void *arg);
	/*
	 * This optional callback takes the body of a 2xx reply as it arrives. Returning false ends the call
	 * with an error.
	 */
	bool (*chunk)(void *arg, const char *bytes, size_t len);
	void (*done)(void *arg, const struct http_reply *reply);
	void *arg;
};

struct http *http_new(uv_loop_t *loop);
/* Cancels every call, and frees the client once the loop has run. */
void http_close(struct http *http);
/* Fails every call with `why` and forgets the connections. Use it when a peer has gone silent. */
void http_reset(struct http *http, const char *why);
/* Returns the loop's time when any call last received data, or 0. A silent peer shows by this. */
uint64_t http_heard_ms(const struct http *http);
/* Returns how long the latest call that reached its server took, with or without an answer, or 0. */
int64_t http_took_ms(const struct http *http);

/* `done` runs exactly once, and never inside http_start or http_cancel. Any callback may call these. */
struct http_call *http_start(struct http *http, const struct http_request *request);
void http_cancel(struct http_call *call);
