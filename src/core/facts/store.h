/* The store holds every fact, by feed. Platforms write it, and the core reads it. */
#pragma once

#include <assert.h>

#include "base/units.h"
#include "core/facts/facts.h"

/* A feed is a source and, for some sources, a subject. Each source says what its feed holds. */
enum source {
	SOURCE_API,            /* It holds one struct api. */
	SOURCE_LEASE,          /* It holds one struct lease. */
	SOURCE_NODES,          /* Each is a struct node. */
	SOURCE_PODS,           /* Each is a struct pod. */
	SOURCE_DEPLOYMENTS,    /* Each is a struct workload. */
	SOURCE_REPLICASETS,    /* Each is a struct workload. */
	SOURCE_STATEFULSETS,   /* Each is a struct workload. */
	SOURCE_DAEMONSETS,     /* Each is a struct workload. */
	SOURCE_BUDGETS,        /* Each is a struct budget. */
	SOURCE_CSI_NODES,      /* Each is a struct csi_node. */
	SOURCE_ATTACHMENTS,    /* Each is a struct attachment. */
	SOURCE_CLAIMS,         /* Each is a struct claim. */
	SOURCE_VOLUMES,        /* Each is a struct volume. */
	SOURCE_EVENTS,         /* Each is a struct event. */
	SOURCE_JOBS,           /* Each is a struct batch_job. */
	SOURCE_SERVICES,       /* Each is a struct kube_service. */
	SOURCE_SLICES,         /* Each is a struct endpoint_slice. */
	SOURCE_POLICIES,       /* Each is a struct network_policy. */
	SOURCE_WEBHOOKS,       /* Each is a struct webhook_config, of VALIDATING_ or MUTATING_WEBHOOKS. */
	SOURCE_RESOURCES,      /* Each is a struct resource, of an API path that may have a query. */
	SOURCE_ADMISSION,      /* Each is a struct admission, of a set that the subscription names. */
	SOURCE_POD_LOG,        /* It holds one struct reply, of "namespace/pod/container". */
	SOURCE_POWER,          /* It holds one struct power, of a target's ID. */
	SOURCE_HOST,           /* It holds one struct host, of a target's ID. */
	SOURCE_ETCD,           /* It holds one struct etcd_report, of a target's ID. */
	SOURCE_ADDRESS,        /* It holds one struct reply, of an IP address: ok if anything answers. */
	SOURCE_CHECK,          /* It holds one struct reply, of a site's command under any name. */
	SOURCE_RANCHER,        /* Each is a struct resource, of an API path in Rancher's own cluster. */
	SOURCE_TERRAFORM,      /* It holds one struct drift. */
	SOURCE_IMAGES,         /* It holds one struct image_store, of a target's ID. */
	SOURCE_TALCONFIG,      /* It holds one struct talconfig_fact, of a target's ID. */
	SOURCE_MACHINE_CONFIG, /* It holds one struct machine_config, of talos_config_subject. */
	SOURCE_PROBE,          /* It holds one struct samples, of a probe's name. */
	SOURCE_NETBOX,         /* Each is a struct resource with status, ip4 and ip6, of "app/model/NAME". */
	SOURCE_RIGHT,          /* It holds one struct reply, of "VERB RESOURCE[.GROUP][/SUB] [NS [NAME]]". */
	SOURCE_SECRET,         /* It is empty, and live if the secret with this key in the window resolves. */
	SOURCE_ALERTS,         /* Each is a struct alert. */
	SOURCE_SILENCES, /* Each is a bare fact, of an active silence of this journal. Its key is the ID. */
	SOURCE_TIMINGS,  /* Each is a struct timing. */
	SOURCE_COUNT,
};

/* A set of sources is written NEEDS(NODES) | NEEDS(PODS). */
#define NEEDS(source) (UINT64_C(1) << SOURCE_##source)
static_assert(SOURCE_COUNT <= 64, "a set of sources has 64 bits");

#define VALIDATING_WEBHOOKS "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
#define MUTATING_WEBHOOKS "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"

/* Each dry run passes through the site's webhooks and audit log, so an idle console repeats it rarely. */
#define ADMISSION_EVERY_MS MINUTES(5)

/* A first read may take this long. However short a gate's timeout, pitwall's start is no reason to stop. */
#define LOADING_MS SECONDS(20)

