/* The way back, worked out from what this window did and how things stand now. */
#include "base/str.h"
#include "core/doubt.h"
#include "core/join.h"
#include "core/no_return.h"
#include "core/state.h"
#include "core/talos/plan.h"
#include "core/workloads.h"

enum {
	MOST_NAMED = 3,
};

struct planner {
	const struct scene *scene;
	struct rollback *rollback;
	bool offered; /* The next key starts this plan. */
};

static void
add(struct planner *planner, const struct action *action, const struct party *party, bool fences)
{
	*list_add(planner->scene->pool, &planner->rollback->moves) =
		(struct move){ action, party->target.id, NULL, fences };
}

static void PRINTF(2, 3) add_note(struct planner *planner, const char *format, ...)
{
	struct pool *pool = planner->scene->pool;
	const char *earlier = planner->rollback->note;
	va_list args;

	va_start(args, format);

	const char *note = pool_vprintf(pool, format, args);

	va_end(args);
	planner->rollback->note = earlier ? pool_printf(pool, "%s; %s", earlier, note) : note;
}

static void
undo_commands(struct planner *planner, bool of_new)
{
	const struct scene *scene = planner->scene;
	const struct names *sent = &scene->progress->commands;

	for (size_t i = sent->len; i--;) {
		EACH (step, &scene->replacement->steps) {
			if (step->command && step->command->undo &&
			    str_eq(step->command->name, sent->at[i]) && (step->side == SIDE_NEW) == of_new)
				*list_add(scene->pool, &planner->rollback->moves) = step_move(scene, step);
		}
	}
}

/* In this try at the replacement. */
static bool
was_sent(const struct progress *progress, const struct machine_state *machine, enum effect_kind kind)
{
	for (size_t i = progress->attempts_before; i < progress->attempts.len; i++) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind == kind && attempt->machine == machine && doubt_may_have_landed(attempt))
			return true;
	}
	return false;
}

static bool
has_joined(const struct party *new)
{
	const struct expectation *expect = &new->state->expect;

	return new->node || expect->service != EXPECT_NO || expect->node != EXPECT_NO ||
	       expect->member != EXPECT_NO;
}

static bool
is_out(const struct party *new)
{
	return !has_joined(new) && new->state->expect.power == EXPECT_NO;
}

static bool
is_healthy_voter(const struct scene *scene, const struct party *party)
{
	const struct seat *seat = council_seat(&scene->council, party);

	return seat && seat->healthy && !seat->member->learner;
}

static bool
party_is_sound(const struct scene *scene, const struct party *party)
{
	return party && party->node && party->node->ready == ANSWER_YES &&
	       (is_healthy_voter(scene, party) || !(party->target.roles & ROLE_ETCD));
}

static void
bring_old_back(struct planner *planner, bool new_is_drained)
{
	const struct scene *scene = planner->scene;
	const struct party *old = scene->old;
	bool off = old->state->expect.power != EXPECT_YES || party_power(scene, old) == ANSWER_NO;
	bool ready = old->node && old->node->ready == ANSWER_YES &&
	             !str_eq(old->node->boot_id, old->state->ended_boot);
	/* A rescue has powered it on, and did not wait for it. */
	bool booting = old->state->power_touched && progress_is_open(scene->progress);

	if (off)
		add(planner, &action_power_on, old, false);
	if (off || !party_serves(old) || ((new_is_drained || booting) && !ready))
		add(planner, &action_enable, old, false);
	if (was_sent(scene->progress, old->state, EFFECT_DELETE_NODE) &&
	    scene->progress->course != COURSE_ROLLED_BACK)
		add(planner, &action_restore_labels, old, false);
}

/* Holds on the old nodes of finished replacements, and those made by hand outside any, are not in its way. */
static void
lift_holds(struct planner *planner)
{
	const struct scene *scene = planner->scene;
	struct names lifted = { 0 };

	EACH (hold, &scene->run->holds) {
		const struct party *party = scene_party_named(scene, hold->node);
		bool retired = party->side == SIDE_NONE && party->progress &&
		               party->progress->course == COURSE_FINISHED &&
		               party->target.spec == &party->progress->replacement->old;
		bool abandoned = party->side != SIDE_OLD && hold->by->course == COURSE_ABANDONED;

		if (party->side == SIDE_NEW || retired || !hold->by->replacement || abandoned ||
		    names_has(&lifted, hold->node) ||
		    (party->side == SIDE_OLD && (no_return_reason(scene, party) || party_is_dead(party))))
			continue;
		names_add(scene->pool, &lifted, hold->node);
		add(planner, &action_uncordon, party, false);
	}
}

