#include "config/encoding.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/str.h"

char *
encoding_base64(struct pool *pool, const char *text)
{
	unsigned char *encoded = pool_alloc(pool, strlen(text) / 3 * 4 + 5);

	EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)strlen(text));
	return (char *)encoded;
}

char *
encoding_unbase64(struct pool *pool, const char *text)
{
	unsigned char *packed = pool_alloc(pool, strlen(text) + 1),
		      *plain = pool_alloc(pool, strlen(text) + 1);
	int len = 0;

	for (; *text; text++) {
		if (!isspace((unsigned char)*text))
			packed[len++] = (unsigned char)*text;
	}
	return EVP_DecodeBlock(plain, packed, len) < 0 ? NULL : (char *)plain;
}

const char *
encoding_hex(struct pool *pool, const unsigned char *bytes, size_t len)
{
	char *text = pool_alloc(pool, len * 2 + 1);

	for (size_t i = 0; i < len; i++)
		str_format(text + i * 2, 3, "%02x", bytes[i]);
	return text;
}

const char *
encoding_sha256(struct pool *pool, const char *text)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];

	return encoding_hex(pool, SHA256((const unsigned char *)text, strlen(text), digest), sizeof(digest));
}
