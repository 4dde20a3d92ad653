#include "core/council.h"

#include <inttypes.h>

#include "base/str.h"
#include "core/gates/parties.h"

/*
 * etcd itself refuses requests on a member this many entries behind. Members are polled at different
 * moments, so an older poll is also allowed what a very busy cluster writes in between.
 */
enum {
	LAG_LIMIT = 5000,
	ENTRIES_PER_MS = 5,
};

/* One server's word on the membership. */
struct account {
	const struct party *server;
	const struct etcd *report;
	int64_t seen_ms;
	bool fresh;
};

static struct account
account_of(const struct scene *scene, const struct party *server)
{
	const struct feed *feed = store_feed(scene->store, SOURCE_ETCD, server->target.id);

	return (struct account){ server, feed_one(feed), feed->seen_ms,
		                 party_fact(scene, server, SOURCE_ETCD) };
}

static bool
outranks(const struct account *a, const struct account *b)
{
	if (a->fresh != b->fresh)
		return a->fresh;
	if (a->fresh && a->report->quorum != b->report->quorum)
		return a->report->quorum;
	if (a->report->applied_index != b->report->applied_index)
		return a->report->applied_index > b->report->applied_index;
	return a->seen_ms > b->seen_ms;
}

static struct account
best_account(const struct scene *scene)
{
	struct account best = { 0 };

	EACH (server, &scene->servers) {
		struct account account = account_of(scene, server);

		if (account.report && account.report->members.len &&
		    (!best.report || outranks(&account, &best)))
			best = account;
	}
	return best;
}

static const struct member *
listed(const struct etcd *report, uint64_t id)
{
	EACH (member, &report->members) {
		if (member->id == id)
			return member;
	}
	return NULL;
}

enum proof {
	BY_PIN,
	BY_ANNOTATION,
	BY_ADDRESS,
	PROOF_COUNT,
};

/* A weaker proof counts only where no stronger one could have told. */
static bool
holds_seat(const struct party *party, const struct member *member, enum proof proof)
{
	uint64_t pin = party->state->identity.member_id;
	const char *name =
		party->node ? pairs_get(&party->node->annotations, "etcd.rke2.cattle.io/node-name") : NULL;

	if (proof == BY_PIN)
		return pin == member->id;
	/* RKE2 evicts a stalled learner, which then adds itself again under a new ID, and is promoted. */
	if (pin && !(party_is_new(party) && (member->learner || party->progress->course != COURSE_FINISHED)))
		return false;
	/* Talos names a member after its host. */
	if (proof == BY_ANNOTATION && party->node && str_starts(party->node->os, "Talos"))
		return str_eq(party->target.name, member->name);
	if (name && member->name)
		return proof == BY_ANNOTATION && str_eq(name, member->name);
	return proof == BY_ADDRESS && party->state->expect.member != EXPECT_NO &&
	       str_eq(party->target.address, member->address);
}

static void
assign_seats(struct council *council, const struct scene *scene)
{
	for (enum proof proof = 0; proof < PROOF_COUNT; proof++) {
		EACH (seat, &council->seats) {
			EACH (server, &scene->servers) {
				if (!seat->party && holds_seat(server, seat->member, proof) &&
				    !council_seat(council, server))
					seat->party = server;
			}
		}
	}
}

/*
 * Polls on either side of an election name different leaders. A voter that proves a quorum follows the
 * true leader of its moment, so that proof stands in for comparing them.
 */
