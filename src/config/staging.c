#include "config/staging.h"

#include "base/str.h"
#include "config/data.h"
#include "config/replacement.h"
#include "config/runbook.h"
#include "core/catalog.h"

#define OLD_NODE "old-node"

static int
add_image(const struct yaml *node, void *out, struct err *err)
{
	struct window *window = out;
	const char *text;

	if (yaml_text(node, &text, err) < 0)
		return -1;
	if (str_eq(text, OLD_NODE)) {
		window->images.of_old = true;
		return 0;
	}

	const char *name = image_full_name(&window->pool, text);

	/* The text is not shown: it may be a URL with a password. A bare word is more likely a slip. */
	if (!name || !strpbrk(text, ":@"))
		return yaml_fail(node, err, "an image must be NAME:TAG, NAME@DIGEST, or " OLD_NODE);
	names_add(&window->pool, &window->images.names, name);
	return 0;
}

int
staging_read_images(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_image, out, err);
}

/* The user's own copy of the runbook comes first, and must not turn staging into a replacement. */
static int
check_steps(const struct runbook *runbook, struct err *err)
{
	const struct runbook_step *last = NULL;

	EACH (each, &runbook->steps) {
		const struct action *action = each->step.action;

		if (each->is_hook ||
		    (action && (each->step.side != SIDE_NEW || (!action_does(action, DOES_POWER_ON) &&
		                                                !action_does(action, DOES_POWER_OFF) &&
		                                                !action_does(action, DOES_STAGE_IMAGES)))))
			return yaml_fail(
				each->source, err,
				"staging can only power the new machine, stage images and await gates");
		last = action ? each : last;
	}
	if (!last || !action_does(last->step.action, DOES_POWER_OFF) || last->step.roles ||
	    last->step.if_dead || runbook->steps.len >= RUNBOOK_MAX_STEPS)
		return yaml_fail(runbook->steps.at->source, err,
		                 "staging must end with power-off, in fewer than %d steps",
		                 RUNBOOK_MAX_STEPS);
	return 0;
}

const char *
staging_name(struct window *window)
{
	return pool_printf(&window->pool, "%s.stage", window->name);
}

int
staging_derive(struct window *window, struct err *err)
{
	struct gates awaited = { 0 };
	struct pool *pool = &window->pool;

	*list_add(pool, &awaited) = staging_gate;
	EACH (replacement, &window->replacements) {
		const struct distro *distro = catalog_host_distro(&builtin_catalog, replacement->distro);
		const char *path =
			data_find(pool, "runbooks", pool_printf(pool, "%s-stage", distro->name), err);
		struct runbook runbook;

		if (!path || runbook_load(&runbook, pool, path, err) < 0 || check_steps(&runbook, err) < 0)
			return -1;
		replacement->runbook = runbook.name;
		replacement->caveat = NULL;
		replacement->stops = runbook.stops;
		list_make(pool, &replacement->steps, runbook.steps.len + 1);
		replacement->steps.at[0] = (struct step){ staging_gate->name, SIDE_NEW, .gates = awaited };
		for (size_t i = 0; i < runbook.steps.len; i++)
			replacement->steps.at[i + 1] = runbook.steps.at[i].step;
	}
	window->name = staging_name(window);
	window->digest = replacements_digest(window);
	window->staging = true;
	return 0;
}
