/* Has the site's own tool make the machine configs. */
#include "base/str.h"
#include "core/actions/action.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"

/* Returns NULL where there is nothing to render but what a machine's own command prints. */
static const char *
render_line(const struct context *context)
{
	return str_or(context->window->talos.render,
	              context->window->talos.talconfig ? "talhelper genconfig" : NULL);
}

static bool
render_applies(const struct context *context, const struct machine *machine)
{
	return render_line(context);
}

static enum action_result
render_next(struct action_context *act)
{
	return action_send_until_done(act,
	                              (struct effect){ .kind = EFFECT_RENDER,
	                                               .object = "talconfig",
	                                               .line = render_line(act->context),
	                                               .values = command_environment(act->context, NULL) });
}

static const char *
render_refuse(const struct action_context *act)
{
	const struct machine *successor = act->context->successor;

	if (render_line(act->context) || (successor && successor->target.spec->talos.config_command))
		return NULL;
	return "the window has no talos.talconfig, no talos.render and no command for a machine-config";
}

static void
render_describe(const struct action_context *act, struct preview *preview)
{
	if (!render_line(act->context)) {
		preview_line(preview, TONE_PLAIN,
		             "Runs the command of the new machine's config again. Nothing is applied.");
		return;
	}
	preview_line(preview, TONE_PLAIN,
	             "Renders the machine configs, in the %s's directory. None is applied.",
	             act->context->window->talos.talconfig ? "talconfig" : "window");
	preview_line(preview, TONE_COMMAND, "%s", render_line(act->context));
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
	.applies = render_applies,
};
