/* What differs on Talos: maintenance mode, installing and resetting, and the operator's talconfig. */
#include "tests/unit/sim/cluster.h"

#define RESET_MS SECONDS(3)
#define VERSION "v1.12.6"

static const char *
mac_of(struct pool *pool, int m)
{
	return pool_printf(pool, "02:00:00:00:00:%02d", m);
}

void
talos_answer_host(const struct fake_cluster *cluster, int m, const struct subscription *subscription,
                  struct source_answer *answer)
{
	const struct fake_machine *machine = &cluster->machines[m];
	bool blank = !machine->enabled && !machine->resetting;

	if (blank ? !pairs_get(&subscription->values, "maintenance")
	          : pairs_get(&subscription->values, "blank") != NULL) {
		facts_fail(answer, FEED_FAILED, "the TLS handshake failed");
		return;
	}

	struct host *host = ADD_FACT(answer, struct host);
	struct pool *pool = &host->fact.pool;
	struct talos_host *talos = pool_alloc(pool, sizeof(*talos));

	host->talos = talos;
	host->uuid = pool_printf(pool, "bios-%d", m);
	host->host_key = pool_str(pool, cluster_host_key(cluster, m).text);
	host->hostname = machine->faults & FAULT_HOSTNAME ? "talos-abc" : pool_str(pool, machine->name);
	host->os = "Talos " VERSION;
	names_add(pool, &host->addresses, machine->address);
	names_add(pool, &host->macs, mac_of(pool, m));
	talos->maintenance = blank;
	talos->fingerprint = blank ? "c2ltdWxhdGVk" : NULL;
	talos->stage = blank ? "maintenance" : machine->resetting ? "resetting" : "running";
	talos->ready = cluster_kubelet_runs(cluster, m);
	talos->version = VERSION;
	talos->system_disk = blank ? NULL : "/dev/sda";
	*list_add(pool, &talos->disks) = (struct talos_disk){ "/dev/sda", "S1", .transport = "sata" };
	*list_add(pool, &talos->links) = (struct talos_link){ "eth0", mac_of(pool, m), .has_carrier = true };
	pairs_add(pool, &talos->prefixes, pool_printf(pool, "%s/24", machine->address), mac_of(pool, m));
}

static struct talos_node
block_of(struct pool *pool, const struct fake_cluster *cluster, int m)
{
	const struct fake_machine *machine = &cluster->machines[m];
	struct talos_node node = { pool_str(pool, machine->name),
		                   .control_plane = machine->roles & ROLE_CONTROL_PLANE };

	names_add(pool, &node.prefixes, pool_printf(pool, "%s/24", machine->address));
	names_add(pool, &node.macs, mac_of(pool, m));
	pairs_add(pool, &node.disk, "serial", "S1");
	return node;
}

void
talos_answer_talconfig(const struct fake_cluster *cluster, const struct subscription *subscription,
                       struct source_answer *answer)
{
	int own = cluster_find_target(cluster, subscription->target.id.text);
	struct talconfig_fact *files = ADD_FACT(answer, struct talconfig_fact);
	struct pool *pool = &files->fact.pool;

	files->version = VERSION;
	files->kubernetes = "v1.33.4";
	files->edit.digest = "edit";
	if (cluster->machines[own].has_block != cluster->machines[own].is_new)
		names_add(pool, &files->edit.diff, "+ a line");
	EACH_MACHINE (m, cluster) {
		if (cluster->machines[m].has_block)
			*list_add(pool, &files->nodes) = block_of(pool, cluster, m);
	}
}

void
talos_answer_config(const struct fake_cluster *cluster, const struct subscription *subscription,
                    struct source_answer *answer)
{
	int own = cluster_find_target(cluster, subscription->target.id.text);
	struct machine_config *config = ADD_FACT(answer, struct machine_config);
	struct pool *pool = &config->fact.pool;

	config->path = "clusterconfig/node.yaml";
	EACH_MACHINE (m, cluster) {
		const struct fake_machine *machine = &cluster->machines[m];

		if (!machine->rendered || !str_eq(machine->name, cluster->machines[own].name))
			continue;

		struct link_config *link = list_add(pool, &config->links);

		config->digest = pool_printf(pool, "config-%d", m);
		config->ours = true;
		config->hostname = pool_str(pool, machine->name);
		config->control_plane = machine->roles & ROLE_CONTROL_PLANE;
		config->kubernetes = "v1.33.4";
		config->install = (struct install_config){ .image = "installer",
			                                   .version = VERSION,
			                                   .schematic = STOCK_SCHEMATIC,
			                                   .reboots = true };
		pairs_add(pool, &config->install.disk, "serial", "S1");
		pairs_add(pool, list_add(pool, &link->selectors), "hardwareAddr", mac_of(pool, m));
		names_add(pool, &link->prefixes, pool_printf(pool, "%s/24", machine->address));
	}
}

/* In a takeover there is one block, which describes either machine. */
void
talos_change_files(struct fake_cluster *cluster, const struct change *change)
{
	bool writes = change->kind == EFFECT_WRITE_BLOCK;

	EACH_MACHINE (m, cluster) {
		struct fake_machine *machine = &cluster->machines[m];

		if (change->kind == EFFECT_RENDER)
			machine->rendered = machine->has_block;
		else if (m == change->machine)
			machine->has_block = writes;
		else if (str_eq(machine->name, cluster->machines[change->machine].name))
			machine->has_block = !writes;
	}
}

const char *
talos_change_machine(struct fake_cluster *cluster, const struct change *change, int m)
{
	struct fake_machine *machine = &cluster->machines[m];

	if (machine->resetting || machine->enabled == (change->kind == EFFECT_APPLY))
		return "the TLS handshake failed";
	if (change->kind == EFFECT_APPLY) {
		/* It reboots into what it has installed. */
		machine->enabled = true;
		machine->wiped = false;
		machine->power_ms = cluster->now_ms;
		cluster_start_unit(cluster, m);
		return NULL;
	}
	if (str_eq(change->detail, "graceful") && !cluster_remove_member(cluster, m))
		return "it cannot leave etcd";
	machine->enabled = machine->started = false;
	machine->resetting = machine->wiped = true;
	cluster_shut_down(cluster, m, RESET_MS);
	return NULL;
}
