/* Has the site's own tool make the machine configs. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"

static const char *
render_line(const struct action_context *act)
{
	return str_or(act->context->window->talos.render, "talhelper genconfig");
}

static enum action_result
render_next(struct action_context *act)
{
	struct effect effect = { .kind = EFFECT_RENDER,
		                 .object = "talconfig",
		                 .line = render_line(act),
		                 .values = command_environment(act->context, NULL) };
	const struct sent_effect *last = action_last_sent(act, effect.kind, effect.object);
	const struct machine *successor = act->context->successor;

	/* Or the next step would check the files as they were before. */
	if (last && last->outcome == OUTCOME_DONE && successor &&
	    machine_distro(act->context, successor) == &distro_talos &&
	    machine_feed(act->context, successor, SOURCE_TALCONFIG)->seen_ms <= last->ended_ms)
		return action_wait(act, "reading what was rendered");
	return action_send_until_done(act, effect);
}

static const char *
render_refuse(const struct action_context *act)
{
	return act->context->window->talos.talconfig ? NULL : "the window has no talos.talconfig";
}

static void
render_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN,
	             "Renders the machine configs, in the talconfig's directory. None is applied.");
	preview_line(preview, TONE_COMMAND, "%s", render_line(act));
}

const struct action action_render = {
	.name = "render",
	.help = "Render the Talos machine configs with the site's own command.",
	.timeout_ms = MINUTES(5),
	.despite_stop = true,
	.invisible = true,
	.undo = &undo_talconfig,
	.next = render_next,
	.describe = render_describe,
	.refuse = render_refuse,
};
