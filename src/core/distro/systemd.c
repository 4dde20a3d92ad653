#include "core/distro/systemd.h"

#include "base/str.h"
#include "core/actions/actions.h"
#include "core/actions/etcd.h"
#include "core/actions/occupancy.h"
#include "core/actions/undo.h"
#include "core/gates/gates.h"

bool
systemd_is_running(const struct host *host)
{
	return str_eq(host->service.state, "active");
}

void
systemd_subscribe(const struct context *context, const struct machine *machine, struct subscriber *subscriber)
{
	/* Otherwise, in a takeover, the other machine would answer. */
	if (machine_may_be_on(context, machine))
		subscribe_target(subscriber, SOURCE_HOST, &machine->target);
	if (machine->target.address && (machine->side == SIDE_NEW || context->replacement->takeover))
		subscribe(subscriber, SOURCE_ADDRESS, machine->target.address);
}

/* A server's containers outlive its unit, and Rancher's agent would start the unit again. */
static bool
is_at_rest(const struct host *host)
{
	return !host->service.enabled &&
	       (!host->service.state || str_eq(host->service.state, "inactive") ||
	        str_eq(host->service.state, "failed")) &&
	       !host->runs_rancher_agent && !host->has_server_pods;
}

static enum action_result
disable_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct feed *feed = machine_feed(act->context, machine, SOURCE_HOST);
	const struct host *host = machine_fact(act->context, machine, SOURCE_HOST);
	const struct sent_effect *last = action_last_sent(act, EFFECT_DISABLE, machine->target.name);

	if (sent_ended(last, OUTCOME_DONE) || machine_power(act->context, machine) == ANSWER_NO)
		return RESULT_DONE;
	if (feed->seen_ms < act->since_ms)
		return action_wait(act, "reading %s", machine->target.name);
	if (host && is_at_rest(host))
		return RESULT_DONE;
	if (host)
		return action_send(act, (struct effect){ .kind = EFFECT_DISABLE }, NULL);
	/* Its power is cut next, which is all that can be done for a host out of reach. */
	if (act->run->call.fences || machine_is_dead(machine) ||
	    (act->run->rolls_back && feed->state == FEED_IMPOSTOR))
		return RESULT_DONE;
	return action_wait(act, "cannot reach %s: %s", machine->target.name, feed->error);
}

static void
disable_describe(const struct action_context *act, struct preview *preview)
{
	const struct host *host = machine_fact(act->context, act->machine, SOURCE_HOST);

	preview_line(preview, TONE_PLAIN, "Stops %s on %s, and keeps it from starting at boot.",
	             act->context->distro->title, act->machine->target.name);
	if (host && host->runs_rancher_agent)
		preview_line(preview, TONE_PLAIN, "Does the same to rancher-system-agent.");
	if (act->machine->target.roles & ROLE_SERVER &&
	    !(host && names_has(&host->missing_programs, "rke2-killall.sh")))
		preview_line(preview, TONE_WARN, "Kills its containers, with its API server and its etcd.");
	else
		preview_line(preview, TONE_DIM, "Its containers run on until it is powered off.");
	preview_votes(act, preview, VOTE_SILENCED);
}

static const struct undo undo_disable = { .in[UNDO_OLD_SERVICE] = undo_enable_old };

const struct action action_disable = {
	.name = "disable",
	.help = "Stop an empty node's RKE2 unit, now and at boot.",
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(3),
	.guards = { { &gate_etcd_quorum, GUARD_MEMBER }, { &gate_host_identity } },
	.after = { .service = EXPECT_NO },
	.needs_host = true,
	.undo = &undo_disable,
	.next = disable_next,
	.describe = disable_describe,
	.refuse = occupancy_refusal,
};

const struct removal_step systemd_removal[] = {
	{ &action_cordon, IS_DRAINABLE },
	{ &action_delete_pod, IS_DRAINABLE | HAS_STUCK_POD },
	{ &action_drain, IS_DRAINABLE },
	/* A member may vote though its kubelet is gone. It is removed, by name, before its power is cut. */
	{ &action_move_leader, IS_VOTER },
	{ &action_remove_member, IS_VOTER, .may_fence = true },
	{ &action_disable, IS_ENABLED, .may_fence = true },
	{ &action_power_off, IS_ON, .may_fence = true },
	/* A learner that was still running would only add itself again. */
	{ &action_remove_member, IS_MEMBER, .unless = IS_VOTER },
	{ &action_out_of_service, IS_FENCED },
	{ &action_delete_node, IS_JOINED },
	{ 0 },
};
