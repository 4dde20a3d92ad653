/*
 * Whether each set that the subscription names could still make a pod. A trial reads the set's template, has
 * the server admit a pod of it in a dry run, and looks up what that pod names. Nothing is stored.
 */
#include "platform/kube/kube.h"
#include "platform/kube/template.h"

enum {
	MOST_AT_ONCE = 8,
	TIMEOUT_MS = 35000, /* A webhook may take 30 s. */
	RETRY_LEAST_MS = 2000,
	RETRY_MOST_MS = 30000,
};

/* A table without objects holds not even a Secret's annotations, into which kubectl copies its data. */
#define NAMES_ONLY "application/json;as=Table;g=meta.k8s.io;v=v1"

struct trial {
	struct admissions *admissions;
	struct pool pool;
	const char *key, *kind, *space, *name;
	bool subscribed;
	int64_t began_ms, due_ms, retry_ms;
	int64_t proven_ms;  /* The latest trial that came to an answer began at this time. */
	struct err failure; /* Its text is empty unless the latest trial failed. */

	/* These last as long as one trial. */
	struct call *call;
	struct admission *fact;
	struct pool scratch;
	struct references references;
	size_t looked_up;
};

struct admissions {
	struct kube_reader reader;
	VEC(struct trial *) trials; /* They are sorted by key, as the subscription is. */
};

static void
discard(struct trial *trial)
{
	call_abandon(&trial->call);
	fact_free(trial->fact);
	trial->fact = NULL;
	pool_fini(&trial->scratch);
}

static void
publish(struct admissions *admissions)
{
	struct kube_reader *reader = &admissions->reader;
	int64_t now_ms = kube_now(reader->kube), oldest_ms = now_ms;

	EACH (trial, &admissions->trials) {
		if (*(*trial)->failure.text) {
			reader_fail(reader, 0, (*trial)->failure.text);
			return;
		}
		oldest_ms = MIN(oldest_ms, (*trial)->proven_ms);
	}
	if (kube_usable(reader->kube))
		store_fail(reader->kube->env->store, reader->feed, oldest_ms ? FEED_LIVE : FEED_LOADING,
		           oldest_ms, "");
}

static void start_due(struct kube_reader *reader);

static void
end(struct trial *trial, bool passed)
{
	struct kube_reader *reader = &trial->admissions->reader;

	trial->retry_ms = passed ? 0 : MIN(MAX(2 * trial->retry_ms, RETRY_LEAST_MS), RETRY_MOST_MS);
	trial->due_ms = kube_now(reader->kube) + (passed ? ADMISSION_EVERY_MS : trial->retry_ms);
	discard(trial);
	start_due(reader);
}

static void
conclude(struct trial *trial)
{
	struct kube_reader *reader = &trial->admissions->reader;
	struct admission *fact = trial->fact;

	store_put_take(reader->kube->env->store, reader->feed, fact);
	reader->feed->paged_ms = kube_now(reader->kube);
	trial->fact = NULL;
	trial->proven_ms = trial->began_ms;
	*trial->failure.text = '\0';
	end(trial, !fact->refusal);
}

static void
fail(struct trial *trial, const struct http_reply *reply, const json_t *json)
{
	err_format(&trial->failure, "%s/%s: %s", trial->space, trial->name, call_cause(reply, json).text);
	end(trial, false);
}

static void
send_request(struct trial *trial, struct buf *path, struct call_request request)
{
	request.path = path->at;
	request.timeout_ms = TIMEOUT_MS;
	request.arg = trial;
	call_start(trial->admissions->reader.kube->server, &trial->call, &request);
	buf_fini(path);
}

static struct buf
collection_path(const char *group, const char *space, const char *resource)
{
	struct buf path = { 0 };

	buf_printf(&path, "%s%s", group, space ? "/namespaces/" : "");
	call_escape(&path, space, space ? strlen(space) : 0);
	buf_printf(&path, "/%s", resource);
	return path;
}

static void look_up_next(struct trial *trial);

static void
on_reference(void *arg, const struct http_reply *reply, json_t *json)
{
	struct trial *trial = arg;
	const struct reference *reference = &trial->references.at[trial->looked_up++];
	struct pool *pool = &trial->fact->fact.pool;

	if (reply->status == 404 && str_eq(call_text(json, "details", "name"), reference->name)) {
		trial->fact->refusal =
			pool_printf(pool, "%s %s is gone: %s", reference->kind, reference->name,
		                    str_or(call_text(json, "message", NULL), "not found"));
	} else if (reply->status >= 403 && reply->status <= 406) {
		names_add_once(pool, &trial->fact->unproved,
		               pool_printf(pool, "this user may not get %s", reference->resource));
	} else if (!call_ok(reply)) {
		fail(trial, reply, json);
		return;
	}
	look_up_next(trial);
}

