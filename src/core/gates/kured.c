#include "core/gates/kured.h"

#include <strings.h>

#include "base/str.h"

#define CONTAINERS "spec.template.spec.containers."

enum {
	NS_PER_MS = 1000000
};

const char *
kured_subject(const struct context *context)
{
	const struct workload *kured = workload_named_like(context, "kured");

	if (!kured || feed_get(context_feed(context, SOURCE_DAEMONSETS), kured->fact.key) != kured)
		return NULL;
	return pool_printf(context->pool,
	                   "/apis/apps/v1/namespaces/%s/daemonsets?fieldSelector=metadata.name%%3D%s",
	                   kured->meta.space, kured->meta.name);
}

/* A variable wins over its flag. One that comes from a ConfigMap or a Secret gives "". */
static const char *
setting(const struct context *context, const struct resource *kured, const char *flag, const char *variable,
        const char *value)
{
	const char *with_equals = pool_printf(context->pool, "%s=", flag), *before = NULL;

	EACH (field, &kured->fields) {
		if (!str_starts(field->key, CONTAINERS))
			continue;
		if (str_ends(field->key, ".name") && str_eq(field->value, variable)) {
			int len = (int)(strlen(field->key) - strlen("name"));

			return resource_text(kured, pool_printf(context->pool, "%.*svalue", len, field->key));
		}
		if (str_starts(field->value, with_equals))
			value = field->value + strlen(with_equals);
		else if (str_eq(before, flag))
			value = field->value;
		before = field->value;
	}
	return value;
}

struct lock {
	bool exists, expired;
	const char *holder;
};

/* Go matches the keys of JSON in any case. */
static struct lock
lock_at(const struct context *context, const struct resource *kured, const char *path)
{
	struct lock lock = { .holder = "" };
	int64_t created_ms = 0, ttl_ns = 0;

	EACH (field, &kured->fields) {
		if (!str_starts(field->key, path))
			continue;

		const char *key = field->key + strlen(path);

		lock.exists = true;
		if (!strcasecmp(key, "nodeID"))
			lock.holder = field->value;
		else if (!strcasecmp(key, "created"))
			units_parse_time(field->value, &created_ms);
		else if (!strcasecmp(key, "TTL"))
			ttl_ns = strtoll(field->value, NULL, 10);
	}
	lock.expired = ttl_ns > 0 && context->now_ms - created_ms >= ttl_ns / NS_PER_MS;
	return lock;
}

/*
 * With a concurrency of 1 the annotation is the lock. Above that only its list `locks` counts, and a node may
 * reboot while the list is short or holds an expired lock. A holder that is no node only takes up a place.
 */
void
kured_check(struct findings *findings, const struct context *context, const struct resource *kured)
{
	const char *name = setting(context, kured, "--lock-annotation", "KURED_LOCK_ANNOTATION",
	                           "weave.works/kured-node-lock");
	const char *stated = setting(context, kured, "--concurrency", "KURED_CONCURRENCY", "1");
	long concurrency = MAX(strtol(stated, NULL, 10), 1), held = 0;
	bool expired = false;

	for (; concurrency > 1 || !held; held++) {
		const char *item = concurrency > 1 ? pool_printf(context->pool, "locks.%ld.", held) : "";
		struct lock lock = lock_at(
			context, kured, pool_printf(context->pool, "metadata.annotations.%s.%s", name, item));

		if (!lock.exists)
			break;
		expired |= lock.expired;
		if (!lock.expired && feed_get(context_feed(context, SOURCE_NODES), lock.holder))
			findings_add(findings, unless_old_is_dead(context, UNMET), "kured is rebooting %s",
			             lock.holder);
	}
	if (!*stated || !*name)
		findings_add(findings, DOUBTFUL, "kured may not be paused: its DaemonSet does not show %s",
		             *name ? "KURED_CONCURRENCY" : "KURED_LOCK_ANNOTATION");
	else if (expired)
		findings_add(findings, DOUBTFUL, "kured is not paused: a lock is past its TTL");
	else if (held < concurrency && concurrency > 1)
		findings_add(findings, DOUBTFUL, "kured is not paused: that needs %ld entries under locks",
		             concurrency);
	else if (!held)
		findings_add(findings, DOUBTFUL, "kured is not paused, and may reboot any node");
}
