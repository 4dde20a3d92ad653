/* Wipes a Talos machine, and takes it out of etcd. */
#include "base/str.h"
#include "core/actions/actions.h"
#include "core/actions/etcd.h"
#include "core/actions/handover.h"
#include "core/actions/occupancy.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/gates/gates.h"

/* The power may be seen off before the members are read again, after a graceful reset has left them. */
#define LEAVE_MS MINUTES(2)
/* A reset stops the API shortly before it cuts the power. Its own drain may take five minutes first. */
#define WIPE_MS MINUTES(2)
#define RESET_MS MINUTES(10)
/* After this long without an answer, a rollback gives up wiping a machine. */
#define TALOS_SILENCE_MS SECONDS(30)

/* A graceful reset that cannot leave etcd gives up, and reboots the node unwiped. */
static bool
leaves_gracefully(const struct action_context *act)
{
	const struct member_status *status = etcd_member_of(&act->context->etcd, act->machine);

	if (act->machine->target.roles & ROLE_ETCD)
		return status && status->healthy && !status->member->learner;
	return machine_is_ready(act->machine);
}

/* Returns the latest reset. A new machine is installed afresh in each try, but an old one stays wiped. */
static const struct sent_effect *
reset_sent(const struct context *context, const struct machine *machine)
{
	const struct progress *progress = context->progress;
	size_t first = machine->side == SIDE_OLD ? 0 : progress->sent_before;

	for (size_t i = progress->sent_effects.len; i-- > first;) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->kind == EFFECT_RESET && sent->machine_state == machine->state &&
		    sent->outcome != OUTCOME_NOT_NOW && sent->outcome != OUTCOME_FAILED)
			return sent;
	}
	return NULL;
}

/* A reset was sent to the machine, which is still on and shows no sign of finishing it. */
static bool
reset_has_stalled(const struct context *context, const struct machine *machine)
{
	const struct sent_effect *sent = reset_sent(context, machine);
	const struct feed *feed = machine_feed(context, machine, SOURCE_HOST);
	const struct host *host = talos_host(context, machine);

	if (!sent || machine_power(context, machine) != ANSWER_YES || feed->state == FEED_LOADING)
		return false;
	if (!host)
		return context->now_ms >= MAX(sent->sent_ms, feed->proven_ms) + WIPE_MS;
	if (str_eq(host->talos->stage, "resetting"))
		return feed->seen_ms >= sent->sent_ms + RESET_MS;
	/* It took the request, gave up, and has rebooted unwiped. */
	return !host->talos->maintenance && sent->outcome == OUTCOME_DONE &&
	       feed->seen_ms >= sent->sent_ms + WIPE_MS;
}

/* A configured Talos machine would join again at its next boot, so it is wiped if it can be reached. */
bool
talos_can_reset(const struct context *context, const struct machine *machine)
{
	const struct feed *feed = machine_feed(context, machine, SOURCE_HOST);
	const struct host *host = feed_one(feed);
	/* A read that is slow, or one that was missed, must not cost it the wipe. */
	bool answers = feed->state == FEED_LOADING ||
	               (host && host->talos && !host->talos->maintenance && feed->state != FEED_IMPOSTOR &&
	                context->now_ms < feed->proven_ms + TALOS_SILENCE_MS);

	if (machine->state->expect.service == EXPECT_NO || reset_has_stalled(context, machine))
		return false;
	/* A reset is lost during an install, and an install that is stuck would never end. */
	if (!machine->state->landed[EFFECT_RESET] && machine->state->expect.service == EXPECT_EITHER &&
	    host && host->talos && talos_is_installing(host->talos))
		return false;
	return machine->state->landed[EFFECT_RESET] ||
	       (answers && machine_power(context, machine) != ANSWER_NO);
}

/* The machine is off. Unless it left etcd by itself, its member is still there. */
static enum action_result
clear_member(struct action_context *act, const struct sent_effect *sent)
{
	/* A power cut at that moment would look the same, and only a boot could tell the two apart. */
	if (sent->outcome == OUTCOME_UNKNOWN)
		act->note = "the reset got no reply, so only its power-off suggests that it is wiped";
	if (!(act->machine->target.roles & ROLE_ETCD))
		return RESULT_DONE;
	if (!act->context->etcd.quorum)
		return action_wait(act, "etcd's quorum is not proven");
	if (sent->basis && act->context->now_ms < sent->sent_ms + LEAVE_MS &&
	    etcd_member_of(&act->context->etcd, act->machine))
		return action_wait(act, "waiting for etcd to show that %s has left",
		                   act->machine->target.name);
	EACH (status, &act->context->etcd.members) {
		if (status->report && status->machine &&
		    status != etcd_member_of(&act->context->etcd, act->machine))
			act->seen_ms = MIN(act->seen_ms,
			                   machine_feed(act->context, status->machine, SOURCE_ETCD)->seen_ms);
	}
	return action_remove_member.next(act);
}

