/* A subscription is what the core asks the platforms to read. */
#pragma once

#include "base/index.h"
#include "core/spec/effect.h"

struct subscription {
	enum source source;
	const char *subject;
	struct target target; /* A machine's own sources have this. */
	const char *line;     /* A check runs this command. */
	/*
	 * For a check, these are its environment. The API has "cluster-uid" once that is pinned, and a
	 * "server" address for each control-plane node. The Lease has "holder" and "process". While it is to
	 * be held, it has "operator" and any open "replacement", and otherwise "release". "follows" names the
	 * process that should be its last taker, and "ended" is set unless that process's Lease must first be
	 * seen to lapse. The silences have the journal's "token". The driver adds "keep": a regular
	 * expression for the nodes to silence, or "" for none. Without it they are only read.
	 */
	struct pairs values;
	int64_t since_ms; /* The core waits for a read that began at or after this time. */
	int64_t every_ms; /* It is the time between two polls, or 0 for the usual. */
};

struct subscriptions {
	struct pool pool;
	LIST(struct subscription) list;
	struct index by_subject;
};

/* Gates, actions and distributions add their subscriptions through this. */
struct subscriber {
	struct subscriptions *subscriptions;
	int64_t since_ms; /* Each subscription that is added asks for a read from this time on. */
};

/* Adds a subscription unless it is there. It is valid until the next call. Its text must be in the pool. */
struct subscription *subscribe(struct subscriber *subscriber, enum source source, const char *subject);
/* Subscribes to one of a machine's own sources. Without an address, only its power is read. */
void subscribe_target(struct subscriber *subscriber, enum source source, const struct target *target);

/* These are the subjects of SOURCE_SECRET, which are the secrets' keys in the window. */
#define SECRET_TOKEN "rke2.token"
#define SECRET_REGISTRATION "rancher.registration"
#define SECRET_WEBHOOK "webhook"
