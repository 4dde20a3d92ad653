#include "net/ssh/login.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	AGENT_LIST = 11,
	AGENT_LISTED = 12,
	AGENT_SIGN = 13,
	AGENT_SIGNED = 14,
	AGENT_REPLY_MOST = 256 * 1024,
};

struct bytes {
	const unsigned char *at;
	size_t len;
};

/* A key in the agent, or else in a file. */
struct candidate {
	struct bytes blob;
	const char *path;
};

struct ssh_login {
	uv_poll_t poll;
	int agent; /* -1 without one */
	bool asked, listed, skipped_rsa;
	struct buf reply;
	LIBSSH2_SESSION *session;
	struct ssh_settings *settings;
	struct pool pool;
	LIST(struct candidate) candidates;
	size_t next;
	void (*wake)(void *arg);
	void *arg;
};

static void
put_number(struct buf *buf, size_t number)
{
	uint32_t wire = htonl((uint32_t)number);

	buf_add(buf, &wire, sizeof(wire));
}

/* The takers give zero or nothing, and empty their source, when it is too short. */
static struct bytes
take(struct bytes *from, size_t len)
{
	struct bytes taken = { from->at, len };

	if (len > from->len || !from->at) {
		from->len = 0;
		return (struct bytes){ 0 };
	}
	from->at += len;
	from->len -= len;
	return taken;
}

static size_t
take_number(struct bytes *from, size_t width)
{
	struct bytes digits = take(from, width);
	size_t number = 0;

	for (size_t i = 0; i < digits.len; i++)
		number = number << 8 | digits.at[i];
	return number;
}

static struct bytes
take_string(struct bytes *from)
{
	return take(from, take_number(from, 4));
}

static void
on_agent(uv_poll_t *poll, int status, int events)
{
	struct ssh_login *login = poll->data;

	uv_poll_stop(poll);
	login->wake(login->arg);
}

/* Repeated, like a libssh2 call, while it gives false. An agent that fails gives an empty reply. */
static bool
agent_ask(struct ssh_login *login, const struct buf *request, struct bytes *reply)
{
	char bytes[4096];
	ssize_t len;

	*reply = (struct bytes){ 0 };
	if (!login->asked) {
		buf_fini(&login->reply);
		if (login->agent < 0 ||
		    send(login->agent, request->at, request->len, MSG_NOSIGNAL) != (ssize_t)request->len)
			return true;
	}
	while ((len = read(login->agent, bytes, sizeof(bytes))) > 0 && login->reply.len < AGENT_REPLY_MOST)
		buf_add(&login->reply, bytes, (size_t)len);

	bool more = len < 0 && errno == EAGAIN;

	*reply = take_string(
		&(struct bytes){ (const unsigned char *)buf_text(&login->reply), login->reply.len });
	login->asked = more && !reply->len;
	if (login->asked)
		uv_poll_start(&login->poll, UV_READABLE, on_agent);
	return !login->asked;
}

static int
agent_sign(LIBSSH2_SESSION *session, unsigned char **signature, size_t *signature_len,
           const unsigned char *data, size_t len, void **abstract)
{
	struct ssh_login *login = *abstract;
	struct bytes blob = login->candidates.at[login->next].blob, reply;
	struct buf request = { 0 };

	put_number(&request, 1 + 4 + blob.len + 4 + len + 4);
	buf_add(&request, &(char){ AGENT_SIGN }, 1);
	put_number(&request, blob.len);
	buf_add(&request, blob.at, blob.len);
	put_number(&request, len);
	buf_add(&request, data, len);
	put_number(&request, 0);

	bool answered = agent_ask(login, &request, &reply);

	buf_fini(&request);
	if (!answered)
		return LIBSSH2_ERROR_EAGAIN;
	if (take_number(&reply, 1) != AGENT_SIGNED)
		return -1;

	struct bytes typed = take_string(&reply);

	take_string(&typed);

	struct bytes raw = take_string(&typed);

	if (!raw.len)
		return -1;
	*signature = memcpy(xcalloc(raw.len, 1), raw.at, raw.len);
	*signature_len = raw.len;
	return 0;
}

