/* A window's staging has a journal of its own, which lies beside the window's. */
#pragma once

#include "cli/report/entry.h"

/* Fills the report's list "staging". A damaged journal of the staging only sets "staging_error". */
void staging_list(json_t *report, const char *window_journal_path);
