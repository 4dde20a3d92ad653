/* The codec converts records to and from lines of JSON. doc/journal.md describes the format. */
#pragma once

#include "base/err.h"
#include "base/str.h"
#include "core/journal/record.h"

#define JOURNAL_VERSION 1

/* Appends one line, with its newline. */
void codec_write(struct buf *out, const struct record *record);
/* Fills an empty record, whose pool the caller frees even on failure. */
int codec_read(const char *line, size_t len, struct record *record, struct err *err);
