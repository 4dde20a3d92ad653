/* Rancher's own cluster, through its proxy: polled objects, and the deletion of a Machine. */
#include <jansson.h>

#include "platform/json.h"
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

/* Returns the reply's JSON. Otherwise it ends the read, and returns NULL. */
static json_t *
reply_json(struct poller *poller, const struct http_reply *reply, const char *member)
{
	if (reply->error || reply->status != 200) {
		poller_fail(poller, !reply->error && reply->status == 404 ? FEED_ABSENT : FEED_FAILED, "%s",
		            rest_complaint(poller->platform, reply, "message").text);
		return NULL;
	}

	json_t *root = json_loadb(buf_text(&reply->body), reply->body.len, 0, NULL);

	if (json_is_object(json_object_get(root, member)))
		return root;
	poller_fail(poller, FEED_FAILED, "the reply is no Kubernetes object: is rancher.url right?");
	json_decref(root);
	return NULL;
}

static void
on_objects(void *arg, const struct http_reply *reply)
{
	json_t *root = reply_json(arg, reply, "metadata");

	if (root)
		put_objects(arg, root);
	json_decref(root);
}

static bool
is_name(const char *text)
{
	return !str_empty(text) && *text != '.' &&
	       !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.")];
}

static void on_group(void *arg, const struct http_reply *reply);

/* `reading` holds the path. While a star stands for its version, the API group is asked first. */
static void
ask(void *arg, const char *token, const char *error)
{
	struct poller *poller = arg;
	const char *path = poller->reading, *star = strstr(path, "/*");
	struct http_request request = {
		.url = star ? pool_strn(&poller->pool, path, (size_t)(star - path)) : path,
		.done = star ? on_group : on_objects,
		.arg = poller,
	};

	if (error)
		poller_fail(poller, FEED_FAILED, "%s", error);
	else
		rest_call(poller->platform, "Bearer", token, request);
}

static void
on_group(void *arg, const struct http_reply *reply)
{
	struct poller *poller = arg;
	json_t *root = reply_json(poller, reply, "preferredVersion");

	if (!root)
		return;

	const char *version = json_text_at(json_object_get(root, "preferredVersion"), "version");
	const char *path = poller->reading, *star = strchr(path, '*');

	if (is_name(version)) {
		poller->reading =
			pool_printf(&poller->pool, "%.*s%s%s", (int)(star - path), path, version, star + 1);
		rest_token(poller->platform, ask, poller);
	} else {
		poller_fail(poller, FEED_FAILED, "the API group names no preferred version");
	}
	json_decref(root);
}

static void
read_objects(struct poller *poller)
{
	poller->reading = pool_printf(&poller->pool, LOCAL "%s", poller->subscription.subject);
	rest_token(poller->platform, ask, poller);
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

static void
send_delete(void *arg, const char *token, const char *error)
{
	struct operation *op = arg;
	struct rest *rancher = op->platform;
	char *name = pool_str(&op->pool, op->effect.object);
	const char *space = strsep(&name, "/");
	char *version = pool_str(&op->pool, pairs_get(&op->effect.values, "apiVersion"));
	const char *group = strsep(&version, "/");

	if (!error && (!is_name(group) || !is_name(version) || !is_name(space) || !is_name(name) ||
	               !is_name(op->effect.uid)))
		error = "a Machine is deleted only by API version, namespace, name and UID";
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
		.url = pool_printf(&op->pool, LOCAL "/apis/%s/%s/namespaces/%s/machines/%s", group, version,
		                   space, name),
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
