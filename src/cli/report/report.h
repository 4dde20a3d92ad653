/* A report is the record of a window, built from its journal alone. doc/journal.md describes the document. */
#pragma once

#include <jansson.h>

#include "base/err.h"
#include "base/str.h"

/* Returns NULL if the journal is damaged or holds nothing. */
json_t *report_build(const char *journal_path, struct err *err);
void report_markdown(json_t *report, struct buf *out);
