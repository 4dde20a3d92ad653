/* A Talos machine's two one-way changes: installing it, and wiping it. */
#include "base/str.h"
#include "core/actions/actions.h"
#include "core/actions/etcd.h"
#include "core/actions/occupancy.h"
#include "core/actions/undo.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/gates/gates.h"

/* The power may be seen off before the members are read again, after a graceful reset has left them. */
#define LEAVE_MS MINUTES(2)
/* A reset stops the API shortly before it cuts the power. Before that, its own drain may take five minutes.
 */
#define WIPE_MS MINUTES(2)
#define RESET_MS MINUTES(10)
/* After this long without an answer, a rollback gives up wiping a machine. */
#define TALOS_SILENCE_MS SECONDS(30)

/* Only a read of the machine itself can show that a lost request never arrived. */
static enum action_result
send_to_machine(struct action_context *act, struct effect effect, const char *basis)
{
	act->seen_ms = MIN(act->seen_ms, machine_feed(act->context, act->machine, SOURCE_HOST)->seen_ms);
	return action_send(act, effect, basis);
}

/* The window neither pins its certificate nor does without, so a person must confirm the one that is seen. */
static bool
talos_lacks_fingerprint(const struct machine *machine)
{
	return !machine->target.spec->talos.fingerprint && !machine->target.spec->talos.unpinned;
}

/* The fingerprint that a person is to confirm, or NULL. */
static const char *
shown_fingerprint(const struct talos_setup *setup)
{
	return talos_lacks_fingerprint(setup->machine) && setup->host ? setup->host->talos->fingerprint
	                                                              : NULL;
}

/* The confirmation of an apply pins the config, the machine, and the fingerprint that it showed, if any. */
struct apply_pin {
	const char *digest, *host_key, *fingerprint;
};

/* The pin is stored as "DIGEST HOST-KEY FINGERPRINT", with "-" for no fingerprint. A host key has spaces. */
static const char *
apply_pin_write(struct pool *pool, struct apply_pin pin)
{
	return pin.digest
	               ? pool_printf(pool, "%s %s %s", pin.digest, pin.host_key, str_or(pin.fingerprint, "-"))
	               : NULL;
}

static struct apply_pin
apply_pin_read(struct pool *pool, const char *text)
{
	char *host_key = pool_str(pool, text);
	const char *digest = strsep(&host_key, " ");
	char *fingerprint = host_key ? strrchr(host_key, ' ') : NULL;

	if (!fingerprint)
		return (struct apply_pin){ 0 };
	*fingerprint++ = '\0';
	return (struct apply_pin){ digest, host_key, str_eq(fingerprint, "-") ? NULL : fingerprint };
}

static bool
apply_pin_equals(struct apply_pin a, struct apply_pin b)
{
	return str_eq(a.digest, b.digest) && str_eq(a.host_key, b.host_key) &&
	       str_eq(str_or(a.fingerprint, ""), str_or(b.fingerprint, ""));
}

/* The pin has no digest while the machine or its config cannot be read. */
static struct apply_pin
apply_pin_of(const struct talos_setup *setup)
{
	if (!setup->host || !setup->files)
		return (struct apply_pin){ 0 };
	return (struct apply_pin){ setup->files->rendered.digest, setup->host->host_key,
		                   shown_fingerprint(setup) };
}

static enum action_result
apply_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct sent_effect *last = action_last_sent(act, EFFECT_APPLY, machine->target.name);
	struct talos_setup setup = talos_setup(act->context, machine);
	const struct talos_host *talos = setup.host ? setup.host->talos : NULL;
	struct apply_pin now = apply_pin_of(&setup),
			 pinned = apply_pin_read(act->context->pool, act->run->pinned);
	struct effect effect = { .kind = EFFECT_APPLY };

	if (talos && !talos->maintenance)
		return RESULT_DONE;
	if (last && last->outcome == OUTCOME_FAILED)
		return send_to_machine(act, effect, NULL);
	if ((last && last->outcome == OUTCOME_DONE) || !talos || !str_eq(talos->stage, "maintenance"))
		return action_wait(act, "%s %s at %s", machine->target.name,
		                   last ? "is installing, and has yet to answer" : "does not answer",
		                   last ? machine->target.address : talos_maintenance_address(machine));
	if (!now.digest)
		return action_wait(act, "its config cannot be read");
	if (talos_lacks_fingerprint(machine) &&
	    !(act->run->consents & CONSENT_FINGERPRINT && str_eq(pinned.fingerprint, talos->fingerprint)))
		return action_fail(act, "its certificate has the fingerprint %s, which nobody has confirmed",
		                   str_or(talos->fingerprint, "(unreadable)"));
	/* Once one may have arrived the guards are not asked again, so only that same config may follow. */
	if (last && machine->state->expect.service != EXPECT_NO
	            ? !str_eq(last->uid, setup.files->rendered.digest)
	            : !apply_pin_equals(now, pinned))
		return action_fail(act, "the machine or its config has changed since it was confirmed");
	effect.uid = setup.files->rendered.digest;
	pairs_add(act->context->pool, &effect.values, "maintenance", talos_maintenance_address(machine));

	const char *fingerprint = str_or(machine->target.spec->talos.fingerprint, shown_fingerprint(&setup));

	pairs_add(act->context->pool, &effect.values, "fingerprint", fingerprint);
	return send_to_machine(act, effect, fingerprint);
}

