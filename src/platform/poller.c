#include "platform/poller.h"

#include "base/text.h"
#include "base/units.h"
#include "net/child.h"

enum {
	EVERY_MS = SECONDS(2),
	REST_MS = 100, /* after a read that took the whole interval */
};

static void
on_last_closed(uv_handle_t *timer)
{
	struct pollers *pollers = timer->data;

	vec_fini(&pollers->all);
	vec_fini(&pollers->operations);
	vec_fini(&pollers->children);
	if (pollers->fini)
		pollers->fini(pollers);
	free(pollers);
}

void *
pollers_new(const struct platform_env *env, size_t size, void (*fini)(void *platform))
{
	struct pollers *pollers = xcalloc(1, size);

	*pollers = (struct pollers){ .env = env, .fini = fini };
	return pollers;
}

static void
free_if_done(struct pollers *pollers)
{
	if (pollers->closing && !pollers->all.len && !pollers->operations.len)
		uv_close((uv_handle_t *)&pollers->last, on_last_closed);
}

static struct subscription
subscription_copy(struct pool *pool, const struct subscription *subscription)
{
	return (struct subscription){
		.source = subscription->source,
		.subject = pool_str(pool, subscription->subject),
		.target = target_copy(pool, &subscription->target),
		.line = pool_str(pool, subscription->line),
		.values = pairs_copy(pool, &subscription->values),
		.since_ms = subscription->since_ms,
		.every_ms = subscription->every_ms,
	};
}

/* The hash is equal for two subscriptions that ask for the same fact about the same machine. */
static uint64_t
subscription_hash(const struct subscription *subscription)
{
	const struct target *target = &subscription->target;
	const char *parts[] = { target->name, target->address, target->host_key, target->uuid,
		                subscription->line };
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT(parts); i++)
		hash = str_hash(hash, parts[i]);
	EACH (value, &subscription->values)
		hash = str_hash(str_hash(hash, value->key), value->value);
	return hash;
}

static void
on_poller_closed(uv_handle_t *timer)
{
	struct poller *poller = timer->data;
	struct pollers *pollers = poller->platform;

	vec_forget(&pollers->all, poller);
	pool_fini(&poller->pool);
	pool_fini(&poller->next_pool);
	free(poller);
	free_if_done(pollers);
}

static void
on_due(uv_timer_t *timer)
{
	struct poller *poller = timer->data;
	const struct platform_env *env = poller->env;

	pool_fini(&poller->pool);
	poller->subscription = subscription_copy(&poller->pool, &poller->next);
	poller->began_ms = env->now_ms(env->engine);
	poller->busy = true;
	poller->again = poller->superseded = false;
	poller->kind->read(poller);
}

static void
read_soon(struct poller *poller)
{
	poller->again = true;
	if (poller->feed && !poller->busy)
		uv_timer_start(&poller->timer, on_due, 0, 0);
}

/* Ends the read, and returns the store if the result is still needed. */
static struct store *
finish(struct poller *poller)
{
	const struct platform_env *env = poller->env;

	poller->took_ms = MAX(env->now_ms(env->engine) - poller->began_ms, 0);

	int64_t left_ms =
		poller->rest_ms ? poller->rest_ms : MAX(poller->next.every_ms, EVERY_MS) - poller->took_ms;

	poller->busy = false;
	poller->reading = NULL;
	if (!poller->feed) {
		uv_close((uv_handle_t *)&poller->timer, on_poller_closed);
		return NULL;
	}
	poller->feed->every_ms = poller->next.every_ms;
	/* A read that is thrown away must not lengthen the life of the answer before it. */
	if (!poller->superseded)
		poller->feed->took_ms = poller->took_ms;
	uv_timer_start(&poller->timer, on_due, poller->again ? 0 : (uint64_t)MAX(left_ms, REST_MS), 0);
	return poller->superseded ? NULL : env->store;
}

void
poller_replace_take(struct poller *poller, struct facts facts)
{
	struct store *store = finish(poller);

	if (store) {
		store_replace_take(store, poller->feed, facts);
		store_seen(store, poller->feed, poller->began_ms);
		return;
	}
	EACH (fact, &facts)
		fact_free(*fact);
}

void
poller_put_take(struct poller *poller, void *fact)
{
	struct fact *one = fact;

	poller_replace_take(poller, (struct facts){ &one, 1 });
}

void
poller_fail(struct poller *poller, enum feed_state state, const char *format, ...)
{
	struct store *store = finish(poller);
	struct pool pool = { 0 };
	va_list args;

	if (!store)
		return;
	if (state == FEED_ABSENT && feed_all(poller->feed).len)
		store_replace_take(store, poller->feed, (struct facts){ 0 });
	va_start(args, format);
	store_fail(store, poller->feed, state, poller->began_ms, pool_vprintf(&pool, format, args));
	va_end(args);
	pool_fini(&pool);
}

static void
poller_update(struct source_reader *reader, const struct subscription *subscription)
{
	struct poller *poller = (struct poller *)reader;
	bool changed = subscription_hash(subscription) != subscription_hash(&poller->next);

	poller->superseded = poller->superseded || changed;
	if (changed || subscription->every_ms < poller->next.every_ms ||
	    (subscription->since_ms > poller->next.since_ms && subscription->since_ms > poller->began_ms))
		read_soon(poller);
	pool_fini(&poller->next_pool);
	poller->next = subscription_copy(&poller->next_pool, subscription);
}

