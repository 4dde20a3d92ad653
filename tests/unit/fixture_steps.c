/* These functions give the fixture a replacement, and take it through its steps. */
#include "base/str.h"
#include "core/gates/resources.h"
#include "tests/unit/fixture.h"

struct fixture *
fixture_drain_only(struct fixture *fixture, const char *old)
{
	fixture->replacement = list_add(&fixture->pool, &fixture->window.replacements);
	fixture->replacement->runbook = "drain";
	fixture->replacement->distro = &distro_generic;
	fixture->replacement->old.name = old;
	fixture->old = old ? pool_printf(&fixture->pool, "old/%s", old) : NULL;
	run_fini(&fixture->run);
	run_init(&fixture->run, &fixture->window, &builtin_catalog);
	fixture->progress = &fixture->run.replacements.at[0];
	return fixture;
}

struct fixture *
fixture_replace(struct fixture *fixture, const char *old, const char *successor)
{
	struct replacement *replacement = fixture_drain_only(fixture, old)->replacement;
	const struct node *node = NODE(fixture, old);
	const struct etcd_report *report =
		ETCD(fixture, pool_printf(&fixture->pool, "node/%s", str_or(old, "")));

	replacement->runbook = "rke2";
	replacement->distro = &distro_rke2;
	replacement->takeover = str_eq(old, successor);
	fixture->window.rke2.server = "https://10.0.0.13:9345";
	fixture_feed(fixture, SOURCE_RESOURCES, SNAPSHOT_FILES);
	if (old) {
		replacement->old =
			(struct machine_spec){ .name = old, .power = POWER_VSPHERE, .vm = "/vm/old" };
		fixture_add_power(fixture, fixture->old, old, true);
		fixture_add_host(fixture, fixture->old, old, node->addresses.at[0],
		                 catalog_node_roles(&builtin_catalog, node));
	}
	if (report)
		fixture_add_report(fixture, fixture->old, report->member_id);
	if (successor) {
		replacement->successor =
			(struct machine_spec){ .name = successor, .power = POWER_VSPHERE, .vm = "/vm/new" };
		replacement->successor.ip = replacement->takeover ? node->addresses.at[0] : "10.0.0.40";
		fixture->successor = pool_printf(&fixture->pool, "new/%s", successor);
		fixture_add_power(fixture, fixture->successor, "new", false);
		fixture_feed(fixture, SOURCE_RESOURCES, fixture_password_subject(fixture, successor));
	}
	return fixture;
}

static void
pin(struct fixture *fixture, struct identity *identity, const char *id)
{
	const struct context *context = fixture_context(fixture);
	const struct machine *machine = context_machine(context, target_id_parse(&fixture->pool, id));
	const struct member_status *own_member = etcd_member_of(&context->etcd, machine);

	identity->node_uid = machine->node->meta.uid;
	identity->machine_id = machine->node->machine_id;
	identity->uuid = machine->node->system_uuid;
	identity->address = machine->node->addresses.at[0];
	identity->member_id = own_member ? own_member->member->id : 0;
	identity->roles = machine->target.roles;
	identity->labels = pairs_copy(&fixture->pool, &machine->node->meta.labels);
}

struct fixture *
fixture_begin(struct fixture *fixture)
{
	const struct gate *const noting[] = { &gate_old_vms,    &gate_node_identity, &gate_csi,
		                              &gate_volumes,    &gate_terraform,     &gate_storage_redundancy,
		                              &gate_image_cache };

	if (fixture->run.has_baseline)
		return fixture;
	for (size_t i = 0; i < COUNT(noting); i++)
		noting[i]->baseline(fixture_context(fixture), &fixture->run.baseline);
	fixture->run.images = baseline_images(&fixture->run.baseline, &fixture->pool);
	if (fixture->old)
		pin(fixture, &fixture->progress->old.identity, fixture->old);
	fixture->run.has_baseline = true;
	fixture->run.latest = fixture->progress;
	fixture->progress->state = PROGRESS_OPEN;
	return fixture;
}

