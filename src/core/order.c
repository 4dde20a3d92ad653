#include "core/order.h"

#include "base/str.h"
#include "base/text.h"
#include "core/critical.h"
#include "core/gates/parties.h"
#include "core/labels.h"

/* The order that is advised, as far as versions allow it. */
enum rank {
	RANK_BEGUN,
	RANK_DEAD_MEMBER,
	RANK_DEAD,
	RANK_CONTROL_PLANE,
	RANK_ETCD,
	RANK_SPECIAL,
	RANK_WORKER,
	RANK_TAKEOVER, /* added to one of the last four */
};

static const char *const rank_names[] = {
	[RANK_BEGUN] = "begun",         [RANK_DEAD_MEMBER] = "a dead etcd member",
	[RANK_DEAD] = "dead",           [RANK_CONTROL_PLANE] = "a control-plane server",
	[RANK_ETCD] = "an etcd server", [RANK_SPECIAL] = "in a special pool",
	[RANK_WORKER] = "a worker",
};

/* A node as the window's replacements change it. */
struct berth {
	const char *name;
	unsigned roles;
	struct version version, etcd;
	bool dead;
};

struct fleet {
	LIST(struct berth) nodes;
	struct pool *pool;
};

PRINTF(4, 5)
static void
find(struct order_check *check, struct pool *pool, bool blocks, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*list_add(pool, &check->findings) =
		(struct finding){ text_clean(pool_vprintf(pool, format, args)), blocks };
	va_end(args);
}

static const char *
name_of(const struct scene *scene)
{
	return replacement_name(scene->replacement);
}

static const struct party *
subject_of(const struct scene *scene)
{
	return scene->old ? scene->old : scene->new;
}

/* Its taints keep it for certain workloads. */
static bool
is_special(const struct scene *scene)
{
	const struct node *node = subject_of(scene)->node;

	for (size_t i = 0; node && i < node->taints.len; i++) {
		if (taint_is_portable(node->taints.at[i].key))
			return true;
	}
	return scene->replacement->new.taints.len;
}

static int
rank_of(const struct scene *scene)
{
	unsigned roles = subject_of(scene)->target.roles;
	int rank = roles & ROLE_CONTROL_PLANE ? RANK_CONTROL_PLANE
	           : roles & ROLE_ETCD        ? RANK_ETCD
	           : is_special(scene)        ? RANK_SPECIAL
	                                      : RANK_WORKER;

	if (progress_is_open(scene->progress))
		return RANK_BEGUN;
	if (scene->replacement->old.dead)
		return roles & ROLE_ETCD ? RANK_DEAD_MEMBER : RANK_DEAD;
	return rank + (scene->replacement->takeover ? RANK_TAKEOVER : 0);
}

static const char *
rank_name(int rank)
{
	return rank >= RANK_TAKEOVER ? "a takeover" : rank_names[rank];
}

static struct fleet
fleet_observe(const struct scene *scene)
{
	const struct api *api = feed_one(scene_feed(scene, SOURCE_API));
	struct fleet fleet = { .pool = scene->pool };
	struct version version;
	bool hosted = true;

	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		const struct party *party = scene_party_named(scene, node->meta.name);
		const struct seat *seat = council_seat(&scene->council, party);
		struct berth member = { node->meta.name, node_roles(node), .dead = party_is_dead(party) };

		if (!node->version || !units_parse_version(node->version, &member.version))
			continue;
		if (!seat || !seat->report || !seat->report->version ||
		    !units_parse_version(seat->report->version, &member.etcd))
			member.etcd = skew_etcd_of(member.version);
		hosted &= !(member.roles & ROLE_CONTROL_PLANE);
		*list_add(fleet.pool, &fleet.nodes) = member;
	}
	if (hosted && api && api->version && units_parse_version(api->version, &version))
		*list_add(fleet.pool, &fleet.nodes) = (struct berth){ "", ROLE_CONTROL_PLANE, version };
	return fleet;
}

static bool
stated_version(const struct scene *scene, struct version *version)
{
	/* On Talos that key is the version of Talos. */
	return !scene->replacement->talos && scene->replacement->new.version &&units_parse_version(
						     scene->replacement->new.version, version);
}

