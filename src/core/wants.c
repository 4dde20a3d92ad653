/* The sources that the gates and actions need at this point of the window. */
#include "core/wants.h"

#include "base/str.h"
#include "core/catalog.h"
#include "core/census.h"
#include "core/critical.h"
#include "core/images.h"
#include "core/references.h"
#include "core/secrets.h"
#include "core/state.h"
#include "core/talos/plan.h"

#define POD_LOG_LINGER_MS SECONDS(15)

static struct want *
want(struct wanter *wanter, enum source source, const char *subject)
{
	struct wants *wants = wanter->wants;

	EACH (known, &wants->list) {
		if (known->source == source && str_eq(known->subject, str_or(subject, "")))
			return known;
	}

	struct want *added = list_add(&wants->pool, &wants->list);

	*added = (struct want){
		.source = source,
		.subject = pool_str(&wants->pool, str_or(subject, "")),
		.since_ms = wanter->since_ms,
	};
	return added;
}

static void
want_of(struct wanter *wanter, enum source source, const struct party *party)
{
	if (source == SOURCE_POWER || party->target.address)
		want(wanter, source, party->target.id)->target =
			target_copy(&wanter->wants->pool, &party->target);
}

/* Someone may power a new machine on again while a rollback is taking it out. */
static bool
may_be_on(const struct scene *scene, const struct party *party)
{
	return party->state->expect.power != EXPECT_NO ||
	       (party_is_new(party) && !party_awaits_join(party) && party_power(scene, party) == ANSWER_YES);
}

/* A new machine may have been booted by hand, so it is asked unless it is known to be off. */
static void
want_talos(struct wanter *wanter, const struct scene *scene, const struct party *party)
{
	struct pool *pool = &wanter->wants->pool;
	struct pairs host = talos_host_values(scene, party), edit = talos_edit_values(scene, party);
	bool is_new = party->side == SIDE_NEW;

	if (party->target.address &&
	    (party->state->expect.power != EXPECT_NO || (is_new && party_power(scene, party) != ANSWER_NO))) {
		want_of(wanter, SOURCE_HOST, party);
		want(wanter, SOURCE_HOST, party->target.id)->values = pairs_copy(pool, &host);
	}
	if (party->target.address && (is_new || scene->replacement->takeover))
		want(wanter, SOURCE_ADDRESS, party->target.address);
	if (!scene->window->talos.talconfig)
		return;

	struct want *files = want(wanter, SOURCE_TALCONFIG, party->target.id);

	files->target = target_copy(pool, &party->target);
	files->values = pairs_copy(pool, &edit);
}

/* What tells who the two machines are. */
static void
want_identities(struct wanter *wanter, const struct scene *scene)
{
	const struct party *sides[] = { scene->old, scene->new };

	for (size_t i = 0; i < COUNT(sides); i++) {
		const struct party *party = sides[i];

		if (party && party_is_talos(party))
			want_talos(wanter, scene, party);
		if (!party || !party_has_host(party))
			continue;
		/* Otherwise, in a takeover, the other machine would answer. */
		if (may_be_on(scene, party))
			want_of(wanter, SOURCE_HOST, party);
		if (party->target.address && (party->side == SIDE_NEW || scene->replacement->takeover))
			want(wanter, SOURCE_ADDRESS, party->target.address);
		if (party->side == SIDE_NEW)
			want(wanter, SOURCE_RESOURCES, scene_password_subject(scene, party->target.name));
	}
}

static void
want_sides(struct wanter *wanter, const struct scene *scene)
{
	const struct party *sides[] = { scene->old, scene->new };

	want_identities(wanter, scene);
	for (size_t i = 0; i < COUNT(sides); i++) {
		if (sides[i] && images_readable(scene, sides[i]))
			want_of(wanter, SOURCE_IMAGES, sides[i]);
	}
}

static void
want_rest_of_window(struct wanter *wanter, struct core *core)
{
	EACH (progress, &core->run.replacements) {
		struct pool pool = { 0 };
		struct scene scene;

		if (course_is_final(progress->course) ||
		    !(progress->replacement->rke2 || progress->replacement->talos))
			continue;
		scene_init(&scene, &pool, core->store, core->window, &core->run, progress, core->now_ms);
		want_identities(wanter, &scene);
		pool_fini(&pool);
	}
}

static void
want_servers(struct wanter *wanter, const struct scene *scene)
{
	bool joins_server = scene->new && scene->new->target.roles &ROLE_SERVER;

	EACH (server, &scene->servers) {
		if (!may_be_on(scene, server))
			continue;
		want_of(wanter, SOURCE_ETCD, server);
		want_of(wanter, SOURCE_HOST, server);
	}
	if (action_snapshot.applies(scene, NULL))
		want(wanter, SOURCE_RESOURCES, SNAPSHOT_FILES);
	if (!joins_server)
		return;
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		const struct party *peer = node_roles(node) == ROLE_CONTROL_PLANE
		                                   ? scene_party_named(scene, node->meta.name)
		                                   : NULL;

		if (peer && peer->state->expect.power != EXPECT_NO)
			want_of(wanter, SOURCE_HOST, peer);
	}
}

