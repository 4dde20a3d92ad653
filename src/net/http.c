#include "net/http.h"

#include <ctype.h>
#include <signal.h>

#include "base/units.h"
#include "net/http_route.h"

enum {
	BODY_MOST = 64 << 20,
	HEADERS_MOST = 256 << 10,
	CONNECT_TIMEOUT_MS = 10000,
	KEEPALIVE_S = 10,
};

struct http_call {
	struct http *http;
	CURL *easy;
	struct http_lists lists;
	struct pool pool;
	struct http_request request; /* its scalars and callbacks only */
	const char *thumbprint;
	struct http_reply reply;
	size_t header_bytes;
	uint64_t began_ms;
	bool added, ended;
	char detail[CURL_ERROR_SIZE];
};

struct socket {
	uv_poll_t poll;
	struct http *http;
	curl_socket_t fd;
};

/* libcurl forbids adding or removing a handle inside its callbacks, so `settle` does both, later. */
struct http {
	uv_loop_t *loop;
	CURLM *multi; /* NULL until needed */
	uv_timer_t timer;
	uv_idle_t settle;
	VEC(struct http_call *) calls;
	VEC(struct socket *) sockets;
	uint64_t heard_ms;
	int64_t took_ms;
	bool tunnelled; /* A connection has gone through a proxy's CONNECT. */
	bool buffered;  /* libcurl may hold input that polling does not show. */
	bool due, resetting, closing;
	int handles;
};

static void on_settle(uv_idle_t *idle);

/* The first cause wins. NULL is success. */
static void
call_end(struct http_call *call, const char *error)
{
	if (call->ended)
		return;
	call->ended = true;
	call->reply.error = pool_str(&call->pool, error);
	uv_idle_start(&call->http->settle, on_settle);
}

static const char *
describe(struct http_call *call, CURLcode code)
{
	long number = 0;

	curl_easy_getinfo(call->easy, CURLINFO_OS_ERRNO, &number);
	if (code == CURLE_COULDNT_CONNECT && number) {
		char *text = pool_str(&call->pool, strerror((int)number));

		text[0] = (char)tolower((unsigned char)text[0]);
		return text;
	}
	if (code == CURLE_OPERATION_TIMEDOUT && call->reply.sent && call->request.timeout_ms)
		return pool_printf(&call->pool, "no answer in %s",
		                   units_duration(call->request.timeout_ms).text);
	return code ? str_or(call->detail, curl_easy_strerror(code)) : NULL;
}

static void
act(struct http *http, curl_socket_t fd, int events)
{
	int count;

	curl_multi_socket_action(http->multi, fd, events, &count);
	for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
		struct http_call *call;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
		call->reply.untrusted |= message->data.result == CURLE_PEER_FAILED_VERIFICATION;
		call_end(call, describe(call, message->data.result));
	}
}

static void
on_poll(uv_poll_t *poll, int status, int events)
{
	struct socket *socket = poll->data;
	int ready =
		(events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);

	/* With IN as well, libcurl reads what arrived before the error, and learns the error's cause. */
	act(socket->http, socket->fd, status < 0 ? CURL_CSELECT_ERR | CURL_CSELECT_IN : ready);
}

static void
on_socket_closed(uv_handle_t *handle)
{
	free(handle->data);
}

static void
socket_forget(struct http *http, const struct socket *socket)
{
	for (size_t i = http->sockets.len; i--;) {
		if (!socket || http->sockets.at[i] == socket) {
			uv_close((uv_handle_t *)&http->sockets.at[i]->poll, on_socket_closed);
			vec_remove(&http->sockets, i);
		}
	}
}

