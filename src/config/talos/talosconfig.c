#include "config/talos/talosconfig.h"

#include <unistd.h>

#include "base/encoding.h"
#include "base/str.h"
#include "base/url.h"
#include "config/yaml.h"

#define PORT "50000"

const char *
talosconfig_authority(struct pool *pool, const char *endpoint)
{
	const char *start = url_skip_scheme(endpoint);
	const char *host = pool_strn(pool, start, strcspn(start, "/")), *colon = strrchr(host, ':');

	if (*host != '[' && colon != strchr(host, ':'))
		return pool_printf(pool, "[%s]:" PORT, host);
	if (colon && !strchr(colon, ']'))
		return host;
	return pool_printf(pool, "%s:%s", host, start == endpoint ? PORT : "443");
}

/* talosctl passes over a $TALOSCONFIG that does not exist, and so may reach another cluster. */
static const char *
find(struct pool *pool)
{
	const char *named = getenv("TALOSCONFIG"), *mounted = "/var/run/secrets/talos.dev/config";
	const char *home =
		str_or(getenv("TALOS_HOME"), pool_printf(pool, "%s/.talos", str_or(getenv("HOME"), "")));
	const char *own = pool_printf(pool, "%s/config", home);

	return str_or(named, access(own, F_OK) < 0 && access(mounted, F_OK) == 0 ? mounted : own);
}

static int
read_pem(const struct yaml *node, void *out, struct err *err)
{
	static const char label[] = "ED25519 ";
	char *pem = encoding_unbase64(node->file->pool, str_or(node->text, ""));

	if (!pem || !strstr(pem, "-----BEGIN "))
		return yaml_fail(node, err, "'%s' is not PEM in base64", node->key);
	/* The key is PKCS #8 under a label that OpenSSL does not know. */
	for (char *at; (at = strstr(pem, "ED25519 PRIVATE KEY"));)
		memmove(at, at + strlen(label), strlen(at + strlen(label)) + 1);
	*(const char **)out = pem;
	return 0;
}

static const struct yaml *
choose(const struct yaml *root, const char *name, struct err *err)
{
	const struct yaml *contexts = yaml_get(root, "contexts"), *context;
	struct names known = { 0 };

	name = str_or(name, yaml_get_text(root, "context"));
	if (!contexts || contexts->kind != YAML_MAP || !contexts->items.len || str_empty(name)) {
		yaml_format(root, err, "no Talos context is %s", contexts ? "chosen" : "defined");
		return NULL;
	}
	if ((context = yaml_get(contexts, name)))
		return context;
	EACH (item, &contexts->items)
		names_add(root->file->pool, &known, item->key);
	yaml_unknown(contexts, "context", name, &known, err);
	return NULL;
}

static int
read_context(struct talosconfig *config, const struct yaml *context, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "endpoints", yaml_names, offsetof(struct talosconfig, endpoints) },
		{ "ca", read_pem, offsetof(struct talosconfig, ca_pem), .required = true },
		{ "crt", read_pem, offsetof(struct talosconfig, certificate_pem), .required = true },
		{ "key", read_pem, offsetof(struct talosconfig, key_pem), .required = true },
		{ 0 },
	};

	if (yaml_get(yaml_get(context, "auth"), "siderov1"))
		return yaml_fail(context, err,
		                 "context %s is Omni's, and Omni replaces its own nodes; "
		                 "pitwall needs a context with a client certificate",
		                 context->key);
	if (yaml_read(context, fields, config, err) < 0)
		return -1;
	EACH (endpoint, &config->endpoints)
		*endpoint = talosconfig_authority(&config->pool, *endpoint);
	return 0;
}

int
talosconfig_load(struct talosconfig *config, const char *path, const char *context, struct err *err)
{
	*config = (struct talosconfig){ 0 };

	const struct yaml *root =
		yaml_load(&config->pool, str_or(path, find(&config->pool)), YAML_LENIENT, err);
	const struct yaml *chosen = root ? choose(root, context, err) : NULL;

	if (chosen && read_context(config, chosen, err) == 0)
		return 0;
	talosconfig_fini(config);
	return -1;
}

void
talosconfig_fini(struct talosconfig *config)
{
	pool_fini(&config->pool);
	*config = (struct talosconfig){ 0 };
}
