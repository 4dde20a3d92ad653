/* A report is the record of a window, built from its journal alone. doc/report.md describes the document. */
#pragma once

#include <jansson.h>

#include "base/err.h"
#include "cli/report/format.h"

/* Returns NULL if the journal is damaged or holds nothing. */
json_t *report_build(const char *journal_path, struct err *err);
/* Lays the report out as a document. Every format gets the same sections and words. */
void report_write(json_t *report, const struct format *format, struct buf *out);
