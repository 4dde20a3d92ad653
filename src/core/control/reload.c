#include "core/control/reload.h"

#include "base/str.h"
#include "core/control/state.h"
#include "core/spec/edits.h"

bool
reload_is_recorded(struct core *core, const struct window *window)
{
	struct pairs values = values_for_journal(&core->scratch, &window->values);

	return pairs_hash(&values) == core->run.values_hash;
}

struct record
reload_record(struct core *core, const struct window *window)
{
	struct record record = core_record(core, RECORD_WINDOW, NULL, NULL);
	struct pairs values = values_for_journal(&core->scratch, &window->values);

	EACH (replacement, &window->replacements)
		record_add_entry(&record, FIELD_LISTED, replacement_name(replacement), replacement->runbook);
	record_set_map(&record, FIELD_VALUES, &values);
	return record;
}

static struct edits
list_edits(struct core *core)
{
	return edits_between(&core->scratch, &core->window->values, &core->edited->values);
}

static bool
edits_touch(const struct edits *edits, const char *prefix)
{
	EACH (edit, edits) {
		if (str_starts(edit->path, prefix))
			return true;
	}
	return false;
}

/* Tells whether a value of the replacement is edited whose key begins with `key`, such as "new.vm". */
static bool
edits_touch_key(struct core *core, const struct edits *edits, const struct progress *progress,
                const char *key)
{
	return edits_touch(edits, pool_printf(&core->scratch, "replacements[%s].%s",
	                                      replacement_name(progress->replacement), key));
}

static const struct replacement *
edited_replacement(const struct core *core, const struct progress *progress)
{
	EACH (replacement, &core->edited->replacements) {
		if (str_eq(replacement_name(replacement), replacement_name(progress->replacement)))
			return replacement;
	}
	return NULL;
}

static bool
has_joined(const struct machine_state *state)
{
	return state->expect.service != EXPECT_NO || state->expect.node != EXPECT_NO ||
	       state->expect.member != EXPECT_NO;
}

static bool
is_only_powered_on(const struct progress *progress)
{
	for (enum effect_kind kind = 0; kind < EFFECT_COUNT; kind++) {
		/* The canary's control run precedes the power-on, and runs on other nodes. */
		bool is_canary = kind == EFFECT_START_CANARY || kind == EFFECT_REMOVE_CANARY;

		if (progress->successor.landed[kind] && !effect_traits[kind].switches && !is_canary)
			return false;
	}
	return !progress->files.edits && !has_joined(&progress->successor);
}

static const char *
open_refusal(struct core *core, const struct edits *edits, const struct progress *progress)
{
	const struct replacement *was = progress->replacement, *edited = edited_replacement(core, progress);
	struct pool *pool = &core->scratch;

	if (!edited)
		return pool_printf(pool, "the replacement of %s is open, so it must stay",
		                   replacement_name(was));

	struct replacement with_old_successor = *edited;

	with_old_successor.successor = was->successor;
	if (!str_eq(replacement_shape(&with_old_successor, pool), replacement_shape(was, pool)) ||
	    edited->old.dead != was->old.dead || edits_touch_key(core, edits, progress, "old.bmc.url") ||
	    edits_touch_key(core, edits, progress, "old.bmc.system"))
		return pool_printf(
			pool, "the replacement of %s is open, so its old machine and its steps cannot change",
			replacement_name(was));
	if (progress->successor.expect.power != EXPECT_NO &&
	    (edits_touch_key(core, edits, progress, "new.vm") ||
	     edits_touch_key(core, edits, progress, "new.bmc.url") ||
	     edits_touch_key(core, edits, progress, "new.bmc.system") ||
	     edited->successor.power != was->successor.power))
		return pool_printf(pool, "%s is powered on, and would be left on: roll back first",
		                   was->successor.name);
	if (replacement_machines_hash(edited) != replacement_machines_hash(was) &&
	    !is_only_powered_on(progress))
		return pool_printf(pool,
		                   "more than a power-on has been done to %s, so its name and address cannot "
		                   "change: roll back first",
		                   was->successor.name);
	return NULL;
}

