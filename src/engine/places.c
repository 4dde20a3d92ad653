#include "engine/places.h"

#include <ctype.h>
#include <pwd.h>
#include <unistd.h>

#include "base/str.h"

static const char *
default_root(struct pool *pool)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (str_starts(state, "/"))
		return pool_printf(pool, "%s/pitwall", state);
	return str_empty(home) ? NULL : pool_printf(pool, "%s/.local/state/pitwall", home);
}

const char *
places_cluster(struct pool *pool, const char *root, const struct kubeconfig *config, struct err *err)
{
	const char *host = strstr(config->server, "://");
	const char *path = host ? strchr(host + strlen("://"), '/') : NULL;
	char *name = pool_printf(pool, "%.64s", config->cluster_name);

	root = root ? root : default_root(pool);
	if (!root) {
		err_set(err, "neither XDG_STATE_HOME nor HOME is set: give --state-dir");
		return NULL;
	}
	for (char *at = name; *at; at++)
		*at = isascii(*at) && (isalnum(*at) || *at == '-') ? *at : '_';

	/* Rancher serves many clusters under one certificate, told apart by the path. */
	uint64_t hash =
		config->ca_pem ? str_hash(str_hash(0, config->ca_pem), path) : str_hash(0, config->server);

	return pool_printf(pool, "%s/%s-%08x", root, name, (unsigned)(hash >> 32));
}

const char *
places_file(struct pool *pool, const char *directory, const char *window, const char *suffix)
{
	return pool_printf(pool, "%s/%s.%s", directory, window, suffix);
}

const char *
places_operator(struct pool *pool)
{
	const struct passwd *user = getpwuid(getuid());
	const char *name = str_or(getuid() ? NULL : getenv("SUDO_USER"), user ? user->pw_name : "unknown");
	char host[64] = "";

	gethostname(host, sizeof(host) - 1);
	return pool_printf(pool, "%s@%s", name, host);
}
