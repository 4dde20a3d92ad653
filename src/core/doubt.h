/* Changes that were sent and may yet land, although the action that sent them has ended. */
#pragma once

#include "core/scene.h"

/* Whether it was done, or may have been. */
bool doubt_may_have_landed(const struct attempt *attempt);
/* From when a read must show the change, if it was made. Ahead of now while its reply is awaited. */
int64_t doubt_ends_ms(const struct attempt *attempt);
/* The same for all that was sent to the task's machine before the task started; 0 if nothing was. */
int64_t doubt_before(const struct scene *scene, const struct party *party, const struct task *task);
/* The latest power change that may have reached the machine, or NULL. */
const struct attempt *doubt_last_power_change(const struct scene *scene, const struct party *party);
/* A removal or reset of the old machine whose outcome is not known and does not show; or NULL. */
const struct attempt *doubt_removal(const struct scene *scene);
/* Whether the facts were all read after it would have shown. */
bool doubt_removal_missed(const struct scene *scene, const struct attempt *removal);
