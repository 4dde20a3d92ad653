#include "base/str.h"
#include "core/gates/parties.h"

/* MET while a quorum is proven. Otherwise the verdict, with its reason. */
static enum verdict
need_quorum(const struct scene *scene, struct reason *why)
{
	const struct council *council = &scene->council;
	const char *silent = NULL;

	EACH (server, &scene->servers) {
		if (party_fact(scene, server, SOURCE_ETCD))
			gate_need(scene, SOURCE_ETCD, server->target.id, why);
		else if (!silent && party_serves(server))
			silent = server->target.id;
	}
	if (council->quorum)
		return MET;
	if (council->leaderless)
		return because(why, UNMET, "quorum is lost: no member can prove one");
	because(why, UNKNOWN,
	        scene->servers.len ? "no member answers"
	                           : "no server to ask: etcd is read on RKE2 and Talos hosts");
	if (silent)
		gate_need(scene, SOURCE_ETCD, silent, why);
	return UNKNOWN;
}

static void
check_server(struct tally *tally, const struct scene *scene, const struct party *server)
{
	const struct seat *seat = council_seat(&scene->council, server);
	const struct feed *feed = store_feed(scene->store, SOURCE_ETCD, server->target.id);
	const char *name = server->target.name;
	enum verdict fault = party_serves(server) ? UNMET : DOUBTFUL;
	bool taken = false;

	if (server->state->expect.member != EXPECT_YES || (!seat && fault == DOUBTFUL))
		return;
	if (!seat)
		taken = tally_add(tally, UNMET, "%s has not joined yet", name);
	else if (seat->member->learner)
		taken = tally_add(tally, fault, "%s is still a learner%s%s", name,
		                  seat->trouble ? ", and " : "", str_or(seat->trouble, ""));
	else if (!seat->healthy && party_power(scene, server) == ANSWER_NO)
		taken = tally_add(tally, fault, "%s %s", name, seat->trouble);
	else if (!seat->healthy && feed->state == FEED_FAILED && fault == UNMET)
		taken = tally_add(tally, UNMET, "%s %s: %s", name, seat->trouble, feed->error);
	else if (!seat->healthy)
		taken = tally_add(tally, fault == UNMET && !feed_fresh(feed, scene->now_ms) ? UNKNOWN : fault,
		                  "%s %s", name, seat->trouble);
	else if (fault == UNMET && !server->node &&
	         feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms))
		taken = tally_add(tally, UNMET, "%s has no Node yet", name);
	if (taken)
		tally->why->node = name;
}

static enum verdict
check_health(const struct scene *scene, const struct party *party, struct reason *why)
{
	const struct council *council = &scene->council;
	struct tally tally = { why };

	if (!scene->servers.len) {
		/* Without Nodes or a journal, nothing says yet who the servers are. */
		if (scene->replacement && (scene->replacement->rke2 || scene->replacement->talos) &&
		    !gate_need(scene, SOURCE_NODES, NULL, why))
			return UNKNOWN;
		return because(why, SKIPPED, "no RKE2 server to ask");
	}

	enum verdict quorum = need_quorum(scene, why);

	if (quorum != MET)
		return quorum;
	if (council->ambiguity) {
		why->node = council->odd_one;
		why->disputed_ms = council->ambiguous_ms;
		return because(why, UNMET, "ambiguous: %s", council->ambiguity);
	}
	EACH (server, &scene->servers)
		check_server(&tally, scene, server);

	const char *count =
		pool_printf(scene->pool, "%d/%d voters, %d to spare", council->healthy_voters,
	                    council->voters, MAX(council_spare(council->voters, council->healthy_voters), 0));
	enum verdict verdict = tally_end(&tally, MET, "%s", count);

	if (verdict != MET && council->healthy_voters < council->voters)
		str_append(why->text, "; %s", count);
	return verdict;
}

const struct gate gate_etcd_health = {
	.name = "etcd-health",
	.help = "Quorum is proven, and members and Nodes match one to one as healthy voters.",
	.pane = PANE_ETCD,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(10), /* a joining server pulls its images first */
	.check = check_health,
};

