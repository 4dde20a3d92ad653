/*
 * The Lease admits one operator. Each round reads it, then writes it if the subscription calls for that, on
 * condition that it is still as read. The server expires nothing, so pitwall's own clock decides when it has
 * lapsed.
 */
#include "base/units.h"
#include "platform/kube/kube.h"

#define LEASES "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
#define NAME "pitwall"
#define OPERATOR_KEY "pitwall/operator"
#define REPLACEMENT_KEY "pitwall/replacement"
#define PROCESS_KEY "pitwall/process"

enum {
	DURATION_S = 15,
	MARGIN_MS = 5000, /* for a change begun at the last moment to land before another may take over */
	EVERY_MS = 2000,
	RENEW_MS = 3000,
	RACE_MS = 100,
	TIMEOUT_MS = 4000,
};

struct lease_state {
	struct kube_reader reader;
	/* The subscription gives these, or they are empty. */
	char holder[256], operator_name[256], replacement[512];
	char process[256], follows[256];
	bool release, ended;

	int64_t read_ms, written_ms; /* when the latest of each began */
	int64_t renewed_ms;          /* when the last write that kept it ours began, or 0 */
	uint64_t version;            /* a digest of its resourceVersion */
	int64_t version_ms;          /* when we first saw that */
	bool releasing;
};

static const char *
annotation(const json_t *object, const char *key)
{
	return call_text(json_object_get(object, "metadata"), "annotations", key);
}

static const char *
holder_of(const json_t *object)
{
	return call_text(object, "spec", "holderIdentity");
}

static bool
is_ours(const struct lease_state *lease_state, const json_t *object)
{
	return str_eq(holder_of(object), lease_state->holder) &&
	       str_eq(str_or(annotation(object, PROCESS_KEY), ""), lease_state->process);
}

static bool
has_lapsed(const struct lease_state *lease_state, const json_t *object)
{
	json_int_t seconds =
		json_integer_value(json_object_get(json_object_get(object, "spec"), "leaseDurationSeconds"));

	return holder_of(object) && lease_state->read_ms - lease_state->version_ms >=
	                                    SECONDS(seconds > 0 ? MIN(seconds, INT32_MAX) : DURATION_S);
}

/* The core decides whom this process may follow, so a taker that it has not seen yet is left alone. */
static bool
may_follow(const struct lease_state *lease_state, const json_t *object)
{
	return !annotation(object, PROCESS_KEY) ||
	       str_eq(annotation(object, PROCESS_KEY), lease_state->follows);
}

/* It is held for our journal, by a process that is gone. */
static bool
is_inherited(const struct lease_state *lease_state, const json_t *object)
{
	return str_eq(holder_of(object), lease_state->holder) && may_follow(lease_state, object) &&
	       (lease_state->ended || !annotation(object, PROCESS_KEY) || has_lapsed(lease_state, object));
}

static void
observe(struct lease_state *lease_state, const json_t *object)
{
	uint64_t version = str_hash(0, str_or(call_text(object, "metadata", "resourceVersion"), ""));

	if (version != lease_state->version) {
		lease_state->version = version;
		lease_state->version_ms = kube_now(lease_state->reader.kube);
	}
	if (!is_ours(lease_state, object))
		lease_state->renewed_ms = 0;
}

static void
publish(struct lease_state *lease_state, const json_t *object)
{
	struct kube_reader *reader = &lease_state->reader;
	struct lease *lease = fact_new(struct lease);
	struct pool *pool = &lease->fact.pool;

	lease->holder = pool_str(pool, holder_of(object));
	lease->operator_name = lease->holder ? pool_str(pool, annotation(object, OPERATOR_KEY)) : NULL;
	lease->replacement = pool_str(pool, annotation(object, REPLACEMENT_KEY));
	lease->process = pool_str(pool, annotation(object, PROCESS_KEY));
	lease->lapsed = has_lapsed(lease_state, object);
	lease->held_until_ms =
		lease_state->renewed_ms ? lease_state->renewed_ms + SECONDS(DURATION_S) - MARGIN_MS : 0;
	lease->fact.digest = lease_state->version + (uint64_t)lease->held_until_ms * 2 + lease->lapsed;
	reader_put_take(reader, &lease->fact);
	if (kube_usable(reader->kube))
		store_seen(reader->kube->env->store, reader->feed, lease_state->read_ms);
}

static void
on_written(void *arg, const struct http_reply *reply, json_t *json)
{
	struct lease_state *lease_state = arg;
	struct kube_reader *reader = &lease_state->reader;

	if (call_ok(reply) && json) {
		lease_state->renewed_ms = lease_state->releasing ? 0 : lease_state->written_ms;
		observe(lease_state, json);
		publish(lease_state, json);
	} else if (reply->status == 409) {
		reader->due_ms = kube_now(reader->kube) + RACE_MS;
	} else {
		reader_fail(reader, lease_state->read_ms, call_cause(reply, json).text);
	}
	kube_wake(reader->kube);
}

static json_t *
member(json_t *object, const char *key)
{
	if (!json_is_object(json_object_get(object, key)))
		json_object_set_new(object, key, json_object());
	return json_object_get(object, key);
}

