/* Machines, RKE2, etcd and Nodes. */
#include <assert.h>

#include "core/distro/talos/talos.h"
#include "tests/unit/sim/world.h"

#define BOOT_MS SECONDS(2)
#define LINGER_MS SECONDS(20)
#define PROMOTION_MS SECONDS(2)
#define NODE_GRACE_MS SECONDS(8) /* for which a Node stays Ready without its kubelet */
#define PASSWORD_MS SECONDS(2)   /* for which a node password outlives its Node */

/* Above 2^63, as half of all real IDs are. */
static uint64_t
new_member_id(struct world *world)
{
	return UINT64_C(0xf000000000000000) + (uint64_t)++world->serial;
}

static int
add_machine(struct world *world, const char *name, const char *address, unsigned roles)
{
	struct fake_machine *machine = &world->machines[world->machine_count];

	assert(world->machine_count < MOST_MACHINES);
	str_set(machine->name, "%s", name);
	str_set(machine->label, "%s", name);
	str_set(machine->address, "%s", address);
	machine->roles = roles;
	return world->machine_count++;
}

static void
add_serving(struct world *world, const char *kind, int number, int subnet, unsigned roles)
{
	char name[16], address[16];

	str_set(name, "%s-%d", kind, number);
	str_set(address, "192.0.2.%d", subnet + number);

	int m = add_machine(world, name, address, roles);
	struct fake_machine *machine = &world->machines[m];

	machine->enabled = machine->was_labelled = machine->has_block = machine->rendered = true;
	world_power(world, m, true);
	machine->password_ms = INT64_MAX;
	machine->membership = roles & ROLE_ETCD ? VOTER : NO_MEMBER;
	machine->member_id = roles & ROLE_ETCD ? new_member_id(world) : 0;
	world->nodes[m] = (struct fake_node){ .uid = ++world->serial, .labelled = true, .tainted = true };
	if (world->rancher)
		rancher_register(world, m);
}

static void
add_parked(struct world *world, const struct replacement *replacement)
{
	const struct machine_spec *successor = &replacement->successor;
	const char *old = replacement->old.name;
	int m = add_machine(world, successor->name, successor->ip,
	                    old ? world->machines[world_find(world, old)].roles : ROLE_WORKER);

	world->machines[m].is_new = true;
	if (str_eq(successor->name, old))
		str_set(world->machines[m].label, "new/%s", successor->name);
}

static void
run_for(struct world *world, int seconds)
{
	while (seconds--)
		world_step(world, SECONDS(1));
}

void
world_init(struct world *world, const char *servers, const struct window *window)
{
	*world = (struct world){ .now_ms = EPOCH_MS,
		                 .talos = window_distro(window) == &distro_talos,
		                 .rancher = window->rancher.registration,
		                 .web_needs = 2 };
	for (int i = 0; servers[i]; i++)
		add_serving(world, "server", i + 1, 10,
		            servers[i] == 'e'   ? ROLE_ETCD
		            : servers[i] == 'c' ? ROLE_CONTROL_PLANE
		                                : ROLE_SERVER);
	add_serving(world, "worker", 1, 20, ROLE_WORKER);
	add_serving(world, "worker", 2, 20, ROLE_WORKER);
	for (enum app app = 0; app <= APP_CNI; app++)
		pods_declare(world, app, NOWHERE);
	pods_add(world, APP_WEB, world_find(world, "worker-1"));
	pods_add(world, APP_WEB, world_find(world, "worker-1"));
	pods_add(world, APP_DB, world_find(world, "worker-1"));
	pods_add(world, APP_WEB, world_find(world, "server-1"));
	pods_add(world, APP_DNS, world_find(world, "server-1"));
	run_for(world, 10);
	EACH (replacement, &window->replacements) {
		if (replacement->successor.name)
			add_parked(world, replacement);
		if (replacement->old.dead)
			world_set_faults(world, world_find(world, replacement->old.name), FAULT_HUNG);
	}
	run_for(world, 20);
}

int
world_find(const struct world *world, const char *label)
{
	EACH_MACHINE (m, world) {
		if (str_eq(world->machines[m].label, label))
			return m;
	}
	abort();
}

int
world_find_target(const struct world *world, const char *id)
{
	EACH_MACHINE (m, world) {
		const struct fake_machine *machine = &world->machines[m];

		if (id && machine->is_new == str_starts(id, "new/") &&
		    str_eq(machine->name, strchr(id, '/') + 1))
			return m;
	}
	return NOWHERE;
}

bool
world_is_up(const struct world *world, int m)
{
	const struct fake_machine *machine = &world->machines[m];

	return machine->on && !machine->halting && !(machine->faults & FAULT_HUNG) &&
	       world->now_ms >= machine->power_ms + BOOT_MS;
}

int
world_at_address(const struct world *world, const char *address)
{
	EACH_MACHINE (m, world) {
		if (world_is_up(world, m) && str_eq(world->machines[m].address, address))
			return m;
	}
	return NOWHERE;
}

