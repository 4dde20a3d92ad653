/* The operator's talconfig: a node's block in it, and rendering it. */
#include "base/str.h"
#include "core/action.h"
#include "core/talos/plan.h"

/* What the edit would do, once the talconfig has been read with the machine's present facts; else NULL. */
static const struct talos_edit *
edit_of(const struct job *job)
{
	const struct talconfig_fact *files = party_fact(job->scene, job->party, SOURCE_TALCONFIG);
	struct pairs values = talos_edit_values(job->scene, job->party);

	if (!files || !values.len || values.len != files->asked.len)
		return NULL;
	for (size_t i = 0; i < values.len; i++) {
		if (!str_eq(values.at[i].value, files->asked.at[i].value))
			return NULL;
	}
	return &files->edit;
}

static enum turn
edit_next(struct job *job)
{
	const struct talos_edit *edit = edit_of(job);
	struct effect effect = {
		.kind = party_is_old(job->party) ? EFFECT_REMOVE_BLOCK : EFFECT_WRITE_BLOCK,
		.uid = job->task->pinned,
		.values = talos_edit_values(job->scene, job->party),
	};
	const struct attempt *last = job_attempt(job, effect.kind, job->party->target.name);

	if ((last && last->outcome == OUTCOME_DONE) || (edit && !edit->error && !edit->diff.len))
		return TURN_DONE;
	return job_send(job, effect, NULL);
}

static const char *
edit_refuse(const struct job *job)
{
	const struct party *party = job->party;
	const struct talos_edit *edit = edit_of(job);

	if (party_is_old(party) && party->state->expect.node != EXPECT_NO)
		return "its Node must be deleted first";
	if (party_is_old(party) &&
	    str_eq(job->scene->new ? job->scene->new->target.name : NULL, party->target.name))
		return "the block is the new machine's now";
	if (party_is_new(party) && !party_awaits_join(party))
		return "its config has been applied already";
	return edit ? edit->error : "the edit is still being worked out";
}

static void
edit_describe(const struct job *job, struct brief *brief)
{
	const struct scene *scene = job->scene;
	const struct talos_edit *edit = edit_of(job);

	if (!edit || edit->error)
		return;
	brief->pinned = edit->digest;
	if (!edit->diff.len)
		brief_line(brief, TONE_PLAIN, "The talconfig needs no change.");
	if (edit->diff.len && party_is_old(job->party) && scene->new)
		brief_line(brief, TONE_WARN, "Commit the addition of %s first, to keep the two apart.",
		           scene->new->target.name);
	EACH (note, &edit->notes)
		brief_line(brief, TONE_WARN, "%s", *note);
	EACH (line, &edit->diff)
		brief_line(brief,
		           **line == '+'   ? TONE_GOOD
		           : **line == '-' ? TONE_BAD
		                           : TONE_DIM,
		           "%s", *line);
}

const struct action action_scaffold = {
	.name = "scaffold",
	.help = "Write or update a Talos machine's block in the talconfig, from what it reports.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(HOST) | NEEDS(TALCONFIG),
	.guards = { { &gate_host_identity, GUARD_STRICT }, { &gate_node_identity } },
	.needs_host = true,
	.hosts = HOSTS_TALOS,
	.despite_stop = true,
	.next = edit_next,
	.describe = edit_describe,
	.refuse = edit_refuse,
};

const struct action action_remove_block = {
	.name = "remove-block",
	.help = "Take a retired Talos node's block out of the talconfig.",
	.scope = ON_OLD,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(TALCONFIG),
	.needs_host = true,
	.hosts = HOSTS_TALOS,
	.next = edit_next,
	.describe = edit_describe,
	.refuse = edit_refuse,
};

/* For a change that is harmless to repeat, and that no fact shows. */
static enum turn
send_until_done(struct job *job, struct effect effect)
{
	const struct attempt *last = job_attempt(job, effect.kind, effect.object);

	return last && last->outcome == OUTCOME_DONE ? TURN_DONE : job_send(job, effect, NULL);
}

static enum turn
restore_next(struct job *job)
{
	return send_until_done(
		job, (struct effect){ .kind = EFFECT_RESTORE_BLOCK, .object = job->party->target.name });
}

static void
restore_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN, "Undoes what this window wrote for %s in the talconfig.",
	           job->party->target.name);
}

const struct action action_restore_block = {
	.name = "restore-block",
	.help = "Undo a scaffold.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.needs_host = true,
	.hosts = HOSTS_TALOS,
	.unlisted = true,
	.next = restore_next,
	.describe = restore_describe,
};

static const char *
render_line(const struct job *job)
{
	return str_or(job->scene->window->talos.render, "talhelper genconfig");
}

static enum turn
render_next(struct job *job)
{
	struct effect effect = { .kind = EFFECT_RENDER,
		                 .object = "talconfig",
		                 .line = render_line(job),
		                 .values = command_environment(job->scene, NULL) };
	const struct attempt *last = job_attempt(job, effect.kind, effect.object);
	const struct party *new = job->scene->new;

	/* Or the next step would judge the files as they were before. */
	if (last && last->outcome == OUTCOME_DONE && new &&party_is_talos(new) &&
	    store_feed(job->scene->store, SOURCE_TALCONFIG, new->target.id)->seen_ms <= last->ended_ms)
		return job_wait(job, "reading what was rendered");
	return send_until_done(job, effect);
}

static const char *
render_refuse(const struct job *job)
{
	return job->scene->window->talos.talconfig ? NULL : "the window has no talos.talconfig";
}

static void
render_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN,
	           "Renders the machine configs, in the talconfig's directory. None is applied.");
	brief_line(brief, TONE_COMMAND, "%s", render_line(job));
}

const struct action action_render = {
	.name = "render",
	.help = "Render the Talos machine configs with the site's own command.",
	.timeout_ms = MINUTES(5),
	.despite_stop = true,
	.invisible = true,
	.next = render_next,
	.describe = render_describe,
	.refuse = render_refuse,
};
