#include "net/ssh/known_hosts.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/encoding.h"

#define BLANKS " \t\r\n"

enum {
	BLOB_MOST = 8192
};

/* Gives 0 for bad or oversized input. */
static size_t
decode(const char *text, size_t len, unsigned char out[BLOB_MOST])
{
	int size = len % 4 || len / 4 * 3 > BLOB_MOST ? 0 : encoding_unbase64_bytes(out, text, len);

	return (size_t)MAX(size, 0);
}

const char *
host_key_from_blob(struct pool *pool, const void *blob, size_t len)
{
	const unsigned char *bytes = blob;

	if (len < 5 || len > BLOB_MOST || bytes[0] || bytes[1] || bytes[2] || !bytes[3] ||
	    bytes[3] >= len - 4)
		return NULL;
	for (size_t i = 0; i < bytes[3]; i++) {
		if (!isgraph(bytes[4 + i]))
			return NULL;
	}
	return pool_printf(pool, "%.*s %s", bytes[3], (const char *)bytes + 4,
	                   encoding_base64_bytes(pool, blob, len));
}

const char *
host_key_parse(struct pool *pool, const char *text)
{
	unsigned char blob[BLOB_MOST];
	const char *type = text + strspn(text, BLANKS);
	size_t type_len = strcspn(type, BLANKS);
	const char *data = type + type_len + strspn(type + type_len, BLANKS);
	const char *key = host_key_from_blob(pool, blob, decode(data, strcspn(data, BLANKS), blob));

	return key && strncmp(key, type, type_len) == 0 && key[type_len] == ' ' ? key : NULL;
}

const char *
host_key_type(struct pool *pool, const char *key)
{
	return pool_strn(pool, key, strcspn(key, " "));
}

const char *
host_key_fingerprint(struct pool *pool, const char *key)
{
	unsigned char blob[BLOB_MOST], digest[SHA256_DIGEST_LENGTH];
	const char *data = key + strcspn(key, " ");

	data += strspn(data, " ");
	SHA256(blob, decode(data, strlen(data), blob), digest);
	return pool_printf(pool, "SHA256:%.43s", encoding_base64_bytes(pool, digest, sizeof(digest)));
}

const char *
known_hosts_name(struct pool *pool, const char *host, int port)
{
	return str_lower(port == 22 ? pool_str(pool, host) : pool_printf(pool, "[%s]:%d", host, port));
}

/* "SALT|HASH": an HMAC-SHA1 of the name. */
static bool
hash_matches(const char *entry, const char *name)
{
	unsigned char salt[BLOB_MOST], hash[BLOB_MOST], ours[SHA_DIGEST_LENGTH];
	const char *bar = strchr(entry, '|');

	return bar && decode(entry, (size_t)(bar - entry), salt) == sizeof(ours) &&
	       decode(bar + 1, strlen(bar + 1), hash) == sizeof(ours) &&
	       HMAC(EVP_sha1(), salt, sizeof(ours), (const unsigned char *)name, strlen(name), ours, NULL) &&
	       memcmp(hash, ours, sizeof(ours)) == 0;
}

/* Not fnmatch, to which the brackets of "[host]:port" are a class. */
static bool
pattern_matches(const char *pattern, const char *name)
{
	const char *star = NULL, *resume = NULL;

	while (*name) {
		if (*pattern == '*') {
			star = ++pattern;
			resume = name;
		} else if (*pattern == '?' ||
		           tolower((unsigned char)*pattern) == tolower((unsigned char)*name)) {
			pattern++;
			name++;
		} else if (star) {
			pattern = star;
			name = ++resume;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

static bool
hosts_match(char *hosts, const char *name)
{
	bool matched = false;

	if (str_starts(hosts, "|1|"))
		return hash_matches(hosts + 3, name);
	for (const char *pattern; (pattern = strsep(&hosts, ","));) {
		if (*pattern == '!' && pattern_matches(pattern + 1, name))
			return false;
		matched = matched || pattern_matches(pattern, name);
	}
	return matched;
}

static void
parse_line(struct pool *pool, struct known_hosts *known, char *line, const char *name)
{
	char *rest, *first = strtok_r(line, BLANKS, &rest);

	if (!first || *first == '#')
		return;

	char *hosts = *first == '@' ? strtok_r(NULL, BLANKS, &rest) : first;
	const char *key = hosts && hosts_match(hosts, name) ? host_key_parse(pool, rest) : NULL;

	if (!key)
		return;
	if (hosts == first)
		names_add(pool, &known->keys, key);
	else if (str_eq(first, "@revoked"))
		names_add(pool, &known->revoked, key);
	else if (str_eq(first, "@cert-authority"))
		known->authority = true;
}

void
known_hosts_parse(struct pool *pool, struct known_hosts *known, const char *text, const char *name)
{
	char *copy = xstrdup(text), *rest = copy;

	for (char *line; (line = strsep(&rest, "\n"));)
		parse_line(pool, known, line, name);
	free(copy);
}

enum host_key_verdict
known_hosts_verdict(const struct known_hosts *known, const char *pin, const char *key)
{
	if (names_has(&known->revoked, key))
		return HOST_KEY_REVOKED;
	if (pin)
		return str_eq(pin, key) ? HOST_KEY_TRUSTED : HOST_KEY_CHANGED;
	if (names_has(&known->keys, key))
		return HOST_KEY_TRUSTED;
	EACH (other, &known->keys) {
		if (strncmp(*other, key, strcspn(key, " ") + 1) == 0)
			return HOST_KEY_CHANGED;
	}
	return HOST_KEY_UNKNOWN;
}
