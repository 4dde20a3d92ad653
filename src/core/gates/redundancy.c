/* Data that lives on the nodes themselves: Longhorn's replicas, Ceph, and local volumes. */
#include "base/str.h"
#include "core/gates/resources.h"
#include "core/labels.h"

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
objects(const struct scene *scene, const char *subject)
{
	return feed_all(store_feed(scene->store, SOURCE_RESOURCES, subject));
}

/* Counted from the replicas: a volume's own robustness lags, and is unknown while it is detached. */
static struct survey
survey_longhorn(const struct scene *scene, const struct node *here)
{
	struct survey survey = { 0 };

	EACH_FACT (struct resource, volume, objects(scene, LONGHORN_VOLUMES)) {
		if (!volume->meta.deleting)
			*list_add(scene->pool, &survey) =
				(struct copies){ volume,
				                 .wanted = resource_number(volume, "spec.numberOfReplicas") };
	}
	EACH_FACT (struct resource, replica, objects(scene, LONGHORN_REPLICAS)) {
		struct copies *copies = copies_of(&survey, replica);
		const struct node *node =
			feed_get(scene_feed(scene, SOURCE_NODES), resource_text(replica, "spec.nodeID"));
		bool healthy = *resource_text(replica, "spec.healthyAt") &&
		               !*resource_text(replica, "spec.failedAt");

		if (!copies || !node || replica->meta.deleting)
			continue;
		copies->here |= node == here;
		copies->healthy_here += healthy && node == here;
		copies->healthy += healthy && (node == here || node->ready == ANSWER_YES);
	}
	EACH_FACT (struct resource, engine, objects(scene, LONGHORN_ENGINES)) {
		struct copies *copies = copies_of(&survey, engine);

		EACH (field, &engine->fields) {
			if (!copies || !str_starts(field->key, "status.rebuildStatus.") ||
			    !str_ends(field->key, ".isRebuilding") || !str_eq(field->value, "true"))
				continue;

			int len = (int)(strlen(field->key) - strlen("isRebuilding"));

			copies->rebuild =
				str_or(resource_text(engine, pool_printf(scene->pool, "%.*sprogress", len,
			                                                 field->key)),
			               "0");
		}
	}
	return survey;
}

static const char *
note_key(const struct scene *scene, const struct resource *resource, const char *part)
{
	return pool_printf(scene->pool, "redundancy/%s/%s", resource->fact.key, part);
}

/* The name of the health check whose message this field is, or NULL. */
static const char *
ceph_check(const struct scene *scene, const struct pair *field)
{
	if (!str_starts(field->key, CEPH_DETAILS) || !str_ends(field->key, ".message"))
		return NULL;

	const char *name = field->key + strlen(CEPH_DETAILS);

	return pool_strn(scene->pool, name, strcspn(name, "."));
}

static void
baseline(const struct scene *scene, struct pairs *notes)
{
	struct survey survey = survey_longhorn(scene, NULL);

	EACH (copies, &survey) {
		if (copies->healthy < copies->wanted && !copies->rebuild)
			pairs_add(scene->pool, notes, note_key(scene, copies->volume, "healthy"),
			          pool_printf(scene->pool, "%d", copies->healthy));
	}
	EACH_FACT (struct resource, cluster, objects(scene, CEPH_CLUSTERS)) {
		EACH (field, &cluster->fields) {
			const char *name = ceph_check(scene, field);

			if (name)
				pairs_add(scene->pool, notes, note_key(scene, cluster, name), field->value);
		}
	}
}

/* What lost redundancy weighs. Once the drain has begun it is expected, and holds only the next node. */
static enum verdict
shortage(const struct scene *scene, const struct party *party)
{
	const struct progress *progress = scene->progress;

	if (party->side != SIDE_OLD || (progress_is_open(progress) && progress->evicted_ms))
		return DOUBTFUL;
	return UNMET;
}

/* A last replica may need the new node to move to, so it blocks only once its own is cordoned. */
static enum verdict
last_copy(const struct scene *scene, const struct party *party)
{
	bool leaving = party->side ? party->node->cordoned
	                           : run_hold(scene->run, party->target.name, EFFECT_CORDON) != NULL;

	return leaving ? UNMET : DOUBTFUL;
}

static void
check_volume(struct tally *tally, const struct scene *scene, const struct party *party,
             const struct copies *copies)
{
	const struct resource *volume = copies->volume;
	const char *claim = resource_text(volume, "status.kubernetesStatus.pvcName");
	bool faulted = str_eq(resource_text(volume, "status.robustness"), "faulted");
	bool attached = str_eq(resource_text(volume, "status.state"), "attached");
	bool last = copies->healthy_here ? copies->healthy == copies->healthy_here : copies->here && faulted;

	if (!last && (copies->healthy >= copies->wanted || (party->side != SIDE_OLD && !copies->here)))
		return;

	const char *name =
		*claim ? pool_printf(scene->pool, "%s/%s",
	                             resource_text(volume, "status.kubernetesStatus.namespace"), claim)
		       : volume->meta.name;
	const char *before = pairs_get(&scene->run->baseline, note_key(scene, volume, "healthy"));
	bool old_news = !scene->run->has_baseline || (before && copies->healthy >= strtol(before, NULL, 10));

	if (last &&
	    tally_add(tally, last_copy(scene, party), "holds the last %sreplica of %s%s",
	              faulted ? "" : "healthy ", name,
	              copies->rebuild ? pool_printf(scene->pool, ", rebuild at %s%%", copies->rebuild)
	                              : "") &&
	    tally->worst == UNMET)
		return;
	if (copies->rebuild)
		tally_add(tally, shortage(scene, party),
		          "%s is rebuilding, at %s%%: %d of %d replicas healthy", name, copies->rebuild,
		          copies->healthy, copies->wanted);
	/* A detached volume is not rebuilt, and one that was never attached has no healthy replica yet. */
	else if (copies->healthy < copies->wanted && (attached || faulted || copies->healthy))
		tally_add(tally, old_news || !(attached || faulted) ? DOUBTFUL : shortage(scene, party),
		          "%s has %d of %d replicas healthy", name, copies->healthy, copies->wanted);
}