static void
apply_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;
	struct talos_setup setup = talos_setup(act->context, machine);
	const char *mode = act->context->window->talos.no_reboot ? "no-reboot" : "auto";
	struct buf path = { 0 };

	preview->pinned = apply_pin_write(preview->pool, apply_pin_of(&setup));
	preview_line(preview, TONE_PLAIN, "Installs Talos %s as the %s %s, on MAC %s.",
	             str_or(setup.version, ""), setup.control_plane ? "control plane" : "worker",
	             machine->target.name, str_or(setup.mac, "unknown"));
	if (setup.disk)
		preview_line(preview, TONE_BAD, "Overwrites %s.", talos_disk_text(preview->pool, setup.disk));
	preview_votes(act, preview, VOTE_JOINS);
	if (machine->target.spec->talos.unpinned)
		preview_line(preview, TONE_WARN,
		             "No fingerprint is pinned: whatever answers gets the secrets.");
	if (shown_fingerprint(&setup)) {
		preview_line(preview, TONE_WARN,
		             "The cluster's secrets go only to the certificate with this fingerprint:");
		preview_line(preview, TONE_WARN, "  %s", shown_fingerprint(&setup));
		preview_consent(preview, CONSENT_FINGERPRINT, "Its console shows %s",
		                shown_fingerprint(&setup));
	}
	buf_shell_word(&path, str_or(setup.files ? setup.files->rendered.path : NULL, "FILE"));
	preview_line(preview, TONE_COMMAND, "talosctl apply-config -i -n %s -m %s -f %s",
	             talos_maintenance_address(machine), mode, path.at);
	buf_fini(&path);
}

static const char *
apply_refuse(const struct action_context *act)
{
	if (!machine_awaits_join(act->machine))
		return "its config has been applied already";
	return join_refusal(act);
}

static bool
asks_for_fingerprint(const struct machine *machine)
{
	return machine_awaits_join(machine) && talos_lacks_fingerprint(machine);
}

const struct action action_apply = {
	.name = "apply",
	.help = "Send a Talos machine in maintenance mode its config, and wait for it to install.",
	.does = DOES_JOIN,
	.scope = ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(20),
	.reads = NEEDS(NODES),
	.guards = { { &gate_host_identity, GUARD_STRICT },
	            { &gate_node_identity, GUARD_STRICT },
	            { &gate_join_config, GUARD_STRICT },
	            { &gate_version_skew },
	            { &gate_etcd_health },
	            { &gate_etcd_snapshot, GUARD_MEMBER } },
	.after = { .service = EXPECT_YES, .node = EXPECT_YES, .member = EXPECT_YES },
	.needs_host = true,
	.upsets_guards = true,
	.undo = &undo_new_machine,
	.next = apply_next,
	.describe = apply_describe,
	.refuse = apply_refuse,
	.asks_for_fingerprint = asks_for_fingerprint,
};

/* A graceful reset that cannot leave etcd gives up, and reboots the node unwiped. */
static bool
leaves_gracefully(const struct action_context *act)
{
	const struct member_status *status = etcd_member_of(&act->context->etcd, act->machine);

	if (act->machine->target.roles & ROLE_ETCD)
		return status && status->healthy && !status->member->learner;
	return machine_is_ready(act->machine);
}

/* The latest, whichever task sent it. A new machine is installed afresh in each try; an old one stays wiped.
 */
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

