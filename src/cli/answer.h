/* These answer a drive's proposals and questions, from its flags or from the terminal. */
#pragma once

#include "cli/drive.h"

/* Takes the view's proposal a step on. Call it for each view that has one. */
void answer_proposal(struct drive *drive);
/* The drive's prompt calls this with each line, or with NULL at the end of its input. */
void answer_typed(void *arg, const char *line);
/* Says how to answer the banner's question without a terminal. */
struct line answer_instructions(const struct drive *drive);
