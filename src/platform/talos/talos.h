/* The files of the Talos platform share this header. */
#pragma once

#include "config/talos/scrub.h"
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
	VEC(struct config_output *) outputs;
	VEC(struct poller *) queue; /* The first is running its config's command, and the others wait to. */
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

/* A batch is one read of a node. Its first query goes alone, and if that is answered the rest go at once. */
struct batch {
	struct poller *poller; /* A batch belongs to a poll, or else to an operation. */
	struct operation *op;
	struct talos_route route;
	const struct query *queries;
	size_t count;
	/* The batch is freed afterwards. */
	void (*done)(struct batch *batch);

	struct pool pool;
	struct response *responses;
	const char *error;       /* This is the error of the first query that failed and is not optional. */
	const char *fingerprint; /* In maintenance mode, this certificate answered the first query. */
	size_t pending;
};

void batch_start(struct batch given);

void talos_read_host(struct poller *poller);
/* Calls `done` with the machine's SystemInformation as the first response. */
void talos_read_system(struct operation *op, void (*done)(struct batch *batch));
void talos_read_etcd(struct poller *poller);
void talos_read_images(struct poller *poller);
void talos_take_snapshot(struct operation *op);

/* files.c reads and edits the operator's files. */
void talos_read_talconfig(struct poller *poller);
void talos_edit_talconfig(struct operation *op);
/* Returns where talhelper writes the config of the block with this index. */
const char *talos_rendered_path(const struct window *window, const struct talconfig *config, int index);

/* machine_config.c gives a machine's config, to judge it and to apply it. The caller sets the first four. */
struct config_text {
	struct pool *pool;
	const struct target *target;
	void (*examine)(struct config_text *config); /* It may be NULL, and runs on another thread. */
	void (*done)(struct config_text *config);    /* The text is wiped once this returns. */

	const struct window *window;
	struct buf text;
	const char *path, *digest;
	const char
		*cluster; /* The talconfig gives the cluster this name, if the config is rendered from one. */
	struct err err;   /* Its text is empty unless the config cannot be had. */
};

/* A command is not run for this: its latest output is given. */
void talos_load_config(struct talos *talos, struct config_text *config);
void talos_read_machine_config(struct poller *poller);
void talos_abort_machine_config(struct poller *poller);
void talos_forget_configs(struct talos *talos);

/* render.c runs the site's command. */
void talos_render(struct operation *op);
