/* What `pitwall check` reports. core_check, in core.h, is the part that is about the next step. */
#pragma once

#include "core/core.h"
#include "core/spec/subscription.h"

/* From now on the core also reads what core_check_window needs: every machine and every secret. */
void core_cover_window(struct core *core);
/* The rows of core_check, and after them what would refuse or warn in all that is left of the window. */
void core_check_window(struct core *core, struct verdicts *verdicts);
