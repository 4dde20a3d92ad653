/* IPv4 and IPv6 addresses as text. NULL and malformed text equal and hold nothing. */
#pragma once

#include "base/mem.h"

/* A prefix length on either is ignored. */
bool address_equals(const char *a, const char *b);
/* A range is "FIRST-LAST" or "ADDRESS/LENGTH". */
bool address_is_range(const char *range);
bool address_in_range(const char *address, const char *range);
