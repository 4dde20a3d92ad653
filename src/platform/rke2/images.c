/* A host's images: reading its store, pulling into it, and filling agent/images before RKE2 first starts. */
#include <jansson.h>

#include "base/units.h"
#include "platform/json.h"
#include "platform/rke2/report.h"
#include "platform/rke2/rke2.h"

enum {
	READ_MS = SECONDS(12),
	CHANGE_MS = SECONDS(30),
	PIECE_MS = MINUTES(4), /* less than the time for which the old node keeps an idle export */
	PIECE = 3 << 20,
};

/* What the join will set, and the host's own files may not say yet; or "". */
static const char *
data_directory(const struct rke2 *rke2, const struct target *target)
{
	return str_or(pairs_get(&target->spec->config, "data-dir"),
	              str_or(pairs_get(&rke2->pollers.env->window->rke2.config, "data-dir"), ""));
}

/* A tarball's index.json gives digests, and its manifest.json image IDs. `docker save` may have only that. */
static void
add_archive(struct image_store *store, const char *text)
{
	struct pool *pool = &store->fact.pool;
	json_t *root = json_loads(text, 0, NULL), *entry, *tag;
	size_t i, j;

	json_array_foreach (json_object_get(root, "manifests"), i, entry) {
		const char *name, *digest;

		if (json_unpack(entry, "{s:s, s:{s:s}}", "digest", &digest, "annotations",
		                "io.containerd.image.name", &name) == 0)
			image_store_add(store, name, IMAGE_STAGED)->digest = pool_str(pool, digest);
	}
	json_array_foreach (root, i, entry) {
		const char *config = basename(str_or(json_text_at(entry, "Config"), ""));

		json_array_foreach (json_object_get(entry, "RepoTags"), j, tag)
			image_store_add(store, json_string_value(tag), IMAGE_STAGED)->id =
				pool_printf(pool, "sha256:%.*s", (int)strcspn(config, "."), config);
	}
	json_decref(root);
}

/* Each line is "NAME DIGEST". */
static void
add_stored(struct image_store *store, struct pool *pool, const struct pairs *report)
{
	struct pairs digests = { 0 };

	EACH (line, report) {
		char *digest = str_eq(line->key, "image") ? pool_str(pool, line->value) : NULL;
		const char *name = strsep(&digest, " ");

		pairs_add(pool, &digests, name, digest);
	}
	image_store_fill(store, &digests);
}

struct image_store *
images_parse(const char *text)
{
	struct image_store *store = fact_new(struct image_store);
	struct pool pool = { 0 };
	struct pairs report = report_parse(&pool, text);

	store->running = pairs_get(&report, "running");
	store->has_staged = pairs_get(&report, "staged");
	add_stored(store, &pool, &report);
	EACH (line, &report) {
		if (str_eq(line->key, "archive"))
			add_archive(store, line->value);
		else if (str_eq(line->key, "listed"))
			image_store_add(store, line->value, IMAGE_LISTED);
	}
	pool_fini(&pool);
	return store;
}

static void
on_read(void *arg, const struct ssh_result *result)
{
	if (!rke2_read_failed(arg, result))
		poller_put_take(arg, images_parse(buf_text(&result->out)));
}

void
images_read(struct poller *poller)
{
	const struct target *target = &poller->subscription.target;

	rke2_call(poller->platform, target,
	          (const char *[]){ "read_images", data_directory(poller->platform, target), NULL },
	          (struct ssh_request){ .timeout_ms = READ_MS, .done = on_read, .arg = poller });
}

/* Calls a function on the new host, with its data directory and two more arguments. */
static void
call_new(struct operation *op, const char *function, const char *first, const char *second,
         struct ssh_request request)
{
	const struct target *target = &op->effect.target;

	request.arg = op;
	rke2_call(op->platform, target,
	          (const char *[]){ function, data_directory(op->platform, target), first, second, NULL },
	          request);
}

static const char *
file_name(struct operation *op)
{
	return pool_printf(&op->pool, "pitwall-%016llx", (unsigned long long)str_hash(0, op->effect.object));
}

static void
on_changed(void *arg, const struct ssh_result *result)
{
	if (!rke2_operation_failed(arg, result))
		operation_end(arg, OUTCOME_DONE, "%s", "");
}

