/* Any object that comes as JSON, flattened into paths and values. */
#include "base/units.h"
#include "platform/json.h"
#include "platform/kube/objects.h"

enum {
	PATH_MOST = 512
};

static void
flatten(struct resource *resource, const char *parent, const char *name, json_t *value)
{
	struct pool *pool = &resource->fact.pool;
	char path[PATH_MOST], number[40];
	const char *key;
	json_t *inner;
	size_t index;

	if (strlen(parent) + strlen(name) + 2 > sizeof(path))
		return;
	str_set(path, "%s%s%s", parent, *parent ? "." : "", name);
	json_object_foreach (value, key, inner)
		flatten(resource, path, key, inner);
	json_array_foreach (value, index, inner) {
		str_set(number, "%zu", index);
		flatten(resource, path, str_or(json_text_at(inner, "type"), number), inner);
	}
	/* An empty selector differs from a missing one. */
	if ((json_is_object(value) || json_is_array(value)) && !json_object_size(value) &&
	    !json_array_size(value))
		pairs_add(pool, &resource->fields, path, "");
	if (json_is_integer(value))
		str_set(number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_real(value))
		str_set(number, "%.15g", json_real_value(value));
	else
		str_set(number, "%s", json_is_true(value) ? "true" : "false");
	pairs_add(pool, &resource->fields, path,
	          json_is_number(value) || json_is_boolean(value) ? number : json_string_value(value));
}

/* A controller may keep its state as JSON in an annotation, as kured does. The text stays beside its parts.
 */
static void
flatten_annotations(struct resource *resource, json_t *annotations)
{
	const char *key;
	json_t *value;

	json_object_foreach (annotations, key, value) {
		json_t *parsed = json_loads(str_or(json_string_value(value), ""), 0, NULL);

		if (json_object_size(parsed))
			flatten(resource, "metadata.annotations", key, parsed);
		json_decref(parsed);
	}
}

static void
read_meta(struct resource *resource, json_t *metadata)
{
	Owner controller = { 0 }, *owners = &controller;
	Meta meta = {
		.name = (char *)json_text_at(metadata, "name"),
		.space = (char *)json_text_at(metadata, "namespace"),
		.uid = (char *)json_text_at(metadata, "uid"),
		.owners = &owners,
		.n_owners = 1,
	};
	const char *key;
	json_t *value;
	size_t index;

	json_array_foreach (json_object_get(metadata, "ownerReferences"), index, value) {
		if (json_is_true(json_object_get(value, "controller")))
			controller = (Owner){
				.kind = (char *)json_text_at(value, "kind"),
				.name = (char *)json_text_at(value, "name"),
				.uid = (char *)json_text_at(value, "uid"),
				.api_version = (char *)json_text_at(value, "apiVersion"),
				.controller = true,
			};
	}
	resource->meta = object_meta(&resource->fact, &meta);
	resource->meta.deleting = json_text_at(metadata, "deletionTimestamp");
	units_parse_time(str_or(json_text_at(metadata, "creationTimestamp"), ""), &resource->meta.created_ms);
	json_object_foreach (json_object_get(metadata, "labels"), key, value)
		pairs_add(&resource->fact.pool, &resource->meta.labels, key, json_string_value(value));
}

struct resource *
object_resource(json_t *object, bool secret)
{
	struct resource *resource = fact_new(struct resource);
	json_t *metadata = json_object_get(object, "metadata");

	read_meta(resource, metadata);
	json_object_del(metadata, "managedFields");
	/* `kubectl apply` copies the whole object, a Secret's data included, into an annotation. */
	json_object_del(json_object_get(metadata, "annotations"),
	                "kubectl.kubernetes.io/last-applied-configuration");
	if (secret)
		json_object_del(metadata, "annotations");
	flatten(resource, "", secret ? "metadata" : "", secret ? metadata : object);
	flatten_annotations(resource, json_object_get(metadata, "annotations"));
	return resource;
}