static void
set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, str_empty(text) ? json_null() : json_string(text));
	if (str_empty(text))
		json_object_del(object, key);
}

static void
write_lease(struct lease_state *lease_state, const json_t *read, bool release)
{
	struct kube_reader *reader = &lease_state->reader;
	json_t *object = read ? json_deep_copy(read) : json_pack("{s:{s:s}}", "metadata", "name", NAME);
	json_t *spec = member(object, "spec"),
	       *annotations = member(member(object, "metadata"), "annotations");
	char now[48];

	lease_state->written_ms = kube_now(reader->kube);
	lease_state->releasing = release;
	/* The server insists on microseconds. */
	str_set(now, "%.23s000Z", units_time(lease_state->written_ms).text);
	if (!is_ours(lease_state, read)) {
		json_int_t transitions = json_integer_value(json_object_get(spec, "leaseTransitions"));

		set_text(spec, "acquireTime", now);
		json_object_set_new(spec, "leaseTransitions",
		                    json_integer(transitions % INT32_MAX + (read != NULL)));
	}
	set_text(spec, "renewTime", now);
	json_object_set_new(spec, "leaseDurationSeconds", json_integer(DURATION_S));
	set_text(spec, "holderIdentity", release ? NULL : lease_state->holder);
	set_text(annotations, OPERATOR_KEY, release ? NULL : lease_state->operator_name);
	set_text(annotations, REPLACEMENT_KEY, release ? NULL : lease_state->replacement);
	/* It outlasts a release, so that an older copy of the journal can tell that it is out of date. */
	if (!release)
		set_text(annotations, PROCESS_KEY, lease_state->process);
	call_start(reader->kube->server, &reader->call,
	           &(struct call_request){
			   .method = read ? "PUT" : "POST",
			   .path = read ? LEASES "/" NAME : LEASES,
			   .body = object,
			   .timeout_ms = TIMEOUT_MS,
			   .done = on_written,
			   .arg = lease_state,
		   });
}

static bool
should_take(const struct lease_state *lease_state, const json_t *object)
{
	if (!*lease_state->operator_name || !*lease_state->holder)
		return false;

	bool vacant = !holder_of(object) ||
	              (has_lapsed(lease_state, object) && !annotation(object, REPLACEMENT_KEY));

	if (!is_ours(lease_state, object))
		return is_inherited(lease_state, object) ||
		       (vacant && (may_follow(lease_state, object) ||
		                   str_eq(annotation(object, PROCESS_KEY), lease_state->process)));
	return lease_state->read_ms - lease_state->renewed_ms >= RENEW_MS ||
	       !str_eq(str_or(annotation(object, REPLACEMENT_KEY), ""), lease_state->replacement);
}

static void
on_read(void *arg, const struct http_reply *reply, json_t *json)
{
	struct lease_state *lease_state = arg;
	struct kube_reader *reader = &lease_state->reader;
	const json_t *object = call_ok(reply) ? json : NULL;

	if (!object && !(reply->status == 404 && str_eq(call_text(json, "reason", NULL), "NotFound"))) {
		reader_fail(reader, lease_state->read_ms, call_cause(reply, json).text);
		return;
	}
	observe(lease_state, object);

	bool release = !*lease_state->operator_name && lease_state->release &&
	               (is_ours(lease_state, object) || is_inherited(lease_state, object));

	if (kube_usable(reader->kube) && (release || should_take(lease_state, object)))
		write_lease(lease_state, object, release);
	else
		publish(lease_state, object);
	kube_wake(reader->kube);
}

static void
lease_start(struct kube_reader *reader)
{
	struct lease_state *lease_state = (struct lease_state *)reader;

	lease_state->read_ms = kube_now(reader->kube);
	reader->due_ms = lease_state->read_ms + EVERY_MS;
	call_start(reader->kube->server, &reader->call,
	           &(struct call_request){ .path = LEASES "/" NAME,
	                                   .timeout_ms = TIMEOUT_MS,
	                                   .done = on_read,
	                                   .arg = lease_state });
}

static void
lease_subscribe(struct kube_reader *reader, const struct subscription *subscription)
{
	struct lease_state *lease_state = (struct lease_state *)reader;
	const char *holder = str_or(pairs_get(&subscription->values, "holder"), "");
	const char *operator_name = pairs_get(&subscription->values, "operator");

	if (!str_eq(holder, lease_state->holder)) {
		call_abandon(&reader->call);
		lease_state->renewed_ms = 0;
	}
	str_set(lease_state->holder, "%s", holder);
	str_set(lease_state->operator_name, "%s", operator_name ? str_or(operator_name, "unknown") : "");
	str_set(lease_state->replacement, "%s", str_or(pairs_get(&subscription->values, "replacement"), ""));
	str_set(lease_state->process, "%s", str_or(pairs_get(&subscription->values, "process"), ""));
	str_set(lease_state->follows, "%s", str_or(pairs_get(&subscription->values, "follows"), ""));
	lease_state->ended = pairs_get(&subscription->values, "ended");
	lease_state->release = pairs_get(&subscription->values, "release");
	reader->due_ms = 0;
}

const struct kube_reader_type lease_reader = { .size = sizeof(struct lease_state),
	                                       .subscription = lease_subscribe,
	                                       .start = lease_start };
