#include "base/str.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

/* MET while a quorum is proven. Otherwise the verdict, with its reason. */
static enum verdict
need_quorum(const struct context *context, struct reason *why)
{
	const struct etcd_cluster *etcd = &context->etcd;
	const char *silent = NULL;

	EACH (server, &context->servers) {
		if (machine_fact(context, server, SOURCE_ETCD))
			gate_need(context, SOURCE_ETCD, server->target.id.text, why);
		else if (!silent && machine_serves(server))
			silent = server->target.id.text;
	}
	if (etcd->quorum)
		return MET;
	if (etcd->leaderless)
		return because(why, UNMET, "quorum is lost: no member can prove one");
	because(why, UNKNOWN,
	        context->servers.len ? "no member answers"
	                             : "no server to ask: etcd is read on RKE2 and Talos hosts");
	if (silent)
		gate_need(context, SOURCE_ETCD, silent, why);
	return UNKNOWN;
}

static void
check_server(struct findings *findings, const struct context *context, const struct machine *server)
{
	const struct member_status *status = etcd_member_of(&context->etcd, server);
	const struct feed *feed = machine_feed(context, server, SOURCE_ETCD);
	const char *name = server->target.name;
	enum verdict fault = machine_serves(server) ? UNMET : DOUBTFUL;
	bool blamed = false;

	if (server->state->expect.member != EXPECT_YES || (!status && fault == DOUBTFUL))
		return;
	if (!status)
		blamed = findings_add(findings, UNMET, "%s has not joined yet", name);
	else if (status->member->learner)
		blamed = findings_add(findings, fault, "%s is still a learner%s%s", name,
		                      status->trouble ? ", and " : "", str_or(status->trouble, ""));
	else if (!status->healthy && machine_power(context, server) == ANSWER_NO)
		blamed = findings_add(findings, fault, "%s %s", name, status->trouble);
	else if (!status->healthy && feed->state == FEED_FAILED && fault == UNMET)
		blamed = findings_add(findings, UNMET, "%s %s: %s", name, status->trouble, feed->error);
	else if (!status->healthy)
		blamed = findings_add(findings,
		                      fault == UNMET && !feed_fresh(feed, context->now_ms) ? UNKNOWN : fault,
		                      "%s %s", name, status->trouble);
	else if (fault == UNMET && !server->node &&
	         feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms))
		blamed = findings_add(findings, UNMET, "%s has no Node yet", name);
	if (blamed)
		findings->why->node = name;
}

static enum verdict
check_health(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct etcd_cluster *etcd = &context->etcd;
	struct findings findings = { why };

	if (!context->servers.len) {
		/* Without Nodes or a journal, nothing says yet who the servers are. */
		if (context->replacement && context->replacement->distro->access != ACCESS_NONE &&
		    !gate_need(context, SOURCE_NODES, NULL, why))
			return UNKNOWN;
		return because(why, SKIPPED, "no RKE2 server to ask");
	}

	enum verdict quorum = need_quorum(context, why);

	if (quorum != MET)
		return quorum;
	if (etcd->ambiguity) {
		why->node = etcd->ambiguous_node;
		why->disputed_ms = etcd->ambiguous_ms;
		return because(why, UNMET, "ambiguous: %s", etcd->ambiguity);
	}
	EACH (server, &context->servers)
		check_server(&findings, context, server);

	const char *count = pool_printf(context->pool, "%d/%d voters, %d to spare", etcd->healthy_voters,
	                                etcd->voters, MAX(etcd_spare(etcd->voters, etcd->healthy_voters), 0));
	enum verdict verdict = findings_end(&findings, MET, "%s", count);

	if (verdict != MET && etcd->healthy_voters < etcd->voters)
		str_append(why->text, "; %s", count);
	return verdict;
}

const struct gate gate_etcd_health = {
	.name = "etcd-health",
	.help = "Quorum is proven, and members and Nodes match one to one as healthy voters.",
	.advice = "Bring the named member back, or declare its machine `dead: true` and replace it. If "
		  "membership is ambiguous, compare `etcdctl member list` with `kubectl get nodes`, and "
		  "settle the difference by hand.",
	.pane = PANE_ETCD,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(10), /* A joining server pulls its images first. */
	.check = check_health,
};

