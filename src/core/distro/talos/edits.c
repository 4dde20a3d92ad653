/* The operator's talconfig: writing a node's block in it, and taking one out. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/actions/undo.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/gates/gates.h"

/* What the edit would do, once the talconfig has been read with the machine's present facts; else NULL. */
static const struct talos_edit *
edit_of(const struct action_context *act)
{
	const struct talconfig_fact *files = machine_fact(act->context, act->machine, SOURCE_TALCONFIG);
	struct pairs values = talos_edit_values(act->context, act->machine);

	if (!files || !values.len || values.len != files->asked.len)
		return NULL;
	for (size_t i = 0; i < values.len; i++) {
		if (!str_eq(values.at[i].value, files->asked.at[i].value))
			return NULL;
	}
	return &files->edit;
}

static enum action_result
edit_next(struct action_context *act)
{
	const struct talos_edit *edit = edit_of(act);
	struct effect effect = {
		.kind = machine_is_old(act->machine) ? EFFECT_REMOVE_BLOCK : EFFECT_WRITE_BLOCK,
		.uid = act->run->pinned,
		.values = talos_edit_values(act->context, act->machine),
	};
	const struct sent_effect *last = action_last_sent(act, effect.kind, act->machine->target.name);

	if (sent_ended(last, OUTCOME_DONE) || (edit && !edit->error && !edit->diff.len))
		return RESULT_DONE;
	return action_send(act, effect, NULL);
}

static const char *
edit_refuse(const struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct talos_edit *edit = edit_of(act);

	if (machine_is_old(machine) && machine->state->expect.node != EXPECT_NO)
		return "its Node must be deleted first";
	if (machine_is_old(machine) &&
	    str_eq(act->context->successor ? act->context->successor->target.name : NULL,
	           machine->target.name))
		return "the block is the new machine's now";
	if (machine_is_new(machine) && !machine_awaits_join(machine))
		return "its config has been applied already";
	return edit ? edit->error : "the edit is still being worked out";
}

static void
edit_describe(const struct action_context *act, struct preview *preview)
{
	const struct context *context = act->context;
	const struct talos_edit *edit = edit_of(act);

	if (!edit || edit->error)
		return;
	preview->pinned = edit->digest;
	if (!edit->diff.len)
		preview_line(preview, TONE_PLAIN, "The talconfig needs no change.");
	if (edit->diff.len && machine_is_old(act->machine) && context->successor)
		preview_line(preview, TONE_WARN, "Commit the addition of %s first, to keep the two apart.",
		             context->successor->target.name);
	EACH (note, &edit->notes)
		preview_line(preview, TONE_WARN, "%s", *note);
	EACH (line, &edit->diff)
		preview_line(preview,
		             **line == '+'   ? TONE_GOOD
		             : **line == '-' ? TONE_BAD
		                             : TONE_DIM,
		             "%s", *line);
}

static void
restore_talconfig(struct undo_plan *plan)
{
	const struct progress *progress = plan->context->progress;

	if (!plan->context->successor || !(plan->removes_new || new_machine_is_out(plan->context)))
		return;
	if (progress->files.edits)
		undo_add(plan, &action_restore_block, plan->context->successor);
	if (progress->files.renders)
		undo_add(plan, &action_render, NULL);
}

const struct undo undo_talconfig = { .in[UNDO_FILES] = restore_talconfig };

const struct action action_scaffold = {
	.name = "scaffold",
	.help = "Write or update a Talos machine's block in the talconfig, from what it reports.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(HOST) | NEEDS(TALCONFIG),
	.guards = { { &gate_host_identity, GUARD_STRICT }, { &gate_node_identity } },
	.needs_host = true,
	.despite_stop = true,
	.undo = &undo_talconfig,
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
	.no_undo = "It comes after the point of no return.",
	.next = edit_next,
	.describe = edit_describe,
	.refuse = edit_refuse,
};

static enum action_result
restore_next(struct action_context *act)
{
	return action_send_until_done(
		act, (struct effect){ .kind = EFFECT_RESTORE_BLOCK, .object = act->machine->target.name });
}

static void
restore_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN, "Undoes what this window wrote for %s in the talconfig.",
	             act->machine->target.name);
}

const struct action action_restore_block = {
	.name = "restore-block",
	.help = "Undo a scaffold.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.needs_host = true,
	.unlisted = true,
	.no_undo = "It is itself a way back.",
	.next = restore_next,
	.describe = restore_describe,
};
