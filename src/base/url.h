/* This module finds the parts of a URL. It decodes nothing, and checks nothing. */
#pragma once

#include "base/mem.h"

struct url {
	const char *scheme; /* The scheme is NULL where the text has no "://". */
	const char *host;   /* An IPv6 address has no brackets here. */
	const char *rest;   /* This text follows the host. It is NULL after a bracket that is not closed. */
};

/* Returns the text after "://", or `text` itself where there is no scheme. */
const char *url_skip_scheme(const char *text);
/* A host without brackets ends at any byte of `host_ends`. NULL reads as "". */
struct url url_split(struct pool *pool, const char *text, const char *host_ends);
/* Returns the host of a URL, or "" for NULL and for text without a scheme. */
const char *url_host(struct pool *pool, const char *text);
/* Returns the host as a URL spells it, which is in brackets for an IPv6 address. */
const char *url_bracket(struct pool *pool, const char *host);