static bool
has_stuck_pod(const struct scene *scene, const struct party *party)
{
	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), party->target.name)) {
		if (pod_is_stuck(scene, pod))
			return true;
	}
	return false;
}

/* A configured Talos machine would join again at its next boot, so it is wiped if it can be reached. */
static bool
can_be_reset(const struct scene *scene, const struct party *new)
{
	const struct feed *feed = store_feed(scene->store, SOURCE_HOST, new->target.id);
	const struct host *host = feed_one(feed);
	/* A read that is slow, or one that was missed, must not cost it the wipe. */
	bool answers = feed->state == FEED_LOADING ||
	               (host && host->talos && !host->talos->maintenance && feed->state != FEED_IMPOSTOR &&
	                scene->now_ms < feed->proven_ms + TALOS_SILENCE_MS);

	if (!party_is_talos(new) || new->state->expect.service == EXPECT_NO || reset_has_stalled(scene, new))
		return false;
	return was_sent(scene->progress, new->state, EFFECT_RESET) ||
	       (answers && party_power(scene, new) != ANSWER_NO);
}

static void
restore_talconfig(struct planner *planner)
{
	const struct progress *progress = planner->scene->progress;
	bool written = false, stale = false;

	for (size_t i = progress->attempts_before; i < progress->attempts.len; i++) {
		const struct attempt *attempt = &progress->attempts.at[i];
		bool done = attempt->outcome == OUTCOME_DONE;

		written |= attempt->kind == EFFECT_WRITE_BLOCK && attempt->outcome != OUTCOME_FAILED;
		written &= !(attempt->kind == EFFECT_RESTORE_BLOCK && done);
		/* One that was interrupted or failed may have written some files. */
		if (attempt->kind == EFFECT_RENDER && attempt->outcome != OUTCOME_NOT_NOW)
			stale = written || (stale && !done);
	}
	if (written)
		add(planner, &action_restore_block, planner->scene->new, false);
	if (stale)
		list_add(planner->scene->pool, &planner->rollback->moves)->action = &action_render;
}

/* A Node that has not been read yet is not out of reach. */
static bool
may_be_drained(const struct scene *scene, const struct party *new)
{
	bool unread = !feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms) &&
	              new->state->expect.node != EXPECT_NO;

	return (new->node || unread) && !party_unreachable(scene, new);
}

const char *
rollback_fence_refusal(const struct job *job)
{
	const struct scene *scene = job->scene;
	const struct party *party = job->party;
	struct reason why = { 0 };

	if (!gate_need_all(scene, NEEDS(NODES) | NEEDS(PODS), &why))
		return pool_str(scene->pool, why.text);
	if (!party->node || party_unreachable(scene, party))
		return NULL;
	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), party->target.name)) {
		if (!pod_drain_verdict(scene, pod).stays && !pod_is_finished(pod))
			return pool_printf(scene->pool,
			                   "it is back in reach and runs %s; roll back again to drain it",
			                   pod->fact.key);
	}
	return NULL;
}

/* A workload of one pod is down while the drain moves it. One that is down now may yet start on the new node.
 */
static void
name_outages(struct planner *planner)
{
	const struct scene *scene = planner->scene;
	const struct node *node = scene->new->node;
	struct pairs workloads = workloads_on_node(scene, node);
	struct names keys = { 0 };

	EACH (moved, &scene->progress->moved)
		pairs_set(scene->pool, &workloads, moved->workload, "");
	EACH (workload, &workloads) {
		struct replicas replicas = replicas_find(scene, workload->key, NULL);
		bool elsewhere = false;

		EACH (pod, &replicas.pods)
			elsewhere |= pod_is_live(*pod) && (*pod)->fact.node &&
			             !str_eq((*pod)->fact.node, scene->new->target.name);
		if (elsewhere || !replicas_is_single(scene, &replicas))
			continue;
		pairs_add(scene->pool, &planner->rollback->outages, replicas.name, replicas.key);
		names_add(scene->pool, &keys, replicas.key);
	}
	if (keys.len)
		add_note(planner, "draining %s means an outage of %s", scene->new->target.name,
		         names_phrase(scene->pool, &keys, MOST_NAMED));
}

