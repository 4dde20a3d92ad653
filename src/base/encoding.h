/* This module writes and reads base64 and hexadecimal digests. Its users must link OpenSSL. */
#pragma once

#include "base/mem.h"

/* The result is padded, and on one line. */
char *encoding_base64(struct pool *pool, const char *text);
char *encoding_base64_bytes(struct pool *pool, const void *bytes, size_t len);
/* Returns NULL if the text is not base64. White space is ignored, so lines may be wrapped. */
char *encoding_unbase64(struct pool *pool, const char *text);
/* Decodes one unbroken word into `out`, which needs `len / 4 * 3` bytes. Returns the size, or -1. */
int encoding_unbase64_bytes(unsigned char *out, const char *text, size_t len);

/* Both results are in lower case. */
const char *encoding_hex(struct pool *pool, const unsigned char *bytes, size_t len);
const char *encoding_sha256(struct pool *pool, const char *text);