/* The machine is off. Unless it left etcd by itself, its member is still there. */
static enum action_result
clear_member(struct action_context *act, const struct sent_effect *sent)
{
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

static enum action_result
reset_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct host *host = talos_host(act->context, machine);
	const struct sent_effect *sent = reset_sent(act->context, act->machine);
	const char *name = machine->target.name;
	bool attested = act->run->consents & CONSENT_ATTEST && !host;
	struct effect effect = { .kind = EFFECT_RESET };

	if (attested || machine_power(act->context, machine) == ANSWER_NO)
		return sent ? clear_member(act, sent)
		            : action_fail(act, "%s is off, and cannot be reset", name);
	if (sent && !host && machine_by_hand(act->context, machine))
		return action_ask(act, CONSENT_ATTEST, "%s has powered itself off", name);
	if (act->run->rolls_back && reset_has_stalled(act->context, machine))
		return action_fail(
			act, "%s is still on, long after its reset; roll back again to power it off", name);
	/* It is wiped, and has been started again since. */
	if (sent && host && host->talos->maintenance && !machine_by_hand(act->context, machine))
		return action_send(act, (struct effect){ .kind = EFFECT_POWER_OFF }, NULL);
	if (sent && (sent->outcome == OUTCOME_DONE || !host || str_eq(host->talos->stage, "resetting")))
		return action_wait(act, "%s is %s, and has yet to power off", name,
		                   host ? host->talos->stage : "silent");
	if ((!host || host->talos->maintenance) && act->run->rolls_back &&
	    act->context->now_ms >= act->run->started_ms + TALOS_SILENCE_MS)
		return action_fail(act, "%s does not answer; roll back again to power it off instead", name);
	if (!host || host->talos->maintenance)
		return action_wait(act, "%s does not answer as a configured node", name);
	if (machine->target.roles & ROLE_ETCD && machine->state->expect.member != EXPECT_NO &&
	    machine_feed(act->context, machine, SOURCE_ETCD)->state == FEED_LOADING)
		return action_wait(act, "reading etcd on %s", name);

	const char *grace = leaves_gracefully(act) ? "graceful" : NULL;

	pairs_add(act->context->pool, &effect.values, "graceful", grace);
	return send_to_machine(act, effect, grace);
}

/* Talos drains too, but wipes the disk whether or not that worked. */
static const char *
reset_refuse(const struct action_context *act)
{
	const struct machine *twin = machine_taken_over(act->context, act->machine);

	/* A reset goes to an address, and both machines hold the cluster's certificates. */
	if (twin && machine_power(act->context, twin) != ANSWER_NO && !reset_sent(act->context, act->machine))
		return "the old machine has the same identity and is not confirmed off";
	if (machine_awaits_join(act->machine))
		return "no config has been applied to it";
	if (machine_power(act->context, act->machine) == ANSWER_NO && !reset_sent(act->context, act->machine))
		return "it is off";
	if (act->run->call.fences || reset_sent(act->context, act->machine))
		return NULL;

	const char *occupied = machine_occupied(act);

	return occupied ? occupied : machine_lacks_successor(act);
}

static void
reset_describe(const struct action_context *act, struct preview *preview)
{
	const struct host *host = talos_host(act->context, act->machine);
	const char *system = host ? host->talos->system_disk : NULL;

	preview->pinned = host ? host->host_key : NULL;
	preview_line(preview, TONE_PLAIN, "Resets %s alone%s, and leaves it powered off.",
	             act->machine->target.name,
	             !etcd_member_of(&act->context->etcd, act->machine) ? ""
	             : leaves_gracefully(act)                           ? ", which leaves etcd by itself"
	                                                                : ", then removes its member");
	if (!system)
		preview_line(preview, TONE_BAD, "Wipes its system disk.");
	for (size_t i = 0; system && i < host->talos->disks.len; i++) {
		const struct talos_disk *disk = &host->talos->disks.at[i];
		bool wiped = str_eq(disk->path, system);

		preview_line(preview, wiped ? TONE_BAD : TONE_DIM, "%s %s.", wiped ? "Wipes" : "Keeps",
		             talos_disk_text(preview->pool, disk));
	}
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
	.help = "Wipe one drained Talos node's system disk, take it out of etcd and power it off.",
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
	return machine->state->landed[EFFECT_RESET] ||
	       (answers && machine_power(context, machine) != ANSWER_NO);
}
