#include "core/facts/store.h"

#include "base/str.h"
#include "base/text.h"
#include "core/facts/drift.h"

/* A paced source's first read is a login and several requests. Each has a timeout, which ends it sooner. */
#define PACED_LOADING_MS MINUTES(5)

/* The API is proven every 2 s and hosts are polled as often, so each limit allows one slow round. */
static const struct {
	const char *name;
	int64_t stale_ms;
	bool slow, of_machine;
	bool paced; /* A feed that is polled rarely, or answers slowly, stays fresh for as much longer. */
} sources[SOURCE_COUNT] = {
	[SOURCE_API] = { "the API server", 4500 },
	[SOURCE_LEASE] = { "the Lease", SECONDS(15) },
	[SOURCE_NODES] = { "nodes", 4500 },
	[SOURCE_PODS] = { "pods", 4500 },
	[SOURCE_DEPLOYMENTS] = { "deployments", 4500 },
	[SOURCE_REPLICASETS] = { "replica sets", 4500 },
	[SOURCE_STATEFULSETS] = { "stateful sets", 4500 },
	[SOURCE_DAEMONSETS] = { "daemon sets", 4500 },
	[SOURCE_BUDGETS] = { "disruption budgets", 4500 },
	[SOURCE_CSI_NODES] = { "CSI nodes", 4500 },
	[SOURCE_ATTACHMENTS] = { "volume attachments", 4500 },
	[SOURCE_CLAIMS] = { "volume claims", 4500 },
	[SOURCE_VOLUMES] = { "volumes", 4500 },
	[SOURCE_EVENTS] = { "events", 4500 },
	[SOURCE_JOBS] = { "jobs", 4500 },
	[SOURCE_SERVICES] = { "services", 4500 },
	[SOURCE_SLICES] = { "endpoint slices", 4500 },
	[SOURCE_POLICIES] = { "network policies", 4500 },
	[SOURCE_ADMISSION] = { "the dry runs of successors", 2 * ADMISSION_EVERY_MS },
	[SOURCE_TIMINGS] = { "the earlier journals", INT64_MAX },
	[SOURCE_WEBHOOKS] = { "admission webhooks", 4500 },
	[SOURCE_RESOURCES] = { "resources", 4500 },
	[SOURCE_POD_LOG] = { "the pod's log", SECONDS(30) },
	[SOURCE_POWER] = { "power state", SECONDS(15), .of_machine = true, .paced = true },
	[SOURCE_HOST] = { "the host", SECONDS(15), .of_machine = true },
	[SOURCE_IMAGES] = { "the images", SECONDS(30), .of_machine = true },
	[SOURCE_TALCONFIG] = { "the talconfig", SECONDS(15), .of_machine = true },
	[SOURCE_MACHINE_CONFIG] = { "the machine config", MINUTES(5), .slow = true },
	[SOURCE_ETCD] = { "etcd", SECONDS(10), .of_machine = true },
	[SOURCE_ADDRESS] = { "the address", SECONDS(10) },
	[SOURCE_CHECK] = { "the check", SECONDS(90) },
	[SOURCE_RANCHER] = { "Rancher", SECONDS(30) },
	[SOURCE_PROBE] = { "the probe", SECONDS(25) },
	[SOURCE_NETBOX] = { "NetBox", SECONDS(45) },
	[SOURCE_RIGHT] = { "this user's rights", SECONDS(30) },
	[SOURCE_ALERTS] = { "Alertmanager", SECONDS(20) },
	[SOURCE_SILENCES] = { "the silences", SECONDS(60) },
	[SOURCE_SECRET] = { "the secret", SECONDS(90) },
	/* An answer dates from the start of its run, and must last through a rest and the next run. */
	[SOURCE_TERRAFORM] = { "the Terraform plan", 2 * DRIFT_RUN_MS + DRIFT_REST_MS, .slow = true },
};

void *
fact_alloc(size_t size)
{
	struct pool pool = { 0 };
	struct fact *fact = pool_alloc(&pool, size);

	fact->pool = pool;
	fact->key = "";
	return fact;
}

void
fact_free(void *fact)
{
	if (fact)
		pool_fini(&((struct fact *)fact)->pool);
}

/* What an index groups facts by. Those without one are not in it. */
static const char *
group_of(const struct fact *fact, enum feed_index index)
{
	return index == BY_NODE ? fact->node : index == BY_OWNER ? fact->owner : "";
}

static int
compare(const struct fact *fact, enum feed_index index, const char *group, const char *key)
{
	int order = strcmp(group_of(fact, index), group);

	return order ? order : strcmp(fact->key, key);
}

static int
compare_for_sort(const void *a, const void *b, void *index)
{
	const struct fact *other = *(struct fact *const *)b;
	enum feed_index by = *(enum feed_index *)index;

	return compare(*(struct fact *const *)a, by, group_of(other, by), other->key);
}

