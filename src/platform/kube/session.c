/*
 * A watch that says nothing may be quiet or dead. A probe on the same connection tells which, and reads the
 * cluster's UID each time. While the server in use fails its probes, every other is probed too.
 */
#include "base/units.h"
#include "platform/kube/kube.h"

enum {
	PROBE_EVERY_MS = 1950,
	PROBE_TIMEOUT_MS = 10000,
	RETRY_MS = 1000,
	HEAD_START_MS = 2000, /* of the kubeconfig's server, at the start */
	/*
	 * With a probe unanswered for UNANSWERED_MS, this much silence fails the feeds, and then the
	 * connection.
	 */
	UNANSWERED_MS = 1500,
	SILENCE_MS = 3600,
	GIVE_UP_MS = 7000,
};

static void PRINTF(4, 5)
	set_trouble(struct kube *kube, enum feed_state state, int64_t at_ms, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	str_vformat(kube->trouble, sizeof(kube->trouble), format, args);
	va_end(args);
	kube->trouble_state = state;
	kube->trouble_ms = at_ms;
}

/* What was missed meanwhile is unknown, and another server may lag, so every reader starts afresh. */
static void
drop(struct server *server)
{
	struct kube *kube = server->kube;

	server_disconnect(server);
	server->due_ms = kube_now(kube) + RETRY_MS;
	if (server != kube->server || !kube->connected)
		return;
	kube->connected = false;
	EACH (reader, &kube->readers) {
		call_abandon(&(*reader)->call);
		(*reader)->due_ms = 0;
		if ((*reader)->type->reset)
			(*reader)->type->reset(*reader);
	}
}

/* The kubeconfig's server may lead to a cluster built anew, so what was remembered binds only the others. */
static const char *
expected_uid(const struct server *server)
{
	const struct kube *kube = server->kube;
	bool named = server == kube->servers.at[0];

	return str_or(kube->pinned_uid, str_or(kube->seen_uid, named ? "" : kube->remembered_uid));
}

static void
adopt(struct server *server)
{
	struct kube *kube = server->kube;
	struct server *before = kube->server;

	if (server != before) {
		struct err notice;

		err_format(&notice, "API server %s is lost: now using %s, of the same cluster", before->url,
		           server->url);
		drop(before);
		kube->server = server;
		kube->env->notice(kube->env->engine, notice.text);
	}
	EACH (other, &kube->servers) {
		if (*other != server)
			server_disconnect(*other);
	}
	if (*server->uid)
		str_set(kube->seen_uid, "%s", server->uid);
	kube->connected = kube->ever_connected = true;
	*kube->trouble = '\0';
	servers_remember(kube);
	EACH (reader, &kube->readers) {
		if ((*reader)->type->proven)
			(*reader)->type->proven(*reader, server->began_ms);
	}
}

static void
conclude(struct server *server)
{
	struct kube *kube = server->kube;
	const char *expected = expected_uid(server);
	bool in_use = server == kube->server;
	/* Without the right to read the UID, the rest may still be read, unless there is one to compare. */
	bool unnamed = server->status == 403 && in_use && (kube->connected || !*expected);

	server->tried = true;
	kube_wake(kube);
	if (unnamed || (*server->uid && (!*expected || str_eq(server->uid, expected)))) {
		adopt(server);
		return;
	}
	if (in_use && server->status == 401 && credentials_rejected(kube->credentials) && kube_usable(kube)) {
		server->due_ms = 0;
		return;
	}
	if (in_use && *server->uid)
		set_trouble(kube, FEED_IMPOSTOR, server->began_ms,
		            "%s is another cluster: its UID is %s, not %s", server->url, server->uid,
		            expected);
	else if (in_use && server->status >= 500 && *server->failing)
		set_trouble(kube, FEED_FAILED, server->began_ms, "%s is not ready: %s", server->url,
		            server->failing);
	else if (in_use)
		set_trouble(kube, FEED_FAILED, server->began_ms, "%s: %s", server->url, server->error);
	/* A server that only refuses us for now still has our watches. */
	if (!in_use || !kube->connected || *server->uid || !server->status)
		drop(server);
}

static void
part_done(struct server *server)
{
	if (!--server->pending)
		conclude(server);
}

static void
on_identity(void *arg, const struct http_reply *reply, json_t *json)
{
	struct server *server = arg;

	server->status = reply->error ? 0 : reply->status;
	str_set(server->uid, "%s", call_ok(reply) ? str_or(call_text(json, "metadata", "uid"), "") : "");
	str_set(server->error, "%s",
	        call_ok(reply) ? "not a Kubernetes API server" : call_cause(reply, json).text);
	part_done(server);
}

/* A failing check reads "[-]etcd failed: reason withheld". */
static void
on_readiness(void *arg, const struct http_reply *reply, json_t *json)
{
	struct server *server = arg;

	server->ready = call_ok(reply);
	*server->failing = '\0';
	for (const char *at = buf_text(&reply->body); (at = strstr(at, "[-]"));) {
		at += strlen("[-]");
		str_append(server->failing, "%s%.*s", *server->failing ? ", " : "", (int)strcspn(at, " \n\\"),
		           at);
	}
	if (!server->ready && !*server->failing)
		str_set(server->failing, "/readyz: %s", call_cause(reply, json).text);
	part_done(server);
}

static void
on_version(void *arg, const struct http_reply *reply, json_t *json)
{
	struct server *server = arg;

	str_set(server->version, "%s", str_or(call_text(json, "gitVersion", NULL), ""));
	part_done(server);
}

