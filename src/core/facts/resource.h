/* Reads the fields of an object whose kind pitwall has no type for. */
#pragma once

#include "core/facts/store.h"

/* Returns "" for a field that is absent. */
const char *resource_text(const struct resource *resource, const char *field);
int resource_number(const struct resource *resource, const char *field);
