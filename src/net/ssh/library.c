/* The transport over non-blocking libssh2: one session, and a channel for each call. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/units.h"
#include "net/dial.h"
#include "net/ssh/handshake.h"
#include "net/ssh/login.h"

enum {
	/* Short, because the kernel spaces its tries ever wider and would be late to find a booting host. */
	CONNECT_MS = 2500,
	HANDSHAKE_MS = SECONDS(8),
	ROUNDS_MOST = 32, /* before other work on the loop gets a turn */
	AGAIN = LIBSSH2_ERROR_EAGAIN,
};

enum phase {
	PHASE_OPEN,
	PHASE_EXEC,
	PHASE_WRITE,
	PHASE_EOF,
	PHASE_READ,
	PHASE_FREE,
	PHASE_GONE,
};

struct channel {
	struct ssh_call *call;
	LIBSSH2_CHANNEL *channel;
	enum phase phase;
	size_t written;
};

struct connection {
	struct ssh_link *link;
	struct ssh_settings *settings;
	struct dial *dial;
	uv_poll_t poll;
	uv_timer_t resume, deadline;
	int fd, handles;
	LIBSSH2_SESSION *session;
	struct buf greeting; /* the end of what the server has sent during the handshake */
	const char *host_key;
	struct ssh_login *login;
	bool shaking, ready, received, closing;
	VEC(struct channel) channels;
	struct ssh_call *writer; /* libssh2 holds half of its packet, and takes no other until that is out */
};

static const char *
last_error(const struct connection *connection)
{
	char *text;

	switch (libssh2_session_last_error(connection->session, &text, NULL, 0)) {
	case LIBSSH2_ERROR_SOCKET_RECV:
	case LIBSSH2_ERROR_SOCKET_SEND:
	case LIBSSH2_ERROR_SOCKET_DISCONNECT:
		return "the connection was lost";
	default:
		return text;
	}
}

static ssize_t
receive(libssh2_socket_t fd, void *bytes, size_t size, int flags, void **abstract)
{
	struct connection *connection = *abstract;

	/* libssh2 leaks a host key that it has read if the exchange then fails. */
	if (connection->closing)
		return -ECONNRESET;

	ssize_t len = recv(fd, bytes, size, flags);

	if (len < 0)
		return -errno;
	connection->received = connection->received || len > 0;
	if (!connection->host_key &&
	    !ssh_handshake_screen(&connection->greeting, bytes, (size_t)len, connection->link))
		return -ECONNRESET;
	return len;
}

static int
read_output(struct channel *channel)
{
	char bytes[32 * 1024];
	bool any = false;

	for (int stream = 0; stream <= SSH_EXTENDED_DATA_STDERR; stream++) {
		ssize_t len = libssh2_channel_read_ex(channel->channel, stream, bytes, sizeof(bytes));

		if (len < 0 && len != AGAIN)
			return (int)len;
		if (len > 0 && !ssh_call_output(channel->call, stream, bytes, (size_t)len))
			return AGAIN;
		any = any || len > 0;
	}
	if (any)
		return 0;
	/* This is false while any output is still queued. */
	if (libssh2_channel_eof(channel->channel) != 1)
		return AGAIN;
	channel->phase++;
	return 0;
}

/* 0 after progress, else a libssh2 error. */
static int
step(struct connection *connection, struct channel *channel)
{
	const struct buf *input = &channel->call->input;
	ssize_t code = AGAIN;

	switch (channel->phase) {
	case PHASE_OPEN:
		channel->channel = libssh2_channel_open_session(connection->session);
		code = channel->channel ? 0 : libssh2_session_last_errno(connection->session);
		break;
	case PHASE_EXEC:
		code = libssh2_channel_exec(channel->channel, SSH_COMMAND);
		break;
	case PHASE_WRITE:
		channel->call->sent = true;
		code = libssh2_channel_write(channel->channel, input->at + channel->written,
		                             input->len - channel->written);
		if (code <= 0)
			return code ? (int)code : AGAIN;
		channel->written += (size_t)code;
		channel->phase += channel->written == input->len;
		return 0;
	case PHASE_EOF:
		code = libssh2_channel_send_eof(channel->channel);
		break;
	case PHASE_READ:
		return read_output(channel);
	case PHASE_FREE:
		code = libssh2_channel_free(channel->channel);
		break;
	case PHASE_GONE:
		break;
	}
	channel->phase += code == 0;
	return (int)code;
}

