/* Asks the API server beforehand for each right that the window's changes and its rollback would use. */
#include "base/str.h"
#include "core/canary.h"
#include "core/gates/resources.h"

/* As subjects of SOURCE_RIGHT. */
static struct names
rights_needed(const struct scene *scene)
{
	static const char *const always[] = {
		"get leases.coordination.k8s.io kube-system pitwall",
		"create leases.coordination.k8s.io kube-system",
		"update leases.coordination.k8s.io kube-system pitwall",
		"get nodes",
		"patch nodes",
		"create pods/eviction",
	};
	const struct window *window = scene->window;
	struct names rights = { 0 };
	bool joins = false, deletes = false;

	for (size_t i = 0; i < COUNT(always); i++)
		names_add(scene->pool, &rights, always[i]);
	EACH (replacement, &window->replacements) {
		joins |= replacement->new.name != NULL;
		EACH (step, &replacement->steps)
			deletes |= step->action == &action_delete_node;
	}
	if (joins || deletes)
		names_add(scene->pool, &rights, "delete nodes");
	if (joins)
		names_add(scene->pool, &rights, "delete pods");
	if (joins && canary_is_on(window)) {
		names_add(scene->pool, &rights,
		          pool_printf(scene->pool, "create jobs.batch %s", window->canary.space));
		names_add(scene->pool, &rights,
		          pool_printf(scene->pool, "delete jobs.batch %s", window->canary.space));
	}
	return rights;
}

/* An open replacement was checked as it began. What is refused later fails with its own reason. */
static bool
is_due(const struct scene *scene)
{
	return scene->replacement && scene->progress == run_current(scene->run) &&
	       !progress_is_open(scene->progress) && !scene->window->staging;
}

static enum verdict
check(const struct scene *scene, const struct party *unused, struct reason *why)
{
	struct names rights = rights_needed(scene);
	char missing[LINE_SIZE] = "";

	if (!is_due(scene))
		return because(why, SKIPPED, "checked before each replacement begins");
	EACH (right, &rights) {
		const struct feed *feed = gate_need(scene, SOURCE_RIGHT, *right, why);
		const struct reply *reply = feed ? feed_one(feed) : NULL;
		char *rest = pool_str(scene->pool, *right);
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
wants(const struct scene *scene, struct wanter *wanter)
{
	struct names rights = is_due(scene) ? rights_needed(scene) : (struct names){ 0 };

	EACH (right, &rights)
		wanter_add(wanter, SOURCE_RIGHT, *right);
}

const struct gate gate_permissions = {
	.name = "permissions",
	.help = "The cluster grants this user every change that the window and its rollback may make.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
	.wants = wants,
};