static void
take_new_out(struct planner *planner)
{
	const struct scene *scene = planner->scene;
	const struct party *new = scene->new;
	const struct expectation *expect = &new->state->expect;
	bool joined = has_joined(new), drains = may_be_drained(scene, new);
	bool seated = new->target.roles &ROLE_ETCD &&
	              (expect->member != EXPECT_NO || council_seat(&scene->council, new));
	bool fences = joined && !drains, talos = party_is_talos(new), resets = can_be_reset(scene, new);
	/* A member may vote though its kubelet is gone. It loses its seat, by name, before its power. */
	bool leaves_first = seated && is_healthy_voter(scene, new) && (drains || !resets);

	undo_commands(planner, true);
	if (drains && planner->offered)
		name_outages(planner);
	if (drains) {
		add(planner, &action_cordon, new, false);
		if (has_stuck_pod(scene, new))
			add(planner, &action_delete_pod, new, false);
		add(planner, &action_drain, new, false);
	}
	if (leaves_first)
		add(planner, &action_move_leader, new, false);
	if (leaves_first && !resets)
		add(planner, &action_remove_member, new, fences);
	if (!talos && (expect->service != EXPECT_NO || drains))
		add(planner, &action_disable, new, fences);
	if (talos && !resets && expect->service != EXPECT_NO)
		add_note(planner, "%s cannot be reset: wipe its disk before it boots again",
		         new->target.name);
	if (joined && !new->node && join_is_by_rancher(scene))
		add_note(planner, "%s has no Node, so delete any Machine of it in Rancher by hand",
		         new->target.name);
	if (resets)
		add(planner, &action_reset, new, fences);
	else if (expect->power != EXPECT_NO || (joined && party_power(scene, new) == ANSWER_YES))
		add(planner, &action_power_off, new, fences);
	/* A learner that was still running would only add itself again. */
	if (seated && !leaves_first && !resets)
		add(planner, &action_remove_member, new, false);
	if (fences)
		add(planner, &action_out_of_service, new, false);
	if (joined)
		add(planner, &action_delete_node, new, false);
}

static bool
quorum_in_doubt(const struct scene *scene)
{
	bool touches_etcd = progress_is_open(scene->progress) && action_snapshot.applies(scene, NULL);

	return !scene->council.quorum && (scene->council.leaderless || touches_etcd);
}

static void
restore_quorum(struct planner *planner)
{
	const struct scene *scene = planner->scene;
	struct rollback *rollback = planner->rollback;

	EACH (server, &scene->servers) {
		if (!server->target.spec || !party_could_vote_again(server) ||
		    party_power(scene, server) != ANSWER_NO)
			continue;
		if (server->side == SIDE_OLD && scene->replacement->takeover &&
		    party_power(scene, scene->new) != ANSWER_NO) {
			if (has_joined(scene->new))
				continue;
			add(planner, &action_power_off, scene->new, false);
		}
		add(planner, &action_power_on, server, false);
	}
	rollback->rescue_only = true;
	rollback->possible = rollback->moves.len;
	if (scene->run->snapshot)
		add_note(planner, "quorum is not proven; the last snapshot off the nodes is %s",
		         scene->run->snapshot);
	else
		add_note(planner, "quorum is not proven, and this window has taken no snapshot");
	rollback->text = "no member that this window can power on is off";
}

static void
plan_replacement(struct planner *planner, bool asked)
{
	const struct scene *scene = planner->scene;
	const struct progress *progress = scene->progress;
	/* Staging never touches the old machine, so there is nothing of it to bring back. */
	const struct party *old = scene->window->staging ? NULL : scene->old, *new = scene->new;
	struct rollback *rollback = planner->rollback;
	bool past_return = old && no_return_reason(scene, old),
	     returns = old && !past_return && !party_is_dead(old);
	bool takeover = new && scene->replacement->takeover;

	rollback->removes_new =
		new && !is_out(new) &&
		(asked || takeover || !progress->stop.cause || progress->stop.implicates_new ||
	         !has_joined(new) || progress->plan.removes_new);
	if (past_return) {
		bool sound = party_is_sound(scene, new);
		bool blameless = progress->stop.cause && !progress->stop.implicates_new && !asked &&
		                 !progress->plan.removes_new;

		/* Nothing would come back in its place, so only a join that has failed is cleared. */
		rollback->removes_new &= !sound && !blameless && progress->course != COURSE_FINISHED;
	} else if (new && !is_out(new) && !rollback->removes_new) {
		add_note(planner, "%s stays, since the stop was not its fault", new->target.name);
	}
	if (takeover && rollback->removes_new)
		take_new_out(planner);
	/* Whoever has powered it on, the old machine cannot come back beside it. */
	else if (takeover && returns && party_power(scene, new) == ANSWER_YES &&
	         party_power(scene, old) == ANSWER_NO)
		add(planner, &action_power_off, new, false);
	if (returns)
		bring_old_back(planner, rollback->removes_new && !takeover &&
		                                (new->node || may_be_drained(scene, new)));
	lift_holds(planner);
	if (returns || !old)
		undo_commands(planner, false);
	if (!takeover && rollback->removes_new)
		take_new_out(planner);
	if (new && (rollback->removes_new || is_out(new)))
		restore_talconfig(planner);
	rollback->possible = rollback->moves.len || (progress_is_open(progress) && !past_return);
	if (past_return && progress->course != COURSE_ROLLING_BACK)
		rollback->possible &= rollback->removes_new;
	else if (past_return)
		rollback->possible = true;
	rollback->text = past_return ? rollback->note : "nothing is left to undo";
}