static bool
is_sending(const struct connection *connection)
{
	return libssh2_session_block_directions(connection->session) & LIBSSH2_SESSION_BLOCK_OUTBOUND;
}

/* One step of every channel: 0 if another round may get further. */
static int
step_channels(struct connection *connection)
{
	bool progress = false, opening = false;

	connection->received = false;
	for (size_t i = 0; i < connection->channels.len; i++) {
		struct channel *channel = &connection->channels.at[i];

		/* One channel starts at a time: libssh2 takes the reply to another's request for an error. */
		if ((channel->phase <= PHASE_EXEC && opening) ||
		    (connection->writer && connection->writer != channel->call))
			continue;

		int code = step(connection, channel);

		if (code == LIBSSH2_ERROR_CHANNEL_FAILURE && channel->phase == PHASE_OPEN) {
			connection->writer = NULL;
			ssh_call_refused(channel->call);
			vec_remove(&connection->channels, i);
			return 0;
		}
		progress = progress || code == 0 || connection->writer;
		connection->writer = code == AGAIN && is_sending(connection) ? channel->call : NULL;
		if (connection->writer || (code && code != AGAIN))
			return code;
		opening = opening || channel->phase <= PHASE_EXEC;
		if (channel->phase == PHASE_GONE) {
			ssh_call_ended(channel->call, NULL);
			vec_remove(&connection->channels, i);
			return 0;
		}
	}
	/* A call on one channel may have queued another's packets, and those raise no event. */
	return progress || connection->received ? 0 : AGAIN;
}

static void advance(void *arg);

static int
handshake(struct connection *connection)
{
	int code = libssh2_session_handshake(connection->session, connection->fd);

	connection->shaking = code == AGAIN;
	if (code == LIBSSH2_ERROR_KEX_FAILURE || code == LIBSSH2_ERROR_KEY_EXCHANGE_FAILURE)
		ssh_link_failed(connection->link, SSH_UNSUITABLE, "libssh2 shares no algorithm with it");
	if (code)
		return code;
	connection->host_key =
		ssh_handshake_verify(connection->session, connection->settings, connection->link);
	if (!connection->host_key)
		return -1;
	uv_timer_stop(&connection->deadline);
	connection->login = ssh_login_new(connection->resume.loop, connection->session, connection->settings,
	                                  advance, connection);
	return 0;
}

static int
log_in(struct connection *connection)
{
	struct err err;
	int code = ssh_login_step(connection->login, &err);

	if (code == -1)
		ssh_link_failed(connection->link, SSH_UNSUITABLE, "%s", err.text);
	if (code)
		return code;
	ssh_login_close(connection->login);
	connection->login = NULL;
	connection->ready = true;
	ssh_link_ready(connection->link, connection->host_key);
	return 0;
}

static void
on_resume(uv_timer_t *timer)
{
	advance(timer->data);
}

static void
on_socket(uv_poll_t *poll, int status, int events)
{
	struct connection *connection = poll->data;

	advance(connection);
	if (status < 0 || (events & UV_DISCONNECT)) {
		uv_poll_stop(poll);
		ssh_link_failed(connection->link, SSH_BROKEN, "the connection was lost");
	}
}

static void
advance(void *arg)
{
	struct connection *connection = arg;
	int code = 0, events = UV_DISCONNECT;

	for (int round = 0; code == 0 && round < ROUNDS_MOST; round++)
		code = connection->ready   ? step_channels(connection)
		       : connection->login ? log_in(connection)
		                           : handshake(connection);
	if (code && code != AGAIN) {
		uv_poll_stop(&connection->poll);
		ssh_link_failed(connection->link, SSH_BROKEN, "%s", last_error(connection));
		return;
	}
	if (code == 0)
		uv_timer_start(&connection->resume, on_resume, 1, 0);
	/* With nothing to call, nothing would read what the server says, and the event would repeat. */
	if (connection->ready ? connection->channels.len > 0
	                      : !connection->login || !ssh_login_awaits_agent(connection->login))
		events |= is_sending(connection) ? UV_WRITABLE : UV_READABLE;
	uv_poll_start(&connection->poll, events, on_socket);
}

