#include "core/cluster/longhorn.h"

#include "base/str.h"
#include "core/cluster/machine.h"

#define MOST_NAMED 3
#define MOST_BYTES (INT64_C(1) << 50)
#define DISK_STATUS "status.diskStatus."
#define DISK_UUID ".diskUUID"

static const char *const subjects[] = { LONGHORN_VOLUMES, LONGHORN_REPLICAS, LONGHORN_ENGINES, LONGHORN_NODES,
	                                LONGHORN_SETTINGS };

static struct facts
objects(const struct context *context, const char *subject)
{
	return feed_all(store_feed(context->store, SOURCE_RESOURCES, subject));
}

bool
longhorn_is_used(const struct context *context)
{
	const struct feed *volumes = store_feed(context->store, SOURCE_RESOURCES, LONGHORN_VOLUMES);

	if (feed_all(volumes).len || feed_fresh(volumes, context->now_ms))
		return feed_all(volumes).len;
	EACH_FACT (struct workload, set, feed_all(context_feed(context, SOURCE_DAEMONSETS))) {
		if (str_eq(set->meta.name, LONGHORN_MANAGER))
			return true;
	}
	return pairs_get(&context->run->baseline, LONGHORN_NOTE) != NULL;
}

/* A cluster without Longhorn volumes is asked for nothing else, and so needs no other right. */
void
longhorn_subscribe(const struct context *context, struct subscriber *subscriber)
{
	size_t count = objects(context, LONGHORN_VOLUMES).len ? COUNT(subjects) : 1;

	for (size_t i = 0; i < count; i++)
		subscribe(subscriber, SOURCE_RESOURCES, subjects[i]);
}

bool
longhorn_need(const struct context *context, struct reason *why)
{
	size_t count = objects(context, LONGHORN_VOLUMES).len ? COUNT(subjects) : 1;

	for (size_t i = 0; i < count; i++) {
		if (!gate_need(context, SOURCE_RESOURCES, subjects[i], why))
			return false;
	}
	return true;
}

bool
longhorn_is_forbidden(const struct context *context)
{
	for (size_t i = 0; i < COUNT(subjects); i++) {
		if (store_feed(context->store, SOURCE_RESOURCES, subjects[i])->forbidden)
			return true;
	}
	return false;
}

/* Longhorn evicts nothing from a node that is down. */
bool
longhorn_may_evacuate(const struct context *context, const struct machine *machine)
{
	return machine && !machine_is_dead(machine) && !context->window->drain.leaves_replicas &&
	       longhorn_is_used(context);
}

int64_t
longhorn_bytes(const char *text)
{
	int64_t bytes = strtoll(text, NULL, 10);

	return MIN(MAX(bytes, 0), MOST_BYTES);
}

struct names
longhorn_list(struct pool *pool, const struct resource *object, const char *field)
{
	struct names items = { 0 };
	const char *item;

	while ((item = pairs_get(&object->fields, pool_printf(pool, "%s.%zu", field, items.len))))
		names_add(pool, &items, item);
	return items;
}

const char *
longhorn_setting(const struct context *context, const char *name, const char *otherwise)
{
	EACH_FACT (struct resource, setting, objects(context, LONGHORN_SETTINGS)) {
		if (str_eq(setting->meta.name, name))
			return str_or(resource_text(setting, "value"), otherwise);
	}
	return otherwise;
}

const char *
longhorn_drain_policy(const struct context *context)
{
	return longhorn_setting(context, "node-drain-policy", LONGHORN_DEFAULT_DRAIN_POLICY);
}

static const char *
text_at(const struct resource *object, const char *parent, const char *field)
{
	char path[2 * LINE_SIZE];

	str_set(path, "%s.%s", parent, field);
	return resource_text(object, path);
}

static struct longhorn_disk
read_disk(struct pool *pool, const struct resource *node, const char *name)
{
	const char *spec = pool_printf(pool, "spec.disks.%s", name);
	const char *status = pool_printf(pool, DISK_STATUS "%s", name);
	const char *images = pool_printf(pool, "%s.scheduledBackingImage.", status);
	bool has_room = str_eq(text_at(node, status, "conditions.Schedulable.status"), "True");
	struct longhorn_disk disk = {
		.name = name,
		.uuid = text_at(node, status, "diskUUID"),
		.tags = longhorn_list(pool, node, pool_printf(pool, "%s.tags", spec)),
		.ready = str_eq(text_at(node, status, "conditions.Ready.status"), "True"),
		.block = str_eq(text_at(node, spec, "diskType"), "block"),
		.allows_scheduling = str_eq(text_at(node, spec, "allowScheduling"), "true"),
		.mismatched =
			str_eq(text_at(node, status, "conditions.Ready.reason"), "DiskFilesystemChanged"),
		.maximum_bytes = longhorn_bytes(text_at(node, status, "storageMaximum")),
		.reserved_bytes = longhorn_bytes(text_at(node, spec, "storageReserved")),
		.available_bytes = longhorn_bytes(text_at(node, status, "storageAvailable")),
		.scheduled_bytes = longhorn_bytes(text_at(node, status, "storageScheduled")),
	};

	disk.schedulable = disk.ready && disk.allows_scheduling && has_room;
	disk.trouble = text_at(node, status,
	                       disk.ready ? "conditions.Schedulable.message" : "conditions.Ready.message");
	EACH (field, &node->fields) {
		if (str_starts(field->key, images))
			names_add(pool, &disk.backing_images, field->key + strlen(images));
	}
	return disk;
}

