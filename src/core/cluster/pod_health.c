#include "core/cluster/pod_health.h"

#include "base/str.h"

#define LOOP_RESTARTS 3
/* The scheduler turns a pod away while its volume is being made, or while the pod that it succeeds ends. */
#define SCHEDULING_MS SECONDS(30)

bool
pod_is_looping(const struct context *context, const struct pod *pod)
{
	return pod->restarts >= LOOP_RESTARTS &&
	       context->now_ms - pod->restarted_ms < BACKOFF_MAX_MS + 2 * RECOVERED_MS &&
	       (!pod->ready || context->now_ms - pod->ready_changed_ms < RECOVERED_MS);
}

bool
pod_is_troubled(const struct context *context, const struct pod *pod)
{
	int64_t age_ms = context->now_ms - pod->meta.created_ms;

	if (!pod_is_live(pod) || (pod->ready && !pod->restarts))
		return false;
	if (str_eq(pod->trouble, "Unschedulable"))
		return age_ms > SCHEDULING_MS;
	/* A replica that was ready and no longer is has its condition's time well after its creation. */
	return pod_is_looping(context, pod) || pod_is_failing(context, pod) ||
	       (!pod->ready && pod_role(pod) != POD_BATCH && pod->phase == PHASE_RUNNING &&
	        pod->ready_changed_ms > pod->meta.created_ms + SCHEDULING_MS);
}

const struct pod *
node_troubled_daemon(const struct context *context, const struct node *node, const char *word)
{
	const struct pod *found = NULL;

	EACH_FACT (struct pod, pod,
	           node ? feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name)
	                : (struct facts){ 0 }) {
		if (pod_role(pod) == POD_OF_NODE && pod_is_live(pod) &&
		    (!pod->ready || pod_is_looping(context, pod)) &&
		    (!found || (word && strstr(pod->meta.name, word))))
			found = pod;
	}
	return found;
}
