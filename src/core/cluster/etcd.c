#include "core/cluster/etcd.h"

#include <inttypes.h>

#include "base/str.h"
#include "core/cluster/machine.h"

/*
 * etcd itself refuses requests on a member this many entries behind. Members are polled at different
 * moments, so an older poll is also allowed what a very busy cluster writes in between.
 */
enum {
	LAG_LIMIT = 5000,
	ENTRIES_PER_MS = 5,
};

/* A poll is what one server reports of the membership. */
struct poll {
	const struct machine *server;
	const struct etcd_report *report;
	int64_t seen_ms;
	bool fresh;
};

static struct poll
poll_of(const struct context *context, const struct machine *server)
{
	const struct feed *feed = machine_feed(context, server, SOURCE_ETCD);

	return (struct poll){ server, feed_one(feed), feed->seen_ms,
		              machine_fact(context, server, SOURCE_ETCD) };
}

static bool
is_better_poll(const struct poll *a, const struct poll *b)
{
	if (a->fresh != b->fresh)
		return a->fresh;
	if (a->fresh && a->report->quorum != b->report->quorum)
		return a->report->quorum;
	if (a->report->applied_index != b->report->applied_index)
		return a->report->applied_index > b->report->applied_index;
	return a->seen_ms > b->seen_ms;
}

static struct poll
best_poll(const struct context *context)
{
	struct poll best = { 0 };

	EACH (server, &context->servers) {
		struct poll poll = poll_of(context, server);

		if (poll.report && poll.report->members.len && (!best.report || is_better_poll(&poll, &best)))
			best = poll;
	}
	return best;
}

static const struct member *
listed(const struct etcd_report *report, uint64_t id)
{
	EACH (member, &report->members) {
		if (member->id == id)
			return member;
	}
	return NULL;
}

enum proof {
	BY_PIN,
	BY_NAME,
	BY_ADDRESS,
	PROOF_COUNT,
};

/* A weaker proof counts only where no stronger one could have told. */
static bool
is_member(const struct context *context, const struct machine *machine, const struct member *member,
          enum proof proof)
{
	uint64_t pin = machine->state->identity.member_id;

	if (proof == BY_PIN)
		return pin == member->id;
	/* A stalled learner may be evicted. It then adds itself again under a new ID, and is promoted. */
	if (pin &&
	    !(machine_is_new(machine) && (member->learner || machine->progress->state != PROGRESS_FINISHED)))
		return false;

	enum answer named =
		machine->node ? context->distro->names_member(machine->node, member) : ANSWER_UNKNOWN;

	if (proof == BY_NAME)
		return named == ANSWER_YES;
	return named == ANSWER_UNKNOWN && machine->state->expect.member != EXPECT_NO &&
	       str_eq(machine->target.address, member->address);
}

static void
match_members(struct etcd_cluster *etcd, const struct context *context)
{
	for (enum proof proof = 0; proof < PROOF_COUNT; proof++) {
		EACH (status, &etcd->members) {
			EACH (server, &context->servers) {
				if (!status->machine && is_member(context, server, status->member, proof) &&
				    !etcd_member_of(etcd, server))
					status->machine = server;
			}
		}
	}
}

/*
 * Polls on either side of an election name different leaders. A voter that proves a quorum follows the
 * true leader of its moment, so that proof stands in for comparing them.
 */
static const char *
member_trouble(struct member_status *status, const struct context *context, const struct poll *best)
{
	if (!status->machine)
		return "belongs to no known machine";

	struct poll own = poll_of(context, status->machine);

	if (machine_power(context, status->machine) == ANSWER_NO)
		return "is powered off";
	if (!own.fresh)
		return status->member->name ? "does not answer" : "has not started";
	if (own.report->cluster_id != best->report->cluster_id || own.report->member_id != status->member->id)
		return "answers as another member";
	status->report = own.report;
	if (best->report->raft_index > own.report->applied_index)
		status->lag = best->report->raft_index - own.report->applied_index;
	if (own.report->alarms.len)
		return pool_printf(context->pool, "has alarm %s", own.report->alarms.at[0]);
	if (!own.report->leader_id)
		return "has no leader";
	if (own.report->errors.len)
		return pool_printf(context->pool, "reports %s", own.report->errors.at[0]);
	if (!best->fresh || (!status->member->learner && !own.report->quorum))
		return "proves no quorum";
	if (status->lag > LAG_LIMIT + ENTRIES_PER_MS * (uint64_t)MAX(best->seen_ms - own.seen_ms, 0))
		return pool_printf(context->pool, "is %" PRIu64 " entries behind", status->lag);
	return NULL;
}

