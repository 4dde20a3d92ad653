/* Rancher's own cluster, through its proxy: polled objects, and the deletion of a Machine. */
#include <jansson.h>

#include "base/file.h"
#include "base/units.h"
#include "net/http.h"
#include "platform/kube/objects.h"
#include "platform/poller.h"
#include "platform/secret.h"

enum {
	CALL_MS = SECONDS(10),
	CA_MOST = 4 << 20,
};

struct rancher {
	struct pollers pollers;
	struct http *http;
	struct secret token;
	struct buf ca;
	struct err unusable; /* empty while the settings are good */
};

static void
with_token(struct rancher *rancher, secret_done *done, void *arg)
{
	if (*rancher->unusable.text)
		done(arg, NULL, rancher->unusable.text);
	else
		secret_get(&rancher->token, done, arg);
}

static void
call(struct rancher *rancher, const char *token, const char *path, struct http_request request)
{
	const char *url = rancher->pollers.env->window->rancher.url;
	struct pool pool = { 0 };

	request.url = pool_printf(&pool, "%.*s/k8s/clusters/local%s", (int)strlen(url) - str_ends(url, "/"),
	                          url, path);
	request.tls.ca_pem = rancher->ca.at;
	request.timeout_ms = CALL_MS;
	names_add(&pool, &request.headers, pool_printf(&pool, "Authorization: Bearer %s", token));
	names_add(&pool, &request.headers, "Accept: application/json");
	names_add(&pool, &request.headers, "Content-Type: application/json");
	http_start(rancher->http, &request);
	pool_fini(&pool);
}

static struct err
complaint(struct rancher *rancher, const struct http_reply *reply)
{
	json_t *status = json_loadb(buf_text(&reply->body), reply->body.len, 0, NULL);
	const char *message = json_string_value(json_object_get(status, "message"));
	struct err err;

	if (reply->status == 401)
		secret_doubt(&rancher->token);
	if (reply->error)
		err_format(&err, "%s", reply->error);
	else
		err_format(&err, "HTTP %ld%s%s", reply->status, message ? ": " : "", str_or(message, ""));
	json_decref(status);
	return err;
}

/* A list, or one object. */
static void
put_objects(struct poller *poller, json_t *root)
{
	json_t *items = json_object_get(root, "items");
	size_t count = items ? json_array_size(items) : 1;
	struct facts facts = { .at = xcalloc(count, sizeof(*facts.at)) };
	bool secret = strstr(poller->want.subject, "/secrets");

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
		            complaint(poller->platform, reply).text);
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

	if (error)
		poller_fail(poller, FEED_FAILED, "%s", error);
	else
		call(poller->platform, token, poller->want.subject,
		     (struct http_request){ .done = on_objects, .arg = poller });
}

static void
read_objects(struct poller *poller)
{
	with_token(poller->platform, ask_objects, poller);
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
	struct job *job = arg;
	enum outcome outcome = outcome_of(reply);

	if (outcome == OUTCOME_DONE)
		job_end(job, outcome, "%s", reply->status == 404 ? "it was gone already" : "");
	else
		job_end(job, outcome, "Rancher: %s", complaint(job->platform, reply).text);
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
	struct job *job = arg;
	struct rancher *rancher = job->platform;
	char *name = pool_str(&job->pool, job->effect.object);
	const char *space = strsep(&name, "/");

	if (!error && (!is_name(space) || !is_name(name) || !is_name(job->effect.uid)))
		error = "a Machine is deleted only by namespace, name and UID";
	if (error) {
		job_end(job, rancher->pollers.closing ? OUTCOME_NOT_NOW : OUTCOME_FAILED, "%s", error);
		return;
	}

	const char *body = pool_printf(
		&job->pool,
		"{\"apiVersion\":\"v1\",\"kind\":\"DeleteOptions\",\"preconditions\":{\"uid\":\"%s\"}}",
		job->effect.uid);
	struct http_request request = { .method = "DELETE",
		                        .body = body,
		                        .body_len = strlen(body),
		                        .once = true,
		                        .done = on_deleted,
		                        .arg = job };

	call(rancher, token,
	     pool_printf(&job->pool, "/apis/cluster.x-k8s.io/v1beta1/namespaces/%s/machines/%s", space, name),
	     request);
}

static void
run_delete(struct job *job)
{
	with_token(job->platform, send_delete, job);
}

static bool
rancher_send(void *self, const struct effect *effect)
{
	if (effect->kind == EFFECT_DELETE_MACHINE)
		job_start(self, effect, run_delete);
	return effect->kind == EFFECT_DELETE_MACHINE;
}

static struct subscription *
rancher_subscribe(void *self, const struct want *want, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_objects };

	return want->source == SOURCE_RANCHER ? poller_start(self, &kind, want, feed) : NULL;
}

static void
rancher_free(void *self)
{
	struct rancher *rancher = self;

	secret_fini(&rancher->token);
	buf_fini(&rancher->ca);
	free(rancher);
}

static void *
rancher_open(const struct platform_env *env)
{
	struct rancher *rancher = xcalloc(1, sizeof(*rancher));
	const char *ca_file = env->window->rancher.ca_file;

	*rancher = (struct rancher){
		.pollers = { .env = env, .free = rancher_free },
		.http = http_new(env->loop),
		.token = { .env = env, .name = "rancher.token", .ref = env->window->rancher.token },
	};
	if (!env->window->rancher.url)
		err_format(&rancher->unusable, "the window gives no rancher.url");
	else if (ca_file && file_read(ca_file, CA_MOST, &rancher->ca, &rancher->unusable))
		err_prepend(&rancher->unusable, "Rancher's CA");
	return rancher;
}

static void
rancher_close(void *self)
{
	struct rancher *rancher = self;

	pollers_close(&rancher->pollers);
	secret_cancel(&rancher->token);
	http_close(rancher->http);
}

const struct platform platform_rancher = {
	.name = "rancher",
	.open = rancher_open,
	.subscribe = rancher_subscribe,
	.send = rancher_send,
	.close = rancher_close,
};
