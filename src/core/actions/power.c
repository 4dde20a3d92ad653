#include "base/str.h"
#include "core/action.h"
#include "core/doubt.h"
#include "core/gates/parties.h"
#include "core/no_return.h"

/* How long a guest that was asked to shut down gets before its power is cut. */
#define SHUTDOWN_MS MINUTES(2)

const struct party *
party_twin(const struct scene *scene, const struct party *party)
{
	EACH (other, &scene->machines) {
		if (party->progress && other->progress == party->progress &&
		    other->target.spec != party->target.spec && party->progress->replacement->takeover)
			return other;
	}
	return NULL;
}

/* The new machine of its takeover has yet to be powered on. */
static bool
hands_over(const struct scene *scene, const struct party *party)
{
	const struct party *twin = party_twin(scene, party);

	return twin && party_is_old(party) && twin->state->expect.power == EXPECT_NO;
}

bool
party_answers_probe(const struct scene *scene, const struct party *party)
{
	const struct feed *feed = store_feed(scene->store, SOURCE_ADDRESS, party->target.address);
	const struct reply *reply = feed_one(feed);

	return party->target.address && hands_over(scene, party) && party->state->expect.power != EXPECT_NO &&
	       reply && reply->ok && feed_fresh(feed, scene->now_ms);
}

/* Why an old machine's address may still be in use, or NULL if nothing has shown that since `since_ms`. */
static const char *
address_in_use(const struct scene *scene, const struct party *party, int64_t since_ms)
{
	const struct feed *feed = store_feed(scene->store, SOURCE_ADDRESS, party->target.address);
	const struct reply *reply = feed_one(feed);
	const char *address = str_or(party->target.address, "its address");
	bool heard = party->state->identity.answered;

	/* SSH may reach it through a jump host, where the probe cannot. */
	if (!heard && party_fact(scene, party, SOURCE_HOST))
		return pool_printf(scene->pool, "%s still answers", address);
	if (!heard && feed->state == FEED_FAILED)
		return NULL;
	if (!reply || !feed_fresh(feed, scene->now_ms) || feed->seen_ms < since_ms)
		return pool_printf(scene->pool, "%s is not yet proven silent", address);
	return reply->ok ? pool_printf(scene->pool, "%s still answers", address) : NULL;
}

/* Behind a firewall or a jump host every address is silent. NULL if this one's silence means something. */
static const char *
unproven_silence(const struct job *job)
{
	const struct party *old = party_taken_over(job->scene, job->party);

	if (!old || old->state->identity.answered)
		return NULL;
	return pool_printf(
		job->scene->pool,
		"it is unproven that %s is free: the old machine never answered the probe from here, "
		"so only its power state says that it is off",
		str_or(old->target.address, "its address"));
}

static void
describe_control(const struct job *job, struct brief *brief, const char *flag, const char *line)
{
	const struct machine *spec = job->party->target.spec;
	const struct power *power = party_fact(job->scene, job->party, SOURCE_POWER);
	struct buf command = { 0 };

	if (power && power->uuid)
		brief_line(brief, TONE_DIM, "%s is %s, UUID %s", str_or(spec->vm, spec->bmc.url),
		           str_or(power->state, "?"), power->uuid);
	if (spec->power == POWER_VSPHERE) {
		buf_shell_word(&command, spec->vm);
		brief_line(brief, TONE_COMMAND, "govc vm.power %s %s", flag, command.at);
	} else if (spec->power == POWER_REDFISH && party_by_hand(job->scene, job->party)) {
		brief_line(brief, TONE_WARN, "Its BMC cannot be read: %s",
		           store_feed(job->scene->store, SOURCE_POWER, job->party->target.id)->error);
		brief_line(brief, TONE_WARN, "A person does this instead; pitwall then asks for their word.");
	} else if (spec->power == POWER_REDFISH) {
		brief_line(brief, TONE_DIM, "Through Redfish, as %s at %s.", spec->bmc.username,
		           spec->bmc.url);
	} else if (spec->power == POWER_COMMAND) {
		brief_line(brief, TONE_COMMAND, "%s", line);
	} else {
		brief_line(brief, TONE_WARN,
		           "A person does this, after you confirm; pitwall then asks for their word.");
	}
	buf_fini(&command);
}

