#include "platform/rke2/settings.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include "base/encoding.h"
#include "base/text.h"
#include "config/yaml.h"
#include "core/spec/rke2_options.h"

/* A full token is "K10HASH::USER:PASSWORD". */
static const char *
token_password(const char *token)
{
	const char *user = str_starts(token, "K10") ? strstr(token, "::") : NULL;
	const char *colon = user ? strchr(user + 2, ':') : NULL;

	return colon ? colon + 1 : user ? user + 2 : token;
}

void
token_hide(const char *token)
{
	if (!token)
		return;
	text_hide(token);
	text_hide(token_password(token));
}

const char *
token_digest(struct pool *pool, const char *token)
{
	token_hide(token);
	return str_empty(token)
	               ? NULL
	               : pool_printf(pool, "sha256:%.8s", encoding_sha256(pool, token_password(token)));
}

const char *
token_ca(struct pool *pool, const char *token)
{
	const char *end = str_starts(token, "K10") ? strstr(token, "::") : NULL;

	return end && end > token + 3 ? pool_strn(pool, token + 3, (size_t)(end - token) - 3) : NULL;
}

/* One certificate is hashed as the file has it. Of a chain only the root counts, as DER. */
const char *
token_hash_ca(struct pool *pool, const char *pem)
{
	BIO *input = BIO_new_mem_buf(pem, -1);
	unsigned char digest[SHA256_DIGEST_LENGTH];
	size_t count = 0;
	bool rooted = false;

	for (X509 *certificate; input && (certificate = PEM_read_bio_X509(input, NULL, NULL, NULL));
	     count++) {
		if (X509_get_extension_flags(certificate) & EXFLAG_SS)
			rooted = X509_digest(certificate, EVP_sha256(), digest, NULL);
		X509_free(certificate);
	}
	BIO_free(input);
	/* The last read always fails, and libcurl would take that error for its own. */
	ERR_clear_error();
	return count > 1 && rooted ? encoding_hex(pool, digest, sizeof(digest)) : encoding_sha256(pool, pem);
}

static bool
empty_is_a_value(const char *key)
{
	return rke2_option(key, ROLE_SERVER)->form == FORM_SWITCH || str_eq(key, "cni") ||
	       str_eq(key, "ingress-controller");
}

int
settings_parse(struct pool *pool, struct pairs *entries, const char *path, const char *text, struct err *err)
{
	const struct yaml *root = yaml_parse(pool, path, text, strlen(text), YAML_LENIENT, err);

	if (!root)
		return -1;
	/* Not yaml_expect, whose message could quote a stray token. */
	if (root->kind != YAML_MAP && root->kind != YAML_NULL)
		return yaml_fail(root, err, "not a mapping of settings");
	EACH (entry, &root->items) {
		struct buf value = { 0 };

		buf_puts(&value, str_or(entry->text, entry->kind != YAML_LIST && empty_is_a_value(entry->key)
		                                             ? SETTING_EMPTY
		                                             : ""));
		EACH (item, &entry->items)
			buf_printf(&value, "%s%s", value.len ? "," : "", str_or(item->text, ""));
		pairs_add(pool, entries, entry->key, buf_text(&value));
		buf_fini(&value);
	}
	return 0;
}

static bool
is_secret(const char *key)
{
	static const char *const endings[] = { "token", "secret-key", "access-key", "password",
		                               "datastore-endpoint" };

	for (size_t i = 0; i < COUNT(endings); i++) {
		if (str_ends(key, endings[i]))
			return true;
	}
	return str_eq(key, "t");
}

struct pairs
settings_redact(struct pool *pool, const struct pairs *settings)
{
	struct pairs redacted = { 0 };

	EACH (setting, settings)
		pairs_add(pool, &redacted, setting->key,
		          is_secret(pool_strn(pool, setting->key, strcspn(setting->key, "+"))) &&
		                          *setting->value
		                  ? token_digest(pool, setting->value)
		                  : setting->value);
	return redacted;
}

static void
write_quoted(struct buf *yaml, const char *text)
{
	buf_puts(yaml, "\"");
	while (*text) {
		uint32_t code;
		size_t len = text_decode(text, &code);

		if (!len)
			code = 0xfffd;
		if (code == '"' || code == '\\')
			buf_printf(yaml, "\\%c", (char)code);
		else if (code >= ' ' && code < 0x7f)
			buf_add(yaml, text, 1);
		else
			buf_printf(yaml, code > 0xffff ? "\\U%08X" : "\\u%04X", code);
		text += MAX(len, 1);
	}
	buf_puts(yaml, "\"");
}

static void
write_key(struct buf *yaml, const char *key)
{
	if (*key && *key != '-' && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789-+")])
		buf_puts(yaml, key);
	else
		write_quoted(yaml, key);
	buf_puts(yaml, ":");
}

static void
write_value(struct buf *yaml, const char *before, const char *value)
{
	buf_puts(yaml, before);
	if (str_eq(value, "true") || str_eq(value, "false"))
		buf_puts(yaml, value);
	else
		write_quoted(yaml, value);
	buf_puts(yaml, "\n");
}

void
settings_write(struct buf *yaml, const struct pairs *values)
{
	struct pool pool = { 0 };
	struct names written = { 0 };

	EACH (value, values) {
		bool is_list = str_ends(value->key, "[]");

		if (names_has(&written, value->key))
			continue;
		names_add(&pool, &written, value->key);
		write_key(yaml, pool_strn(&pool, value->key, strlen(value->key) - (is_list ? 2 : 0)));
		/* RKE2 makes no flag of an empty list, whereas an empty text would be a value. */
		if (!is_list && !*value->value) {
			buf_puts(yaml, " []\n");
			continue;
		}
		if (!is_list) {
			write_value(yaml, " ", value->value);
			continue;
		}
		buf_puts(yaml, "\n");
		EACH (item, values) {
			if (str_eq(item->key, value->key))
				write_value(yaml, "  - ", item->value);
		}
	}
	pool_fini(&pool);
}