/* The position of the first fact that does not sort before this group and key. */
static size_t
locate(const struct feed *feed, enum feed_index index, const char *group, const char *key)
{
	size_t low = 0, high = feed->sorted[index].len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare(feed->sorted[index].at[middle], index, group, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
index_insert(struct feed *feed, enum feed_index index, struct fact *fact)
{
	if (!group_of(fact, index))
		return;

	size_t at = locate(feed, index, group_of(fact, index), fact->key);
	struct fact **last = vec_add(&feed->sorted[index]), **gap = feed->sorted[index].at + at;

	memmove(gap + 1, gap, (size_t)(last - gap) * sizeof(*gap));
	*gap = fact;
}

static void
index_remove(struct feed *feed, enum feed_index index, const struct fact *fact)
{
	if (!group_of(fact, index))
		return;

	size_t at = locate(feed, index, group_of(fact, index), fact->key);

	vec_remove(&feed->sorted[index], at);
}

static void
feed_clear(struct feed *feed)
{
	EACH (fact, &feed->sorted[BY_KEY])
		fact_free(*fact);
	for (enum feed_index index = 0; index < INDEX_COUNT; index++)
		vec_fini(&feed->sorted[index]);
}

/* The position of the first feed that does not sort before this source and subject. */
static size_t
locate_feed(const struct store *store, enum source source, const char *subject)
{
	size_t low = 0, high = store->sorted.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct feed *feed = store->sorted.at[middle];

		if (feed->source == source ? strcmp(feed->subject, subject) < 0 : feed->source < source)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct feed *
find(const struct store *store, enum source source, const char *subject)
{
	size_t at = locate_feed(store, source, str_or(subject, ""));
	struct feed *feed = at < store->sorted.len ? store->sorted.at[at] : NULL;

	return feed && feed->source == source && str_eq(feed->subject, str_or(subject, "")) ? feed : NULL;
}

struct feed *
store_open(struct store *store, enum source source, const char *subject)
{
	struct feed *feed = find(store, source, subject);

	if (!feed) {
		feed = xcalloc(1, sizeof(*feed));
		feed->source = source;
		feed->subject = xstrdup(str_or(subject, ""));
		*vec_add(&store->feeds) = feed;

		size_t at = locate_feed(store, source, feed->subject);
		struct feed **last = vec_add(&store->sorted), **gap = store->sorted.at + at;

		memmove(gap + 1, gap, (size_t)(last - gap) * sizeof(*gap));
		*gap = feed;
	}
	return feed;
}

void
store_drop(struct store *store, struct feed *feed)
{
	vec_forget(&store->feeds, feed);
	vec_forget(&store->sorted, feed);
	feed_clear(feed);
	free(feed->subject);
	free(feed);
	store->revision++;
}

void
store_fini(struct store *store)
{
	for (size_t i = store->feeds.len; i--;)
		store_drop(store, store->feeds.at[i]);
	vec_fini(&store->feeds);
	vec_fini(&store->sorted);
}

void
store_delete(struct store *store, struct feed *feed, const char *key)
{
	struct fact *fact = (struct fact *)feed_get(feed, key);

	if (!fact)
		return;
	for (enum feed_index index = 0; index < INDEX_COUNT; index++)
		index_remove(feed, index, fact);
	fact_free(fact);
	store->revision++;
}

void
store_put_take(struct store *store, struct feed *feed, void *taken)
{
	struct fact *fact = taken, *former = (struct fact *)feed_get(feed, fact->key);

	for (enum feed_index index = 0; index < INDEX_COUNT; index++) {
		const char *group = group_of(fact, index);

		/* Nearly every update leaves a fact where it was, and so need not shift the others. */
		if (former && group && str_eq(group, group_of(former, index))) {
			feed->sorted[index].at[locate(feed, index, group, fact->key)] = fact;
			continue;
		}
		if (former)
			index_remove(feed, index, former);
		index_insert(feed, index, fact);
	}
	fact_free(former);
	store->revision++;
}

void
store_replace_take(struct store *store, struct feed *feed, struct facts facts)
{
	feed_clear(feed);
	for (enum feed_index index = 0; index < INDEX_COUNT; index++) {
		EACH (fact, &facts) {
			if (group_of(*fact, index))
				*vec_add(&feed->sorted[index]) = *fact;
		}
		if (feed->sorted[index].len)
			qsort_r(feed->sorted[index].at, feed->sorted[index].len, sizeof(struct fact *),
			        compare_for_sort, &index);
	}
	store->revision++;
}

void
store_move(struct store *to, struct feed *from)
{
	store_replace_take(to, store_open(to, from->source, from->subject), feed_all(from));
	from->sorted[BY_KEY].len = 0;
	feed_clear(from);
}

void
store_fail(struct store *store, struct feed *feed, enum feed_state state, int64_t at_ms, const char *why)
{
	char error[sizeof(feed->error) * 4];

	/* Masked before it is cut, or half a secret would get through. */
	str_set(error, "%s", why);
	text_clean(error);
	store->revision += feed->state != state || strncmp(feed->error, error, sizeof(feed->error) - 5) != 0;
	if (feed->state == FEED_LOADING)
		store->loaded_ms = MAX(store->loaded_ms, at_ms + feed->took_ms);
	feed->state = state;
	feed->forbidden = false;
	feed->seen_ms = MAX(feed->seen_ms, at_ms);
	feed->proven_ms = state == FEED_LIVE ? feed->seen_ms : feed->proven_ms;
	str_set(feed->error, "%s", error);
}

void
store_forbid(struct store *store, struct feed *feed, int64_t at_ms, const char *why)
{
	store_fail(store, feed, FEED_FAILED, at_ms, why);
	feed->forbidden = true;
}

void
store_seen(struct store *store, struct feed *feed, int64_t at_ms)
{
	store_fail(store, feed, FEED_LIVE, at_ms, "");
}

const struct feed *
store_feed(const struct store *store, enum source source, const char *subject)
{
	static const struct feed unopened = { .source = SOURCE_COUNT };
	const struct feed *feed = find(store, source, subject);

	return feed ? feed : &unopened;
}

const char *
source_name(enum source source)
{
	return sources[source].name;
}

bool
source_is_slow(enum source source)
{
	return sources[source].slow;
}

bool
source_is_of_machine(enum source source)
{
	return sources[source].of_machine;
}

bool
store_awaits_slow(const struct store *store)
{
	EACH (feed, &store->feeds) {
		if ((*feed)->state == FEED_LOADING && source_is_slow((*feed)->source))
			return true;
	}
	return false;
}

bool
store_is_loading(const struct store *store, int64_t opened_ms, int64_t now_ms)
{
	int64_t from_ms = MAX(opened_ms, store->loaded_ms);

	EACH (feed, &store->feeds) {
		int64_t most_ms = sources[(*feed)->source].paced ? PACED_LOADING_MS : LOADING_MS;

		if ((*feed)->state == FEED_LOADING && !source_is_slow((*feed)->source) &&
		    now_ms < MAX(from_ms, (*feed)->paged_ms) + most_ms)
			return true;
	}
	return false;
}

int64_t
read_allowance_ms(int64_t took_ms)
{
	return MIN(2 * took_ms, MINUTES(1));
}

bool
feed_fresh(const struct feed *feed, int64_t now_ms)
{
	/* A feed that was never opened has no source to look up. */
	if (feed->state != FEED_LIVE && feed->state != FEED_ABSENT)
		return false;

	int64_t stale_ms = sources[feed->source].stale_ms;

	/* An answer dates from the start of its read, and must last until the next read has ended. */
	if (sources[feed->source].paced)
		stale_ms += feed->every_ms + feed->took_ms + read_allowance_ms(feed->took_ms);
	return now_ms - feed->seen_ms < stale_ms;
}

struct facts
feed_all(const struct feed *feed)
{
	return feed ? (struct facts){ feed->sorted[BY_KEY].at, feed->sorted[BY_KEY].len }
	            : (struct facts){ 0 };
}

static struct facts
feed_group(const struct feed *feed, enum feed_index index, const char *group)
{
	if (!group || !feed->sorted[index].len)
		return (struct facts){ 0 };

	/* No key holds this byte, since UTF-8 does not. */
	size_t first = locate(feed, index, group, ""), end = locate(feed, index, group, "\xff");

	return (struct facts){ feed->sorted[index].at + first, end - first };
}

struct facts
feed_in_space(const struct feed *feed, const char *space)
{
	char from[320], until[320];

	if (!feed->sorted[BY_KEY].len)
		return (struct facts){ 0 };
	str_set(from, "%s/", space);
	str_set(until, "%s%c", space, '/' + 1);

	size_t first = locate(feed, BY_KEY, "", from);

	return (struct facts){ feed->sorted[BY_KEY].at + first, locate(feed, BY_KEY, "", until) - first };
}

struct facts
feed_on_node(const struct feed *feed, const char *node)
{
	return feed_group(feed, BY_NODE, node);
}

struct facts
feed_owned_by(const struct feed *feed, const char *uid)
{
	return feed_group(feed, BY_OWNER, uid);
}

const void *
feed_get(const struct feed *feed, const char *key)
{
	size_t at = key ? locate(feed, BY_KEY, "", key) : SIZE_MAX;
	const struct fact *fact = at < feed->sorted[BY_KEY].len ? feed->sorted[BY_KEY].at[at] : NULL;

	return fact && str_eq(fact->key, key) ? fact : NULL;
}

const void *
feed_get_in(const struct feed *feed, const char *space, const char *name)
{
	char key[320];

	str_set(key, "%s/%s", str_or(space, ""), str_or(name, ""));
	return feed_get(feed, key);
}

const void *
feed_one(const struct feed *feed)
{
	return feed ? feed_get(feed, "") : NULL;
}
