/* Effects, applied as the API server, vSphere, systemd and etcd would. */
#include "core/facts/labels.h"
#include "tests/unit/sim/cluster.h"

#define SHUTDOWN_MS SECONDS(2)

struct change
change_of(const struct fake_cluster *cluster, const struct effect *effect)
{
	struct change change = { effect->kind, cluster_find_target(cluster, effect->target.id.text) };

	str_set(change.object, "%s", str_or(effect->object, ""));
	str_set(change.uid, "%s", str_or(effect->uid, ""));
	str_set(change.address, "%s", str_or(effect->target.address, ""));
	str_set(change.host_key, "%s", str_or(effect->target.host_key, ""));
	str_set(change.detail, "%s",
	        str_or(effect->line, effect->values.len ? effect->values.at[0].key : ""));
	change.as_worker = pairs_get(&effect->values, "--worker");
	return change;
}

static int
member_with(const struct fake_cluster *cluster, const char *hex)
{
	EACH_MACHINE (m, cluster) {
		if (cluster->machines[m].member_id == strtoull(hex, NULL, 16))
			return m;
	}
	return NOWHERE;
}

static int
node_with(const struct fake_cluster *cluster, const struct change *change)
{
	int m = cluster_node_named(cluster, change->object);
	char uid[24];

	str_set(uid, "node-%d", m == NOWHERE ? 0 : cluster->nodes[m].uid);
	return str_eq(uid, change->uid) ? m : NOWHERE;
}

static bool
is_on_pod(enum effect_kind kind)
{
	return kind >= EFFECT_EVICT && kind <= EFFECT_DELETE_POD;
}

static bool
is_on_power(enum effect_kind kind)
{
	return kind == EFFECT_POWER_ON || kind == EFFECT_SHUTDOWN || kind == EFFECT_POWER_OFF;
}

static bool
is_on_longhorn(enum effect_kind kind)
{
	return kind == EFFECT_EVACUATE || kind == EFFECT_CANCEL_EVACUATION;
}

static bool
is_on_files(enum effect_kind kind)
{
	return kind == EFFECT_WRITE_BLOCK || kind == EFFECT_REMOVE_BLOCK || kind == EFFECT_RESTORE_BLOCK ||
	       kind == EFFECT_RENDER;
}

int
change_subject(const struct fake_cluster *cluster, const struct change *change)
{
	const struct fake_pod *pod = pods_find(cluster, change->uid);

	if (change->kind <= EFFECT_DELETE_NODE)
		return node_with(cluster, change);
	if (is_on_pod(change->kind))
		return pod ? pod->at : NOWHERE;
	if (change->kind == EFFECT_REMOVE_MEMBER || change->kind == EFFECT_MOVE_LEADER)
		return member_with(cluster, change->uid);
	if (change->kind == EFFECT_DELETE_MACHINE)
		return rancher_find(cluster, change->uid);
	if (is_on_longhorn(change->kind))
		return longhorn_find(cluster, change->uid);
	if (change->kind == EFFECT_COMMAND || is_on_files(change->kind))
		return NOWHERE;
	return is_on_power(change->kind) ? change->machine : cluster_at_address(cluster, change->address);
}

static enum outcome
refuse(const char **why, enum outcome outcome, const char *text)
{
	*why = text;
	return outcome;
}

static enum outcome
change_node(struct fake_cluster *cluster, const struct change *change, int m, const char **why)
{
	if (m == NOWHERE)
		return refuse(why, change->kind == EFFECT_DELETE_NODE ? OUTCOME_DONE : OUTCOME_NOT_NOW,
		              "no Node has that name and UID");

	struct fake_node *node = &cluster->nodes[m];
	bool *taint = str_starts(change->detail, TAINT_OUT_OF_SERVICE) ? &node->out_of_service
	              : str_starts(change->detail, TAINT_RETIRING)     ? &node->retiring
	                                                               : &node->tainted;

	if (change->kind == EFFECT_CORDON && node->cordon)
		return refuse(why, OUTCOME_NOT_NOW, "it is cordoned already");
	if (change->kind == EFFECT_CORDON || change->kind == EFFECT_UNCORDON)
		node->cordon = change->kind == EFFECT_CORDON ? CORDONED_BY_PITWALL : UNCORDONED;
	if (change->kind == EFFECT_TAINT || change->kind == EFFECT_UNTAINT)
		*taint = change->kind == EFFECT_TAINT;
	if (change->kind == EFFECT_EXCLUDE || change->kind == EFFECT_INCLUDE)
		node->excluded = change->kind == EFFECT_EXCLUDE;
	node->labelled |= change->kind == EFFECT_LABEL;
	node->deleting |= change->kind == EFFECT_DELETE_NODE;
	return OUTCOME_DONE;
}

