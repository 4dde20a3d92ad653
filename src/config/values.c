#include "config/values.h"

#include <assert.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/ip.h"
#include "base/str.h"
#include "base/text.h"
#include "core/spec/sizes.h"
#include "core/spec/window.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC LOWER VALUE_UPPER "0123456789"

bool
value_is_word(const char *text, const char *punctuation, size_t most)
{
	size_t len = strlen(text);

	for (size_t i = 0; i < len; i++) {
		if (!strchr(ALPHANUMERIC, text[i]) &&
		    (i == 0 || i == len - 1 || !strchr(punctuation, text[i])))
			return false;
	}
	return len > 0 && len <= most;
}

int
value_name(const struct yaml *node, void *out, struct err *err)
{
	const char **name = out;

	if (yaml_text(node, name, err) < 0)
		return -1;
	if (!value_is_word(*name, "-_.", WORD_SIZE - 1))
		return yaml_fail(
			node, err,
			"'%.80s' is not a valid name: use up to 63 letters and digits, with - _ or . between",
			*name);
	return 0;
}

static_assert(NAME_SIZE > 253, "the view holds any node's name");

int
value_node_name(const struct yaml *node, void *out, struct err *err)
{
	const char **name = out;

	if (yaml_text(node, name, err) < 0)
		return -1;
	if (!value_is_word(*name, "-.", 253) || strpbrk(*name, VALUE_UPPER) || strstr(*name, "..") ||
	    strstr(*name, ".-") || strstr(*name, "-."))
		return yaml_fail(
			node, err,
			"'%.80s' is not a node name: use lower-case letters and digits, with - or . between",
			*name);
	return 0;
}

int
value_ip(const struct yaml *node, void *out, struct err *err)
{
	const char *text, **address = out;

	if (yaml_text(node, &text, err) < 0)
		return -1;
	if (strpbrk(text, "/%") || !(*address = ip_canonical(node->file->pool, text)))
		return yaml_fail(node, err, "'%.80s' is not an IP address%s", text,
		                 strchr(text, '/') ? "; leave out the prefix length" : "");
	return 0;
}

/* True where the first `len` bytes name a setting whose value is a secret. */
static bool
names_secret(const char *text, size_t len)
{
	static const char *const endings[] = { "token", "password", "secret-key", "access-key" };

	for (size_t i = 0; i < COUNT(endings); i++) {
		size_t ending = strlen(endings[i]);

		if (len >= ending && strncasecmp(text + len - ending, endings[i], ending) == 0)
			return true;
	}
	return false;
}

/* A password in a URL, an RKE2 token, a private key, or NAME=VALUE where the name is a secret's. */
static bool
holds_secret(const char *text)
{
	const char *scheme = strstr(text, "://"), *token = strstr(text, "K10");

	for (const char *equals = strchr(text, '='); equals; equals = strchr(equals + 1, '=')) {
		if (names_secret(text, (size_t)(equals - text)) && !str_eq(equals, "=true") &&
		    !str_eq(equals, "=false"))
			return true;
	}
	return (scheme && strchr(scheme, '@')) || (token && strstr(token, "::")) ||
	       strstr(text, "PRIVATE KEY-----");
}

int
value_endpoint(const struct yaml *node, void *out, struct err *err)
{
	const char **url = out;

	if (yaml_text(node, url, err) < 0)
		return -1;
	if (strchr(*url, '@') || holds_secret(*url))
		return yaml_fail(node, err, "a URL may not hold a user name, password or token");
	if ((*url)[strspn(*url, ALPHANUMERIC "-._~:/?[]%=&")])
		return yaml_fail(node, err, "a URL may not hold spaces, quotes or other special characters");
	return 0;
}

int
value_url(const struct yaml *node, void *out, struct err *err)
{
	const char **url = out;

	if (value_endpoint(node, url, err) < 0)
		return -1;
	if ((!str_starts(*url, "https://") && !str_starts(*url, "http://")) ||
	    !strcspn(strstr(*url, "//") + 2, ":/?"))
		return yaml_fail(node, err, "a URL must start with https:// and a host");
	return 0;
}

