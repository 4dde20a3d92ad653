/* Base64 and hexadecimal digests. */
#pragma once

#include "base/mem.h"

char *encoding_base64(struct pool *pool, const char *text);
/* NULL if the text is not base64. White space is passed over. */
char *encoding_unbase64(struct pool *pool, const char *text);
/* Both in lower case. */
const char *encoding_hex(struct pool *pool, const unsigned char *bytes, size_t len);
const char *encoding_sha256(struct pool *pool, const char *text);
