/*
 * The transport over the system's ssh. One master logs in and verifies the host key; each call is a client
 * of its private control socket, and cannot connect in any other way.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "net/child.h"
#include "net/ssh/link.h"

/*
 * The host's keys are only candidates for the fingerprint that ssh verified, which is all that it tells of
 * a certified key. The beat ends both sides if pitwall is killed.
 */
#define READY "pitwall-ready"
#define MASTER_COMMAND "sh -c 'cat /etc/ssh/ssh_host_*_key.pub; while echo " READY "; do sleep 5; done'"
#define REFUSED "mux_client_request_session: session request failed: Session open refused by peer"

enum {
	TEXT_MOST = 1 << 20
};

struct client {
	struct master *master;
	struct child *child;
	struct ssh_call *call; /* NULL once abandoned */
};

struct master {
	uv_loop_t *loop;
	struct ssh_link *link; /* NULL once closed */
	struct ssh_settings *settings;
	struct pool pool;
	const char *directory, *socket, *log, *pin_file;
	struct child *child;
	struct buf greeting;
	bool ready;
	VEC(struct client *) clients;
};

/* Given before the user's own options and files, so these win. */
static const char *const master_options[] = {
	"BatchMode=yes",           "StrictHostKeyChecking=yes",
	"CheckHostIP=no",          "UpdateHostKeys=no",
	"VerifyHostKeyDNS=no",     "NoHostAuthenticationForLocalhost=no",
	"ControlMaster=yes",       "ControlPersist=no",
	"ClearAllForwardings=yes", "ForwardAgent=no",
	"ForwardX11=no",           "PermitLocalCommand=no",
	"RemoteCommand=none",      "ServerAliveInterval=2",
	"ServerAliveCountMax=2",   "LogLevel=DEBUG1",
	"FingerprintHash=sha256",
};

static const char *
read_log(struct master *master)
{
	struct buf text = { 0 };
	struct err ignored;
	const char *log = "";

	if (master->log && file_read_bytes(master->log, TEXT_MOST, &text, &ignored) == 0)
		log = pool_str(&master->pool, buf_text(&text));
	buf_fini(&text);
	return log;
}

/* Of the key that the server showed, or NULL. A jump host's ssh does not write to this log. */
static const char *
logged_fingerprint(struct pool *pool, const char *log)
{
	const char *line = strstr(log, "\ndebug1: Server host ");
	const char *at = line ? strstr(line, " SHA256:") : NULL;

	return at ? pool_strn(pool, at + 1, strcspn(at + 1, ", \r\n")) : NULL;
}

static const char *
last_complaint(struct pool *pool, const char *text)
{
	char *rest = pool_str(pool, text);
	const char *last = NULL;

	for (const char *line; (line = strsep(&rest, "\r\n"));) {
		if (*line && !str_starts(line, "debug") && !str_starts(line, "OpenSSH"))
			last = line;
	}
	return last;
}

static const char *
verified_key(struct master *master)
{
	struct pool *pool = &master->pool;
	const struct ssh_settings *settings = master->settings;
	const char *fingerprint = logged_fingerprint(pool, read_log(master));
	struct names keys = names_copy(pool, &settings->known.keys);
	char *rest = master->greeting.at;

	if (settings->pin)
		return str_eq(host_key_fingerprint(pool, settings->pin), fingerprint) ? settings->pin : NULL;
	for (const char *line; (line = strsep(&rest, "\n"));)
		names_add(pool, &keys, host_key_parse(pool, line));
	EACH (key, &keys) {
		if (*key && str_eq(host_key_fingerprint(pool, *key), fingerprint))
			return *key;
	}
	return NULL;
}

