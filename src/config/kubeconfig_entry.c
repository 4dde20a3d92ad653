#include "config/kubeconfig_entry.h"

#include <ctype.h>
#include <jansson.h>
#include <openssl/pem.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/str.h"
#include "base/text.h"

/* kubectl takes an empty value for an absent one. */
static const struct yaml *
given(const struct yaml *map, const char *key)
{
	const struct yaml *node = yaml_get(map, key);

	return node && (node->kind == YAML_TEXT ? strlen(node->text) : node->items.len) ? node : NULL;
}

static int
read_text(const struct yaml *map, const char *key, const char **text, struct err *err)
{
	const struct yaml *node = given(map, key);

	*text = node ? node->text : NULL;
	return node ? yaml_expect(node, YAML_TEXT, err) : 0;
}

static int
read_flag(const struct yaml *map, const char *key, bool *flag, struct err *err)
{
	return given(map, key) ? yaml_bool(given(map, key), flag, err) : 0;
}

/* Exactly as written, unlike yaml_names: these are another program's arguments. */
static int
read_list(const struct yaml *list, struct names *names, struct err *err)
{
	if (!list)
		return 0;
	if (yaml_expect(list, YAML_LIST, err))
		return -1;
	EACH (item, &list->items) {
		if (yaml_expect(item, YAML_TEXT, err))
			return -1;
		names_add(list->file->pool, names, item->text);
	}
	return 0;
}

/* Other tools add keys of their own, so a misspelt one shows only when what it meant is missed. */
static int
missing(const struct yaml *map, const char *key, struct err *err)
{
	EACH (item, &map->items) {
		struct names expected = { &key, 1 };

		if (!str_eq(item->key, key) && strncasecmp(item->key, key, 2) == 0 &&
		    labs((long)strlen(item->key) - (long)strlen(key)) <= 2)
			return yaml_unknown(item, "key", item->key, &expected, err);
	}
	return yaml_fail(map, err, "'%s' has no '%s'", map->key, key);
}

char *
kubeconfig_read_file(struct pool *pool, const char *path, struct err *err)
{
	struct buf text = { 0 };
	char *copy = file_read(path, FILE_SMALL_BYTES, &text, err) ? NULL : pool_str(pool, buf_text(&text));

	buf_fini(&text);
	return copy;
}

/* From the file that `key` names, or from KEY-data. `label` ends the PEM header that it must hold. */
static int
read_pem(const struct yaml *map, const char *key, const char *label, const char **pem, struct err *err)
{
	struct pool *pool = map->file->pool;
	const struct yaml *file = given(map, key), *data = given(map, pool_printf(pool, "%s-data", key));
	const struct yaml *node = data ? data : file;
	const char *path;

	if (!node)
		return 0;
	if (file && data)
		return yaml_fail(data, err, "give %s or %s, not both", key, data->key);
	if (yaml_expect(node, YAML_TEXT, err))
		return -1;
	if (data) {
		if (!(*pem = encoding_unbase64(pool, data->text)))
			return yaml_fail(data, err, "%s is not base64", data->key);
	} else if (yaml_path(file, &path, err)) {
		return -1;
	} else if (!(*pem = kubeconfig_read_file(pool, str_or(path, ""), err))) {
		return yaml_fail(file, err, "cannot read %s", err->text);
	}
	if (!strstr(*pem, pool_printf(pool, "%s-----", label)))
		return yaml_fail(node, err, "%s holds no %s in PEM form", node->key, label);
	return 0;
}

static json_t *
to_json(const struct yaml *node)
{
	if (node->kind == YAML_NULL)
		return json_null();
	if (node->kind == YAML_TEXT) {
		json_t *scalar = json_loads(node->text, JSON_DECODE_ANY, NULL);

		if (json_is_boolean(scalar) || json_is_number(scalar))
			return scalar;
		json_decref(scalar);
		return json_string(node->text);
	}

	json_t *all = node->kind == YAML_MAP ? json_object() : json_array();

	EACH (item, &node->items) {
		if (node->kind == YAML_MAP)
			json_object_set_new(all, item->key, to_json(item));
		else
			json_array_append_new(all, to_json(item));
	}
	return all;
}

static void
read_extensions(struct kubeconfig *config, const struct yaml *extensions)
{
	EACH (entry, &extensions->items) {
		const struct yaml *body = yaml_get(entry, "extension");

		if (body && str_eq(yaml_get_text(entry, "name"), "client.authentication.k8s.io/exec")) {
			json_t *json = to_json(body);
			char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);

			config->plugin.cluster_config = pool_str(&config->pool, text);
			free(text);
			json_decref(json);
		}
	}
}

