/* Effects on nodes and pods. Each is sent at most once, and only to the object with the pinned UID. */
#include "platform/kube/kube.h"

enum {
	TIMEOUT_MS = 15000
};

struct change_sent {
	struct kube *kube;
	struct pool pool;
	struct effect effect;
	struct buf path;
	struct call *call;
	bool writing;
	enum outcome refusal; /* to report on the next tick, with `why` */
	const char *why;
};

static void
finish(struct change_sent *change, enum outcome outcome, const char *text)
{
	struct kube *kube = change->kube;

	for (size_t i = kube->changes.len; i--;) {
		if (kube->changes.at[i] == change)
			vec_remove(&kube->changes, i);
	}
	call_abandon(&change->call);
	kube->env->outcome(kube->env->engine, change->effect.id, outcome, text);
	buf_fini(&change->path);
	pool_fini(&change->pool);
	free(change);
}

static void
refuse(struct change_sent *change, enum outcome outcome, const char *why)
{
	change->refusal = outcome;
	change->why = pool_str(&change->pool, why);
	kube_wake(change->kube);
}

static bool
refuse_if_unusable(struct change_sent *change)
{
	if (!kube_usable(change->kube))
		refuse(change, OUTCOME_NOT_NOW,
		       str_or(change->kube->trouble, "not connected to the API server"));
	return change->refusal;
}

static const char *
find_cause(const json_t *status, const char *reason)
{
	json_t *cause;
	size_t index;

	json_array_foreach (json_object_get(json_object_get(status, "details"), "causes"), index, cause) {
		if (str_eq(call_text(cause, "reason", NULL), reason))
			return str_or(call_text(cause, "message", NULL), reason);
	}
	return NULL;
}

static enum outcome
judge(const struct change_sent *change, const struct http_reply *reply, const json_t *json)
{
	const char *message = str_or(call_text(json, "message", NULL), "");
	bool gone = reply->status == 404 && str_eq(call_text(json, "reason", NULL), "NotFound");

	/* A canary's name is its own, so one that exists is from a request whose reply was lost. */
	if (change->effect.kind == EFFECT_START_CANARY && (gone || reply->status == 409))
		return gone ? OUTCOME_FAILED : OUTCOME_DONE;
	if (change->writing &&
	    (reply->status / 100 == 2 || (gone && change->effect.kind >= EFFECT_DELETE_NODE)))
		return OUTCOME_DONE;
	if (reply->error)
		return change->writing && reply->sent ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
	if (reply->status == 429 && find_cause(json, "DisruptionBudget"))
		return OUTCOME_HELD;
	if (reply->status == 401 || reply->status == 404 || reply->status == 409 || reply->status == 429 ||
	    find_cause(json, "NamespaceTerminating") || strstr(message, "failed calling webhook") ||
	    strstr(message, "metadata.uid: Invalid value"))
		return OUTCOME_NOT_NOW;
	if (reply->status < 500 || strstr(message, "more than one PodDisruptionBudget"))
		return OUTCOME_FAILED;
	/* A proxy's error, or a timeout inside the server, says nothing of what was stored. */
	return change->writing ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
}

static void
on_reply(void *arg, const struct http_reply *reply, json_t *json)
{
	struct change_sent *change = arg;
	enum outcome outcome = judge(change, reply, json);
	struct err cause = call_cause(reply, json);

	if (reply->error || reply->status == 401)
		session_probe(change->kube, 0);
	if (outcome == OUTCOME_DONE)
		finish(change, outcome, reply->status == 404 ? "it was gone already" : "");
	else
		finish(change, outcome,
		       outcome == OUTCOME_HELD ? find_cause(json, "DisruptionBudget") : cause.text);
}

static void
send_request(struct change_sent *change, struct call_request request)
{
	change->writing = request.method;
	request.path = change->path.at;
	request.timeout_ms =
		change->effect.timeout_ms ? MIN(change->effect.timeout_ms, TIMEOUT_MS) : TIMEOUT_MS;
	request.arg = change;
	call_start(change->kube->server, &change->call, &request);
}

static json_t *
taints_after(struct change_sent *change, const json_t *before)
{
	json_t *taints = json_array(), *taint;
	size_t index;

	json_array_foreach (before, index, taint) {
		const char *name =
			pool_printf(&change->pool, "%s:%s", str_or(call_text(taint, "key", NULL), ""),
		                    str_or(call_text(taint, "effect", NULL), ""));

		if (!pairs_get(&change->effect.values, name))
			json_array_append(taints, taint);
	}
	if (change->effect.kind == EFFECT_UNTAINT)
		return taints;
	EACH (value, &change->effect.values) {
		char *effect = pool_str(&change->pool, value->key), *key = strsep(&effect, ":");

		json_array_append_new(taints, json_pack("{s:s, s:s, s:s*}", "key", key, "value", value->value,
		                                        "effect", effect));
	}
	return taints;
}

static json_t *
node_patch(struct change_sent *change, const json_t *node)
{
	enum effect_kind kind = change->effect.kind;
	json_t *metadata = json_pack("{s:s}", "uid", change->effect.uid), *spec = json_object();

	if (kind == EFFECT_LABEL) {
		json_t *values = json_object();

		EACH (value, &change->effect.values)
			json_object_set_new(values, value->key, json_string(value->value));
		json_object_set_new(metadata, "labels", values);
	} else if (kind == EFFECT_CORDON || kind == EFFECT_UNCORDON) {
		json_object_set_new(spec, "unschedulable", json_boolean(kind == EFFECT_CORDON));
	} else {
		json_object_set_new(
			spec, "taints",
			taints_after(change, json_object_get(json_object_get(node, "spec"), "taints")));
	}
	/* These rest on what was just read, so they must lose to any write since. */
	if (kind == EFFECT_CORDON || kind == EFFECT_TAINT || kind == EFFECT_UNTAINT)
		json_object_set(metadata, "resourceVersion",
		                json_object_get(json_object_get(node, "metadata"), "resourceVersion"));
	return json_pack("{s:o, s:o}", "metadata", metadata, "spec", spec);
}

