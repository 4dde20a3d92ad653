/* RKE2's unit on a host: joining, and starting or stopping it for good. */
#include "base/str.h"
#include "core/action.h"
#include "core/gates/parties.h"
#include "core/join.h"
#include "core/no_return.h"

/* A kubelet that is up has registered by then, if it ever will. */
#define REGISTER_MS SECONDS(15)

static bool
is_started(const struct host *host)
{
	return host->service.enabled &&
	       (str_eq(host->service.state, "active") || str_eq(host->service.state, "activating"));
}

static enum turn
label_late(struct job *job)
{
	struct pairs labels = join_late_labels(job->scene, job->party);
	const struct node *node = job->party->node;

	if (labels.len && !node)
		return job_wait(job, "%s has not registered", job->party->target.name);
	EACH (label, &labels) {
		if (!str_eq(pairs_get(&node->meta.labels, label->key), label->value))
			return job_send_to(job, EFFECT_LABEL, node, labels);
	}
	return TURN_DONE;
}

static enum turn
join_next(struct job *job)
{
	const struct host *host = party_fact(job->scene, job->party, SOURCE_HOST);
	struct effect effect = { .kind = join_is_by_rancher(job->scene) ? EFFECT_REGISTER : EFFECT_JOIN };
	const struct attempt *last = job_attempt(job, effect.kind, job->party->target.name);
	/* Rancher's agent starts RKE2 only minutes after it has registered. */
	bool accepted = last && (last->outcome == OUTCOME_DONE ||
	                         (last->outcome == OUTCOME_UNKNOWN && effect.kind == EFFECT_REGISTER &&
	                          host->has_rancher_agent));

	/* Once the start is accepted, how the unit fares is for the gates to say. */
	if (accepted || is_started(host))
		return last && last->outcome == OUTCOME_PENDING ? job_wait(job, "starting RKE2")
		                                                : label_late(job);
	effect.values = join_is_by_rancher(job->scene) ? join_flags(job->scene, job->party)
	                                               : join_settings(job->scene, job->party, host);
	return job_send(job, effect, NULL);
}

static const char *
join_refuse(const struct job *job)
{
	const struct scene *scene = job->scene;

	if (job->party->state->expect.power != EXPECT_YES)
		return "it has not been powered on by this window";
	if (scene->replacement->takeover && scene->old->state->expect.node != EXPECT_NO)
		return "the old machine's Node must be deleted first";
	return NULL;
}

static void
join_describe(const struct job *job, struct brief *brief)
{
	const struct party *party = job->party;
	const struct host *host = party_fact(job->scene, party, SOURCE_HOST);
	const char *role = party->target.roles & ROLE_SERVER ? "server" : "agent";
	struct pairs settings = { 0 };

	if (join_is_by_rancher(job->scene)) {
		brief_line(brief, TONE_PLAIN,
		           "Runs Rancher's registration command on %s; Rancher picks the version.",
		           party->target.name);
		settings = join_flags(job->scene, party);
	} else {
		brief_line(brief, TONE_PLAIN, "Starts rke2-%s %s on %s, with these settings added:", role,
		           str_or(host ? host->version : NULL, "(version unknown)"), party->target.name);
		settings = host ? join_settings(job->scene, party, host) : settings;
	}
	EACH (setting, &settings)
		brief_line(brief, TONE_DIM, "  %.*s: %s", (int)strcspn(setting->key, "["), setting->key,
		           setting->value);
	brief_votes(job, brief, VOTE_JOINS);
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
has_outlived_its_node(const struct job *job, const struct host *host)
{
	const struct party *party = job->party;
	const struct feed *feed = store_feed(job->scene->store, SOURCE_HOST, party->target.id);

	return host && !party->node && !party->namesake && party->state->expect.node != EXPECT_YES &&
	       (host->talos ? str_eq(host->talos->stage, "running")
	                    : str_eq(host->service.state, "active")) &&
	       MIN(feed->seen_ms, job->seen_ms) >= job->since_ms + REGISTER_MS;
}

static enum turn
enable_next(struct job *job)
{
	const struct party *party = job->party;
	const struct host *host = party_fact(job->scene, party, SOURCE_HOST);
	const struct node *node = party->node;

	if (host && store_feed(job->scene->store, SOURCE_HOST, party->target.id)->seen_ms < job->since_ms)
		return job_wait(job, "reading %s", party->target.name);
	if (host && host->version && !is_started(host))
		return job_send(job, (struct effect){ .kind = EFFECT_ENABLE }, NULL);
	if (has_outlived_its_node(job, host))
		return job_send(job, (struct effect){ .kind = EFFECT_RESTART }, NULL);
	if (!node || node->meta.deleting)
		return job_wait(job, "%s has not registered", party->target.name);
	if (!party_is_ready(party) || party_shows_ended_boot(job->scene, party))
		return job_wait(job, "%s is not Ready yet", party->target.name);
	if (!host && party->state->expect.service != EXPECT_YES)
		return job_wait(job, "%s does not answer over SSH", party->target.name);
	return TURN_DONE;
}

static const char *
enable_refuse(const struct job *job)
{
	const struct party *party = job->party;
	const char *gone = no_return_reason(job->scene, party);

	if (gone)
		return gone;
	return party->namesake && party->state->expect.node == EXPECT_NO && job->scene->replacement->takeover
	               ? "another machine holds its name"
	               : NULL;
}

static void
enable_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN,
	           party_is_talos(job->party)
	                   ? "Waits until %s is Ready."
	                   : "Starts RKE2 on %s again, now and at boot, and waits until it is Ready.",
	           job->party->target.name);
	if (job->party->state->expect.node != EXPECT_YES)
		brief_line(brief, TONE_DIM, "If its kubelet runs without a Node, that is restarted.");
	brief_votes(job, brief, VOTE_RETURNS);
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

static enum turn
disable_next(struct job *job)
{
	const struct party *party = job->party;
	const struct feed *feed = store_feed(job->scene->store, SOURCE_HOST, party->target.id);
	const struct host *host = party_fact(job->scene, party, SOURCE_HOST);
	const struct attempt *last = job_attempt(job, EFFECT_DISABLE, party->target.name);

	if ((last && last->outcome == OUTCOME_DONE) || party_power(job->scene, party) == ANSWER_NO)
		return TURN_DONE;
	if (feed->seen_ms < job->since_ms)
		return job_wait(job, "reading %s", party->target.name);
	if (host && !host->service.enabled &&
	    (!host->service.state || str_eq(host->service.state, "inactive")))
		return TURN_DONE;
	if (host)
		return job_send(job, (struct effect){ .kind = EFFECT_DISABLE }, NULL);
	/* Its power is cut next, which is all that can be done for a host out of reach. */
	if (job->task->move.fences || party_is_dead(party) ||
	    (job->task->rolls_back && feed->state == FEED_IMPOSTOR))
		return TURN_DONE;
	return job_wait(job, "cannot reach %s: %s", party->target.name, feed->error);
}

static const char *
disable_refuse(const struct job *job)
{
	return job->task->move.fences ? NULL : party_occupied(job);
}

static void
disable_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN, "Stops RKE2 on %s, and keeps it from starting at boot.",
	           job->party->target.name);
	brief_line(brief, TONE_DIM, "Its containers run on until it is powered off.");
	if (council_seat(&job->scene->council, job->party))
		brief_line(brief, TONE_WARN, "Once its etcd member stops, nothing starts it again.");
	brief_votes(job, brief, VOTE_SILENCED);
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
