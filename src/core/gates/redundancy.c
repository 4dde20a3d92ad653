/* Data that lives on the nodes themselves: Longhorn's replicas, Ceph, and local volumes. */
#include "base/str.h"
#include "core/facts/labels.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

#define CEPH_DETAILS "status.ceph.details."
#define CEPH_SILENCE_MS MINUTES(10) /* Rook looks every minute */

struct copies {
	const struct resource *volume;
	int healthy, healthy_here, wanted;
	bool here;
	const char *rebuild; /* its progress in percent; NULL while there is none */
};

struct survey {
	struct copies *at;
	size_t len;
};

static int
compare_to_key(const void *key, const void *copies)
{
	return strcmp(key, ((const struct copies *)copies)->volume->fact.key);
}

static struct copies *
copies_of(const struct survey *survey, const struct resource *instance)
{
	char key[2 * LINE_SIZE];

	str_set(key, "%s/%s", str_or(instance->meta.space, ""), resource_text(instance, "spec.volumeName"));
	return survey->len ? bsearch(key, survey->at, survey->len, sizeof(*survey->at), compare_to_key)
	                   : NULL;
}

static struct facts
objects(const struct context *context, const char *subject)
{
	return feed_all(store_feed(context->store, SOURCE_RESOURCES, subject));
}

