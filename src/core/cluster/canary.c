#include "core/cluster/canary.h"

#include "base/str.h"
#include "core/cluster/machine.h"

#define DEFAULT_IMAGE "docker.io/library/busybox:1.37"

bool
canary_is_on(const struct window *window)
{
	return window->canary.on && !window->staging;
}

const char *
canary_pods(const struct context *context)
{
	return pool_printf(
		context->pool,
		"/api/v1/namespaces/%s/pods?labelSelector=app.kubernetes.io%%2Fname%%3D" CANARY_NAME,
		context->window->canary.space);
}

struct canary_verdict
canary_verdict(const struct progress *progress, const char *uid)
{
	const struct sent_effect *removal = progress_last_sent(
		progress, EFFECT_REMOVE_CANARY, str_or(uid, CANARY_CONTROL), progress->sent_before);

	return removal ? removal->verdict : (struct canary_verdict){ CANARY_UNDECIDED };
}

static bool
is_busybox(struct pool *pool, const char *image)
{
	const char *full = image && strstr(image, "busybox") ? image_full_name(pool, image) : NULL;
	const char *last = full ? basename(full) : "", *name = pool_strn(pool, last, strcspn(last, ":@"));

	return str_eq(name, "busybox") || str_eq(name, "mirrored-library-busybox");
}

const char *
canary_image(const struct context *context)
{
	const struct progress *progress = context->progress;
	bool proven = canary_verdict(progress, NULL).outcome == CANARY_PASSED;
	const char *found = NULL;

	if (context->window->canary.image)
		return context->window->canary.image;
	for (size_t i = progress->sent_effects.len; proven && i-- > progress->sent_before;) {
		if (progress->sent_effects.at[i].kind == EFFECT_START_CANARY &&
		    progress->sent_effects.at[i].basis)
			return progress->sent_effects.at[i].basis;
	}
	/* What runs here without credentials can be pulled and is admitted, on an air-gapped site too. */
	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		EACH (image, &pod->images) {
			if (image->digest && !image->never_pulled && !pod->has_pull_secret &&
			    is_busybox(context->pool, image->name) &&
			    (!found || strcmp(image->name, found) > 0))
				found = image->name;
		}
	}
	return str_or(found, DEFAULT_IMAGE);
}

/* Lower is better. The pods tolerate every taint, and a cordon too. */
static size_t
node_penalty(const struct context *context, const struct node *node)
{
	size_t pods = feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name).len;
	bool full = false;

	EACH (amount, &node->allocatable)
		full |= str_eq(amount->name, "pods") && (int64_t)pods * 1000 >= amount->milli;
	/* The old node's own network may be the reason for its replacement. */
	return (context->old && node == context->old->node ? 1U << 26 : 0) + (full ? 1U << 25 : 0) +
	       (node->cordoned ? 1U << 24 : 0) + (node->taints.len << 16) + pods;
}

const struct node *
canary_node(const struct context *context, const char *taken)
{
	const struct node *best = NULL;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node->ready != ANSWER_YES || node->pressures.len || node->meta.deleting ||
		    str_eq(node->meta.name, taken) ||
		    str_eq(pairs_get(&node->meta.labels, "kubernetes.io/os"), "windows"))
			continue;
		/* A Node stays Ready for a while after its machine has gone. */
		if ((!best || node_penalty(context, node) < node_penalty(context, best)) &&
		    machine_serves(context_machine_named(context, node->meta.name)))
			best = node;
	}
	return best;
}