static void
hide_password(const char *url, struct pool *pool)
{
	const char *user = strstr(url, "://"), *end = strrchr(url, '@');
	const char *colon = user ? strchr(user + 1, ':') : NULL;

	if (colon && end && colon < end)
		text_hide(pool_strn(pool, colon + 1, (size_t)(end - colon - 1)));
}

static int
check_proxy(const struct yaml *cluster, const char *proxy, struct pool *pool, struct err *err)
{
	hide_password(proxy, pool);
	if (str_starts(proxy, "http://") || str_starts(proxy, "https://") || str_starts(proxy, "socks5://"))
		return 0;
	return yaml_fail(given(cluster, "proxy-url"), err, "proxy-url must be http, https or socks5");
}

int
kubeconfig_read_cluster(struct kubeconfig *config, const struct yaml *cluster, struct err *err)
{
	const char *server;

	if (read_text(cluster, "server", &server, err) ||
	    read_text(cluster, "proxy-url", &config->proxy, err) ||
	    read_text(cluster, "tls-server-name", &config->server_name, err) ||
	    read_flag(cluster, "insecure-skip-tls-verify", &config->insecure, err) ||
	    read_pem(cluster, "certificate-authority", "CERTIFICATE", &config->ca_pem, err) ||
	    (config->proxy && check_proxy(cluster, config->proxy, &config->pool, err)))
		return -1;
	if (!server)
		return missing(cluster, "server", err);
	if (config->insecure && config->ca_pem)
		return yaml_fail(given(cluster, "insecure-skip-tls-verify"), err,
		                 "give a certificate authority or insecure-skip-tls-verify, not both");

	struct pool *pool = &config->pool;
	const char *text = str_trim(pool_str(pool, server)), *rest = strstr(text, "://");
	const char *scheme = rest ? str_lower(pool_strn(pool, text, (size_t)(rest - text)))
	                     : config->ca_pem || config->insecure ? "https://"
	                                                          : "http://";
	char *url = pool_printf(pool, "%s%s", scheme, rest ? rest : text);

	while (str_ends(url, "/"))
		url[strlen(url) - 1] = '\0';
	if ((!str_starts(url, "https://") && !str_starts(url, "http://")) || strpbrk(url, " \t\r\n?#"))
		return yaml_fail(given(cluster, "server"), err, "server must be an http or https URL");
	config->server = url;
	hide_password(url, pool);
	if (given(cluster, "extensions"))
		read_extensions(config, given(cluster, "extensions"));
	return 0;
}

static int
read_plugin(struct kubeconfig_plugin *plugin, const struct yaml *exec, struct err *err)
{
	static const char *const versions[] = { "client.authentication.k8s.io/v1",
		                                "client.authentication.k8s.io/v1beta1", NULL };
	static const char *const modes[] = { "Never", "IfAvailable", "Always", NULL };
	const struct yaml *version = given(exec, "apiVersion"), *mode = given(exec, "interactiveMode");
	const struct yaml *environment = given(exec, "env");

	if (yaml_expect(exec, YAML_MAP, err) || read_text(exec, "command", &plugin->command, err) ||
	    read_text(exec, "installHint", &plugin->install_hint, err) ||
	    read_flag(exec, "provideClusterInfo", &plugin->provide_cluster_info, err) ||
	    read_list(given(exec, "args"), &plugin->arguments, err))
		return -1;
	if (!plugin->command || !version)
		return missing(exec, version ? "command" : "apiVersion", err);

	int which = yaml_choice(version, "apiVersion", versions, err);
	int terminal =
		which >= 0 && mode ? yaml_choice(mode, "interactiveMode", modes, err) : TERMINAL_IF_AVAILABLE;

	if (which < 0 || terminal < 0)
		return -1;
	if (which == 0 && !mode)
		return missing(exec, "interactiveMode", err);
	plugin->api_version = versions[which];
	plugin->terminal = terminal;
	if (strchr(plugin->command, '/') && yaml_path(given(exec, "command"), &plugin->command, err))
		return -1;
	if (!environment)
		return 0;
	EACH (entry, &environment->items) {
		if (str_empty(yaml_get_text(entry, "name")))
			return yaml_fail(entry, err, "each entry of env needs a name and a value");
		pairs_add(exec->file->pool, &plugin->environment, yaml_get_text(entry, "name"),
		          str_or(yaml_get_text(entry, "value"), ""));
	}
	return yaml_expect(environment, YAML_LIST, err);
}

