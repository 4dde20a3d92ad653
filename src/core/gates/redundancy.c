/* Data that lives on the nodes themselves: Longhorn's replicas, Ceph, and local volumes. */
#include "base/str.h"
#include "core/facts/labels.h"
#include "core/gates/gates.h"
#include "core/gates/observations.h"
#include "core/gates/resources.h"

#define CEPH_DETAILS "status.ceph.details."
#define CEPH_SILENCE_MS MINUTES(10) /* Rook looks every minute. */

struct volume_replicas {
	const struct resource *volume;
	int healthy, healthy_here, wanted;
	bool here;
	const char *rebuild; /* It is a rebuild's progress in percent, or NULL. */
};

struct longhorn_volumes {
	struct volume_replicas *at;
	size_t len;
};

static int
compare_to_key(const void *key, const void *replicas)
{
	return strcmp(key, ((const struct volume_replicas *)replicas)->volume->fact.key);
}

static struct volume_replicas *
replicas_of_volume(const struct longhorn_volumes *volumes, const struct resource *instance)
{
	char key[2 * LINE_SIZE];

	str_set(key, "%s/%s", str_or(instance->meta.space, ""), resource_text(instance, "spec.volumeName"));
	return volumes->len ? bsearch(key, volumes->at, volumes->len, sizeof(*volumes->at), compare_to_key)
	                    : NULL;
}

static struct facts
objects(const struct context *context, const char *subject)
{
	return feed_all(store_feed(context->store, SOURCE_RESOURCES, subject));
}

/* Counted from the replicas: a volume's own robustness lags, and is unknown while it is detached. */
static struct longhorn_volumes
read_longhorn(const struct context *context, const struct node *here)
{
	struct longhorn_volumes volumes = { 0 };

	EACH_FACT (struct resource, volume, objects(context, LONGHORN_VOLUMES)) {
		if (!volume->meta.deleting)
			*list_add(context->pool, &volumes) = (struct volume_replicas){
				volume, .wanted = resource_number(volume, "spec.numberOfReplicas")
			};
	}
	EACH_FACT (struct resource, replica, objects(context, LONGHORN_REPLICAS)) {
		struct volume_replicas *replicas = replicas_of_volume(&volumes, replica);
		const struct node *node =
			feed_get(context_feed(context, SOURCE_NODES), resource_text(replica, "spec.nodeID"));
		bool healthy = *resource_text(replica, "spec.healthyAt") &&
		               !*resource_text(replica, "spec.failedAt");

		if (!replicas || !node || replica->meta.deleting)
			continue;
		replicas->here |= node == here;
		replicas->healthy_here += healthy && node == here;
		replicas->healthy += healthy && (node == here || node->ready == ANSWER_YES);
	}
	EACH_FACT (struct resource, engine, objects(context, LONGHORN_ENGINES)) {
		struct volume_replicas *replicas = replicas_of_volume(&volumes, engine);

		EACH (field, &engine->fields) {
			if (!replicas || !str_starts(field->key, "status.rebuildStatus.") ||
			    !str_ends(field->key, ".isRebuilding") || !str_eq(field->value, "true"))
				continue;

			int len = (int)(strlen(field->key) - strlen("isRebuilding"));

			replicas->rebuild =
				str_or(resource_text(engine, pool_printf(context->pool, "%.*sprogress", len,
			                                                 field->key)),
			               "0");
		}
	}
	return volumes;
}

static const char *
note_key(const struct context *context, const struct resource *resource, const char *part)
{
	return pool_printf(context->pool, "redundancy/%s/%s", resource->fact.key, part);
}

/* The name of the health check whose message this field is, or NULL. */
static const char *
ceph_check(const struct context *context, const struct pair *field)
{
	if (!str_starts(field->key, CEPH_DETAILS) || !str_ends(field->key, ".message"))
		return NULL;

	const char *name = field->key + strlen(CEPH_DETAILS);

	return pool_strn(context->pool, name, strcspn(name, "."));
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	struct longhorn_volumes volumes = read_longhorn(context, NULL);

	EACH (replicas, &volumes) {
		if (replicas->healthy < replicas->wanted && !replicas->rebuild)
			pairs_add(context->pool, notes, note_key(context, replicas->volume, "healthy"),
			          pool_printf(context->pool, "%d", replicas->healthy));
	}
	EACH_FACT (struct resource, cluster, objects(context, CEPH_CLUSTERS)) {
		EACH (field, &cluster->fields) {
			const char *name = ceph_check(context, field);

			if (name)
				pairs_add(context->pool, notes, note_key(context, cluster, name),
				          field->value);
		}
	}
}

