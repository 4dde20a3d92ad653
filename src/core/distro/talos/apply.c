/* Installs Talos on a machine in maintenance mode. */
#include "base/str.h"
#include "core/actions/etcd.h"
#include "core/actions/handover.h"
#include "core/actions/undo.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/gates/gates.h"

/* The window neither pins its certificate nor does without, so a person must confirm the one that is seen. */
static bool
lacks_fingerprint(const struct machine *machine)
{
	return !machine->target.spec->talos.fingerprint && !machine->target.spec->talos.unpinned;
}

/* Returns the fingerprint that a person is to confirm, or NULL. */
static const char *
shown_fingerprint(const struct talos_setup *setup)
{
	return lacks_fingerprint(setup->machine) && setup->host ? setup->host->talos->fingerprint : NULL;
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
		return talos_send(act, effect, NULL);
	if (sent_ended(last, OUTCOME_DONE) || !talos || !str_eq(talos->stage, "maintenance"))
		return action_wait(act, "%s %s at %s", machine->target.name,
		                   last ? "is installing, and has yet to answer" : "does not answer",
		                   last ? machine->target.address : talos_maintenance_address(machine));
	if (!now.digest)
		return action_wait(act, "its config cannot be read");
	if (lacks_fingerprint(machine) &&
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
	return talos_send(act, effect, fingerprint);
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
	return machine_awaits_join(machine) && lacks_fingerprint(machine);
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