void
images_change(struct operation *op)
{
	static const char *const functions[EFFECT_COUNT] = {
		[EFFECT_LIST_IMAGE] = "list_image",
		[EFFECT_PULL_IMAGE] = "pull_image",
		[EFFECT_CLEAR_IMAGES] = "clear_images",
	};
	enum effect_kind kind = op->effect.kind;
	int64_t timeout_ms = kind == EFFECT_PULL_IMAGE ? operation_timeout_ms(op, CHANGE_MS) : CHANGE_MS;

	call_new(op, functions[kind], op->effect.object, file_name(op),
	         (struct ssh_request){ .timeout_ms = timeout_ms, .done = on_changed });
}

/* An export goes from the old node to the new host piece by piece, in base64, which only they decode. */
struct copy {
	struct target from;
	const char *path, *sha256;
	int64_t size, pieces;
};

static void
call_old(struct operation *op, const char *const *words, struct ssh_request request)
{
	request.arg = op;
	rke2_call(op->platform, &((struct copy *)op->state)->from, words, request);
}

static bool
cancelled(struct operation *op)
{
	bool closing = ((struct pollers *)op->platform)->closing;

	if (closing)
		operation_end(op, OUTCOME_NOT_NOW, "cancelled");
	return closing;
}

/* Trouble on the old node is final, so that the image is listed rather than waited for. */
static bool
source_failed(struct operation *op, const struct ssh_result *result)
{
	const struct copy *copy = op->state;

	if (cancelled(op))
		return true;
	if (result->end == SSH_RAN && result->status == 0)
		return false;
	operation_end(op, OUTCOME_FAILED, "%s: %s", copy->from.name,
	              result->end == SSH_RAN ? str_or(last_line(&op->pool, &result->err), "the export failed")
	                                     : result->error);
	return true;
}

static void
on_kept(void *arg, const struct ssh_result *result)
{
	struct operation *op = arg;

	if (!rke2_operation_failed(op, result))
		operation_end(op, OUTCOME_DONE, "%s", units_bytes(((struct copy *)op->state)->size).text);
}

static void copy_next(struct operation *op);

static void
on_written(void *arg, const struct ssh_result *result)
{
	if (!cancelled(arg) && !rke2_operation_failed(arg, result))
		copy_next(arg);
}

static void
on_piece(void *arg, const struct ssh_result *result)
{
	struct operation *op = arg;
	struct copy *copy = op->state;

	if (!source_failed(op, result))
		call_new(op, "append_image", copy->pieces++ ? "next" : "first", buf_text(&result->out),
		         (struct ssh_request){ .timeout_ms = PIECE_MS, .done = on_written });
}

static void
copy_next(struct operation *op)
{
	const struct copy *copy = op->state;
	char size[24], index[24];

	str_set(size, "%d", PIECE);
	str_set(index, "%lld", (long long)copy->pieces);
	if (copy->pieces * PIECE >= copy->size)
		call_new(op, "keep_image", copy->sha256, file_name(op),
		         (struct ssh_request){ .timeout_ms = operation_timeout_ms(op, PIECE_MS),
		                               .done = on_kept });
	else
		call_old(
			op, (const char *[]){ "read_export", copy->path, size, index, NULL },
			(struct ssh_request){ .timeout_ms = PIECE_MS, .limit = 2 * PIECE, .done = on_piece });
}

static void
on_exported(void *arg, const struct ssh_result *result)
{
	struct operation *op = arg;
	struct copy *copy = op->state;

	if (source_failed(op, result))
		return;

	struct pairs report = report_parse(&op->pool, buf_text(&result->out));

	copy->path = pairs_get(&report, "path");
	copy->sha256 = pairs_get(&report, "sha256");
	copy->size = strtoll(str_or(pairs_get(&report, "size"), "0"), NULL, 10);
	if (copy->path && copy->sha256 && copy->size > 0)
		copy_next(op);
	else
		operation_end(op, OUTCOME_FAILED, "%s exported nothing", copy->from.name);
}

void
images_copy(struct operation *op)
{
	const struct pairs *values = &op->effect.values;
	struct copy *copy = op->state = pool_alloc(&op->pool, sizeof(*copy));

	EACH (replacement, &op->env->window->replacements) {
		if (&replacement->successor == op->effect.target.spec)
			copy->from =
				(struct target){ .id = target_id_parse(&op->pool, pairs_get(values, "id")),
				                 .name = replacement->old.name,
				                 .address = pairs_get(values, "address"),
				                 .host_key = pairs_get(values, "host-key"),
				                 .spec = &replacement->old };
	}
	call_old(op, (const char *[]){ "export_image", op->effect.object, NULL },
	         (struct ssh_request){ .timeout_ms = operation_timeout_ms(op, PIECE_MS),
	                               .done = on_exported });
}
