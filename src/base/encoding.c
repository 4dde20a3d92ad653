#include "base/encoding.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/str.h"

char *
encoding_base64_bytes(struct pool *pool, const void *bytes, size_t len)
{
	char *text = pool_alloc(pool, len / 3 * 4 + 5);

	EVP_EncodeBlock((unsigned char *)text, bytes, (int)len);
	return text;
}

char *
encoding_base64(struct pool *pool, const char *text)
{
	return encoding_base64_bytes(pool, text, strlen(text));
}

int
encoding_unbase64_bytes(unsigned char *out, const char *text, size_t len)
{
	int size = EVP_DecodeBlock(out, (const unsigned char *)text, (int)len);

	/* OpenSSL counts a zero byte for each character of padding. */
	return size < 3 ? size : size - (text[len - 1] == '=') - (text[len - 2] == '=');
}

char *
encoding_unbase64(struct pool *pool, const char *text)
{
	char *packed = pool_alloc(pool, strlen(text) + 1), *plain = pool_alloc(pool, strlen(text) + 1);
	size_t len = 0;

	for (; *text; text++) {
		if (!isspace((unsigned char)*text))
			packed[len++] = *text;
	}
	return encoding_unbase64_bytes((unsigned char *)plain, packed, len) < 0 ? NULL : plain;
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
