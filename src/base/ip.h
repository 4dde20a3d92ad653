/* IP addresses as text. */
#pragma once

#include "base/mem.h"

/* The one spelling of an address, without any prefix length or zone. NULL for other text, and for NULL. */
const char *ip_canonical(struct pool *pool, const char *text);
/* The host of a URL, without its brackets or port. NULL for NULL. */
char *ip_of_url(struct pool *pool, const char *url);

/* The host part of a URL, without brackets; "" if there is none. */
const char *url_host(struct pool *pool, const char *url);
