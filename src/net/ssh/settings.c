#include "net/ssh/settings.h"

#include <pwd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "net/child.h"

struct ssh_lookup {
	uv_work_t work;
	uv_loop_t *loop;
	const struct ssh_options *options;
	const struct ssh_host *host;
	struct ssh_settings *settings;
	struct child *child;
	bool final, cancelled;
	void (*done)(void *arg, const char *error);
	void *arg;
};

/* Settings that only the system's ssh carries out. */
static const struct {
	const char *key, *name;
} system_only[] = {
	{ "proxyjump", "ProxyJump" },
	{ "proxycommand", "ProxyCommand" },
	{ "certificatefile", "CertificateFile" },
	{ "knownhostscommand", "KnownHostsCommand" },
	{ "revokedhostkeys", "RevokedHostKeys" },
	{ "pkcs11provider", "PKCS11Provider" },
	{ "bindaddress", "BindAddress" },
	{ "bindinterface", "BindInterface" },
};

bool
ssh_key_is_plain(const char *key)
{
	return str_starts(key, "ssh-ed25519 ") ||
	       (str_starts(key, "ecdsa-sha2-nistp") && !strstr(key, "-cert-"));
}

static const char *
setting(const struct ssh_settings *settings, const char *key)
{
	const char *value = pairs_get(&settings->values, key);

	return str_eq(value, "none") ? NULL : value;
}

/* `ssh -G` leaves some paths as they were written. Like ssh, this ignores $HOME. */
static const char *
expand(struct ssh_settings *settings, const char *path)
{
	struct passwd entry, *user = NULL;
	char room[4096];

	if (strchr(path, '%') || strstr(path, "${"))
		settings->needs_system = "a path in the ssh configuration holds a token";
	if (!str_starts(path, "~/") || getpwuid_r(getuid(), &entry, room, sizeof(room), &user) || !user)
		return path;
	return pool_printf(&settings->pool, "%s%s", user->pw_dir, path + 1);
}

/* A file that cannot be read is empty, as it is to ssh. A damaged one keeps the lines before the damage. */
static const char *
text_of(struct pool *pool, const char *path)
{
	struct buf text = { 0 };

	file_read(path, 64 << 20, &text, &(struct err){ 0 });

	const char *copy = pool_str(pool, buf_text(&text));

	buf_fini(&text);
	return copy;
}

static void
read_known_hosts(struct ssh_lookup *lookup)
{
	struct ssh_settings *settings = lookup->settings;
	struct pool *pool = &settings->pool, scratch = { 0 };
	const char *alias = setting(settings, "hostkeyalias"), *own = lookup->options->known_hosts;
	char *paths = pool_printf(pool, "%s %s", str_or(setting(settings, "globalknownhostsfile"), ""),
	                          own ? "" : str_or(setting(settings, "userknownhostsfile"), ""));
	struct buf text = { 0 };

	for (const char *path; (path = strsep(&paths, " "));)
		buf_printf(&text, "%s\n", text_of(&scratch, expand(settings, path)));
	if (own)
		buf_puts(&text, text_of(&scratch, own));

	/* Whoever types the node's name has its key on file under that, not under its address. */
	const char *names[] = {
		alias ? alias : known_hosts_name(pool, settings->hostname, settings->port),
		alias ? alias
		      : known_hosts_name(pool, str_or(lookup->host->name, settings->hostname),
		                         settings->port),
	};

	settings->known_name = names[0];
	for (size_t i = 0; i < COUNT(names); i++) {
		struct known_hosts known = { 0 };

		known_hosts_parse(pool, &known, buf_text(&text), names[i]);
		EACH (key, &known.revoked)
			names_add(pool, &settings->known.revoked, *key);
		if (!settings->known.keys.len && !settings->known.authority &&
		    (known.keys.len || known.authority)) {
			settings->known.keys = known.keys;
			settings->known.authority = known.authority;
			settings->known_name = names[i];
		}
	}
	buf_fini(&text);
	pool_fini(&scratch);
}