static int
on_socket(CURL *easy, curl_socket_t fd, int what, void *arg, void *assigned)
{
	struct http *http = arg;
	struct socket *socket = assigned;

	if (what == CURL_POLL_REMOVE) {
		if (socket)
			socket_forget(http, socket);
		return 0;
	}
	if (!socket) {
		socket = xcalloc(1, sizeof(*socket));
		*socket = (struct socket){ .poll.data = socket, .http = http, .fd = fd };
		if (uv_poll_init_socket(http->loop, &socket->poll, fd) < 0) {
			free(socket);
			return -1;
		}
		*vec_add(&http->sockets) = socket;
		curl_multi_assign(http->multi, fd, socket);
	}
	uv_poll_start(&socket->poll,
	              (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
	              on_poll);
	return 0;
}

static void
on_timer(uv_timer_t *timer)
{
	struct http *http = timer->data;

	http->due = true;
	uv_idle_start(&http->settle, on_settle);
}

/* "At once" waits for the loop's next turn: a zero timer could rerun without end under a long download. */
static int
on_timeout_changed(CURLM *multi, long timeout_ms, void *arg)
{
	struct http *http = arg;

	uv_timer_stop(&http->timer);
	/* The loop's clock is coarser than libcurl's, which does not ask again if woken too soon. */
	if (timeout_ms > 0) {
		uv_update_time(http->loop);
		uv_timer_start(&http->timer, on_timer, (uint64_t)timeout_ms + 2, 0);
	} else if (timeout_ms == 0) {
		on_timer(&http->timer);
	}
	return 0;
}

static void
call_add(struct http_call *call)
{
	struct http *http = call->http;

	if (!http->multi) {
		http->multi = curl_multi_init();
		curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
		curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
		curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, on_timeout_changed);
		curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
	}

	CURLMcode code = curl_multi_add_handle(http->multi, call->easy);

	call->added = code == CURLM_OK;
	if (!call->added)
		call_end(call, curl_multi_strerror(code));
}

static void
call_deliver(struct http_call *call)
{
	if (call->added)
		curl_multi_remove_handle(call->http->multi, call->easy);
	curl_easy_cleanup(call->easy);
	if (call->reply.sent)
		call->http->took_ms = (int64_t)(uv_now(call->http->loop) - call->began_ms);
	call->request.done(call->request.arg, &call->reply);
	curl_slist_free_all(call->lists.headers);
	curl_slist_free_all(call->lists.connect_to);
	buf_fini(&call->reply.body);
	pool_fini(&call->pool);
	free(call);
}

static void
on_closed(uv_handle_t *handle)
{
	struct http *http = handle->data;

	if (--http->handles)
		return;
	vec_fini(&http->calls);
	vec_fini(&http->sockets);
	free(http);
	curl_global_cleanup();
}

static void
read_buffered(struct http *http)
{
	http->buffered = false;
	for (size_t i = 0; i < http->sockets.len; i++)
		act(http, http->sockets.at[i]->fd, CURL_CSELECT_IN);
}

static void
on_settle(uv_idle_t *idle)
{
	struct http *http = idle->data;
	bool due = http->due;

	uv_idle_stop(idle);
	http->due = false;
	if (http->buffered)
		read_buffered(http);
	if (due && http->multi)
		act(http, CURL_SOCKET_TIMEOUT, 0);
	/* A callback may end any other call, so the search starts over after each. */
	for (size_t i = 0; i < http->calls.len;) {
		struct http_call *call = http->calls.at[i++];

		if (call->ended) {
			vec_remove(&http->calls, i - 1);
			call_deliver(call);
			i = 0;
		}
	}
	if (http->resetting && http->multi) {
		curl_multi_cleanup(http->multi);
		http->multi = NULL;
		socket_forget(http, NULL);
		uv_timer_stop(&http->timer);
	}
	http->resetting = false;
	if (http->closing) {
		uv_close((uv_handle_t *)&http->timer, on_closed);
		uv_close((uv_handle_t *)&http->settle, on_closed);
		return;
	}
	EACH (call, &http->calls) {
		if (!(*call)->added)
			call_add(*call);
	}
}

