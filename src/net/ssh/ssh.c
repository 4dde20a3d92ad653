#include "net/ssh/ssh.h"

#include <inttypes.h>

#include "base/err.h"
#include "base/units.h"
#include "net/ssh/link.h"

enum {
	LOGIN_MS = SECONDS(30), /* an agent may be waiting for a touch */
	IDLE_MS = SECONDS(30),
	PAUSE_FIRST_MS = SECONDS(2),
	PAUSE_MOST_MS = SECONDS(60),
	SESSION_PAUSE_MS = 200, /* before a refused session is asked for again */
	LIMIT = 1 << 20,

	/* From ten logins in progress on, a jump host's sshd drops new ones by default (MaxStartups). */
	PROXIED_LOGINS_MOST = 8,
	PROXY_LOGIN_MS = SECONDS(3), /* A login that takes longer is waiting for the host behind. */
	TURN_PAUSE_MS = 20,
};

/* What outlives a host's connections. */
struct peer {
	const char *id;
	bool announced;
	/* Refused logins are spaced out, lest they get the operator banned. */
	uint64_t pause_ms, paused_until_ms;
	struct err denial;
};

struct ssh {
	uv_loop_t *loop;
	struct ssh_options options;
	struct pool pool;
	LIST(struct peer *) peers;
	VEC(struct ssh_link *) links;
	bool closing;
};

struct call {
	struct ssh_call base;
	struct ssh_link *link;
	char marker[48];
	int64_t timeout_ms;
	uint64_t deadline_ms; /* 0 until it is started */
	uint64_t start_ms;    /* when the transport is to get it; 0 while the transport has it */
	size_t limit;
	bool ended, flooded;
	struct err error;
	struct ssh_result result;
	void (*done)(void *arg, const struct ssh_result *result);
	void *arg;
};

/* Reports only leave notes here. `advance` acts on them from the timer, so nothing is re-entered. */
struct ssh_link {
	uv_timer_t timer;
	struct ssh *ssh;
	struct peer *peer;
	struct pool pool;
	struct ssh_host host;
	struct ssh_settings settings;
	struct ssh_lookup *lookup;
	const struct ssh_transport *transport;
	void *connection;
	const char *host_key; /* set once it is ready */
	VEC(struct call *) calls;
	uint64_t opened_ms;   /* when the login began */
	uint64_t deadline_ms; /* for the login, then for the next call */
	bool retired;         /* it takes no more calls */
	bool failed;
	enum ssh_failure failure;
	struct err error;
};

static void advance(uv_timer_t *timer);

static void
wake(struct ssh_link *link)
{
	uv_timer_start(&link->timer, advance, 0, 0);
}

void
ssh_link_ready(struct ssh_link *link, const char *host_key)
{
	const struct ssh_options *options = &link->ssh->options;

	link->host_key = pool_str(&link->pool, host_key);
	link->peer->pause_ms = 0;
	if (link->transport == &ssh_system && !link->peer->announced && !link->failed) {
		link->peer->announced = true;
		options->notice(options->arg, pool_printf(&link->pool, "%s: using the system's ssh, as %s",
		                                          str_or(link->host.name, link->host.address),
		                                          link->settings.needs_system));
	}
	wake(link);
}

void
ssh_link_failed(struct ssh_link *link, enum ssh_failure failure, const char *format, ...)
{
	va_list args;

	if (link->failed)
		return;
	va_start(args, format);
	str_vformat(link->error.text, sizeof(link->error.text), format, args);
	va_end(args);
	link->failed = true;
	link->failure = failure;
	wake(link);
}

bool
ssh_call_output(struct ssh_call *base, bool is_stderr, const char *bytes, size_t len)
{
	struct call *call = (struct call *)base;

	if (call->result.out.len + call->result.err.len + len > call->limit) {
		call->flooded = true;
		wake(call->link);
	}
	if (!call->flooded)
		buf_add(is_stderr ? &call->result.err : &call->result.out, bytes, len);
	return !call->flooded;
}