static bool
on_master_output(void *arg, const char *bytes, size_t len)
{
	struct master *master = arg;

	if (!master->link)
		return false;
	/* The log grows with every client, and is of no more use. */
	if (master->ready)
		return truncate(master->log, 0) == 0 || errno == ENOENT;
	buf_add(&master->greeting, bytes, len);
	if (!strstr(master->greeting.at, READY))
		return master->greeting.len < TEXT_MOST;

	const char *key = verified_key(master);

	master->ready = true;
	if (key)
		ssh_link_ready(master->link, key);
	else
		ssh_link_failed(master->link, SSH_BROKEN,
		                "cannot tell which host key ssh verified; give it as host-key in the window");
	return true;
}

static void
explain_exit(struct master *master, const struct child_result *result)
{
	struct pool *pool = &master->pool;
	const char *log = read_log(master), *fingerprint = logged_fingerprint(pool, log);
	const char *why = last_complaint(pool, log), *proxy = last_complaint(pool, buf_text(&result->err));
	enum host_key_verdict verdict =
		strcasestr(log, "revoked by") || strstr(log, "REVOKED HOST KEY")     ? HOST_KEY_REVOKED
		: master->settings->pin || strstr(log, "IDENTIFICATION HAS CHANGED") ? HOST_KEY_CHANGED
										     : HOST_KEY_UNKNOWN;

	if (master->ready)
		ssh_link_failed(master->link, SSH_BROKEN, "the connection was lost");
	else if (fingerprint && strstr(log, "\nHost key verification failed"))
		ssh_link_failed(master->link, verdict == HOST_KEY_UNKNOWN ? SSH_BROKEN : SSH_WRONG_KEY, "%s",
		                ssh_settings_refusal(master->settings, verdict, fingerprint));
	else if (!fingerprint && proxy)
		ssh_link_failed(master->link,
		                strstr(buf_text(&result->err), "Permission denied (") ? SSH_DENIED
		                                                                      : SSH_BROKEN,
		                "%s", str_or(strstr(buf_text(&result->err), "Permission denied ("), proxy));
	else
		ssh_link_failed(master->link,
		                strstr(log, "debug1: Authentications that can") ? SSH_DENIED : SSH_BROKEN,
		                "%s", str_or(result->error, str_or(why, "ssh ended without a word")));
}

static void
free_if_done(struct master *master)
{
	if (master->link || master->child || master->clients.len)
		return;
	if (master->directory) {
		unlink(master->socket);
		unlink(master->log);
		unlink(master->pin_file);
		rmdir(master->directory);
	}
	vec_fini(&master->clients);
	buf_fini(&master->greeting);
	pool_fini(&master->pool);
	free(master);
}

static void
on_master_exit(void *arg, const struct child_result *result)
{
	struct master *master = arg;

	master->child = NULL;
	if (master->link)
		explain_exit(master, result);
	free_if_done(master);
}

