/* A set's pod template: the pod that its controller would make, what that names, and the server's answer. */
#pragma once

#include <jansson.h>

#include "core/facts/facts.h"

/* A pod cannot start without this object. */
struct reference {
	const char *kind, *resource, *name;
	bool of_cluster; /* It is a PriorityClass, which has no namespace. */
};

struct references {
	struct reference *at;
	size_t len;
};

/* Returns a new pod for a ReplicaSet or a StatefulSet, or NULL if the set has no template. */
json_t *template_pod(const char *kind, const json_t *set);
struct references template_references(struct pool *pool, const json_t *pod);
/* Adds to the admission what the server's answer to a dry run says. Returns false if it says nothing yet. */
bool template_read_answer(struct admission *admission, long status, const json_t *answer);
