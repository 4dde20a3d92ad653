/* The words of a request, read alike from the palette and the command line. */
#include "base/str.h"
#include "core/request.h"
#include "core/spec/target_id.h"

int
verb_find(const char *name, struct verb *verb, struct err *err)
{
	struct pool pool = { 0 };
	struct names known = { 0 };
	bool found = false;

	for (size_t i = 0; !found && verb_at(i, verb); i++) {
		found = str_eq(verb->name, name);
		names_add(&pool, &known, verb->name);
	}

	const char *near = found ? NULL : str_nearest(name, &known);

	/* A guess that shares not even the first letter could send a tired person to the wrong action. */
	if (near && (*near == *name || strstr(near, name)))
		err_format(err, "unknown action '%s'; did you mean '%s'?", name, near);
	else if (!found)
		err_format(err, "unknown action '%s'", name);
	pool_fini(&pool);
	return found ? 0 : -1;
}

struct node_ref
verb_node(const char *word)
{
	struct pool pool = { 0 };
	struct target_id id = target_id_parse(&pool, word);
	struct node_ref node = { 0 };

	str_set(node.side, "%s", side_name(id.side));
	str_set(node.name, "%s", id.side ? id.name : word);
	pool_fini(&pool);
	return node;
}