static void
read_identities(struct ssh_settings *settings)
{
	struct pool *pool = &settings->pool;
	const char *agent = str_or(pairs_get(&settings->values, "identityagent"), "SSH_AUTH_SOCK");

	if (str_eq(agent, "SSH_AUTH_SOCK") || *agent == '$')
		settings->agent = pool_str(pool, getenv(agent + (*agent == '$')));
	else if (!str_eq(agent, "none"))
		settings->agent = expand(settings, agent);

	EACH (value, &settings->values) {
		if (!str_eq(value->key, "identityfile"))
			continue;

		const char *path = expand(settings, value->value);
		bool public = str_ends(path, ".pub");
		struct ssh_identity identity = {
			.path = !public && access(path, R_OK) == 0 ? path : NULL,
			.key = host_key_parse(
				pool, text_of(pool, public ? path : pool_printf(pool, "%s.pub", path))),
		};

		if (identity.path || identity.key)
			*list_add(pool, &settings->identities) = identity;
	}
}

static void
read_files(uv_work_t *work)
{
	struct ssh_lookup *lookup = work->data;
	struct ssh_settings *settings = lookup->settings;
	bool verifiable = false;

	read_known_hosts(lookup);
	read_identities(settings);
	EACH (key, &settings->known.keys)
		verifiable = verifiable || ssh_key_is_plain(*key);
	if (settings->pin ? !ssh_key_is_plain(settings->pin) : settings->known.keys.len && !verifiable)
		settings->needs_system = "its host key is neither Ed25519 nor ECDSA";
	if (!settings->pin && settings->known.authority)
		settings->needs_system = "its host key is vouched for by a certificate";
	for (size_t i = 0; i < COUNT(system_only); i++) {
		if (setting(settings, system_only[i].key))
			settings->needs_system =
				pool_printf(&settings->pool, "%s is set", system_only[i].name);
	}
}

static void
finish(struct ssh_lookup *lookup, const char *error)
{
	lookup->done(lookup->arg, lookup->cancelled ? "cancelled" : error);
	free(lookup);
}

static void
on_files(uv_work_t *work, int status)
{
	finish(work->data, NULL);
}

static void
parse_values(struct ssh_settings *settings, const char *text)
{
	char *rest = pool_str(&settings->pool, text);

	settings->values = (struct pairs){ 0 };
	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *key = strsep(&line, " ");

		pairs_add(&settings->pool, &settings->values, key, line);
	}
	settings->hostname = pairs_get(&settings->values, "hostname");
	settings->user = pairs_get(&settings->values, "user");
	settings->proxied = setting(settings, "proxyjump") || setting(settings, "proxycommand");
	settings->port = (int)strtol(str_or(setting(settings, "port"), "22"), NULL, 10);
}

/* Whether `ssh -v` says that it applied a Host block other than the one for every host. */
static bool
has_own_block(const char *log)
{
	static const char phrase[] = "Applying options for ";

	for (const char *at = log; (at = strstr(at, phrase));) {
		at += strlen(phrase);
		if (*at != '*' || !strchr(" \r\n", at[1]))
			return true;
	}
	return false;
}

static void ask(struct ssh_lookup *lookup, const char *destination, const char *hostname);

