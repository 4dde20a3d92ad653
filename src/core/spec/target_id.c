#include "core/spec/target_id.h"

#include "base/str.h"

const char *
side_name(enum side side)
{
	return side == SIDE_OLD ? "old" : side == SIDE_NEW ? "new" : "";
}

enum side
side_parse(const char *name)
{
	return str_eq(name, "old") ? SIDE_OLD : str_eq(name, "new") ? SIDE_NEW : SIDE_NONE;
}

struct target_id
target_id_make(struct pool *pool, enum side side, const char *name)
{
	if (!name)
		return (struct target_id){ 0 };

	const char *text = pool_printf(pool, "%s/%s", str_or(side_name(side), "node"), name);

	return (struct target_id){ side, strchr(text, '/') + 1, text };
}

struct target_id
target_id_parse(struct pool *pool, const char *text)
{
	char *name = pool_str(pool, text);
	enum side side = side_parse(strsep(&name, "/"));

	/* Text without a slash still names a machine, so that a waiver on it cannot count for the cluster. */
	return name ? target_id_make(pool, side, name) : target_id_make(pool, SIDE_NONE, str_or(text, NULL));
}

bool
target_id_equals(struct target_id a, struct target_id b)
{
	return a.side == b.side && str_eq(str_or(a.name, ""), str_or(b.name, ""));
}
