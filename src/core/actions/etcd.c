#include "base/str.h"
#include "core/action.h"

static const char *
hex(const struct job *job, uint64_t id)
{
	return pool_printf(job->scene->pool, "%016llx", (unsigned long long)id);
}

static bool
has_etcd_role(const struct scene *scene, const struct party *party)
{
	return party->target.roles & ROLE_ETCD;
}

/* The healthy voter best placed to act for the cluster: one that is not due to be replaced, if any. */
static const struct seat *
steadiest(const struct scene *scene, const struct seat *except)
{
	const struct seat *best = NULL;

	EACH (seat, &scene->council.seats) {
		if (seat == except || !seat->healthy || seat->member->learner || !seat->party)
			continue;
		if (!best || str_starts(best->party->target.id, "old/"))
			best = seat;
	}
	return best;
}

static void
brief_margin(struct brief *brief, const char *when, int voters, int healthy)
{
	int spare = council_spare(voters, healthy);

	brief_line(brief,
	           spare > 0    ? TONE_PLAIN
	           : spare == 0 ? TONE_WARN
	                        : TONE_BAD,
	           "%-9s %d of %d voters healthy, %s.", when, healthy, voters,
	           spare < 0 ? "no quorum" : council_spare_text(brief->pool, spare));
}

void
brief_votes(const struct job *job, struct brief *brief, enum vote change)
{
	const struct council *council = &job->scene->council;
	const struct seat *seat = council_seat(council, job->party);
	bool joins = change == VOTE_JOINS && !(seat && !seat->member->learner);
	bool votes = seat && !seat->member->learner && change != VOTE_STAYS && change != VOTE_JOINS;

	if (!council->seats.len || (!seat && !has_etcd_role(job->scene, job->party)))
		return;
	/* Without a quorum no voter counts as healthy, so there is nothing to add to. */
	if (!council->quorum) {
		brief_line(brief, TONE_BAD, "etcd proves no quorum: it takes %d of %d voters.",
		           council->voters / 2 + 1, council->voters);
		return;
	}
	if (!seat && !joins)
		brief_line(brief, TONE_PLAIN, "It is not a member of etcd, so no vote is at stake.");
	brief_margin(brief, "etcd now:", council->voters, council->healthy_voters);
	if (seat || joins)
		brief_margin(brief, "After:", council->voters + joins - (votes && change == VOTE_REMOVED),
		             council->healthy_voters + joins - (votes && seat->healthy) +
		                     (votes && change == VOTE_RETURNS));
}

static enum turn
move_leader_next(struct job *job)
{
	const struct seat *seat = council_seat(&job->scene->council, job->party);
	const struct seat *heir = steadiest(job->scene, seat);

	if (!seat || !seat->leader)
		return TURN_DONE;
	if (!heir)
		return job_wait(job, "no other voter is healthy enough to lead");

	/* An election may hand the leadership straight back. */
	const struct attempt *last = job_attempt(job, EFFECT_MOVE_LEADER, job->party->target.name);
	struct effect effect = { .kind = EFFECT_MOVE_LEADER, .uid = hex(job, heir->member->id) };

	if (last && last->outcome == OUTCOME_DONE && job->seen_ms > last->ended_ms + SECONDS(5))
		job_order(job, effect, NULL);
	return job_send(job, effect, NULL);
}

static void
move_leader_describe(const struct job *job, struct brief *brief)
{
	const struct seat *seat = council_seat(&job->scene->council, job->party);
	const struct seat *heir = steadiest(job->scene, seat);

	if (seat && seat->leader && heir)
		brief_line(brief, TONE_PLAIN, "Hands etcd's leadership from %s to %s.",
		           job->party->target.name,
		           party_is_talos(job->party) ? "another voter" : heir->party->target.name);
	else
		brief_line(brief, TONE_PLAIN, "%s does not lead etcd now, so nothing needs to move.",
		           job->party->target.name);
	brief_votes(job, brief, VOTE_STAYS);
}

const struct action action_move_leader = {
	.name = "move-leader",
	.help = "Hand etcd's leadership to another healthy voter.",
	.scope = ON_OLD | ON_NEW,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(ETCD),
	.needs_host = true,
	.hosts = HOSTS_BOTH,
	.next = move_leader_next,
	.describe = move_leader_describe,
	.applies = has_etcd_role,
};

