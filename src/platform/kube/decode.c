#include "platform/kube/decode.h"

#include "platform/json.h"
#include "platform/kube/objects.h"
#include "platform/kube/split.h"

static const struct kind kinds[SOURCE_COUNT] = {
	[SOURCE_NODES] = { "/api/v1/nodes", &node__descriptor, object_node },
	[SOURCE_PODS] = { "/api/v1/pods", &pod__descriptor, object_pod },
	[SOURCE_DEPLOYMENTS] = { "/apis/apps/v1/deployments", &deployment__descriptor, object_deployment },
	[SOURCE_REPLICASETS] = { "/apis/apps/v1/replicasets", &replica_set__descriptor, object_replica_set },
	[SOURCE_STATEFULSETS] = { "/apis/apps/v1/statefulsets", &stateful_set__descriptor,
	                          object_stateful_set },
	[SOURCE_DAEMONSETS] = { "/apis/apps/v1/daemonsets", &daemon_set__descriptor, object_daemon_set },
	[SOURCE_BUDGETS] = { "/apis/policy/v1/poddisruptionbudgets", &budget__descriptor, object_budget },
	[SOURCE_CSI_NODES] = { "/apis/storage.k8s.io/v1/csinodes", &csi_node__descriptor, object_csi_node },
	[SOURCE_ATTACHMENTS] = { "/apis/storage.k8s.io/v1/volumeattachments", &attachment__descriptor,
	                         object_attachment },
	[SOURCE_CLAIMS] = { "/api/v1/persistentvolumeclaims", &claim__descriptor, object_claim },
	[SOURCE_VOLUMES] = { "/api/v1/persistentvolumes", &volume__descriptor, object_volume },
	[SOURCE_EVENTS] = { "/api/v1/events?fieldSelector=type%3DWarning", &event__descriptor, object_event },
	[SOURCE_JOBS] = { "/apis/batch/v1/jobs", &job__descriptor, object_job },
	[SOURCE_SERVICES] = { "/api/v1/services", &service__descriptor, object_service },
	[SOURCE_SLICES] = { "/apis/discovery.k8s.io/v1/endpointslices", &endpoint_slice__descriptor,
	                    object_endpoint_slice },
	[SOURCE_POLICIES] = { "/apis/networking.k8s.io/v1/networkpolicies", &network_policy__descriptor,
	                      object_network_policy },
};

const struct kind *
decode_kind(enum source source, const char *subject)
{
	static const struct kind resources = { 0 }, secrets = { .secret = true };
	static const struct kind validating = { VALIDATING_WEBHOOKS, &validating_webhooks__descriptor,
		                                object_validating_webhooks },
				 mutating = { MUTATING_WEBHOOKS, &mutating_webhooks__descriptor,
		                              object_mutating_webhooks };
	const char *word = strstr(str_or(subject, ""), "/secrets");

	if (source == SOURCE_WEBHOOKS)
		return str_eq(subject, MUTATING_WEBHOOKS) ? &mutating : &validating;
	if (source == SOURCE_RESOURCES)
		return word && strchr("/?", word[strlen("/secrets")]) ? &secrets : &resources;
	return kinds[source].path ? &kinds[source] : NULL;
}

/* Unpacking a pod makes some hundred allocations, which all end together: most objects need no malloc. */
struct arena {
	size_t used;
	struct pool overflow;
	_Alignas(max_align_t) char bytes[64 << 10];
};

static void *
arena_alloc(void *arg, size_t size)
{
	struct arena *arena = arg;
	size_t at = arena->used;

	if (size > sizeof(arena->bytes) - at)
		return pool_alloc(&arena->overflow, size);
	arena->used += (size + 7) & ~(size_t)7;
	return arena->bytes + at;
}

static void
arena_keep(void *arg, void *memory)
{
}

static void
arena_init(struct arena *arena)
{
	arena->used = 0;
	arena->overflow = (struct pool){ 0 };
}

static void *
unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t len)
{
	ProtobufCAllocator allocator = { arena_alloc, arena_keep, arena };

	return protobuf_c_message_unpack(descriptor, &allocator, len, len ? bytes : "");
}

static bool
set_change(struct decoded *out, const char *type)
{
	out->change = str_eq(type, "DELETED")    ? CHANGE_DELETE
	              : str_eq(type, "BOOKMARK") ? CHANGE_BOOKMARK
	              : str_eq(type, "ERROR")    ? CHANGE_ERROR
	                                         : CHANGE_PUT;
	return out->change != CHANGE_PUT || str_eq(type, "ADDED") || str_eq(type, "MODIFIED");
}

static bool
protobuf_object(struct arena *arena, const struct kind *kind, const void *bytes, size_t len,
                struct decoded *out)
{
	const char *message = unpack(arena, kind->descriptor, bytes, len);
	/* Metadata is the first field of every kind. */
	const Meta *meta = message ? *(Meta *const *)(message + kind->descriptor->fields[0].offset) : NULL;