/* A member that no other machine accounts for, and that has this one's ID or address. */
static bool
may_hold_stray_seat(const struct council *council, const struct party *party)
{
	EACH (seat, &council->seats) {
		if (!seat->party && (seat->member->id == party->state->identity.member_id ||
		                     str_eq(seat->member->address, party->target.address)))
			return true;
	}
	return false;
}

/* Why the machine has no vote, where that needs no word from etcd; else NULL. */
static const char *
voteless(const struct scene *scene, const struct party *party)
{
	unsigned roles = party->target.roles | (party->node ? node_roles(party->node) : 0);

	if (council_seat(&scene->council, party) || may_hold_stray_seat(&scene->council, party))
		return NULL;
	/* Only RKE2 and Talos say which control planes run etcd; kubeadm's do, without a label. */
	if (roles && !(roles & ROLE_ETCD) && (scene->servers.len || !(roles & ROLE_CONTROL_PLANE)))
		return "not a member";
	if (party->state->expect.member != EXPECT_NO)
		return NULL;
	if (party_is_old(party) || party->state->identity.member_id)
		return "no longer a member";
	return party->node && party_awaits_join(party) ? NULL : "not a member yet";
}

/* Quorum is proven, and the membership does not list the machine. */
static enum verdict
judge_unlisted(const struct scene *scene, const struct party *party, struct reason *why)
{
	const struct council *council = &scene->council;
	const struct etcd *own = party_fact(scene, party, SOURCE_ETCD);
	/* A join that went astray makes all ambiguous, and must still be undone. */
	bool outsider = party_is_new(party);

	EACH (seat, &council->seats)
		outsider &= seat->party && !(own && own->member_id == seat->member->id);
	if (council->ambiguity && !outsider)
		return because(why, UNMET, "ambiguous: %s", council->ambiguity);
	return because(why, MET, "not a member");
}

/* Silence alone proves nothing: a member that SSH cannot reach may be voting. */
static bool
is_down(const struct scene *scene, const struct seat *seat)
{
	return !seat->healthy &&
	       (seat->report || party_is_dead(seat->party) || party_power(scene, seat->party) == ANSWER_NO);
}

static enum verdict
judge_voter(const struct scene *scene, const struct seat *own, bool removes, struct reason *why)
{
	const struct council *council = &scene->council;
	const char *weak = NULL;
	int rest = 0;

	EACH (seat, &council->seats) {
		const struct expectation *expect = &seat->party->state->expect;
		/* A change that was sent may land at any moment. */
		bool leaving = expect->power != EXPECT_YES || expect->member != EXPECT_YES;
		const char *trouble = seat->trouble           ? seat->trouble
		                      : seat->member->learner ? "is still a learner"
		                      : leaving               ? "is leaving"
		                                              : NULL;

		if (seat == own)
			continue;
		rest += !trouble;
		if (trouble && !weak)
			weak = pool_printf(scene->pool, "%s %s", seat_name(scene, seat), trouble);
	}

	/* A power-off leaves the seat in the membership, so the rest must be a majority with it counted. */
	int now = council_spare(council->voters, council->healthy_voters);
	int silenced = council_spare(council->voters, rest),
	    removed = council_spare(council->voters - 1, rest);

	/* Two healthy voters can become one, but only by agreeing to it while both are up. */
	bool shrinks = !weak && own->healthy && removed >= 0;

	if (silenced < 0 && !(removes && shrinks))
		return because(why, UNMET, "%s%s%d of %d voters would be left: no quorum%s", str_or(weak, ""),
		               weak ? "; " : "", rest, council->voters,
		               shrinks ? ", unless its member is removed first" : "");
	if (weak && !is_down(scene, own))
		return because(why, UNMET, "%s: no other voter may go; spare failures %d now", weak, now);
	if (silenced != removed && !removes)
		return because(why, MET, "spare failures %d now, %d after removal, %d if only powered off",
		               now, removed, silenced);
	return because(why, MET, "spare failures %d now, %d after", now, removed);
}

