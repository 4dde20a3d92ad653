/* Asks the API server beforehand for each right that the window's changes and its rollback would use. */
#include "base/str.h"
#include "core/cluster/canary.h"
#include "core/gates/gates.h"

/* As subjects of SOURCE_RIGHT. */
static struct names
rights_needed(const struct context *context)
{
	static const char *const always[] = {
		"get leases.coordination.k8s.io kube-system pitwall",
		"create leases.coordination.k8s.io kube-system",
		"update leases.coordination.k8s.io kube-system pitwall",
		"get nodes",
		"patch nodes",
		"create pods/eviction",
	};
	const struct window *window = context->window;
	struct names rights = { 0 };
	bool joins = false, deletes = false;

	for (size_t i = 0; i < COUNT(always); i++)
		names_add(context->pool, &rights, always[i]);
	EACH (replacement, &window->replacements) {
		joins |= replacement->successor.name != NULL;
		EACH (step, &replacement->steps)
			deletes |= action_does(step->action, DOES_DELETE_NODE);
	}
	if (joins || deletes)
		names_add(context->pool, &rights, "delete nodes");
	if (joins)
		names_add(context->pool, &rights, "delete pods");
	if (joins && canary_is_on(window)) {
		names_add(context->pool, &rights,
		          pool_printf(context->pool, "create jobs.batch %s", window->canary.space));
		names_add(context->pool, &rights,
		          pool_printf(context->pool, "delete jobs.batch %s", window->canary.space));
	}
	return rights;
}

/* An open replacement was checked as it began. What is refused later fails with its own reason. */
static bool
is_due(const struct context *context)
{
	return context->replacement && context->progress == run_current(context->run) &&
	       !progress_is_open(context->progress) && !context->window->staging;
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	struct names rights = rights_needed(context);
	char missing[LINE_SIZE] = "";

	if (!is_due(context))
		return because(why, SKIPPED, "checked before each replacement begins");
	EACH (right, &rights) {
		const struct feed *feed = gate_need(context, SOURCE_RIGHT, *right, why);
		const struct reply *reply = feed ? feed_one(feed) : NULL;
		char *rest = pool_str(context->pool, *right);
		const char *verb = strsep(&rest, " "), *resource = strsep(&rest, " "),
			   *space = strsep(&rest, " ");

		if (!reply)
			return feed ? because(why, SKIPPED, "this server reviews no rights") : UNKNOWN;
		if (!reply->ok)
			str_append(missing, "%s%s %s%s%s", *missing ? ", " : "", verb, resource,
			           space ? " in " : "", str_or(space, ""));
	}
	if (*missing)
		return because(
			why, BROKEN, "this user may not %s%s", missing,
			strstr(missing, "jobs.batch")
				? ". The Jobs are the canary's: set canary.namespace, or 'canary: false'"
				: "");
	return because(why, MET, "this user has the %zu rights to act", rights.len);
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	struct names rights = is_due(context) ? rights_needed(context) : (struct names){ 0 };

	EACH (right, &rights)
		subscribe(subscriber, SOURCE_RIGHT, *right);
}

const struct gate gate_permissions = {
	.name = "permissions",
	.help = "The cluster grants this user every change that the window and its rollback may make.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
	.subscribe = subscribe_sources,
};