static enum outcome
change_pod(struct fake_cluster *cluster, const struct change *change, const char **why)
{
	struct fake_pod *pod = (struct fake_pod *)pods_find(cluster, change->uid);

	if (!pod && change->kind == EFFECT_RELEASE_POD)
		return refuse(why, OUTCOME_NOT_NOW, "not found");
	if (!pod || pod->deleting)
		return refuse(why, OUTCOME_DONE, "it was gone already");
	if (change->kind == EFFECT_RELEASE_POD || change->kind == EFFECT_RESTORE_POD) {
		pod->released = change->kind == EFFECT_RELEASE_POD;
		return OUTCOME_DONE;
	}
	if (pod->app == APP_SOLO && pod->running && pods_ready(cluster, APP_SOLO) - pod->ready < 1)
		return refuse(why, OUTCOME_HELD, "the disruption budget solo needs more healthy pods");
	/* An unready pod spends none of the budget, but may go only while that is met. */
	if (change->kind == EFFECT_EVICT && pod->app == APP_WEB && pod->running &&
	    pods_ready(cluster, APP_WEB) - pod->ready < cluster->web_needs)
		return refuse(why, OUTCOME_HELD, "the disruption budget web needs more healthy pods");
	pods_delete(cluster, pod);
	return OUTCOME_DONE;
}

static enum outcome
change_power(struct fake_cluster *cluster, const struct change *change, int m, const char **why)
{
	struct fake_machine *machine = &cluster->machines[m];

	if (machine->faults & FAULT_POWER_API)
		return refuse(why, OUTCOME_NOT_NOW, "vCenter does not answer");
	if (change->kind != EFFECT_SHUTDOWN)
		cluster_power(cluster, m, change->kind == EFFECT_POWER_ON);
	else if (machine->on && !cluster_is_up(cluster, m))
		return refuse(why, OUTCOME_FAILED, "VMware Tools is not running");
	else if (machine->on && !machine->shutdown_ms && !(machine->faults & FAULT_DEAF))
		cluster_shut_down(cluster, m, SHUTDOWN_MS);
	return OUTCOME_DONE;
}

static enum outcome
change_etcd(struct fake_cluster *cluster, const struct change *change, int host, int m, const char **why)
{
	if (!cluster_etcd_runs(cluster, host) || !cluster_has_quorum(cluster))
		return refuse(why, OUTCOME_NOT_NOW, "etcdserver: no leader");
	if (change->kind == EFFECT_REMOVE_MEMBER)
		return m == NOWHERE || cluster_remove_member(cluster, m)
		               ? OUTCOME_DONE
		               : refuse(why, OUTCOME_NOT_NOW, "etcdserver: unhealthy cluster");
	if (cluster->leader != host)
		return refuse(why, OUTCOME_NOT_NOW, "etcdserver: not leader");
	if (m == NOWHERE || !cluster->machines[m].voting)
		return refuse(why, OUTCOME_FAILED, "etcdserver: bad leader transferee");
	cluster->leader = m;
	return OUTCOME_DONE;
}

static enum outcome
change_over_ssh(struct fake_cluster *cluster, const struct change *change, int m, const char **why)
{
	int host = cluster_at_address(cluster, change->address);

	if (host == NOWHERE || cluster->machines[host].faults & FAULT_SSH)
		return refuse(why, OUTCOME_NOT_NOW, "connection refused");
	/* Of the calls to Talos, only a reset first asks who answers. */
	if ((!cluster->talos || change->kind == EFFECT_RESET) && *change->host_key &&
	    !str_eq(change->host_key, cluster_host_key(cluster, host).text))
		return refuse(why, OUTCOME_FAILED, "the host key has changed");

	struct fake_machine *machine = &cluster->machines[host];

	switch (change->kind) {
	case EFFECT_JOIN:
	case EFFECT_ENABLE:
		machine->enabled = true;
		cluster_start_unit(cluster, host);
		return OUTCOME_DONE;
	case EFFECT_REGISTER:
		rancher_register(cluster, host, change->as_worker);
		return OUTCOME_DONE;
	case EFFECT_RESTART:
		machine->started = false;
		cluster_start_unit(cluster, host);
		return OUTCOME_DONE;
	case EFFECT_REBOOT:
		if (!cluster->talos && machine->boots != strtol(strrchr(change->uid, '-') + 1, NULL, 10))
			return refuse(why, OUTCOME_FAILED, "it has rebooted since its Node was read");
		if (!machine->shutdown_ms && !(machine->faults & FAULT_DEAF))
			cluster_reboot(cluster, host);
		return OUTCOME_DONE;
	case EFFECT_DISABLE:
		machine->enabled = machine->started = false;
		return OUTCOME_DONE;
	case EFFECT_MOVE_LEADER:
	case EFFECT_REMOVE_MEMBER:
		return change_etcd(cluster, change, host, m, why);
	case EFFECT_APPLY:
	case EFFECT_RESET:
		*why = talos_change_machine(cluster, change, host);
		return *why ? OUTCOME_FAILED : OUTCOME_DONE;
	case EFFECT_SNAPSHOT:
		*why = "/snapshots/latest";
		return OUTCOME_DONE;
	default:
		return refuse(why, OUTCOME_FAILED, "the simulator has no such effect");
	}
}

