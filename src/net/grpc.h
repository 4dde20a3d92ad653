/* This module speaks gRPC over the HTTP client. One request gets one reply, or a stream of them. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "net/http.h"

enum grpc_status {
	GRPC_NO_STATUS = -1, /* The call broke off, or the peer is no gRPC server. */
	GRPC_OK = 0,
	GRPC_CANCELLED = 1,
	GRPC_DEADLINE_EXCEEDED = 4,
	GRPC_NOT_FOUND = 5,
	GRPC_PERMISSION_DENIED = 7,
	GRPC_UNIMPLEMENTED = 12,
	GRPC_UNAVAILABLE = 14,
};

struct grpc_reply {
	int status;
	const char *error; /* The error is NULL with GRPC_OK. */
	bool sent, cancelled;
	const char *public_key; /* This is the key that struct http_reply gives. */
};

/* grpc_start copies the request. No proxy is used. */
struct grpc_request {
	const char *authority; /* The form is "host:port". */
	const char *method;    /* The form is "package.Service/Method". */
	struct http_tls tls;
	const char *metadata; /* This is one "name: value", or NULL. */
	const void *body;     /* The body is a packed message. */
	size_t body_len;
	int64_t timeout_ms;
	bool once, alone;
	/* This optional callback takes each message. Returning false ends the call with an error. */
	bool (*message)(void *arg, const uint8_t *bytes, size_t len);
	void (*done)(void *arg, const struct grpc_reply *reply);
	void *arg;
};

/* This behaves as http_start does, and http_cancel cancels the call. */
struct http_call *grpc_start(struct http *http, const struct grpc_request *request);

/* Returns a message that lives in `pool`, or NULL if the bytes are no such message. */
void *grpc_unpack(struct pool *pool, const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                  size_t len);
