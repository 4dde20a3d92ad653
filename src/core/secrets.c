#include "core/secrets.h"

#include "core/action.h"
#include "core/join.h"

static bool
join_is_ahead(const struct scene *scene, const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;

	if (!replacement->rke2 || course_is_final(progress->course))
		return false;
	/* A staging joins nothing, but it vouches for the join. */
	if (scene->window->staging)
		return true;
	for (size_t i = progress->step; i < replacement->steps.len; i++) {
		if (replacement->steps.at[i].action == &action_join)
			return progress->new.expect.service == EXPECT_NO;
	}
	return false;
}

/* The secret that the joins ahead need, or NULL. An open replacement is not held up for a later one. */
static const char *
join_secret(const struct scene *scene, bool whole_window)
{
	const char *key = join_is_by_rancher(scene)   ? SECRET_REGISTRATION
	                  : scene->window->rke2.token ? SECRET_TOKEN
	                                              : NULL;

	EACH (progress, &scene->run->replacements) {
		if ((whole_window || progress == scene->progress) && join_is_ahead(scene, progress))
			return key;
	}
	return NULL;
}

static enum verdict
check_resolved(const struct scene *scene, const char *key, struct reason *why)
{
	const struct feed *feed = store_feed(scene->store, SOURCE_SECRET, key);

	if (gate_need(scene, SOURCE_SECRET, key, why))
		return because(why, MET, "%s resolves", key);
	if (feed->state == FEED_FAILED)
		return because(why, BROKEN, "%s", feed->error);
	return because(why, UNKNOWN, "still resolving %s", key);
}

static enum verdict
check_secrets(const struct scene *scene, const struct party *unused, struct reason *why)
{
	const char *key = join_secret(scene, !progress_is_open(scene->progress));

	return key ? check_resolved(scene, key, why) : because(why, SKIPPED, "no join ahead needs one");
}

static void
want_secrets(const struct scene *scene, struct wanter *wanter)
{
	const char *key = join_secret(scene, true);

	if (key)
		wanter_add(wanter, SOURCE_SECRET, key);
}

const struct gate gate_secrets = {
	.name = "secrets",
	.help = "The secret that a new machine joins with can be resolved.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.vital = true,
	.check = check_secrets,
	.wants = want_secrets,
};

static enum verdict
check_webhook(const struct scene *scene, const struct party *unused, struct reason *why)
{
	return scene->window->webhook ? check_resolved(scene, SECRET_WEBHOOK, why)
	                              : because(why, SKIPPED, "the window gives no webhook");
}

static void
want_webhook(const struct scene *scene, struct wanter *wanter)
{
	if (scene->window->webhook)
		wanter_add(wanter, SOURCE_SECRET, SECRET_WEBHOOK);
}

const struct gate gate_webhook = {
	.name = "webhook",
	.help = "The URL that is told of each stop can be resolved.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check_webhook,
	.wants = want_webhook,
};