enum feed_state {
	FEED_LOADING,
	FEED_LIVE,
	FEED_ABSENT,   /* The source answered that there is no such thing, as for a missing CRD. */
	FEED_FAILED,   /* The source cannot be read. The last facts remain, for display only. */
	FEED_IMPOSTOR, /* What answered is not the pinned machine or cluster. */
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
	char *subject; /* It is "" where the source has none. */
	enum feed_state state;
	bool forbidden; /* It has failed because this user may not read it. */
	char error[256];
	int64_t seen_ms;               /* The latest read began at this time, whether or not it failed. */
	int64_t proven_ms;             /* The latest read that succeeded began at this time. */
	int64_t paged_ms;              /* The latest part of a long list arrived at this time. */
	int64_t every_ms;              /* The subscription asked for this pace at the latest poll. */
	int64_t took_ms;               /* The latest poll took this long, whether or not it failed. */
	int64_t broken_ms, resumed_ms; /* Its watch last ended, and last began, at these times. */
	VEC(struct fact *) sorted[INDEX_COUNT];
};

struct store {
	VEC(struct feed *) feeds,
		sorted;    /* They are in the order of their opening, and by source and subject. */
	uint64_t revision; /* It changes when anything but a feed's seen_ms does. */
	int64_t loaded_ms; /* A feed last got its first answer at this time. */
};

void store_fini(struct store *store);

/* Platforms write through these. A feed stays at its address until it is dropped. A NULL subject is "". */
struct feed *store_open(struct store *store, enum source source, const char *subject);
void store_drop(struct store *store, struct feed *feed);
void store_put_take(struct store *store, struct feed *feed, void *taken);
void store_delete(struct store *store, struct feed *feed, const char *key);
/* Swaps in a whole list. It takes the facts, but not the array. */
void store_replace_take(struct store *store, struct feed *feed, struct facts facts);
/* Moves a feed's facts in from another store, and leaves `from` empty. */
void store_move(struct store *to, struct feed *from);
/* The facts were true at `at_ms`: the feed is live. */
void store_seen(struct store *store, struct feed *feed, int64_t at_ms);
/* Sets any state but live, with its cause, as learnt by a read that began at `at_ms`. */
void store_fail(struct store *store, struct feed *feed, enum feed_state state, int64_t at_ms,
                const char *why);
/* The feed has failed because this user may not read it. */
void store_forbid(struct store *store, struct feed *feed, int64_t at_ms, const char *why);

/* The core reads through these. A feed that nobody opened is loading and empty, and never NULL. */
const struct feed *store_feed(const struct store *store, enum source source, const char *subject);
/* Returns a name for use in reasons, such as "pods" or "power state". */
const char *source_name(enum source source);
/* A slow source may take minutes. It is not read again for each step, and no step waits for a newer read. */
bool source_is_slow(enum source source);
/* Tells whether the source's subject is a target's ID. */
bool source_is_of_machine(enum source source);
/* Tells whether a slow source has yet to give its first answer. */
bool store_awaits_slow(const struct store *store);
/* Tells whether any other source is on its first read, and first answers have not ceased to arrive. */
bool store_is_loading(const struct store *store, int64_t opened_ms, int64_t now_ms);
/* Returns how long to wait for an answer, given how long the one before it took. */
int64_t read_allowance_ms(int64_t took_ms);
/* Tells whether the feed is live or absent, and proven recently enough to act on. */
bool feed_fresh(const struct feed *feed, int64_t now_ms);
/* The facts are sorted by key, and valid until the store changes. feed_all takes NULL as an empty feed. */
struct facts feed_all(const struct feed *feed);
struct facts feed_in_space(const struct feed *feed, const char *space);
struct facts feed_on_node(const struct feed *feed, const char *node);
struct facts feed_owned_by(const struct feed *feed, const char *uid);
const void *feed_get(const struct feed *feed, const char *key);
const void *feed_get_in(const struct feed *feed, const char *space, const char *name);
/* Returns the fact of a feed of one, or NULL. `feed` may be NULL. */
const void *feed_one(const struct feed *feed);

/* Loops as in `EACH_FACT (struct pod, pod, feed_all(pods)) { ... }`, where `break` and `continue` work. */
#define EACH_FACT(type, item, range)                                                                         \
	for (struct facts item##_rest = (range), *item##_once = &item##_rest; item##_once;                   \
	     item##_once = NULL)                                                                             \
		for (const type *item; item##_rest.len-- && (item = (const type *)*item##_rest.at++);)
