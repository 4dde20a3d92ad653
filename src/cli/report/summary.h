/* The summary is the report's result in a few lines, for a reader who reads nothing else. */
#pragma once

#include "cli/report/entry.h"

/* Returns each line's title, and then its text. */
struct names summary_lines(const json_t *report, struct pool *pool);
