/* One request to an API server, with our credentials, and what its failure means. */
#include <ctype.h>

#include "platform/kube/decode.h"
#include "platform/kube/kube.h"

struct call {
	struct call **slot; /* NULL once abandoned */
	struct http_call *http;
	struct call_request request;
};

static void
on_opened(void *arg)
{
	struct call *call = arg;

	if (call->request.opened)
		call->request.opened(call->request.arg);
}

static bool
on_chunk(void *arg, const char *bytes, size_t len)
{
	struct call *call = arg;

	return call->request.chunk(call->request.arg, bytes, len);
}

static void
on_done(void *arg, const struct http_reply *reply)
{
	struct call *call = arg;

	if (call->slot) {
		json_t *json = json_loadb(buf_text(&reply->body), reply->body.len, 0, NULL);

		*call->slot = NULL;
		call->request.done(call->request.arg, reply, json);
		json_decref(json);
	}
	free(call);
}

void
call_start(struct server *server, struct call **slot, const struct call_request *request)
{
	const struct kubeconfig *config = server->kube->env->kubeconfig;
	struct call *call = xcalloc(1, sizeof(*call));
	struct pool pool = { 0 };
	char *body = request->body ? json_dumps(request->body, JSON_COMPACT) : NULL;
	struct http_request http = {
		.method = request->method,
		.url = pool_printf(&pool, "%s%s", server->url, request->path),
		.proxy = config->proxy,
		.tls = { .ca_pem = config->ca_pem,
		         .server_name = server->tls_name,
		         .insecure = config->insecure },
		.body = body,
		.body_len = body ? strlen(body) : 0,
		.timeout_ms = request->timeout_ms,
		.once = request->method,
		.opened = on_opened,
		.chunk = request->chunk ? on_chunk : NULL,
		.done = on_done,
		.arg = call,
	};

	/* As in kubectl, names are resolved by the proxy. */
	if (str_starts(config->proxy, "socks5://"))
		http.proxy = pool_printf(&pool, "socks5h%s", strchr(config->proxy, ':'));
	*list_add(&pool, &http.headers) =
		pool_printf(&pool, "Accept: %s", str_or(request->accept, "application/json, */*"));
	if (body)
		*list_add(&pool, &http.headers) = str_eq(request->method, "PATCH")
		                                          ? "Content-Type: application/merge-patch+json"
		                                          : "Content-Type: application/json";
	credentials_apply(server->kube->credentials, &pool, &http);
	*call = (struct call){ slot, http_start(server->http, &http), *request };
	*slot = call;
	json_decref(request->body);
	free(body);
	pool_fini(&pool);
}

void
call_abandon(struct call **slot)
{
	if (*slot) {
		(*slot)->slot = NULL;
		http_cancel((*slot)->http);
		*slot = NULL;
	}
}

bool
call_ok(const struct http_reply *reply)
{
	return !reply->error && reply->status / 100 == 2;
}

const char *
call_text(const json_t *json, const char *first, const char *second)
{
	const json_t *value = json_object_get(json, first);

	return str_or(json_string_value(second ? json_object_get(value, second) : value), NULL);
}

struct err
call_cause(const struct http_reply *reply, const json_t *json)
{
	const char *body = buf_text(&reply->body);
	struct decoded status = { 0 };
	struct err cause;

	if (call_text(json, "message", NULL))
		str_set(status.message, "%s", call_text(json, "message", NULL));
	else if (!decode_status(body, reply->body.len, &status) && *body != '<')
		str_set(status.message, "%.*s", (int)strcspn(body, "\r\n"), body);

	const char *user = strstr(status.message, "User \"");

	if (reply->error)
		err_format(&cause, "%s", reply->error);
	else if (reply->status == 401)
		err_format(&cause, "the credentials were rejected (401): they may have expired");
	else if (reply->status == 403 && user)
		err_format(&cause, "forbidden: u%s", user + 1);
	else
		err_format(&cause, "HTTP %ld%s%s", reply->status, *status.message ? ": " : "",
		           status.message);
	return cause;
}

void
call_escape(struct buf *url, const char *text, size_t len)
{
	for (const unsigned char *byte = (const unsigned char *)text; len--; byte++)
		buf_printf(url, (*byte < 0x80 && isalnum(*byte)) || strchr("-._", *byte) ? "%c" : "%%%02X",
		           *byte);
}

const char *
call_pod_path(struct buf *url, const char *key)
{
	static const char *const parts[] = { "/api/v1/namespaces/", "/pods/" };

	for (size_t i = 0; i < COUNT(parts); i++) {
		size_t len = strcspn(key, "/");

		buf_puts(url, parts[i]);
		call_escape(url, key, len);
		key += len + (key[len] == '/');
	}
	return key;
}