static const char *
refusal_of(struct core *core, const struct edits *edits)
{
	if (!str_eq(core->edited->name, core->window->name) || edits_touch(edits, "cluster.context") ||
	    edits_touch(edits, "cluster.kubeconfig"))
		return "another name or cluster makes it another window: quit, and start pitwall with that";
	if (run_active(&core->run))
		return "a step is under way: wait for it, or halt with X";
	EACH (progress, &core->run.replacements) {
		const struct replacement *was = progress->replacement,
					 *edited = edited_replacement(core, progress);
		const char *why = NULL;

		if (has_joined(&progress->successor) && edits_touch_key(core, edits, progress, "new."))
			why = pool_printf(&core->scratch, "%s has joined, and cannot be changed",
			                  was->successor.name);
		else if (progress_is_open(progress))
			why = open_refusal(core, edits, progress);
		else if (progress_state_is_final(progress->state) && edited &&
		         (!str_eq(edited->runbook, was->runbook) ||
		          replacement_machines_hash(edited) != replacement_machines_hash(was)))
			why = pool_printf(&core->scratch,
			                  "the replacement of %s is %s, and cannot be changed",
			                  replacement_name(was), progress_state_names[progress->state]);
		if (why)
			return why;
	}
	return str_or(core->journal_error, NULL);
}

void
reload_describe(struct core *core, struct proposal_details *details)
{
	struct edits edits = list_edits(core);

	details->title = pool_printf(&core->scratch, "reload %s", core->window->path);
	details->refusal = refusal_of(core, &edits);
	EACH (edit, &edits)
		preview_line(&details->preview, edit->after ? TONE_PLAIN : TONE_WARN, "%s",
		             edit_text(&core->scratch, edit));
	if (progress_is_open(core->run.latest) && edits_touch(&edits, "drain."))
		preview_line(&details->preview, TONE_WARN,
		             "This applies to the open replacement too, and may add or skip a step there.");
	if (core->approval.state != APPROVAL_NONE)
		preview_line(&details->preview, TONE_WARN,
		             "pitwall does not run on afterwards, until S or :run-all is confirmed anew.");
}

void
reload_accept(struct core *core, const char *by)
{
	const struct progress *open = progress_is_open(core->run.latest) ? core->run.latest : NULL;
	const struct replacement *edited = open ? edited_replacement(core, open) : NULL;

	/* The window in force must be on record first, for the report to compare the two. */
	core_attach(core);

	struct record record = reload_record(core, core->edited);

	record_set_text(&record, FIELD_BY, by);
	if (edited && replacement_machines_hash(edited) != replacement_machines_hash(open->replacement)) {
		enum expect power = open->successor.expect.power;
		bool on = power != EXPECT_NO;

		record_set_text(&record, FIELD_REPLACEMENT, replacement_name(edited));
		record_set_text(&record, FIELD_SHAPE, replacement_shape(edited, &core->scratch));
		record_set_text(&record, FIELD_MACHINE,
		                target_id_make(&core->scratch, SIDE_NEW, edited->successor.name).text);
		if (power != EXPECT_EITHER)
			record_set_answer(&record, FIELD_POWERED_ON, on);
		record_set_text(&record, FIELD_UUID, on ? open->successor.identity.uuid : NULL);
		record_set_map(&record, FIELD_SETTINGS,
		               on ? &open->successor.settings : &(struct pairs){ 0 });
	}
	core_commit(core, &record);
	core->approval.state = APPROVAL_NONE;
	core->reloaded = true;
}

int
core_propose_reload(struct core *core, const struct window *edited, int64_t now_ms, struct err *err)
{
	core_set_time(core, now_ms);
	core->edited = edited;
	if (core->proposal.kind == PROPOSAL_RELOAD)
		core->proposal.kind = PROPOSAL_NONE;
	if (!list_edits(core).len) {
		core->window_edited = false;
		return err_set(err, "nothing in %s has changed", edited->path);
	}
	if (!core->options.read_only) {
		proposal_open(core, PROPOSAL_RELOAD, core_focus(core));
		return 0;
	}
	/* A process that only watches must have the window that the journal is about. */
	core->reloaded = !core->run.values_hash || reload_is_recorded(core, edited);
	return core->reloaded ? 0 : err_set(err, "the driver has not reloaded the window yet");
}

bool
core_is_reloaded(const struct core *core)
{
	return core->reloaded;
}