static struct longhorn_node
read_node(const struct context *context, const struct resource *object)
{
	struct pool *pool = context->pool;
	const struct node *kubernetes = feed_get(context_feed(context, SOURCE_NODES), object->meta.name);
	struct longhorn_node node = {
		.object = object,
		.name = object->meta.name,
		.zone = resource_text(object, "status.zone"),
		.tags = longhorn_list(pool, object, "spec.tags"),
		.ready = kubernetes && kubernetes->ready == ANSWER_YES &&
		         str_eq(resource_text(object, "status.conditions.Ready.status"), "True"),
		.allows_scheduling = str_eq(resource_text(object, "spec.allowScheduling"), "true"),
		.evicting = str_eq(resource_text(object, "spec.evictionRequested"), "true"),
	};

	/* A disk's name may have dots in it. */
	EACH (field, &object->fields) {
		const char *name =
			str_starts(field->key, DISK_STATUS) ? field->key + strlen(DISK_STATUS) : "";

		if (str_ends(name, DISK_UUID))
			*list_add(pool, &node.disks) = read_disk(
				pool, object, pool_strn(pool, name, strlen(name) - strlen(DISK_UUID)));
	}
	return node;
}

static struct longhorn_volume
read_volume(struct pool *pool, const struct resource *object)
{
	const char *claim = resource_text(object, "status.kubernetesStatus.pvcName");
	const char *space = resource_text(object, "status.kubernetesStatus.namespace");

	return (struct longhorn_volume){
		.object = object,
		.name = *claim ? pool_printf(pool, "%s/%s", space, claim) : object->meta.name,
		.wanted = resource_number(object, "spec.numberOfReplicas"),
		.attached = str_eq(resource_text(object, "status.state"), "attached"),
		.faulted = str_eq(resource_text(object, "status.robustness"), "faulted"),
	};
}

static int
compare_to_key(const void *key, const void *volume)
{
	return strcmp(key, ((const struct longhorn_volume *)volume)->object->fact.key);
}

/* `instance` is a replica or an engine. */
static struct longhorn_volume *
volume_of(const struct longhorn *longhorn, const struct resource *instance)
{
	char key[2 * LINE_SIZE];

	if (!longhorn->volumes.len || instance->meta.deleting)
		return NULL;
	str_set(key, "%s/%s", str_or(instance->meta.space, ""), resource_text(instance, "spec.volumeName"));
	return bsearch(key, longhorn->volumes.at, longhorn->volumes.len, sizeof(*longhorn->volumes.at),
	               compare_to_key);
}

static struct longhorn_node *
find_node(const struct longhorn *longhorn, const char *name)
{
	EACH (node, &longhorn->nodes) {
		if (str_eq(node->name, name))
			return node;
	}
	return NULL;
}

static bool
has_ready_disk(const struct longhorn_node *node, const char *uuid)
{
	EACH (disk, &node->disks) {
		if (disk->ready && str_eq(disk->uuid, uuid))
			return node->ready;
	}
	return false;
}

static void
add_replica(struct pool *pool, struct longhorn *longhorn, const struct resource *object)
{
	struct longhorn_volume *volume = volume_of(longhorn, object);
	const char *name = resource_text(object, "spec.nodeID");
	struct longhorn_node *node = find_node(longhorn, name);
	bool failed = *resource_text(object, "spec.failedAt");

	if (!volume || !*name)
		return;
	if (node)
		node->replicas++;
	*list_add(pool, &volume->replicas) = (struct longhorn_replica){
		.node = name,
		.disk_uuid = resource_text(object, "spec.diskID"),
		.failed = failed,
		.built = !failed && *resource_text(object, "spec.healthyAt"),
		.reachable = node && has_ready_disk(node, resource_text(object, "spec.diskID")),
	};
}

static void
add_rebuild(struct pool *pool, struct longhorn *longhorn, const struct resource *engine)
{
	struct longhorn_volume *volume = volume_of(longhorn, engine);

	EACH (field, &engine->fields) {
		if (!volume || !str_starts(field->key, "status.rebuildStatus.") ||
		    !str_ends(field->key, ".isRebuilding") || !str_eq(field->value, "true"))
			continue;

		const char *status =
			pool_strn(pool, field->key, strlen(field->key) - strlen(".isRebuilding"));

		volume->rebuild = str_or(text_at(engine, status, "progress"), "0");
	}
}

