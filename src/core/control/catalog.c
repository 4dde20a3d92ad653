#include "core/catalog.h"

#include "base/str.h"
#include "core/actions/action.h"

const char *const state_names[] = {
	[STATE_UNKNOWN] = "unknown", [STATE_PASS] = "pass", [STATE_WARN] = "warn",
	[STATE_WAIT] = "wait",       [STATE_FAIL] = "fail", [STATE_SKIP] = "skip",
};

const char *const pane_names[] = {
	[PANE_IDENTITY] = "identity", [PANE_SERVICE] = "service", [PANE_ETCD] = "etcd",
	[PANE_STORAGE] = "storage",   [PANE_PODS] = "pods",       [PANE_CLUSTER] = "cluster",
};

const char *const standing_names[] = {
	[STANDING_WATCHING] = "WATCHING", [STANDING_GO] = "GO",
	[STANDING_NO_GO] = "NO-GO",       [STANDING_RUNNING] = "RUNNING",
	[STANDING_PAUSED] = "PAUSED",     [STANDING_HALTED] = "HALTED",
	[STANDING_STOPPED] = "STOP",      [STANDING_ROLLING_BACK] = "ROLLING BACK",
	[STANDING_HELD] = "HELD",         [STANDING_FINISHED] = "FINISHED",
};

static const struct gate *const gates[] = {
	&gate_api_ready,
	&gate_old_vms,
	&gate_flux,
	&gate_host_identity,
	&gate_node_identity,
	&gate_node_parity,
	&gate_version_skew,
	&gate_image_cache,
	&gate_service,
	&gate_join_config,
	&gate_node_ready,
	&gate_daemonsets,
	&gate_etcd_health,
	&gate_etcd_quorum,
	&gate_etcd_snapshot,
	&gate_csi,
	&gate_volumes,
	&gate_pods_healthy,
	&gate_workloads,
	&gate_drain_forecast,
	&gate_server_address,
	&gate_all_nodes,
	&gate_terraform,
	&gate_controllers,
	&gate_probes,
	&gate_rancher,
	&gate_netbox,
	&gate_permissions,
	&gate_dns,
	&gate_canary,
	&gate_storage_redundancy,
};

static_assert(COUNT(gates) + MOST_SITE_GATES < MOST_GATES, "the view has a row for each gate");

static const struct action *const actions[] = {
	&action_power_on,       &action_join,          &action_copy_labels,    &action_cordon,
	&action_cordon_others,  &action_uncordon,      &action_drain,          &action_snapshot,
	&action_move_leader,    &action_remove_member, &action_disable,        &action_power_off,
	&action_delete_node,    &action_enable,        &action_restore_labels, &action_delete_pod,
	&action_out_of_service, &action_command,       &action_stage_images,   &action_pull_images,
	&action_scaffold,       &action_render,        &action_apply,          &action_reset,
	&action_remove_block,   &action_restore_block, &action_run_canary,
};

const struct gate *
gate_at(size_t index)
{
	return index < COUNT(gates) ? gates[index] : NULL;
}

const struct action *
action_at(size_t index)
{
	return index < COUNT(actions) ? actions[index] : NULL;
}

const struct gate *
gate_find(const char *name)
{
	for (size_t i = 0; i < COUNT(gates); i++) {
		if (str_eq(gates[i]->name, name))
			return gates[i];
	}
	return NULL;
}

const struct gate *
window_gate_at(const struct window *window, size_t index)
{
	if (index < COUNT(gates))
		return gates[index];
	return index - COUNT(gates) < window->gates.len ? window->gates.at[index - COUNT(gates)] : NULL;
}

const struct gate *
window_gate_find(const struct window *window, const char *name)
{
	EACH (gate, &window->gates) {
		if (str_eq((*gate)->name, name))
			return *gate;
	}
	return gate_find(name);
}

const struct action *
action_find(const char *name)
{
	for (size_t i = 0; i < COUNT(actions); i++) {
		if (str_eq(actions[i]->name, name))
			return actions[i];
	}
	return NULL;
}

struct catalog_entry
gate_describe(const struct gate *gate)
{
	return (struct catalog_entry){ gate->name, gate->help, gate->timeout_ms, gate->scope & ON_OLD,
		                       gate->scope & ON_NEW };
}

struct catalog_entry
action_describe(const struct action *action)
{
	return (struct catalog_entry){ action->name,
		                       action->help,
		                       action->timeout_ms,
		                       action->scope & ON_OLD,
		                       action->scope & ON_NEW,
		                       action->needs_power,
		                       action->needs_host,
		                       action->needs_host && action->hosts == HOSTS_RKE2,
		                       action->hosts == HOSTS_TALOS };
}
