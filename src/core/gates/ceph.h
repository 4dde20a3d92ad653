/* The part of storage-redundancy that is about Ceph, as Rook reports it. */
#pragma once

#include "core/gates/resources.h"

/* `degraded` is the verdict for copies that are missing. */
void ceph_check(struct findings *findings, const struct context *context, const struct machine *machine,
                const struct resource *cluster, enum verdict degraded);
/* Notes for the baseline which of Ceph's health checks fail. */
void ceph_note_health(const struct context *context, struct pairs *notes);