/* A host that is read only for its `server:` is read rarely. */
static void
want_retirement(struct wanter *wanter, const struct scene *scene)
{
	struct parties nodes = references_matter(scene) ? references_nodes(scene) : (struct parties){ 0 };
	struct wants *wants = wanter->wants;
	size_t before = wants->list.len;

	EACH (party, &nodes)
		want_of(wanter, SOURCE_HOST, *party);
	for (size_t i = before; i < wants->list.len; i++) {
		wants->list.at[i].since_ms = 0;
		wants->list.at[i].every_ms = MINUTES(1);
	}
	if (server_has_retired(scene))
		want(wanter, SOURCE_RESOURCES, NODE_LEASES);
}

static void
want_api(struct wanter *wanter, const struct scene *scene)
{
	struct pool *pool = &wanter->wants->pool;
	struct want *api = want(wanter, SOURCE_API, NULL);

	pairs_add(pool, &api->values, "cluster-uid", scene->run->cluster_uid);
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		if (node_roles(node) & ROLE_CONTROL_PLANE && node->addresses.len)
			pairs_add(pool, &api->values, "server", node->addresses.at[0]);
	}
}

static void
want_lease(struct wanter *wanter, struct core *core)
{
	const struct progress *latest = core->run.latest;
	struct pool *pool = &wanter->wants->pool;
	struct pairs *values = &want(wanter, SOURCE_LEASE, NULL)->values;

	pairs_add(pool, values, "holder", core_holder(core));
	if (core->options.read_only || !lease_want_succession(core, pool, values))
		return;
	if (!lease_is_needed(core)) {
		pairs_add(pool, values, "release", "yes");
		return;
	}
	pairs_add(pool, values, "operator", core->options.operator_name);
	if (progress_is_open(latest))
		pairs_add(pool, values, "replacement",
		          pool_printf(pool, "%s/%s", core->window->name,
		                      replacement_name(latest->replacement)));
}

static void
want_check(struct wanter *wanter, struct core *core, const struct progress *active)
{
	struct job job = task_job(core, active, &active->task);
	const struct attempt *last = job.command ? command_last(&job) : NULL;

	if (!last || !job.command->check || last->outcome == OUTCOME_PENDING)
		return;

	struct want *check = want(wanter, SOURCE_CHECK, job.command->name);
	struct pairs environment = command_environment(job.scene, job.party);

	check->line = job.command->check;
	check->values = pairs_copy(&wanter->wants->pool, &environment);
}

struct want *
wanter_add(struct wanter *wanter, enum source source, const char *subject)
{
	return want(wanter, source, subject);
}

static void
want_for_gates(struct wanter *wanter, const struct scene *scene)
{
	const struct gate *gate;

	for (size_t i = 0; !scene->window->staging && (gate = window_gate_at(scene->window, i)); i++) {
		if (gate->rule)
			site_gate_wants(gate, scene, wanter);
		else if (gate->wants)
			gate->wants(scene, wanter);
	}
}

/* The latest moment after which the runner needs everything read again. */
static int64_t
last_turn_ms(const struct progress *progress)
{
	int64_t ms = progress ? MAX(progress->task.started_ms, progress->step_began_ms) : 0;

	/* Evictions show through the watch; any other change is worth a look at once. */
	for (size_t i = progress ? progress->task.first_attempt : 0; progress && i < progress->attempts.len;
	     i++) {
		if (progress->attempts.at[i].kind != EFFECT_EVICT)
			ms = MAX(ms, progress->attempts.at[i].ended_ms);
	}
	return ms;
}

void
core_wants(struct core *core, struct wants *wants)
{
	const struct progress *active = run_active(&core->run), *latest = core->run.latest;
	struct wanter wanter = { wants, MAX(last_turn_ms(latest), last_turn_ms(&core->run.loose)) };

	core_look(core);

	const struct scene *scene = core_scene(core, core_focus(core));

	want_api(&wanter, scene);
	want_lease(&wanter, core);
	for (enum source source = SOURCE_NODES; source <= SOURCE_EVENTS; source++)
		want(&wanter, source, NULL);
	EACH (party, &scene->machines) {
		if (party->target.spec->power != POWER_NONE && party->target.spec->power != POWER_MANUAL)
			want_of(&wanter, SOURCE_POWER, party);
	}
	if (scene->replacement)
		want(&wanter, SOURCE_RESOURCES, UPGRADE_PLANS);
	want_sides(&wanter, scene);
	if (latest)
		want_sides(&wanter, core_scene(core, latest));
	want_servers(&wanter, scene);
	want_retirement(&wanter, scene);
	want_for_gates(&wanter, scene);
	if (!core->following)
		gate_secrets.wants(scene, &wanter);
	if (core->covers_window) {
		want_rest_of_window(&wanter, core);
		gate_webhook.wants(scene, &wanter);
	}
	/* Only `plan` and `check` tell of these, and neither drives. */
	if (core->options.read_only)
		critical_wants(scene, &wanter);
	if (core->window->rancher.url)
		want(&wanter, SOURCE_RANCHER, RANCHER_MACHINES);
	if (active && task_is_running(&active->task) && !core->options.read_only)
		want_check(&wanter, core, active);
	if (*core->pod_log && core->now_ms < core->pod_log_ms + POD_LOG_LINGER_MS)
		want(&wanter, SOURCE_POD_LOG, core->pod_log);
}
