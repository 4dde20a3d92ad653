/* Asks for consent to what an action would lose. */
#pragma once

#include "core/actions/action.h"

/* Returns what one change loses, for the journal: key -> text. */
struct pairs losses_of_effect(const struct action_context *act, const struct effect *effect);
/*
 * Names the action's losses at the head of the preview, and asks for those that are not agreed to yet. The
 * first action of a replacement asks for the losses of all its steps.
 */
void losses_ask(const struct action_context *act, struct preview *preview);
/* Returns why the action's losses cannot be listed yet, or NULL. */
const char *losses_unread(const struct action_context *act);
