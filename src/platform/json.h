/* This header holds what the platforms share for reading JSON replies. */
#pragma once

#include <jansson.h>

/* Returns the text under a key. It is NULL where the object or the key is missing, or holds no text. */
static inline const char *
json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}