void
ssh_call_ended(struct ssh_call *base, const char *error)
{
	struct call *call = (struct call *)base;

	call->ended = true;
	err_format(&call->error, "%s", str_or(error, "the command ended without finishing"));
	wake(call->link);
}

/* A call that ran out of time while it asked for a session would take the connection with it. */
void
ssh_call_refused(struct ssh_call *base)
{
	struct call *call = (struct call *)base;
	uint64_t now_ms = uv_now(call->link->ssh->loop);

	base->sent = false;
	call->start_ms = now_ms + SESSION_PAUSE_MS;
	wake(call->link);
	if (now_ms + SECONDS(1) < call->deadline_ms)
		return;
	call->link->retired = true;
	ssh_call_ended(base, "its sshd refuses another session; raise MaxSessions there");
}

/* Drops everything up to the end of the marker's line. */
static bool
skip_marker(struct buf *buf, const char *marker)
{
	size_t len = strlen(marker);
	const char *at = memmem(buf_text(buf), buf->len, marker, len);

	if (!at || at[len] != '\n')
		return false;
	buf_drop(buf, (size_t)(at - buf->at) + len + 1);
	return true;
}

/* SSH's own exit status reads 0 when none arrived, so only the closing marker proves an end. */
static bool
unframe(struct call *call)
{
	struct buf *out = &call->result.out;
	size_t len = strlen(call->marker);
	char *at, *end;

	skip_marker(&call->result.err, call->marker);
	if (!skip_marker(out, call->marker) || !(at = memmem(out->at, out->len, call->marker, len)))
		return false;
	call->result.status = (int)strtol(at + len, &end, 10);
	out->len = (size_t)(at - out->at);
	*at = '\0';
	return end > at + len && *end == '\n';
}

static void
deliver(struct call *call)
{
	struct ssh_link *link = call->link;
	struct ssh_result *result = &call->result;

	if (!call->flooded && unframe(call)) {
		result->end = SSH_RAN;
		result->host_key = link->host_key;
	} else {
		bool impostor = link->failed && link->failure == SSH_WRONG_KEY;

		result->end = call->base.sent ? SSH_LOST : impostor ? SSH_IMPOSTOR : SSH_NOT_SENT;
		err_prepend(&call->error, "ssh %s", str_or(link->host.address, link->host.name));
		result->error = call->error.text;
	}
	call->done(call->arg, result);
	buf_fini(&call->base.input);
	buf_fini(&result->out);
	buf_fini(&result->err);
	free(call);
}

static void
free_if_done(struct ssh *ssh)
{
	if (!ssh->closing || ssh->links.len)
		return;
	vec_fini(&ssh->links);
	pool_fini(&ssh->pool);
	free(ssh);
}

static void
on_closed(uv_handle_t *timer)
{
	struct ssh_link *link = timer->data;
	struct ssh *ssh = link->ssh;

	vec_forget(&ssh->links, link);
	vec_fini(&link->calls);
	pool_fini(&link->settings.pool);
	pool_fini(&link->pool);
	free(link);
	free_if_done(ssh);
}

/* Logins through a proxy take turns, in the order in which they were asked for. */
static bool
has_turn(const struct ssh_link *link, uint64_t now_ms)
{
	size_t ahead = 0;
	bool earlier = true;

	if (!link->settings.proxied)
		return true;
	EACH (each, &link->ssh->links) {
		const struct ssh_link *other = *each;

		earlier &= other != link;
		if (other->lookup || !other->settings.proxied || other->host_key || other->failed)
			continue;
		ahead += other->connection ? now_ms < other->opened_ms + PROXY_LOGIN_MS : earlier;
		if (ahead == PROXIED_LOGINS_MOST)
			return false;
	}
	return true;
}

static void
connect_link(struct ssh_link *link)
{
	link->opened_ms = uv_now(link->ssh->loop);
	link->deadline_ms = link->opened_ms + LOGIN_MS;
	link->transport = link->settings.needs_system ? &ssh_system : &ssh_library;
	link->connection = link->transport->open(link->ssh->loop, link, &link->settings);
}

