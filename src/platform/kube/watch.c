/* Lists a collection, page by page, and then follows it. */
#include "base/units.h"
#include "platform/kube/decode.h"
#include "platform/kube/kube.h"
#include "platform/kube/split.h"

enum {
	PAGE_ITEMS = 2500,
	PAGE_TIMEOUT_MS = 90000,
	/* Short, since a watch may outlive the connection that probes use, or the right to it. */
	WATCH_LEAST_S = 60,
	BACKOFF_FIRST_MS = 500,
	BACKOFF_MOST_MS = 10000,
	ABSENT_RECHECK_MS = 15000,
	SLOW_LIST_MS = 3000,
	CATCH_UP_MS = 200, /* for a resumed watch to send what it missed, or a 410 */
	PATIENCE_FIRST_MS = 250,
	PATIENCE_DOUBLINGS = 6,
	LATE_STARTS_NAMED = 4, /* This many in a row take about as long as a feed stays fresh. */
};

#define BUFFERING_ADVICE "(for nginx, set proxy_buffering off)"

struct watch {
	struct kube_reader reader;
	const struct kind *kind;
	struct split split;
	char version[sizeof((struct decoded){ 0 }.version)]; /* to watch from; empty: list first */

	/* The list under way. What the feed has already is not kept twice. */
	struct buf next_page;
	VEC(struct fact *) changed;
	VEC(const struct fact *) unchanged;

	int64_t listed_ms; /* when the latest list began */
	int64_t asked_ms;  /* when a watch was sent whose headers have yet to come, or 0 */
	int64_t opened_ms; /* when the watch was established, or 0 */
	int64_t proven_ms; /* by a probe that overtook an event, which must arrive first */
	int64_t lost_ms;   /* when its connection broke: it waits for a later probe */
	int64_t backoff_ms;
	int late_starts; /* in a row */
	bool absent, resumed;
	struct decoded error; /* an ERROR event */
	struct err failure;   /* until it next succeeds */
	bool forbidden;       /* That failure is a lack of rights. */
};

static struct store *
store_of(const struct watch *watch)
{
	return watch->reader.kube->env->store;
}

static void
discard_list(struct watch *watch)
{
	EACH (fact, &watch->changed)
		fact_free(*fact);
	vec_fini(&watch->changed);
	vec_fini(&watch->unchanged);
	buf_fini(&watch->next_page);
}

/* Events may be missed or bunched from then on. A connection that broke may have been dead since its proof.
 */
static void
note_break(struct watch *watch, bool orderly)
{
	struct feed *feed = watch->reader.feed;

	if (feed->broken_ms <= feed->resumed_ms)
		feed->broken_ms =
			MAX(orderly ? kube_now(watch->reader.kube) : feed->proven_ms, feed->resumed_ms + 1);
}

static void
watch_reset(struct kube_reader *reader)
{
	struct watch *watch = (struct watch *)reader;

	note_break(watch, false);
	discard_list(watch);
	split_fini(&watch->split);
	*watch = (struct watch){ .reader = *reader, .kind = watch->kind };
}

static int
compare_pointers(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(void *));
}

/* All in one turn of the loop, so the core sees the old list or the new. */
static void
swap_in(struct watch *watch)
{
	struct feed *feed = watch->reader.feed;

	if (!watch->unchanged.len) {
		store_replace_take(store_of(watch), feed,
		                   (struct facts){ watch->changed.at, watch->changed.len });
	} else {
		qsort(watch->unchanged.at, watch->unchanged.len, sizeof(void *), compare_pointers);
		for (size_t i = feed_all(feed).len; i--;) {
			const struct fact *fact = feed_all(feed).at[i];

			if (!bsearch(&fact, watch->unchanged.at, watch->unchanged.len, sizeof(void *),
			             compare_pointers))
				store_delete(store_of(watch), feed, fact->key);
		}
		EACH (fact, &watch->changed)
			store_put_take(store_of(watch), feed, *fact);
	}
	watch->changed.len = 0;
	discard_list(watch);
}

