/* This works out what is left to do where the journal ends. */
#pragma once

#include "cli/report/holds.h"

/* Fills the list "left" from the rest of the report. `tries` maps each replacement to its latest entry. */
void left_list(json_t *report, json_t *tries, const struct holds *holds);
