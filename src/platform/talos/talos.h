/* The files of the Talos platform share this header. */
#pragma once

#include "config/talos/talconfig.h"
#include "config/talos/talosconfig.h"
#include "net/grpc.h"
#include "platform/poller.h"
#include "platform/talos/api.pb-c.h"

#define MACHINE "machine.MachineService/"
#define TALOS_CRI_NAMESPACE 2

struct talos {
	struct pollers pollers;
	struct pool pool;
	struct talosconfig config; /* The settings are empty until they have been read. */
	size_t endpoint;           /* This endpoint is tried first. */
	VEC(struct link *) links;
};

/* client.c sends each call to exactly one node, by this route. */
struct talos_route {
	const char *address;
	bool maintenance;        /* The call goes straight to the node, without credentials. */
	const char *fingerprint; /* If this is set, no other key may answer in maintenance mode. */
};

/* talos_call copies the call. */
struct talos_call {
	struct talos_route route;
	const char *method;
	const ProtobufCMessage *request; /* NULL means an empty request. */
	int64_t timeout_ms;
	bool once;  /* Once it is sent, the call is not tried through another endpoint. */
	bool alone; /* The call gets a new connection, which shows the machine's present certificate. */
	bool (*message)(void *arg, const uint8_t *bytes, size_t len);
	void (*done)(void *arg, const struct grpc_reply *reply);
	void *arg;
};

/* `done` runs exactly once, perhaps inside this call. */
void talos_call(struct talos *talos, const struct talos_call *call);
/* Returns the talosconfig, which is read when it is first needed. */
const struct talosconfig *talos_config(struct talos *talos, struct err *err);
void talos_disconnect(struct talos *talos);

/* A query is one read of a node. */
struct query {
	const char *method; /* Without a method, the query lists the resources of `type`. */
	const ProtobufCMessageDescriptor *reply;
	const ProtobufCMessage *request;
	const char *space, *type;
	bool optional;
};

/* A response is what one query of a batch returned. */
struct response {
	struct batch *batch;
	const struct query *query;
	const void *reply;           /* This is a method's reply, or NULL if it failed. */
	LIST(struct yaml) resources; /* Each resource is its spec, with its ID as its key. */
	const char *error;
};

/* A batch is one poll of a node. Its first query goes alone, and if that is answered the rest go at once. */
struct batch {
	struct poller *poller;
	struct talos_route route;
	const struct query *queries;
	size_t count;
	/* Ends the poll. The batch is freed afterwards. */
	void (*done)(struct batch *batch);

	struct pool pool;
	struct response *responses;
	const char *error;       /* This is the error of the first query that failed and is not optional. */
	const char *fingerprint; /* In maintenance mode, this certificate answered the first query. */
	size_t pending;
};

void batch_start(struct batch given);

void talos_read_host(struct poller *poller);
void talos_read_etcd(struct poller *poller);
void talos_read_images(struct poller *poller);
void talos_take_snapshot(struct operation *op);

/* files.c reads and edits the operator's files. */
void talos_read_talconfig(struct poller *poller);
void talos_edit_talconfig(struct operation *op);
void talos_render(struct operation *op);
/* Loads the node's rendered config, if it still has this digest. */
int talos_load_rendered(const struct window *window, const char *hostname, const char *digest,
                        struct buf *out, struct err *err);
/* Returns another program's words about a config, without anything that looks like a key or a token. */
const char *talos_scrub(struct pool *pool, const char *text);
