#include "core/gates/resources.h"

#include "base/str.h"

const char *
resource_text(const struct resource *resource, const char *field)
{
	return str_or(pairs_get(&resource->fields, field), "");
}

int
resource_number(const struct resource *resource, const char *field)
{
	return (int)strtol(resource_text(resource, field), NULL, 10);
}

const char *
resource_condition(const struct scene *scene, const struct resource *resource, const char *type,
                   const char *part)
{
	return resource_text(resource, pool_printf(scene->pool, "status.conditions.%s.%s", type, part));
}

const struct workload *
workload_named_like(const struct scene *scene, const char *word)
{
	static const enum source sources[] = { SOURCE_DAEMONSETS, SOURCE_DEPLOYMENTS };

	for (size_t i = 0; i < COUNT(sources); i++) {
		EACH_FACT (struct workload, workload, feed_all(scene_feed(scene, sources[i]))) {
			if (strstr(workload->meta.name, word))
				return workload;
		}
	}
	return NULL;
}

bool
feed_is_forbidden(const struct feed *feed)
{
	return feed->state == FEED_FAILED &&
	       (strcasestr(feed->error, "forbidden") || strstr(feed->error, "HTTP 403"));
}

const struct feed *
resources_optional(struct tally *tally, const struct scene *scene, const char *subject, const char *workload)
{
	if (feed_is_forbidden(store_feed(scene->store, SOURCE_RESOURCES, subject)) &&
	    feed_fresh(scene_feed(scene, SOURCE_DAEMONSETS), scene->now_ms) &&
	    feed_fresh(scene_feed(scene, SOURCE_DEPLOYMENTS), scene->now_ms) &&
	    !workload_named_like(scene, workload))
		return NULL;

	const struct feed *feed = tally_need(tally, scene, SOURCE_RESOURCES, subject, UNKNOWN);

	return feed && feed_all(feed).len ? feed : NULL;
}

enum verdict
unless_mourning(const struct scene *scene, enum verdict verdict)
{
	const struct party *new = scene->new;
	bool replaced = new &&party_serves(new) && party_is_ready(new);

	return scene->old && party_is_dead(scene->old) && !replaced ? DOUBTFUL : verdict;
}