static void
back_off(struct watch *watch, const struct http_reply *reply)
{
	long asked_s = strtol(str_or(pairs_get(&reply->headers, "retry-after"), "0"), NULL, 10);

	watch->backoff_ms = MIN(MAX(watch->backoff_ms * 2, BACKOFF_FIRST_MS), BACKOFF_MOST_MS);

	int64_t jittered_ms = watch->backoff_ms - (int64_t)(uv_hrtime() % (uint64_t)(watch->backoff_ms / 4));

	watch->reader.due_ms =
		kube_now(watch->reader.kube) + MAX(jittered_ms, SECONDS(MIN(MAX(asked_s, 0), 60)));
}

static void
report_failure(struct watch *watch, int64_t at_ms)
{
	if (watch->forbidden && !*watch->reader.kube->trouble)
		store_forbid(store_of(watch), watch->reader.feed, at_ms, watch->failure.text);
	else
		reader_fail(&watch->reader, at_ms, watch->failure.text);
}

static void
fail(struct watch *watch, const struct http_reply *reply, long status, struct err cause)
{
	struct kube *kube = watch->reader.kube;

	back_off(watch, reply);
	watch->absent = false;
	watch->failure = cause;
	watch->forbidden = status == 403;
	/* The probe has the better word for a lost server, and renews credentials. */
	if (reply->error || reply->status == 401) {
		watch->lost_ms = kube_now(kube);
		session_probe(kube, 0);
	} else {
		report_failure(watch, kube_now(kube));
	}
}

static void
mark_absent(struct watch *watch, int64_t at_ms)
{
	if (kube_usable(watch->reader.kube))
		store_fail(store_of(watch), watch->reader.feed, FEED_ABSENT, at_ms, "not installed");
}

static void
mark_seen(struct watch *watch, int64_t at_ms)
{
	if (kube_usable(watch->reader.kube))
		store_seen(store_of(watch), watch->reader.feed, at_ms);
}

static bool
on_item(void *arg, const char *bytes, size_t len)
{
	struct watch *watch = arg;
	struct decoded item;

	if (!decode_item(watch->kind, bytes, len, &item))
		return false;

	const struct fact *known = feed_get(watch->reader.feed, item.fact->key);

	if (known && known->digest && known->digest == item.fact->digest) {
		*vec_add(&watch->unchanged) = known;
		fact_free(item.fact);
	} else {
		*vec_add(&watch->changed) = item.fact;
	}
	return true;
}

static bool
on_event(void *arg, const char *bytes, size_t len)
{
	struct watch *watch = arg;
	struct decoded event;

	if (!decode_event(watch->kind, bytes, len, &event))
		return false;
	if (event.change == CHANGE_ERROR) {
		watch->error = event;
		return false;
	}
	if (event.change == CHANGE_PUT) {
		store_put_take(store_of(watch), watch->reader.feed, event.fact);
	} else if (event.change == CHANGE_DELETE) {
		store_delete(store_of(watch), watch->reader.feed, event.fact->key);
		fact_free(event.fact);
	}
	str_set(watch->version, "%s", event.version);
	return true;
}

static void
settle_proof(struct watch *watch)
{
	if (watch->proven_ms && split_whole(&watch->split)) {
		mark_seen(watch, watch->proven_ms);
		watch->proven_ms = 0;
	}
}

static bool
on_chunk(void *arg, const char *bytes, size_t len)
{
	struct watch *watch = arg;

	if (!split_feed(&watch->split, bytes, len)) {
		*watch->version = '\0';
		watch->opened_ms = 0;
		return false;
	}
	settle_proof(watch);
	return true;
}

static void watch_start(struct kube_reader *reader);