/* Runs between connecting and sending, and again if libcurl retries on finding the connection dead. */
static int
on_connected(void *arg, char *peer_ip, char *local_ip, int peer_port, int local_port)
{
	struct http_call *call = arg;
	long connect_status = 0;

	curl_easy_getinfo(call->easy, CURLINFO_HTTP_CONNECTCODE, &connect_status);
	call->http->tunnelled |= connect_status != 0;
	if (call->request.once && call->reply.sent)
		call_end(call, "the connection was lost before the reply");
	if (call->thumbprint && !http_peer_matches(call->easy, call->thumbprint)) {
		call->reply.untrusted = true;
		call->reply.thumbprint = http_peer_thumbprint(call->easy, &call->pool);
		call_end(call, "the server's certificate does not match its thumbprint");
	}
	if (call->request.tls.insecure)
		call->reply.public_key = http_peer_key(call->easy, &call->pool);
	call->reply.sent |= !call->ended;
	return call->ended ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

/*
 * One TLS record of an HTTPS proxy can hold several of the server's. libcurl 7.88 stops after the first that
 * has data, and waits for a socket that is already empty. So tunnels are read until nothing more comes.
 */
static void
note_input(struct http *http)
{
	http->heard_ms = uv_now(http->loop);
	http->buffered = http->tunnelled;
	if (http->buffered)
		uv_idle_start(&http->settle, on_settle);
}

static size_t
on_header(char *bytes, size_t one, size_t len, void *arg)
{
	struct http_call *call = arg;

	note_input(call->http);
	call->header_bytes += len;
	if (call->header_bytes > HEADERS_MOST)
		call_end(call, "the reply's headers are too large");
	if (call->ended)
		return len;

	char *value = str_trim(pool_strn(&call->pool, bytes, len)), *name = strsep(&value, ":");

	if (value) {
		*list_add(&call->pool, &call->reply.headers) =
			(struct pair){ str_lower(name), str_trim(value) };
	} else if (!*name && call->reply.status < 200) {
		curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &call->reply.status);
		if (call->reply.status / 100 == 2 && call->request.opened)
			call->request.opened(call->request.arg);
	}
	return len;
}

/* Never fails, which could cost other calls their shared connection: an ended call is removed instead. */
static size_t
on_body(char *bytes, size_t one, size_t len, void *arg)
{
	struct http_call *call = arg;

	note_input(call->http);
	if (call->ended)
		return len;
	if (call->request.chunk && call->reply.status / 100 == 2) {
		if (!call->request.chunk(call->request.arg, bytes, len))
			call_end(call, "the reply could not be read");
	} else if (call->reply.body.len + len > BODY_MOST) {
		call_end(call, "the reply is too large");
	} else {
		buf_add(&call->reply.body, bytes, len);
	}
	return len;
}

static void
set_message(struct http_call *call, const struct http_request *request)
{
	const char *method = str_or(request->method, "GET");

	if (request->body || str_starts(method, "P")) {
		curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_len);
		curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->body ? request->body : "");
		call->lists.headers = curl_slist_append(call->lists.headers, "Expect:");
	}
	curl_easy_setopt(call->easy, CURLOPT_NOBODY, (long)str_eq(method, "HEAD"));
	curl_easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, method);
	EACH (header, &request->headers) {
		if (strpbrk(*header, "\r\n"))
			call_end(call, "a header holds a line break");
		call->lists.headers = curl_slist_append(call->lists.headers, *header);
	}
	curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->lists.headers);
	curl_easy_setopt(call->easy, CURLOPT_USERAGENT, "pitwall");
}

struct http_call *
http_start(struct http *http, const struct http_request *request)
{
	struct http_call *call = xcalloc(1, sizeof(*call));
	CURL *easy = curl_easy_init();

	*call = (struct http_call){
		.http = http, .easy = easy, .request = *request, .began_ms = uv_now(http->loop)
	};
	call->thumbprint = pool_str(&call->pool, request->tls.thumbprint);
	*vec_add(&http->calls) = call;
	uv_idle_start(&http->settle, on_settle);

	const char *error = easy ? http_route(easy, request, &call->lists) : "libcurl could not start";

	if (http->closing)
		http_cancel(call);
	if (error)
		call_end(call, error);
	set_message(call, request);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->detail);
	curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
	curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	/* Names resolve on a thread. Without this, ending a call would wait for it, and stall the loop. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
	return call;
}

void
http_cancel(struct http_call *call)
{
	call->reply.cancelled |= !call->ended;
	call_end(call, "cancelled");
}

void
http_reset(struct http *http, const char *why)
{
	EACH (call, &http->calls)
		call_end(*call, why);
	http->resetting = true;
	uv_idle_start(&http->settle, on_settle);
}

uint64_t
http_heard_ms(const struct http *http)
{
	return http->heard_ms;
}

int64_t
http_took_ms(const struct http *http)
{
	return http->took_ms;
}

struct http *
http_new(uv_loop_t *loop)
{
	struct http *http = xcalloc(1, sizeof(*http));

	*http = (struct http){ .loop = loop, .timer.data = http, .settle.data = http, .handles = 2 };
	signal(SIGPIPE, SIG_IGN);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	uv_timer_init(loop, &http->timer);
	uv_idle_init(loop, &http->settle);
	return http;
}

void
http_close(struct http *http)
{
	EACH (call, &http->calls)
		http_cancel(*call);
	http->closing = true;
	http_reset(http, "cancelled");
}
