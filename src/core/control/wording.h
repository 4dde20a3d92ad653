/* A wording puts a record of the journal into words, for the event log and the report's timeline. */
#pragma once

#include "base/str.h"
#include "core/journal/record.h"
#include "core/spec/lines.h"

struct wording {
	enum record_type type;
	bool (*applies)(const struct record *record); /* NULL applies to every record of the type. */
	enum tone tone;
	/* "{key}" stands for a text or a duration. A part in "[]" is left out if it lacks a field. */
	const char *words;
};

/* Returns NULL past the last. */
const struct wording *wording_at(size_t index);
/* Returns the first wording that applies to the record, or NULL if the record is not logged. */
const struct wording *wording_of(const struct record *record);
void wording_fill_in(struct buf *out, const struct wording *wording, const struct record *record);