static void
on_node(void *arg, const struct http_reply *reply, json_t *node)
{
	struct change_sent *change = arg;
	bool cordoned = json_is_true(json_object_get(json_object_get(node, "spec"), "unschedulable"));

	if (!call_ok(reply))
		on_reply(change, reply, node);
	else if (!str_eq(call_text(node, "metadata", "uid"), change->effect.uid))
		finish(change, OUTCOME_NOT_NOW, "another node has that name now");
	else if (change->effect.kind == EFFECT_CORDON && cordoned)
		finish(change, OUTCOME_NOT_NOW, "it is cordoned already");
	else if (!refuse_if_unusable(change))
		send_request(change, (struct call_request){ "PATCH", .body = node_patch(change, node),
		                                            .done = on_reply });
}

static json_t *
delete_options(const struct change_sent *change)
{
	return json_pack("{s:{s:s}}", "preconditions", "uid", change->effect.uid);
}

static void
evict(struct change_sent *change)
{
	const struct effect *effect = &change->effect;
	const struct pod *pod =
		feed_get(store_feed(change->kube->env->store, SOURCE_PODS, NULL), effect->object);
	char *name = pool_str(&change->pool, effect->object), *space = strsep(&name, "/");

	/* The server would refuse it too, but only after spending a disruption of the successor's budget. */
	if (pod && !str_eq(pod->meta.uid, effect->uid)) {
		refuse(change, OUTCOME_NOT_NOW, "another pod has that name now");
		return;
	}

	json_t *body = json_pack("{s:s, s:s, s:{s:s*, s:s}, s:o}", "apiVersion", "policy/v1", "kind",
	                         "Eviction", "metadata", "name", name, "namespace", space, "deleteOptions",
	                         delete_options(change));

	buf_puts(&change->path, "/eviction");
	send_request(change, (struct call_request){ "POST", .body = body, .done = on_reply });
}

static void
start(struct change_sent *change)
{
	const struct effect *effect = &change->effect;

	if (effect->kind >= EFFECT_EVICT) {
		call_pod_path(&change->path, effect->object);
	} else {
		buf_puts(&change->path, "/api/v1/nodes/");
		call_escape(&change->path, effect->object, strlen(effect->object));
	}

	json_t *options = delete_options(change);
	const char *last = strrchr(change->path.at, '/') + 1;

	/* Without a name the path is the whole collection's, and without options a delete is unconditional.
	 */
	if (!options || !*effect->uid || last[strspn(last, ".")] == '\0')
		refuse(change, OUTCOME_FAILED, "the object's name and UID are not both known");
	else if (effect->kind == EFFECT_EVICT)
		evict(change);
	else if (effect->kind == EFFECT_DELETE_NODE || effect->kind == EFFECT_DELETE_POD)
		send_request(change, (struct call_request){ "DELETE", .body = json_incref(options),
		                                            .done = on_reply });
	else
		send_request(change, (struct call_request){ .done = on_node });
	json_decref(options);
}

static void
start_canary(struct change_sent *change)
{
	const struct effect *effect = &change->effect;
	const struct window_canary *canary = &change->kube->env->window->canary;
	bool creates = effect->kind == EFFECT_START_CANARY;
	json_t *body =
		creates ? canary_job(canary, effect) : json_pack("{s:s}", "propagationPolicy", "Background");

	buf_printf(&change->path, "/apis/batch/v1/namespaces/%.*s/jobs%s", (int)strcspn(effect->object, "/"),
	           effect->object, creates ? "" : strchr(effect->object, '/'));
	if (body)
		send_request(change, (struct call_request){ creates ? "POST" : "DELETE", .body = body,
		                                            .done = on_reply });
	else
		refuse(change, OUTCOME_FAILED, "the canary's settings are not valid text");
}

bool
change_send(struct kube *kube, const struct effect *effect)
{
	bool of_canary = effect->kind == EFFECT_START_CANARY || effect->kind == EFFECT_REMOVE_CANARY;

	if (effect->kind > EFFECT_DELETE_POD && !of_canary)
		return false;

	struct change_sent *change = xcalloc(1, sizeof(*change));

	change->kube = kube;
	change->effect = (struct effect){
		.id = effect->id,
		.kind = effect->kind,
		.object = pool_str(&change->pool, str_or(effect->object, "")),
		.uid = pool_str(&change->pool, str_or(effect->uid, "")),
		.timeout_ms = effect->timeout_ms,
		.values = pairs_copy(&change->pool, &effect->values),
	};
	*vec_add(&kube->changes) = change;
	if (!refuse_if_unusable(change))
		(of_canary ? start_canary : start)(change);
	return true;
}

void
change_flush(struct kube *kube, bool closing)
{
	/* A change sent from within an outcome joins the end, and waits for the next tick. */
	for (size_t i = kube->changes.len; i--;) {
		struct change_sent *change = kube->changes.at[i];

		if (change->refusal)
			finish(change, change->refusal, change->why);
		else if (closing)
			finish(change, change->writing ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW,
			       "pitwall is closing");
	}
}
