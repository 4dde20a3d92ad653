/* An entry is one JSON object of the report. A missing entry or member reads as empty. */
#pragma once

#include <jansson.h>

#include "base/str.h"
#include "core/journal/record.h"

/* Declares `item` as each element of a JSON array in turn. */
#define EACH_ENTRY(item, list)                                                                               \
	for (size_t item##_index = 0; item##_index < json_array_size(list); item##_index++)                  \
		for (json_t *item = json_array_get(list, item##_index); item; item = NULL)

/* Returns the cleaned text, or null. A journal may have been edited since it was written. */
json_t *entry_string(const char *text);
json_t *entry_time(int64_t ms);
/* Adds the entry to the end of the parent's list, which then owns it, and returns the entry. */
json_t *entry_append_take(json_t *parent, const char *list, json_t *entry);
void entry_set(json_t *entry, const char *key, const char *text);

const char *entry_text(const json_t *entry, const char *key);
bool entry_is(const json_t *entry, const char *key, const char *text);
bool entry_flag(const json_t *entry, const char *key);
/* Returns a duration, held to a range in which a sum cannot overflow. */
int64_t entry_ms(const json_t *entry, const char *key);
/* Returns a time in milliseconds since 1970, or `otherwise`. */
int64_t entry_time_ms(const json_t *entry, const char *key, int64_t otherwise);
size_t entry_count(const json_t *entry, const char *list);
/* Tells whether a replacement or an action is still under way where the journal ends. */
bool entry_is_unfinished(const json_t *entry);
