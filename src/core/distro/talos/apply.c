/* Installs Talos on a machine in maintenance mode. */
#include "base/ip.h"
#include "base/str.h"
#include "core/actions/etcd.h"
#include "core/actions/handover.h"
#include "core/actions/undo.h"
#include "core/distro/talos/config.h"
#include "core/distro/talos/links.h"
#include "core/distro/talos/talos.h"
#include "core/gates/gates.h"

/* Maintenance mode ends well within this time of taking a config. */
#define LEAVE_MS SECONDS(30)

/* The window neither pins its certificate nor does without, so a person must confirm the one that is seen. */
static bool
lacks_fingerprint(const struct machine *machine)
{
	return !talos_fingerprint(machine) && !machine->target.spec->talos.unpinned;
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
	if (!setup->host || !setup->config)
		return (struct apply_pin){ 0 };
	return (struct apply_pin){ setup->config->digest, setup->host->host_key, shown_fingerprint(setup) };
}

static enum action_result
await_boot(struct action_context *act, const struct talos_host *talos)
{
	const char *name = act->machine->target.name;

	if (!talos_is_installing(talos))
		return RESULT_DONE;
	/* Talos tries a failed install again, so only the timeout ends this wait. */
	if (talos->install_error)
		return action_wait(act, "%s cannot install: %s", name, talos->install_error);
	return action_wait(act, "%s is %s, and has yet to boot from its disk", name,
	                   str_or(talos->install_phase, talos->stage));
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
		return await_boot(act, talos);
	if (last && last->outcome == OUTCOME_FAILED)
		return talos_send(act, effect, NULL);
	if (last && last->outcome == OUTCOME_DONE && talos && str_eq(talos->stage, "maintenance") &&
	    machine_feed(act->context, machine, SOURCE_HOST)->seen_ms >= last->ended_ms + LEAVE_MS)
		return action_fail(act,
		                   "%s took its config, but is in maintenance mode again: its console says "
		                   "why; roll back",
		                   machine->target.name);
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
	if (last && machine->state->expect.service != EXPECT_NO ? !str_eq(last->uid, now.digest)
	                                                        : !apply_pin_equals(now, pinned))
		return action_fail(act, "the machine or its config has changed since it was confirmed");
	effect.uid = now.digest;
	pairs_add(act->context->pool, &effect.values, "maintenance", talos_maintenance_address(machine));

	const char *fingerprint = str_or(talos_fingerprint(machine), shown_fingerprint(&setup));

	pairs_add(act->context->pool, &effect.values, "fingerprint", fingerprint);
	return talos_send(act, effect, fingerprint);
}

static void
describe_disks(struct preview *preview, const struct talos_setup *setup)
{
	const struct talos_host *host = setup->host->talos;

	if (host->system_disk)
		preview_line(preview, TONE_WARN, "Installs nothing: Talos is on %s already.",
		             setup->disk ? talos_disk_text(preview->pool, setup->disk) : host->system_disk);
	else if (setup->disk)
		preview_line(preview, TONE_BAD, "Overwrites %s.",
		             talos_disk_text(preview->pool, setup->disk));
	EACH (volume, &setup->config->volumes) {
		struct disk_match match = talos_match_disks(host, &volume->disk, setup->disk);

		if (match.first && !match.unknown && (match.first != setup->disk || match.count > 1))
			preview_line(preview, TONE_WARN, "Puts %s on %s%s.", volume->name,
			             talos_disk_text(preview->pool, match.first),
			             match.count > 1 ? ", or on another match with room" : "");
	}
}

static void
describe_address(struct preview *preview, const struct talos_setup *setup)
{
	EACH (link, &setup->config->links) {
		struct link_match match =
			talos_match_links(preview->pool, setup->config, link, setup->host->talos);
		struct names links = { 0 };

		EACH (each, &match.links)
			names_add(preview->pool, &links,
			          pool_printf(preview->pool, "%s (%s)", (*each)->name, (*each)->mac));
		if (links.len && ip_is_among(setup->machine->target.address, &link->prefixes))
			preview_line(
				preview, TONE_PLAIN, "Puts %s on %s%s%s.", setup->machine->target.address,
				match.is_logical ? str_or(link->name, "a logical link") : "",
				match.is_logical ? ", over " : "", names_phrase(preview->pool, &links, 3));
	}
}

