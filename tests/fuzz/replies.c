/* These targets store a reply or replay a journal, and then run the gates and the views. */
#include "base/units.h"
#include "cli/report/report.h"
#include "config/config.h"
#include "core/control/state.h"
#include "core/view.h"
#include "engine/codec.h"
#include "platform/kube/decode.h"
#include "platform/kube/split.h"
#include "platform/power/vsphere/soap.h"
#include "platform/rke2/report.h"
#include "tests/fuzz/fuzz.h"

struct replies {
	struct pool *pool;
	struct fuzz_input cluster, host, etcd, soap, journal;
	struct store *store;
	void (*serve)(void *arg, const struct subscriptions *subscriptions);
	void *arg;
	struct feed *listing;
	bool refused;
};

static bool
take_item(void *arg, const char *bytes, size_t len)
{
	struct replies *replies = arg;
	struct decoded item;

	if (!decode_item(decode_kind(replies->listing->source, ""), bytes, len, &item))
		return false;
	store_put_take(replies->store, replies->listing, item.fact);
	return true;
}

/* The input is a protobuf list of each source in turn. */
static void
read_cluster(struct replies *replies)
{
	const char *at = replies->cluster.bytes, *end = at + replies->cluster.len;

	for (enum source source = SOURCE_NODES; source <= SOURCE_EVENTS && at < end; source++) {
		const char *next = memmem(at + 1, (size_t)(end - at - 1), SPLIT_MAGIC, sizeof(SPLIT_MAGIC));
		struct split split = { SPLIT_PROTOBUF_LIST, take_item, replies };
		struct buf next_page = { 0 };
		struct decoded list;

		next = next ? next : end;
		replies->listing = store_open(replies->store, source, NULL);
		replies->refused |= !split_feed(&split, at, (size_t)(next - at)) || !split_whole(&split) ||
		                    !decode_list(decode_kind(source, ""), &split.rest, &list, &next_page);
		buf_fini(&next_page);
		split_fini(&split);
		at = next;
	}
}

static void
read_journal(struct replies *replies, struct core *core)
{
	char *rest = pool_str(replies->pool, str_or(replies->journal.bytes, ""));

	for (const char *line; !replies->refused && !str_empty(line = strsep(&rest, "\n"));) {
		struct record record = { 0 };

		replies->refused = codec_read(line, strlen(line), &record, &fuzz_err) < 0;
		if (!replies->refused)
			core_replay(core, &record);
		pool_fini(&record.pool);
	}
}

static void
answer(struct replies *replies, const struct subscription *subscription)
{
	struct feed *feed = store_open(replies->store, subscription->source, subscription->subject);
	struct soap_reply reply;
	struct etcd_report *etcd = NULL;
	void *fact;

	if (subscription->source == SOURCE_HOST) {
		fact = host_parse(replies->host.bytes, NULL, &fuzz_err);
	} else if (subscription->source == SOURCE_ETCD) {
		fact = etcd_parse(replies->etcd.bytes, &etcd, &fuzz_err) == FEED_LIVE ? etcd : NULL;
	} else if (subscription->source == SOURCE_POWER) {
		bool read =
			!soap_parse(replies->pool, replies->soap.bytes, replies->soap.len, &reply, &fuzz_err);

		fact = read && reply.value ? vm_parse(reply.value) : NULL;
	} else {
		if (subscription->source >= SOURCE_NODES && subscription->source <= SOURCE_RESOURCES)
			store_seen(replies->store, feed, FUZZ_NOW_MS);
		return;
	}
	replies->refused |= !fact;
	if (fact) {
		store_put_take(replies->store, feed, fact);
		store_seen(replies->store, feed, FUZZ_NOW_MS);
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
evaluate(struct replies *replies, const struct window *window)
{
	struct core *core = core_new(window, replies->store, &(struct core_options){ "lab", "me", "me" });

	read_journal(replies, core);
	replies->refused = replies->refused || core_start(core, FUZZ_NOW_MS, &fuzz_err);
	if (!replies->refused)
		read_cluster(replies);
	/* The core's subscriptions depend on the facts that it already has. */
	for (int pass = 0; pass < 2 && !replies->refused; pass++) {
		struct subscriptions subscriptions = { 0 };

		core_subscriptions(core, &subscriptions);
		if (replies->serve)
			replies->serve(replies->arg, &subscriptions);
		EACH (subscription, &subscriptions.list) {
			if (store_feed(replies->store, subscription->source, subscription->subject)->state ==
			    FEED_LOADING)
				answer(replies, subscription);
		}
		pool_fini(&subscriptions.pool);
		core_tick(core, FUZZ_NOW_MS);
	}
	if (!replies->refused)
		show(core);
	core_free(core);
}

static struct replies
seeded(struct pool *pool, struct store *store)
{
	return (struct replies){
		pool,          fuzz_seed("cluster"), fuzz_seed("host"), fuzz_seed("etcd"), fuzz_seed("soap"),
		.store = store
	};
}

void
fuzz_evaluate(struct pool *pool, const struct window *window, struct store *store,
              void (*serve)(void *arg, const struct subscriptions *subscriptions), void *arg)
{
	struct replies replies = seeded(pool, store);

	replies.serve = serve;
	replies.arg = arg;
	evaluate(&replies, window);
}

static bool
evaluate_workers(struct replies *replies)
{
	static const char text[] = "name: lab-workers\nreplacements:\n"
				   "- runbook: rke2-worker\n  old: {name: worker-1, vm: /dc1/vm/worker-1}\n"
				   "  new: {name: worker-4, vm: /dc1/vm/worker-4, ip: 192.0.2.24}\n"
				   "- runbook: rke2-worker\n  old: {name: worker-2, vm: /dc1/vm/worker-2}\n"
				   "  new: {name: worker-5, vm: /dc1/vm/worker-5, ip: 192.0.2.25}\n";
	static struct window window;

	if (!window.name &&
	    window_load(&window, fuzz_file("tonight.yaml", (struct fuzz_input){ NULL, text, strlen(text) }),
	                &fuzz_err))
		abort();
	evaluate(replies, &window);
	store_fini(replies->store);
	return !replies->refused;
}

#define FUZZ_PART(part)                                                                                      \
	FUZZ_TARGET(part)                                                                                    \
	{                                                                                                    \
		struct replies replies = seeded(input.pool, &(struct store){ 0 });                           \
		replies.part = input;                                                                        \
		return evaluate_workers(&replies);                                                           \
	}

FUZZ_PART(cluster)
FUZZ_PART(host)
FUZZ_PART(etcd)
FUZZ_PART(soap)

static bool
report(struct fuzz_input input)
{
	json_t *gathered = report_build(fuzz_file("tonight.jsonl", input), &fuzz_err);
	struct buf text = { 0 };

	if (!gathered)
		return false;
	report_write(gathered, &format_markdown, &text);
	report_write(gathered, &format_html, &text);
	for (char *rest = text.at; rest;)
		fuzz_expect_clean(strsep(&rest, "\n"));
	buf_fini(&text);
	json_decref(gathered);
	return true;
}

FUZZ_TARGET(journal)
{
	struct replies replies = seeded(input.pool, &(struct store){ 0 });

	replies.journal = input;
	return report(input) && evaluate_workers(&replies);
}
