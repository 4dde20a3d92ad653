/* The report's account of how long each Service was without a ready endpoint. */
#pragma once

#include <jansson.h>

#include "core/journal/record.h"

/* `owner` is the entry of the replacement, or of the action outside any. These keep its list "services". */
void downtime_note_start(json_t *owner, const struct record *start);
/* Also adds what happened to `events`, the report's list "downtime". */
void downtime_note(json_t *owner, json_t *events, const struct record *record);
/* Makes the downtime of each owner that has not ended unknown. The journal's last record is from `last_ms`.
 */
void downtime_note_unfinished(json_t *owners, json_t *events, int64_t last_ms);
