/* The last lines of a container's log. */
#include "base/text.h"
#include "platform/kube/kube.h"

enum {
	LINES = 20,
	BYTES_MOST = 64 << 10,
	EVERY_MS = 3000,
	TIMEOUT_MS = 10000,
	CRASH_MS = 6 * 60 * 1000, /* The kubelet restarts a crashed container within this time. */
};

struct log {
	struct kube_reader reader;
	int64_t began_ms;
	bool previous;
	bool pruned; /* the previous container's log is gone, so the present one's must do */
};

static void
on_log(void *arg, const struct http_reply *reply, json_t *json)
{
	struct log *log = arg;
	struct kube_reader *reader = &log->reader;
	struct kube *kube = reader->kube;
	const char *body = buf_text(&reply->body);

	/* The kubelet says so with a 200. */
	log->pruned = log->previous &&
	              (reply->status == 400 || str_starts(body, "unable to retrieve container logs"));
	if (log->pruned)
		return;
	reader->due_ms = log->began_ms < reader->since_ms ? 0 : kube_now(kube) + EVERY_MS;
	if (reply->error || reply->status == 401 || reply->status == 403) {
		reader_fail(reader, log->began_ms, call_cause(reply, json).text);
		return;
	}

	struct reply *fact = fact_new(struct reply);
	struct pool *pool = &fact->fact.pool;

	fact->ok = call_ok(reply);
	fact->status = (int)reply->status;
	fact->latency_ms = kube_now(kube) - log->began_ms;
	fact->text = !fact->ok       ? text_cleaned(pool, call_cause(reply, json).text)
	             : log->previous ? "from before its last crash"
	                             : NULL;
	fact->fact.digest = str_hash(str_hash(0, body), str_or(fact->text, ""));
	for (char *rest = fact->ok ? pool_str(pool, body) : NULL;
	     !str_empty(rest) && fact->lines.len < LINES;)
		*list_add(pool, &fact->lines) = text_clean(strsep(&rest, "\n"));
	reader_put_take(reader, &fact->fact);
	if (kube_usable(kube))
		store_seen(kube->env->store, reader->feed, log->began_ms);
}

/* Between two crashes, the running container's log says nothing yet. */
static bool
has_just_crashed(const struct pod *pod, const char *container, int64_t now_ms)
{
	if (str_eq(pod->trouble, "CrashLoopBackOff"))
		return str_eq(pod->container, container);
	return str_eq(pod->crashed, container) && now_ms < pod->restarted_ms + CRASH_MS;
}

static void
log_start(struct kube_reader *reader)
{
	struct log *log = (struct log *)reader;
	const char *subject = reader->feed->subject;
	struct buf path = { 0 };
	const char *container = call_pod_path(&path, subject);
	char key[320];

	str_set(key, "%.*s", (int)(container - subject) - (container > subject && container[-1] == '/'),
	        subject);

	const struct pod *pod = feed_get(store_feed(reader->kube->env->store, SOURCE_PODS, NULL), key);

	log->began_ms = kube_now(reader->kube);
	log->previous = !log->pruned && pod && has_just_crashed(pod, container, log->began_ms);
	buf_printf(&path, "/log?tailLines=%d&limitBytes=%d&previous=%s&container=", LINES, BYTES_MOST,
	           log->previous ? "true" : "false");
	call_escape(&path, container, strlen(container));
	call_start(reader->kube->server, &reader->call,
	           &(struct call_request){
			   .path = path.at, .timeout_ms = TIMEOUT_MS, .done = on_log, .arg = log });
	buf_fini(&path);
}

const struct kube_reader_type log_reader = { .size = sizeof(struct log), .start = log_start };