static unsigned
new_roles(struct fixture *fixture)
{
	return fixture_context(fixture)->successor->target.roles;
}

struct fixture *
fixture_power_on(struct fixture *fixture)
{
	struct machine_state *state = &fixture_begin(fixture)->progress->successor;
	struct host *host = fixture_add_host(fixture, fixture->successor, "new",
	                                     fixture->replacement->successor.ip, new_roles(fixture));

	host->service = (struct service){ host->service.name, "inactive", "dead" };
	host->cluster_ca = NULL;
	POWER(fixture, fixture->successor)->on = ANSWER_YES;
	state->expect.power = EXPECT_YES;
	state->power_touched = true;
	return fixture;
}

struct fixture *
fixture_start(struct fixture *fixture)
{
	struct host *host = HOST(fixture_power_on(fixture), fixture->successor);

	host->service = (struct service){ host->service.name, "activating", "start", true };
	fixture->progress->successor.expect =
		(struct expectation){ EXPECT_YES, EXPECT_YES, EXPECT_YES, EXPECT_YES };
	return fixture;
}

struct fixture *
fixture_join(struct fixture *fixture)
{
	const struct machine_spec *spec = &fixture_start(fixture)->replacement->successor;
	unsigned roles = new_roles(fixture);
	struct node *node = fixture_register_node(fixture, spec->name, "new", spec->ip, roles);

	node->ready_changed_ms = AGO(MINUTES(20));
	HOST(fixture, fixture->successor)->service.state = "active";
	if (roles & ROLE_ETCD)
		fixture_member(fixture, fixture->successor, node, 0xb);
	pin(fixture, &fixture->progress->successor.identity, fixture->successor);
	return fixture;
}

struct fixture *
fixture_remove_member(struct fixture *fixture)
{
	struct machine_state *state = &fixture_begin(fixture)->progress->old;
	size_t kept = 0;

	EACH (member, &fixture->members) {
		if (member->id != state->identity.member_id)
			fixture->members.at[kept++] = *member;
	}
	fixture->members.len = kept;
	fixture_silence(fixture, fixture->old);
	fixture_publish_members(fixture);
	state->expect.member = EXPECT_NO;
	return fixture;
}

static void
go_dark(struct fixture *fixture)
{
	const char *name = fixture->replacement->old.name;

	NODE(fixture, name)->ready = ANSWER_UNKNOWN;
	EACH_FACT (struct pod, pod, feed_on_node(fixture_feed(fixture, SOURCE_PODS, NULL), name))
		fixture_unready((struct pod *)pod, NULL, MINUTES(30));
	fixture_fail(fixture, SOURCE_HOST, fixture->old, FEED_FAILED, "connection timed out");
	fixture_silence(fixture, fixture->old);
}

struct fixture *
fixture_power_off(struct fixture *fixture)
{
	struct machine_state *state = &fixture_begin(fixture)->progress->old;

	go_dark(fixture);
	POWER(fixture, fixture->old)->on = ANSWER_NO;
	state->expect.power = EXPECT_NO;
	state->power_touched = true;
	return fixture;
}

struct fixture *
fixture_delete_node(struct fixture *fixture)
{
	fixture_remove_member(fixture);
	fixture_delete(fixture, SOURCE_NODES, fixture->replacement->old.name);
	fixture_delete(fixture, SOURCE_CSI_NODES, fixture->replacement->old.name);
	fixture->progress->old.expect.node = EXPECT_NO;
	return fixture;
}

struct fixture *
fixture_kill(struct fixture *fixture)
{
	go_dark(fixture);
	fixture->replacement->old.dead = true;
	return fixture;
}

void
fixture_moved(struct fixture *fixture, const char *workload, int ready)
{
	moved_add(&fixture->pool, &fixture->progress->moved, (struct moved){ workload, ready });
	fixture->progress->evicted_ms = AGO(SECONDS(5));
}