/* A member that no other machine accounts for, and that has this one's ID or address. */
static bool
may_be_unmatched_member(const struct etcd_cluster *etcd, const struct machine *machine)
{
	EACH (status, &etcd->members) {
		if (!status->machine && (status->member->id == machine->state->identity.member_id ||
		                         str_eq(status->member->address, machine->target.address)))
			return true;
	}
	return false;
}

/* Why the machine has no vote, where that needs no word from etcd; else NULL. */
static const char *
why_no_vote(const struct context *context, const struct machine *machine)
{
	unsigned roles = machine->target.roles | (machine->node ? node_roles(context, machine->node) : 0);

	if (etcd_member_of(&context->etcd, machine) || may_be_unmatched_member(&context->etcd, machine))
		return NULL;
	/* Only a known distribution says which control planes run etcd; kubeadm's do, without a label. */
	if (roles && !(roles & ROLE_ETCD) && (context->servers.len || !(roles & ROLE_CONTROL_PLANE)))
		return "not a member";
	if (machine->state->expect.member != EXPECT_NO)
		return NULL;
	if (machine_is_old(machine) || machine->state->identity.member_id)
		return "no longer a member";
	return machine->node && machine_awaits_join(machine) ? NULL : "not a member yet";
}

/* Quorum is proven, and the membership does not list the machine. */
static enum verdict
check_unlisted(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct etcd_cluster *etcd = &context->etcd;
	const struct etcd_report *own = machine_fact(context, machine, SOURCE_ETCD);
	/* A join that went astray makes all ambiguous, and must still be undone. */
	bool outsider = machine_is_new(machine);

	EACH (status, &etcd->members)
		outsider &= status->machine && !(own && own->member_id == status->member->id);
	if (etcd->ambiguity && !outsider)
		return because(why, UNMET, "ambiguous: %s", etcd->ambiguity);
	return because(why, MET, "not a member");
}

/* Silence alone proves nothing: a member that SSH cannot reach may be voting. */
static bool
is_down(const struct context *context, const struct member_status *status)
{
	return !status->healthy && (status->report || machine_is_dead(status->machine) ||
	                            machine_power(context, status->machine) == ANSWER_NO);
}

static enum verdict
check_voter(const struct context *context, const struct member_status *own, bool removes, struct reason *why)
{
	const struct etcd_cluster *etcd = &context->etcd;
	const char *unhealthy = NULL;
	int rest = 0;

	EACH (status, &etcd->members) {
		const struct expectation *expect = &status->machine->state->expect;
		/* A change that was sent may land at any moment. */
		bool leaving = expect->power != EXPECT_YES || expect->member != EXPECT_YES;
		const char *trouble = status->trouble           ? status->trouble
		                      : status->member->learner ? "is still a learner"
		                      : leaving                 ? "is leaving"
		                                                : NULL;

		if (status == own)
			continue;
		rest += !trouble;
		if (trouble && !unhealthy)
			unhealthy =
				pool_printf(context->pool, "%s %s", member_name(context, status), trouble);
	}

	/* A power-off leaves the member in the membership, so the rest must be a majority with it counted. */
	int now = etcd_spare(etcd->voters, etcd->healthy_voters);
	int silenced = etcd_spare(etcd->voters, rest), removed = etcd_spare(etcd->voters - 1, rest);

	/* Two healthy voters can become one, but only by agreeing to it while both are up. */
	bool shrinks = !unhealthy && own->healthy && removed >= 0;

	if (silenced < 0 && !(removes && shrinks))
		return because(why, UNMET, "%s%s%d of %d voters would be left: no quorum%s",
		               str_or(unhealthy, ""), unhealthy ? "; " : "", rest, etcd->voters,
		               shrinks ? ", unless its member is removed first" : "");
	if (unhealthy && !is_down(context, own))
		return because(why, UNMET, "%s: no other voter may go; spare failures %d now", unhealthy,
		               now);
	if (silenced != removed && !removes)
		return because(why, MET, "spare failures %d now, %d after removal, %d if only powered off",
		               now, removed, silenced);
	return because(why, MET, "spare failures %d now, %d after", now, removed);
}

