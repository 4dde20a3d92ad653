/* Has a new node pull its images, once it has joined. */
#pragma once

#include "core/actions/action.h"

/* Lists the machine's images, and where each one is. */
void preview_images(const struct action_context *act, struct preview *preview);
