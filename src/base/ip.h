/* This module reads and compares IPv4 and IPv6 addresses. NULL and malformed text match nothing. */
#pragma once

#include "base/list.h"

struct ip {
	unsigned char bytes[16];
	size_t size; /* The size is 4 or 16 bytes, or 0 for text that is no address. */
};

/* The text must be an address and nothing else. */
struct ip ip_parse(const char *text);
/* Returns whether the address shares its first `bits` bits with the network. */
bool ip_in_network(struct ip ip, struct ip network, size_t bits);

/* Returns the usual spelling of an address, without any prefix length or zone, or NULL for other text. */
const char *ip_canonical(struct pool *pool, const char *text);
/* Returns the address this far past the start of "ADDRESS/LENGTH", or NULL for other text. */
const char *ip_at_index(struct pool *pool, const char *network, unsigned index);
/* A prefix length on either address is ignored. */
bool ip_equals(const char *a, const char *b);
/* Tells whether one of the addresses equals this one. */
bool ip_is_among(const char *address, const struct names *addresses);
/* A range is "FIRST-LAST" or "ADDRESS/LENGTH". */
bool ip_is_range(const char *range);
bool ip_in_range(const char *address, const char *range);
