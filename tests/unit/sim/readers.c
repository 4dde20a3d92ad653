/* The platforms' part: one reader for each subscription, which polls or watches, and is late. */
#include "tests/unit/sim/sim.h"

#define POLL_MS SECONDS(2)

static void
discard(struct reader *reader)
{
	EACH (fact, &reader->answer.facts)
		fact_free(*fact);
	vec_fini(&reader->answer.facts);
}

static void
begin(struct sim *sim, struct reader *reader, const struct subscription *subscription, int most_ms)
{
	reader->answer = facts_read(sim->cluster, subscription);
	reader->busy = reader->answer.state != FEED_LOADING;
	reader->began_ms = sim->cluster->now_ms;
	reader->feed->every_ms = subscription->every_ms;
	reader->ends_ms = reader->began_ms + sim_random(sim, most_ms + 1);
	if (subscription->source == SOURCE_POWER && sim->network.power_ms)
		reader->ends_ms = reader->began_ms + sim->network.power_ms;
}

static void
deliver(struct sim *sim, struct reader *reader)
{
	struct source_answer *answer = &reader->answer;

	if (!reader->busy || reader->ends_ms > sim->cluster->now_ms)
		return;
	reader->busy = false;
	reader->feed->took_ms = reader->ends_ms - reader->began_ms;
	if (answer->state != FEED_FAILED && answer->state != FEED_IMPOSTOR)
		store_replace_take(&sim->store, reader->feed,
		                   (struct facts){ answer->facts.at, answer->facts.len });
	vec_fini(&answer->facts);
	store_fail(&sim->store, reader->feed, answer->state, reader->began_ms, str_or(answer->error, ""));
	reader->feed->forbidden = answer->forbidden;
}

static void
poll(struct sim *sim, struct reader *reader, const struct subscription *subscription)
{
	int64_t every_ms = MIN(reader->feed->every_ms, subscription->every_ms);
	bool due = sim->cluster->now_ms >= reader->began_ms + MAX(POLL_MS, every_ms) ||
	           subscription->since_ms > reader->began_ms;

	if (!reader->busy && (due || subscription->source == SOURCE_LEASE))
		begin(sim, reader, subscription, sim->network.read_ms);
}

/* A probe proves the connection, so the feed counts as fresh while its events are still on their way. */
static void
watch(struct sim *sim, struct reader *reader, const struct subscription *subscription, bool connected)
{
	uint64_t version = connected ? facts_version(sim->cluster, subscription->source) : 0;
	bool fresh = feed_fresh(reader->feed, sim->cluster->now_ms);

	if (!reader->busy && (version != reader->version || (connected && !fresh))) {
		begin(sim, reader, subscription, sim->network.watch_ms);
		reader->version = version;
	}
	if (connected && fresh)
		store_seen(&sim->store, reader->feed, sim->cluster->now_ms);
}

static struct reader *
reader_for(struct sim *sim, const struct subscription *subscription)
{
	struct feed *feed = store_open(&sim->store, subscription->source, subscription->subject);

	EACH (reader, &sim->readers) {
		if (reader->feed == feed)
			return reader;
	}

	struct reader *added = vec_add(&sim->readers);

	added->feed = feed;
	return added;
}

void
readers_serve(struct sim *sim)
{
	struct subscriptions subscriptions = { 0 };
	bool connected = cluster_api_answers(sim->cluster);

	core_subscriptions(sim->core, &subscriptions);
	EACH (subscription, &subscriptions.list) {
		struct reader *reader = reader_for(sim, subscription);

		reader->wanted = true;
		deliver(sim, reader);
		if (source_is_watched(subscription->source))
			watch(sim, reader, subscription, connected);
		else
			poll(sim, reader, subscription);
		deliver(sim, reader);
	}
	for (size_t i = sim->readers.len; i--;) {
		struct reader *reader = &sim->readers.at[i];

		if (reader->wanted) {
			reader->wanted = false;
			continue;
		}
		discard(reader);
		store_drop(&sim->store, reader->feed);
		vec_remove(&sim->readers, i);
	}
	pool_fini(&subscriptions.pool);
}

void
readers_fini(struct sim *sim)
{
	EACH (reader, &sim->readers)
		discard(reader);
	vec_fini(&sim->readers);
	store_fini(&sim->store);
}