int
world_node_named(const struct world *world, const char *name)
{
	EACH_MACHINE (m, world) {
		if (world->nodes[m].uid && str_eq(world->machines[m].name, name))
			return m;
	}
	return NOWHERE;
}

/* A server's kubelet talks to the API through its own member. */
bool
world_kubelet_runs(const struct world *world, int m)
{
	const struct fake_machine *machine = &world->machines[m];

	return world_is_up(world, m) && machine->started && !(machine->faults & FAULT_KUBELET) &&
	       world->now_ms >= machine->started_ms + SECONDS(1) &&
	       (!(machine->roles & ROLE_ETCD) || machine->membership == VOTER);
}

bool
world_etcd_runs(const struct world *world, int m)
{
	const struct fake_machine *machine = &world->machines[m];

	return world_is_up(world, m) && machine->containers && !(machine->faults & FAULT_ETCD) &&
	       (machine->membership == VOTER || machine->membership == LEARNER);
}

bool
world_has_left(const struct world *world, int m)
{
	const struct fake_machine *machine = &world->machines[m];

	return machine->membership == REMOVED || machine->wiped || machine->rancher.deleted_ms;
}

static bool
votes(const struct world *world, int m)
{
	return world->machines[m].membership == VOTER && world_etcd_runs(world, m);
}

static bool
has_quorum_without(const struct world *world, int removed)
{
	int voters = 0, voting = 0;

	EACH_MACHINE (m, world) {
		voters += m != removed && world->machines[m].membership == VOTER;
		voting += m != removed && votes(world, m);
	}
	return 2 * voting > voters;
}

bool
world_has_quorum(const struct world *world)
{
	return has_quorum_without(world, NOWHERE);
}

bool
world_api_answers(const struct world *world)
{
	bool served = false;

	EACH_MACHINE (m, world) {
		const struct fake_machine *machine = &world->machines[m];

		served |= machine->roles & ROLE_CONTROL_PLANE && world_is_up(world, m) &&
		          machine->containers && (!(machine->roles & ROLE_ETCD) || votes(world, m));
	}
	return served && !world->api_frozen && world_has_quorum(world);
}

static void
count_votes(struct world *world, bool by_pitwall)
{
	EACH_MACHINE (m, world) {
		struct fake_machine *machine = &world->machines[m];

		if (machine->voting != votes(world, m) && !by_pitwall)
			machine->voting_ms = world->now_ms;
		machine->voting = votes(world, m);
		if (machine->voting && !votes(world, world->leader))
			world->leader = m;
	}
}

void
world_start_unit(struct world *world, int m)
{
	struct fake_machine *machine = &world->machines[m];

	if (machine->started)
		return;
	machine->started = machine->containers = machine->registers = true;
	machine->started_ms = MAX(world->now_ms, machine->power_ms + BOOT_MS);
}

static void
set_power(struct world *world, int m, bool on)
{
	struct fake_machine *machine = &world->machines[m];

	if (machine->on == on)
		return;
	machine->on = on;
	machine->boots += on;
	machine->power_ms = world->now_ms;
	machine->shutdown_ms = 0;
	machine->started = machine->containers = machine->resetting = machine->halting = false;
	if (on && machine->enabled)
		world_start_unit(world, m);
}

void
world_power(struct world *world, int m, bool on)
{
	set_power(world, m, on);
	count_votes(world, true);
}

void
world_shut_down(struct world *world, int m, int64_t ms)
{
	struct fake_machine *machine = &world->machines[m];

	machine->halting = machine->faults & FAULT_LINGERS;
	machine->shutdown_ms = world->now_ms + (machine->halting ? LINGER_MS : ms);
	count_votes(world, true);
}

void
world_switch_power(struct world *world, int m, bool on)
{
	world->machines[m].meddled_ms = world->now_ms;
	set_power(world, m, on);
	count_votes(world, false);
}

void
world_set_faults(struct world *world, int m, unsigned faults)
{
	world->machines[m].meddled_ms = world->now_ms;
	world->machines[m].faults = faults;
	count_votes(world, false);
}

void
world_rebuild(struct world *world, int m)
{
	struct fake_machine *machine = &world->machines[m];

	if (!machine->is_new || machine->on ||
	    (machine->membership != REMOVED && !world->talos && !machine->has_agent))
		return;
	machine->has_agent = false;
	machine->rancher = (struct rancher_machine){ 0 };
	machine->membership = NO_MEMBER;
	machine->member_id = 0;
	machine->password_ms = 0;
	machine->enabled = false;
}

void
world_set_cordon(struct world *world, int m, bool cordoned)
{
	if (cordoned && world->nodes[m].cordon)
		return;
	world->machines[m].meddled_ms = world->now_ms;
	world->nodes[m].cordon = cordoned ? CORDONED_BY_HAND : UNCORDONED;
}

