#include "core/control/reuse.h"

#include "base/str.h"
#include "base/text.h"
#include "core/actions/actions.h"
#include "core/cluster/pods.h"
#include "core/control/state.h"

static const char *
work_text(struct pool *pool, const char *runbook, const char *old, const char *successor)
{
	return pool_printf(pool, "%s of %s%s%s", str_or(runbook, "?"), str_or(old, ""),
	                   old && successor ? " by " : "", str_or(successor, ""));
}

/* Unlike its shape, this leaves out the steps: hooks and runbooks may be edited once it is finished. */
static const char *
machines_digest(struct pool *pool, const struct replacement *replacement)
{
	return pool_printf(pool, "%016llx", (unsigned long long)replacement_machines_hash(replacement));
}

void
reuse_record(const struct core *core, struct record *attach)
{
	EACH (replacement, &core->window->replacements)
		record_add_entry(attach, FIELD_LISTED, replacement_name(replacement),
		                 machines_digest(&attach->pool, replacement));
}

static struct past_work *
work_named(const struct core *core, const char *name)
{
	struct positions found = index_find(&core->history.works_by_name, name);

	return found.len ? &core->history.works.at[found.at[0]] : NULL;
}

void
reuse_replay(struct core *core, const struct record *record)
{
	struct history *history = &core->history;
	struct pool *pool = &core->pool;
	const char *name = record_text(record, FIELD_REPLACEMENT);

	if (record->type == RECORD_ATTACH)
		history->listed = pairs_copy(pool, record_map(record, FIELD_LISTED));
	if (!name || (record->type != RECORD_BEGIN && record->type != RECORD_CLOSE))
		return;

	struct past_work *work = work_named(core, name);

	if (record->type == RECORD_BEGIN) {
		if (!work)
			index_add(pool, &history->works_by_name, pool_str(pool, name), history->works.len);
		work = work ? work : list_add(pool, &history->works);
		*work = (struct past_work){
			.name = pool_str(pool, name),
			.text = work_text(pool, record_text(record, FIELD_RUNBOOK),
			                  record_text(record, FIELD_OLD), record_text(record, FIELD_NEW)),
			.machines = pairs_get(&history->listed, name),
		};
		history->listed_then = history->listed;
	} else if (work) {
		work->state = record_choice(record, FIELD_RESULT, progress_state_names,
		                            COUNT(progress_state_names));
		work->closed_ms = record->at_ms;
	}
}

static const char *
closing_text(struct pool *pool, const struct past_work *work)
{
	return pool_printf(pool, "%s was %s on %.10s", work->text, progress_state_names[work->state],
	                   units_time(work->closed_ms).text);
}

static const char *
other_work(struct core *core)
{
	const struct history *history = &core->history;
	struct pool *pool = &core->scratch;
	/* Finished replacements may be taken off the list, as long as some of that list is left. */
	bool continues = !history->listed_then.len;

	EACH (replacement, &core->window->replacements) {
		const struct past_work *work = work_named(core, replacement_name(replacement));

		continues |= work || pairs_get(&history->listed_then, replacement_name(replacement));
		if (!work || !progress_state_is_final(work->state))
			continue;
		if (!str_eq(work->text, work_text(pool, replacement->runbook, replacement->old.name,
		                                  replacement->successor.name)))
			return closing_text(pool, work);
		if (work->machines && !str_eq(work->machines, machines_digest(pool, replacement)))
			return pool_printf(pool, "%s, with another vm or ip", closing_text(pool, work));
	}
	EACH (work, &history->works) {
		if (!continues && work->state == PROGRESS_FINISHED)
			return closing_text(pool, work);
	}
	return NULL;
}

static const char *
with_remedy(struct core *core, const char *why)
{
	return text_clean(
		pool_printf(&core->scratch, "%s. To start afresh, give the window a new name", why));
}

const char *
reuse_conflict(struct core *core)
{
	/* Whatever else has been edited, an open replacement can be finished or rolled back. */
	const char *why =
		core->window->staging || progress_is_open(core->run.latest) ? NULL : other_work(core);

	return why ? with_remedy(core, pool_printf(&core->scratch, "the name %s was used for other work: %s",
	                                           core->window->name, why))
	           : NULL;
}

static bool
leaves_drained(const struct replacement *replacement)
{
	bool drained = false;

	EACH (step, &replacement->steps) {
		if (step->side == SIDE_OLD &&
		    (step->action == &action_drain || step->action == &action_uncordon))
			drained = step->action == &action_drain;
	}
	return drained;
}

/* Then the Node of that name is the other machine's to account for. */
static bool
is_succeeded(const struct context *context, const struct machine *machine)
{
	EACH_WINDOW_MACHINE (other, context) {
		if (other != machine && str_eq(other->target.name, machine->target.name) &&
		    (other->progress == machine->progress
		             ? other > machine
		             : other->progress->closed_ms > machine->progress->closed_ms))
			return true;
	}
	return false;
}

/* How the machine differs from what its finished replacement left, or NULL. */
static const char *
change_since_finish(const struct context *context, const struct machine *machine)
{
	const struct progress *progress = machine->progress;
	const struct node *node = machine->node ? machine->node : machine->namesake;
	const char *name = machine->target.name;
	enum expect expected = machine->state->expect.node;

	if (machine->target.spec == &progress->replacement->successor)
		return expected == EXPECT_YES && !node
		               ? pool_printf(context->pool, "there is no Node %s", name)
		               : NULL;
	if (node && expected == EXPECT_NO && !node->meta.deleting)
		return pool_printf(context->pool, "there is a Node %s again", name);
	if (!node || expected != EXPECT_YES || !leaves_drained(progress->replacement))
		return NULL;
	if (!node->cordoned)
		return pool_printf(context->pool, "%s is not cordoned now", name);
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), name)) {
		if (pod->meta.created_ms + SECONDS(1) > progress->closed_ms && !pod_is_finished(pod) &&
		    !pod_drain_verdict(context, pod).stays && !pod_tolerates_cordon(pod))
			return pool_printf(context->pool, "%s runs on %s now", pod->fact.key, name);
	}
	return NULL;
}

/* While some replacement is left, an operator may well have put an earlier one's node back in service. */
const char *
reuse_lapsed(struct core *core)
{
	const struct context *context = core_context(core, &core->run.outside);
	struct reason why = { 0 };

	if (core->window->staging || run_current(&core->run))
		return NULL;
	EACH_WINDOW_MACHINE (machine, context) {
		const struct past_work *work =
			work_named(core, replacement_name(machine->progress->replacement));

		if (!work || work->state != PROGRESS_FINISHED || is_succeeded(context, machine))
			continue;
		if (!gate_need_all(context, NEEDS(NODES) | NEEDS(PODS), &why))
			return pool_printf(context->pool, "%s, but whether that still holds is unknown: %s",
			                   closing_text(context->pool, work), why.text);

		const char *change = change_since_finish(context, machine);

		if (change)
			return with_remedy(core, pool_printf(context->pool, "%s, but %s",
			                                     closing_text(context->pool, work), change));
	}
	return NULL;
}

const char *
reuse_trouble(struct core *core)
{
	const char *conflict = reuse_conflict(core);

	return conflict ? conflict : reuse_lapsed(core);
}

const char *
core_name_reused(struct core *core)
{
	core_refresh(core);
	return reuse_trouble(core);
}