/* How many moves from this one on do the same to one machine after another. */
static size_t
run_length(const struct move *move, const struct move *end)
{
	size_t len = 1;

	while (move + len < end && !move->command && move[len].action == move->action)
		len++;
	return len;
}

/* "uncordon worker-1, then cordon, drain and power-off worker-4" */
static const char *
sentence(const struct scene *scene, const struct moves *moves)
{
	const struct move *end = moves->at + moves->len;
	struct buf text = { 0 };

	for (const struct move *move = moves->at; move < end; move++) {
		bool shared = move + 1 < end && !move->command && !move[1].command &&
		              str_eq(move->machine, move[1].machine);
		bool goes_on = shared && move + 2 < end && !move[2].command &&
		               str_eq(move->machine, move[2].machine);
		size_t alike = run_length(move, end);

		/* Or a window's many cordons would push the rest of the plan off the banner. */
		if (alike > MOST_NAMED) {
			buf_printf(&text, "%s and %zu more", move_title(scene, move), alike - 1);
			move += alike - 1;
		} else if (move->command) {
			buf_printf(&text, "undo %s", move->command);
		} else if (shared) {
			buf_printf(&text, "%s%s", move->action->name, goes_on ? ", " : " and ");
		} else {
			buf_puts(&text, move_title(scene, move));
		}
		if (!shared && move + 1 < end)
			buf_puts(&text, ", then ");
	}

	const char *copy = pool_str(scene->pool, buf_text(&text));

	buf_fini(&text);
	return copy;
}

struct rollback
rollback_plan(struct core *core, bool asked)
{
	struct rollback rollback = { .progress = core->run.latest ? core->run.latest : &core->run.loose };
	struct planner planner = { core_scene(core, rollback.progress), &rollback,
		                   rollback.progress->stop.cause ||
		                           core->proposal.kind == PROPOSAL_ROLLBACK };
	enum course course = rollback.progress->course;
	const struct party *old = planner.scene->old;
	bool in_doubt = doubt_removal(planner.scene);

	/* The notice comes first, where no other note can push it off the banner. */
	if (old && !core->window->staging && !in_doubt && no_return_reason(planner.scene, old))
		add_note(&planner, "%s is past the point of no return, and stays out", old->target.name);
	if (!core->window->staging && quorum_in_doubt(planner.scene))
		restore_quorum(&planner);
	else if (!core->run.latest || course == COURSE_ABANDONED)
		rollback.text = "there is nothing to roll back";
	else if (in_doubt)
		rollback.text = "it is not known yet whether the point of no return was crossed";
	else
		plan_replacement(&planner, asked);
	if (rollback.possible && rollback.moves.len)
		rollback.text = sentence(planner.scene, &rollback.moves);
	/* The same plan under a new stop is a new question, which a key from before it must not answer. */
	rollback.id =
		rollback.possible ? str_hash((uint64_t)rollback.progress->stop.at_ms, rollback.text) : 0;
	EACH (move, &rollback.moves)
		rollback.id = rollback.id ? str_hash(rollback.id, move->machine) : 0;
	return rollback;
}

void
rollback_start(struct core *core, const struct rollback *rollback, const char *by)
{
	const struct progress *active = run_active(&core->run);

	if (active && active == rollback->progress && task_is_running(&active->task))
		task_end(core, active, TASK_CUT, "a rollback began");
	else if (active)
		runner_halt(core, by, "a rollback began");

	struct record record = core_record(core, RECORD_ROLLBACK, rollback->progress, NULL);

	record_set(&record, "by", by);
	record_set(&record, "text", rollback->text);
	record_set(&record, "rescue-only", rollback->rescue_only ? "yes" : NULL);
	record_set(&record, "removes-new", rollback->removes_new ? "yes" : NULL);
	record_set_group(&record, "outages", &rollback->outages);
	EACH (move, &rollback->moves) {
		const char *extra = move->command ? move->command : move->fences ? "fence" : NULL;

		record_set(&record, pool_printf(&record.pool, "plan.%td", move - rollback->moves.at + 1),
		           pool_printf(&record.pool, "%s %s%s%s", move->action->name,
		                       str_or(move->machine, "-"), extra ? " " : "", str_or(extra, "")));
	}
	core_commit(core, &record);
	core->proposal.kind = PROPOSAL_NONE;
}
