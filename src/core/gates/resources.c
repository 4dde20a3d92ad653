#include "core/gates/resources.h"

#include "base/str.h"

const char *
resource_condition(const struct context *context, const struct resource *resource, const char *type,
                   const char *part)
{
	return resource_text(resource, pool_printf(context->pool, "status.conditions.%s.%s", type, part));
}

const struct workload *
workload_named_like(const struct context *context, const char *word)
{
	static const enum source sources[] = { SOURCE_DAEMONSETS, SOURCE_DEPLOYMENTS };

	for (size_t i = 0; i < COUNT(sources); i++) {
		EACH_FACT (struct workload, workload, feed_all(context_feed(context, sources[i]))) {
			if (strstr(workload->meta.name, word))
				return workload;
		}
	}
	return NULL;
}

const struct feed *
resources_optional(struct findings *findings, const struct context *context, const char *subject,
                   const char *workload)
{
	if (store_feed(context->store, SOURCE_RESOURCES, subject)->forbidden &&
	    feed_fresh(context_feed(context, SOURCE_DAEMONSETS), context->now_ms) &&
	    feed_fresh(context_feed(context, SOURCE_DEPLOYMENTS), context->now_ms) &&
	    !workload_named_like(context, workload))
		return NULL;

	const struct feed *feed = findings_need(findings, context, SOURCE_RESOURCES, subject, UNKNOWN);

	return feed && feed_all(feed).len ? feed : NULL;
}

enum verdict
unless_old_is_dead(const struct context *context, enum verdict verdict)
{
	const struct machine *successor = context->successor;
	bool replaced = successor && machine_serves(successor) && machine_is_ready(successor);

	return context->old && machine_is_dead(context->old) && !replaced ? DOUBTFUL : verdict;
}