static bool
is_configured(const struct ssh_settings *settings, const char *key)
{
	EACH (identity, &settings->identities) {
		if (str_eq(identity->key, key))
			return true;
	}
	return false;
}

static void
add_agent_keys(struct ssh_login *login, struct bytes list, bool configured)
{
	for (size_t count = take_number(&list, 4); count && list.len; count--) {
		struct bytes blob = take_string(&list);
		const char *key = host_key_from_blob(&login->pool, blob.at, blob.len);

		take_string(&list);
		if (!blob.at || !key || is_configured(login->settings, key) != configured)
			continue;
		login->skipped_rsa = login->skipped_rsa || str_starts(key, "ssh-rsa");
		if (!ssh_key_is_plain(key))
			continue;
		blob.at = memcpy(pool_alloc(&login->pool, blob.len), blob.at, blob.len);
		list_add(&login->pool, &login->candidates)->blob = blob;
	}
}

/* In ssh's order: configured keys that the agent holds, its other keys, then files. */
static bool
list_candidates(struct ssh_login *login)
{
	char request[] = { 0, 0, 0, 1, AGENT_LIST };
	struct bytes list;

	if (!agent_ask(login, &(struct buf){ .at = request, .len = sizeof(request) }, &list))
		return false;
	if (take_number(&list, 1) == AGENT_LISTED) {
		add_agent_keys(login, list, true);
		if (!str_eq(pairs_get(&login->settings->values, "identitiesonly"), "yes"))
			add_agent_keys(login, list, false);
	}
	EACH (identity, &login->settings->identities) {
		/* Before 1.11 it signs RSA with SHA-1 alone, which servers refuse. */
		if (str_starts(identity->key, "ssh-rsa") && !libssh2_version(0x010b00))
			login->skipped_rsa = true;
		else if (identity->path)
			list_add(&login->pool, &login->candidates)->path = identity->path;
	}
	login->listed = true;
	return true;
}

int
ssh_login_step(struct ssh_login *login, struct err *err)
{
	const char *user = login->settings->user;
	void *abstract = login;

	if (!login->listed && !list_candidates(login))
		return LIBSSH2_ERROR_EAGAIN;
	for (; login->next < login->candidates.len; login->next++) {
		const struct candidate *key = &login->candidates.at[login->next];
		/* With no passphrase, an encrypted file is refused before any slow decryption. */
		int code = key->path ? libssh2_userauth_publickey_fromfile(login->session, user, NULL,
		                                                           key->path, "")
		                     : libssh2_userauth_publickey(login->session, user, key->blob.at,
		                                                  key->blob.len, agent_sign, &abstract);

		if (code == 0 || code == LIBSSH2_ERROR_EAGAIN)
			return code;
	}
	return err_set(err, "libssh2 %s cannot log in with %s", libssh2_version(0),
	               login->skipped_rsa ? "an RSA key" : "the keys at hand");
}

bool
ssh_login_awaits_agent(const struct ssh_login *login)
{
	return login->asked;
}

struct ssh_login *
ssh_login_new(uv_loop_t *loop, LIBSSH2_SESSION *session, struct ssh_settings *settings,
              void (*wake)(void *arg), void *arg)
{
	struct ssh_login *login = xcalloc(1, sizeof(*login));
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	*login = (struct ssh_login){
		.agent = -1, .session = session, .settings = settings, .wake = wake, .arg = arg
	};
	if (str_empty(settings->agent))
		return login;
	str_set(address.sun_path, "%s", settings->agent);

	int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (agent < 0)
		return login;
	if (connect(agent, (struct sockaddr *)&address, sizeof(address)) ||
	    uv_poll_init(loop, &login->poll, agent))
		close(agent);
	else
		login->agent = agent;
	login->poll.data = login;
	return login;
}

static void
on_closed(uv_handle_t *poll)
{
	free(poll->data);
}

void
ssh_login_close(struct ssh_login *login)
{
	buf_fini(&login->reply);
	pool_fini(&login->pool);
	if (login->agent < 0) {
		free(login);
		return;
	}
	uv_close((uv_handle_t *)&login->poll, on_closed);
	close(login->agent);
}