static enum verdict
judge_loss(const struct scene *scene, const struct party *party, bool removes, struct reason *why)
{
	const struct seat *seat = council_seat(&scene->council, party);
	const char *none = voteless(scene, party);
	bool by_labels = !party->state->identity.roles && !party_is_new(party);

	if (none)
		return by_labels && !gate_need(scene, SOURCE_NODES, NULL, why)
		               ? UNKNOWN
		               : because(why, MET, "%s", none);

	enum verdict quorum = need_quorum(scene, why);

	if (quorum != MET)
		return quorum;
	if (!seat)
		return judge_unlisted(scene, party, why);
	if (scene->council.ambiguity)
		return because(why, UNMET, "ambiguous: %s", scene->council.ambiguity);
	if (seat->member->learner)
		return because(why, MET, "a learner has no vote; spare failures stay at %d",
		               council_spare(scene->council.voters, scene->council.healthy_voters));
	return judge_voter(scene, seat, removes, why);
}

static enum verdict
check_quorum(const struct scene *scene, const struct party *party, struct reason *why)
{
	return judge_loss(scene, party, false, why);
}

static enum verdict
check_removal(const struct scene *scene, const struct party *party, struct reason *why)
{
	return judge_loss(scene, party, true, why);
}

const struct gate gate_etcd_quorum = {
	.name = "etcd-quorum",
	.help = "etcd keeps its quorum if this machine loses its vote now.",
	.pane = PANE_ETCD,
	.scope = ON_ANY,
	.timeout_ms = MINUTES(2),
	.vital = true,
	.every_change = true,
	.advice = true,
	.check = check_quorum,
};

const struct gate gate_etcd_removal = {
	.name = "etcd-quorum",
	.help = "etcd keeps its quorum if this machine's member is removed now.",
	.pane = PANE_ETCD,
	.scope = ON_ANY,
	.timeout_ms = MINUTES(2),
	.vital = true,
	.every_change = true,
	.advice = true,
	.check = check_removal,
};

static bool
may_touch_etcd(const struct party *party)
{
	return party && (party_has_host(party) || party_is_talos(party)) &&
	       (!party->target.roles || party->target.roles & ROLE_ETCD);
}

/* When the newest usable snapshot in S3 was made, or 0. One on a server's own disk dies with it. */
static int64_t
newest_in_s3(const struct feed *files, const char **where)
{
	int64_t newest_ms = 0, at_ms;

	EACH_FACT (struct resource, file, feed_all(files)) {
		const char *location = pairs_get(&file->fields, "spec.location");

		if (str_starts(location, "s3://") &&
		    str_eq(pairs_get(&file->fields, "status.readyToUse"), "true") &&
		    units_parse_time(str_or(pairs_get(&file->fields, "status.creationTime"), ""), &at_ms) &&
		    at_ms > newest_ms) {
			newest_ms = at_ms;
			*where = location;
		}
	}
	return newest_ms;
}

static enum verdict
check_snapshot(const struct scene *scene, const struct party *party, struct reason *why)
{
	int64_t max_age_ms = scene->window->snapshot.max_age_ms;
	const char *where = scene->run->snapshot;
	int64_t at_ms = where ? scene->run->snapshot_ms : 0;

	if (!may_touch_etcd(scene->old) && !may_touch_etcd(scene->new))
		return because(why, SKIPPED, "no etcd node is replaced");
	if (!at_ms || scene->now_ms - at_ms >= max_age_ms) {
		const struct feed *files = gate_need(scene, SOURCE_RESOURCES, SNAPSHOT_FILES, why);

		if (!files)
			return UNKNOWN;

		int64_t s3_ms = newest_in_s3(files, &where);

		at_ms = MAX(at_ms, s3_ms);
	}

	int64_t age_ms = MAX(scene->now_ms - at_ms, 0);

	if (!at_ms)
		return because(why, UNMET, "none off the node; snapshot takes one");
	if (age_ms >= max_age_ms)
		return because(why, UNMET, "the last off the node is %s old; snapshot takes one",
		               units_duration(age_ms).text);
	return because(why, MET, "%s old; a restore also needs the %s; %s", units_duration(age_ms).text,
	               restore_needs(scene), where);
}

const struct gate gate_etcd_snapshot = {
	.name = "etcd-snapshot",
	.help = "A recent snapshot is kept off the servers.",
	.pane = PANE_ETCD,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(5),
	.advice = true,
	.check = check_snapshot,
};
