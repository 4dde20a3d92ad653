/* gRPC over the HTTP client: one request, and one reply or a stream of them. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "net/http.h"

enum grpc_status {
	GRPC_NO_STATUS = -1, /* the call broke off, or what answered is no gRPC server */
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
	const char *error; /* NULL with GRPC_OK */
	bool sent, cancelled;
	const char *public_key; /* as in struct http_reply */
};

/* Copied by grpc_start. No proxy is used. */
struct grpc_request {
	const char *authority; /* "host:port" */
	const char *method;    /* "package.Service/Method" */
	struct http_tls tls;
	const char *metadata; /* one "name: value", or NULL */
	const void *body;     /* a packed message */
	size_t body_len;
	int64_t timeout_ms;
	bool once, alone;
	/* Takes each message as it arrives; false ends the call with an error. May be NULL. */
	bool (*message)(void *arg, const uint8_t *bytes, size_t len);
	void (*done)(void *arg, const struct grpc_reply *reply);
	void *arg;
};

/* As http_start, and cancelled as one. */
struct http_call *grpc_start(struct http *http, const struct grpc_request *request);

/* The message lives in `pool`. NULL if the bytes are not one. */
void *grpc_unpack(struct pool *pool, const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                  size_t len);