/* What is shown here is also kept, so that the installed machine is judged by what was confirmed. */
static void
describe_config(struct preview *preview, const struct talos_setup *setup)
{
	struct talos_outcome outcome = talos_outcome(setup);
	struct reason unused = { 0 };
	struct names unverified = talos_review_config(&(struct findings){ &unused }, setup);
	const struct pair settings[] = {
		{ APPLIED_NODE, outcome.node },
		{ APPLIED_DISK, setup->disk ? talos_disk_id(setup->disk) : NULL },
		{ APPLIED_VERSION, outcome.version },
		{ APPLIED_SCHEMATIC, outcome.schematic },
	};

	for (size_t i = 0; i < COUNT(settings); i++)
		pairs_add(preview->pool, &preview->settings, settings[i].key,
		          str_or(settings[i].value, APPLIED_UNKNOWN));
	preview_line(preview, TONE_PLAIN, "Makes it the %s %s, with Talos %s.",
	             setup->control_plane ? "control plane" : "worker", outcome.node,
	             str_or(outcome.version, "of an unknown version"));
	describe_disks(preview, setup);
	describe_address(preview, setup);
	EACH (clause, &unverified)
		preview_line(preview, TONE_WARN, "Not verified: %s.", *clause);
	if (unverified.len)
		preview_consent(preview, CONSENT_UNVERIFIED, "Apply although %s%s", unverified.at[0],
		                unverified.len > 1 ? ", and the rest above" : "");
}

static void
describe_command(struct preview *preview, const struct talos_setup *setup)
{
	const char *command = setup->machine->target.spec->talos.config_command;
	struct buf path = { 0 };

	buf_shell_word(&path,
	               command ? "/dev/stdin" : str_or(setup->config ? setup->config->path : NULL, "FILE"));
	preview_line(preview, TONE_COMMAND, "%s%stalosctl apply-config -i -n %s -m %s -f %s",
	             str_or(command, ""), command ? " | " : "", talos_maintenance_address(setup->machine),
	             setup->context->window->talos.no_reboot ? "no-reboot" : "auto", path.at);
	buf_fini(&path);
}

static void
apply_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;
	struct talos_setup setup = talos_setup(act->context, machine);

	preview->pinned = apply_pin_write(preview->pool, apply_pin_of(&setup));
	if (setup.config && setup.host && setup.host->talos->maintenance)
		describe_config(preview, &setup);
	preview_votes(act, preview, VOTE_JOINS);
	if (machine->target.spec->talos.unpinned && !talos_fingerprint(machine))
		preview_line(preview, TONE_WARN,
		             "No fingerprint is pinned: whatever answers gets the secrets.");
	if (shown_fingerprint(&setup)) {
		preview_line(preview, TONE_WARN,
		             "The cluster's secrets go only to the certificate with this fingerprint:");
		preview_line(preview, TONE_WARN, "  %s", shown_fingerprint(&setup));
		preview_consent(preview, CONSENT_FINGERPRINT, "Its console shows %s",
		                shown_fingerprint(&setup));
	}
	describe_command(preview, &setup);
}

static const char *
apply_refuse(const struct action_context *act)
{
	if (!machine_awaits_join(act->machine))
		return "its config has been applied already";
	return join_refusal(act);
}

static const char *
apply_will_ask(const struct context *context, const struct machine *machine, enum consent consent)
{
	if (!machine_awaits_join(machine))
		return NULL;
	if (consent == CONSENT_FINGERPRINT)
		return lacks_fingerprint(machine) ? "its certificate" : NULL;

	struct talos_setup setup = talos_setup(context, machine);
	struct names unverified = { 0 };
	struct reason unused = { 0 };

	if (consent == CONSENT_UNVERIFIED && setup.config)
		unverified = talos_review_config(&(struct findings){ &unused }, &setup);
	return unverified.len ? names_phrase(context->pool, &unverified, 2) : NULL;
}

const struct action action_apply = {
	.name = "apply",
	.help = "Send a Talos machine in maintenance mode its config, and wait until it boots from its disk.",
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
	.will_ask = apply_will_ask,
};
