/* What the files of the Talos platform share. */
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
	struct talosconfig config; /* empty until it has been read */
	size_t endpoint;           /* the one that is tried first */
	VEC(struct link *) links;
};

/* client.c. A call goes to exactly one node. */
struct talos_route {
	const char *address;
	bool maintenance;        /* straight to it, without credentials */
	const char *fingerprint; /* in maintenance mode, the only key that may answer; or NULL */
};

/* Copied by talos_call. */
struct talos_call {
	struct talos_route route;
	const char *method;
	const ProtobufCMessage *request; /* NULL: an empty one */
	int64_t timeout_ms;
	bool once;  /* having been sent, it is not tried through another endpoint */
	bool alone; /* on a new connection, which shows the certificate that the machine has now */
	bool (*message)(void *arg, const uint8_t *bytes, size_t len);
	void (*done)(void *arg, const struct grpc_reply *reply);
	void *arg;
};

/* `done` runs exactly once, perhaps inside this call. */
void talos_call(struct talos *talos, const struct talos_call *call);
/* The talosconfig, read when first needed. */
const struct talosconfig *talos_config(struct talos *talos, struct err *err);
void talos_disconnect(struct talos *talos);

/* survey.c. Several reads of one node, as one poll: the first alone, and if it is answered the rest at once.
 */
struct query {
	const char *method; /* NULL: list the resources of `type` */
	const ProtobufCMessageDescriptor *reply;
	const ProtobufCMessage *request;
	const char *space, *type;
	bool optional;
};

struct response {
	struct batch *batch;
	const struct query *query;
	const void *reply;           /* of a method; NULL if it failed */
	LIST(struct yaml) resources; /* each spec, with its ID as its key */
	const char *error;
};

struct batch {
	struct poller *poller;
	struct talos_route route;
	const struct query *queries;
	size_t count;
	/* Ends the poll. The survey is freed afterwards. */
	void (*done)(struct batch *batch);

	struct pool pool;
	struct response *responses;
	const char *error;       /* of the first question that failed and is not optional */
	const char *fingerprint; /* in maintenance mode, of the certificate that answered the first */
	size_t pending;
};

void batch_start(struct batch given);

void talos_read_host(struct poller *poller);
void talos_read_etcd(struct poller *poller);
void talos_read_images(struct poller *poller);
void talos_take_snapshot(struct operation *op);

/* inventory.c: the operator's files. */
void talos_read_talconfig(struct poller *poller);
void talos_edit_talconfig(struct operation *op);
void talos_render(struct operation *op);
/* The node's rendered config, if it still has this digest. */
int talos_load_rendered(const struct window *window, const char *hostname, const char *digest,
                        struct buf *out, struct err *err);
/* Another program's words about a config, without anything that looks like a key or a token. */
const char *talos_scrub(struct pool *pool, const char *text);
