#include "core/forecast/admission.h"

#include "core/cluster/pods.h"
#include "core/cluster/steps.h"

/* An unready pod serves nobody, so its eviction loses nothing even if no other follows. */
static const char *
set_name(const struct context *context, const struct pod *pod)
{
	const struct workload *set = pod->ready && !pod->meta.deleting ? pod_set(context, pod) : NULL;

	return set && set->desired && !set->meta.deleting
	               ? pool_printf(context->pool, "%s/%s", pod->meta.owner_kind, set->fact.key)
	               : NULL;
}

const struct admission *
pod_admission(const struct context *context, const struct pod *pod)
{
	const struct feed *feed = context_feed(context, SOURCE_ADMISSION);

	return feed_all(feed).len ? feed_get(feed, set_name(context, pod)) : NULL;
}

/* Any other node gets its dry runs only once somebody proposes to drain it. */
bool
admissions_are_read(const struct context *context, const struct machine *machine, struct reason *why)
{
	bool is_due = machine->side == SIDE_OLD && old_step_is_ahead(context, DOES_DRAIN);

	if (!is_due && !context_feed(context, SOURCE_ADMISSION)->subject)
		return true;
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (set_name(context, pod))
			return gate_need(context, SOURCE_ADMISSION, NULL, why);
	}
	return true;
}

const char *
admissions_unproved(const struct context *context)
{
	struct names causes = { 0 };

	EACH_FACT (struct admission, admission, feed_all(context_feed(context, SOURCE_ADMISSION))) {
		EACH (cause, &admission->unproved)
			names_add_once(context->pool, &causes, *cause);
	}
	return causes.len ? pool_printf(context->pool, "it is not proved that each pod can be made again: %s",
	                                names_phrase(context->pool, &causes, causes.len))
	                  : NULL;
}

void
admissions_subscribe(const struct context *context, const struct names *nodes, struct subscriber *subscriber)
{
	static const enum source sources[] = { SOURCE_PODS, SOURCE_REPLICASETS, SOURCE_STATEFULSETS };

	/* An answer about no sets at all must not pass for the proof. */
	for (size_t i = 0; i < COUNT(sources); i++) {
		if (!nodes->len || !context_feed(context, sources[i])->proven_ms)
			return;
	}

	struct subscription *subscription = subscribe(subscriber, SOURCE_ADMISSION, NULL);
	struct names sets = { 0 };

	EACH (node, nodes) {
		EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), *node)) {
			const char *set = set_name(context, pod);

			if (set)
				*list_add(context->pool, &sets) = set;
		}
	}
	names_sort(&sets);
	EACH (set, &sets) {
		if (set == sets.at || !str_eq(*set, set[-1]))
			pairs_add(&subscriber->subscriptions->pool, &subscription->values, *set, "");
	}
}
