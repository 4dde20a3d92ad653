/* Asks for consent to what an action would lose. */
#pragma once

#include "core/actions/action.h"

/* Returns what one change loses, for the journal: key -> text. */
struct pairs losses_of_effect(const struct action_context *act, const struct effect *effect);
/* Names the losses at the head of the preview, and asks for those that neither the window nor `agreed` has.
 */
void preview_losses(struct preview *preview, const struct window *window, const struct losses *losses,
                    const struct pairs *agreed);
/* Does so for an action. The first action of a replacement asks for the losses of all its steps. */
void losses_ask(const struct action_context *act, struct preview *preview);
/* Returns why the action's losses cannot be listed yet, or NULL. */
const char *losses_unread(const struct action_context *act);
