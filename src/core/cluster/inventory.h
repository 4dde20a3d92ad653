/* How the cluster stands before and after a replacement, for the report. */
#pragma once

#include "core/cluster/context.h"

#define UPGRADE_PLANS "/apis/upgrade.cattle.io/v1/plans"

/* Adds one map to the record for each set. A set that cannot be read is named in FIELD_UNREAD instead. */
void inventory_take(const struct context *context, struct record *record);

struct inventory_set {
	const struct map_field *field;
	const char *title;
	enum source source;
	const char *subject;
	/* One member in a few words, or NULL to leave it out. */
	const char *(*describe)(const struct context *context, const void *fact);
};

/* NULL past the last. */
const struct inventory_set *inventory_set_at(size_t index);
