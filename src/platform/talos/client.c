/* Calls go through the talosconfig's endpoints in turn, and to the node itself if none of them answers. */
#include "base/units.h"
#include "platform/talos/talos.h"

/* Each peer has its own connections, so that one that has gone silent can be dropped alone. */
struct link {
	const char *authority;
	struct http *http;
};

struct journey {
	struct talos *talos;
	struct talos_call call;
	struct pool pool;
	void *body;
	size_t body_len;
	size_t first, tried; /* among the endpoints; past the last comes the node itself */
	struct link *link;
	uint64_t began_ms;
	bool received;
	const char *error; /* the first endpoint's */
};

const struct talosconfig *
talos_config(struct talos *talos, struct err *err)
{
	const struct window *window = talos->pollers.env->window;

	if (!talos->config.ca_pem &&
	    talosconfig_load(&talos->config, window->talos.config, window->talos.context, err) < 0)
		return NULL;
	return &talos->config;
}

static struct link *
link_to(struct talos *talos, const char *authority)
{
	EACH (link, &talos->links) {
		if (str_eq((*link)->authority, authority))
			return *link;
	}

	struct link *link = pool_alloc(&talos->pool, sizeof(*link));

	*link = (struct link){ pool_str(&talos->pool, authority), http_new(talos->pollers.env->loop) };
	*vec_add(&talos->links) = link;
	return link;
}

void
talos_hang_up(struct talos *talos)
{
	EACH (link, &talos->links)
		http_close((*link)->http);
	vec_fini(&talos->links);
}

static bool
is_direct(const struct journey *journey)
{
	return journey->call.route.maintenance || journey->tried == journey->talos->config.endpoints.len;
}

static void
finish(struct journey *journey, const struct grpc_reply *reply)
{
	journey->call.done(journey->call.arg, reply);
	if (journey->body_len)
		explicit_bzero(journey->body, journey->body_len);
	pool_fini(&journey->pool);
	free(journey);
}

static bool
on_message(void *arg, const uint8_t *bytes, size_t len)
{
	struct journey *journey = arg;

	journey->received = true;
	return !journey->call.message || journey->call.message(journey->call.arg, bytes, len);
}

static void try_next(struct journey *journey);

static void
pass_over(struct journey *journey, const char *why)
{
	struct talos *talos = journey->talos;
	size_t count = talos->config.endpoints.len, failed = (journey->first + journey->tried) % count;

	if (talos->endpoint == failed)
		talos->endpoint = (failed + 1) % count;
	journey->error = str_or(journey->error, pool_printf(&journey->pool, "endpoint %s: %s",
	                                                    journey->link->authority, why));
}

static void
on_reply(void *arg, const struct grpc_reply *reply)
{
	struct journey *journey = arg;
	const struct pollers *pollers = &journey->talos->pollers;
	bool refused =
		reply->status == GRPC_PERMISSION_DENIED && strstr(reply->error, "no request forwarding");

	if (pollers->closing || (reply->status != GRPC_NO_STATUS && !refused)) {
		finish(journey, reply);
		return;
	}

	/* An endpoint that answered other calls meanwhile is well: it is the node behind it that is silent.
	 */
	bool timed_out =
		uv_now(pollers->env->loop) + 100 >= journey->began_ms + (uint64_t)journey->call.timeout_ms;
	bool heard = http_heard_ms(journey->link->http) >
	             journey->began_ms + (uint64_t)journey->call.timeout_ms / 4;

	if (timed_out && !heard)
		http_reset(journey->link->http, reply->error);
	if (is_direct(journey) || (timed_out && heard)) {
		struct grpc_reply last = *reply;

		last.error = is_direct(journey) ? str_or(journey->error, reply->error) : reply->error;
		finish(journey, &last);
		return;
	}
	pass_over(journey, reply->error);
	if (journey->received || (journey->call.once && reply->sent && !refused)) {
		finish(journey, reply);
		return;
	}
	journey->tried++;
	try_next(journey);
}

static void
try_next(struct journey *journey)
{
	struct talos *talos = journey->talos;
	const struct talosconfig *config = &talos->config;
	const struct talos_route *route = &journey->call.route;
	bool direct = is_direct(journey);

	journey->link = link_to(
		talos,
		direct ? talosconfig_authority(&journey->pool, route->address)
		       : config->endpoints.at[(journey->first + journey->tried) % config->endpoints.len]);
	journey->began_ms = uv_now(talos->pollers.env->loop);

	struct grpc_request request = {
		.authority = journey->link->authority,
		.method = journey->call.method,
		.tls = { config->ca_pem, config->certificate_pem, config->key_pem },
		/* Without this, the endpoint would carry the call out itself. */
		.metadata = direct ? NULL : pool_printf(&journey->pool, "node: %s", route->address),
		.body = journey->body,
		.body_len = journey->body_len,
		.timeout_ms = journey->call.timeout_ms,
		.once = journey->call.once,
		.alone = journey->call.alone,
		.message = on_message,
		.done = on_reply,
		.arg = journey,
	};

	if (route->maintenance)
		request.tls = (struct http_tls){ .insecure = true, .public_key = route->fingerprint };
	grpc_start(journey->link->http, &request);
}

void
talos_call(struct talos *talos, const struct talos_call *call)
{
	struct journey *journey = xcalloc(1, sizeof(*journey));
	struct err err;

	*journey = (struct journey){ .talos = talos, .call = *call, .first = talos->endpoint };
	journey->call.route.address = pool_str(&journey->pool, call->route.address);
	if (call->request) {
		journey->body =
			pool_alloc(&journey->pool, protobuf_c_message_get_packed_size(call->request) + 1);
		journey->body_len = protobuf_c_message_pack(call->request, journey->body);
	}
	if (talos->pollers.closing)
		finish(journey, &(struct grpc_reply){ GRPC_NO_STATUS, "cancelled", .cancelled = true });
	else if (str_empty(call->route.address))
		finish(journey, &(struct grpc_reply){ GRPC_NO_STATUS, "its address is not known" });
	else if (!call->route.maintenance && !talos_config(talos, &err))
		finish(journey, &(struct grpc_reply){ GRPC_NO_STATUS, err.text });
	else
		try_next(journey);
}