static void
on_deadline(uv_timer_t *timer)
{
	struct connection *connection = timer->data;

	ssh_link_failed(connection->link, SSH_BROKEN, "connected, but no SSH handshake in %s",
	                units_duration(HANDSHAKE_MS).text);
}

static void
on_connected(void *arg, int fd)
{
	struct connection *connection = arg;
	int code = fd < 0 ? fd : uv_poll_init(connection->resume.loop, &connection->poll, fd);

	connection->dial = NULL;
	if (code) {
		if (fd >= 0)
			close(fd);
		ssh_link_failed(connection->link, SSH_BROKEN, "%s", uv_strerror(code));
		return;
	}
	connection->fd = fd;
	connection->handles++;
	connection->poll.data = connection;
	connection->session = libssh2_session_init_ex(NULL, NULL, NULL, connection);
	if (!connection->session || !ssh_handshake_prepare(connection->session, connection->settings)) {
		ssh_link_failed(connection->link, SSH_UNSUITABLE, "libssh2 lacks the configured algorithms");
		return;
	}
#if LIBSSH2_VERSION_NUM >= 0x010b01
	libssh2_session_callback_set2(connection->session, LIBSSH2_CALLBACK_RECV,
	                              (libssh2_cb_generic *)receive);
#else
	libssh2_session_callback_set(connection->session, LIBSSH2_CALLBACK_RECV, (void *)receive);
#endif
	libssh2_session_set_blocking(connection->session, 0);
	uv_timer_start(&connection->deadline, on_deadline, HANDSHAKE_MS, 0);
	advance(connection);
}

static void *
library_open(uv_loop_t *loop, struct ssh_link *link, struct ssh_settings *settings)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));

	*connection = (struct connection){ .link = link, .settings = settings, .fd = -1, .handles = 2 };
	uv_timer_init(loop, &connection->resume);
	uv_timer_init(loop, &connection->deadline);
	connection->resume.data = connection->deadline.data = connection;
	connection->dial =
		dial_start(loop, settings->hostname, settings->port, CONNECT_MS, on_connected, connection);
	return connection;
}

static void
library_start(void *self, struct ssh_call *call)
{
	struct connection *connection = self;

	vec_add(&connection->channels)->call = call;
	uv_timer_start(&connection->resume, on_resume, 0, 0);
}

/* The channel itself stays, unread, until the session ends. */
static bool
library_abandon(void *self, struct ssh_call *call)
{
	struct connection *connection = self;
	bool separable = connection->writer != call;

	for (size_t i = connection->channels.len; i--;) {
		if (connection->channels.at[i].call == call) {
			separable = separable && connection->channels.at[i].phase > PHASE_EXEC;
			vec_remove(&connection->channels, i);
		}
	}
	return separable;
}

static void
on_closed(uv_handle_t *handle)
{
	struct connection *connection = handle->data;

	if (--connection->handles == 0)
		free(connection);
}

static void
library_close(void *self)
{
	struct connection *connection = self;

	if (connection->dial)
		dial_cancel(connection->dial);
	if (connection->login)
		ssh_login_close(connection->login);
	if (connection->fd >= 0) {
		uv_close((uv_handle_t *)&connection->poll, on_closed);
		if (connection->ready && !connection->writer)
			libssh2_session_disconnect(connection->session, "done");
		/* On a dead socket, freeing the channels waits for nothing. */
		shutdown(connection->fd, SHUT_RDWR);
		connection->closing = true;
		/* Only a key exchange that runs on into its failure frees its keys. */
		if (connection->shaking)
			libssh2_session_handshake(connection->session, connection->fd);
		if (connection->session)
			libssh2_session_free(connection->session);
		close(connection->fd);
	}
	vec_fini(&connection->channels);
	buf_fini(&connection->greeting);
	uv_close((uv_handle_t *)&connection->resume, on_closed);
	uv_close((uv_handle_t *)&connection->deadline, on_closed);
}

const struct ssh_transport ssh_library = {
	.open = library_open,
	.start = library_start,
	.abandon = library_abandon,
	.close = library_close,
};