static void
look_up_next(struct trial *trial)
{
	if (trial->fact->refusal || trial->looked_up == trial->references.len) {
		conclude(trial);
		return;
	}

	const struct reference *reference = &trial->references.at[trial->looked_up];
	struct buf path = reference->of_cluster
	                          ? collection_path("/apis/scheduling.k8s.io/v1", NULL, reference->resource)
	                          : collection_path("/api/v1", trial->space, reference->resource);

	buf_puts(&path, "/");
	call_escape(&path, reference->name, strlen(reference->name));
	buf_puts(&path, "?includeObject=None");
	send_request(trial, &path, (struct call_request){ .accept = NAMES_ONLY, .done = on_reference });
}

static void
on_dry_run(void *arg, const struct http_reply *reply, json_t *json)
{
	struct trial *trial = arg;

	if (!reply->error && template_read_answer(trial->fact, reply->status, json))
		look_up_next(trial);
	else
		fail(trial, reply, json);
}

static void
on_set(void *arg, const struct http_reply *reply, json_t *json)
{
	struct trial *trial = arg;
	json_t *pod = template_pod(trial->kind, json_array_get(json_object_get(json, "items"), 0));

	if (!pod) {
		/* A set that has just been deleted makes no pod, and the watch will say so. */
		if (call_ok(reply))
			conclude(trial);
		else
			fail(trial, reply, json);
		return;
	}

	struct buf path = collection_path("/api/v1", trial->space, "pods?dryRun=All");

	trial->references = template_references(&trial->scratch, pod);
	send_request(trial, &path, (struct call_request){ "POST", .body = pod, .done = on_dry_run });
}

/* A list of one needs no right beyond those of the watch. */
static void
begin(struct trial *trial)
{
	struct buf path =
		collection_path("/apis/apps/v1", trial->space,
	                        str_eq(trial->kind, "StatefulSet") ? "statefulsets" : "replicasets");

	trial->began_ms = kube_now(trial->admissions->reader.kube);
	trial->looked_up = 0;
	trial->fact = fact_new(struct admission);
	trial->fact->fact.key = pool_str(&trial->fact->fact.pool, trial->key);
	buf_puts(&path, "?fieldSelector=metadata.name%3D");
	call_escape(&path, trial->name, strlen(trial->name));
	send_request(trial, &path, (struct call_request){ .done = on_set });
}

static void
start_due(struct kube_reader *reader)
{
	struct admissions *admissions = (struct admissions *)reader;
	int64_t now_ms = kube_now(reader->kube);
	size_t running = 0;

	EACH (trial, &admissions->trials)
		running += (*trial)->call != NULL;
	EACH (each, &admissions->trials) {
		struct trial *trial = *each;
		bool due = now_ms >= trial->due_ms || trial->began_ms < reader->since_ms;

		if (due && !trial->call && running < MOST_AT_ONCE && kube_usable(reader->kube)) {
			begin(trial);
			running++;
		}
	}
	reader->due_ms = now_ms + SECONDS(1);
	publish(admissions);
}

static struct trial *
trial_new(struct admissions *admissions, const char *key)
{
	struct trial *trial = xcalloc(1, sizeof(*trial));
	char *rest = pool_str(&trial->pool, key);

	trial->admissions = admissions;
	trial->key = pool_str(&trial->pool, key);
	trial->kind = strsep(&rest, "/");
	trial->space = str_or(strsep(&rest, "/"), "");
	trial->name = str_or(rest, "");
	return trial;
}

static void
trial_free(struct trial *trial)
{
	discard(trial);
	pool_fini(&trial->pool);
	free(trial);
}

static void
admission_subscribe(struct kube_reader *reader, const struct subscription *subscription)
{
	struct admissions *admissions = (struct admissions *)reader, before = *admissions;
	size_t at = 0;

	memset(&admissions->trials, 0, sizeof(admissions->trials));
	EACH (set, &subscription->values) {
		while (at < before.trials.len && strcmp(before.trials.at[at]->key, set->key) < 0)
			at++;

		bool known = at < before.trials.len && str_eq(before.trials.at[at]->key, set->key);
		struct trial *trial = known ? before.trials.at[at] : trial_new(admissions, set->key);

		trial->subscribed = known;
		*vec_add(&admissions->trials) = trial;
	}
	EACH (trial, &before.trials) {
		if (!(*trial)->subscribed) {
			store_delete(reader->kube->env->store, reader->feed, (*trial)->key);
			trial_free(*trial);
		}
	}
	EACH (trial, &admissions->trials)
		(*trial)->subscribed = false;
	vec_fini(&before.trials);
	reader->due_ms = 0;
	publish(admissions);
}

/* A trial that is cut short is still due. */
static void
admission_reset(struct kube_reader *reader)
{
	EACH (trial, &((struct admissions *)reader)->trials) {
		if ((*trial)->call)
			(*trial)->due_ms = 0;
		discard(*trial);
	}
}

static void
admission_fini(struct kube_reader *reader)
{
	struct admissions *admissions = (struct admissions *)reader;

	EACH (trial, &admissions->trials)
		trial_free(*trial);
	vec_fini(&admissions->trials);
}

const struct kube_reader_type admission_reader = {
	.size = sizeof(struct admissions),
	.subscription = admission_subscribe,
	.start = start_due,
	.reset = admission_reset,
	.fini = admission_fini,
};