static struct skew
fleet_skew(const struct fleet *fleet, const struct scene *scene)
{
	struct skew skew = { .joiner_etcd = skew_pinned_etcd(scene, scene->new) };

	EACH (node, &fleet->nodes) {
		if (node->dead)
			continue;
		if (node->roles & ROLE_CONTROL_PLANE)
			skew_add_server(&skew, node->version);
		if (node->roles & ROLE_ETCD &&
		    (!skew.oldest_etcd.major || units_compare_versions(node->etcd, skew.oldest_etcd) < 0))
			skew.oldest_etcd = node->etcd;
	}
	return skew;
}

/* The scenes that look ahead hold copies of the run's progress, so a waiver is found by its replacement. */
static bool
skew_is_waived(const struct scene *scene)
{
	EACH (exception, &scene->run->exceptions) {
		if (exception->type == RECORD_WAIVE && str_eq(exception->name, gate_version_skew.name) &&
		    exception->during && exception->during->replacement == scene->replacement)
			return true;
	}
	return false;
}

/* Why this replacement cannot come next, or NULL. */
static const char *
fleet_refusal(const struct fleet *fleet, const struct scene *scene)
{
	unsigned roles = scene->new ? scene->new->target.roles : 0;
	const struct berth *laggard = NULL;
	struct reason why = { 0 };
	struct version version;

	if (!scene->new || scene->new->node)
		return NULL;
	EACH (node, &fleet->nodes) {
		bool own = str_eq(node->name, scene->replacement->old.name);

		if (node->dead && !own && node->roles & roles & ROLE_ETCD)
			return pool_printf(fleet->pool, "etcd admits no member while %s is dead", node->name);
		if (!node->roles || node->dead)
			continue;
		if (!own && (!laggard || units_compare_versions(node->version, laggard->version) < 0))
			laggard = node;
	}
	if (!stated_version(scene, &version) || skew_is_waived(scene))
		return NULL;

	struct skew skew = fleet_skew(fleet, scene);

	/* Which etcd a version brings is known only of RKE2. */
	if (skew_judge(&skew, version, scene->replacement->rke2 ? roles : roles & ~ROLE_ETCD, scene->old,
	               &why) == BROKEN)
		return pool_str(fleet->pool, why.text);
	if (roles & ROLE_CONTROL_PLANE && laggard &&
	    version.minor - laggard->version.minor > KUBELET_MINORS_BEHIND)
		return pool_printf(fleet->pool, "it leaves the kubelet of %s more than %d minors behind",
		                   laggard->name, KUBELET_MINORS_BEHIND);
	return NULL;
}

/* A machine that states no version is taken to have the old one's. */
static void
fleet_replace(struct fleet *fleet, const struct scene *scene)
{
	struct berth joiner = { 0 };

	if (!scene->new)
		return;
	EACH (node, &fleet->nodes) {
		if (node->roles && str_eq(node->name, scene->replacement->old.name) &&
		    !(scene->new->node &&str_eq(node->name, scene->new->target.name))) {
			joiner = *node;
			node->roles = 0;
		}
	}

	struct version pinned = skew_pinned_etcd(scene, scene->new);

	if (stated_version(scene, &joiner.version))
		joiner.etcd = pinned.major ? pinned : skew_etcd_of(joiner.version);
	if (joiner.version.major && !scene->new->node)
		*list_add(fleet->pool, &fleet->nodes) =
			(struct berth){ scene->new->target.name, scene->new->target.roles, joiner.version,
			                joiner.etcd };
}

/* The open replacement comes first, and those that were deferred last. */
static int64_t
lateness(const struct progress *progress)
{
	return progress_is_open(progress)            ? -1
	       : progress->course == COURSE_DEFERRED ? progress->closed_ms
	                                             : 0;
}

bool
order_precedes(const struct scene *scene, const struct progress *first, const struct progress *second)
{
	/* A staging's journal tells only which machines were staged. */
	if (scene->window->staging)
		return first < second;
	if (course_is_final(first->course))
		return false;
	return lateness(first) == lateness(second) ? first < second : lateness(first) < lateness(second);
}

struct skew
order_skew(const struct scene *scene)
{
	struct fleet fleet = fleet_observe(scene);

	EACH (party, &scene->machines) {
		struct scene earlier;

		if (!party_is_new(party) || !(party->target.roles & ROLE_SERVER) ||
		    !order_precedes(scene, party->progress, scene->progress))
			continue;
		scene_init(&earlier, scene->pool, scene->store, scene->window, scene->run, party->progress,
		           scene->now_ms);
		fleet_replace(&fleet, &earlier);
	}
	return fleet_skew(&fleet, scene);
}