static void
on_page(void *arg, const struct http_reply *reply, json_t *json)
{
	struct watch *watch = arg;
	struct decoded list;

	if (call_ok(reply) && split_whole(&watch->split) &&
	    decode_list(watch->kind, &watch->split.rest, &list, &watch->next_page)) {
		watch->reader.feed->paged_ms = kube_now(watch->reader.kube);
		if (!watch->next_page.len) {
			swap_in(watch);
			str_set(watch->version, "%s", list.version);
			watch->absent = false;
			/*
			 * A slow list is old by its end, and its watch has as much to catch up as a resumed
			 * one.
			 */
			watch->resumed = kube_now(watch->reader.kube) - watch->listed_ms > SLOW_LIST_MS;
			/* After a failure, only the watch that follows shows that it is over. */
			if (!*watch->failure.text && !watch->resumed)
				mark_seen(watch, watch->listed_ms);
		}
		if (kube_usable(watch->reader.kube))
			watch_start(&watch->reader);
		return;
	}
	/* Throttling leaves the pages so far good. */
	if (reply->status != 429)
		discard_list(watch);
	if (reply->status == 404 && !watch->kind->path) {
		if (feed_all(watch->reader.feed).len)
			swap_in(watch);
		watch->absent = true;
		*watch->failure.text = '\0';
		watch->reader.due_ms =
			watch->listed_ms < watch->reader.since_ms ? 0 : watch->listed_ms + ABSENT_RECHECK_MS;
		mark_absent(watch, watch->listed_ms);
	} else if (reply->status == 410 || (reply->status == 429 && watch->backoff_ms < SECONDS(2))) {
		back_off(watch, reply);
	} else {
		fail(watch, reply, reply->status,
		     call_ok(reply) ? (struct err){ "the list cannot be read" } : call_cause(reply, json));
	}
}

static void
on_opened(void *arg)
{
	struct watch *watch = arg;

	watch->opened_ms = watch->reader.feed->resumed_ms = kube_now(watch->reader.kube);
	watch->asked_ms = watch->late_starts = 0;
	*watch->failure.text = '\0';
	session_probe(watch->reader.kube, watch->resumed ? CATCH_UP_MS : 0);
	watch->resumed = true;
}

static void
on_watch_ended(void *arg, const struct http_reply *reply, json_t *json)
{
	struct watch *watch = arg;
	long code = watch->error.change == CHANGE_ERROR ? watch->error.code : reply->status;
	/* One that ends as soon as it starts must not become a busy loop. */
	bool lasted = watch->opened_ms && kube_now(watch->reader.kube) - watch->opened_ms >= SECONDS(1);

	note_break(watch, call_ok(reply) && watch->error.change != CHANGE_ERROR);
	watch->asked_ms = watch->opened_ms = watch->proven_ms = 0;
	if (lasted)
		watch->backoff_ms = 0;
	if (code == 410 || code == 404) {
		*watch->version = '\0';
		back_off(watch, reply);
	} else if (watch->error.change == CHANGE_ERROR) {
		struct err cause;

		err_format(&cause, "the watch ended with %ld: %s", code, watch->error.message);
		fail(watch, reply, code, cause);
	} else if (lasted || (code == 429 && watch->backoff_ms < SECONDS(2)) || call_ok(reply)) {
		/* Routine, but the next connection may lead elsewhere: it resumes after a probe. */
		watch->lost_ms = kube_now(watch->reader.kube);
		session_probe(watch->reader.kube, 0);
		if (!lasted)
			back_off(watch, reply);
	} else {
		fail(watch, reply, code, call_cause(reply, json));
	}
}

static const char *
accepted(const struct kind *kind, bool list)
{
	if (kind->descriptor)
		return "application/vnd.kubernetes.protobuf";
	if (!kind->secret)
		return "application/json";
	return list ? "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	            : "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
}

/* It grows, so that a server that only queues the watch gets to answer it in the end. */
static int64_t
patience_ms(const struct watch *watch)
{
	return (int64_t)PATIENCE_FIRST_MS << MIN(watch->late_starts, PATIENCE_DOUBLINGS);
}

