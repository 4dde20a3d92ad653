#include "core/cluster/inventory.h"

#include "base/str.h"
#include "core/cluster/pods.h"

static const char *
describe_node(const struct context *context, const void *fact)
{
	const struct node *node = fact;

	return pool_printf(context->pool, "%s%s, %s, %s, %s",
	                   node->ready == ANSWER_YES ? "Ready" : "NotReady",
	                   node->cordoned ? ", cordoned" : "", str_or(node->version, "?"),
	                   node->addresses.len ? node->addresses.at[0] : "no address", str_or(node->os, "?"));
}

static const char *
describe_pod(const struct context *context, const struct pod *pod)
{
	return pool_printf(context->pool, "%s on %s", pod->ready ? "ready" : str_or(pod->trouble, "unready"),
	                   str_or(pod->fact.node, "no node"));
}

static const char *
describe_unhealthy_pod(const struct context *context, const void *fact)
{
	const struct pod *pod = fact;

	return pod_is_unready(pod) ? describe_pod(context, pod) : NULL;
}

static const char *
describe_system_pod(const struct context *context, const void *fact)
{
	const struct pod *pod = fact;

	return str_eq(pod->meta.space, "kube-system") && !pod_is_finished(pod) ? describe_pod(context, pod)
	                                                                       : NULL;
}

static const char *
describe_claim(const struct context *context, const void *fact)
{
	const struct claim *claim = fact;

	return pool_printf(context->pool, "%s, %s", str_or(claim->phase, "?"),
	                   str_or(claim->volume, "no volume"));
}

static const char *
describe_attachment(const struct context *context, const void *fact)
{
	const struct attachment *attachment = fact;

	return pool_printf(context->pool, "%s %s %s", str_or(attachment->volume, "an inline volume"),
	                   attachment->attached ? "attached to" : "not attached to",
	                   str_or(attachment->fact.node, "?"));
}

static const char *
describe_plan(const struct context *context, const void *fact)
{
	const struct pairs *fields = &((const struct resource *)fact)->fields;

	return pool_printf(context->pool, "%s, %s",
	                   str_or(pairs_get(fields, "status.latestVersion"), "no version"),
	                   pairs_get(fields, "status.applying.0") ? "applying" : "idle");
}

static const struct set_reader {
	enum source source;
	const char *subject;
	/* It returns one member in a few words, or NULL to leave the member out. */
	const char *(*describe)(const struct context *context, const void *fact);
} readers[INVENTORY_SET_COUNT] = {
	[INVENTORY_NODES] = { SOURCE_NODES, NULL, describe_node },
	[INVENTORY_UNHEALTHY_PODS] = { SOURCE_PODS, NULL, describe_unhealthy_pod },
	[INVENTORY_CLAIMS] = { SOURCE_CLAIMS, NULL, describe_claim },
	[INVENTORY_ATTACHMENTS] = { SOURCE_ATTACHMENTS, NULL, describe_attachment },
	[INVENTORY_SYSTEM_PODS] = { SOURCE_PODS, NULL, describe_system_pod },
	[INVENTORY_UPGRADE_PLANS] = { SOURCE_RESOURCES, UPGRADE_PLANS, describe_plan },
	[INVENTORY_ETCD] = { SOURCE_ETCD },
};

static bool
list_members(const struct context *context, struct pairs *members)
{
	EACH (status, &context->etcd.members) {
		pairs_add(context->pool, members,
		          pool_printf(context->pool, "%016llx", (unsigned long long)status->member->id),
		          pool_printf(context->pool, "%s, %s, %s", member_name(context, status),
		                      status->member->learner ? "learner" : "voter",
		                      status->healthy ? "healthy" : "unhealthy"));
	}
	return context->etcd.quorum;
}

static bool
list_facts(const struct context *context, const struct set_reader *set, struct pairs *members)
{
	const struct feed *feed = store_feed(context->store, set->source, set->subject);

	EACH_FACT (struct fact, fact, feed_all(feed))
		pairs_add(context->pool, members, fact->key, set->describe(context, fact));
	return feed_fresh(feed, context->now_ms);
}

void
inventory_take(const struct context *context, struct record *record)
{
	struct pairs unread = { 0 };

	for (size_t i = 0; i < INVENTORY_SET_COUNT; i++) {
		const struct set_reader *set = &readers[i];
		struct pairs members = { 0 };

		if (set->describe ? list_facts(context, set, &members) : list_members(context, &members))
			record_set_map(record, *inventory_sets[i].field, &members);
		else
			pairs_add(context->pool, &unread, field_key(*inventory_sets[i].field), "yes");
	}
	record_set_map(record, FIELD_UNREAD, &unread);
}
