/* Compares the names and UUIDs that different sources spell differently. */
#pragma once

#include "base/mem.h"

/* In any case, and where one of the two leaves out the domain. */
bool host_names_match(const char *a, const char *b);

/* Firmware and guests disagree on the byte order of the first three fields, so either order matches. */
bool uuid_equals(const char *a, const char *b);
