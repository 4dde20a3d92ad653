/* What a block still has of its model's, once it has been written and parsed again. */
#include "base/ip.h"
#include "base/str.h"
#include "config/talos/talconfig_revision.h"
#include "core/facts/identifiers.h"

static const struct talos_identifier *
same_in(const struct talos_node *node, const struct talos_identifier *identifier)
{
	EACH (other, &node->identifiers) {
		if (other->kind == identifier->kind && str_eq(other->value, identifier->value))
			return other;
	}
	return NULL;
}

static bool
had_to_change(const struct revision *revision, const char *value)
{
	bool from = false, to = false;

	EACH (change, &revision->changes) {
		from |= str_eq(change->from, value);
		to |= str_eq(change->to, value);
	}
	return from && !to;
}

/* Tells whether the model's peers have a route at that place, and none of them has this one. */
static bool
is_models_route(const struct revision *revision, const struct talos_identifier *route)
{
	bool differs = false;

	EACH (node, &revision->config->nodes) {
		EACH (other, &node->identifiers)
			differs |= node != revision->model && str_eq(other->place, route->place);
	}
	return differs && !route->shared;
}

static bool
reaches(const struct talos_node *node, const char *gateway)
{
	EACH (prefix, &node->prefixes) {
		if (ip_in_range(gateway, *prefix))
			return true;
	}
	return false;
}

static void
review_identifiers(struct revision *revision, const struct talos_node *node, bool is_new, bool succeeds)
{
	const char *model = revision->model->hostname;

	EACH (identifier, &node->identifiers) {
		const struct talos_identifier *old = same_in(revision->model, identifier);

		if (identifier->file || !old)
			continue;
		if (had_to_change(revision, identifier->value))
			revision_fail(revision, "%s cannot be replaced in %s; edit it by hand",
			              identifier->written, identifier->place);
		if (str_ends(identifier->place, ".gateway") && reaches(revision->model, identifier->value) &&
		    !reaches(node, identifier->value))
			revision_note(revision, &revision->splice->unverified,
			              "its gateway %s is on none of its subnets", identifier->written);
		if (is_new && identifier->kind == TALOS_UNIQUE)
			revision_note(revision, &revision->splice->unverified, "it has the same %s as %s",
			              identifier->place, model);
		if (is_new && !succeeds && identifier->kind == TALOS_ROUTE && is_models_route(revision, old))
			revision_note(revision, &revision->splice->unverified,
			              "it has %s's routes, which differ from node to node", model);
	}
}

static void
review_texts(struct revision *revision, const struct talconfig *after, const struct yaml *tree,
             const char *field)
{
	const char *model = host_name_short(revision->pool, revision->model->hostname);
	const char *variable = talconfig_unknown(after, tree->text);

	field = str_or(tree->key, field);
	if (variable)
		revision_note(revision, &revision->splice->notes,
		              "The variable %s is unset or encrypted here, so it is copied unchecked.",
		              variable);
	if (tree->text && *tree->text != '@' && !words_are_shared(revision, tree->text, field) &&
	    words_find(tree->text, model) && !str_eq(field, "hostname"))
		revision_note(revision, &revision->splice->notes, "Its %s still has the word %s.", field,
		              model);
	EACH (item, &tree->items)
		review_texts(revision, after, item, field);
}

/* A predecessor's settings are meant to live on, but a mere peer's zone or taint may not be. */
static void
review_settings(struct revision *revision, const struct yaml *block)
{
	static const char *const keys[] = { "nodeLabels", "nodeAnnotations", "nodeTaints", "schematic",
		                            "talosImageURL" };
	const struct talconfig *config = revision->config;

	for (size_t i = 0; i < COUNT(keys); i++) {
		size_t count = 0;

		for (size_t n = 0; n < config->nodes.len; n++)
			count += revision_same(yaml_get(block, keys[i]),
			                       yaml_get(talconfig_block(config->root, n), keys[i]));
		if (count == 1 && config->nodes.len > 1 && yaml_get(block, keys[i]))
			revision_note(revision, &revision->splice->notes,
			              "Only %s has the %s that this block copies.", revision->model->hostname,
			              keys[i]);
	}
}

void
review_block(struct revision *revision, const struct talconfig *after, const struct pairs *values)
{
	int index = talconfig_find(after, revision->hostname);
	bool is_new = after->nodes.len > revision->config->nodes.len,
	     succeeds = pairs_get(values, "succeeds");

	if (index < 0) {
		revision_fail(revision, "the copy for %s did not get its hostname; write it by hand",
		              revision->hostname);
		return;
	}

	const struct talos_node *node = &after->nodes.at[index];

	EACH (value, values) {
		if (str_starts(value->key, "disk.") &&
		    !str_eq(pairs_get(&node->disk, value->key + strlen("disk.")), value->value))
			revision_fail(revision, "the install disk of %s cannot be set; edit it by hand",
			              revision->hostname);
	}
	review_identifiers(revision, node, is_new, succeeds);
	if (is_new)
		review_texts(revision, after, talconfig_block(after->root, (size_t)index), NULL);
	if (is_new && !succeeds)
		review_settings(revision, talconfig_block(after->root, (size_t)index));
}
