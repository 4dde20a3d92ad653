/*
 * A proxy may pass on a watch's headers and hold back its events, so that an old feed would look like a quiet
 * one. A short watch of one Node shows that: the server sends the Node at once, and ends the watch seconds
 * later. Only through such a proxy do the two arrive together.
 */
#include "base/units.h"
#include "platform/kube/kube.h"

enum {
	TRIAL_S = 3,
	TOGETHER_MS = 500,
	RETRY_MS = 10000,
};

static bool
on_chunk(void *arg, const char *bytes, size_t len)
{
	struct kube *kube = ((struct kube_reader *)arg)->kube;

	if (!kube->buffering.event_ms && memchr(bytes, '\n', len))
		kube->buffering.event_ms = kube_now(kube);
	return true;
}

/* A trial that finds buffering is followed by another, so that a mended proxy is noticed. */
static void
on_ended(void *arg, const struct http_reply *reply, json_t *json)
{
	struct kube_reader *reader = arg;
	struct buffering *buffering = &reader->kube->buffering;
	int64_t now_ms = kube_now(reader->kube);

	if (!call_ok(reply) || !buffering->event_ms || now_ms - buffering->began_ms < SECONDS(TRIAL_S - 1)) {
		reader->due_ms = now_ms + RETRY_MS;
		return;
	}
	buffering->found = now_ms - buffering->event_ms < TOGETHER_MS;
	buffering->ruled_out = !buffering->found;
	if (buffering->found)
		session_probe(reader->kube, 0);
}

void
buffering_try(struct kube_reader *reader)
{
	struct kube *kube = reader->kube;
	struct facts nodes = feed_all(store_feed(kube->env->store, SOURCE_NODES, NULL));
	struct buf path = { 0 };

	if (kube->buffering.ruled_out || !nodes.len)
		return;
	kube->buffering.began_ms = kube_now(kube);
	kube->buffering.event_ms = 0;
	buf_printf(&path, "/api/v1/nodes?watch=1&resourceVersion=0&timeoutSeconds=%d", TRIAL_S);
	buf_puts(&path, "&fieldSelector=metadata.name%3D");
	call_escape(&path, nodes.at[0]->key, strlen(nodes.at[0]->key));
	call_start(kube->server, &reader->call,
	           &(struct call_request){
			   .path = path.at,
			   .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
			   .timeout_ms = SECONDS(TRIAL_S) + RETRY_MS,
			   .chunk = on_chunk,
			   .done = on_ended,
			   .arg = reader,
		   });
	buf_fini(&path);
}

void
buffering_forget(struct kube_reader *reader)
{
	reader->kube->buffering = (struct buffering){ 0 };
}
