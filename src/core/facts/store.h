/* Every fact, by feed. Platforms write; the core reads. */
#pragma once

#include <assert.h>

#include "base/units.h"
#include "core/facts/facts.h"

/* A feed is a source and, where noted, a subject. */
enum source {
	SOURCE_API,          /* one struct api */
	SOURCE_LEASE,        /* one struct lease */
	SOURCE_NODES,        /* struct node */
	SOURCE_PODS,         /* struct pod */
	SOURCE_DEPLOYMENTS,  /* struct workload */
	SOURCE_REPLICASETS,  /* struct workload */
	SOURCE_STATEFULSETS, /* struct workload */
	SOURCE_DAEMONSETS,   /* struct workload */
	SOURCE_BUDGETS,      /* struct budget */
	SOURCE_CSI_NODES,    /* struct csi_node */
	SOURCE_ATTACHMENTS,  /* struct attachment */
	SOURCE_CLAIMS,       /* struct claim */
	SOURCE_VOLUMES,      /* struct volume */
	SOURCE_EVENTS,       /* struct event */
	SOURCE_JOBS,         /* struct batch_job */
	SOURCE_WEBHOOKS,     /* struct webhook_config; subject: VALIDATING_WEBHOOKS or MUTATING_WEBHOOKS */
	SOURCE_RESOURCES,    /* struct resource; subject: a collection's API path, perhaps with a query */
	SOURCE_POD_LOG,      /* one struct reply; subject: "namespace/pod/container" */
	SOURCE_POWER,        /* one struct power; subject: a target's id */
	SOURCE_HOST,         /* one struct host; the same */
	SOURCE_ETCD,         /* one struct etcd_report; the same */
	SOURCE_ADDRESS,      /* one struct reply, ok when anything answers; subject: an IP address */
	SOURCE_CHECK,        /* one struct reply from a site's command; subject: any name for it */
	SOURCE_RANCHER,      /* struct resource; subject: a collection's path in Rancher's own cluster */
	SOURCE_TERRAFORM,    /* one struct drift */
	SOURCE_IMAGES,       /* one struct image_store; subject: a target's id */
	SOURCE_TALCONFIG,    /* one struct talconfig_fact; subject: a target's id */
	SOURCE_PROBE,        /* one struct samples; subject: a probe's name */
	SOURCE_NETBOX,       /* struct resource, with status, ip4 and ip6; subject: "app/model/NAME" */
	SOURCE_RIGHT,        /* one struct reply; subject: "VERB RESOURCE[.GROUP][/SUB] [NAMESPACE [NAME]]" */
	SOURCE_SECRET,       /* no facts: it is live if the secret resolves; subject: its key in the window */
	SOURCE_COUNT,
};

/* A set of sources is written NEEDS(NODES) | NEEDS(PODS). */
#define NEEDS(source) (1U << SOURCE_##source)
static_assert(SOURCE_COUNT <= 32, "a set of sources is an unsigned");

#define VALIDATING_WEBHOOKS "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
#define MUTATING_WEBHOOKS "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"

/* How long a first read may take. However short a gate's timeout, pitwall's own start is no reason to stop.
 */
#define LOADING_MS SECONDS(20)

enum feed_state {
	FEED_LOADING,
	FEED_LIVE,
	FEED_ABSENT,   /* the source answered that there is no such thing: a missing CRD, say */
	FEED_FAILED,   /* unreachable, forbidden or unreadable; the last facts remain, for display only */
	FEED_IMPOSTOR, /* what answered is not the pinned machine or cluster */
};

struct facts {
	struct fact **at;
	size_t len;
};

enum feed_index {
	BY_KEY,
	BY_NODE,
	BY_OWNER,
	INDEX_COUNT,
};

struct feed {
	enum source source;
	char *subject; /* "" where the source has none */
	enum feed_state state;
	bool forbidden; /* It has failed because this user may not read it. */
	char error[256];
	int64_t seen_ms;   /* when the latest read began, whether or not it failed */
	int64_t proven_ms; /* when the latest that succeeded did */
	int64_t paged_ms;  /* when the latest part of a long list arrived */
	VEC(struct fact *) sorted[INDEX_COUNT];
};

struct store {
	VEC(struct feed *) feeds;
	uint64_t revision; /* moves when anything but a feed's seen_ms does */
};

void store_fini(struct store *store);

/* Writing. A feed stays at its address until it is dropped. A NULL subject is "". */
struct feed *store_open(struct store *store, enum source source, const char *subject);
void store_drop(struct store *store, struct feed *feed);
void store_put_take(struct store *store, struct feed *feed, void *taken);
void store_delete(struct store *store, struct feed *feed, const char *key);
/* Swaps in a whole list. It takes the facts, but not the array. */
void store_replace_take(struct store *store, struct feed *feed, struct facts facts);
/* Leaves `from`, of another store, empty. */
void store_move(struct store *to, struct feed *from);
/* The facts were true at `at_ms`: the feed is live. */
void store_seen(struct store *store, struct feed *feed, int64_t at_ms);
/* Any state but live, with its cause, as learnt by a read that began at `at_ms`. */
void store_fail(struct store *store, struct feed *feed, enum feed_state state, int64_t at_ms,
                const char *why);
/* The feed has failed because this user may not read it. */
void store_forbid(struct store *store, struct feed *feed, int64_t at_ms, const char *why);

/* Reading. A feed that nobody opened is loading and empty, so these never return a NULL feed. */
const struct feed *store_feed(const struct store *store, enum source source, const char *subject);
/* "pods", "power state": for reasons. */
const char *source_name(enum source source);
/* One read may take minutes. It is not read again for each step, and no step waits for a newer read. */
bool source_is_slow(enum source source);
/* Its subject is a target's id. */
bool source_is_of_machine(enum source source);
/* Whether a slow source has yet to give its first answer. */
bool store_awaits_slow(const struct store *store);
/* Whether any other is on its first read, and has not been silent for LOADING_MS. */
bool store_is_loading(const struct store *store, int64_t opened_ms, int64_t now_ms);
/* Whether the feed is live or absent, and proven recently enough to act on. */
bool feed_fresh(const struct feed *feed, int64_t now_ms);
/* Sorted by key, and valid until the store changes. */
struct facts feed_all(const struct feed *feed);
struct facts feed_in_space(const struct feed *feed, const char *space);
struct facts feed_on_node(const struct feed *feed, const char *node);
struct facts feed_owned_by(const struct feed *feed, const char *uid);
const void *feed_get(const struct feed *feed, const char *key);
const void *feed_get_in(const struct feed *feed, const char *space, const char *name);
/* The fact of a feed of one, or NULL. */
const void *feed_one(const struct feed *feed);

/* EACH_FACT (struct pod, pod, feed_on_node(pods, name)) { ... }; `break` and `continue` work. */
#define EACH_FACT(type, item, range)                                                                         \
	for (struct facts item##_rest = (range), *item##_once = &item##_rest; item##_once;                   \
	     item##_once = NULL)                                                                             \
		for (const type *item; item##_rest.len-- && (item = (const type *)*item##_rest.at++);)