/* A site's command may print a secret before anything has needed it. A pipe is left for its one reader. */
static void
hide_early(struct pool *pool, const char *value, const char *path)
{
	struct buf bytes = { 0 };
	struct stat status;

	if (path && !stat(path, &status) && S_ISREG(status.st_mode) &&
	    !file_read(path, 1 << 16, &bytes, &(struct err){ 0 }))
		value = bytes.at;
	if (value)
		text_hide(str_trim(pool_str(pool, value)));
	buf_fini(&bytes);
}

int
value_secret(const struct yaml *node, void *out, struct err *err)
{
	struct pool *pool = node->file->pool;
	const char *text = str_trim(pool_str(pool, str_or(node->text, "")));
	const char *colon = strchr(text, ':');
	const char *source = colon ? colon + 1 + strspn(colon + 1, " ") : "";
	secret_ref *secret = out;

	if (*source && str_starts(text, "file:")) {
		const char *path = yaml_resolve(node, source, err);

		if (!path)
			return -1;
		*secret = pool_printf(pool, "file:%s", path);
		hide_early(pool, NULL, path);
	} else if (*source && str_starts(text, "command:")) {
		*secret = pool_printf(pool, "command:%s", source);
	} else if (*source && str_starts(text, "env:") && !source[strspn(source, ALPHANUMERIC "_")]) {
		*secret = pool_printf(pool, "env:%s", source);
		hide_early(pool, getenv(source), NULL);
	} else {
		return yaml_fail(
			node, err,
			"'%s' must say where the secret is, not hold it: env:NAME, file:PATH or command:LINE",
			node->key);
	}
	return 0;
}

static int
add_role(const struct yaml *node, void *out, struct err *err)
{
	static const char *const words[] = { "worker", "etcd", "control-plane", "server", NULL };
	static const unsigned roles[] = { ROLE_WORKER, ROLE_ETCD, ROLE_CONTROL_PLANE, ROLE_SERVER };
	int index = yaml_choice(node, "role", words, err);

	if (index < 0)
		return -1;
	*(unsigned *)out |= roles[index];
	return 0;
}

int
value_roles(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_role, out, err);
}

static int
add_setting(const struct yaml *node, const char *name, struct pairs *config, struct err *err)
{
	struct pool *pool = node->file->pool;

	if (yaml_expect(node, YAML_TEXT, err) < 0)
		return -1;

	const char *value = str_trim(pool_str(pool, node->text));

	if (names_secret(name, strcspn(name, "+")) || holds_secret(value))
		return yaml_fail(
			node, err,
			"'%s' holds a secret, which a window may not: use rke2.token, or a file on the host",
			name);
	if (strpbrk(value, "\r\n"))
		return yaml_fail(node, err, "'%s' must be on one line", name);
	/* One spelling, so that it compares equal to the host's. */
	value = str_or(yaml_truth(value), value);
	pairs_add(pool, config, node->key ? name : pool_printf(pool, "%s[]", name), value);
	return 0;
}

int
value_config(const struct yaml *node, void *out, struct err *err)
{
	if (yaml_expect(node, YAML_MAP, err) < 0)
		return -1;
	EACH (setting, &node->items) {
		const char *name = setting->key;
		size_t len = strspn(name, LOWER "0123456789-");

		if (!len || (name[len] && !str_eq(name + len, "+")))
			return yaml_fail(setting, err,
			                 "an RKE2 setting's name has only lower-case letters, digits and -");
		if (setting->kind != YAML_LIST && add_setting(setting, name, out, err) < 0)
			return -1;
		if (setting->kind == YAML_LIST && !setting->items.len)
			return yaml_fail(setting, err, "'%s' is an empty list; leave it out", name);
		EACH (item, &setting->items) {
			if (add_setting(item, name, out, err) < 0)
				return -1;
		}
	}
	return 0;
}
