#include "platform/terraform/change.h"

static json_t *
mark(json_t *whole, json_t *part)
{
	return json_is_true(whole) ? whole : part;
}

struct delta
delta_member(struct delta delta, const char *key)
{
	return (struct delta){
		json_object_get(delta.before, key),
		json_object_get(delta.after, key),
		mark(delta.unknown, json_object_get(delta.unknown, key)),
		mark(delta.before_sensitive, json_object_get(delta.before_sensitive, key)),
		mark(delta.after_sensitive, json_object_get(delta.after_sensitive, key)),
	};
}

struct delta
delta_item(struct delta delta, size_t before, size_t after)
{
	return (struct delta){
		json_array_get(delta.before, before),
		json_array_get(delta.after, after),
		mark(delta.unknown, json_array_get(delta.unknown, after)),
		mark(delta.before_sensitive, json_array_get(delta.before_sensitive, before)),
		mark(delta.after_sensitive, json_array_get(delta.after_sensitive, after)),
	};
}

static bool
has_mark(json_t *marks)
{
	const char *key;
	json_t *each;
	size_t i;
	bool found = json_is_true(marks);

	json_array_foreach (marks, i, each)
		found = found || has_mark(each);
	json_object_foreach (marks, key, each)
		found = found || has_mark(each);
	return found;
}

static bool
is_zero(json_t *value)
{
	return !json_is_true(value) && json_number_value(value) == 0 && !json_string_length(value) &&
	       !json_array_size(value) && !json_object_size(value);
}

bool
delta_differs(struct delta delta)
{
	return has_mark(delta.unknown) ||
	       !(json_equal(delta.before, delta.after) || (is_zero(delta.before) && is_zero(delta.after)));
}

bool
delta_is_sensitive(struct delta delta)
{
	return has_mark(delta.before_sensitive) || has_mark(delta.after_sensitive);
}

void
change_note(struct change *change, struct drift_finding finding)
{
	struct drift_findings *findings = &change->drift->findings;

	finding.address = change->address;
	finding.machine = change->machine;
	finding.key = pool_printf(change->pool, "%s %s", change->address,
	                          str_or(finding.key, str_or(finding.attribute, finding.kind)));
	for (size_t i = change->first; i < findings->len; i++) {
		if (str_eq(findings->at[i].key, finding.key))
			return;
	}
	*list_add(change->pool, findings) = finding;
}