	if (!meta || (out->change != CHANGE_BOOKMARK && str_empty(meta->name)))
		return false;
	str_set(out->version, "%s", str_or(meta->version, ""));
	if (out->change != CHANGE_BOOKMARK) {
		out->fact = kind->read(message);
		out->fact->digest = str_hash(str_hash(0, str_or(meta->uid, "")), out->version);
	}
	return true;
}

static const Envelope *
open_envelope(struct arena *arena, const void *bytes, size_t len)
{
	const size_t magic = sizeof(SPLIT_MAGIC);

	if (len < magic || memcmp(bytes, SPLIT_MAGIC, magic) != 0)
		return NULL;
	return unpack(arena, &envelope__descriptor, (const char *)bytes + magic, len - magic);
}

static bool
protobuf_status(struct arena *arena, const Envelope *envelope, struct decoded *out)
{
	const Status *status =
		envelope ? unpack(arena, &status__descriptor, envelope->raw.data, envelope->raw.len) : NULL;

	if (status) {
		out->code = status->code;
		str_set(out->message, "%s", str_or(status->message, ""));
	}
	return status;
}

static bool
protobuf_event(struct arena *arena, const struct kind *kind, const void *bytes, size_t len,
               struct decoded *out)
{
	const WatchEvent *event = unpack(arena, &watch_event__descriptor, bytes, len);

	if (!event || !event->object || !set_change(out, event->type))
		return false;

	const Envelope *envelope = open_envelope(arena, event->object->raw.data, event->object->raw.len);

	if (out->change == CHANGE_ERROR)
		return protobuf_status(arena, envelope, out);
	return envelope && protobuf_object(arena, kind, envelope->raw.data, envelope->raw.len, out);
}

static bool
json_read(const struct kind *kind, json_t *object, struct decoded *out)
{
	const char *name = NULL, *uid = "", *version = "", *message = "";

	if (out->change == CHANGE_ERROR) {
		json_unpack(object, "{s?i, s?s}", "code", &out->code, "message", &message);
		str_set(out->message, "%s", message);
		return true;
	}
	if (json_unpack(object, "{s:{s?s, s?s, s?s}}", "metadata", "name", &name, "uid", &uid,
	                "resourceVersion", &version))
		return false;
	str_set(out->version, "%s", version);
	if (out->change == CHANGE_BOOKMARK)
		return true;
	if (str_empty(name))
		return false;

	uint64_t digest = *version ? str_hash(str_hash(0, uid), version) : 0;

	out->fact = &object_resource(object, kind->secret)->fact;
	out->fact->digest = digest;
	return true;
}

static bool
decode(const struct kind *kind, bool event, const char *bytes, size_t len, struct decoded *out)
{
	bool ok;

	*out = (struct decoded){ CHANGE_PUT };
	if (kind->descriptor) {
		struct arena arena;

		arena_init(&arena);
		ok = (event ? protobuf_event : protobuf_object)(&arena, kind, bytes, len, out);
		pool_fini(&arena.overflow);
	} else {
		json_t *json = json_loadb(bytes, len, JSON_ALLOW_NUL, NULL);

		ok = (!event || set_change(out, json_text_at(json, "type"))) &&
		     json_read(kind, event ? json_object_get(json, "object") : json, out);
		json_decref(json);
	}
	return ok;
}

bool
decode_item(const struct kind *kind, const char *bytes, size_t len, struct decoded *out)
{
	return decode(kind, false, bytes, len, out);
}

bool
decode_event(const struct kind *kind, const char *bytes, size_t len, struct decoded *out)
{
	return decode(kind, true, bytes, len, out);
}

bool
decode_status(const char *bytes, size_t len, struct decoded *out)
{
	struct arena arena;

	arena_init(&arena);

	bool ok = protobuf_status(&arena, open_envelope(&arena, bytes, len), out);

	pool_fini(&arena.overflow);
	return ok;
}

bool
decode_list(const struct kind *kind, const struct buf *rest, struct decoded *out, struct buf *next_page)
{
	const char *version = NULL, *next = NULL;
	ListMeta *meta = NULL;
	json_t *json = NULL;

	if (!kind->descriptor) {
		json = json_loadb(buf_text(rest), rest->len, 0, NULL);
		json_unpack(json, "{s:{s?s, s?s}}", "metadata", "resourceVersion", &version, "continue",
		            &next);
	} else if ((meta = list_meta__unpack(NULL, rest->len, (const uint8_t *)buf_text(rest)))) {
		version = meta->version;
		next = meta->next_page;
	}
	*out = (struct decoded){ CHANGE_BOOKMARK };
	str_set(out->version, "%s", str_or(version, ""));
	buf_fini(next_page);
	buf_puts(next_page, str_or(next, ""));
	list_meta__free_unpacked(meta, NULL);
	json_decref(json);
	return *out->version;
}
