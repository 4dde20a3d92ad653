/* Records who each machine is, so that no later change can land on another. */
#include "base/str.h"
#include "core/doubt.h"
#include "core/labels.h"
#include "core/state.h"

static void
pin(struct record *record, const char *key, const char *pinned, const char *seen)
{
	if (!pinned)
		record_set(record, key, seen);
}

static void
pin_marks(struct record *record, const struct scene *scene, const struct party *party)
{
	const struct node *node = party->node;
	struct pairs labels = labels_portable(scene->pool, &node->meta.labels);
	struct pairs taints = node_portable_taints(node, scene->pool);

	record_set(record, "found-cordoned",
	           node->cordoned && !run_hold(scene->run, node->meta.name, EFFECT_CORDON) ? "yes" : "no");
	record_set_group(record, "labels", &labels);
	record_set_group(record, "taints", &taints);
}

static bool
pin_party(struct core *core, const struct scene *scene, const struct party *party)
{
	const struct identity *identity = &party->state->identity;
	const struct expectation *expect = &party->state->expect;
	const struct task *task = &scene->progress->task;
	const struct power *power = party_fact(scene, party, SOURCE_POWER);
	const struct host *host = party_fact(scene, party, SOURCE_HOST);
	const struct seat *seat = council_seat(&scene->council, party);
	bool nodes_known = feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms);
	const struct node *node = nodes_known && expect->power != EXPECT_NO ? party->node : NULL;
	/* A staging's second boot must show the machine that passed its first. */
	bool stages = scene->window->staging && !task->rolls_back && task->move.action != &action_power_on;
	struct record record = core_record(core, RECORD_PIN, scene->progress, party);
	size_t bare = record.fields.len;

	pin(&record, "uuid", identity->uuid, power ? power->uuid : NULL);
	if (!identity->answered && party_answers_probe(scene, party))
		record_set(&record, "answered", "yes");
	/* What answers at a new machine's address is not known to be that machine until it may join. */
	if (host && (party->side == SIDE_OLD || expect->service != EXPECT_NO || node ||
	             (task_is_running(task) && (task->move.action->admits || stages)))) {
		pin(&record, "host-key", identity->host_key, host->host_key);
		pin(&record, "machine-id", identity->machine_id,
		    party->side == SIDE_NEW ? host->machine_id : NULL);
	}
	/* One that is coming back must not be tied to the Node that is still on its way out. */
	if (node && !identity->node_uid && !(node->meta.deleting && expect->node != EXPECT_YES)) {
		record_set(&record, "node-uid", node->meta.uid);
		pin(&record, "machine-id", identity->machine_id, node->machine_id);
		pin(&record, "address", identity->address, party->target.address);
	}
	if (party->target.roles && !identity->roles && (node || party->side == SIDE_NEW))
		record_set_number(&record, "roles", party->target.roles);
	/* A joiner that RKE2 evicted as a learner comes back under another ID. */
	if (seat && scene->council.quorum && identity->member_id != seat->member->id &&
	    expect->member == EXPECT_YES)
		record_set(&record, "member-id",
		           pool_printf(scene->pool, "%016llx", (unsigned long long)seat->member->id));
	/* Labels and taints are taken as late as they can be: while the Node's deletion is confirmed, but
	 * unsent. */
	if (nodes_known && party->side == SIDE_OLD && party->node && task_is_running(task) &&
	    task->move.action == &action_delete_node && identity->marked_ms < task->started_ms)
		pin_marks(&record, scene, party);
	if (record.fields.len == bare) {
		pool_fini(&record.pool);
		return false;
	}
	core_commit(core, &record);
	return true;
}

/* So that a console that starts with the API down, before any replacement, knows whom to ask about etcd. */
static bool
pin_servers(struct core *core, const struct scene *scene)
{
	if (core->run.servers.len || !scene->servers.len ||
	    !feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms))
		return false;

	struct pairs servers = scene_server_addresses(scene);
	struct record record = core_record(core, RECORD_PIN, NULL, NULL);

	record_set_group(&record, "servers", &servers);
	core_commit(core, &record);
	return true;
}

bool
pins_add(struct core *core, const struct scene *scene)
{
	const struct feed *feed = scene_feed(scene, SOURCE_API);
	const struct api *api = feed->state == FEED_LIVE ? feed_one(feed) : NULL;

	if (core->attached && !core->run.cluster_uid && api && api->cluster_uid) {
		struct record record = core_record(core, RECORD_PIN, NULL, NULL);

		record_set(&record, "cluster-uid", api->cluster_uid);
		core_commit(core, &record);
		return true;
	}
	if (core->attached && pin_servers(core, scene))
		return true;
	return progress_is_open(scene->progress) && ((scene->old && pin_party(core, scene, scene->old)) ||
	                                             (scene->new &&pin_party(core, scene, scene->new)));
}

/* A change whose reply was lost may still be on its way. */
static bool
may_yet_land(const struct hold *hold, const struct feed *nodes)
{
	EACH (attempt, &hold->by->attempts) {
		if (attempt->id == hold->effect_id)
			return attempt->outcome != OUTCOME_DONE && nodes->seen_ms < doubt_ends_ms(attempt);
	}
	return false;
}

/* Once someone else has lifted our cordon, a later one is theirs, and a rollback must leave it. */
bool
pins_drop_lifted(struct core *core, const struct scene *scene)
{
	const struct feed *nodes = scene_feed(scene, SOURCE_NODES);
	const struct progress *active = run_active(&core->run);
	const struct action *running =
		active && task_is_running(&active->task) ? active->task.move.action : NULL;

	if (!feed_fresh(nodes, scene->now_ms) || (running && running->lifts))
		return false;
	EACH (hold, &core->run.holds) {
		const struct node *node = feed_get(nodes, hold->node);
		bool there =
			node && str_eq(node->meta.uid, hold->uid) &&
			(hold->kind == EFFECT_CORDON ? node->cordoned : node_has_taint(node, TAINT_RETIRING));

		hold->seen |= there;
		if ((there && (hold->kind != EFFECT_CORDON || !cordon_is_anothers(scene, node))) ||
		    !hold->seen || may_yet_land(hold, nodes))
			continue;

		struct record record = core_record(core, RECORD_LIFTED, hold->by, NULL);

		record_set(&record, "node", hold->node);
		record_set(&record, "effect", effect_names[hold->kind]);
		core_commit(core, &record);
		return true;
	}
	return false;
}