/* Counted from the replicas: a volume's own robustness lags, and is unknown while it is detached. */
static struct survey
survey_longhorn(const struct context *context, const struct node *here)
{
	struct survey survey = { 0 };

	EACH_FACT (struct resource, volume, objects(context, LONGHORN_VOLUMES)) {
		if (!volume->meta.deleting)
			*list_add(context->pool, &survey) =
				(struct copies){ volume,
				                 .wanted = resource_number(volume, "spec.numberOfReplicas") };
	}
	EACH_FACT (struct resource, replica, objects(context, LONGHORN_REPLICAS)) {
		struct copies *copies = copies_of(&survey, replica);
		const struct node *node =
			feed_get(context_feed(context, SOURCE_NODES), resource_text(replica, "spec.nodeID"));
		bool healthy = *resource_text(replica, "spec.healthyAt") &&
		               !*resource_text(replica, "spec.failedAt");

		if (!copies || !node || replica->meta.deleting)
			continue;
		copies->here |= node == here;
		copies->healthy_here += healthy && node == here;
		copies->healthy += healthy && (node == here || node->ready == ANSWER_YES);
	}
	EACH_FACT (struct resource, engine, objects(context, LONGHORN_ENGINES)) {
		struct copies *copies = copies_of(&survey, engine);

		EACH (field, &engine->fields) {
			if (!copies || !str_starts(field->key, "status.rebuildStatus.") ||
			    !str_ends(field->key, ".isRebuilding") || !str_eq(field->value, "true"))
				continue;

			int len = (int)(strlen(field->key) - strlen("isRebuilding"));

			copies->rebuild =
				str_or(resource_text(engine, pool_printf(context->pool, "%.*sprogress", len,
			                                                 field->key)),
			               "0");
		}
	}
	return survey;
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
	struct survey survey = survey_longhorn(context, NULL);

	EACH (copies, &survey) {
		if (copies->healthy < copies->wanted && !copies->rebuild)
			pairs_add(context->pool, notes, note_key(context, copies->volume, "healthy"),
			          pool_printf(context->pool, "%d", copies->healthy));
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
shortage(const struct context *context, const struct machine *machine)
{
	const struct progress *progress = context->progress;

	if (machine->side != SIDE_OLD || (progress_is_open(progress) && progress->evicted_ms))
		return DOUBTFUL;
	return UNMET;
}

/* A last replica may need the new node to move to, so it blocks only once its own is cordoned. */
static enum verdict
last_copy(const struct context *context, const struct machine *machine)
{
	bool leaving = machine->side ? machine->node->cordoned
	                             : run_hold(context->run, machine->target.name, EFFECT_CORDON) != NULL;

	return leaving ? UNMET : DOUBTFUL;
}

static void
check_volume(struct findings *findings, const struct context *context, const struct machine *machine,
             const struct copies *copies)
{
	const struct resource *volume = copies->volume;
	const char *claim = resource_text(volume, "status.kubernetesStatus.pvcName");
	bool faulted = str_eq(resource_text(volume, "status.robustness"), "faulted");
	bool attached = str_eq(resource_text(volume, "status.state"), "attached");
	bool last = copies->healthy_here ? copies->healthy == copies->healthy_here : copies->here && faulted;

	if (!last && (copies->healthy >= copies->wanted || (machine->side != SIDE_OLD && !copies->here)))
		return;

	const char *name =
		*claim ? pool_printf(context->pool, "%s/%s",
	                             resource_text(volume, "status.kubernetesStatus.namespace"), claim)
		       : volume->meta.name;
	const char *before = pairs_get(&context->run->baseline, note_key(context, volume, "healthy"));
	bool old_news =
		!context->run->has_baseline || (before && copies->healthy >= strtol(before, NULL, 10));

	if (last &&
	    findings_add(findings, last_copy(context, machine), "holds the last %sreplica of %s%s",
	                 faulted ? "" : "healthy ", name,
	                 copies->rebuild ? pool_printf(context->pool, ", rebuild at %s%%", copies->rebuild)
	                                 : "") &&
	    findings->worst == UNMET)
		return;
	if (copies->rebuild)
		findings_add(findings, shortage(context, machine),
		             "%s is rebuilding, at %s%%: %d of %d replicas healthy", name, copies->rebuild,
		             copies->healthy, copies->wanted);
	/* A detached volume is not rebuilt, and one that was never attached has no healthy replica yet. */
	else if (copies->healthy < copies->wanted && (attached || faulted || copies->healthy))
		findings_add(findings,
		             old_news || !(attached || faulted) ? DOUBTFUL : shortage(context, machine),
		             "%s has %d of %d replicas healthy", name, copies->healthy, copies->wanted);
}

static void
check_ceph(struct findings *findings, const struct context *context, const struct machine *machine,
           const struct resource *cluster)
{
	const char *health = resource_text(cluster, "status.ceph.health");
	enum verdict grave = machine->side == SIDE_OLD ? UNMET : DOUBTFUL;
	int64_t checked_ms = 0;

	units_parse_time(resource_text(cluster, "status.ceph.lastChecked"), &checked_ms);
	if (!*health || (checked_ms && context->now_ms - checked_ms > CEPH_SILENCE_MS)) {
		findings_add(findings, grave == UNMET ? UNKNOWN : DOUBTFUL,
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
		             error                   ? grave
		             : at_risk || newly_down ? shortage(context, machine)
		                                     : DOUBTFUL,
		             "Ceph %s: %s", health, field->value);
	}
	if (!explained)
		findings_add(findings, error ? grave : DOUBTFUL, "Ceph %s", health);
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
	struct survey survey = { 0 };

	if (longhorn && findings_need(&findings, context, SOURCE_RESOURCES, LONGHORN_REPLICAS, UNKNOWN) &&
	    findings_need(&findings, context, SOURCE_RESOURCES, LONGHORN_ENGINES, UNKNOWN))
		survey = survey_longhorn(context, machine->node);
	EACH (copies, &survey)
		check_volume(&findings, context, machine, copies);
	EACH_FACT (struct resource, cluster, ceph ? feed_all(ceph) : (struct facts){ 0 })
		check_ceph(&findings, context, machine, cluster);
	EACH (data, &pinned)
		findings_add(&findings, DOUBTFUL, "%s ends with this node", *data);
	if (longhorn)
		return findings_end(&findings, MET, "%zu Longhorn volume%s in order%s", survey.len,
		                    str_plural(survey.len), ceph ? "; Ceph HEALTH_OK" : "");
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
