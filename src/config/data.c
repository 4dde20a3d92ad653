#include "config/data.h"

#include <unistd.h>

#include "base/file.h"
#include "base/str.h"
#include "base/text.h"

/* One place only, so that a build never mixes in the files of another version that is installed. */
static const char *
shipped_directory(struct pool *pool)
{
	static const char *const beside_program[] = { "pitwall-data", "../share/pitwall" };
	char *program = realpath("/proc/self/exe", NULL);
	const char *found = NULL;

	for (size_t i = 0; program && !found && i < COUNT(beside_program); i++) {
		int len = (int)(strrchr(program, '/') - program);
		const char *path = pool_printf(pool, "%.*s/%s", len, program, beside_program[i]);

		found = access(path, F_OK) == 0 ? path : NULL;
	}
	free(program);
	return found ? found : PKGDATADIR;
}

static struct names
directories(struct pool *pool, const char *kind)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	struct names found = { 0 };

	if (str_starts(config, "/"))
		names_add(pool, &found, pool_printf(pool, "%s/pitwall/%s", config, kind));
	else if (!str_empty(home))
		names_add(pool, &found, pool_printf(pool, "%s/.config/pitwall/%s", home, kind));
	names_add(pool, &found, pool_printf(pool, "%s/%s", shipped_directory(pool), kind));
	return found;
}

struct names
data_list(struct pool *pool, const char *kind)
{
	struct names searched = directories(pool, kind), found = { 0 };

	EACH (directory, &searched) {
		struct names paths = file_list(pool, *directory, ".yaml");

		EACH (path, &paths) {
			const char *file = basename(*path);
			const char *name = pool_strn(pool, file, strlen(file) - strlen(".yaml"));

			names_add_once(pool, &found, name);
		}
	}
	names_sort(&found);
	return found;
}

bool
data_is_path(const char *name)
{
	return strchr(name, '/') || str_ends(name, ".yaml") || str_ends(name, ".yml");
}

const char *
data_find(struct pool *pool, const char *kind, const char *name, struct err *err)
{
	struct names searched = directories(pool, kind);

	EACH (directory, &searched) {
		const char *path = pool_printf(pool, "%s/%s.yaml", *directory, name);

		if (access(path, F_OK) == 0)
			return path;
	}

	struct names known = data_list(pool, kind);
	int singular = (int)strlen(kind) - 1;

	if (known.len)
		err_format(err, "unknown %.*s '%.80s'; did you mean '%s'?", singular, kind, name,
		           str_nearest(name, &known));
	else
		err_format(err, "unknown %.*s '%.80s': there are none in %s/%s", singular, kind, name,
		           shipped_directory(pool), kind);
	text_clean(err->text);
	return NULL;
}
