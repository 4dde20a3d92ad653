/* What the core asks the platforms to read. */
#pragma once

#include "core/spec/effect.h"

struct subscription {
	enum source source;
	const char *subject;
	struct target target; /* for power, host and etcd */
	const char *line;     /* for a check */
	/*
	 * For a check, its environment. For the API: "cluster-uid" once pinned, and a "server" address for
	 * each control-plane node. For the Lease: "holder", and while it is to be held "operator" and,
	 * if one is open, "replacement"; else "release". Also "process"; the process that it "follows" as
	 * the Lease's last taker; and "ended", unless that one's Lease must first be seen to lapse.
	 */
	struct pairs values;
	int64_t since_ms; /* the core waits for a read that began at or after this time */
	int64_t every_ms; /* between polls; 0 for the usual */
};

struct subscriptions {
	struct pool pool;
	LIST(struct subscription) list;
};

/* Gates, actions and distributions add their subscriptions through this. */
struct subscriber {
	struct subscriptions *subscriptions;
	int64_t since_ms; /* Each subscription that is added asks for a read from this time on. */
};

/* Adds a subscription unless it is there. It is valid until the next call, and its text must live in the
 * pool. */
struct subscription *subscribe(struct subscriber *subscriber, enum source source, const char *subject);
/* Subscribes to one of a machine's own sources. Any but its power needs its address, and is left out without.
 */
void subscribe_target(struct subscriber *subscriber, enum source source, const struct target *target);

/* The subjects of SOURCE_SECRET, which are the secrets' keys in the window. */
#define SECRET_TOKEN "rke2.token"
#define SECRET_REGISTRATION "rancher.registration"
#define SECRET_WEBHOOK "webhook"
