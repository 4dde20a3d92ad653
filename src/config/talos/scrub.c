#include "config/talos/scrub.h"

#include "base/str.h"
#include "base/text.h"
#include "config/values.h"

/* A token has six characters, a dot and sixteen more. */
#define SECRET_LEAST 23

/* A word ends after its '=', as in NAME=SECRET, and before the dots that end a sentence. */
static size_t
word_len(const char *text)
{
	size_t len = strspn(text, VALUE_UPPER "abcdefghijklmnopqrstuvwxyz0123456789+/.");

	len += strspn(text + len, "=");
	while (len && text[len - 1] == '.')
		len--;
	return MAX(len, 1);
}

const char *
talos_scrub(struct pool *pool, const char *text)
{
	const char *plain = "";

	for (text = text_clean(pool_strn(pool, text, MIN(strlen(text), 1000))); *text;) {
		size_t len = word_len(text);
		const char *word = pool_strn(pool, text, len);
		bool token = len == SECRET_LEAST && word[6] == '.' && !strpbrk(word, "/=");
		bool encoded = len >= SECRET_LEAST && !strchr(word, '.') && strpbrk(word, VALUE_UPPER);

		plain = pool_printf(pool, "%s%s", plain, token || encoded ? "******" : word);
		text += len;
	}
	return plain;
}
