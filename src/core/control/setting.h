/* A person gives a new machine a setting, as the answer to its question or with the verb `set`. */
#pragma once

#include "core/control/proposal.h"

/* Tells whether the next thing to do is to answer a question, and fills that in. */
bool question_is_next(struct core *core, const struct context *context, struct question *question);
/* Proposes the question if that is next, and returns whether it did. */
bool setting_ask(struct core *core, struct progress *progress);
/* Proposes the verb `set`. */
int setting_propose(struct core *core, const struct request *request, struct err *err);
/* Withdraws the proposal of a question that is no longer open. */
void setting_withdraw_settled(struct core *core);

/* These two describe PROPOSAL_QUESTION and PROPOSAL_SETTING. */
void setting_describe_question(struct core *core, struct proposal_details *details);
void setting_describe(struct core *core, struct proposal_details *details);
/* Records the setting of either proposal. It fails if `typed` does not answer the question. */
int setting_accept(struct core *core, const struct proposal_details *details, const char *typed,
                   const char *by, struct err *err);
