#include "engine/paths.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/str.h"

const char *
paths_root(struct pool *pool, const char *given, struct err *err)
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
paths_put(const char *path, const json_t *document)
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
paths_file(struct pool *pool, const char *directory, const char *window, const char *suffix)
{
	return pool_printf(pool, "%s/%s.%s", directory, window, suffix);
}
