#include "core/forecast/replica_scheduler.h"

#include "base/str.h"

/* A replica must pass these filters in turn. The node that gets furthest explains a failure best. */
enum replica_filter {
	NODE_CLOSED,
	NODE_HAS_REPLICA,
	ZONE_HAS_REPLICA,
	NODE_LACKS_TAGS,
	NODE_LACKS_DISK,
	DISK_LACKS_ROOM,
	NODE_CORDONED,
	REPLICA_FITS,
};

static const struct {
	const char *reason, *fix;
} failures[] = {
	[NODE_CLOSED] = { "no other Longhorn Node is Ready and allows scheduling",
	                  "allow scheduling on one" },
	[NODE_HAS_REPLICA] = { "every other node that takes replicas has one already",
	                       "add a node, or lower the volume's replica count" },
	[ZONE_HAS_REPLICA] = { "every other zone has a replica already", "add a node in this node's zone" },
	[NODE_LACKS_TAGS] = { "the volume's node selector does not match the tags of",
	                      "tag that node in Longhorn" },
	[NODE_LACKS_DISK] = { "no schedulable disk has the volume's tags and type on",
	                      "add or tag a disk there" },
	[DISK_LACKS_ROOM] = { "no disk has room for it on", "add a disk, or free some space" },
	[NODE_CORDONED] = { "Longhorn puts no replica on the cordoned" },
};

/* A request is what one more replica of a volume needs. */
struct replica_request {
	const struct storage_nodes *holders;
	struct names node_tags, disk_tags;
	bool shares_nodes, shares_zones, block;
	int64_t size_bytes, actual_bytes;
};

struct candidate {
	enum replica_filter filter;
	struct storage_node *node;
	struct longhorn_disk *disk;
	int neighbours; /* It is 1 if the node's zone has a replica, and 2 if the node itself has. */
};

static bool
setting_is_on(const struct context *context, const char *name, const char *otherwise)
{
	return str_eq(longhorn_setting(context, name, otherwise), "true");
}

static double
setting_fraction(const struct context *context, const char *name, const char *otherwise)
{
	return (double)strtol(longhorn_setting(context, name, otherwise), NULL, 10) / 100;
}

struct storage_node *
replica_scheduler_add(struct replica_scheduler *scheduler, const struct longhorn_node *node)
{
	struct pool *pool = scheduler->context->pool;
	struct storage_node *copy = pool_alloc(pool, sizeof(*copy));

	*copy = (struct storage_node){ *node, .present = true };
	list_make(pool, &copy->longhorn.disks, node->disks.len);
	for (size_t i = 0; i < node->disks.len; i++)
		copy->longhorn.disks.at[i] = node->disks.at[i];
	return *list_add(pool, &scheduler->nodes) = copy;
}

struct replica_scheduler
replica_scheduler_make(const struct context *context)
{
	struct replica_scheduler scheduler = {
		.context = context,
		.shares_nodes = setting_is_on(context, "replica-soft-anti-affinity", "false"),
		.shares_zones = setting_is_on(context, "replica-zone-soft-anti-affinity", "true"),
		.untagged_nodes = setting_is_on(context, "allow-empty-node-selector-volume", "true"),
		.untagged_disks = setting_is_on(context, "allow-empty-disk-selector-volume", "true"),
		.heeds_cordons = setting_is_on(context, "disable-scheduling-on-cordoned-node", "true"),
		.overprovisioning = setting_fraction(context, "storage-over-provisioning-percentage", "100"),
		.minimal_available = setting_fraction(context, "storage-minimal-available-percentage", "25"),
	};

	EACH (node, &longhorn_of(context)->nodes) {
		const struct node *kubernetes = feed_get(context_feed(context, SOURCE_NODES), node->name);

		replica_scheduler_add(&scheduler, node)->cordoned = kubernetes && kubernetes->cordoned;
	}
	return scheduler;
}

struct storage_node *
replica_scheduler_find(const struct replica_scheduler *scheduler, const char *name)
{
	EACH (node, &scheduler->nodes) {
		if ((*node)->present && str_eq((*node)->longhorn.name, name))
			return *node;
	}
	return NULL;
}

static bool
tags_match(const struct names *tags, const struct names *selector, bool untagged)
{
	EACH (tag, selector) {
		if (!names_has(tags, *tag))
			return false;
	}
	return selector->len || untagged || !tags->len;
}

static double
unscheduled_bytes(const struct replica_scheduler *scheduler, const struct longhorn_disk *disk)
{
	return (double)(disk->maximum_bytes - disk->reserved_bytes) * scheduler->overprovisioning -
	       (double)disk->scheduled_bytes;
}

static bool
has_room(const struct replica_scheduler *scheduler, const struct replica_request *request,
         const struct longhorn_disk *disk)
{
	return (double)request->size_bytes <= unscheduled_bytes(scheduler, disk) &&
	       (double)(disk->available_bytes - request->actual_bytes) >
	               (double)disk->maximum_bytes * scheduler->minimal_available;
}

