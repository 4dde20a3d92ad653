#include "platform/kube/template.h"

#include "base/units.h"
#include "core/facts/labels.h"
#include "platform/json.h"

static json_t *
child(json_t *parent, const char *key, json_t *(*make)(void))
{
	if (!json_object_get(parent, key))
		json_object_set_new(parent, key, make());
	return json_object_get(parent, key);
}

/* Without its claims the pod's mounts would be invalid. A claim replaces a volume of its name. */
static void
add_claim(json_t *volumes, const char *volume, const char *pod_name)
{
	for (size_t i = json_array_size(volumes); i--;) {
		if (str_eq(json_text_at(json_array_get(volumes, i), "name"), volume))
			json_array_remove(volumes, i);
	}
	json_array_append_new(volumes, json_pack("{s:s, s:{s:s++}}", "name", volume, "persistentVolumeClaim",
	                                         "claimName", volume, "-", pod_name));
}

static void
add_identity(json_t *pod, const json_t *set_spec, const char *set_name)
{
	json_t *metadata = json_object_get(pod, "metadata"), *spec = json_object_get(pod, "spec"), *claim;
	char name[320];
	size_t index;

	str_set(name, "%s-0", set_name);
	json_object_set_new(metadata, "name", json_string(name));
	json_object_set_new(child(metadata, "labels", json_object), POD_NAME_LABEL, json_string(name));
	json_array_foreach (json_object_get(set_spec, "volumeClaimTemplates"), index, claim)
		add_claim(child(spec, "volumes", json_array),
		          str_or(json_text_at(json_object_get(claim, "metadata"), "name"), ""), name);
}

json_t *
template_pod(const char *kind, const json_t *set)
{
	json_t *labels = NULL, *annotations = NULL, *spec;
	const char *name, *uid;

	if (json_unpack((json_t *)set, "{s:{s:s, s:s}, s:{s:{s:{s?o, s?o}, s:o}}}", "metadata", "name", &name,
	                "uid", &uid, "spec", "template", "metadata", "labels", &labels, "annotations",
	                &annotations, "spec", &spec))
		return NULL;

	/* A policy may let only a controller's pods in, and tells them by their owner. */
	json_t *owner = json_pack("{s:s, s:s, s:s, s:s, s:b}", "apiVersion", "apps/v1", "kind", kind, "name",
	                          name, "uid", uid, "controller", true);
	json_t *pod = json_pack("{s:s, s:s, s:{s:s+, s:O*, s:O*, s:[o]}, s:O}", "apiVersion", "v1", "kind",
	                        "Pod", "metadata", "generateName", name, "-", "labels", labels, "annotations",
	                        annotations, "ownerReferences", owner, "spec", spec);

	if (pod && str_eq(kind, "StatefulSet"))
		add_identity(pod, json_object_get(set, "spec"), name);
	return pod;
}

static void
add_reference(struct pool *pool, struct references *references, struct reference reference)
{
	EACH (known, references) {
		if (known->kind == reference.kind && str_eq(known->name, reference.name))
			return;
	}
	reference.name = pool_str(pool, reference.name);
	if (!str_empty(reference.name))
		*list_add(pool, references) = reference;
}

static bool
has_named(const json_t *list, const char *name)
{
	json_t *item;
	size_t index;

	json_array_foreach (list, index, item) {
		if (str_eq(json_text_at(item, "name"), name))
			return true;
	}
	return false;
}

static bool
is_mounted(const json_t *spec, const json_t *volume)
{
	static const char *const keys[] = { "containers", "initContainers" };
	json_t *container;
	size_t index;

	for (size_t i = 0; i < COUNT(keys); i++) {
		json_array_foreach (json_object_get(spec, keys[i]), index, container) {
			if (has_named(json_object_get(container, "volumeMounts"),
			              json_text_at(volume, "name")))
				return true;
		}
	}
	return false;
}

