#include "config/flatten.h"

#include "base/str.h"

static const char *
text_at(const struct yaml *map, const char *key)
{
	return yaml_get(map, key) ? yaml_get(map, key)->text : NULL;
}

/* An item goes by its name where it has one, so that inserting another does not make it look changed. */
static const char *
item_name(const struct yaml *list, const struct yaml *item)
{
	const char *name =
		str_or(text_at(yaml_get(item, "old"), "name"), text_at(yaml_get(item, "new"), "name"));

	name = str_or(name, str_or(text_at(item, "name"), item->text));
	return name ? name : pool_printf(list->file->pool, "%td", item - list->items.at + 1);
}

static void
flatten_list(struct pairs *values, const char *path, const struct yaml *list)
{
	struct pool *pool = list->file->pool;
	struct buf names = { 0 };
	bool of_texts = true;

	EACH (item, &list->items) {
		buf_printf(&names, "%s%s", names.len ? ", " : "", item_name(list, item));
		of_texts &= item->kind == YAML_TEXT;
		if (item->kind != YAML_TEXT)
			flatten(values, pool_printf(pool, "%s[%s]", path, item_name(list, item)), item);
	}
	pairs_add(pool, values, of_texts ? path : pool_printf(pool, "%s.order", path),
	          str_or(buf_text(&names), "[]"));
	buf_fini(&names);
}

void
flatten(struct pairs *values, const char *path, const struct yaml *node)
{
	struct pool *pool = node->file->pool;

	if (node->kind == YAML_LIST) {
		flatten_list(values, path, node);
		return;
	}
	if (!node->items.len)
		pairs_add(pool, values, path, str_or(node->text, "{}"));
	EACH (item, &node->items)
		flatten(values, pool_printf(pool, "%s%s%s", path, *path ? "." : "", item->key), item);
}
