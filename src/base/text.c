#include "base/text.h"

#include <ctype.h>
#include <pthread.h>

#include "base/str.h"

#define WEAK_SECRET_BYTES 16

static const char mask[] = "******";
static struct pool hidden_pool;
static struct names hidden;
static pthread_mutex_t hidden_lock = PTHREAD_MUTEX_INITIALIZER;

void
text_hide(const char *secret)
{
	pthread_mutex_lock(&hidden_lock);
	if (secret && strlen(secret) >= strlen(mask) && !names_has(&hidden, secret))
		names_add(&hidden_pool, &hidden, secret);
	pthread_mutex_unlock(&hidden_lock);
}

static bool
joins(char mark, char beyond)
{
	return (mark == '-' || mark == '.') && isalnum((unsigned char)beyond);
}

/* Masking the password "rancher" in the node rancher-01 would give away the one and lose the other. */
static bool
is_within_name(const char *text, const char *at, size_t len)
{
	return len < WEAK_SECRET_BYTES && strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789-.") >= len &&
	       ((at - text > 1 && joins(at[-1], at[-2])) || isdigit((unsigned char)at[len]) ||
	        (at[len] && joins(at[len], at[len + 1])));
}

/* The length of the secret that starts at this point of the text, or 0. */
static size_t
secret_len(const char *text, const char *at)
{
	size_t longest = 0;

	if (*at == 'K' && str_starts(at, "K10") && strspn(at + 3, "0123456789abcdef") == 64 && at[67] == ':')
		return strcspn(at, " \t\r\n\"'");
	if (*at == 'P' && str_starts(at, "PRIVATE KEY-----")) {
		const char *end = strstr(at + 1, "PRIVATE KEY-----");

		return end ? (size_t)(end - at) + strlen("PRIVATE KEY-----") : strlen(at);
	}
	EACH (secret, &hidden) {
		if (**secret == *at && str_starts(at, *secret) && !is_within_name(text, at, strlen(*secret)))
			longest = MAX(longest, strlen(*secret));
	}
	return longest;
}

size_t
text_decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *byte = (const unsigned char *)text;
	size_t len = *byte < 0x80 ? 1 : *byte < 0xc0 ? 0 : *byte < 0xe0 ? 2 : *byte < 0xf0 ? 3 : 4;

	*code = len > 1 ? *byte & (0xffU >> (len + 1)) : *byte;
	for (size_t i = 1; i < len; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (byte[i] & 0x3f);
	}
	if (*byte >= 0xf8 || *code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return len;
}

static bool
is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x061c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

char *
text_clean(char *text)
{
	char *out = text;

	pthread_mutex_lock(&hidden_lock);
	for (const char *at = text; *at;) {
		uint32_t code;
		size_t secret = secret_len(text, at), len = text_decode(at, &code);

		if (secret) {
			out = mempcpy(out, mask, strlen(mask));
			at += secret;
		} else if (!len || is_control(code)) {
			*out++ = len && (code == '\n' || code == '\r' || code == '\t') ? ' ' : '?';
			at += MAX(len, 1);
		} else {
			while (len--)
				*out++ = *at++;
		}
	}
	pthread_mutex_unlock(&hidden_lock);
	*out = '\0';
	return text;
}

char *
text_cleaned(struct pool *pool, const char *text)
{
	return text ? text_clean(pool_str(pool, text)) : NULL;
}

char *
text_copy(struct pool *pool, const char *text)
{
	return str_empty(text) ? NULL : text_cleaned(pool, text);
}
