/* Whether this user may do one thing. Every user may ask, and asking stores nothing. */
#include "platform/kube/kube.h"

enum {
	EVERY_MS = 10000,
	TIMEOUT_MS = 10000,
};

struct right {
	struct kube_reader reader;
	int64_t began_ms;
};

static void
on_review(void *arg, const struct http_reply *reply, json_t *json)
{
	struct right *right = arg;
	struct kube_reader *reader = &right->reader;
	const json_t *allowed = json_object_get(json_object_get(json, "status"), "allowed");
	bool answered = call_ok(reply) && json_is_boolean(allowed);

	reader->due_ms = kube_now(reader->kube) + (answered ? EVERY_MS : EVERY_MS / 10);
	if (reply->status == 404) {
		store_fail(reader->kube->env->store, reader->feed, FEED_ABSENT, right->began_ms,
		           "not served");
		return;
	}
	if (!answered) {
		reader_fail(reader, right->began_ms, call_cause(reply, json).text);
		return;
	}

	struct reply *fact = fact_new(struct reply);

	fact->ok = json_is_true(allowed);
	fact->fact.digest = 1 + fact->ok;
	reader_put_take(reader, &fact->fact);
	if (kube_usable(reader->kube))
		store_seen(reader->kube->env->store, reader->feed, right->began_ms);
}

static void
right_start(struct kube_reader *reader)
{
	char *copy = xstrdup(reader->feed->subject), *name = copy;
	char *verb = strsep(&name, " "), *subresource = strsep(&name, " "), *space = strsep(&name, " ");
	char *group = strsep(&subresource, "/"), *resource = strsep(&group, ".");
	json_t *body = json_pack("{s:s, s:s, s:{s:{s:s, s:s, s:s*, s:s*, s:s*, s:s*}}}", "apiVersion",
	                         "authorization.k8s.io/v1", "kind", "SelfSubjectAccessReview", "spec",
	                         "resourceAttributes", "verb", verb, "resource", resource, "group", group,
	                         "subresource", subresource, "namespace", space, "name", name);

	((struct right *)reader)->began_ms = kube_now(reader->kube);
	call_start(reader->kube->server, &reader->call,
	           &(struct call_request){ "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
	                                   .body = body, .timeout_ms = TIMEOUT_MS, .done = on_review,
	                                   .arg = reader });
	free(copy);
}

/* Whatever made the feed fail is over. */
static void
right_proven(struct kube_reader *reader, int64_t at_ms)
{
	if (reader->feed->state >= FEED_FAILED)
		reader->due_ms = 0;
}

const struct kube_reader_type right_reader = { .size = sizeof(struct right),
	                                       .start = right_start,
	                                       .proven = right_proven };
