/* A Talos machine's two one-way changes: installing it, and wiping it. */
#include "base/str.h"
#include "core/action.h"
#include "core/talos/plan.h"

/* The power may be seen off before the members are read again, after a graceful reset has left them. */
#define LEAVE_MS MINUTES(2)
/* A reset stops the API shortly before it cuts the power. Before that, its own drain may take five minutes.
 */
#define WIPE_MS MINUTES(2)
#define RESET_MS MINUTES(10)

/* Only a read of the machine itself can show that a lost request never arrived. */
static enum turn
send_to_machine(struct job *job, struct effect effect, const char *basis)
{
	job->seen_ms =
		MIN(job->seen_ms, store_feed(job->scene->store, SOURCE_HOST, job->party->target.id)->seen_ms);
	return job_send(job, effect, basis);
}

bool
talos_lacks_fingerprint(const struct party *party)
{
	return !party->target.spec->talos.fingerprint && !party->target.spec->talos.unpinned;
}

/* The fingerprint that a person is to confirm, or NULL. */
static const char *
shown_fingerprint(const struct talos_plan *plan)
{
	return talos_lacks_fingerprint(plan->party) && plan->host ? plan->host->talos->fingerprint : NULL;
}

/* What a confirmation pins. Its last word is the fingerprint that it showed. */
static const char *
machine_and_config(const struct talos_plan *plan)
{
	if (!plan->host || !plan->files || !plan->files->rendered.digest)
		return NULL;
	return pool_printf(plan->scene->pool, "%s %s %s", plan->files->rendered.digest, plan->host->host_key,
	                   str_or(shown_fingerprint(plan), "-"));
}

static bool
is_confirmed(const struct job *job, const char *fingerprint)
{
	return fingerprint && job->task->consents & CONSENT_FINGERPRINT && job->task->pinned &&
	       str_ends(job->task->pinned, fingerprint);
}

static enum turn
apply_next(struct job *job)
{
	const struct party *party = job->party;
	const struct attempt *last = job_attempt(job, EFFECT_APPLY, party->target.name);
	struct talos_plan plan = talos_plan(job->scene, party);
	const struct talos_host *talos = plan.host ? plan.host->talos : NULL;
	const char *now = machine_and_config(&plan);
	struct effect effect = { .kind = EFFECT_APPLY };

	if (talos && !talos->maintenance)
		return TURN_DONE;
	if (last && last->outcome == OUTCOME_FAILED)
		return send_to_machine(job, effect, NULL);
	if ((last && last->outcome == OUTCOME_DONE) || !talos || !str_eq(talos->stage, "maintenance"))
		return job_wait(job, "%s %s at %s", party->target.name,
		                last ? "is installing, and has yet to answer" : "does not answer",
		                last ? party->target.address : talos_maintenance_address(party));
	if (!now)
		return job_wait(job, "its config cannot be read");
	if (talos_lacks_fingerprint(party) && !is_confirmed(job, talos->fingerprint))
		return job_fail(job, "its certificate has the fingerprint %s, which nobody has confirmed",
		                str_or(talos->fingerprint, "(unreadable)"));
	/* Once one may have arrived the guards are not asked again, so only that same config may follow. */
	if (last && party->state->expect.service != EXPECT_NO
	            ? !str_eq(last->uid, plan.files->rendered.digest)
	            : !str_eq(now, job->task->pinned))
		return job_fail(job, "the machine or its config has changed since it was confirmed");
	effect.uid = plan.files->rendered.digest;
	pairs_add(job->scene->pool, &effect.values, "maintenance", talos_maintenance_address(party));

	const char *fingerprint = str_or(party->target.spec->talos.fingerprint, shown_fingerprint(&plan));

	pairs_add(job->scene->pool, &effect.values, "fingerprint", fingerprint);
	return send_to_machine(job, effect, fingerprint);
}