const struct longhorn *
longhorn_of(const struct context *context)
{
	struct pool *pool = context->pool;

	if (context->memo->longhorn)
		return context->memo->longhorn;

	struct longhorn *longhorn = pool_alloc(pool, sizeof(*longhorn));

	EACH_FACT (struct resource, node, objects(context, LONGHORN_NODES))
		*list_add(pool, &longhorn->nodes) = read_node(context, node);
	EACH_FACT (struct resource, volume, objects(context, LONGHORN_VOLUMES)) {
		if (!volume->meta.deleting)
			*list_add(pool, &longhorn->volumes) = read_volume(pool, volume);
	}
	EACH_FACT (struct resource, replica, objects(context, LONGHORN_REPLICAS))
		add_replica(pool, longhorn, replica);
	EACH_FACT (struct resource, engine, objects(context, LONGHORN_ENGINES))
		add_rebuild(pool, longhorn, engine);
	return context->memo->longhorn = longhorn;
}

const struct longhorn_node *
longhorn_node_named(const struct context *context, const char *name)
{
	return find_node(longhorn_of(context), name);
}

static bool
uses_image(const struct context *context, const struct longhorn_node *node, const char *image)
{
	EACH (volume, &longhorn_of(context)->volumes) {
		EACH (replica, &volume->replicas) {
			if (str_eq(replica->node, node->name) &&
			    str_eq(resource_text(volume->object, "spec.backingImage"), image))
				return true;
		}
	}
	return false;
}

size_t
longhorn_loose_images(const struct context *context, const struct longhorn_node *node)
{
	size_t count = 0;

	EACH (disk, &node->disks) {
		EACH (image, &disk->backing_images)
			count += !uses_image(context, node, *image);
	}
	return count;
}

bool
longhorn_is_for_storage(const struct longhorn_node *node)
{
	bool open = false;

	EACH (disk, &node->disks)
		open |= disk->allows_scheduling;
	return node->replicas || (open && node->allows_scheduling);
}

/* A volume's own robustness lags, and is unknown while the volume is detached. */
int
longhorn_healthy(const struct longhorn_volume *volume, const char *except)
{
	int count = 0;

	EACH (replica, &volume->replicas)
		count += replica->built && replica->reachable && !str_eq(replica->node, except);
	return count;
}

static const char *
old_disk_key(const struct context *context, const char *uuid)
{
	return pool_printf(context->pool, "longhorn-disk/%s", uuid);
}

/* After a takeover, a replica on the old machine's disk still bears the name that the new machine has now. */
static bool
is_on(const struct context *context, const struct longhorn_replica *replica, const struct machine *machine)
{
	return str_eq(replica->node, machine->target.name) &&
	       (machine->side != SIDE_NEW || replica->reachable ||
	        !pairs_get(&context->run->baseline, old_disk_key(context, replica->disk_uuid)));
}

/* A disk that is not Ready may come back, and a faulted volume is salvaged from its failed replicas. */
bool
longhorn_is_last_on(const struct context *context, const struct longhorn_volume *volume,
                    const struct machine *machine)
{
	EACH (replica, &volume->replicas) {
		if (is_on(context, replica, machine) && (replica->built || volume->faulted))
			return !longhorn_healthy(volume, machine->target.name);
	}
	return false;
}

const char *
longhorn_last_on(const struct context *context, const struct machine *machine)
{
	struct names last = { 0 };

	EACH (volume, &longhorn_of(context)->volumes) {
		if (longhorn_is_last_on(context, volume, machine))
			names_add(context->pool, &last, volume->name);
	}
	return last.len ? names_phrase(context->pool, &last, MOST_NAMED) : NULL;
}

static const char *
note_key(const struct context *context, const struct longhorn_volume *volume)
{
	return pool_printf(context->pool, "redundancy/%s/healthy", volume->object->fact.key);
}

int
longhorn_healthy_at_first(const struct context *context, const struct longhorn_volume *volume)
{
	if (!context->run->has_baseline)
		return MIN(longhorn_healthy(volume, NULL), volume->wanted);

	const char *noted = pairs_get(&context->run->baseline, note_key(context, volume));

	return noted ? (int)strtol(noted, NULL, 10) : volume->wanted;
}

static void
note_old_disks(const struct context *context, const struct machine *machine, struct pairs *notes)
{
	const struct longhorn_node *node = longhorn_node_named(context, machine->target.name);

	if (!node || !machine_is_old(machine))
		return;
	EACH (disk, &node->disks)
		pairs_add(context->pool, notes, old_disk_key(context, disk->uuid), node->name);
}

void
longhorn_note_volumes(const struct context *context, struct pairs *notes)
{
	const struct longhorn *longhorn = longhorn_of(context);

	pairs_add(context->pool, notes, LONGHORN_NOTE, longhorn->volumes.len ? "used" : NULL);
	if (!longhorn_need(context, &(struct reason){ 0 }))
		return;
	EACH_WINDOW_MACHINE (machine, context)
		note_old_disks(context, machine, notes);
	EACH (volume, &longhorn->volumes) {
		int healthy = longhorn_healthy(volume, NULL);

		if (healthy < volume->wanted && !volume->rebuild)
			pairs_add(context->pool, notes, note_key(context, volume),
			          pool_printf(context->pool, "%d", healthy));
	}
}