/* Sends a power change, which for a machine without power control means asking for a person's word. */
static enum turn
change_power(struct job *job, enum effect_kind kind, const char *basis)
{
	const struct party *party = job->party;
	const struct power *power = party_fact(job->scene, party, SOURCE_POWER);
	enum turn turn = job_send(job, (struct effect){ .kind = kind }, basis);

	if (power && power->question)
		return job_wait(job, "the VM waits for an answer in vCenter: %s", power->question);
	if (!party_by_hand(job->scene, party) || job->orders.len || job->task->consents & CONSENT_ATTEST)
		return turn;
	return job_ask(job, CONSENT_ATTEST, "%s is powered %s", party->target.name,
	               kind == EFFECT_POWER_ON ? "on" : "off");
}

/* A guest that was asked to shut down still reads as on, until it has. */
static bool
is_shutting_down(const struct scene *scene, const struct party *party, const struct power *power)
{
	const struct attempt *last = doubt_last_power_change(scene, party);

	return power && last && last->kind == EFFECT_SHUTDOWN &&
	       party->state->expect.power == EXPECT_EITHER &&
	       str_eq(str_or(last->basis, ""), str_or(power->booted, "")) &&
	       scene->now_ms < last->sent_ms + SHUTDOWN_MS;
}

static enum turn
power_on_next(struct job *job)
{
	const struct party *party = job->party;
	const struct power *power = party_fact(job->scene, party, SOURCE_POWER);
	const char *address = party->target.address;

	job->note = unproven_silence(job);
	if (party_by_hand(job->scene, party) && job->task->consents & CONSENT_ATTEST)
		return TURN_DONE;
	/* Its answer is the only sign of its power, and may be from before a person switched it off. */
	if (party_by_hand(job->scene, party) && party_fact(job->scene, party, SOURCE_HOST) &&
	    store_feed(job->scene->store, SOURCE_HOST, party->target.id)->seen_ms < job->since_ms)
		return job_wait(job, "reading %s", party->target.name);
	if (party_power(job->scene, party) != ANSWER_YES)
		return change_power(job, EFFECT_POWER_ON, party->node ? party->node->boot_id : NULL);
	if (is_shutting_down(job->scene, party, power))
		return job_wait(job, "%s was asked to shut down, and may still do so", party->target.name);
	if (party_is_old(party) || !power || !power->reports_addresses ||
	    names_has(&power->addresses, address) || party_fact(job->scene, party, SOURCE_HOST))
		return TURN_DONE;
	if (power->addresses.len)
		return job_wait(job, "%s reports %s, not the planned %s", party->target.name,
		                power->addresses.at[0], address);
	return job_wait(job, "%s has not reported its address %s", party->target.name, address);
}

static const char *
power_on_refuse(const struct job *job)
{
	const struct party *party = job->party, *twin = party_twin(job->scene, party);
	const char *gone = no_return_reason(job->scene, party);

	if (gone)
		return gone;
	if (twin && party_power(job->scene, twin) != ANSWER_NO)
		return pool_printf(job->scene->pool,
		                   "the %s machine has the same identity and is not confirmed off",
		                   party_is_old(twin) ? "old" : "new");
	return twin && !party_is_old(party) ? address_in_use(job->scene, twin, 0) : NULL;
}

