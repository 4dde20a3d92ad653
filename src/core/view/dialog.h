/* The dialog that asks for a confirmation. */
#pragma once

#include "core/view.h"

/* Leaves `out` as it is if nothing is proposed. */
void proposal_show(struct core *core, struct view_proposal *out);
