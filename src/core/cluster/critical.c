#include "core/cluster/critical.h"

#include "base/str.h"

static const enum source sources[] = { SOURCE_DEPLOYMENTS, SOURCE_STATEFULSETS, SOURCE_DAEMONSETS,
	                               SOURCE_REPLICASETS, SOURCE_PODS };

struct pattern {
	const char *space;
	const char *name; /* NULL: the whole namespace */
};

static struct pattern
pattern_of(struct pool *pool, const char *entry)
{
	const char *slash = strchr(entry, '/');

	return (struct pattern){ pool_strn(pool, entry, strcspn(entry, "/")), slash ? slash + 1 : NULL };
}

static const struct meta *
meta_of(enum source source, const struct fact *fact)
{
	return source == SOURCE_PODS ? &((const struct pod *)fact)->meta
	                             : &((const struct workload *)fact)->meta;
}

static bool
matches_object(const struct context *context, struct pattern pattern)
{
	for (size_t i = 0; i < COUNT(sources); i++) {
		struct facts facts = feed_in_space(context_feed(context, sources[i]), pattern.space);

		EACH (fact, &facts) {
			const struct meta *meta = meta_of(sources[i], *fact);

			if (!pattern.name || str_eq(meta->name, pattern.name) ||
			    str_eq(meta->owner_name, pattern.name))
				return true;
		}
	}
	return false;
}

/* NULL for what cannot be a namespace's name, which must not become part of a path. */
static const char *
cronjobs_subject(const struct context *context, const char *space)
{
	if (!*space || space[strspn(space, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return NULL;
	return pool_printf(context->pool, "/apis/batch/v1/namespaces/%s/cronjobs", space);
}

void
critical_subscribe(const struct context *context, struct subscriber *subscriber)
{
	for (size_t i = 0; i < COUNT(sources); i++) {
		if (context_feed(context, sources[i])->state == FEED_LOADING)
			return;
	}
	EACH (entry, &context->window->critical) {
		struct pattern pattern = pattern_of(context->pool, *entry);
		const char *subject = cronjobs_subject(context, pattern.space);

		if (subject && !matches_object(context, pattern))
			subscribe(subscriber, SOURCE_RESOURCES, subject);
	}
}

/* The entry that was most likely meant, or NULL in a cluster without workloads. */
static const char *
nearest_entry(const struct context *context, const char *entry)
{
	struct names candidates = { 0 };

	for (enum source source = SOURCE_DEPLOYMENTS; source <= SOURCE_DAEMONSETS; source++) {
		EACH_FACT (struct workload, workload, feed_all(context_feed(context, source))) {
			if (source == SOURCE_REPLICASETS)
				break;
			names_add(context->pool, &candidates, workload->meta.space);
			names_add(context->pool, &candidates, workload->fact.key);
		}
	}
	return str_nearest(entry, &candidates);
}

static bool
matches_cronjob(const struct feed *cronjobs, struct pattern pattern)
{
	EACH_FACT (struct resource, cronjob, feed_all(cronjobs)) {
		if (!pattern.name || str_eq(cronjob->meta.name, pattern.name))
			return true;
	}
	return false;
}

const char *
critical_mismatch(const struct context *context, const char *entry, bool *certain)
{
	struct pool *pool = context->pool;
	struct pattern pattern = pattern_of(pool, entry);

	if (matches_object(context, pattern))
		return NULL;

	/* A CronJob has no pod between its runs. */
	const char *subject = cronjobs_subject(context, pattern.space);
	struct reason why = { 0 };
	const struct feed *cronjobs = subject ? gate_need(context, SOURCE_RESOURCES, subject, &why) : NULL;

	if (cronjobs && matches_cronjob(cronjobs, pattern))
		return NULL;

	const char *nearest = nearest_entry(context, entry);
	const char *text = pool_printf(pool, "critical: %s matches no pod or workload", entry);

	*certain = cronjobs || !subject;
	if (!*certain)
		return pool_printf(pool, "%s, unless it is a CronJob: %s", text, why.text);
	return nearest ? pool_printf(pool, "%s; did you mean %s?", text, nearest) : text;
}
