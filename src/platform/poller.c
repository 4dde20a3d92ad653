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
	vec_fini(&pollers->jobs);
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
	if (pollers->closing && !pollers->all.len && !pollers->jobs.len)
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

/* Equal for two wants that ask the same question of the same machine. */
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

/* Ends the read, and gives the store if its result is still wanted. */
static struct store *
finish(struct poller *poller)
{
	const struct platform_env *env = poller->env;
	int64_t left_ms = poller->rest_ms ? poller->rest_ms
	                                  : poller->began_ms + MAX(poller->next.every_ms, EVERY_MS) -
	                                            env->now_ms(env->engine);

	poller->busy = false;
	poller->reading = NULL;
	if (!poller->feed) {
		uv_close((uv_handle_t *)&poller->timer, on_poller_closed);
		return NULL;
	}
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
poller_update(struct source_reader *source_reader, const struct subscription *subscription)
{
	struct poller *poller = (struct poller *)source_reader;
	bool changed = subscription_hash(subscription) != subscription_hash(&poller->next);

	poller->superseded = poller->superseded || changed;
	if (changed || subscription->every_ms < poller->next.every_ms ||
	    (subscription->since_ms > poller->next.since_ms && subscription->since_ms > poller->began_ms))
		read_soon(poller);
	pool_fini(&poller->next_pool);
	poller->next = subscription_copy(&poller->next_pool, subscription);
}

static void
poller_cancel(struct source_reader *source_reader)
{
	struct poller *poller = (struct poller *)source_reader;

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

	poller->source_reader = (struct source_reader){ .update = poller_update, .cancel = poller_cancel };
	poller->platform = pollers;
	poller->env = pollers->env;
	poller->kind = kind;
	poller->feed = feed;
	poller->next = subscription_copy(&poller->next_pool, subscription);
	uv_timer_init(pollers->env->loop, &poller->timer);
	poller->timer.data = poller;
	*vec_add(&pollers->all) = poller;
	read_soon(poller);
	return &poller->source_reader;
}

static void
on_job_closed(uv_handle_t *timer)
{
	struct job *job = timer->data;
	struct pollers *pollers = job->platform;

	vec_forget(&pollers->jobs, job);
	pool_fini(&job->pool);
	free(job);
	free_if_done(pollers);
}

void
job_end(struct job *job, enum outcome outcome, const char *format, ...)
{
	struct pollers *pollers = job->platform;
	const char *id = job->effect.target.id;
	va_list args;

	va_start(args, format);
	char *text = text_clean(pool_vprintf(&job->pool, format, args));
	va_end(args);

	/* A change to one etcd member shows on all; checks and Rancher's objects name no machine. */
	EACH (poller, &pollers->all) {
		const struct subscription *subscription = &(*poller)->next;

		if (!subscription->target.id || str_eq(subscription->target.id, id) ||
		    subscription->source == SOURCE_ETCD)
			read_soon(*poller);
	}
	uv_close((uv_handle_t *)&job->timer, on_job_closed);
	pollers->env->outcome(pollers->env->engine, job->effect.id, outcome, text);
}

static void
on_job_due(uv_timer_t *timer)
{
	struct job *job = timer->data;

	if (((struct pollers *)job->platform)->closing) {
		job_end(job, job->begun ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW, "cancelled");
		return;
	}
	job->begun = true;
	job->run(job);
}

void
job_pause(struct job *job, uint64_t pause_ms, void (*run)(struct job *job))
{
	job->run = run;
	uv_timer_start(&job->timer, on_job_due, ((struct pollers *)job->platform)->closing ? 0 : pause_ms, 0);
}

void
job_start(struct pollers *pollers, const struct effect *effect, void (*run)(struct job *job))
{
	struct job *job = xcalloc(1, sizeof(*job));

	job->platform = pollers;
	job->env = pollers->env;
	job->effect = *effect;
	job->effect.target = target_copy(&job->pool, &effect->target);
	job->effect.object = pool_str(&job->pool, effect->object);
	job->effect.uid = pool_str(&job->pool, effect->uid);
	job->effect.line = pool_str(&job->pool, effect->line);
	job->effect.values = pairs_copy(&job->pool, &effect->values);
	uv_timer_init(pollers->env->loop, &job->timer);
	job->timer.data = job;
	*vec_add(&pollers->jobs) = job;
	job_pause(job, 0, run);
}

int64_t
job_timeout_ms(const struct job *job, int64_t otherwise_ms)
{
	return job->effect.timeout_ms > 0 ? job->effect.timeout_ms : otherwise_ms;
}

struct errand {
	uv_work_t request;
	void (*work)(void *arg), (*done)(void *arg);
};

static void
on_thread(uv_work_t *request)
{
	((struct errand *)request)->work(request->data);
}

static void
on_worked(uv_work_t *request, int status)
{
	((struct errand *)request)->done(request->data);
	free(request);
}

void
pollers_work(struct pollers *pollers, void (*work)(void *arg), void (*done)(void *arg), void *arg)
{
	struct errand *errand = xcalloc(1, sizeof(*errand));

	*errand = (struct errand){ { .data = arg }, work, done };
	uv_queue_work(pollers->env->loop, &errand->request, on_thread, on_worked);
}

void
pollers_close(void *platform)
{
	struct pollers *pollers = platform;

	pollers->closing = true;
	uv_timer_init(pollers->env->loop, &pollers->last);
	pollers->last.data = pollers;
	EACH (job, &pollers->jobs) {
		if (uv_is_active((uv_handle_t *)&(*job)->timer))
			job_pause(*job, 0, (*job)->run);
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
