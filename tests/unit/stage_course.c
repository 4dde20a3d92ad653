/* A replacement on the stage, and each step of its course. */
#include "base/str.h"
#include "tests/unit/stage.h"

struct stage *
stage_drain_only(struct stage *stage, const char *old)
{
	stage->replacement = list_add(&stage->pool, &stage->window.replacements);
	stage->replacement->runbook = "drain";
	stage->replacement->distro = &distro_generic;
	stage->replacement->old.name = old;
	stage->old = old ? pool_printf(&stage->pool, "old/%s", old) : NULL;
	run_fini(&stage->run);
	run_init(&stage->run, &stage->window, &builtin_catalog);
	stage->progress = &stage->run.replacements.at[0];
	return stage;
}

struct stage *
stage_replace(struct stage *stage, const char *old, const char *successor)
{
	struct replacement *replacement = stage_drain_only(stage, old)->replacement;
	const struct node *node = NODE(stage, old);
	const struct etcd_report *report = ETCD(stage, pool_printf(&stage->pool, "node/%s", str_or(old, "")));

	replacement->runbook = "rke2";
	replacement->distro = &distro_rke2;
	replacement->takeover = str_eq(old, successor);
	stage->window.rke2.server = "https://10.0.0.13:9345";
	stage_feed(stage, SOURCE_RESOURCES, SNAPSHOT_FILES);
	if (old) {
		replacement->old =
			(struct machine_spec){ .name = old, .power = POWER_VSPHERE, .vm = "/vm/old" };
		stage_add_power(stage, stage->old, old, true);
		stage_add_host(stage, stage->old, old, node->addresses.at[0],
		               catalog_node_roles(&builtin_catalog, node));
	}
	if (report)
		stage_add_report(stage, stage->old, report->member_id);
	if (successor) {
		replacement->successor =
			(struct machine_spec){ .name = successor, .power = POWER_VSPHERE, .vm = "/vm/new" };
		replacement->successor.ip = replacement->takeover ? node->addresses.at[0] : "10.0.0.40";
		stage->successor = pool_printf(&stage->pool, "new/%s", successor);
		stage_add_power(stage, stage->successor, "new", false);
		stage_feed(stage, SOURCE_RESOURCES, stage_password_subject(stage, successor));
	}
	return stage;
}

static void
pin(struct stage *stage, struct identity *identity, const char *id)
{
	const struct context *context = stage_context(stage);
	const struct machine *machine = context_machine(context, target_id_parse(&stage->pool, id));
	const struct member_status *own_member = etcd_member_of(&context->etcd, machine);

	identity->node_uid = machine->node->meta.uid;
	identity->machine_id = machine->node->machine_id;
	identity->uuid = machine->node->system_uuid;
	identity->address = machine->node->addresses.at[0];
	identity->member_id = own_member ? own_member->member->id : 0;
	identity->roles = machine->target.roles;
	identity->labels = pairs_copy(&stage->pool, &machine->node->meta.labels);
}

struct stage *
stage_begin(struct stage *stage)
{
	const struct gate *const noting[] = { &gate_old_vms,    &gate_node_identity, &gate_csi,
		                              &gate_volumes,    &gate_terraform,     &gate_storage_redundancy,
		                              &gate_image_cache };

	if (stage->run.has_baseline)
		return stage;
	for (size_t i = 0; i < COUNT(noting); i++)
		noting[i]->baseline(stage_context(stage), &stage->run.baseline);
	stage->run.images = baseline_images(&stage->run.baseline, &stage->pool);
	if (stage->old)
		pin(stage, &stage->progress->old.identity, stage->old);
	stage->run.has_baseline = true;
	stage->run.latest = stage->progress;
	stage->progress->state = PROGRESS_OPEN;
	return stage;
}

static unsigned
new_roles(struct stage *stage)
{
	return stage_context(stage)->successor->target.roles;
}

struct stage *
stage_power_on(struct stage *stage)
{
	struct machine_state *state = &stage_begin(stage)->progress->successor;
	struct host *host = stage_add_host(stage, stage->successor, "new", stage->replacement->successor.ip,
	                                   new_roles(stage));

	host->service = (struct service){ host->service.name, "inactive", "dead" };
	host->cluster_ca = NULL;
	POWER(stage, stage->successor)->on = ANSWER_YES;
	state->expect.power = EXPECT_YES;
	state->power_touched = true;
	return stage;
}

struct stage *
stage_start(struct stage *stage)
{
	struct host *host = HOST(stage_power_on(stage), stage->successor);

	host->service = (struct service){ host->service.name, "activating", "start", true };
	stage->progress->successor.expect =
		(struct expectation){ EXPECT_YES, EXPECT_YES, EXPECT_YES, EXPECT_YES };
	return stage;
}

struct stage *
stage_join(struct stage *stage)
{
	const struct machine_spec *spec = &stage_start(stage)->replacement->successor;
	unsigned roles = new_roles(stage);
	struct node *node = stage_register_node(stage, spec->name, "new", spec->ip, roles);

	node->ready_changed_ms = AGO(MINUTES(20));
	HOST(stage, stage->successor)->service.state = "active";
	if (roles & ROLE_ETCD)
		stage_member(stage, stage->successor, node, 0xb);
	pin(stage, &stage->progress->successor.identity, stage->successor);
	return stage;
}

struct stage *
stage_remove_member(struct stage *stage)
{
	struct machine_state *state = &stage_begin(stage)->progress->old;
	size_t kept = 0;

	EACH (member, &stage->members) {
		if (member->id != state->identity.member_id)
			stage->members.at[kept++] = *member;
	}
	stage->members.len = kept;
	stage_silence(stage, stage->old);
	stage_publish_members(stage);
	state->expect.member = EXPECT_NO;
	return stage;
}

static void
go_dark(struct stage *stage)
{
	const char *name = stage->replacement->old.name;

	NODE(stage, name)->ready = ANSWER_UNKNOWN;
	EACH_FACT (struct pod, pod, feed_on_node(stage_feed(stage, SOURCE_PODS, NULL), name))
		stage_unready((struct pod *)pod, NULL, MINUTES(30));
	stage_fail(stage, SOURCE_HOST, stage->old, FEED_FAILED, "connection timed out");
	stage_silence(stage, stage->old);
}

struct stage *
stage_power_off(struct stage *stage)
{
	struct machine_state *state = &stage_begin(stage)->progress->old;

	go_dark(stage);
	POWER(stage, stage->old)->on = ANSWER_NO;
	state->expect.power = EXPECT_NO;
	state->power_touched = true;
	return stage;
}

struct stage *
stage_delete_node(struct stage *stage)
{
	stage_remove_member(stage);
	stage_delete(stage, SOURCE_NODES, stage->replacement->old.name);
	stage_delete(stage, SOURCE_CSI_NODES, stage->replacement->old.name);
	stage->progress->old.expect.node = EXPECT_NO;
	return stage;
}

struct stage *
stage_kill(struct stage *stage)
{
	go_dark(stage);
	stage->replacement->old.dead = true;
	return stage;
}

void
stage_moved(struct stage *stage, const char *workload, int ready)
{
	*list_add(&stage->pool, &stage->progress->moved) = (struct moved){ workload, ready };
	stage->progress->evicted_ms = AGO(SECONDS(5));
}
