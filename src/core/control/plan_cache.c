#include "core/control/plan_cache.h"

#include "base/str.h"
#include "core/actions/occupancy.h"
#include "core/cluster/pods.h"
#include "core/control/state.h"
#include "core/forecast/estimate.h"
#include "core/forecast/forecast.h"
#include "core/plan/window_plan.h"

#define LINGER_MS SECONDS(10)

enum {
	KEEP_LEAST_MS = 500,
	KEEP_MS_PER_POD = 2, /* This keeps a plan for 30 s with 15,000 pods. */
	KEEP_MS_PER_REPLACEMENT = 100,
};

static_assert(MOST_STEPS <= 64, "each step has a bit");

static void
keep_verdict(struct pool *pool, struct planned *planned, const struct replacement_plan *item)
{
	planned->state = STATE_PASS;
	planned->verdict =
		item->forecast.pods.len ? forecast_totals(&item->forecast, pool) : "no pod has to move";
	/* The worst pods come first. */
	EACH (entry, &item->forecast.pods) {
		enum state state = pod_forecast_refuses(entry)          ? STATE_FAIL
		                   : pod_forecast_verdict(entry) != MET ? STATE_WARN
		                                                        : STATE_PASS;

		if (state == STATE_PASS || state == planned->state || planned->state == STATE_FAIL)
			continue;
		planned->state = state;
		planned->verdict = pool_printf(
			pool, "%s: %s", pod_forecast_title(&item->forecast, entry, pool), entry->reason);
	}
	EACH (replica, &item->evacuation.replicas) {
		if (replica->outcome != REPLICA_BLOCKED)
			continue;
		planned->state = STATE_FAIL;
		planned->verdict = pool_printf(pool, "the replica of %s has nowhere to go", replica->volume);
	}
}

static void
add_outage(struct pool *pool, struct planned *planned, const char *subject, int64_t ms, const char *cause)
{
	*list_add(pool, &planned->outages) =
		(struct planned_outage){ pool_str(pool, subject),
		                         ms ? pool_printf(pool, "%s for about %s", subject,
		                                          units_duration(ms).text)
		                            : pool_printf(pool, "%s for an unknown time", subject),
		                         pool_str(pool, cause) };
}

static void
keep_outages(struct core *core, struct planned *planned, const struct replacement_plan *item)
{
	const struct context *context = core_context(core, &core->run.outside);
	const struct drain_estimate *estimate = &item->estimate.drain;
	struct pool *pool = &core->plan_cache.pool;
	struct names returning = { 0 };

	EACH (outage, &item->outages)
		add_outage(pool, planned, outage->key, outage_estimate_ms(estimate, outage->key),
		           outage->value);
	EACH (outage, &estimate->outages) {
		if (outage->service && !pairs_get(&item->outages, outage->workload))
			add_outage(pool, planned, pool_printf(pool, "Service %s", outage->service),
			           outage->ms, "its only ready endpoint moves");
	}
	EACH (entry, &item->forecast.pods) {
		if (entry->outcome != POD_STAYS && pod_role(entry->pod) == POD_REPLICA &&
		    pod_tolerates_cordon(entry->pod))
			names_add_once(pool, &returning, pod_past_cordon(context, entry->pod));
	}
	EACH (subject, &returning)
		*list_add(pool, &planned->outages) =
			(struct planned_outage){ *subject, *subject, "it then goes down with its node" };
}

static struct planned
keep(struct core *core, const struct replacement_plan *item)
{
	struct pool *pool = &core->plan_cache.pool;
	const struct node *node =
		feed_get(store_feed(core->store, SOURCE_NODES, NULL), item->replacement->old.name);
	struct planned planned = {
		.progress = core_progress(core, item->replacement),
		.node_uid = node ? pool_str(pool, node->meta.uid) : NULL,
		.skip = pool_str(pool, item->skip),
		.estimate_ms = item->estimate.ms,
		.state = STATE_SKIP,
		.verdict = pool_str(pool, item->skip),
	};

	EACH (each, &item->steps) {
		planned.steps |= (uint64_t)!each->done << (each->step - item->replacement->steps.at);
		if (!each->done && !each->reversible && !planned.no_return &&
		    (each == item->steps.at || each[-1].reversible))
			planned.no_return = each->step;
	}
	if (item->skip)
		return planned;
	EACH (loss, &item->losses)
		*list_add(pool, &planned.losses) =
			(struct loss){ loss->consent, pool_str(pool, loss->key), pool_str(pool, loss->name),
			               pool_str(pool, loss->text) };
	for (size_t i = 0; i + item->losses.len < item->cannot_undo.len; i++)
		names_add(pool, &planned.cannot_undo, item->cannot_undo.at[i]);
	keep_outages(core, &planned, item);
	keep_verdict(pool, &planned, item);
	return planned;
}

static uint64_t
position_of(const struct run *run)
{
	const struct progress *current = run_current(run);

	return current ? (uint64_t)(current - run->replacements.at + 1) * (MOST_STEPS + 1) + current->step
	               : 0;
}

const struct plan_cache *
plan_cache_get(struct core *core, bool all)
{
	struct plan_cache *cache = &core->plan_cache;
	int64_t asked_ms = all ? core->now_ms : cache->asked_ms;

	cache->asked_ms = asked_ms;
	if (core->now_ms < cache->until_ms && cache->position == position_of(&core->run) &&
	    (cache->all || !all))
		return cache;

	struct window_plan plan =
		window_plan_make(core_context(core, &core->run.outside), all ? SIZE_MAX : 1);
	int64_t keep_ms =
		KEEP_MS_PER_POD * (int64_t)feed_all(store_feed(core->store, SOURCE_PODS, NULL)).len +
		KEEP_MS_PER_REPLACEMENT * (int64_t)(all ? plan.items.len : 0);

	pool_fini(&cache->pool);
	*cache = (struct plan_cache){
		.all = all,
		.position = position_of(&core->run),
		.until_ms = core->now_ms + MAX(plan.unread ? keep_ms / 10 : keep_ms, KEEP_LEAST_MS),
		.asked_ms = asked_ms,
		.estimate_ms = plan.estimate_ms,
	};
	cache->unread = pool_str(&cache->pool, plan.unread);
	EACH (item, &plan.items)
		cache->items.len += item->turn > 0;
	cache->items.at = pool_alloc(&cache->pool, cache->items.len * sizeof(*cache->items.at));
	EACH (item, &plan.items) {
		if (item->turn)
			cache->items.at[item->turn - 1] = keep(core, item);
	}
	EACH (finding, &plan.order.findings) {
		if (all && finding->blocks && finding->text != plan.unread)
			names_add(&cache->pool, &cache->obstacles, finding->text);
	}
	return cache;
}

const struct planned *
plan_cache_find(const struct plan_cache *cache, const struct progress *progress)
{
	EACH (planned, &cache->items) {
		if (planned->progress == progress)
			return planned;
	}
	return NULL;
}

bool
covers_drains(const struct core *core)
{
	return core->covers_drains ||
	       (core->plan_cache.asked_ms && core->now_ms < core->plan_cache.asked_ms + LINGER_MS);
}
