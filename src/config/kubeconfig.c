#include "config/kubeconfig.h"

#include <errno.h>
#include <unistd.h>

#include "base/str.h"
#include "config/kubeconfig_entry.h"

struct files {
	struct pool *pool;
	LIST(const struct yaml *) roots;
};

static int
add_file(struct files *files, const char *path, struct err *err)
{
	const struct yaml *root = yaml_load(files->pool, path, YAML_LENIENT, err);

	if (!root || yaml_expect(root, YAML_MAP, err))
		return -1;
	*list_add(files->pool, &files->roots) = root;
	return 0;
}

static int
find_files(struct files *files, const char *path, struct err *err)
{
	if (!str_empty(path))
		return add_file(files, path, err);

	const char *listed = getenv("KUBECONFIG");
	const char *fallback = pool_printf(files->pool, "%s/.kube/config", str_or(getenv("HOME"), ""));
	char *rest = pool_str(files->pool, str_or(listed, fallback));

	while ((path = strsep(&rest, str_empty(listed) ? "" : ":"))) {
		if ((access(path, F_OK) == 0 || errno != ENOENT) && add_file(files, path, err))
			return -1;
	}
	if (!files->roots.len)
		return err_set(err, "no kubeconfig at %s: give --kubeconfig or set KUBECONFIG",
		               str_or(listed, fallback));
	return 0;
}

/* The body of the entry of this kind and name. The first file that has one wins, whole. */
static const struct yaml *
find_entry(const struct files *files, const char *kind, const char *name, const struct yaml *named_at,
           struct err *err)
{
	struct names known = { 0 };

	EACH (root, &files->roots) {
		const struct yaml *list = yaml_get(*root, pool_printf(files->pool, "%ss", kind)),
				  *found = NULL;

		if (!list)
			continue;
		if (yaml_expect(list, YAML_LIST, err))
			return NULL;
		EACH (entry, &list->items) {
			const char *its_name = str_or(yaml_get_text(entry, "name"), "");

			names_add(files->pool, &known, its_name);
			if (!str_eq(its_name, name))
				continue;
			if (found) {
				yaml_format(entry, err, "%s '%s' is already defined on line %d", kind, name,
				            found->line);
				return NULL;
			}
			found = entry;
		}
		if (found) {
			const struct yaml *body = yaml_get(found, kind);

			if (!body) {
				struct yaml *empty = pool_alloc(files->pool, sizeof(*empty));

				*empty = (struct yaml){ found->file, YAML_MAP, found->line, kind };
				body = empty;
			}
			return yaml_expect(body, YAML_MAP, err) ? NULL : body;
		}
	}
	yaml_unknown(named_at, kind, name, &known, err);
	return NULL;
}

static const struct yaml *
find_context(struct kubeconfig *config, const struct files *files, const char *name, struct err *err)
{
	const struct yaml *named_at = files->roots.at[0];

	EACH (root, &files->roots) {
		if (str_empty(name) && !str_empty(name = yaml_get_text(*root, "current-context")))
			named_at = yaml_get(*root, "current-context");
	}
	if (str_empty(name)) {
		yaml_format(named_at, err, "no current-context is set: give --context");
		return NULL;
	}
	config->context = pool_str(&config->pool, name);
	return find_entry(files, "context", name, named_at, err);
}

static int
load(struct kubeconfig *config, const char *path, const char *name, struct err *err)
{
	struct files files = { &config->pool };
	const struct yaml *context, *cluster, *user;

	if (find_files(&files, path, err) || !(context = find_context(config, &files, name, err)))
		return -1;
	config->cluster_name = yaml_get_text(context, "cluster");
	config->user_name = str_or(yaml_get_text(context, "user"), NULL);
	if (str_empty(config->cluster_name))
		return yaml_fail(context, err, "context '%s' names no cluster", config->context);
	cluster = find_entry(&files, "cluster", config->cluster_name, yaml_get(context, "cluster"), err);
	if (!cluster || kubeconfig_read_cluster(config, cluster, err))
		return -1;
	if (!config->user_name)
		return 0;
	user = find_entry(&files, "user", config->user_name, yaml_get(context, "user"), err);
	return user ? kubeconfig_read_user(config, user, err) : -1;
}

int
kubeconfig_load(struct kubeconfig *config, const char *path, const char *context, struct err *err)
{
	*config = (struct kubeconfig){ 0 };
	if (load(config, path, context, err) == 0)
		return 0;
	kubeconfig_fini(config);
	return -1;
}

void
kubeconfig_fini(struct kubeconfig *config)
{
	pool_fini(&config->pool);
	*config = (struct kubeconfig){ 0 };
}
