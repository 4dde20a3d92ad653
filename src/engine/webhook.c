#include "engine/webhook.h"

#include <jansson.h>

#include "base/text.h"
#include "base/units.h"
#include "config/kubeconfig.h"

struct message {
	struct webhook *webhook;
	char *body;
};

void
webhook_init(struct webhook *webhook, const struct platform_env *env)
{
	*webhook = (struct webhook){ .env = env, .url = { env, "webhook", env->window->webhook } };
}

static void
finish(struct message *message, const char *error)
{
	const struct platform_env *env = message->webhook->env;
	struct err err;

	if (error) {
		err_set(&err, "the webhook was not told of the stop: %s", error);
		env->notice(env->engine, err.text);
	}
	message->webhook->pending--;
	free(message->body);
	free(message);
}

static void
on_reply(void *arg, const struct http_reply *reply)
{
	char status[32];

	str_set(status, "HTTP status %ld", reply->status);
	finish(arg, reply->error ? reply->error : reply->status / 100 == 2 ? NULL : status);
}

static void
on_url(void *arg, const char *url, const char *error)
{
	struct message *message = arg;
	struct webhook *webhook = message->webhook;
	const char *header = "Content-Type: application/json";

	if (error) {
		finish(message, error);
		return;
	}

	struct http_request request = {
		.method = "POST",
		.url = url,
		.headers = { &header, 1 },
		.body = message->body,
		.body_len = strlen(message->body),
		.timeout_ms = SECONDS(10),
		.done = on_reply,
		.arg = message,
	};

	webhook->http = webhook->http ? webhook->http : http_new(webhook->env->loop);
	http_start(webhook->http, &request);
}

void
webhook_notify(struct webhook *webhook, const struct record *record)
{
	const struct platform_env *env = webhook->env;

	if (record->type != RECORD_STOP || !webhook->url.ref)
		return;

	const char *node = record_text(record, FIELD_NODE), *cause = record_text(record, FIELD_CAUSE);
	const char *reason = str_or(record_text(record, FIELD_REASON), "");
	char text[1024];

	/* Chat services show "text"; the rest is for programs. */
	str_set(text, "pitwall stopped %s on %s: %s%s%s: %s", env->window->name, env->kubeconfig->context,
	        cause, node ? " on " : "", str_or(node, ""), reason);

	json_t *document =
		json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s?, s:s}", "text", text_clean(text), "event",
	                  "stop", "at", units_time(record->at_ms).text, "cluster", env->kubeconfig->context,
	                  "window", env->window->name, "replacement", record_text(record, FIELD_REPLACEMENT),
	                  "cause", cause, "node", node, "reason", reason);
	struct message *message = xcalloc(1, sizeof(*message));

	*message = (struct message){ webhook, json_dumps(document, JSON_COMPACT) };
	json_decref(document);
	webhook->pending++;
	if (message->body)
		secret_get(&webhook->url, on_url, message);
	else
		finish(message, "its text is not UTF-8");
}

void
webhook_close(struct webhook *webhook)
{
	secret_cancel(&webhook->url);
	if (webhook->http)
		http_close(webhook->http);
}

void
webhook_fini(struct webhook *webhook)
{
	secret_fini(&webhook->url);
}