static void
handle_failure(struct ssh_link *link)
{
	struct peer *peer = link->peer;

	if (link->connection)
		link->transport->close(link->connection);
	link->connection = NULL;
	if (link->failure == SSH_UNSUITABLE && !link->ssh->closing) {
		link->failed = false;
		link->settings.needs_system = pool_str(&link->pool, link->error.text);
		connect_link(link);
		return;
	}
	if (link->failure == SSH_DENIED) {
		peer->denial = link->error;
		peer->pause_ms = MIN(MAX(peer->pause_ms * 2, PAUSE_FIRST_MS), PAUSE_MOST_MS);
		peer->paused_until_ms = uv_now(link->ssh->loop) + peer->pause_ms;
	}
	EACH (call, &link->calls) {
		if (!(*call)->ended)
			(*call)->error = link->error;
	}
	while (link->calls.len) {
		struct call *call = link->calls.at[0];

		vec_remove(&link->calls, 0);
		deliver(call);
	}
	uv_close((uv_handle_t *)&link->timer, on_closed);
}

static void
advance_call(struct ssh_link *link, struct call *call, uint64_t now_ms)
{
	if (!call->deadline_ms) {
		call->deadline_ms = now_ms + (uint64_t)call->timeout_ms;
		call->start_ms = now_ms;
	}
	if (call->start_ms && call->start_ms <= now_ms && !call->ended && now_ms < call->deadline_ms) {
		call->start_ms = 0;
		link->transport->start(link->connection, &call->base);
	}
	if (!call->flooded && (call->ended || now_ms < call->deadline_ms))
		return;

	bool stuck =
		!call->ended && !call->start_ms && !link->transport->abandon(link->connection, &call->base);

	if (call->flooded)
		err_format(&call->error, "more than %s of output", units_bytes((int64_t)call->limit).text);
	else
		err_format(&call->error, "no answer in %s", units_duration(call->timeout_ms).text);
	call->ended = link->retired = true;
	if (stuck)
		ssh_link_failed(link, SSH_BROKEN, "%s", call->error.text);
}

static void
advance(uv_timer_t *timer)
{
	struct ssh_link *link = timer->data;
	uint64_t now_ms = uv_now(timer->loop), next_ms = UINT64_MAX;

	if (link->lookup)
		return;
	if (link->failed) {
		handle_failure(link);
		if (!link->connection)
			return;
	}
	if (!link->connection) {
		if (has_turn(link, now_ms))
			connect_link(link);
		uv_timer_start(timer, advance, link->connection ? 0 : TURN_PAUSE_MS, 0);
		return;
	}
	/* By index, since a callback may add a call. */
	for (size_t i = 0; link->host_key && !link->failed && i < link->calls.len;) {
		struct call *call = link->calls.at[i];

		link->deadline_ms = now_ms + IDLE_MS;
		advance_call(link, call, now_ms);
		if (call->ended) {
			vec_remove(&link->calls, i);
			deliver(call);
		} else {
			next_ms = MIN(next_ms, call->start_ms ? call->start_ms : call->deadline_ms);
			i++;
		}
	}
	if (next_ms == UINT64_MAX)
		next_ms = link->retired && !link->calls.len ? now_ms : link->deadline_ms;
	if (now_ms >= next_ms)
		ssh_link_failed(link, SSH_BROKEN, "no login in %s", units_duration(LOGIN_MS).text);
	uv_timer_start(timer, advance, link->failed ? 0 : next_ms - now_ms, 0);
}

static void
on_settings(void *arg, const char *error)
{
	struct ssh_link *link = arg;
	struct ssh_settings *settings = &link->settings;

	link->lookup = NULL;
	if (error)
		ssh_link_failed(link, SSH_BROKEN, "%s", error);
	else if (names_has(&settings->known.revoked, settings->pin))
		ssh_link_failed(link, SSH_WRONG_KEY, "the pinned host key %s is revoked",
		                host_key_fingerprint(&link->pool, settings->pin));
	wake(link);
}

