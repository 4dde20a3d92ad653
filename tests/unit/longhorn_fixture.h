/* Longhorn's objects, with the upstream field names. Sizes are in gigabytes. */
#pragma once

#include "base/str.h"
#include "core/cluster/longhorn.h"
#include "tests/unit/fixture.h"

#define DISK "status.diskStatus.disk.a."
#define LONGHORN_OBJECT(f, subject, name, ...)                                                               \
	fixture_add_resource(f, SOURCE_RESOURCES, subject, pool_printf(&(f)->pool, "lh/%s", name),           \
	                     FIELDS(__VA_ARGS__))
#define SETTING(name, value) LONGHORN_OBJECT(f, LONGHORN_SETTINGS, name, "value", value)
#define SET_NODE(name, field, value) set_field(f, LONGHORN_NODES, name, field, value)
#define SET_VOLUME(name, field, value) set_field(f, LONGHORN_VOLUMES, name, field, value)
#define SET_REPLICA(name, field, value) set_field(f, LONGHORN_REPLICAS, name, field, value)

static inline void
set_field(struct fixture *f, const char *subject, const char *name, const char *field, const char *value)
{
	struct resource *object =
		fixture_get(f, SOURCE_RESOURCES, subject, pool_printf(&f->pool, "lh/%s", name));

	fixture_set(f, &object->fields, field, value);
}

/* The Node has one empty disk of 100, whose UUID is the Node's name. */
static inline void
add_longhorn_node(struct fixture *f, const char *name)
{
	LONGHORN_OBJECT(f, LONGHORN_NODES, name, "spec.allowScheduling", "true", "spec.evictionRequested",
	                "false", "spec.disks.disk.a.allowScheduling", "true",
	                "status.conditions.Ready.status", "True", DISK "diskUUID", name,
	                DISK "conditions.Ready.status", "True", DISK "conditions.Schedulable.status", "True",
	                DISK "storageMaximum", "100000000000", DISK "storageAvailable", "100000000000",
	                DISK "storageScheduled", "0");
}

/* Longhorn runs on the three workers. */
static inline struct fixture *
install_longhorn(struct fixture *f)
{
	for (int i = 1; i <= 3; i++)
		add_longhorn_node(f, pool_printf(&f->pool, "worker-%d", i));
	fixture_feed(f, SOURCE_RESOURCES, LONGHORN_VOLUMES);
	fixture_feed(f, SOURCE_RESOURCES, LONGHORN_REPLICAS);
	fixture_feed(f, SOURCE_RESOURCES, LONGHORN_ENGINES);
	fixture_feed(f, SOURCE_RESOURCES, LONGHORN_SETTINGS);
	return f;
}

/* The volume is attached, and has a size of 10. `workers` has a digit for each replica: NAME-0 and on. */
static inline void
add_longhorn_volume(struct fixture *f, const char *name, const char *workers)
{
	LONGHORN_OBJECT(f, LONGHORN_VOLUMES, name, "spec.numberOfReplicas",
	                pool_printf(&f->pool, "%zu", strlen(workers)), "spec.size", "10000000000",
	                "status.actualSize", "5000000000", "status.state", "attached");
	for (size_t i = 0; workers[i]; i++) {
		const char *node = pool_printf(&f->pool, "worker-%c", workers[i]);

		LONGHORN_OBJECT(f, LONGHORN_REPLICAS, pool_printf(&f->pool, "%s-%zu", name, i),
		                "spec.volumeName", name, "spec.nodeID", node, "spec.diskID", node,
		                "spec.healthyAt", "then");
	}
}