static enum turn
remove_next(struct job *job)
{
	const struct seat *seat = council_seat(&job->scene->council, job->party);
	const struct seat *agent = steadiest(job->scene, seat);

	if (!seat)
		return TURN_DONE;
	if (seat->leader)
		return move_leader_next(job);
	if (!agent)
		return job_wait(job, "no other voter is healthy");

	struct effect effect = {
		.kind = EFFECT_REMOVE_MEMBER,
		.target = agent->party->target,
		.object = job->party->target.name,
		.uid = hex(job, seat->member->id),
	};

	return job_send(job, effect, NULL);
}

/* Its kubelet goes with its member, so a drain could never finish afterwards. */
static const char *
remove_refuse(const struct job *job)
{
	const char *occupied = job->task->move.fences ? NULL : party_occupied(job);

	return occupied ? occupied : party_lacks_heir(job);
}

static void
remove_describe(const struct job *job, struct brief *brief)
{
	const struct seat *seat = council_seat(&job->scene->council, job->party);

	if (!seat) {
		brief_line(brief, TONE_PLAIN, "%s is not a member of etcd.", job->party->target.name);
		return;
	}
	brief->pinned = hex(job, seat->member->id);
	brief_line(brief, TONE_PLAIN, "Removes the %s %s (%s) from etcd, for good.",
	           seat->member->learner ? "learner" : "voter",
	           str_or(seat->member->name, "that never started"), brief->pinned);
	brief_votes(job, brief, VOTE_REMOVED);
	brief_line(brief, TONE_COMMAND, "%s %s",
	           party_is_talos(job->party) ? "talosctl etcd remove-member" : "etcdctl member remove",
	           brief->pinned);
}

static bool
remove_no_return(const struct scene *scene, const struct party *party)
{
	return party->side == SIDE_OLD && has_etcd_role(scene, party) &&
	       party->state->expect.member == EXPECT_YES;
}

const struct action action_remove_member = {
	.name = "remove-member",
	.help = "Remove a drained or dead server's member from etcd.",
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(2),
	.reads = NEEDS(ETCD),
	.guards = { { &gate_etcd_removal, GUARD_STRICT },
	            { &gate_node_identity },
	            { &gate_etcd_snapshot },
	            { &gate_server_address } },
	.after = { .member = EXPECT_NO },
	.needs_host = true,
	.hosts = HOSTS_BOTH,
	.asks_in_rollback = true,
	.next = remove_next,
	.describe = remove_describe,
	.refuse = remove_refuse,
	.applies = has_etcd_role,
	.no_return = remove_no_return,
};

/* A healthy voter if there is one; but with quorum lost, any member's data is worth saving. */
static const struct party *
snapshot_source(const struct scene *scene)
{
	const struct seat *best = steadiest(scene, NULL);

	EACH (seat, &scene->council.seats)
		best = !best && seat->report && seat->party ? seat : best;
	return best ? best->party : NULL;
}

static enum turn
snapshot_next(struct job *job)
{
	const struct party *source = snapshot_source(job->scene);
	const char *name =
		pool_printf(job->scene->pool, "pitwall-%lld", (long long)job->task->started_ms / 1000);
	const struct attempt *last = job_attempt(job, EFFECT_SNAPSHOT, name);

	if (last && last->outcome == OUTCOME_DONE)
		return TURN_DONE;
	if (!source)
		return job_wait(job, "no etcd member answers");

	struct effect effect = { .kind = EFFECT_SNAPSHOT, .target = source->target, .object = name };

	return job_send(job, effect, NULL);
}

static void
snapshot_describe(const struct job *job, struct brief *brief)
{
	const struct party *source = snapshot_source(job->scene);

	brief_line(brief, TONE_PLAIN, "Saves an etcd snapshot on %s, copies it to %s and verifies it.",
	           source ? source->target.name : "a server",
	           str_or(job->scene->window->snapshot.directory, "pitwall's state directory"));
	brief_line(brief, TONE_DIM, "It holds every Secret. A restore also needs the %s.",
	           restore_needs(job->scene));
}

static bool
snapshot_applies(const struct scene *scene, const struct party *party)
{
	return (scene->old && has_etcd_role(scene, scene->old)) ||
	       (scene->new &&has_etcd_role(scene, scene->new));
}

/* The worse things stand, the more it is needed. */
static bool
snapshot_rescues(const struct party *party)
{
	return true;
}

const struct action action_snapshot = {
	.name = "snapshot",
	.help = "Save an etcd snapshot, and keep a verified copy on this machine.",
	.timeout_ms = MINUTES(15),
	.next = snapshot_next,
	.describe = snapshot_describe,
	.applies = snapshot_applies,
	.rescues = snapshot_rescues,
};
