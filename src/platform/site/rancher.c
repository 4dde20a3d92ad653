/* Rancher's own cluster, through its proxy: polled objects, and the deletion of a Machine. */
#include <jansson.h>

#include "platform/kube/objects.h"
#include "platform/site/rest.h"

#define LOCAL "/k8s/clusters/local"

/* A list, or one object. */
static void
put_objects(struct poller *poller, json_t *root)
{
	json_t *items = json_object_get(root, "items");
	size_t count = items ? json_array_size(items) : 1;
	struct facts facts = { .at = xcalloc(count, sizeof(*facts.at)) };
	bool secret = strstr(poller->subscription.subject, "/secrets");

	for (size_t i = 0; i < count; i++) {
		struct resource *resource = object_resource(items ? json_array_get(items, i) : root, secret);

		if (resource)
			facts.at[facts.len++] = &resource->fact;
	}
	if (facts.len == count) {
		poller_replace_take(poller, facts);
	} else {
		EACH (fact, &facts)
			fact_free(*fact);
		poller_fail(poller, FEED_FAILED, "the reply is not made of Kubernetes objects");
	}
	free((void *)facts.at);
}

static void
on_objects(void *arg, const struct http_reply *reply)
{
	struct poller *poller = arg;

	if (reply->error || reply->status != 200) {
		poller_fail(poller, !reply->error && reply->status == 404 ? FEED_ABSENT : FEED_FAILED, "%s",
		            rest_complaint(poller->platform, reply, "message").text);
		return;
	}

	json_t *root = json_loadb(buf_text(&reply->body), reply->body.len, 0, NULL);

	if (json_is_object(json_object_get(root, "metadata")))
		put_objects(poller, root);
	else
		poller_fail(poller, FEED_FAILED, "the reply is no Kubernetes object: is rancher.url right?");
	json_decref(root);
}

static void
ask_objects(void *arg, const char *token, const char *error)
{
	struct poller *poller = arg;
	const char *path = pool_printf(&poller->pool, LOCAL "%s", poller->subscription.subject);

	if (error)
		poller_fail(poller, FEED_FAILED, "%s", error);
	else
		rest_call(poller->platform, "Bearer", token,
		          (struct http_request){ .url = path, .done = on_objects, .arg = poller });
}

static void
read_objects(struct poller *poller)
{
	rest_token(poller->platform, ask_objects, poller);
}

static enum outcome
outcome_of(const struct http_reply *reply)
{
	if (reply->error)
		return reply->sent ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
	if (reply->status / 100 == 2 || reply->status == 404)
		return OUTCOME_DONE;
	if (reply->status == 429)
		return OUTCOME_NOT_NOW;
	return reply->status >= 500 ? OUTCOME_UNKNOWN : OUTCOME_FAILED;
}

static void
on_deleted(void *arg, const struct http_reply *reply)
{
	struct operation *op = arg;
	enum outcome outcome = outcome_of(reply);

	if (outcome == OUTCOME_DONE)
		operation_end(op, outcome, "%s", reply->status == 404 ? "it was gone already" : "");
	else
		operation_end(op, outcome, "Rancher: %s",
		              rest_complaint(op->platform, reply, "message").text);
}

static bool
is_name(const char *text)
{
	return !str_empty(text) && *text != '.' &&
	       !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.")];
}

static void
send_delete(void *arg, const char *token, const char *error)
{
	struct operation *op = arg;
	struct rest *rancher = op->platform;
	char *name = pool_str(&op->pool, op->effect.object);
	const char *space = strsep(&name, "/");

	if (!error && (!is_name(space) || !is_name(name) || !is_name(op->effect.uid)))
		error = "a Machine is deleted only by namespace, name and UID";
	if (error) {
		operation_end(op, rancher->pollers.closing ? OUTCOME_NOT_NOW : OUTCOME_FAILED, "%s", error);
		return;
	}

	const char *body = pool_printf(
		&op->pool,
		"{\"apiVersion\":\"v1\",\"kind\":\"DeleteOptions\",\"preconditions\":{\"uid\":\"%s\"}}",
		op->effect.uid);
	struct http_request request = {
		.method = "DELETE",
		.url = pool_printf(&op->pool,
		                   LOCAL "/apis/cluster.x-k8s.io/v1beta1/namespaces/%s/machines/%s", space,
		                   name),
		.body = body,
		.body_len = strlen(body),
		.once = true,
		.done = on_deleted,
		.arg = op,
	};

	rest_call(rancher, "Bearer", token, request);
}

static void
run_delete(struct operation *op)
{
	rest_token(op->platform, send_delete, op);
}

static bool
rancher_send(void *self, const struct effect *effect)
{
	if (effect->kind == EFFECT_DELETE_MACHINE)
		operation_start(self, effect, run_delete);
	return effect->kind == EFFECT_DELETE_MACHINE;
}

static struct source_reader *
rancher_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_objects };

	return subscription->source == SOURCE_RANCHER ? poller_start(self, &kind, subscription, feed) : NULL;
}

static void *
rancher_open(const struct platform_env *env)
{
	const struct window *window = env->window;

	return rest_open(env, (struct rest_settings){ "rancher", window->rancher.url, window->rancher.ca_file,
	                                              window->rancher.token });
}

const struct platform platform_rancher = {
	.open = rancher_open,
	.subscribe = rancher_subscribe,
	.send = rancher_send,
	.close = rest_close,
};
