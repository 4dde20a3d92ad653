/* Looks machines up in NetBox, and never writes. A subject is "app/model/NAME". */
#include <ctype.h>
#include <jansson.h>

#include "base/file.h"
#include "base/units.h"
#include "net/http.h"
#include "platform/poller.h"
#include "platform/secret.h"

enum {
	CALL_MS = SECONDS(10),
	CA_MOST = 4 << 20,
};

struct netbox {
	struct pollers pollers;
	struct http *http;
	struct secret token;
	struct buf ca;
	struct err unusable; /* empty while the settings are good */
};

static const char *
text_in(const json_t *record, const char *key, const char *part)
{
	return str_or(json_string_value(json_object_get(json_object_get(record, key), part)), "");
}

static struct fact *
record_fact(const json_t *record, size_t index)
{
	static const struct pair addresses[] = { { "ip4", "primary_ip4" }, { "ip6", "primary_ip6" } };
	struct resource *resource = fact_new(struct resource);
	struct pool *pool = &resource->fact.pool;

	resource->fact.key = pool_printf(pool, "%zu", index);
	pairs_add(pool, &resource->fields, "status", text_in(record, "status", "value"));
	for (size_t i = 0; i < COUNT(addresses); i++) {
		const char *prefix = text_in(record, addresses[i].value, "address");

		pairs_add(pool, &resource->fields, addresses[i].key,
		          pool_strn(pool, prefix, strcspn(prefix, "/")));
	}
	return &resource->fact;
}

static void
put_records(struct poller *poller, const json_t *results)
{
	VEC(struct fact *) facts = { 0 };
	json_t *record;
	size_t index;

	/* A filter that NetBox does not know is ignored, and every record comes back. */
	json_array_foreach (results, index, record) {
		if (str_eq_nocase(json_string_value(json_object_get(record, "name")),
		                  basename(poller->want.subject)))
			*vec_add(&facts) = record_fact(record, index);
	}
	poller_replace_take(poller, (struct facts){ facts.at, facts.len });
	vec_fini(&facts);
}

static void
on_records(void *arg, const struct http_reply *reply)
{
	struct poller *poller = arg;
	json_t *root = json_loadb(buf_text(&reply->body), reply->body.len, 0, NULL);
	const char *detail = json_string_value(json_object_get(root, "detail"));

	if (reply->status == 403)
		secret_doubt(&((struct netbox *)poller->platform)->token);
	if (reply->error)
		poller_fail(poller, FEED_FAILED, "%s", reply->error);
	else if (reply->status != 200)
		poller_fail(poller, FEED_FAILED, "HTTP %ld%s%s", reply->status, detail ? ": " : "",
		            str_or(detail, ""));
	else if (!json_is_array(json_object_get(root, "results")))
		poller_fail(poller, FEED_FAILED, "the reply is no list of records: is netbox.url right?");
	else
		put_records(poller, json_object_get(root, "results"));
	json_decref(root);
}

static void
ask(void *arg, const char *token, const char *error)
{
	struct poller *poller = arg;
	struct netbox *netbox = poller->platform;
	const struct window_netbox *settings = &netbox->pollers.env->window->netbox;
	const char *subject = poller->want.subject, *name = basename(subject);
	struct http_request request = {
		.tls.ca_pem = netbox->ca.at, .timeout_ms = CALL_MS, .done = on_records, .arg = poller
	};
	struct pool pool = { 0 };
	struct buf url = { 0 };

	if (error) {
		poller_fail(poller, FEED_FAILED, "%s", error);
		return;
	}
	buf_printf(&url, "%.*s/api/%.*s?name=", (int)strlen(settings->url) - str_ends(settings->url, "/"),
	           settings->url, (int)(name - subject), subject);
	for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
		buf_printf(&url, *byte < 0x80 && isalnum(*byte) ? "%c" : "%%%02X", *byte);
	if (settings->cluster_id)
		buf_printf(&url, "&cluster_id=%d", settings->cluster_id);
	request.url = url.at;
	names_add(&pool, &request.headers, "Accept: application/json");
	names_add(&pool, &request.headers,
	          pool_printf(&pool, "Authorization: %s %s", str_starts(token, "nbt_") ? "Bearer" : "Token",
	                      token));
	http_start(netbox->http, &request);
	buf_fini(&url);
	pool_fini(&pool);
}

static void
read_records(struct poller *poller)
{
	struct netbox *netbox = poller->platform;

	if (*netbox->unusable.text)
		ask(poller, NULL, netbox->unusable.text);
	else
		secret_get(&netbox->token, ask, poller);
}

static struct subscription *
netbox_subscribe(void *self, const struct want *want, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_records };

	return want->source == SOURCE_NETBOX ? poller_start(self, &kind, want, feed) : NULL;
}

static bool
netbox_send(void *self, const struct effect *effect)
{
	return false;
}

static void
netbox_free(void *self)
{
	struct netbox *netbox = self;

	secret_fini(&netbox->token);
	buf_fini(&netbox->ca);
	free(netbox);
}

static void *
netbox_open(const struct platform_env *env)
{
	struct netbox *netbox = xcalloc(1, sizeof(*netbox));
	const struct window_netbox *settings = &env->window->netbox;

	*netbox = (struct netbox){
		.pollers = { .env = env, .free = netbox_free },
		.http = http_new(env->loop),
		.token = { .env = env, .name = "netbox.token", .ref = settings->token },
	};
	if (settings->ca_file && file_read(settings->ca_file, CA_MOST, &netbox->ca, &netbox->unusable))
		err_prepend(&netbox->unusable, "NetBox's CA");
	return netbox;
}

static void
netbox_close(void *self)
{
	struct netbox *netbox = self;

	pollers_close(&netbox->pollers);
	secret_cancel(&netbox->token);
	http_close(netbox->http);
}

const struct platform platform_netbox = {
	.name = "netbox",
	.open = netbox_open,
	.subscribe = netbox_subscribe,
	.send = netbox_send,
	.close = netbox_close,
};