static bool
is_resetting(const struct sent_effect *sent, const struct host *host)
{
	return sent && (sent->outcome == OUTCOME_DONE || !host || str_eq(host->talos->stage, "resetting"));
}

/* The machine is wiped, and has been started again since. */
static bool
has_booted_wiped(const struct sent_effect *sent, const struct host *host)
{
	return sent && host && host->talos->maintenance;
}

static enum action_result
await_answer(struct action_context *act)
{
	const char *name = act->machine->target.name;

	if (act->run->rolls_back && act->context->now_ms >= act->run->started_ms + TALOS_SILENCE_MS)
		return action_fail(act, "%s does not answer; roll back again to power it off instead", name);
	return action_wait(act, "%s does not answer as a configured node", name);
}

/* Whether the reset can be graceful depends on the machine's member, so that is read first. */
static enum action_result
send_reset(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const char *grace = leaves_gracefully(act) ? "graceful" : NULL;
	struct effect effect = { .kind = EFFECT_RESET };

	if (machine->target.roles & ROLE_ETCD && machine->state->expect.member != EXPECT_NO &&
	    machine_feed(act->context, machine, SOURCE_ETCD)->state == FEED_LOADING)
		return action_wait(act, "reading etcd on %s", machine->target.name);
	pairs_add(act->context->pool, &effect.values, "graceful", grace);
	return talos_send(act, effect, grace);
}

static enum action_result
reset_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct host *host = talos_host(act->context, machine);
	const struct sent_effect *sent = reset_sent(act->context, act->machine);
	const char *name = machine->target.name;
	bool attested = act->run->consents & CONSENT_ATTEST && !host;

	if (attested || machine_power(act->context, machine) == ANSWER_NO)
		return sent ? clear_member(act, sent)
		            : action_fail(act, "%s is off, and cannot be reset", name);
	if (sent && !host && machine_by_hand(act->context, machine))
		return action_ask(act, CONSENT_ATTEST, "%s has powered itself off", name);
	if (act->run->rolls_back && reset_has_stalled(act->context, machine))
		return action_fail(
			act, "%s is still on, long after its reset; roll back again to power it off", name);
	if (has_booted_wiped(sent, host) && !machine_by_hand(act->context, machine))
		return action_send(act, (struct effect){ .kind = EFFECT_POWER_OFF }, NULL);
	if (is_resetting(sent, host))
		return action_wait(act, "%s is %s, and has yet to power off", name,
		                   host ? host->talos->stage : "silent");
	return host && !host->talos->maintenance ? send_reset(act) : await_answer(act);
}

/* Talos drains too, but wipes the disk whether or not that worked. */
static const char *
reset_refuse(const struct action_context *act)
{
	const struct machine *twin = machine_taken_over(act->context, act->machine);
	const struct host *host = talos_host(act->context, act->machine);

	/* A reset goes to an address, and both machines hold the cluster's certificates. */
	if (twin && machine_power(act->context, twin) != ANSWER_NO && !reset_sent(act->context, act->machine))
		return "the old machine has the same identity and is not confirmed off";
	if (machine_awaits_join(act->machine))
		return "no config has been applied to it";
	if (machine_power(act->context, act->machine) == ANSWER_NO && !reset_sent(act->context, act->machine))
		return "it is off";
	/* Talos 1.13 agrees to a reset while it installs, and then drops it. */
	if (host && talos_is_installing(host->talos) && !reset_sent(act->context, act->machine))
		return "it has yet to boot from its disk";
	if (act->run->call.fences || reset_sent(act->context, act->machine))
		return NULL;

	const char *occupied = machine_occupied(act);

	return occupied ? occupied : machine_lacks_successor(act);
}

/* A reset wipes the whole of each disk that holds one of these. All but the first two are from Talos 1.14. */
static bool
is_wiped(const struct talos_host *host, const char *disk)
{
	static const char *ids[] = { "STATE", "EPHEMERAL", "ETCD", "KUBELET", "CRI", "LOG" };

	EACH (volume, &host->volumes) {
		if (str_eq(volume->disk, disk) && names_has(&(struct names){ ids, COUNT(ids) }, volume->id))
			return true;
	}
	return str_eq(disk, host->system_disk);
}

