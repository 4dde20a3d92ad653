/* RKE2's unit on a host: joining, and starting or stopping it for good. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/cluster/machine.h"
#include "core/cluster/no_return.h"
#include "core/distro/rke2/join.h"

/* A kubelet that is up has registered by then, if it ever will. */
#define REGISTER_MS SECONDS(15)

static bool
is_started(const struct host *host)
{
	return host->service.enabled &&
	       (str_eq(host->service.state, "active") || str_eq(host->service.state, "activating"));
}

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
	struct effect effect = { .kind = join_is_by_rancher(act->context) ? EFFECT_REGISTER : EFFECT_JOIN };
	const struct sent_effect *last = action_last_sent(act, effect.kind, act->machine->target.name);
	/* Rancher's agent starts RKE2 only minutes after it has registered. */
	bool accepted = last && (last->outcome == OUTCOME_DONE ||
	                         (last->outcome == OUTCOME_UNKNOWN && effect.kind == EFFECT_REGISTER &&
	                          host->has_rancher_agent));

	/* Once the start is accepted, how the unit fares is for the gates to say. */
	if (accepted || is_started(host))
		return last && last->outcome == OUTCOME_PENDING ? action_wait(act, "starting RKE2")
		                                                : label_late(act);
	effect.values = join_is_by_rancher(act->context) ? join_flags(act->context, act->machine)
	                                                 : join_settings(act->context, act->machine, host);
	return action_send(act, effect, NULL);
}

static const char *
join_refuse(const struct action_context *act)
{
	const struct context *context = act->context;

	if (act->machine->state->expect.power != EXPECT_YES)
		return "it has not been powered on by this window";
	if (context->replacement->takeover && context->old->state->expect.node != EXPECT_NO)
		return "the old machine's Node must be deleted first";
	return NULL;
}

static void
join_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;
	const struct host *host = machine_fact(act->context, machine, SOURCE_HOST);
	const char *role = machine->target.roles & ROLE_SERVER ? "server" : "agent";
	struct pairs settings = { 0 };

	if (join_is_by_rancher(act->context)) {
		preview_line(preview, TONE_PLAIN,
		             "Runs Rancher's registration command on %s; Rancher picks the version.",
		             machine->target.name);
		settings = join_flags(act->context, machine);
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
	.on_talos = &action_apply,
	.upsets_guards = true,
	.admits = true,
	.next = join_next,
	.describe = join_describe,
	.refuse = join_refuse,
};

/*
 * A kubelet registers only as it starts, so one that outlived its Node stays out. Only this window's own
 * deletion is undone: someone else's may have taken an etcd member with it.
 */
static bool
has_outlived_its_node(const struct action_context *act, const struct host *host)
{
	const struct machine *machine = act->machine;
	const struct feed *feed = store_feed(act->context->store, SOURCE_HOST, machine->target.id);

	return host && !machine->node && !machine->namesake && machine->state->expect.node != EXPECT_YES &&
	       (host->talos ? str_eq(host->talos->stage, "running")
	                    : str_eq(host->service.state, "active")) &&
	       MIN(feed->seen_ms, act->seen_ms) >= act->since_ms + REGISTER_MS;
}

static enum action_result
enable_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct host *host = machine_fact(act->context, machine, SOURCE_HOST);
	const struct node *node = machine->node;

	if (host && store_feed(act->context->store, SOURCE_HOST, machine->target.id)->seen_ms < act->since_ms)
		return action_wait(act, "reading %s", machine->target.name);
	if (host && host->version && !is_started(host))
		return action_send(act, (struct effect){ .kind = EFFECT_ENABLE }, NULL);
	if (has_outlived_its_node(act, host))
		return action_send(act, (struct effect){ .kind = EFFECT_RESTART }, NULL);
	if (!node || node->meta.deleting)
		return action_wait(act, "%s has not registered", machine->target.name);
	if (!machine_is_ready(machine) || machine_shows_ended_boot(act->context, machine))
		return action_wait(act, "%s is not Ready yet", machine->target.name);
	if (!host && machine->state->expect.service != EXPECT_YES)
		return action_wait(act, "%s does not answer over SSH", machine->target.name);
	return RESULT_DONE;
}

static const char *
enable_refuse(const struct action_context *act)
{
	const struct machine *machine = act->machine;
	const char *gone = no_return_reason(act->context, machine);

	if (gone)
		return gone;
	return machine->namesake && machine->state->expect.node == EXPECT_NO &&
	                       act->context->replacement->takeover
	               ? "another machine holds its name"
	               : NULL;
}

static void
enable_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN,
	             machine_is_talos(act->machine)
	                     ? "Waits until %s is Ready."
	                     : "Starts RKE2 on %s again, now and at boot, and waits until it is Ready.",
	             act->machine->target.name);
	if (act->machine->state->expect.node != EXPECT_YES)
		preview_line(preview, TONE_DIM, "If its kubelet runs without a Node, that is restarted.");
	preview_votes(act, preview, VOTE_RETURNS);
}

const struct action action_enable = {
	.name = "enable",
	.help = "Start an old node's RKE2 unit again, and wait until it is Ready.",
	.scope = ON_OLD,
	.timeout_ms = MINUTES(10),
	.reads = NEEDS(NODES),
	.after = { .service = EXPECT_YES, .node = EXPECT_YES, .member = EXPECT_YES },
	.next = enable_next,
	.describe = enable_describe,
	.refuse = enable_refuse,
};

static enum action_result
disable_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct feed *feed = store_feed(act->context->store, SOURCE_HOST, machine->target.id);
	const struct host *host = machine_fact(act->context, machine, SOURCE_HOST);
	const struct sent_effect *last = action_last_sent(act, EFFECT_DISABLE, machine->target.name);

	if ((last && last->outcome == OUTCOME_DONE) || machine_power(act->context, machine) == ANSWER_NO)
		return RESULT_DONE;
	if (feed->seen_ms < act->since_ms)
		return action_wait(act, "reading %s", machine->target.name);
	if (host && !host->service.enabled &&
	    (!host->service.state || str_eq(host->service.state, "inactive")))
		return RESULT_DONE;
	if (host)
		return action_send(act, (struct effect){ .kind = EFFECT_DISABLE }, NULL);
	/* Its power is cut next, which is all that can be done for a host out of reach. */
	if (act->run->call.fences || machine_is_dead(machine) ||
	    (act->run->rolls_back && feed->state == FEED_IMPOSTOR))
		return RESULT_DONE;
	return action_wait(act, "cannot reach %s: %s", machine->target.name, feed->error);
}

static const char *
disable_refuse(const struct action_context *act)
{
	return act->run->call.fences ? NULL : machine_occupied(act);
}

static void
disable_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN, "Stops RKE2 on %s, and keeps it from starting at boot.",
	             act->machine->target.name);
	preview_line(preview, TONE_DIM, "Its containers run on until it is powered off.");
	if (etcd_member_of(&act->context->etcd, act->machine))
		preview_line(preview, TONE_WARN, "Once its etcd member stops, nothing starts it again.");
	preview_votes(act, preview, VOTE_SILENCED);
}

const struct action action_disable = {
	.name = "disable",
	.help = "Stop an empty node's RKE2 unit, now and at boot.",
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(3),
	.guards = { { &gate_etcd_quorum, GUARD_MEMBER }, { &gate_host_identity } },
	.after = { .service = EXPECT_NO },
	.needs_host = true,
	.next = disable_next,
	.describe = disable_describe,
	.refuse = disable_refuse,
};