/* What lost redundancy weighs. Once the drain has begun it is expected, and holds only the next node. */
static enum verdict
degraded_verdict(const struct context *context, const struct machine *machine)
{
	const struct progress *progress = context->progress;

	if (machine->side != SIDE_OLD || (progress_is_open(progress) && progress->evicted_ms))
		return DOUBTFUL;
	return UNMET;
}

/* A last replica may need the new node to move to, so it blocks only once its own is cordoned. */
static enum verdict
last_replica_verdict(const struct context *context, const struct machine *machine)
{
	bool leaving = machine->side ? machine->node->cordoned
	                             : run_hold(context->run, machine->target.name, EFFECT_CORDON) != NULL;

	return leaving ? UNMET : DOUBTFUL;
}

static void
check_volume(struct findings *findings, const struct context *context, const struct machine *machine,
             const struct volume_replicas *replicas)
{
	const struct resource *volume = replicas->volume;
	const char *claim = resource_text(volume, "status.kubernetesStatus.pvcName");
	bool faulted = str_eq(resource_text(volume, "status.robustness"), "faulted");
	bool attached = str_eq(resource_text(volume, "status.state"), "attached");
	bool last = replicas->healthy_here ? replicas->healthy == replicas->healthy_here
	                                   : replicas->here && faulted;

	if (!last &&
	    (replicas->healthy >= replicas->wanted || (machine->side != SIDE_OLD && !replicas->here)))
		return;

	const char *name =
		*claim ? pool_printf(context->pool, "%s/%s",
	                             resource_text(volume, "status.kubernetesStatus.namespace"), claim)
		       : volume->meta.name;
	const char *before = pairs_get(&context->run->baseline, note_key(context, volume, "healthy"));
	bool preexisting =
		!context->run->has_baseline || (before && replicas->healthy >= strtol(before, NULL, 10));

	if (last &&
	    findings_add(findings, last_replica_verdict(context, machine), "holds the last %sreplica of %s%s",
	                 faulted ? "" : "healthy ", name,
	                 replicas->rebuild
	                         ? pool_printf(context->pool, ", rebuild at %s%%", replicas->rebuild)
	                         : "") &&
	    findings->worst == UNMET)
		return;
	if (replicas->rebuild)
		findings_add(findings, degraded_verdict(context, machine),
		             "%s is rebuilding, at %s%%: %d of %d replicas healthy", name, replicas->rebuild,
		             replicas->healthy, replicas->wanted);
	/* A detached volume is not rebuilt, and one that was never attached has no healthy replica yet. */
	else if (replicas->healthy < replicas->wanted && (attached || faulted || replicas->healthy))
		findings_add(findings,
		             preexisting || !(attached || faulted) ? DOUBTFUL
		                                                   : degraded_verdict(context, machine),
		             "%s has %d of %d replicas healthy", name, replicas->healthy, replicas->wanted);
}

static void
check_ceph(struct findings *findings, const struct context *context, const struct machine *machine,
           const struct resource *cluster)
{
	const char *health = resource_text(cluster, "status.ceph.health");
	enum verdict severe = machine->side == SIDE_OLD ? UNMET : DOUBTFUL;
	int64_t checked_ms = 0;

	units_parse_time(resource_text(cluster, "status.ceph.lastChecked"), &checked_ms);
	if (!*health || (checked_ms && context->now_ms - checked_ms > CEPH_SILENCE_MS)) {
		findings_add(findings, severe == UNMET ? UNKNOWN : DOUBTFUL,
		             "Rook has no recent health of Ceph %s", cluster->meta.name);
		return;
	}
	if (str_eq(health, "HEALTH_OK"))
		return;

	bool error = !str_eq(health, "HEALTH_WARN"), explained = false;

	EACH (field, &cluster->fields) {
		const char *name = ceph_check(context, field);

		if (!name)
			continue;

		bool at_risk = str_eq(name, "PG_DEGRADED") || str_eq(name, "PG_AVAILABILITY") ||
		               str_eq(name, "MON_DOWN");
		bool newly_down =
			str_starts(name, "OSD_") && str_ends(name, "_DOWN") && context->run->has_baseline &&
			!str_eq(pairs_get(&context->run->baseline, note_key(context, cluster, name)),
		                field->value);

		explained = true;
		findings_add(findings,
		             error                   ? severe
		             : at_risk || newly_down ? degraded_verdict(context, machine)
		                                     : DOUBTFUL,
		             "Ceph %s: %s", health, field->value);
	}
	if (!explained)
		findings_add(findings, error ? severe : DOUBTFUL, "Ceph %s", health);
}

