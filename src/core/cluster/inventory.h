/* An inventory says how the cluster stands before and after a replacement, for the report. */
#pragma once

#include "core/cluster/context.h"

#define UPGRADE_PLANS "/apis/upgrade.cattle.io/v1/plans"

/* Adds one map to the record for each set. A set that cannot be read is named in FIELD_UNREAD instead. */
void inventory_take(const struct context *context, struct record *record);