static const char *
examine(struct seat *seat, const struct scene *scene, const struct account *best)
{
	if (!seat->party)
		return "belongs to no known machine";

	struct account own = account_of(scene, seat->party);

	if (party_power(scene, seat->party) == ANSWER_NO)
		return "is powered off";
	if (!own.fresh)
		return seat->member->name ? "does not answer" : "has not started";
	if (own.report->cluster_id != best->report->cluster_id || own.report->member_id != seat->member->id)
		return "answers as another member";
	seat->report = own.report;
	if (best->report->raft_index > own.report->applied_index)
		seat->lag = best->report->raft_index - own.report->applied_index;
	if (own.report->alarms.len)
		return pool_printf(scene->pool, "has alarm %s", own.report->alarms.at[0]);
	if (!own.report->leader_id)
		return "has no leader";
	if (own.report->errors.len)
		return pool_printf(scene->pool, "reports %s", own.report->errors.at[0]);
	if (!best->fresh || (!seat->member->learner && !own.report->quorum))
		return "proves no quorum";
	if (seat->lag > LAG_LIMIT + ENTRIES_PER_MS * (uint64_t)MAX(best->seen_ms - own.seen_ms, 0))
		return pool_printf(scene->pool, "is %" PRIu64 " entries behind", seat->lag);
	return NULL;
}

/* Whether this window is adding or removing the member, so that two polls may differ about it. */
static bool
in_transit(const struct scene *scene, const struct member *member)
{
	EACH (party, &scene->machines) {
		enum expect expect = party->state->expect.member;
		bool changed = party_is_new(party) ? expect != EXPECT_NO || party->state->identity.member_id
		                                   : expect != EXPECT_YES;

		if (!changed ||
		    (party->progress->course == COURSE_FINISHED && party->progress != scene->run->latest))
			continue;
		for (enum proof proof = 0; proof < PROOF_COUNT; proof++) {
			if (holds_seat(party, member, proof))
				return true;
		}
	}
	return false;
}

static bool
covers(const struct scene *scene, const struct etcd *a, const struct etcd *b)
{
	EACH (member, &b->members) {
		const struct member *same = listed(a, member->id);

		if ((!same || same->learner != member->learner) && !in_transit(scene, member))
			return false;
	}
	return true;
}

static bool
is_taken(const struct council *council, uint64_t id)
{
	EACH (seat, &council->seats) {
		if (seat->party && seat->member->id == id)
			return true;
	}
	return false;
}

/* How a server's own word differs from the best account, or NULL. */
static const char *
dissent(const struct council *council, const struct scene *scene, const struct party *server,
        const struct account *best)
{
	const struct seat *seat = council_seat(council, server);
	const struct etcd *own = party_fact(scene, server, SOURCE_ETCD);
	const char *name = server->target.name, *other = best->server->target.name;

	if (own && own->cluster_id != best->report->cluster_id)
		return pool_printf(scene->pool, "%s and %s are in different clusters", name, other);
	if (own && (seat ? own->member_id != seat->member->id : is_taken(council, own->member_id)))
		return pool_printf(scene->pool, "%s answers as member %" PRIx64 ", which is not its own",
		                   name, own->member_id);
	if (own && own->quorum && own->members.len &&
	    !(covers(scene, own, best->report) && covers(scene, best->report, own)))
		return pool_printf(scene->pool, "%s and %s list different members", name, other);
	return NULL;
}

/* How a server's seat and Node differ from what is expected of it, or NULL. */
static const char *
mismatch(const struct council *council, const struct scene *scene, const struct party *server)
{
	const struct seat *seat = council_seat(council, server);
	const struct expectation *expect = &server->state->expect;
	const char *name = server->target.name;
	bool settled = (!party_is_new(server) || server->progress->course == COURSE_FINISHED) &&
	               !party_is_dead(server) && expect->member == EXPECT_YES;

	/* One that someone starts again in mid-rollback joins again, and the rollback must take it out. */
	if (seat && expect->member == EXPECT_NO &&
	    !(party_is_new(server) && server->progress->course == COURSE_ROLLING_BACK))
		return pool_printf(scene->pool, "%s is a member, and should not be", name);
	if (!seat && settled)
		return pool_printf(scene->pool, "%s has no member", name);
	if (settled && !server->node && expect->node == EXPECT_YES &&
	    feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms))
		return pool_printf(scene->pool, "%s has a member but no Node", name);
	return NULL;
}

/* A joiner whose peer address is not the planned one is known only by its Node, which comes later. */
static bool
may_be_the_joiner(const struct council *council, const struct scene *scene, const struct member *member)
{
	const struct party *new = scene->new;

	return new &&new->target.roles &ROLE_ETCD &&new->state->expect.member != EXPECT_NO &&
	       !council_seat(council, new) && (!member->name || str_starts(member->name, new->target.name));
}

