#include "core/spec/process_id.h"

#include "base/str.h"

const char *
process_id_write(struct pool *pool, struct process_id id)
{
	return pool_printf(pool, "%s.%s", id.copy, id.random);
}

struct process_id
process_id_read(struct pool *pool, const char *text)
{
	char *random = pool_str(pool, text);
	const char *copy = strsep(&random, ".");

	return (struct process_id){ random ? copy : NULL, random };
}

const char *
scoped_name_write(struct pool *pool, const char *scope, const char *name)
{
	return pool_printf(pool, "%s/%s", scope, name);
}

const char *
scoped_name_read(const char *text, const char *scope)
{
	return scope && str_starts(text, scope) && text[strlen(scope)] == '/' ? text + strlen(scope) + 1
	                                                                      : NULL;
}