static enum verdict
check_loss(const struct context *context, const struct machine *machine, bool removes, struct reason *why)
{
	const struct member_status *status = etcd_member_of(&context->etcd, machine);
	const char *none = why_no_vote(context, machine);
	bool by_labels = !machine->state->identity.roles && !machine_is_new(machine);

	if (none)
		return by_labels && !gate_need(context, SOURCE_NODES, NULL, why)
		               ? UNKNOWN
		               : because(why, MET, "%s", none);

	enum verdict quorum = need_quorum(context, why);

	if (quorum != MET)
		return quorum;
	if (!status)
		return check_unlisted(context, machine, why);
	if (context->etcd.ambiguity)
		return because(why, UNMET, "ambiguous: %s", context->etcd.ambiguity);
	if (status->member->learner)
		return because(why, MET, "a learner has no vote; spare failures stay at %d",
		               etcd_spare(context->etcd.voters, context->etcd.healthy_voters));
	return check_voter(context, status, removes, why);
}

static enum verdict
check_quorum(const struct context *context, const struct machine *machine, struct reason *why)
{
	return check_loss(context, machine, false, why);
}

static enum verdict
check_removal(const struct context *context, const struct machine *machine, struct reason *why)
{
	return check_loss(context, machine, true, why);
}

const struct gate gate_etcd_quorum = {
	.name = "etcd-quorum",
	.help = "etcd keeps its quorum if this machine loses its vote now.",
	.advice = "Bring back the member that the reason names, or remove that member first.",
	.pane = PANE_ETCD,
	.scope = ON_ANY,
	.timeout_ms = MINUTES(2),
	.unwaivable = true,
	.every_change = true,
	.hypothetical = true,
	.check = check_quorum,
};

const struct gate gate_etcd_removal = {
	.name = "etcd-quorum",
	.help = "etcd keeps its quorum if this machine's member is removed now.",
	.advice = "Bring back the member that the reason names, or remove that member first.",
	.pane = PANE_ETCD,
	.scope = ON_ANY,
	.timeout_ms = MINUTES(2),
	.unwaivable = true,
	.every_change = true,
	.hypothetical = true,
	.check = check_removal,
};

static bool
may_touch_etcd(const struct machine *machine)
{
	return machine && machine_has_host(machine) && !replacement_reboots(machine->progress->replacement) &&
	       (!machine->target.roles || machine->target.roles & ROLE_ETCD);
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
check_snapshot(const struct context *context, const struct machine *machine, struct reason *why)
{
	int64_t max_age_ms = context->window->snapshot.max_age_ms;
	const char *where = context->run->snapshot;
	int64_t at_ms = where ? context->run->snapshot_ms : 0;

	if (!may_touch_etcd(context->old) && !may_touch_etcd(context->successor))
		return because(why, SKIPPED, "no etcd node is replaced");
	if (!at_ms || context->now_ms - at_ms >= max_age_ms) {
		const struct feed *files = gate_need(context, SOURCE_RESOURCES, SNAPSHOT_FILES, why);

		if (!files)
			return UNKNOWN;

		int64_t s3_ms = newest_in_s3(files, &where);

		at_ms = MAX(at_ms, s3_ms);
	}

	int64_t age_ms = MAX(context->now_ms - at_ms, 0);

	if (!at_ms)
		return because(why, UNMET, "none off the node; snapshot takes one");
	if (age_ms >= max_age_ms)
		return because(why, UNMET, "the last off the node is %s old; snapshot takes one",
		               units_duration(age_ms).text);
	return because(why, MET, "%s old; a restore also needs the %s; %s", units_duration(age_ms).text,
	               context->distro->restore_needs, where);
}

const struct gate gate_etcd_snapshot = {
	.name = "etcd-snapshot",
	.help = "A recent snapshot is kept off the servers.",
	.advice = "Run :snapshot, or take a snapshot to S3. Keep the server token too, since a restore needs "
		  "it.",
	.pane = PANE_ETCD,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(5),
	.hypothetical = true,
	.check = check_snapshot,
};
