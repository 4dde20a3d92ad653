/* Asks for consent to what an action would lose. */
#pragma once

#include "core/actions/action.h"

/* What one change loses, for the journal: key -> text. */
struct pairs losses_of_effect(const struct action_context *act, const struct effect *effect);
/*
 * Names the job's losses at the head of the brief, and asks for those that are not agreed to yet. The first
 * action of a replacement asks for the losses of all its steps.
 */
void losses_ask(const struct action_context *act, struct preview *preview);
/* Why the job's losses cannot be listed yet, or NULL. */
const char *losses_unread(const struct action_context *act);