/* Whether this window is adding or removing the member, so that two polls may differ about it. */
static bool
in_transit(const struct context *context, const struct member *member)
{
	EACH_WINDOW_MACHINE (machine, context) {
		enum expect expect = machine->state->expect.member;
		bool changed = machine_is_new(machine)
		                       ? expect != EXPECT_NO || machine->state->identity.member_id
		                       : expect != EXPECT_YES;

		if (!changed || (machine->progress->state == PROGRESS_FINISHED &&
		                 machine->progress != context->run->latest))
			continue;
		for (enum proof proof = 0; proof < PROOF_COUNT; proof++) {
			if (is_member(context, machine, member, proof))
				return true;
		}
	}
	return false;
}

static bool
covers(const struct context *context, const struct etcd_report *a, const struct etcd_report *b)
{
	EACH (member, &b->members) {
		const struct member *same = listed(a, member->id);

		if ((!same || same->learner != member->learner) && !in_transit(context, member))
			return false;
	}
	return true;
}

static bool
is_taken(const struct etcd_cluster *etcd, uint64_t id)
{
	EACH (status, &etcd->members) {
		if (status->machine && status->member->id == id)
			return true;
	}
	return false;
}

/* Returns how a server's own report differs from the best one, or NULL. */
static const char *
disagreement(const struct etcd_cluster *etcd, const struct context *context, const struct machine *server,
             const struct poll *best)
{
	const struct member_status *status = etcd_member_of(etcd, server);
	const struct etcd_report *own = machine_fact(context, server, SOURCE_ETCD);
	const char *name = server->target.name, *other = best->server->target.name;

	if (own && own->cluster_id != best->report->cluster_id)
		return pool_printf(context->pool, "%s and %s are in different clusters", name, other);
	if (own && (status ? own->member_id != status->member->id : is_taken(etcd, own->member_id)))
		return pool_printf(context->pool, "%s answers as member %" PRIx64 ", which is not its own",
		                   name, own->member_id);
	if (own && own->quorum && own->members.len &&
	    !(covers(context, own, best->report) && covers(context, best->report, own)))
		return pool_printf(context->pool, "%s and %s list different members", name, other);
	return NULL;
}

/* Returns how a server's member and Node differ from what is expected of it, or NULL. */
static const char *
mismatch(const struct etcd_cluster *etcd, const struct context *context, const struct machine *server)
{
	const struct member_status *status = etcd_member_of(etcd, server);
	const struct expectation *expect = &server->state->expect;
	const char *name = server->target.name;
	bool settled = (!machine_is_new(server) || server->progress->state == PROGRESS_FINISHED) &&
	               !machine_is_dead(server) && expect->member == EXPECT_YES;

	/* One that someone starts again in mid-rollback joins again, and the rollback must take it out. */
	if (status && expect->member == EXPECT_NO &&
	    !(machine_is_new(server) && server->progress->state == PROGRESS_ROLLING_BACK))
		return pool_printf(context->pool, "%s is a member, and should not be", name);
	if (!status && settled)
		return pool_printf(context->pool, "%s has no member", name);
	if (settled && !server->node && expect->node == EXPECT_YES &&
	    feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms))
		return pool_printf(context->pool, "%s has a member but no Node", name);
	return NULL;
}

/* A joiner whose peer address is not the planned one is known only by its Node, which comes later. */
static bool
may_be_the_joiner(const struct etcd_cluster *etcd, const struct context *context, const struct member *member)
{
	const struct machine *successor = context->successor;

	return successor && successor->target.roles & ROLE_ETCD &&
	       successor->state->expect.member != EXPECT_NO && !etcd_member_of(etcd, successor) &&
	       (!member->name || str_starts(member->name, successor->target.name));
}

