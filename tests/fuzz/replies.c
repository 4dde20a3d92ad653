/* Replies and journals: parsed, stored, judged and shown. */
#include "base/units.h"
#include "config/config.h"
#include "core/control/state.h"
#include "core/view.h"
#include "engine/codec.h"
#include "platform/kube/decode.h"
#include "platform/kube/split.h"
#include "platform/power/vsphere/soap.h"
#include "platform/rke2/report.h"
#include "tests/fuzz/fuzz.h"

struct world {
	struct pool *pool;
	struct fuzz_input cluster, host, etcd, soap, journal;
	struct store *store;
	void (*ask)(void *arg, const struct subscriptions *subscriptions);
	void *arg;
	struct feed *listing;
	bool refused;
};

static bool
take_item(void *arg, const char *bytes, size_t len)
{
	struct world *world = arg;
	struct decoded item;

	if (!decode_item(decode_kind(world->listing->source, ""), bytes, len, &item))
		return false;
	store_put_take(world->store, world->listing, item.fact);
	return true;
}

/* The input is a protobuf list of each source in turn. */
static void
read_cluster(struct world *world)
{
	const char *at = world->cluster.bytes, *end = at + world->cluster.len;

	for (enum source source = SOURCE_NODES; source <= SOURCE_EVENTS && at < end; source++) {
		const char *next = memmem(at + 1, (size_t)(end - at - 1), SPLIT_MAGIC, sizeof(SPLIT_MAGIC));
		struct split split = { SPLIT_PROTOBUF_LIST, take_item, world };
		struct buf next_page = { 0 };
		struct decoded list;

		next = next ? next : end;
		world->listing = store_open(world->store, source, NULL);
		world->refused |= !split_feed(&split, at, (size_t)(next - at)) || !split_whole(&split) ||
		                  !decode_list(decode_kind(source, ""), &split.rest, &list, &next_page);
		buf_fini(&next_page);
		split_fini(&split);
		at = next;
	}
}

static void
read_journal(struct world *world, struct core *core)
{
	char *rest = pool_str(world->pool, str_or(world->journal.bytes, ""));

	for (const char *line; !world->refused && !str_empty(line = strsep(&rest, "\n"));) {
		struct record record = { 0 };
		struct err err;

		world->refused = codec_read(line, strlen(line), &record, &err) < 0;
		if (!world->refused)
			core_replay(core, &record);
		pool_fini(&record.pool);
	}
}

static void
answer(struct world *world, const struct subscription *subscription)
{
	struct feed *feed = store_open(world->store, subscription->source, subscription->subject);
	struct soap_reply reply;
	struct etcd_report *etcd = NULL;
	struct err err;
	void *fact;

	if (subscription->source == SOURCE_HOST) {
		fact = host_parse(world->host.bytes, NULL, &err);
	} else if (subscription->source == SOURCE_ETCD) {
		fact = etcd_parse(world->etcd.bytes, &etcd, &err) == FEED_LIVE ? etcd : NULL;
	} else if (subscription->source == SOURCE_POWER) {
		bool read = !soap_parse(world->pool, world->soap.bytes, world->soap.len, &reply, &err);

		fact = read && reply.value ? vm_parse(reply.value) : NULL;
	} else {
		if (subscription->source >= SOURCE_NODES && subscription->source <= SOURCE_RESOURCES)
			store_seen(world->store, feed, FUZZ_NOW_MS);
		return;
	}
	world->refused |= !fact;
	if (fact) {
		store_put_take(world->store, feed, fact);
		store_seen(world->store, feed, FUZZ_NOW_MS);
	}
}

static void
show(struct core *core)
{
	static const struct node_ref nodes[] = { { "worker-1" }, { "worker-4" }, { "server-1" } };
	static struct view view;
	static struct text_page page;
	static struct node_page rows;
	struct verdicts verdicts;

	core_view(core, &view);
	core_nodes(core, NULL, 0, &rows);
	core_log(core, NULL, 0, &page);
	for (size_t i = 0; i < COUNT(nodes) * (PANE_CLUSTER + 1); i++) {
		for (size_t line = 0; line < page.count; line++)
			fuzz_expect_clean(page.rows[line].text);
		core_evidence(core, &nodes[i / (PANE_CLUSTER + 1)], (enum pane)(i % (PANE_CLUSTER + 1)), 0,
		              &page);
	}
	core_check(core, &verdicts);
	EACH (gate, &verdicts)
		fuzz_expect_clean(gate->reason);
	vec_fini(&verdicts);
}

static void
judge(struct world *world, const struct window *window)
{
	struct err err;
	struct core *core = core_new(window, world->store, &(struct core_options){ "lab", "me", "me" });

	read_journal(world, core);
	world->refused = world->refused || core_start(core, FUZZ_NOW_MS, &err);
	if (!world->refused)
		read_cluster(world);
	/* What the core wants depends on what it has been told. */
	for (int pass = 0; pass < 2 && !world->refused; pass++) {
		struct subscriptions subscriptions = { 0 };

		core_subscriptions(core, &subscriptions);
		if (world->ask)
			world->ask(world->arg, &subscriptions);
		EACH (subscription, &subscriptions.list) {
			if (store_feed(world->store, subscription->source, subscription->subject)->state ==
			    FEED_LOADING)
				answer(world, subscription);
		}
		pool_fini(&subscriptions.pool);
		core_tick(core, FUZZ_NOW_MS);
	}
	if (!world->refused)
		show(core);
	core_free(core);
}

static struct world
seeded(struct pool *pool, struct store *store)
{
	return (struct world){
		pool,          fuzz_seed("cluster"), fuzz_seed("host"), fuzz_seed("etcd"), fuzz_seed("soap"),
		.store = store
	};
}

void
fuzz_judge(struct pool *pool, const struct window *window, struct store *store,
           void (*ask)(void *arg, const struct subscriptions *subscriptions), void *arg)
{
	struct world world = seeded(pool, store);

	world.ask = ask;
	world.arg = arg;
	judge(&world, window);
}

static bool
play(struct world *world)
{
	static const char text[] = "name: lab-workers\nreplacements:\n"
				   "- runbook: rke2-worker\n  old: {name: worker-1, vm: /dc1/vm/worker-1}\n"
				   "  new: {name: worker-4, vm: /dc1/vm/worker-4, ip: 192.0.2.24}\n"
				   "- runbook: rke2-worker\n  old: {name: worker-2, vm: /dc1/vm/worker-2}\n"
				   "  new: {name: worker-5, vm: /dc1/vm/worker-5, ip: 192.0.2.25}\n";
	static struct window window;
	struct err err;

	if (!window.name &&
	    window_load(&window, fuzz_file("tonight.yaml", (struct fuzz_input){ NULL, text, strlen(text) }),
	                &err))
		abort();
	judge(world, &window);
	store_fini(world->store);
	return !world->refused;
}

#define FUZZ_PART(part)                                                                                      \
	bool fuzz_##part(struct fuzz_input input)                                                            \
	{                                                                                                    \
		struct world world = seeded(input.pool, &(struct store){ 0 });                               \
		world.part = input;                                                                          \
		return play(&world);                                                                         \
	}

FUZZ_PART(cluster)
FUZZ_PART(host)
FUZZ_PART(etcd)
FUZZ_PART(soap)
FUZZ_PART(journal)
