/* What a platform would read of the world, for one want. */
#include "tests/unit/sim/world.h"

#define LEASE_MS SECONDS(15)
#define LEASE_MARGIN_MS SECONDS(5)

void
facts_fail(struct source_answer *answer, enum feed_state state, const char *error)
{
	answer->state = state;
	answer->error = error;
}

static void
read_api(struct source_answer *answer)
{
	struct api *api = ADD_FACT(answer, struct api);

	api->ready = true;
	api->cluster_uid = "cluster-1";
	api->version = "v1.33.4+rke2r1";
	api->server = "https://rke2.example.com:6443";
}

static void
read_lease(struct world *world, const struct subscription *subscription, struct source_answer *answer)
{
	const char *holder = pairs_get(&subscription->values, "holder"),
		   *name = pairs_get(&subscription->values, "operator");
	bool ours = str_eq(world->lease.holder, holder);
	bool lapsed = *world->lease.holder && world->now_ms >= world->lease.renewed_ms + LEASE_MS;
	bool takes = name && (ours || !*world->lease.holder || (lapsed && !*world->lease.replacement));
	struct lease *lease = ADD_FACT(answer, struct lease);
	struct pool *pool = &lease->fact.pool;

	if (takes) {
		str_set(world->lease.holder, "%s", holder);
		str_set(world->lease.operator_name, "%s", name);
		str_set(world->lease.replacement, "%s",
		        str_or(pairs_get(&subscription->values, "replacement"), ""));
		world->lease.renewed_ms = world->now_ms;
		lease->held_until_ms = world->now_ms + LEASE_MS - LEASE_MARGIN_MS;
	} else if (ours && pairs_get(&subscription->values, "release")) {
		memset(&world->lease, 0, sizeof(world->lease));
	}
	lease->holder = pool_str(pool, str_or(world->lease.holder, NULL));
	lease->operator_name = pool_str(pool, str_or(world->lease.operator_name, NULL));
	lease->replacement = pool_str(pool, str_or(world->lease.replacement, NULL));
	lease->lapsed = lapsed && !takes;
}

/* Of other resources there are only node passwords; no add-on is installed. */
static void
read_resources(const struct world *world, const char *subject, struct source_answer *answer)
{
	const char *name = strstr(subject, "%3D");

	if (!name || !str_ends(subject, ".node-password.rke2")) {
		facts_fail(answer, FEED_ABSENT, "not found");
		return;
	}
	name += strlen("%3D");
	EACH_MACHINE (m, world) {
		const struct fake_machine *machine = &world->machines[m];

		if (machine->password_ms > world->now_ms && str_starts(name, machine->name) &&
		    name[strlen(machine->name)] == '.')
			ADD_FACT(answer, struct resource)->fact.key = "kube-system/password";
	}
}

static void
read_power(const struct world *world, int m, struct source_answer *answer)
{
	const struct fake_machine *machine = &world->machines[m];

	if (machine->faults & FAULT_POWER_API) {
		facts_fail(answer, FEED_FAILED, "vCenter does not answer");
		return;
	}

	struct power *power = ADD_FACT(answer, struct power);
	struct pool *pool = &power->fact.pool;

	power->on = machine->on ? ANSWER_YES : ANSWER_NO;
	power->state = machine->on ? "on" : "off";
	power->uuid = pool_printf(pool, "vm-%d", m);
	power->bios_uuid = pool_printf(pool, "bios-%d", m);
	power->booted = machine->on ? pool_printf(pool, "%d", machine->boots) : NULL;
	power->reports_addresses = true;
	power->disk_uuids = ANSWER_YES;
	pairs_add(pool, &power->shape, "cpus", machine->faults & FAULT_RESIZED ? "8" : "4");
	if (world_is_up(world, m))
		names_add(pool, &power->addresses, machine->address);
}

static void
read_host(const struct world *world, int m, struct source_answer *answer)
{
	const struct fake_machine *machine = &world->machines[m];
	struct host *host = ADD_FACT(answer, struct host);
	struct pool *pool = &host->fact.pool;

	host->host_key = pool_str(pool, world_host_key(world, m).text);
	host->machine_id = pool_printf(pool, "machine-%d", m);
	host->uuid = pool_printf(pool, "bios-%d", m);
	host->boot_id = pool_printf(pool, "boot-%d-%d", m, machine->boots);
	host->hostname = machine->faults & FAULT_HOSTNAME ? "template" : pool_str(pool, machine->name);
	names_add(pool, &host->addresses, machine->address);
	host->os = "Ubuntu 24.04";
	host->version = "v1.33.4+rke2r1";
	host->has_rancher_agent = machine->has_agent;
	host->sudo = host->has_token = true;
	host->time_synced = ANSWER_YES;
	host->token_ca = host->cluster_ca = "ca";
	host->has_etcd_data = machine->member_id && machine->password_ms;
	host->has_node_password = machine->password_ms;
	host->service = (struct service){
		.name = machine->roles == ROLE_WORKER ? "rke2-agent" : "rke2-server",
		.state = !machine->started    ? "inactive"
		         : machine->registers ? "activating"
		                              : "active",
		.enabled = machine->enabled,
	};
}