bool
cluster_switch_is_set(const struct fake_cluster *cluster, const char *name)
{
	for (size_t i = 0; i < COUNT(cluster->switches); i++) {
		if (str_eq(cluster->switches[i], name))
			return true;
	}
	return false;
}

/* The site's tools are "set NAME", "clear NAME" and "true"; any other line fails. */
static enum outcome
run_command(struct fake_cluster *cluster, const char *line, const char **why)
{
	bool sets = str_starts(line, "set ");

	if (!sets && !str_starts(line, "clear "))
		return str_eq(line, "true") ? OUTCOME_DONE : refuse(why, OUTCOME_FAILED, "exit status 1");

	const char *name = strchr(line, ' ') + 1;

	for (size_t i = 0; i < COUNT(cluster->switches) && sets != cluster_switch_is_set(cluster, name);
	     i++) {
		if (str_eq(cluster->switches[i], sets ? "" : name))
			str_set(cluster->switches[i], "%s", sets ? name : "");
	}
	return OUTCOME_DONE;
}

static void
note_applied(struct fake_cluster *cluster, const struct change *change, int m)
{
	struct applied applied = { .kind = change->kind, .rolls_back = change->rolls_back };
	const char *name = effect_names[change->kind];

	if (change->kind == EFFECT_COMMAND)
		str_set(applied.text, "%s", change->detail);
	else if (is_on_pod(change->kind))
		str_set(applied.text, "%s %s", name, strchr(change->object, '/') + 1);
	else if (change->kind == EFFECT_SNAPSHOT || change->kind == EFFECT_RENDER)
		str_set(applied.text, "%s", name);
	else
		str_set(applied.text, "%s %s",
		        str_starts(change->detail, TAINT_OUT_OF_SERVICE) && change->kind == EFFECT_TAINT
		                ? "out-of-service"
		                : name,
		        m == NOWHERE ? change->object : cluster->machines[m].label);
	str_set(applied.uid, "%s",
	        change->kind == EFFECT_SNAPSHOT || change->kind == EFFECT_COMMAND ? change->object
	                                                                          : change->uid);
	if (cluster->applied_count < COUNT(cluster->applied))
		cluster->applied[cluster->applied_count++] = applied;
}

enum outcome
change_apply(struct fake_cluster *cluster, const struct change *change, const char **why)
{
	int m = change_subject(cluster, change);
	enum outcome outcome = OUTCOME_DONE;

	*why = NULL;
	if (change->kind <= EFFECT_DELETE_POD && !cluster_api_answers(cluster))
		outcome = refuse(why, OUTCOME_NOT_NOW, "the API server does not answer");
	else if (change->kind <= EFFECT_DELETE_NODE)
		outcome = change_node(cluster, change, m, why);
	else if (is_on_pod(change->kind))
		outcome = change_pod(cluster, change, why);
	else if (is_on_power(change->kind))
		outcome = change_power(cluster, change, m, why);
	else if (change->kind == EFFECT_DELETE_MACHINE)
		rancher_delete(cluster, m);
	else if (is_on_longhorn(change->kind))
		outcome = longhorn_patch(cluster, change, m, why);
	else if (is_on_files(change->kind))
		talos_change_files(cluster, change);
	else if (change->kind == EFFECT_COMMAND)
		outcome = run_command(cluster, change->detail, why);
	else
		outcome = change_over_ssh(cluster, change, m, why);
	if (outcome == OUTCOME_DONE)
		note_applied(cluster, change, m);
	return outcome;
}