/* Talos names a user, raw or existing volume with a prefix, and an entry of machine.disks after its device.
 */
static bool
holds_user_data(const struct talos_volume *volume)
{
	return str_starts(volume->id, "u-") || str_starts(volume->id, "r-") || str_starts(volume->id, "e-") ||
	       str_starts(volume->id, "/dev/");
}

/* Returns what a reset destroys, as a map from a device or a volume to its description. */
static struct pairs
list_wiped(struct pool *pool, const struct talos_host *host)
{
	struct pairs wiped = { 0 };

	EACH (disk, &host->disks) {
		if (is_wiped(host, disk->path))
			pairs_add(pool, &wiped, disk->path, talos_disk_text(pool, disk));
	}
	EACH (volume, &host->volumes) {
		if (volume->disk && is_wiped(host, volume->disk) && !pairs_get(&wiped, volume->disk))
			pairs_add(pool, &wiped, volume->disk, volume->disk);
		if (holds_user_data(volume) && (volume->is_directory || is_wiped(host, volume->disk)))
			pairs_add(pool, &wiped, volume->id,
			          pool_printf(pool, "user volume %s on %s", volume->id,
			                      str_or(volume->disk, "EPHEMERAL")));
	}
	return wiped;
}

static void
describe_disks(struct preview *preview, const struct talos_host *host)
{
	preview->listed = list_wiped(preview->pool, host);
	EACH (wiped, &preview->listed) {
		preview_line(preview, TONE_BAD, "Wipes %s.", wiped->value);
		preview->pinned = pool_printf(preview->pool, "%s %s", preview->pinned, wiped->key);
	}
	EACH (disk, &host->disks) {
		if (is_wiped(host, disk->path))
			continue;
		if (host->volumes.len)
			preview_line(preview, TONE_DIM, "Keeps %s.", talos_disk_text(preview->pool, disk));
		else
			preview_line(preview, TONE_BAD,
			             "Wipes %s too, if EPHEMERAL is there: its volumes cannot be read.",
			             talos_disk_text(preview->pool, disk));
	}
}

static void
reset_describe(const struct action_context *act, struct preview *preview)
{
	const struct host *host = talos_host(act->context, act->machine);

	preview->pinned = host ? host->host_key : NULL;
	preview_line(preview, TONE_PLAIN, "Resets %s alone%s, and leaves it powered off.",
	             act->machine->target.name,
	             !etcd_member_of(&act->context->etcd, act->machine) ? ""
	             : leaves_gracefully(act)                           ? ", which leaves etcd by itself"
	                                                                : ", then removes its member");
	if (host && host->talos->system_disk)
		describe_disks(preview, host->talos);
	else
		preview_line(preview, TONE_BAD, "Wipes its system disk, and any other that holds EPHEMERAL.");
	preview_votes(act, preview, VOTE_REMOVED);
	preview_line(preview, TONE_COMMAND, "talosctl -n %s reset --graceful=%s",
	             str_or(act->machine->target.address, "?"), leaves_gracefully(act) ? "true" : "false");
}

static bool
reset_no_return(const struct context *context, const struct machine *machine)
{
	return machine->side == SIDE_OLD && machine->state->expect.service == EXPECT_YES;
}

const struct action action_reset = {
	.name = "reset",
	.help = "Wipe one drained Talos node's system disks, take it out of etcd and power it off.",
	.does = DOES_WIPE,
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(15),
	.reads = NEEDS(POWER),
	.guards = { { &gate_etcd_removal, GUARD_STRICT },
	            { &gate_host_identity, GUARD_STRICT },
	            { &gate_node_identity },
	            { &gate_volumes },
	            { &gate_storage_redundancy },
	            { &gate_node_ready, GUARD_NEW },
	            { &gate_etcd_snapshot, GUARD_MEMBER } },
	.after = { .power = EXPECT_NO, .service = EXPECT_NO, .member = EXPECT_NO },
	.needs_power = true,
	.needs_host = true,
	.asks_in_rollback = true,
	.upsets_guards = true,
	.no_undo = "The disk is wiped.",
	.next = reset_next,
	.describe = reset_describe,
	.refuse = reset_refuse,
	.no_return = reset_no_return,
};