static void
read_etcd(const struct world *world, int m, struct source_answer *answer)
{
	if (!world_etcd_runs(world, m)) {
		facts_fail(answer, FEED_FAILED, "etcd refuses the connection");
		return;
	}

	struct etcd_report *etcd = ADD_FACT(answer, struct etcd_report);
	struct pool *pool = &etcd->fact.pool;
	bool quorum = world_has_quorum(world);

	etcd->cluster_id = 1;
	etcd->member_id = world->machines[m].member_id;
	etcd->leader_id = quorum ? world->machines[world->leader].member_id : 0;
	etcd->raft_index = etcd->applied_index = (uint64_t)world->now_ms / 10;
	etcd->version = "3.5.26";
	etcd->learner = world->machines[m].membership == LEARNER;
	etcd->quorum = quorum && !etcd->learner;
	if (!quorum)
		names_add(pool, &etcd->errors, "etcdserver: no leader");
	/* A learner answers nothing but its own status. */
	EACH_MACHINE (other, world) {
		const struct fake_machine *peer = &world->machines[other];

		if (!etcd->learner && (peer->membership == VOTER || peer->membership == LEARNER))
			*list_add(pool, &etcd->members) =
				(struct member){ peer->member_id,
				                 pool_printf(pool, world->talos ? "%s" : "%s-%08x",
				                             peer->name, other),
				                 pool_str(pool, peer->address), peer->membership == LEARNER };
	}
}

static void
read_over_ssh(const struct world *world, const struct subscription *subscription,
              struct source_answer *answer)
{
	int m = world_at_address(world, subscription->target.address);
	const char *pinned = subscription->target.host_key;

	if (m == NOWHERE || world->machines[m].faults & FAULT_SSH)
		facts_fail(answer, FEED_FAILED, "connection refused");
	else if (world->machines[m].faults & FAULT_SLOW)
		facts_fail(answer, FEED_LOADING, NULL);
	else if (pinned && !str_eq(pinned, world_host_key(world, m).text))
		facts_fail(answer, FEED_IMPOSTOR, "the host key has changed");
	else if (world->talos && subscription->source == SOURCE_HOST)
		talos_answer_host(world, m, subscription, answer);
	else
		(subscription->source == SOURCE_HOST ? read_host : read_etcd)(world, m, answer);
}

bool
source_is_watched(enum source source)
{
	return source >= SOURCE_NODES && source <= SOURCE_WEBHOOKS;
}

struct source_answer
facts_read(struct world *world, const struct subscription *subscription)
{
	struct source_answer answer = { FEED_LIVE };

	if (subscription->source <= SOURCE_POD_LOG && !world_api_answers(world))
		facts_fail(&answer, world->api_frozen ? FEED_LOADING : FEED_FAILED,
		           "the API server does not answer");
	else if (source_is_watched(subscription->source))
		facts_list(world, subscription->source, &answer);
	else if (subscription->source == SOURCE_API)
		read_api(&answer);
	else if (subscription->source == SOURCE_LEASE)
		read_lease(world, subscription, &answer);
	else if (subscription->source == SOURCE_RESOURCES)
		read_resources(world, subscription->subject, &answer);
	else if (subscription->source == SOURCE_POWER)
		read_power(world, world_find_target(world, subscription->subject), &answer);
	else if (subscription->source == SOURCE_HOST || subscription->source == SOURCE_ETCD)
		read_over_ssh(world, subscription, &answer);
	else if (subscription->source == SOURCE_RANCHER)
		rancher_answer(world, subscription->subject, &answer);
	else if (subscription->source == SOURCE_TALCONFIG)
		talos_answer_talconfig(world, subscription, &answer);
	else if (subscription->source == SOURCE_ADDRESS)
		ADD_FACT(&answer, struct reply)->ok =
			world_at_address(world, subscription->subject) != NOWHERE;
	else if (subscription->source == SOURCE_CHECK)
		ADD_FACT(&answer, struct reply)->ok =
			world_switch_is_set(world, subscription->line + strlen("test "));
	else
		facts_fail(&answer, FEED_ABSENT, "not found");
	return answer;
}
