/* Looks machines up in NetBox, and never writes. A subject is "app/model/NAME". */
#include <ctype.h>
#include <jansson.h>

#include "platform/json.h"
#include "platform/site/rest.h"

static const char *
text_in(const json_t *record, const char *key, const char *part)
{
	return str_or(json_text_at(json_object_get(record, key), part), "");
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
		if (str_eq_nocase(json_text_at(record, "name"), basename(poller->subscription.subject)))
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

	if (reply->error || reply->status != 200)
		poller_fail(poller, FEED_FAILED, "%s",
		            rest_complaint(poller->platform, reply, "detail").text);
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
	struct rest *rest = poller->platform;
	const char *subject = poller->subscription.subject, *name = basename(subject);
	int cluster_id = rest->pollers.env->window->netbox.cluster_id;
	struct buf path = { 0 };

	if (error) {
		poller_fail(poller, FEED_FAILED, "%s", error);
		return;
	}
	buf_printf(&path, "/api/%.*s?name=", (int)(name - subject), subject);
	for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
		buf_printf(&path, *byte < 0x80 && isalnum(*byte) ? "%c" : "%%%02X", *byte);
	if (cluster_id)
		buf_printf(&path, "&cluster_id=%d", cluster_id);
	rest_call(rest, str_starts(token, "nbt_") ? "Bearer" : "Token", token,
	          (struct http_request){ .url = path.at, .done = on_records, .arg = poller });
	buf_fini(&path);
}

static void
read_records(struct poller *poller)
{
	rest_token(poller->platform, ask, poller);
}

static struct source_reader *
netbox_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_records };

	return subscription->source == SOURCE_NETBOX ? poller_start(self, &kind, subscription, feed) : NULL;
}

static void *
netbox_open(const struct platform_env *env)
{
	const struct window_netbox *netbox = &env->window->netbox;

	return rest_open(env,
	                 (struct rest_settings){ "netbox", netbox->url, netbox->ca_file, netbox->token });
}

const struct platform platform_netbox = {
	.open = netbox_open,
	.subscribe = netbox_subscribe,
	.close = rest_close,
};