static void
poller_cancel(struct source_reader *reader)
{
	struct poller *poller = (struct poller *)reader;

	poller->feed = NULL;
	if (!poller->busy)
		uv_close((uv_handle_t *)&poller->timer, on_poller_closed);
	else if (poller->kind->abort)
		poller->kind->abort(poller);
}

struct source_reader *
poller_start(struct pollers *pollers, const struct poller_kind *kind, const struct subscription *subscription,
             struct feed *feed)
{
	struct poller *poller = xcalloc(1, sizeof(*poller));

	poller->reader = (struct source_reader){ .update = poller_update, .cancel = poller_cancel };
	poller->platform = pollers;
	poller->env = pollers->env;
	poller->kind = kind;
	poller->feed = feed;
	poller->next = subscription_copy(&poller->next_pool, subscription);
	uv_timer_init(pollers->env->loop, &poller->timer);
	poller->timer.data = poller;
	*vec_add(&pollers->all) = poller;
	read_soon(poller);
	return &poller->reader;
}

static void
on_operation_closed(uv_handle_t *timer)
{
	struct operation *op = timer->data;
	struct pollers *pollers = op->platform;

	vec_forget(&pollers->operations, op);
	pool_fini(&op->pool);
	free(op);
	free_if_done(pollers);
}

void
operation_end(struct operation *op, enum outcome outcome, const char *format, ...)
{
	struct pollers *pollers = op->platform;
	const char *id = op->effect.target.id.text;
	va_list args;

	va_start(args, format);
	char *text = text_clean(pool_vprintf(&op->pool, format, args));
	va_end(args);

	/* A change to one etcd member shows on all; checks and Rancher's objects name no machine. */
	EACH (poller, &pollers->all) {
		const struct subscription *subscription = &(*poller)->next;

		if (!subscription->target.id.text || str_eq(subscription->target.id.text, id) ||
		    subscription->source == SOURCE_ETCD)
			read_soon(*poller);
	}
	uv_close((uv_handle_t *)&op->timer, on_operation_closed);
	pollers->env->outcome(pollers->env->engine, op->effect.id, outcome, text);
}

static void
on_operation_due(uv_timer_t *timer)
{
	struct operation *op = timer->data;

	if (((struct pollers *)op->platform)->closing) {
		operation_end(op, op->begun ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW, "cancelled");
		return;
	}
	op->begun = true;
	op->run(op);
}

void
operation_pause(struct operation *op, uint64_t pause_ms, void (*run)(struct operation *op))
{
	op->run = run;
	uv_timer_start(&op->timer, on_operation_due, ((struct pollers *)op->platform)->closing ? 0 : pause_ms,
	               0);
}

void
operation_start(struct pollers *pollers, const struct effect *effect, void (*run)(struct operation *op))
{
	struct operation *op = xcalloc(1, sizeof(*op));

	op->platform = pollers;
	op->env = pollers->env;
	op->effect = *effect;
	op->effect.target = target_copy(&op->pool, &effect->target);
	op->effect.object = pool_str(&op->pool, effect->object);
	op->effect.uid = pool_str(&op->pool, effect->uid);
	op->effect.line = pool_str(&op->pool, effect->line);
	op->effect.values = pairs_copy(&op->pool, &effect->values);
	uv_timer_init(pollers->env->loop, &op->timer);
	op->timer.data = op;
	*vec_add(&pollers->operations) = op;
	operation_pause(op, 0, run);
}

int64_t
operation_timeout_ms(const struct operation *op, int64_t otherwise_ms)
{
	return op->effect.timeout_ms > 0 ? op->effect.timeout_ms : otherwise_ms;
}

struct work_item {
	uv_work_t request;
	void (*work)(void *arg), (*done)(void *arg);
};

static void
on_thread(uv_work_t *request)
{
	((struct work_item *)request)->work(request->data);
}

static void
on_worked(uv_work_t *request, int status)
{
	((struct work_item *)request)->done(request->data);
	free(request);
}

void
pollers_work(struct pollers *pollers, void (*work)(void *arg), void (*done)(void *arg), void *arg)
{
	struct work_item *work_item = xcalloc(1, sizeof(*work_item));

	*work_item = (struct work_item){ { .data = arg }, work, done };
	uv_queue_work(pollers->env->loop, &work_item->request, on_thread, on_worked);
}

void
pollers_close(void *platform)
{
	struct pollers *pollers = platform;

	pollers->closing = true;
	uv_timer_init(pollers->env->loop, &pollers->last);
	pollers->last.data = pollers;
	EACH (op, &pollers->operations) {
		if (uv_is_active((uv_handle_t *)&(*op)->timer))
			operation_pause(*op, 0, (*op)->run);
	}
	EACH (child, &pollers->children)
		child_cancel(*child);
	free_if_done(pollers);
}

const char *
last_line(struct pool *pool, const struct buf *output)
{
	const char *text = buf_text(output), *end = text + output->len;

	while (end > text && strchr(" \t\r\n", end[-1]))
		end--;

	const char *newline = memrchr(text, '\n', (size_t)(end - text)),
		   *start = newline ? newline + 1 : text;

	return end > start ? str_trim(text_clean(pool_strn(pool, start, (size_t)(end - start)))) : NULL;
}
