/* What `pitwall stage` needs of the core, beyond what any window does. */
#pragma once

#include "core/core.h"
#include "core/gate.h"
#include "core/images.h"

/* The first step of every staging. It is not in the catalog, since no other window has a use for it. */
extern const struct gate gate_parked;

/* While no replacement is open: puts them all ahead again. */
void staging_restart(struct core *core);
/* Gives up the current replacement, which must not be open, until the next restart. */
void staging_set_aside(struct core *core, const char *why);
/* Those of the current new machine, valid until the next call on the core. False if they are not known. */
bool staging_images(struct core *core, struct images *images);