/* The settings are the name's where the configuration knows the name, and otherwise the address's. */
static void
on_printed(void *arg, const struct child_result *result)
{
	struct ssh_lookup *lookup = arg;
	struct ssh_settings *settings = lookup->settings;
	const struct ssh_host *host = lookup->host;

	lookup->child = NULL;
	parse_values(settings, buf_text(&result->out));
	if (lookup->cancelled || result->error || result->status || !settings->hostname || !settings->user) {
		char *rest = pool_str(&settings->pool, buf_text(&result->err));
		const char *why = result->error;

		for (char *line; !why && (line = strsep(&rest, "\r\n"));) {
			if (*line && !str_starts(line, "debug") && !str_starts(line, "OpenSSH"))
				why = line;
		}
		finish(lookup,
		       pool_printf(&settings->pool, "ssh -G: %s", str_or(why, "no settings printed")));
		return;
	}

	bool aliased = !str_eq_nocase(settings->hostname, host->name);

	if (lookup->final ||
	    (aliased && (!host->address_wins || str_eq(settings->hostname, host->address)))) {
		uv_queue_work(lookup->loop, &lookup->work, read_files, on_files);
		return;
	}
	lookup->final = true;
	if (aliased || has_own_block(buf_text(&result->err)))
		ask(lookup, host->name, host->address);
	else
		ask(lookup, host->address, NULL);
}

static void
ask(struct ssh_lookup *lookup, const char *destination, const char *hostname)
{
	const struct ssh_options *options = lookup->options;
	struct pool *pool = &lookup->settings->pool;
	const struct pair flags[] = {
		{ "-F", options->config },
		{ "-l", options->user },
		{ "-p", options->port ? pool_printf(pool, "%d", options->port) : NULL },
		{ "-i", options->identity_file },
		{ "-o", options->known_hosts
		                ? pool_printf(pool, "UserKnownHostsFile=\"%s\"", options->known_hosts)
		                : NULL },
		{ "-o", hostname ? pool_printf(pool, "HostName=%s", hostname) : NULL },
		{ "--", destination },
	};
	struct names words = { 0 }, argv = { 0 };

	names_add(pool, &argv, "ssh");
	names_add(pool, &argv, "-GTv");
	for (size_t i = 0; i < COUNT(flags); i++) {
		if (flags[i].value) {
			names_add(pool, &words, flags[i].key);
			names_add(pool, &words, flags[i].value);
		}
	}
	EACH (word, &words)
		names_add(pool, &argv, *word);
	names_add(pool, &argv, NULL);
	lookup->settings->words = words;

	struct child_request request = {
		.argv = argv.at, .timeout_ms = SECONDS(10), .done = on_printed, .arg = lookup
	};

	lookup->child = child_start(lookup->loop, &request);
}

struct ssh_lookup *
ssh_settings_find(uv_loop_t *loop, const struct ssh_options *options, const struct ssh_host *host,
                  struct ssh_settings *settings, void (*done)(void *arg, const char *error), void *arg)
{
	struct ssh_lookup *lookup = xcalloc(1, sizeof(*lookup));

	*lookup = (struct ssh_lookup){
		.work.data = lookup,
		.loop = loop,
		.options = options,
		.host = host,
		.settings = settings,
		.final = !host->name || !host->address,
		.done = done,
		.arg = arg,
	};
	settings->pin = host->pin;
	ask(lookup, str_or(host->name, str_or(host->address, "")), NULL);
	return lookup;
}

void
ssh_settings_cancel(struct ssh_lookup *lookup)
{
	lookup->cancelled = true;
	if (lookup->child)
		child_cancel(lookup->child);
}

const char *
ssh_settings_refusal(struct ssh_settings *settings, enum host_key_verdict verdict, const char *fingerprint)
{
	struct pool *pool = &settings->pool;
	const char *name = settings->known_name;

	if (verdict == HOST_KEY_REVOKED)
		return pool_printf(pool, "host key %s is revoked", fingerprint);
	if (settings->pin)
		return pool_printf(pool, "host key %s is not the pinned %s", fingerprint,
		                   host_key_fingerprint(pool, settings->pin));
	if (verdict == HOST_KEY_CHANGED)
		return pool_printf(pool,
		                   "host key %s is not the one in known_hosts for %s; if the machine is new, "
		                   "give its key as host-key in the window",
		                   fingerprint, name);
	return pool_printf(pool,
	                   "unknown host key %s; check it, then add %s to known_hosts (ssh-keyscan -p %d %s) "
	                   "or give host-key in the window",
	                   fingerprint, name, settings->port, settings->hostname);
}