static struct peer *
peer_for(struct ssh *ssh, const char *id)
{
	EACH (peer, &ssh->peers) {
		if (str_eq((*peer)->id, id))
			return *peer;
	}

	struct peer *peer = pool_alloc(&ssh->pool, sizeof(*peer));

	peer->id = pool_str(&ssh->pool, id);
	*list_add(&ssh->pool, &ssh->peers) = peer;
	return peer;
}

static struct ssh_link *
link_new(struct ssh *ssh, struct peer *peer, const struct ssh_host *host)
{
	struct ssh_link *link = xcalloc(1, sizeof(*link));

	link->ssh = ssh;
	link->peer = peer;
	link->host = (struct ssh_host){
		.name = pool_str(&link->pool, host->name),
		.address = pool_str(&link->pool, host->address),
		.address_wins = host->address_wins,
		.pin = host->pin ? host_key_parse(&link->pool, host->pin) : NULL,
	};
	uv_timer_init(ssh->loop, &link->timer);
	link->timer.data = link;
	*vec_add(&ssh->links) = link;
	if (host->pin && !link->host.pin)
		ssh_link_failed(link, SSH_BROKEN,
		                "the pinned host key is not of the form \"ssh-ed25519 AAAA...\"");
	else if (uv_now(ssh->loop) < peer->paused_until_ms)
		ssh_link_failed(link, SSH_BROKEN, "%s", peer->denial.text);
	else
		link->lookup = ssh_settings_find(ssh->loop, &ssh->options, &link->host, &link->settings,
		                                 on_settings, link);
	return link;
}

static bool
link_serves(const struct ssh_link *link, const struct ssh_host *host)
{
	struct pool pool = { 0 };
	bool serves = str_eq(str_or(link->host.address, ""), str_or(host->address, "")) &&
	              (!host->pin ||
	               str_eq(host_key_parse(&pool, host->pin), str_or(link->host_key, link->host.pin)));

	pool_fini(&pool);
	return serves;
}

static struct ssh_link *
link_for(struct ssh *ssh, const struct ssh_host *host)
{
	struct peer *peer = peer_for(ssh, host->id);

	EACH (each, &ssh->links) {
		struct ssh_link *link = *each;

		if (link->peer != peer || link->retired || link->failed)
			continue;
		if (link_serves(link, host))
			return link;
		link->retired = true;
		wake(link);
	}
	return link_new(ssh, peer, host);
}

void
ssh_run(struct ssh *ssh, const struct ssh_request *request)
{
	struct call *call = xcalloc(1, sizeof(*call));

	call->link = link_for(ssh, &request->host);
	call->timeout_ms = request->timeout_ms;
	call->limit = request->limit ? request->limit : LIMIT;
	call->done = request->done;
	call->arg = request->arg;
	str_set(call->marker, "pitwall-%" PRIx64 "-marker", uv_hrtime());
	/* One compound command: a shell runs none of it until all has arrived. */
	buf_printf(&call->base.input,
	           "{ echo %s; echo %s >&2; (\n%s\n) </dev/null; echo \"%s $?\"; exit 0; }\n", call->marker,
	           call->marker, request->script, call->marker);
	*vec_add(&call->link->calls) = call;
	wake(call->link);
}

struct ssh *
ssh_new(uv_loop_t *loop, const struct ssh_options *options)
{
	struct ssh *ssh = xcalloc(1, sizeof(*ssh));

	ssh->loop = loop;
	ssh->options = *options;
	return ssh;
}

void
ssh_close(struct ssh *ssh)
{
	ssh->closing = true;
	EACH (link, &ssh->links) {
		ssh_link_failed(*link, SSH_BROKEN, "cancelled");
		if ((*link)->lookup)
			ssh_settings_cancel((*link)->lookup);
	}
	free_if_done(ssh);
}
