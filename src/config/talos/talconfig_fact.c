/* What the core learns of a talconfig: its nodes, and how the edit that it asks about would go. */
#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/str.h"
#include "config/talos/talconfig_edit.h"

static struct talos_node
node_copy(struct pool *pool, const struct talos_node *node)
{
	struct talos_node copy = {
		.hostname = pool_str(pool, node->hostname),
		.ips = names_copy(pool, &node->ips),
		.prefixes = names_copy(pool, &node->prefixes),
		.macs = names_copy(pool, &node->macs),
		.patches = names_copy(pool, &node->patches),
		.disk = pairs_copy(pool, &node->disk),
		.gateway = pool_str(pool, node->gateway),
		.vip = pool_str(pool, node->vip),
		.schematic = pool_str(pool, node->schematic),
		.control_plane = node->control_plane,
		.dhcp = node->dhcp,
		.typicality = node->typicality,
	};

	EACH (identifier, &node->identifiers) {
		struct talos_identifier *own = list_add(pool, &copy.identifiers);
		const char **texts[] = { &own->value, &own->written, &own->place,
			                 &own->field, &own->length,  &own->file };

		*own = *identifier;
		for (size_t i = 0; i < COUNT(texts); i++)
			*texts[i] = pool_str(pool, *texts[i]);
	}
	return copy;
}

const char *
splice_digest(const struct talconfig *config, const struct splice *splice)
{
	return encoding_sha256(config->pool,
	                       pool_printf(config->pool, "%s%s", config->text, splice_apply(config, splice)));
}

/* The file is replaced by another, so its directory must be writable too. */
static int
check_writable(const struct talconfig *config, const struct splice *splice, struct err *err)
{
	if (str_eq(splice->removed, splice->added))
		return 0;

	char *real = realpath(config->path, NULL);
	int status = !real || access(real, W_OK) || access(dirname(real), W_OK)
	                     ? err_set(err, "%s cannot be written: %s", config->path, strerror(errno))
	                     : 0;

	free(real);
	return status;
}

/* talhelper leaves the file of a node that has no block any more. */
void
talconfig_note_rendered(const struct talconfig *config, const char *rendered, const char *hostname,
                        struct splice *splice)
{
	int index = talconfig_find(config, hostname);
	const char *path = index < 0 ? NULL : talconfig_rendered_path(config, rendered, (size_t)index);

	if (path && access(path, F_OK) == 0)
		names_add(config->pool, &splice->notes,
		          pool_printf(config->pool, "%s holds the cluster's secrets: delete it.", path));
}

int
talconfig_try(const struct talconfig *config, const char *rendered, const struct pairs *values,
              struct splice *splice, struct err *err)
{
	const char *retired = pairs_get(values, "remove");

	if (retired ? talconfig_remove(config, retired, splice, err)
	            : talconfig_declare(config, values, splice, err))
		return -1;
	talconfig_note_rendered(config, rendered, retired, splice);
	return check_writable(config, splice, err);
}

/* The predecessor's block is taken out of the talconfig as the edit would leave that. */
static const char *
removal_error(struct pool *pool, const struct talconfig *config, const struct splice *splice,
              const char *retired)
{
	struct talconfig after = *config;
	struct splice removal;
	struct err err;

	if (talconfig_parse(&after, splice_apply(config, splice), &err) < 0 ||
	    talconfig_remove(&after, retired, &removal, &err) < 0 ||
	    check_writable(config, &removal, &err) < 0)
		return pool_str(pool, err.text);
	return NULL;
}

static void
read_edit(struct talconfig_fact *fact, const struct talconfig *config, const char *rendered,
          const struct pairs *values)
{
	struct pool *pool = &fact->fact.pool;
	struct splice splice = { .removed = "", .added = "" };
	struct err err;

	if ((pairs_get(values, "hostname") || pairs_get(values, "remove")) &&
	    talconfig_try(config, rendered, values, &splice, &err) < 0) {
		fact->edit.error = pool_str(pool, err.text);
		return;
	}

	struct names diff = splice_diff(config, &splice);

	fact->edit.digest = pool_str(pool, splice_digest(config, &splice));
	fact->edit.diff = names_copy(pool, &diff);
	fact->edit.notes = names_copy(pool, &splice.notes);
	fact->edit.unverified = names_copy(pool, &splice.unverified);
	if (pairs_get(values, "retires"))
		fact->edit.removal_error = removal_error(pool, config, &splice, pairs_get(values, "retires"));
}

struct talconfig_fact *
talconfig_fact_new(const struct talconfig *config, const char *rendered, const struct pairs *values)
{
	struct talconfig_fact *fact = fact_new(struct talconfig_fact);
	struct pool *pool = &fact->fact.pool;

	fact->version = pool_str(pool, config->version);
	fact->kubernetes = pool_str(pool, config->kubernetes);
	EACH (node, &config->nodes)
		*list_add(pool, &fact->nodes) = node_copy(pool, node);
	read_edit(fact, config, rendered, values);
	return fact;
}