/* A missing pull secret only warns, so it is left out. */
static void
find_references(struct pool *pool, struct references *references, const char *key, json_t *value)
{
	static const struct {
		const char *key;
		struct reference reference;
	} rows[] = {
		{ "secret", { "Secret", "secrets" } },
		{ "secretRef", { "Secret", "secrets" } },
		{ "secretKeyRef", { "Secret", "secrets" } },
		{ "nodePublishSecretRef", { "Secret", "secrets" } },
		{ "configMap", { "ConfigMap", "configmaps" } },
		{ "configMapRef", { "ConfigMap", "configmaps" } },
		{ "configMapKeyRef", { "ConfigMap", "configmaps" } },
		{ "serviceAccountName", { "ServiceAccount", "serviceaccounts" } },
		{ "priorityClassName", { "PriorityClass", "priorityclasses", .of_cluster = true } },
	};
	const char *inner_key;
	json_t *inner;
	size_t index;

	/* These maps have keys of the site's own. */
	if (str_eq(key, "nodeSelector") || str_eq(key, "volumeAttributes") || str_eq(key, "options") ||
	    str_eq(key, "metadata") || str_eq(key, "affinity") || str_eq(key, "topologySpreadConstraints"))
		return;
	for (size_t i = 0; i < COUNT(rows); i++) {
		struct reference reference = rows[i].reference;

		if (!str_eq(key, rows[i].key) || json_is_true(json_object_get(value, "optional")))
			continue;
		reference.name = str_or(json_string_value(value), str_or(json_text_at(value, "secretName"),
		                                                         json_text_at(value, "name")));
		add_reference(pool, references, reference);
	}
	json_object_foreach (value, inner_key, inner)
		find_references(pool, references, inner_key, inner);
	json_array_foreach (value, index, inner)
		find_references(pool, references, NULL, inner);
}

struct references
template_references(struct pool *pool, const json_t *pod)
{
	struct references references = { 0 };
	json_t *spec = json_deep_copy(json_object_get(pod, "spec")),
	       *volumes = json_object_get(spec, "volumes");

	/* The kubelet ignores a volume that no container mounts. */
	for (size_t i = json_array_size(volumes); i--;) {
		if (!is_mounted(spec, json_array_get(volumes, i)))
			json_array_remove(volumes, i);
	}
	find_references(pool, &references, NULL, spec);
	json_decref(spec);
	return references;
}

/* Takes the next amount of a list such as "pods=5,requests.cpu=2". Returns false at its end. */
static bool
next_amount(char **list, int64_t *milli)
{
	const char *item = strsep(list, ","), *value = item ? strchr(item, '=') : NULL;

	return value && units_parse_quantity(value + 1, milli);
}

/*
 * The old pod still counts against a quota, so "exceeded" only forbids a second pod. But a quota that is
 * overdrawn admits no successor even once the old pod has gone.
 */
static bool
is_overdrawn(struct pool *pool, const char *message)
{
	char *used = strstr(pool_str(pool, message), "used: "),
	     *limited = used ? strstr(used, "limited: ") : NULL;
	int64_t use, limit;

	while (limited && next_amount(&used, &use) && next_amount(&limited, &limit)) {
		if (use > limit)
			return true;
	}
	return false;
}

/* The pod's name is made up anew for each request, and would only make the message differ. */
static const char *
without_subject(const char *message)
{
	const char *rest = str_starts(message, "pods \"") || str_starts(message, "Pod \"")
	                           ? strstr(message, ": ")
	                           : NULL;

	return rest ? rest + strlen(": ") : message;
}

bool
template_read_answer(struct admission *admission, long status, const json_t *answer)
{
	struct pool *pool = &admission->fact.pool;
	const char *message = without_subject(str_or(json_text_at(answer, "message"), ""));
	bool of_server = str_eq(json_text_at(answer, "kind"), "Status");

	/* Only storage finds that a name is taken, and admission comes before it. */
	if (status / 100 == 2 || status == 409 || strstr(message, "because it is being terminated"))
		return true;
	if (strstr(message, "status unknown for quota") ||
	    ((status == 401 || status == 429 || status >= 500) && !str_starts(message, "admission webhook")))
		return false;
	if (strstr(message, "does not support dry run"))
		names_add(pool, &admission->unproved, "a webhook does not support dry runs");
	else if (!of_server || status == 405 || strstr(message, "cannot create resource"))
		names_add(pool, &admission->unproved, "this user may not create pods");
	else if (str_starts(message, "exceeded quota") && !is_overdrawn(pool, message))
		admission->full_quota = pool_str(pool, message);
	else
		admission->refusal = pool_str(pool, message);
	return true;
}