static int
impersonate(struct kubeconfig *config, const struct yaml *node, const char *header, struct err *err)
{
	struct names values = { 0 };

	if (node && node->kind == YAML_TEXT)
		names_add(&config->pool, &values, node->text);
	else if (read_list(node, &values, err))
		return -1;
	EACH (value, &values)
		*list_add(&config->pool, &config->impersonation) =
			pool_printf(&config->pool, "Impersonate-%s: %s", header, *value);
	return 0;
}

static int
read_impersonation(struct kubeconfig *config, const struct yaml *user, struct err *err)
{
	const struct yaml *extras = given(user, "as-user-extra");

	if (!given(user, "as") && (given(user, "as-uid") || given(user, "as-groups") || extras))
		return yaml_fail(user, err, "as-uid, as-groups and as-user-extra need 'as'");
	if (impersonate(config, given(user, "as"), "User", err) ||
	    impersonate(config, given(user, "as-uid"), "Uid", err) ||
	    impersonate(config, given(user, "as-groups"), "Group", err))
		return -1;
	if (!extras)
		return 0;
	if (yaml_expect(extras, YAML_MAP, err))
		return -1;
	EACH (extra, &extras->items) {
		char header[1024] = "Extra-";

		for (const unsigned char *byte = (const unsigned char *)extra->key; *byte; byte++)
			str_append(header, isalnum(*byte) || strchr("-._", *byte) ? "%c" : "%%%02X", *byte);
		if (impersonate(config, extra, header, err))
			return -1;
	}
	return 0;
}

static int
check_certificate(const struct kubeconfig *config, const struct yaml *user, struct err *err)
{
	if (!config->key_pem)
		return yaml_fail(user, err, "a client certificate needs client-key or client-key-data");

	BIO *certificate_text = BIO_new_mem_buf(config->certificate_pem, -1);
	BIO *key_text = BIO_new_mem_buf(config->key_pem, -1);
	X509 *certificate = PEM_read_bio_X509(certificate_text, NULL, NULL, "");
	EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, "");
	const char *fault = !certificate ? "the client certificate is damaged"
	                    : !key       ? "the client key is damaged or encrypted"
	                    : !X509_check_private_key(certificate, key)
	                            ? "the client key is not the certificate's"
	                            : NULL;

	EVP_PKEY_free(key);
	X509_free(certificate);
	BIO_free(key_text);
	BIO_free(certificate_text);
	return fault ? yaml_fail(user, err, "%s", fault) : 0;
}

static int
read_token(struct kubeconfig *config, const struct yaml *user, struct err *err)
{
	const struct yaml *file = given(user, "tokenFile"), *provider = given(user, "auth-provider");

	if (read_text(user, "token", &config->token, err) ||
	    (file && yaml_path(file, &config->token_file, err)))
		return -1;
	if (config->token_file && !config->token &&
	    !kubeconfig_read_file(&config->pool, config->token_file, err))
		return yaml_fail(file, err, "cannot read %s", err->text);
	if (provider && given(user, "exec"))
		return yaml_fail(provider, err, "give auth-provider or exec, not both");
	if (provider && !config->token) {
		config->token = yaml_get_text(yaml_get(provider, "config"), "id-token");
		if (!str_eq(yaml_get_text(provider, "name"), "oidc") || str_empty(config->token))
			return yaml_fail(
				provider, err,
				"of auth-provider, only oidc with an id-token works: use an exec plugin");
	}
	if (config->token)
		text_hide(config->token = str_trim(pool_str(&config->pool, config->token)));
	return 0;
}

int
kubeconfig_read_user(struct kubeconfig *config, const struct yaml *user, struct err *err)
{
	const char *name, *password;

	if (read_token(config, user, err) || read_impersonation(config, user, err) ||
	    read_text(user, "username", &name, err) || read_text(user, "password", &password, err) ||
	    read_pem(user, "client-certificate", "CERTIFICATE", &config->certificate_pem, err) ||
	    read_pem(user, "client-key", "PRIVATE KEY", &config->key_pem, err) ||
	    (config->certificate_pem && check_certificate(config, user, err)) ||
	    (given(user, "exec") && read_plugin(&config->plugin, given(user, "exec"), err)))
		return -1;
	if (name || password) {
		if (config->token || config->token_file)
			return yaml_fail(user, err, "give a token or a username and password, not both");
		config->basic =
			encoding_base64(&config->pool, pool_printf(&config->pool, "%s:%s", str_or(name, ""),
		                                                   str_or(password, "")));
		text_hide(password);
		text_hide(config->basic);
	}
	text_hide(yaml_get_text(user, "client-key-data"));
	if (config->token || config->token_file || config->basic || config->certificate_pem)
		config->plugin.command = NULL;
	return 0;
}
