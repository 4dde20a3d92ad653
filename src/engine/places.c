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

/* The same however it was saved: with a byte order mark, CRLF, or blank lines at either end. */
static const char *
tidy(struct pool *pool, const char *pem)
{
	char *copy = pool_str(pool, pem + str_bom_len(pem)), *out = copy;

	for (const char *at = copy; *at; at++) {
		if (*at != '\r')
			*out++ = *at;
	}
	*out = '\0';
	return pool_printf(pool, "%s\n", str_trim(copy));
}

static const char *
directory_of(struct pool *pool, const char *root, const char *name, uint64_t hash)
{
	return pool_printf(pool, "%s/%s-%08x", root, name, (unsigned)(hash >> 32));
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

	if (!config->ca_pem)
		return directory_of(pool, root, name, str_hash(0, config->server));

	/* Rancher serves many clusters under one certificate, told apart by the path. */
	const char *as_saved = directory_of(pool, root, name, str_hash(str_hash(0, config->ca_pem), path));

	/* A directory that is named by the CA's very bytes may hold journals, and stays in use. */
	return access(as_saved, F_OK) == 0
	               ? as_saved
	               : directory_of(pool, root, name,
	                              str_hash(str_hash(0, tidy(pool, config->ca_pem)), path));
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