/* Returns the filter at which the node's disks fail, and otherwise sets the candidate's disk. */
static enum replica_filter
filter_disks(const struct replica_scheduler *scheduler, const struct replica_request *request,
             struct candidate *candidate)
{
	enum replica_filter filter = NODE_LACKS_DISK;

	EACH (disk, &candidate->node->longhorn.disks) {
		if (!disk->ready || !disk->allows_scheduling || disk->block != request->block ||
		    !tags_match(&disk->tags, &request->disk_tags, scheduler->untagged_disks))
			continue;
		filter = DISK_LACKS_ROOM;
		if (has_room(scheduler, request, disk) &&
		    (!candidate->disk ||
		     unscheduled_bytes(scheduler, disk) > unscheduled_bytes(scheduler, candidate->disk)))
			candidate->disk = disk;
	}
	if (!candidate->disk)
		return filter;
	return candidate->node->cordoned && scheduler->heeds_cordons ? NODE_CORDONED : REPLICA_FITS;
}

static struct candidate
consider(const struct replica_scheduler *scheduler, const struct replica_request *request,
         struct storage_node *node)
{
	const struct longhorn_node *longhorn = &node->longhorn;
	struct candidate candidate = { .node = node };

	/* Nodes without a zone all count as one zone. */
	EACH (holder, request->holders)
		candidate.neighbours =
			MAX(candidate.neighbours,
		            (*holder == node) + str_eq((*holder)->longhorn.zone, longhorn->zone));
	if (!node->present || !longhorn->ready || !longhorn->allows_scheduling)
		candidate.filter = NODE_CLOSED;
	else if (candidate.neighbours == 2 && !request->shares_nodes)
		candidate.filter = NODE_HAS_REPLICA;
	else if (candidate.neighbours && !request->shares_zones)
		candidate.filter = ZONE_HAS_REPLICA;
	else if (!tags_match(&longhorn->tags, &request->node_tags, scheduler->untagged_nodes))
		candidate.filter = NODE_LACKS_TAGS;
	else
		candidate.filter = filter_disks(scheduler, request, &candidate);
	return candidate;
}

static bool
is_better(const struct replica_scheduler *scheduler, const struct candidate *one,
          const struct candidate *other)
{
	if (one->filter != other->filter || !one->disk || !other->disk)
		return one->filter > other->filter;
	if (one->neighbours != other->neighbours)
		return one->neighbours < other->neighbours;
	return unscheduled_bytes(scheduler, one->disk) > unscheduled_bytes(scheduler, other->disk);
}

/* A volume's own anti-affinity overrides the setting, unless it is "ignored". */
static bool
may_share(const struct resource *volume, const char *field, bool setting)
{
	const char *own = resource_text(volume, field);

	return str_eq(own, "enabled") || (setting && !str_eq(own, "disabled"));
}

const char *
replica_cordon_fix(struct pool *pool, const struct storage_node *node)
{
	return node->cordoned_by_window ? "set drain.others to avoid"
	                                : pool_printf(pool, "uncordon %s", node->longhorn.name);
}

static struct replica_placement
explain(struct pool *pool, const struct candidate *best)
{
	struct replica_placement placement = { NULL, failures[best->filter].reason,
		                               failures[best->filter].fix };

	if (best->filter >= NODE_LACKS_TAGS)
		placement.reason = pool_printf(pool, "%s %s", placement.reason, best->node->longhorn.name);
	if (best->filter == NODE_CORDONED)
		placement.fix = replica_cordon_fix(pool, best->node);
	return placement;
}

struct replica_placement
replica_schedule(struct replica_scheduler *scheduler, const struct longhorn_volume *volume,
                 struct storage_nodes *holders)
{
	struct pool *pool = scheduler->context->pool;
	const struct resource *object = volume->object;
	struct replica_request request = {
		.holders = holders,
		.node_tags = longhorn_list(pool, object, "spec.nodeSelector"),
		.disk_tags = longhorn_list(pool, object, "spec.diskSelector"),
		.shares_nodes = may_share(object, "spec.replicaSoftAntiAffinity", scheduler->shares_nodes),
		.shares_zones =
			may_share(object, "spec.replicaZoneSoftAntiAffinity", scheduler->shares_zones),
		.block = str_eq(resource_text(object, "spec.dataEngine"), "v2"),
		.size_bytes = longhorn_bytes(resource_text(object, "spec.size")),
		.actual_bytes = longhorn_bytes(resource_text(object, "status.actualSize")),
	};
	struct candidate best = { NODE_CLOSED };

	if (str_eq(resource_text(object, "spec.dataLocality"), "strict-local"))
		return (struct replica_placement){ NULL, "Longhorn never moves a strict-local replica",
			                           "copy its data to another volume" };
	EACH (node, &scheduler->nodes) {
		struct candidate candidate = consider(scheduler, &request, *node);

		if (is_better(scheduler, &candidate, &best))
			best = candidate;
	}
	if (best.filter != REPLICA_FITS)
		return explain(pool, &best);
	best.disk->scheduled_bytes += request.size_bytes;
	best.disk->available_bytes -= request.actual_bytes;
	*list_add(pool, holders) = best.node;
	return (struct replica_placement){ best.node };
}