static void
check_ceph(struct tally *tally, const struct scene *scene, const struct party *party,
           const struct resource *cluster)
{
	const char *health = resource_text(cluster, "status.ceph.health");
	enum verdict grave = party->side == SIDE_OLD ? UNMET : DOUBTFUL;
	int64_t checked_ms = 0;

	units_parse_time(resource_text(cluster, "status.ceph.lastChecked"), &checked_ms);
	if (!*health || (checked_ms && scene->now_ms - checked_ms > CEPH_SILENCE_MS)) {
		tally_add(tally, grave == UNMET ? UNKNOWN : DOUBTFUL, "Rook has no recent health of Ceph %s",
		          cluster->meta.name);
		return;
	}
	if (str_eq(health, "HEALTH_OK"))
		return;

	bool error = !str_eq(health, "HEALTH_WARN"), explained = false;

	EACH (field, &cluster->fields) {
		const char *name = ceph_check(scene, field);

		if (!name)
			continue;

		bool at_risk = str_eq(name, "PG_DEGRADED") || str_eq(name, "PG_AVAILABILITY") ||
		               str_eq(name, "MON_DOWN");
		bool newly_down = str_starts(name, "OSD_") && str_ends(name, "_DOWN") &&
		                  scene->run->has_baseline &&
		                  !str_eq(pairs_get(&scene->run->baseline, note_key(scene, cluster, name)),
		                          field->value);

		explained = true;
		tally_add(tally,
		          error                   ? grave
		          : at_risk || newly_down ? shortage(scene, party)
		                                  : DOUBTFUL,
		          "Ceph %s: %s", health, field->value);
	}
	if (!explained)
		tally_add(tally, error ? grave : DOUBTFUL, "Ceph %s", health);
}

static bool
is_only_on(const struct scene *scene, const struct volume *volume, const struct node *here)
{
	if (!volume->claim || !volume->node_terms.len || !terms_match(&volume->node_terms, here))
		return false;
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		if (node != here && terms_match(&volume->node_terms, node))
			return false;
	}
	return true;
}

struct names
redundancy_pinned(const struct scene *scene, const struct node *node)
{
	struct names pinned = { 0 };

	EACH_FACT (struct volume, volume, feed_all(scene_feed(scene, SOURCE_VOLUMES))) {
		if (is_only_on(scene, volume, node))
			names_add(scene->pool, &pinned,
			          pool_printf(scene->pool, "the volume of %s", volume->claim));
	}
	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), node->meta.name)) {
		const char *app = pairs_get(&pod->meta.labels, "app");

		if (!pod->claims.len && (str_eq(app, "rook-ceph-osd") || str_eq(app, "rook-ceph-mon")))
			names_add(scene->pool, &pinned,
			          pool_printf(scene->pool, "the data of %s", pod->fact.key));
	}
	return pinned;
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };

	if (party_excuse(party) || !party->node)
		return because(why, SKIPPED, "%s", str_or(party_excuse(party), "it has no Node"));

	const struct feed *longhorn = resources_optional(&tally, scene, LONGHORN_VOLUMES, "longhorn-manager");
	const struct feed *ceph = resources_optional(&tally, scene, CEPH_CLUSTERS, "rook-ceph-operator");
	struct names pinned =
		party->side == SIDE_OLD ? redundancy_pinned(scene, party->node) : (struct names){ 0 };
	struct survey survey = { 0 };

	if (longhorn && tally_need(&tally, scene, SOURCE_RESOURCES, LONGHORN_REPLICAS, UNKNOWN) &&
	    tally_need(&tally, scene, SOURCE_RESOURCES, LONGHORN_ENGINES, UNKNOWN))
		survey = survey_longhorn(scene, party->node);
	EACH (copies, &survey)
		check_volume(&tally, scene, party, copies);
	EACH_FACT (struct resource, cluster, ceph ? feed_all(ceph) : (struct facts){ 0 })
		check_ceph(&tally, scene, party, cluster);
	EACH (data, &pinned)
		tally_add(&tally, DOUBTFUL, "%s ends with this node", *data);
	if (longhorn)
		return tally_end(&tally, MET, "%zu Longhorn volume%s in order%s", survey.len,
		                 str_plural(survey.len), ceph ? "; Ceph HEALTH_OK" : "");
	return ceph ? tally_end(&tally, MET, "Ceph HEALTH_OK")
	            : tally_end(&tally, SKIPPED, "no Longhorn or Rook Ceph");
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	wanter_add(wanter, SOURCE_RESOURCES, CEPH_CLUSTERS);
	wanter_add(wanter, SOURCE_RESOURCES, LONGHORN_VOLUMES);
	if (objects(scene, LONGHORN_VOLUMES).len) {
		wanter_add(wanter, SOURCE_RESOURCES, LONGHORN_REPLICAS);
		wanter_add(wanter, SOURCE_RESOURCES, LONGHORN_ENGINES);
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
	.wants = wants,
};
