/* This platform hands each machine's power to the provider that the window names for the machine. */
#include "platform/power/provider.h"

static const struct power_provider *const providers[] = {
	[POWER_VSPHERE] = &power_vsphere,
	[POWER_REDFISH] = &power_redfish,
	[POWER_COMMAND] = &power_command,
};

struct power_platform {
	struct pollers pollers;
	void *selves[COUNT(providers)];
	struct poller_kind kinds[COUNT(providers)];
};

static bool
has_provider(const struct target *target)
{
	return target->spec && target->spec->power < COUNT(providers) && providers[target->spec->power];
}

static struct power_request *
request_new(struct power_platform *platform, struct pool *pool, const struct target *target)
{
	const struct power_provider *provider = providers[target->spec->power];
	struct power_request *request = pool_alloc(pool, sizeof(*request));

	*request = (struct power_request){
		.self = platform->selves[target->spec->power],
		.state = pool_alloc(pool, provider->state_size),
		.target = target,
		.pool = pool,
		.began_ms = uv_now(platform->pollers.env->loop),
		.provider = provider,
	};
	return request;
}

static void
on_checked(struct power_request *request, const struct power *power)
{
	if (power)
		request->provider->change(request, power);
	else
		operation_end(request->op, request->outcome, "%s", request->err.text);
}

static void
run_change(struct operation *op)
{
	struct power_request *request = request_new(op->platform, &op->pool, &op->effect.target);

	request->op = op;
	op->state = request;
	if (request->provider->skips_read)
		request->provider->change(request, NULL);
	else
		power_check(request, on_checked);
}

static bool
power_send(void *self, const struct effect *effect)
{
	enum effect_kind kind = effect->kind;

	if ((kind != EFFECT_POWER_ON && kind != EFFECT_SHUTDOWN && kind != EFFECT_POWER_OFF) ||
	    !has_provider(&effect->target))
		return false;
	operation_start(self, effect, run_change);
	return true;
}

static void
read_power(struct poller *poller)
{
	struct power_request *request =
		request_new(poller->platform, &poller->pool, &poller->subscription.target);

	request->poller = poller;
	request->provider->read(request);
}

static struct source_reader *
power_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	struct power_platform *platform = self;

	if (subscription->source != SOURCE_POWER || !has_provider(&subscription->target))
		return NULL;
	return poller_start(self, &platform->kinds[subscription->target.spec->power], subscription, feed);
}

static void
power_fini(void *self)
{
	struct power_platform *platform = self;

	for (size_t i = 0; i < COUNT(providers); i++) {
		if (providers[i] && providers[i]->close)
			providers[i]->close(platform->selves[i]);
	}
}

static void *
power_open(const struct platform_env *env)
{
	struct power_platform *platform = pollers_new(env, sizeof(*platform), power_fini);

	for (size_t i = 0; i < COUNT(providers); i++) {
		if (!providers[i])
			continue;
		platform->kinds[i] = (struct poller_kind){ read_power, providers[i]->abort };
		platform->selves[i] = providers[i]->open ? providers[i]->open(env) : NULL;
	}
	return platform;
}

static void
power_close(void *self)
{
	struct power_platform *platform = self;

	pollers_close(platform);
	for (size_t i = 0; i < COUNT(providers); i++) {
		if (providers[i] && providers[i]->cancel)
			providers[i]->cancel(platform->selves[i]);
	}
}

const struct platform platform_power = {
	.open = power_open,
	.subscribe = power_subscribe,
	.send = power_send,
	.close = power_close,
};
