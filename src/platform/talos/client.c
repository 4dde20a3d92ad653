/* Calls go through the talosconfig's endpoints in turn, and to the node itself if none of them answers. */
#include "base/units.h"
#include "platform/talos/talos.h"

/* Each peer has its own connections, so that one that has gone silent can be dropped alone. */
struct link {
	const char *authority;
	struct http *http;
};

struct request {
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
talos_disconnect(struct talos *talos)
{
	EACH (link, &talos->links)
		http_close((*link)->http);
	vec_fini(&talos->links);
}

static bool
is_direct(const struct request *request)
{
	return request->call.route.maintenance || request->tried == request->talos->config.endpoints.len;
}

static void
finish(struct request *request, const struct grpc_reply *reply)
{
	request->call.done(request->call.arg, reply);
	if (request->body_len)
		explicit_bzero(request->body, request->body_len);
	pool_fini(&request->pool);
	free(request);
}

static bool
on_message(void *arg, const uint8_t *bytes, size_t len)
{
	struct request *request = arg;

	request->received = true;
	return !request->call.message || request->call.message(request->call.arg, bytes, len);
}

static void try_next(struct request *request);

static void
skip_endpoint(struct request *request, const char *why)
{
	struct talos *talos = request->talos;
	size_t count = talos->config.endpoints.len, failed = (request->first + request->tried) % count;

	if (talos->endpoint == failed)
		talos->endpoint = (failed + 1) % count;
	request->error = str_or(request->error, pool_printf(&request->pool, "endpoint %s: %s",
	                                                    request->link->authority, why));
}

static void
on_reply(void *arg, const struct grpc_reply *reply)
{
	struct request *request = arg;
	const struct pollers *pollers = &request->talos->pollers;
	bool refused =
		reply->status == GRPC_PERMISSION_DENIED && strstr(reply->error, "no request forwarding");

	if (pollers->closing || (reply->status != GRPC_NO_STATUS && !refused)) {
		finish(request, reply);
		return;
	}

	/*
	 * An endpoint that answered other calls meanwhile is well: it is the node behind it that is silent.
	 */
	bool timed_out =
		uv_now(pollers->env->loop) + 100 >= request->began_ms + (uint64_t)request->call.timeout_ms;
	bool heard = http_heard_ms(request->link->http) >
	             request->began_ms + (uint64_t)request->call.timeout_ms / 4;

	if (timed_out && !heard)
		http_reset(request->link->http, reply->error);
	if (is_direct(request) || (timed_out && heard)) {
		struct grpc_reply last = *reply;

		last.error = is_direct(request) ? str_or(request->error, reply->error) : reply->error;
		finish(request, &last);
		return;
	}
	skip_endpoint(request, reply->error);
	if (request->received || (request->call.once && reply->sent && !refused)) {
		finish(request, reply);
		return;
	}
	request->tried++;
	try_next(request);
}

static void
try_next(struct request *request)
{
	struct talos *talos = request->talos;
	const struct talosconfig *config = &talos->config;
	const struct talos_route *route = &request->call.route;
	bool direct = is_direct(request);

	request->link = link_to(
		talos,
		direct ? talosconfig_authority(&request->pool, route->address)
		       : config->endpoints.at[(request->first + request->tried) % config->endpoints.len]);
	request->began_ms = uv_now(talos->pollers.env->loop);

	struct grpc_request grpc = {
		.authority = request->link->authority,
		.method = request->call.method,
		.tls = { config->ca_pem, config->certificate_pem, config->key_pem },
		/* Without this, the endpoint would carry the call out itself. */
		.metadata = direct ? NULL : pool_printf(&request->pool, "node: %s", route->address),
		.body = request->body,
		.body_len = request->body_len,
		.timeout_ms = request->call.timeout_ms,
		.once = request->call.once,
		.alone = request->call.alone,
		.message = on_message,
		.done = on_reply,
		.arg = request,
	};

	if (route->maintenance)
		grpc.tls = (struct http_tls){ .insecure = true, .public_key = route->fingerprint };
	grpc_start(request->link->http, &grpc);
}

void
talos_call(struct talos *talos, const struct talos_call *call)
{
	struct request *request = xcalloc(1, sizeof(*request));
	struct err err;

	*request = (struct request){ .talos = talos, .call = *call, .first = talos->endpoint };
	request->call.route.address = pool_str(&request->pool, call->route.address);
	if (call->request) {
		request->body =
			pool_alloc(&request->pool, protobuf_c_message_get_packed_size(call->request) + 1);
		request->body_len = protobuf_c_message_pack(call->request, request->body);
	}
	if (talos->pollers.closing)
		finish(request, &(struct grpc_reply){ GRPC_NO_STATUS, "cancelled", .cancelled = true });
	else if (str_empty(call->route.address))
		finish(request, &(struct grpc_reply){ GRPC_NO_STATUS, "its address is not known" });
	else if (!call->route.maintenance && !talos_config(talos, &err))
		finish(request, &(struct grpc_reply){ GRPC_NO_STATUS, err.text });
	else
		try_next(request);
}