/* The first ambiguity stays, unless it may yet be explained and a later one may not. */
static void
note_ambiguity(struct etcd_cluster *etcd, const char *text, const struct machine *about, int64_t read_ms)
{
	if (!text || (etcd->ambiguity && (etcd->ambiguous_ms || !read_ms)))
		return;
	etcd->ambiguity = text;
	etcd->ambiguous_node = about ? about->target.name : NULL;
	etcd->ambiguous_ms = read_ms;
}

static void
find_ambiguity(struct etcd_cluster *etcd, const struct context *context, const struct poll *best)
{
	const struct feed *nodes = context_feed(context, SOURCE_NODES);
	int64_t members_ms = best->seen_ms;

	EACH (server, &context->servers) {
		struct poll own = poll_of(context, server);

		members_ms = own.fresh ? MIN(members_ms, own.seen_ms) : members_ms;
	}

	int64_t all_ms = feed_fresh(nodes, context->now_ms) ? MIN(members_ms, nodes->seen_ms) : 0;

	EACH (server, &context->servers) {
		note_ambiguity(etcd, disagreement(etcd, context, server, best), server, members_ms);
		note_ambiguity(etcd, mismatch(etcd, context, server), server, all_ms);
	}
	EACH (status, &etcd->members) {
		bool joins = may_be_the_joiner(etcd, context, status->member);

		if (!status->machine)
			note_ambiguity(etcd,
			               pool_printf(context->pool, "member %s at %s has no Node",
			                           member_name(context, status),
			                           str_or(status->member->address, "no address")),
			               joins ? context->successor : NULL, joins ? 0 : all_ms);
	}
}

/* If most servers are off, no member may be left to say that quorum is lost. */
static bool
most_are_off(const struct context *context)
{
	size_t off = 0;

	EACH (server, &context->servers)
		off += server->state->expect.member == EXPECT_YES &&
		       machine_power(context, server) == ANSWER_NO;
	return off > context->servers.len / 2;
}

void
etcd_cluster_init(struct etcd_cluster *etcd, const struct context *context)
{
	struct poll best = best_poll(context);

	*etcd = (struct etcd_cluster){ .quorum = best.fresh && best.report->quorum };
	EACH (server, &context->servers)
		etcd->leaderless |= !etcd->quorum && machine_fact(context, server, SOURCE_ETCD);
	etcd->leaderless |= !etcd->quorum && most_are_off(context);
	if (!best.report)
		return;
	EACH (member, &best.report->members)
		list_add(context->pool, &etcd->members)->member = member;
	match_members(etcd, context);
	EACH (status, &etcd->members) {
		status->trouble = member_trouble(status, context, &best);
		status->healthy = !status->trouble;
		status->leader = etcd->quorum && status->member->id == best.report->leader_id;
		etcd->voters += !status->member->learner;
		etcd->healthy_voters += !status->member->learner && status->healthy;
	}
	if (best.fresh)
		find_ambiguity(etcd, context, &best);
}

const struct member_status *
etcd_member_of(const struct etcd_cluster *etcd, const struct machine *machine)
{
	EACH (status, &etcd->members) {
		if (machine && status->machine && machine_equals(status->machine, machine))
			return status;
	}
	return NULL;
}

bool
etcd_has_lost(const struct etcd_cluster *etcd, const struct machine *old)
{
	return old->target.roles & ROLE_ETCD &&
	       (old->state->expect.member != EXPECT_YES ||
	        (etcd->quorum && old->state->identity.member_id && !etcd_member_of(etcd, old)));
}

int
etcd_spare(int voters, int healthy_voters)
{
	return healthy_voters - (voters / 2 + 1);
}

const char *
etcd_spare_text(struct pool *pool, int spare)
{
	return spare > 0 ? pool_printf(pool, "can spare %d failure%s", spare, str_plural(spare))
	                 : "can spare no failure";
}

const char *
even_voters_warning(struct pool *pool, int voters)
{
	if (!voters || voters % 2)
		return NULL;
	return pool_printf(pool,
	                   "etcd is left with an even number of voters: %d survive no more failures than %d",
	                   voters, voters - 1);
}

const char *
member_name(const struct context *context, const struct member_status *status)
{
	if (status->machine)
		return status->machine->target.name;
	return status->member->name ? status->member->name
	                            : pool_printf(context->pool, "%" PRIx64, status->member->id);
}

bool
member_is_healthy_voter(const struct member_status *status)
{
	return status && status->healthy && !status->member->learner;
}
