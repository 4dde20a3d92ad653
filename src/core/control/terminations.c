#include "core/control/terminations.h"

#include "core/cluster/workloads.h"

void
terminations_track(struct terminations *terminations, const struct context *context)
{
	const struct progress *progress = context->progress;
	const struct feed *pods = context_feed(context, SOURCE_PODS);
	size_t first = progress->action_run.first_sent;

	for (size_t i = first; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];
		const struct pod *pod = sent->kind == EFFECT_EVICT ? feed_get(pods, sent->object) : NULL;
		bool runs = pod && str_eq(pod->meta.uid, sent->uid);

		if (i - first == terminations->list.len)
			list_add(&terminations->pool, &terminations->list)->workload =
				runs ? pool_str(&terminations->pool, pod_workload_name(context, pod)) : NULL;

		struct termination *termination = &terminations->list.at[i - first];

		if (termination->workload && !termination->took_ms && !runs && sent->outcome == OUTCOME_DONE)
			termination->took_ms = MAX(context->now_ms - sent->sent_ms, 1);
	}
}

void
terminations_record(struct terminations *terminations, struct record *end)
{
	struct pairs longest = { 0 };

	EACH (termination, &terminations->list) {
		if (termination->took_ms >
		    strtoll(str_or(pairs_get(&longest, termination->workload), "0"), NULL, 10))
			pairs_set(&terminations->pool, &longest, termination->workload,
			          pool_printf(&terminations->pool, "%lld", (long long)termination->took_ms));
	}
	record_set_map(end, FIELD_TERMINATIONS, &longest);
	pool_fini(&terminations->pool);
	*terminations = (struct terminations){ 0 };
}