static bool
make_directory(struct master *master)
{
	struct pool *pool = &master->pool;
	const char *parent = str_or(getenv("TMPDIR"), "/tmp"), *pin = master->settings->pin;

	/* A socket's path is short, and ssh reads blanks and tokens into it. */
	if (strlen(parent) > 60 || strpbrk(parent, " %\"$"))
		parent = "/tmp";
	master->directory = mkdtemp(pool_printf(pool, "%s/pitwall-ssh-XXXXXX", parent));
	if (!master->directory)
		return false;
	master->socket = pool_printf(pool, "%s/control", master->directory);
	master->log = pool_printf(pool, "%s/log", master->directory);
	master->pin_file = pool_printf(pool, "%s/pin", master->directory);
	if (!pin)
		return true;

	int fd = open(master->pin_file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return false;

	bool written = dprintf(fd, "* %s\n", pin) > 0;

	return close(fd) == 0 && written;
}

static struct names
master_argv(struct master *master)
{
	const struct ssh_settings *settings = master->settings;
	struct pool *pool = &master->pool;
	const char *start[] = { "ssh", "-T", "-S", master->socket, "-E", master->log };
	struct names argv = { 0 };

	for (size_t i = 0; i < COUNT(start); i++)
		names_add(pool, &argv, start[i]);
	for (size_t i = 0; i < COUNT(master_options); i++)
		names_add(pool, &argv, pool_printf(pool, "-o%s", master_options[i]));
	names_add(pool, &argv, settings->proxied ? "-oConnectTimeout=8" : "-oConnectTimeout=3");
	if (!str_eq(settings->known_name, known_hosts_name(pool, settings->hostname, settings->port)))
		names_add(pool, &argv, pool_printf(pool, "-oHostKeyAlias=%s", settings->known_name));
	if (settings->pin) {
		names_add(pool, &argv, pool_printf(pool, "-oUserKnownHostsFile=%s", master->pin_file));
		names_add(pool, &argv, "-oGlobalKnownHostsFile=/dev/null");
		/* Older versions refuse the very name of this option. */
		if (pairs_get(&settings->values, "knownhostscommand"))
			names_add(pool, &argv, "-oKnownHostsCommand=none");
	}
	EACH (word, &settings->words)
		names_add(pool, &argv, *word);
	names_add(pool, &argv, MASTER_COMMAND);
	names_add(pool, &argv, NULL);
	return argv;
}

static void *
system_open(uv_loop_t *loop, struct ssh_link *link, struct ssh_settings *settings)
{
	struct master *master = xcalloc(1, sizeof(*master));
	struct child_request request = { .chunk = on_master_output, .done = on_master_exit, .arg = master };

	*master = (struct master){ .loop = loop, .link = link, .settings = settings };
	if (!make_directory(master)) {
		ssh_link_failed(link, SSH_BROKEN, "cannot make a temporary directory: %s", strerror(errno));
		return master;
	}
	request.argv = master_argv(master).at;
	/* BatchMode does not reach a jump host's ssh. */
	pairs_add(&master->pool, &request.environment, "SSH_ASKPASS_REQUIRE", "never");
	master->child = child_start(loop, &request);
	return master;
}

static bool
on_client_output(void *arg, const char *bytes, size_t len)
{
	struct client *client = arg;

	return client->call && ssh_call_output(client->call, false, bytes, len);
}

static void
on_client_exit(void *arg, const struct child_result *result)
{
	struct client *client = arg;
	struct master *master = client->master;

	/* A script that had begun would have printed its marker before these words. */
	if (client->call && result->status == 255 && str_starts(result->err.at, REFUSED)) {
		ssh_call_refused(client->call);
	} else if (client->call) {
		client->call->sent = result->started;
		ssh_call_output(client->call, true, buf_text(&result->err), result->err.len);
		ssh_call_ended(client->call,
		               result->status == 255 ? "the connection was lost" : result->error);
	}
	vec_forget(&master->clients, client);
	free(client);
	free_if_done(master);
}

static void
system_start(void *self, struct ssh_call *call)
{
	struct master *master = self;
	struct client *client = xcalloc(1, sizeof(*client));
	const char *argv[] = {
		"ssh",    "-T",        "-F/dev/null", "-oProxyCommand=false", "-S", master->socket,
		"master", SSH_COMMAND, NULL,
	};
	struct child_request request = {
		.argv = argv,
		.input = call->input.at,
		.input_len = call->input.len,
		.chunk = on_client_output,
		.done = on_client_exit,
		.arg = client,
	};

	call->sent = true;
	*client = (struct client){ .master = master,
		                   .call = call,
		                   .child = child_start(master->loop, &request) };
	*vec_add(&master->clients) = client;
}

static bool
system_abandon(void *self, struct ssh_call *call)
{
	struct master *master = self;

	EACH (client, &master->clients) {
		if (call && (*client)->call == call) {
			(*client)->call = NULL;
			child_cancel((*client)->child);
		}
	}
	return true;
}

static void
system_close(void *self)
{
	struct master *master = self;

	master->link = NULL;
	EACH (client, &master->clients)
		system_abandon(master, (*client)->call);
	if (master->child)
		child_cancel(master->child);
	free_if_done(master);
}

const struct ssh_transport ssh_system = {
	.open = system_open,
	.start = system_start,
	.abandon = system_abandon,
	.close = system_close,
};