static void
probe(struct server *server)
{
	static const struct call_request parts[PROBE_PARTS] = {
		[PROBE_IDENTITY] = { .path = "/api/v1/namespaces/kube-system", .done = on_identity },
		[PROBE_READINESS] = { .path = "/readyz", .done = on_readiness },
		[PROBE_VERSION] = { .path = "/version", .done = on_version },
	};
	struct kube *kube = server->kube;

	if (!server->http)
		server->http = http_new(kube->env->loop);
	server->began_ms = kube_now(kube);
	server->due_ms = server->began_ms + PROBE_EVERY_MS;
	server->asked_tick = uv_now(kube->env->loop);
	server->pending = *server->version ? PROBE_VERSION : PROBE_PARTS;
	for (int i = 0; i < server->pending; i++) {
		struct call_request request = parts[i];

		request.timeout_ms = PROBE_TIMEOUT_MS;
		request.arg = server;
		call_start(server, &server->calls[i], &request);
	}
}

/* A server that is busy sending us a list is late with the probe, but not silent. */
static void
check_silence(struct server *server)
{
	struct kube *kube = server->kube;
	uint64_t now = uv_now(kube->env->loop), heard = http_heard_ms(server->http);
	uint64_t waited = now - server->asked_tick, silence = heard ? now - heard : waited;

	if (waited < UNANSWERED_MS || silence < SILENCE_MS)
		return;
	if (server == kube->server && !server->calls[PROBE_READINESS] && !server->ready)
		set_trouble(kube, FEED_FAILED, kube_now(kube), "%s is not ready: %s", server->url,
		            server->failing);
	else if (server == kube->server)
		set_trouble(kube, FEED_FAILED, kube_now(kube), "%s does not answer", server->url);
	if (waited >= SILENCE_MS && silence >= GIVE_UP_MS) {
		server->tried = true;
		drop(server);
		server->due_ms = 0;
	}
}

/* At the start, a dead server is no news until the others have had their turn. */
static bool
still_looking(const struct kube *kube)
{
	if (kube->ever_connected || !kube->credentials->usable ||
	    kube_now(kube) - kube->started_ms >= SILENCE_MS)
		return false;
	EACH (server, &kube->servers) {
		if (!(*server)->tried && !(*server)->retired)
			return true;
	}
	return false;
}

static void
probe_what_is_due(struct kube *kube)
{
	int64_t now_ms = kube_now(kube);

	if (kube->certificates != kube->credentials->certificates) {
		kube->certificates = kube->credentials->certificates;
		drop(kube->server);
		kube->server->due_ms = 0;
	}
	if (!kube->started_ms)
		kube->started_ms = now_ms;

	bool seeking =
		*kube->trouble || (!kube->ever_connected && now_ms - kube->started_ms >= HEAD_START_MS);

	EACH (each, &kube->servers) {
		struct server *server = *each;

		if (server->pending)
			check_silence(server);
		else if (now_ms >= server->due_ms &&
		         (server == kube->server || (seeking && !server->retired)))
			probe(server);
	}
}

void
session_tick(struct kube *kube)
{
	if (credentials_refresh(kube->credentials))
		probe_what_is_due(kube);
	else if (*kube->credentials->error.text)
		set_trouble(kube, FEED_FAILED, kube_now(kube), "%s", kube->credentials->error.text);
	if (!*kube->trouble || still_looking(kube))
		return;
	EACH (reader, &kube->readers)
		store_fail(kube->env->store, (*reader)->feed, kube->trouble_state, kube->trouble_ms,
		           kube->trouble);
}

void
session_probe(struct kube *kube, int64_t within_ms)
{
	int64_t due_ms = kube_now(kube) + within_ms;

	kube->server->due_ms = MIN(kube->server->due_ms, due_ms);
	kube_wake(kube);
}

static void
api_subscribe(struct kube_reader *reader, const struct subscription *subscription)
{
	struct kube *kube = reader->kube;
	const char *pinned = str_or(pairs_get(&subscription->values, "cluster-uid"), "");

	str_set(kube->pinned_uid, "%s", pinned);
	if (kube->connected && *pinned && !str_eq(pinned, kube->seen_uid)) {
		drop(kube->server);
		session_probe(kube, 0);
	}
	if (!feed_one(reader->feed))
		session_probe(kube, 0);
	servers_learn(kube, &subscription->values);
}

static void
api_proven(struct kube_reader *reader, int64_t at_ms)
{
	struct kube *kube = reader->kube;
	const struct server *server = kube->server;

	if (!*server->uid) {
		reader_fail(reader, at_ms, server->error);
		return;
	}

	struct api *api = fact_new(struct api);
	struct pool *pool = &api->fact.pool;

	api->ready = server->ready;
	api->failing = pool_str(pool, str_or(server->failing, NULL));
	api->cluster_uid = pool_str(pool, server->uid);
	api->version = pool_str(pool, str_or(server->version, NULL));
	api->server = pool_str(pool, server->url);
	api->home = pool_str(pool, kube->servers.at[0]->url);
	api->failed_over = server != kube->servers.at[0];
	api->latency_ms = kube_now(kube) - at_ms;
	/* Jitter in the latency is not worth a run of every gate. */
	api->fact.digest =
		str_hash(str_hash(str_hash(str_hash(0, server->failing), server->uid), server->version),
	                 server->url) +
		(uint64_t)api->latency_ms / 50;
	reader_put_take(reader, &api->fact);
	store_seen(kube->env->store, reader->feed, at_ms);
}

const struct kube_reader_type api_reader = { .size = sizeof(struct kube_reader),
	                                     .subscription = api_subscribe,
	                                     .start = buffering_try,
	                                     .proven = api_proven,
	                                     .reset = buffering_forget };