bool
world_remove_member(struct world *world, int m)
{
	struct fake_machine *machine = &world->machines[m];

	if (machine->membership != VOTER && machine->membership != LEARNER)
		return true;
	if (!world_has_quorum(world) || (votes(world, m) && !has_quorum_without(world, m)))
		return false;
	machine->membership = REMOVED;
	count_votes(world, true);
	return true;
}

/* One learner at a time, while every voter is connected, and never under a member's name or address. */
static bool
admits(const struct world *world, const struct fake_machine *joiner)
{
	EACH_MACHINE (m, world) {
		const struct fake_machine *other = &world->machines[m];
		bool clashes = str_eq(other->name, joiner->name) || str_eq(other->address, joiner->address);

		if (other->membership == LEARNER ||
		    (other->membership == VOTER && (clashes || !votes(world, m))))
			return false;
	}
	return true;
}

static void
step_member(struct world *world, int m)
{
	struct fake_machine *machine = &world->machines[m];
	/* One that was removed as a learner has no data, so it simply adds itself again. */
	bool outside =
		machine->membership == NO_MEMBER || (machine->membership == REMOVED && machine->registers &&
	                                             machine->is_new && !machine->password_ms);

	if (!(machine->roles & ROLE_ETCD) || !world_is_up(world, m))
		return;
	if (outside && machine->started && admits(world, machine)) {
		machine->membership = LEARNER;
		machine->member_id = new_member_id(world);
		machine->member_ms = world->now_ms;
	} else if (machine->membership == LEARNER && world_etcd_runs(world, m) && world_has_quorum(world) &&
	           !(machine->faults & FAULT_LEARNER) && world->now_ms >= machine->member_ms + PROMOTION_MS) {
		machine->membership = VOTER;
		machine->member_ms = world->now_ms;
	}
}

static bool
name_is_free(const struct world *world, int m)
{
	EACH_MACHINE (other, world) {
		if (other != m && str_eq(world->machines[other].name, world->machines[m].name) &&
		    world->machines[other].password_ms > world->now_ms)
			return false;
	}
	return true;
}

static void
step_node(struct world *world, int m)
{
	struct fake_machine *machine = &world->machines[m];
	struct fake_node *node = &world->nodes[m];
	enum answer ready = node->ready;

	if (node->deleting && (world->talos || world_remove_member(world, m))) {
		*node = (struct fake_node){ 0 };
		machine->password_ms = world->now_ms + PASSWORD_MS;
		return;
	}
	if (world_kubelet_runs(world, m) && (node->uid || (machine->registers && name_is_free(world, m)))) {
		ready = !node->uid || machine->faults & FAULT_NOT_READY ? ANSWER_NO : ANSWER_YES;
		node->csi = node->uid && !(machine->faults & FAULT_CSI);
		node->registered_ms = node->uid ? node->registered_ms : world->now_ms;
		node->uid = node->uid ? node->uid : ++world->serial;
		node->boot = machine->boots;
		machine->registers = false;
		machine->password_ms = INT64_MAX;
		machine->heartbeat_ms = world->now_ms;
	} else if (world->now_ms >= machine->heartbeat_ms + NODE_GRACE_MS) {
		ready = ANSWER_UNKNOWN;
	}
	if (node->ready != ready)
		node->ready_ms = world->now_ms;
	node->ready = ready;
}

void
world_step(struct world *world, int64_t ms)
{
	world->now_ms += ms;
	count_votes(world, false);
	EACH_MACHINE (m, world) {
		if (world->machines[m].shutdown_ms && world->now_ms >= world->machines[m].shutdown_ms)
			world_power(world, m, false);
		step_member(world, m);
	}
	count_votes(world, false);
	if (!world_api_answers(world))
		return;
	world->api_ms = world->now_ms;
	EACH_MACHINE (m, world) {
		rancher_step(world, m);
		step_node(world, m);
	}
	pods_step(world);
}

struct description
world_describe(const struct world *world, int m)
{
	const struct fake_machine *machine = &world->machines[m];
	const struct fake_node *node = &world->nodes[m];
	bool ready = node->ready == ANSWER_YES && world_kubelet_runs(world, m) && machine->enabled;
	const struct {
		bool applies;
		const char *words;
	} parts[] = {
		{ node->uid && !ready, "Node" },
		{ node->cordon, "cordoned" },
		{ node->retiring, "avoided" },
		{ node->out_of_service, "out of service" },
		{ node->uid && machine->was_labelled && !(node->labelled && node->tainted), "unlabelled" },
		{ machine->membership == VOTER, "voter" },
		{ machine->membership == LEARNER, "learner" },
	};
	struct description description;

	str_set(description.text, "%s", ready ? "ready" : machine->on ? "on" : "off");
	for (size_t i = 0; i < COUNT(parts); i++) {
		if (parts[i].applies)
			str_append(description.text, ", %s", parts[i].words);
	}
	return description;
}

struct description
world_host_key(const struct world *world, int m)
{
	struct description key;

	if (world->talos)
		str_set(key.text, "bios-%d 02:00:00:00:00:%02d", m, m);
	else
		str_set(key.text, "key-%d", m);
	return key;
}
