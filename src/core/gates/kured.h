/* kured reboots nodes while it can take a lock, which is an annotation of its DaemonSet. */
#pragma once

#include "core/gates/resources.h"

/* Returns the subject of SOURCE_RESOURCES for kured's DaemonSet, or NULL if there is none. */
const char *kured_subject(const struct context *context);
/* Adds a finding unless kured is paused. */
void kured_check(struct findings *findings, const struct context *context, const struct resource *kured);