/* The first one stays, unless it may yet be explained and a later one may not. */
static void
note_ambiguity(struct council *council, const char *text, const struct party *about, int64_t read_ms)
{
	if (!text || (council->ambiguity && (council->ambiguous_ms || !read_ms)))
		return;
	council->ambiguity = text;
	council->odd_one = about ? about->target.name : NULL;
	council->ambiguous_ms = read_ms;
}

static void
find_ambiguity(struct council *council, const struct scene *scene, const struct account *best)
{
	const struct feed *nodes = scene_feed(scene, SOURCE_NODES);
	int64_t members_ms = best->seen_ms;

	EACH (server, &scene->servers) {
		struct account own = account_of(scene, server);

		members_ms = own.fresh ? MIN(members_ms, own.seen_ms) : members_ms;
	}

	int64_t all_ms = feed_fresh(nodes, scene->now_ms) ? MIN(members_ms, nodes->seen_ms) : 0;

	EACH (server, &scene->servers) {
		note_ambiguity(council, dissent(council, scene, server, best), server, members_ms);
		note_ambiguity(council, mismatch(council, scene, server), server, all_ms);
	}
	EACH (seat, &council->seats) {
		bool joins = may_be_the_joiner(council, scene, seat->member);

		if (!seat->party)
			note_ambiguity(council,
			               pool_printf(scene->pool, "member %s at %s has no Node",
			                           seat_name(scene, seat),
			                           str_or(seat->member->address, "no address")),
			               joins ? scene->new : NULL, joins ? 0 : all_ms);
	}
}

/* Then no member may be left to say that quorum is lost. */
static bool
most_are_off(const struct scene *scene)
{
	size_t off = 0;

	EACH (server, &scene->servers)
		off += server->state->expect.member == EXPECT_YES && party_power(scene, server) == ANSWER_NO;
	return off > scene->servers.len / 2;
}

void
council_init(struct council *council, const struct scene *scene)
{
	struct account best = best_account(scene);

	*council = (struct council){ .quorum = best.fresh && best.report->quorum };
	EACH (server, &scene->servers)
		council->leaderless |= !council->quorum && party_fact(scene, server, SOURCE_ETCD);
	council->leaderless |= !council->quorum && most_are_off(scene);
	if (!best.report)
		return;
	EACH (member, &best.report->members)
		list_add(scene->pool, &council->seats)->member = member;
	assign_seats(council, scene);
	EACH (seat, &council->seats) {
		seat->trouble = examine(seat, scene, &best);
		seat->healthy = !seat->trouble;
		seat->leader = council->quorum && seat->member->id == best.report->leader_id;
		council->voters += !seat->member->learner;
		council->healthy_voters += !seat->member->learner && seat->healthy;
	}
	if (best.fresh)
		find_ambiguity(council, scene, &best);
}

const struct seat *
council_seat(const struct council *council, const struct party *party)
{
	EACH (seat, &council->seats) {
		if (party && seat->party && str_eq(seat->party->target.id, party->target.id))
			return seat;
	}
	return NULL;
}

bool
council_has_lost(const struct council *council, const struct party *old)
{
	return old->target.roles & ROLE_ETCD &&
	       (old->state->expect.member != EXPECT_YES ||
	        (council->quorum && old->state->identity.member_id && !council_seat(council, old)));
}

int
council_spare(int voters, int healthy_voters)
{
	return healthy_voters - (voters / 2 + 1);
}

const char *
council_spare_text(struct pool *pool, int spare)
{
	return spare > 0 ? pool_printf(pool, "can spare %d failure%s", spare, str_plural(spare))
	                 : "can spare no failure";
}

const char *
seat_name(const struct scene *scene, const struct seat *seat)
{
	if (seat->party)
		return seat->party->target.name;
	return seat->member->name ? seat->member->name
	                          : pool_printf(scene->pool, "%" PRIx64, seat->member->id);
}