static void
apply_describe(const struct job *job, struct brief *brief)
{
	const struct party *party = job->party;
	struct talos_plan plan = talos_plan(job->scene, party);
	const char *mode = job->scene->window->talos.no_reboot ? "no-reboot" : "auto";
	struct buf path = { 0 };

	brief->pinned = machine_and_config(&plan);
	brief_line(brief, TONE_PLAIN, "Installs Talos %s as the %s %s, on MAC %s.", str_or(plan.version, ""),
	           plan.control_plane ? "control plane" : "worker", party->target.name,
	           str_or(plan.mac, "unknown"));
	if (plan.disk)
		brief_line(brief, TONE_BAD, "Overwrites %s.", talos_disk_text(brief->pool, plan.disk));
	brief_votes(job, brief, VOTE_JOINS);
	if (party->target.spec->talos.unpinned)
		brief_line(brief, TONE_WARN, "No fingerprint is pinned: whatever answers gets the secrets.");
	if (shown_fingerprint(&plan)) {
		brief_line(brief, TONE_WARN,
		           "The cluster's secrets go only to the certificate with this fingerprint:");
		brief_line(brief, TONE_WARN, "  %s", shown_fingerprint(&plan));
		brief_consent(brief, CONSENT_FINGERPRINT, "Its console shows %s", shown_fingerprint(&plan));
	}
	buf_shell_word(&path, str_or(plan.files ? plan.files->rendered.path : NULL, "FILE"));
	brief_line(brief, TONE_COMMAND, "talosctl apply-config -i -n %s -m %s -f %s",
	           talos_maintenance_address(party), mode, path.at);
	buf_fini(&path);
}

static const char *
apply_refuse(const struct job *job)
{
	if (!party_awaits_join(job->party))
		return "its config has been applied already";
	return action_join.refuse(job);
}

const struct action action_apply = {
	.name = "apply",
	.help = "Send a Talos machine in maintenance mode its config, and wait for it to install.",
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
	.hosts = HOSTS_TALOS,
	.upsets_guards = true,
	.admits = true,
	.next = apply_next,
	.describe = apply_describe,
	.refuse = apply_refuse,
};

/* A graceful reset that cannot leave etcd gives up, and reboots the node unwiped. */
static bool
leaves_gracefully(const struct job *job)
{
	const struct seat *seat = council_seat(&job->scene->council, job->party);

	if (job->party->target.roles & ROLE_ETCD)
		return seat && seat->healthy && !seat->member->learner;
	return party_is_ready(job->party);
}

/* The latest, whichever task sent it. A new machine is installed afresh in each try; an old one stays wiped.
 */
static const struct attempt *
reset_sent(const struct scene *scene, const struct party *party)
{
	const struct progress *progress = scene->progress;
	size_t first = party->side == SIDE_OLD ? 0 : progress->attempts_before;

	for (size_t i = progress->attempts.len; i-- > first;) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind == EFFECT_RESET && attempt->machine == party->state &&
		    attempt->outcome != OUTCOME_NOT_NOW && attempt->outcome != OUTCOME_FAILED)
			return attempt;
	}
	return NULL;
}

bool
reset_has_stalled(const struct scene *scene, const struct party *party)
{
	const struct attempt *sent = reset_sent(scene, party);
	const struct feed *feed = store_feed(scene->store, SOURCE_HOST, party->target.id);
	const struct host *host = talos_host(scene, party);

	if (!sent || party_power(scene, party) != ANSWER_YES || feed->state == FEED_LOADING)
		return false;
	if (!host)
		return scene->now_ms >= MAX(sent->sent_ms, feed->proven_ms) + WIPE_MS;
	if (str_eq(host->talos->stage, "resetting"))
		return feed->seen_ms >= sent->sent_ms + RESET_MS;
	/* It took the request, gave up, and has rebooted unwiped. */
	return !host->talos->maintenance && sent->outcome == OUTCOME_DONE &&
	       feed->seen_ms >= sent->sent_ms + WIPE_MS;
}

/* The machine is off. Unless it left etcd by itself, its member is still there. */
static enum turn
clear_seat(struct job *job, const struct attempt *sent)
{
	if (!(job->party->target.roles & ROLE_ETCD))
		return TURN_DONE;
	if (!job->scene->council.quorum)
		return job_wait(job, "etcd's quorum is not proven");
	if (sent->basis && job->scene->now_ms < sent->sent_ms + LEAVE_MS &&
	    council_seat(&job->scene->council, job->party))
		return job_wait(job, "waiting for etcd to show that %s has left", job->party->target.name);
	EACH (seat, &job->scene->council.seats) {
		if (seat->report && seat->party && seat != council_seat(&job->scene->council, job->party))
			job->seen_ms = MIN(
				job->seen_ms,
				store_feed(job->scene->store, SOURCE_ETCD, seat->party->target.id)->seen_ms);
	}
	return action_remove_member.next(job);
}

