/* Tells whether the window's webhook resolves. The engine is what calls it. */
#include "platform/poller.h"
#include "platform/secret.h"

struct webhook {
	struct pollers pollers;
	struct secret url;
};

static void
read_url(struct poller *poller)
{
	secret_get(&((struct webhook *)poller->platform)->url, secret_report, poller);
}

static struct source_reader *
webhook_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_url };

	if (subscription->source != SOURCE_SECRET || !str_eq(subscription->subject, SECRET_WEBHOOK))
		return NULL;
	return poller_start(self, &kind, subscription, feed);
}

static void
webhook_fini(void *self)
{
	secret_fini(&((struct webhook *)self)->url);
}

static void *
webhook_open(const struct platform_env *env)
{
	struct webhook *webhook = pollers_new(env, sizeof(*webhook), webhook_fini);

	webhook->url = (struct secret){ .env = env, .name = SECRET_WEBHOOK, .ref = env->window->webhook };
	return webhook;
}

static void
webhook_close(void *self)
{
	struct webhook *webhook = self;

	pollers_close(&webhook->pollers);
	secret_cancel(&webhook->url);
}

const struct platform platform_webhook = {
	.open = webhook_open,
	.subscribe = webhook_subscribe,
	.close = webhook_close,
};