static bool
is_only_on(const struct context *context, const struct volume *volume, const struct node *here)
{
	if (!volume->claim || !volume->node_terms.len || !terms_match(&volume->node_terms, here))
		return false;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node != here && terms_match(&volume->node_terms, node))
			return false;
	}
	return true;
}

struct names
redundancy_pinned(const struct context *context, const struct node *node)
{
	struct names pinned = { 0 };

	EACH_FACT (struct volume, volume, feed_all(context_feed(context, SOURCE_VOLUMES))) {
		if (is_only_on(context, volume, node))
			names_add(context->pool, &pinned,
			          pool_printf(context->pool, "the volume of %s", volume->claim));
	}
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name)) {
		const char *app = pairs_get(&pod->meta.labels, "app");

		if (!pod->claims.len && (str_eq(app, "rook-ceph-osd") || str_eq(app, "rook-ceph-mon")))
			names_add(context->pool, &pinned,
			          pool_printf(context->pool, "the data of %s", pod->fact.key));
	}
	return pinned;
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (machine_skip_reason(machine) || !machine->node)
		return because(why, SKIPPED, "%s", str_or(machine_skip_reason(machine), "it has no Node"));

	const struct feed *longhorn =
		resources_optional(&findings, context, LONGHORN_VOLUMES, "longhorn-manager");
	const struct feed *ceph = resources_optional(&findings, context, CEPH_CLUSTERS, "rook-ceph-operator");
	struct names pinned =
		machine->side == SIDE_OLD ? redundancy_pinned(context, machine->node) : (struct names){ 0 };
	struct longhorn_volumes volumes = { 0 };

	if (longhorn && findings_need(&findings, context, SOURCE_RESOURCES, LONGHORN_REPLICAS, UNKNOWN) &&
	    findings_need(&findings, context, SOURCE_RESOURCES, LONGHORN_ENGINES, UNKNOWN))
		volumes = read_longhorn(context, machine->node);
	EACH (replicas, &volumes)
		check_volume(&findings, context, machine, replicas);
	EACH_FACT (struct resource, cluster, feed_all(ceph))
		check_ceph(&findings, context, machine, cluster);
	EACH (data, &pinned)
		findings_add(&findings, DOUBTFUL, "%s ends with this node", *data);
	if (longhorn)
		return findings_end(&findings, MET, "%zu Longhorn volume%s in order%s", volumes.len,
		                    str_plural(volumes.len), ceph ? "; Ceph HEALTH_OK" : "");
	return ceph ? findings_end(&findings, MET, "Ceph HEALTH_OK")
	            : findings_end(&findings, SKIPPED, "no Longhorn or Rook Ceph");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	subscribe(subscriber, SOURCE_RESOURCES, CEPH_CLUSTERS);
	subscribe(subscriber, SOURCE_RESOURCES, LONGHORN_VOLUMES);
	if (objects(context, LONGHORN_VOLUMES).len) {
		subscribe(subscriber, SOURCE_RESOURCES, LONGHORN_REPLICAS);
		subscribe(subscriber, SOURCE_RESOURCES, LONGHORN_ENGINES);
	}
}

const struct gate gate_storage_redundancy = {
	.name = "storage-redundancy",
	.help = "Longhorn and Ceph have their copies back, and no last one is on a node that leaves.",
	.pane = PANE_STORAGE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(45),
	.check = check,
	.baseline = baseline,
	.subscribe = subscribe_sources,
};