static void
power_on_describe(const struct job *job, struct brief *brief)
{
	const struct target *target = &job->party->target;

	if (party_is_old(job->party))
		brief_line(brief, TONE_PLAIN, "Powers %s on again.", target->name);
	else if (party_is_talos(job->party))
		brief_line(brief, TONE_PLAIN, "Powers %s on, to boot into maintenance mode.", target->name);
	else
		brief_line(brief, TONE_PLAIN, "Powers %s on and waits for it to have %s.", target->name,
		           target->address);
	if (unproven_silence(job))
		brief_line(brief, TONE_WARN, "Note: %s.", unproven_silence(job));
	brief_votes(job, brief, VOTE_RETURNS);
	describe_control(job, brief, "-on", target->spec->power_on);
}

/* An old node, or a new one that has since become part of the cluster. */
static bool
power_on_rescues(const struct party *party)
{
	return party_is_old(party) || party_serves(party);
}

const struct action action_power_on = {
	.name = "power-on",
	.help = "Power a machine on and wait for its planned address.",
	.scope = ON_OLD | ON_NEW,
	.timeout_ms = MINUTES(5),
	.reads = NEEDS(POWER),
	.guards = { { &gate_join_config } },
	.after = { .power = EXPECT_YES },
	.needs_power = true,
	.rechecks = true,
	.next = power_on_next,
	.describe = power_on_describe,
	.refuse = power_on_refuse,
	.rescues = power_on_rescues,
};

static bool
cuts_at_once(const struct job *job)
{
	return job->task->move.fences || party_is_dead(job->party) || party_by_hand(job->scene, job->party);
}

static enum turn
power_off_next(struct job *job)
{
	const struct scene *scene = job->scene;
	const struct party *party = job->party;
	const struct attempt *asked = job_attempt(job, EFFECT_SHUTDOWN, party->target.name);
	const struct power *power = party_fact(scene, party, SOURCE_POWER);
	bool attested = party_by_hand(job->scene, party) && job->task->consents & CONSENT_ATTEST;

	if (attested && party_fact(scene, party, SOURCE_HOST))
		return job_wait(job, "%s still answers", party->target.name);
	if (attested || party_power(scene, party) == ANSWER_NO) {
		const char *busy =
			hands_over(scene, party) ? address_in_use(scene, party, job->task->started_ms) : NULL;

		return busy ? job_wait(job, "%s", busy) : TURN_DONE;
	}
	if (cuts_at_once(job) ||
	    (asked && (asked->outcome == OUTCOME_FAILED || scene->now_ms >= asked->sent_ms + SHUTDOWN_MS)))
		return change_power(job, EFFECT_POWER_OFF, NULL);
	return change_power(job, EFFECT_SHUTDOWN, power ? power->booted : NULL);
}

static const char *
power_off_refuse(const struct job *job)
{
	return job->task->move.fences ? NULL : party_occupied(job);
}

static void
power_off_describe(const struct job *job, struct brief *brief)
{
	const struct target *target = &job->party->target;

	/* The boot that this ends, whoever powers the machine on again. */
	brief->pinned = job->party->node ? job->party->node->boot_id : NULL;
	if (cuts_at_once(job))
		brief_line(brief, TONE_PLAIN, "Powers %s off.", target->name);
	else
		brief_line(brief, TONE_PLAIN,
		           "Shuts %s down, and cuts its power if that fails or takes over %s.", target->name,
		           units_duration(SHUTDOWN_MS).text);
	brief_votes(job, brief, VOTE_SILENCED);
	describe_control(
		job, brief, cuts_at_once(job) ? "-off" : "-s",
		str_or(cuts_at_once(job) ? NULL : target->spec->power_shutdown, target->spec->power_off));
}

const struct action action_power_off = {
	.name = "power-off",
	.help = "Shut an empty machine down. It is never destroyed.",
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(5),
	.reads = NEEDS(POWER),
	.guards = { { &gate_etcd_quorum, GUARD_STRICT },
	            { &gate_host_identity },
	            { &gate_node_identity },
	            { &gate_storage_redundancy } },
	.after = { .power = EXPECT_NO },
	.needs_power = true,
	.next = power_off_next,
	.describe = power_off_describe,
	.refuse = power_off_refuse,
};
