/* Longhorn's Nodes, disks, volumes and replicas, seen together. */
#pragma once

#include "core/cluster/context.h"
#include "core/facts/resource.h"

/* These are subjects of SOURCE_RESOURCES. */
#define LONGHORN_VOLUMES "/apis/longhorn.io/v1beta2/volumes"
#define LONGHORN_REPLICAS "/apis/longhorn.io/v1beta2/replicas"
#define LONGHORN_ENGINES "/apis/longhorn.io/v1beta2/engines"
#define LONGHORN_NODES "/apis/longhorn.io/v1beta2/nodes"
#define LONGHORN_SETTINGS "/apis/longhorn.io/v1beta2/settings"

#define LONGHORN_MANAGER "longhorn-manager"
#define LONGHORN_DEFAULT_DRAIN_POLICY "block-if-contains-last-replica"
/* The baseline has this note if Longhorn had volumes as the window began. */
#define LONGHORN_NOTE "longhorn"

struct longhorn_disk {
	const char *name, *uuid;
	struct names tags;
	bool ready;
	bool block; /* It serves the V2 data engine. */
	bool allows_scheduling;
	bool schedulable;    /* It is ready, allows scheduling, and is not full. */
	bool mismatched;     /* The disk that is mounted is not the one on record. */
	const char *trouble; /* It gives Longhorn's words for why the disk is not ready, or is full. */
	int64_t maximum_bytes, reserved_bytes, available_bytes, scheduled_bytes;
	struct names backing_images;
};

/* A Longhorn Node has the name of a Kubernetes Node, but can outlive that Node and pass to a namesake. */
struct longhorn_node {
	const struct resource *object;
	const char *name, *zone;
	struct names tags;
	bool ready; /* Both Longhorn and Kubernetes say so. */
	bool allows_scheduling, evicting;
	LIST(struct longhorn_disk) disks;
	size_t replicas; /* This many replicas name the node, failed ones included. */
};

struct longhorn_replica {
	const char *node, *disk_uuid;
	bool failed;
	bool built; /* It was complete once, and has not been marked as failed. */
	/* Its disk is Ready. Only a running engine marks a replica as failed, so `built` can be out of date.
	 */
	bool reachable;
};

struct longhorn_volume {
	const struct resource *object;
	const char *name; /* It is the "namespace/name" of the volume's claim, or else the volume's own. */
	int wanted;
	bool attached, faulted;
	const char *rebuild;                    /* It is a rebuild's progress in percent, or NULL. */
	LIST(struct longhorn_replica) replicas; /* A replica that has no node yet is left out. */
};

struct longhorn {
	LIST(struct longhorn_node) nodes;
	LIST(struct longhorn_volume) volumes;
};

/* Tells whether Longhorn has volumes. While they cannot be read, it tells whether Longhorn runs. */
bool longhorn_is_used(const struct context *context);
void longhorn_subscribe(const struct context *context, struct subscriber *subscriber);
/* Tells whether all of Longhorn's lists are fresh. If not, `why` says so, as after gate_need. */
bool longhorn_need(const struct context *context, struct reason *why);
/* Tells whether the user lacks the right to read one of those lists. */
bool longhorn_is_forbidden(const struct context *context);
/* Tells whether pitwall may ask Longhorn to evict the machine's replicas, should it have any. */
bool longhorn_may_evacuate(const struct context *context, const struct machine *machine);
/* Returns what was last read, fresh or not. It lives as long as the context. */
const struct longhorn *longhorn_of(const struct context *context);

/* Returns the Longhorn Node of this name, or NULL. `name` may be NULL. */
const struct longhorn_node *longhorn_node_named(const struct context *context, const char *name);
/* Counts the backing images that can leave the node. One that a replica there uses must stay. */
size_t longhorn_loose_images(const struct context *context, const struct longhorn_node *node);
/* Tells whether the node takes replicas, or did until it was closed ahead of its replacement. */
bool longhorn_is_for_storage(const struct longhorn_node *node);
/* Reads a size in bytes. One that is negative counts as 0, and one that no disk could hold is cut. */
int64_t longhorn_bytes(const char *text);
const char *longhorn_setting(const struct context *context, const char *name, const char *otherwise);
const char *longhorn_drain_policy(const struct context *context);
/* Returns the items of a field that is a list of strings, such as "spec.nodeSelector". */
struct names longhorn_list(struct pool *pool, const struct resource *object, const char *field);

/* Counts the volume's replicas that are built and reachable, but not those on `except`, which may be NULL. */
int longhorn_healthy(const struct longhorn_volume *volume, const char *except);
/* Tells whether the machine may hold the only data that the volume has left. */
bool longhorn_is_last_on(const struct context *context, const struct longhorn_volume *volume,
                         const struct machine *machine);
/* Names the volumes for which that is true, in a phrase. Returns NULL if there are none. */
const char *longhorn_last_on(const struct context *context, const struct machine *machine);
/* Returns how many healthy replicas a volume had as the window began, but at most as many as it should. */
int longhorn_healthy_at_first(const struct context *context, const struct longhorn_volume *volume);
/* Notes for the baseline what the functions above need. */
void longhorn_note_volumes(const struct context *context, struct pairs *notes);