static void
watch_start(struct kube_reader *reader)
{
	struct watch *watch = (struct watch *)reader;
	const char *collection = str_or(watch->kind->path, reader->feed->subject);
	bool list = !*watch->version, protobuf = watch->kind->descriptor;
	struct call_request request = { .accept = accepted(watch->kind, list),
		                        .chunk = on_chunk,
		                        .arg = watch };
	struct buf path = { 0 };

	if (watch->lost_ms)
		return;
	split_fini(&watch->split);
	watch->error.change = CHANGE_PUT;
	buf_printf(&path, "%s%c", collection, strchr(collection, '?') ? '&' : '?');
	if (list) {
		watch->split =
			(struct split){ protobuf ? SPLIT_PROTOBUF_LIST : SPLIT_JSON_LIST, on_item, watch };
		if (!watch->next_page.len)
			watch->listed_ms = kube_now(reader->kube);
		buf_printf(&path, "limit=%d%s", PAGE_ITEMS, watch->next_page.len ? "&continue=" : "");
		call_escape(&path, watch->next_page.at, watch->next_page.len);
		request.timeout_ms = PAGE_TIMEOUT_MS;
		request.done = on_page;
	} else {
		int seconds = WATCH_LEAST_S + (int)(uv_hrtime() % WATCH_LEAST_S);

		watch->split =
			(struct split){ protobuf ? SPLIT_PROTOBUF_WATCH : SPLIT_JSON_WATCH, on_event, watch };
		buf_printf(&path,
		           "watch=1&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=", seconds);
		call_escape(&path, watch->version, strlen(watch->version));
		request.timeout_ms = SECONDS(seconds + 5);
		request.opened = on_opened;
		request.done = on_watch_ended;
		watch->asked_ms = kube_now(reader->kube);
		session_probe(reader->kube, patience_ms(watch));
	}
	request.path = path.at;
	call_start(reader->kube->server, &reader->call, &request);
	buf_fini(&path);
}

/*
 * On HTTP/2, nginx sends a quiet watch's headers only with the connection's next reply. After a GOAWAY,
 * libcurl opens several connections, and sends the probes on only one. A watch that starts again joins that
 * one. The headers are late only once a later probe has overtaken them, so a slow link restarts nothing.
 */
static void
restart_if_late(struct watch *watch, int64_t probed_ms)
{
	struct kube *kube = watch->reader.kube;
	int64_t due_ms = watch->asked_ms + patience_ms(watch);

	if (probed_ms < due_ms) {
		session_probe(kube, due_ms - kube_now(kube));
		return;
	}
	call_abandon(&watch->reader.call);
	watch->asked_ms = 0;
	watch->resumed = true;
	if (++watch->late_starts < LATE_STARTS_NAMED)
		return;
	watch->forbidden = false;
	err_format(&watch->failure, "watches get no answer: a proxy may be buffering them " BUFFERING_ADVICE);
}

static void
watch_proven(struct kube_reader *reader, int64_t at_ms)
{
	struct watch *watch = (struct watch *)reader;

	if (at_ms >= watch->lost_ms)
		watch->lost_ms = 0;
	if (watch->asked_ms)
		restart_if_late(watch, at_ms);
	if (reader->kube->buffering.found && !watch->absent) {
		watch->proven_ms = 0;
		reader_fail(reader, at_ms, "a proxy is buffering the watches " BUFFERING_ADVICE);
	} else if (*watch->failure.text) {
		report_failure(watch, at_ms);
	} else if (watch->absent) {
		if (!reader->call && watch->listed_ms >= reader->since_ms)
			mark_absent(watch, at_ms);
	} else if (watch->opened_ms && at_ms >= watch->opened_ms) {
		watch->proven_ms = at_ms;
		settle_proof(watch);
	} else if (reader->feed->state >= FEED_FAILED) {
		store_fail(store_of(watch), reader->feed, FEED_LOADING, 0, "");
	}
}

static void
watch_subscribe(struct kube_reader *reader, const struct subscription *subscription)
{
	((struct watch *)reader)->kind = decode_kind(subscription->source, subscription->subject);
}

const struct kube_reader_type watch_reader = {
	.size = sizeof(struct watch),
	.subscription = watch_subscribe,
	.start = watch_start,
	.proven = watch_proven,
	.reset = watch_reset,
};
