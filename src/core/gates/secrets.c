#include "core/gates/gates.h"

static bool
join_is_ahead(const struct context *context, const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;

	if (!replacement->distro->join_secret || progress_state_is_final(progress->state))
		return false;
	/* A staging joins nothing, but it vouches for the join. */
	if (context->window->staging)
		return true;
	for (size_t i = progress->step; i < replacement->steps.len; i++) {
		if (action_does(replacement->steps.at[i].action, DOES_JOIN))
			return progress->successor.expect.service == EXPECT_NO;
	}
	return false;
}

/* The secret that the joins ahead need, or NULL. An open replacement is not held up for a later one. */
static const char *
join_secret(const struct context *context, bool whole_window)
{

	EACH (progress, &context->run->replacements) {
		if ((whole_window || progress == context->progress) && join_is_ahead(context, progress))
			return progress->replacement->distro->join_secret(context->window);
	}
	return NULL;
}

static enum verdict
check_resolved(const struct context *context, const char *key, struct reason *why)
{
	const struct feed *feed = store_feed(context->store, SOURCE_SECRET, key);

	if (gate_need(context, SOURCE_SECRET, key, why))
		return because(why, MET, "%s resolves", key);
	if (feed->state == FEED_FAILED)
		return because(why, BROKEN, "%s", feed->error);
	return because(why, UNKNOWN, "still resolving %s", key);
}

static enum verdict
check_secrets(const struct context *context, const struct machine *unused, struct reason *why)
{
	const char *key = join_secret(context, !progress_is_open(context->progress));

	return key ? check_resolved(context, key, why) : because(why, SKIPPED, "no join ahead needs one");
}

static void
subscribe_secrets(const struct context *context, struct subscriber *subscriber)
{
	const char *key = join_secret(context, true);

	if (key)
		subscribe(subscriber, SOURCE_SECRET, key);
}

const struct gate gate_secrets = {
	.name = "secrets",
	.help = "The secret that a new machine joins with can be resolved.",
	.advice = "Make the secret readable where the window says that it is. A new environment variable "
		  "needs a restart of pitwall.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.unwaivable = true,
	.check = check_secrets,
	.subscribe = subscribe_secrets,
};

static enum verdict
check_webhook(const struct context *context, const struct machine *unused, struct reason *why)
{
	return context->window->webhook ? check_resolved(context, SECRET_WEBHOOK, why)
	                                : because(why, SKIPPED, "the window gives no webhook");
}

static void
subscribe_webhook(const struct context *context, struct subscriber *subscriber)
{
	if (context->window->webhook)
		subscribe(subscriber, SOURCE_SECRET, SECRET_WEBHOOK);
}

const struct gate gate_webhook = {
	.name = "webhook",
	.help = "The URL that is told of each stop can be resolved.",
	.advice = "Correct the webhook's URL.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check_webhook,
	.subscribe = subscribe_webhook,
};