static enum turn
reset_next(struct job *job)
{
	const struct party *party = job->party;
	const struct host *host = talos_host(job->scene, party);
	const struct attempt *sent = reset_sent(job->scene, job->party);
	const char *name = party->target.name;
	bool attested = job->task->consents & CONSENT_ATTEST && !host;
	struct effect effect = { .kind = EFFECT_RESET };

	if (attested || party_power(job->scene, party) == ANSWER_NO)
		return sent ? clear_seat(job, sent) : job_fail(job, "%s is off, and cannot be reset", name);
	if (sent && !host && party_by_hand(job->scene, party))
		return job_ask(job, CONSENT_ATTEST, "%s has powered itself off", name);
	if (job->task->rolls_back && reset_has_stalled(job->scene, party))
		return job_fail(job, "%s is still on, long after its reset; roll back again to power it off",
		                name);
	/* It is wiped, and has been started again since. */
	if (sent && host && host->talos->maintenance && !party_by_hand(job->scene, party))
		return job_send(job, (struct effect){ .kind = EFFECT_POWER_OFF }, NULL);
	if (sent && (sent->outcome == OUTCOME_DONE || !host || str_eq(host->talos->stage, "resetting")))
		return job_wait(job, "%s is %s, and has yet to power off", name,
		                host ? host->talos->stage : "silent");
	if ((!host || host->talos->maintenance) && job->task->rolls_back &&
	    job->scene->now_ms >= job->task->started_ms + TALOS_SILENCE_MS)
		return job_fail(job, "%s does not answer; roll back again to power it off instead", name);
	if (!host || host->talos->maintenance)
		return job_wait(job, "%s does not answer as a configured node", name);
	if (party->target.roles & ROLE_ETCD && party->state->expect.member != EXPECT_NO &&
	    store_feed(job->scene->store, SOURCE_ETCD, party->target.id)->state == FEED_LOADING)
		return job_wait(job, "reading etcd on %s", name);

	const char *grace = leaves_gracefully(job) ? "graceful" : NULL;

	pairs_add(job->scene->pool, &effect.values, "graceful", grace);
	return send_to_machine(job, effect, grace);
}

/* Talos drains too, but wipes the disk whether or not that worked. */
static const char *
reset_refuse(const struct job *job)
{
	const struct party *twin = party_taken_over(job->scene, job->party);

	/* A reset goes to an address, and both machines hold the cluster's certificates. */
	if (twin && party_power(job->scene, twin) != ANSWER_NO && !reset_sent(job->scene, job->party))
		return "the old machine has the same identity and is not confirmed off";
	if (party_awaits_join(job->party))
		return "no config has been applied to it";
	if (party_power(job->scene, job->party) == ANSWER_NO && !reset_sent(job->scene, job->party))
		return "it is off";
	if (job->task->move.fences || reset_sent(job->scene, job->party))
		return NULL;

	const char *occupied = party_occupied(job);

	return occupied ? occupied : party_lacks_heir(job);
}

static void
reset_describe(const struct job *job, struct brief *brief)
{
	const struct host *host = talos_host(job->scene, job->party);
	const char *system = host ? host->talos->system_disk : NULL;

	brief->pinned = host ? host->host_key : NULL;
	brief_line(brief, TONE_PLAIN, "Resets %s alone%s, and leaves it powered off.",
	           job->party->target.name,
	           !council_seat(&job->scene->council, job->party) ? ""
	           : leaves_gracefully(job)                        ? ", which leaves etcd by itself"
	                                                           : ", then removes its member");
	if (!system)
		brief_line(brief, TONE_BAD, "Wipes its system disk.");
	for (size_t i = 0; system && i < host->talos->disks.len; i++) {
		const struct talos_disk *disk = &host->talos->disks.at[i];
		bool wiped = str_eq(disk->path, system);

		brief_line(brief, wiped ? TONE_BAD : TONE_DIM, "%s %s.", wiped ? "Wipes" : "Keeps",
		           talos_disk_text(brief->pool, disk));
	}
	brief_votes(job, brief, VOTE_REMOVED);
	brief_line(brief, TONE_COMMAND, "talosctl -n %s reset --graceful=%s",
	           str_or(job->party->target.address, "?"), leaves_gracefully(job) ? "true" : "false");
}

static bool
reset_no_return(const struct scene *scene, const struct party *party)
{
	return party->side == SIDE_OLD && party->state->expect.service == EXPECT_YES;
}

const struct action action_reset = {
	.name = "reset",
	.help = "Wipe one drained Talos node's system disk, take it out of etcd and power it off.",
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
	.hosts = HOSTS_TALOS,
	.asks_in_rollback = true,
	.upsets_guards = true,
	.next = reset_next,
	.describe = reset_describe,
	.refuse = reset_refuse,
	.no_return = reset_no_return,
};
