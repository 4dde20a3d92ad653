#include "engine/places.h"

#include <errno.h>
#include <libgen.h>
#include <pwd.h>
#include <unistd.h>
#include <uv.h>

#include "base/file.h"
#include "base/str.h"
#include "core/spec/process_id.h"

const char *
places_root(struct pool *pool, const char *given, struct err *err)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (given)
		return given;
	if (str_starts(state, "/"))
		return pool_printf(pool, "%s/pitwall", state);
	if (!str_empty(home))
		return pool_printf(pool, "%s/.local/state/pitwall", home);
	err_set(err, "neither XDG_STATE_HOME nor HOME is set: give --state-dir");
	return NULL;
}

int
places_put(const char *path, const json_t *document)
{
	char draft[PATH_MAX];

	str_set(draft, "%s.%d~", path, (int)getpid());

	int status = json_dump_file(document, draft, JSON_COMPACT);

	file_share(draft);
	if (status == 0 && rename(draft, path) == 0)
		return 0;
	status = errno;
	unlink(draft);
	errno = status;
	return -1;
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

const char *
places_random(struct pool *pool)
{
	uint64_t random = 0;

	uv_random(NULL, NULL, &random, sizeof(random), 0, NULL);
	return pool_printf(pool, "%016llx", (unsigned long long)random);
}

const char *
places_process(struct pool *pool, const char *journal)
{
	char host[256] = "", *directory = realpath(dirname(pool_str(pool, journal)), NULL);
	struct buf machine = { 0 };

	gethostname(host, sizeof(host) - 1);
	file_read("/etc/machine-id", 256, &machine, &(struct err){ 0 });

	uint64_t copy = str_hash(str_hash(str_hash(0, host), buf_text(&machine)), str_or(directory, journal));

	free(directory);
	buf_fini(&machine);
	return process_id_write(pool,
	                        (struct process_id){ pool_printf(pool, "%016llx", (unsigned long long)copy),
	                                             places_random(pool) });
}
