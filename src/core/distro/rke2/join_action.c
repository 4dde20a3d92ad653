/* Joins a host: writes RKE2's settings and starts its unit, or registers it with Rancher. */
#include "base/str.h"
#include "core/actions/etcd.h"
#include "core/actions/handover.h"
#include "core/actions/undo.h"
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rancher.h"
#include "core/distro/rke2/rke2.h"
#include "core/gates/gates.h"

static enum action_result
label_late(struct action_context *act)
{
	struct pairs labels = join_late_labels(act->context, act->machine);
	const struct node *node = act->machine->node;

	if (labels.len && !node)
		return action_wait(act, "%s has not registered", act->machine->target.name);
	EACH (label, &labels) {
		if (!str_eq(pairs_get(&node->meta.labels, label->key), label->value))
			return action_send_to(act, EFFECT_LABEL, node, labels);
	}
	return RESULT_DONE;
}

static enum action_result
join_next(struct action_context *act)
{
	const struct host *host = machine_fact(act->context, act->machine, SOURCE_HOST);
	struct effect effect = { .kind = act->context->variant ? EFFECT_REGISTER : EFFECT_JOIN };
	const struct sent_effect *last = action_last_sent(act, effect.kind, act->machine->target.name);
	/* Rancher's agent starts RKE2 only minutes after it has registered. */
	bool accepted = last && (last->outcome == OUTCOME_DONE ||
	                         (last->outcome == OUTCOME_UNKNOWN && effect.kind == EFFECT_REGISTER &&
	                          host->has_rancher_agent));

	/* Once the start is accepted, how the unit fares is for the gates to say. */
	if (accepted || service_is_started(&host->service))
		return last && last->outcome == OUTCOME_PENDING ? action_wait(act, "starting RKE2")
		                                                : label_late(act);
	effect.values = act->context->variant ? rancher_join_flags(act->context, act->machine)
	                                      : join_settings(act->context, act->machine, host);
	return action_send(act, effect, NULL);
}

static void
join_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;
	const struct host *host = machine_fact(act->context, machine, SOURCE_HOST);
	const char *role = machine->target.roles & ROLE_SERVER ? "server" : "agent";
	struct pairs settings = { 0 };

	if (act->context->variant) {
		rancher_describe_join(act, preview);
		settings = rancher_join_flags(act->context, machine);
	} else {
		preview_line(preview, TONE_PLAIN, "Starts rke2-%s %s on %s, with these settings added:", role,
		             str_or(host ? host->version : NULL, "(version unknown)"), machine->target.name);
		settings = host ? join_settings(act->context, machine, host) : settings;
	}
	EACH (setting, &settings)
		preview_line(preview, TONE_DIM, "  %.*s: %s", (int)strcspn(setting->key, "["), setting->key,
		             setting->value);
	preview_votes(act, preview, VOTE_JOINS);
}

const struct action action_join = {
	.name = "join",
	.help = "Write the RKE2 settings on a validated host and start its unit.",
	.does = DOES_JOIN,
	.scope = ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(10),
	.reads = NEEDS(HOST) | NEEDS(NODES),
	.guards = { { &gate_host_identity, GUARD_STRICT },
	            { &gate_node_identity, GUARD_STRICT },
	            { &gate_join_config, GUARD_STRICT },
	            { &gate_version_skew },
	            { &gate_etcd_health, GUARD_MEMBER },
	            { &gate_etcd_snapshot, GUARD_MEMBER } },
	.after = { .service = EXPECT_YES, .node = EXPECT_YES, .member = EXPECT_YES },
	.needs_host = true,
	.upsets_guards = true,
	.undo = &undo_new_machine,
	.next = join_next,
	.describe = join_describe,
	.refuse = join_refusal,
};
