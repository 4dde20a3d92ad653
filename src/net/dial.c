#include "net/dial.h"

#include <fcntl.h>
#include <netinet/tcp.h>

#include "base/str.h"

struct dial {
	uv_getaddrinfo_t resolver;
	uv_timer_t timer;
	uv_tcp_t tcp;
	uv_connect_t connect;
	struct addrinfo *addresses, *next;
	uint64_t timeout_ms;
	bool resolving, connecting;
	int result;
	void (*done)(void *arg, int fd); /* NULL once cancelled */
	void *arg;
};

static const struct {
	int level, name, value;
} socket_options[] = {
	{ IPPROTO_TCP, TCP_NODELAY, 1 },         { SOL_SOCKET, SO_KEEPALIVE, 1 },
	{ IPPROTO_TCP, TCP_KEEPIDLE, 2 },        { IPPROTO_TCP, TCP_KEEPINTVL, 1 },
	{ IPPROTO_TCP, TCP_USER_TIMEOUT, 4000 },
};

static void try_next(struct dial *dial);

static void
on_finished(uv_handle_t *timer)
{
	struct dial *dial = timer->data;

	uv_freeaddrinfo(dial->addresses);
	free(dial);
}

static void
on_tcp_closed(uv_handle_t *tcp)
{
	try_next(tcp->data);
}

static void
end_attempt(struct dial *dial, int result)
{
	if (!dial->connecting)
		return;
	dial->connecting = false;
	uv_timer_stop(&dial->timer);
	dial->result = result;
	uv_close((uv_handle_t *)&dial->tcp, on_tcp_closed);
}

/* Takes the socket from the handle, which would close it. */
static int
take_socket(const struct dial *dial)
{
	uv_os_fd_t own = -1;

	uv_fileno((const uv_handle_t *)&dial->tcp, &own);

	int fd = fcntl(own, F_DUPFD_CLOEXEC, 3);

	if (fd < 0)
		return uv_translate_sys_error(errno);
	for (size_t i = 0; i < COUNT(socket_options); i++)
		setsockopt(fd, socket_options[i].level, socket_options[i].name, &socket_options[i].value,
		           sizeof(int));
	return fd;
}

static void
report(struct dial *dial, int result)
{
	void (*done)(void *arg, int fd) = dial->done;

	dial->done = NULL;
	if (done)
		done(dial->arg, result);
}

static void
on_connected(uv_connect_t *connect, int status)
{
	struct dial *dial = connect->data;

	if (status == 0 && dial->connecting)
		report(dial, take_socket(dial));
	end_attempt(dial, status);
}

static void
on_timeout(uv_timer_t *timer)
{
	end_attempt(timer->data, UV_ETIMEDOUT);
}

static void
try_next(struct dial *dial)
{
	const struct addrinfo *address = dial->next;

	if (!address || !dial->done) {
		report(dial, dial->result);
		uv_close((uv_handle_t *)&dial->timer, on_finished);
		return;
	}
	dial->next = address->ai_next;
	dial->connecting = true;
	uv_tcp_init(dial->timer.loop, &dial->tcp);
	uv_timer_start(&dial->timer, on_timeout, dial->timeout_ms, 0);

	int code = uv_tcp_connect(&dial->connect, &dial->tcp, address->ai_addr, on_connected);

	if (code)
		end_attempt(dial, code);
}

static void
on_resolved(uv_getaddrinfo_t *resolver, int status, struct addrinfo *addresses)
{
	struct dial *dial = resolver->data;

	dial->resolving = false;
	dial->addresses = dial->next = addresses;
	dial->result = status;
	try_next(dial);
}

static void
on_known(uv_timer_t *timer)
{
	try_next(timer->data);
}

struct dial *
dial_start(uv_loop_t *loop, const char *host, int port, uint64_t timeout_ms, void (*done)(void *arg, int fd),
           void *arg)
{
	struct dial *dial = xcalloc(1, sizeof(*dial));
	char service[16];

	*dial = (struct dial){ .timeout_ms = timeout_ms, .done = done, .arg = arg };
	uv_timer_init(loop, &dial->timer);
	dial->resolver.data = dial->timer.data = dial->tcp.data = dial->connect.data = dial;
	str_set(service, "%d", port);
	/* An address must not queue behind names that a silent resolver holds up. */
	if (!uv_getaddrinfo(loop, &dial->resolver, NULL, host, service,
	                    &(struct addrinfo){ .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM })) {
		dial->addresses = dial->next = dial->resolver.addrinfo;
	} else {
		dial->result = uv_getaddrinfo(loop, &dial->resolver, on_resolved, host, service,
		                              &(struct addrinfo){ .ai_socktype = SOCK_STREAM });
		dial->resolving = dial->result == 0;
	}
	if (!dial->resolving)
		uv_timer_start(&dial->timer, on_known, 0, 0);
	return dial;
}

void
dial_cancel(struct dial *dial)
{
	dial->done = NULL;
	if (dial->resolving)
		uv_cancel((uv_req_t *)&dial->resolver);
	end_attempt(dial, UV_ECANCELED);
}