/*
 * Each time, the first in the advised order that can come next. Returns how many it could order. Ranks
 * do not apply to a replacement that brings no new machine, which keeps its place.
 */
static size_t
arrange(const struct scene *scenes, size_t count, size_t *order)
{
	struct fleet fleet = fleet_observe(scenes);
	bool *done = pool_alloc(fleet.pool, count);

	for (size_t at = 0; at < count; at++) {
		size_t best = scenes[at].new ? count : at;

		for (size_t i = 0; scenes[at].new &&i < count; i++) {
			if (!done[i] && scenes[i].new &&
			    (best == count || rank_of(&scenes[i]) < rank_of(&scenes[best])) &&
			    !fleet_refusal(&fleet, &scenes[i]))
				best = i;
		}
		if (best == count)
			return at;
		done[order[at] = best] = true;
		fleet_replace(&fleet, &scenes[best]);
	}
	return count;
}

static void
check_machines(struct order_check *check, const struct scene *scene)
{
	const struct replacement *replacement = scene->replacement;
	const struct party *old = scene->old;
	struct pool *pool = scene->pool;

	if (old && !old->node && old->state->expect.node == EXPECT_YES)
		find(check, pool, true,
		     old->namesake ? "the Node %s is not the one that was pinned" : "there is no Node %s",
		     old->target.name);
	if (scene->new && scene->new->namesake && party_awaits_join(scene->new) &&
	    !str_eq(replacement->new.name, replacement->old.name))
		find(check, pool, true, "a Node named %s exists already", replacement->new.name);
	if (scene_misfit(scene))
		find(check, pool, true, "%s", scene_misfit(scene));
}

/* Without an API server nothing could be drained, joined or rolled back. */
static bool
ends_the_api(const struct fleet *fleet, const struct scene *scene)
{
	if (!scene->old || !scene->new || !(scene->old->target.roles & ROLE_CONTROL_PLANE) ||
	    progress_is_open(scene->progress) ||
	    (scene->new->target.roles &ROLE_CONTROL_PLANE && !scene->replacement->takeover))
		return false;
	EACH (node, &fleet->nodes) {
		if (node->roles & ROLE_CONTROL_PLANE && !str_eq(node->name, scene->old->target.name))
			return false;
	}
	return true;
}

static bool
check_versions(struct order_check *check, const struct scene *scenes, size_t count)
{
	struct fleet fleet = fleet_observe(scenes);
	bool works = true;

	for (size_t i = 0; i < count; i++) {
		const char *refusal = fleet_refusal(&fleet, &scenes[i]);

		if (refusal)
			find(check, fleet.pool, true, "%s cannot join in its turn: %s",
			     scenes[i].new->target.name, refusal);
		if (ends_the_api(&fleet, &scenes[i]))
			find(check, fleet.pool, true, "%s runs the only API server: add another server first",
			     scenes[i].old->target.name);
		works &= !refusal;
		fleet_replace(&fleet, &scenes[i]);
	}
	return works;
}

struct order_check
order_check(const struct scene *scenes, size_t count)
{
	struct order_check check = { 0 };

	if (!count)
		return check;

	struct pool *pool = scenes->pool;
	size_t *order = pool_alloc(pool, count * sizeof(*order)), first = 0;

	for (size_t i = 0; i < count; i++)
		check_machines(&check, &scenes[i]);
	critical_check(scenes, &check);
	if (scenes->window->ends_ms && scenes->window->ends_ms <= scenes->now_ms)
		find(&check, pool, true, "the window has closed: it ended at %s",
		     units_time(scenes->window->ends_ms).text);

	bool works = check_versions(&check, scenes, count);

	if (arrange(scenes, count, order) < count) {
		if (!works)
			find(&check, pool, true, "no order of these replacements works with these versions");
		return check;
	}
	while (first < count && order[first] == first)
		first++;
	if (first == count)
		return check;

	const struct scene *early = &scenes[first], *late = &scenes[order[first]];

	if (works)
		find(&check, pool, false, "%s is %s, and is better done after %s, which is %s",
		     name_of(early), rank_name(rank_of(early)), name_of(late), rank_name(rank_of(late)));
	for (size_t i = 0; i < count; i++)
		names_add(pool, &check.better, name_of(&scenes[order[i]]));
	return check;
}
