/* The operator's talconfig: writing a node's block in it, and taking one out. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/actions/undo.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/gates/gates.h"

static bool
has_talconfig(const struct context *context, const struct machine *machine)
{
	return context->window->talos.talconfig;
}

static bool
has_block(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	return has_talconfig(context, machine) && spec && !spec->talos.config_path &&
	       !spec->talos.config_command;
}

static const struct talos_edit *
edit_of(const struct action_context *act)
{
	const struct talos_edit *edit = talos_edit(act->context, act->machine, 0);

	return edit && (machine_is_old(act->machine) || !talos_scaffold_lacks(act->context, act->machine))
	               ? edit
	               : NULL;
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

	if (sent_ended(last, OUTCOME_DONE))
		return RESULT_DONE;
	if (edit && !edit->error && !edit->diff.len)
		return talos_edit(act->context, act->machine, act->since_ms)
		               ? RESULT_DONE
		               : action_wait(act, "reading the talconfig");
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
	if (!(machine_is_new(machine) ? has_block(act->context, machine)
	                              : has_talconfig(act->context, machine)))
		return act->context->window->talos.talconfig
		               ? "its config is its 'machine-config', which has no block"
		               : "the window has no talos.talconfig";
	if (edit)
		return edit->error;
	return str_or(machine_is_new(machine) ? talos_scaffold_lacks(act->context, machine) : NULL,
	              "the edit is still being worked out");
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
	EACH (left, &edit->unverified)
		preview_line(preview, TONE_WARN, "Not carried over: %s.", *left);
	if (edit->unverified.len)
		preview_consent(preview, CONSENT_UNVERIFIED, "Write the block although %s",
		                names_phrase(context->pool, &edit->unverified, 2));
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
	if (progress->files.edits && has_block(plan->context, plan->context->successor))
		undo_add(plan, &action_restore_block, plan->context->successor);
	if (progress->files.renders)
		undo_add(plan, &action_render, NULL);
}

const struct undo undo_talconfig = { .in[UNDO_FILES] = restore_talconfig };

static const char *
scaffold_will_ask(const struct context *context, const struct machine *machine, enum consent consent)
{
	const struct talos_edit *edit =
		consent == CONSENT_UNVERIFIED ? talos_edit(context, machine, 0) : NULL;

	return edit && edit->unverified.len ? names_phrase(context->pool, &edit->unverified, 2) : NULL;
}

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
	.applies = has_block,
	.will_ask = scaffold_will_ask,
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
	.applies = has_talconfig,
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
	.applies = has_block,
};
