#include "platform/kube/credentials.h"

#include <jansson.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/json.h"
#include "platform/kube/login.h"

enum {
	PLUGIN_TIMEOUT_MS = 60000,
	REST_MS = 5000,  /* between two runs of the plugin, or two reads of the file */
	AHEAD_MS = 5000, /* the plugin runs this long before the expiry, so that no request need wait */
};

static void
replace(char **field, const char *text)
{
	free(*field);
	*field = xstrdup(str_or(text, NULL));
}

static const char *
describe_call(struct pool *pool, const struct kubeconfig *config, bool interactive)
{
	json_t *spec = json_pack("{s:b}", "interactive", interactive);

	if (config->plugin.provide_cluster_info)
		json_object_set_new(spec, "cluster",
		                    json_pack("{s:s, s:s*, s:b, s:s*, s:s*, s:o*}", "server", config->server,
		                              "tls-server-name", config->server_name,
		                              "insecure-skip-tls-verify", config->insecure,
		                              "certificate-authority-data",
		                              config->ca_pem ? encoding_base64(pool, config->ca_pem) : NULL,
		                              "proxy-url", config->proxy, "config",
		                              json_loads(str_or(config->plugin.cluster_config, ""),
		                                         JSON_DECODE_ANY, NULL)));

	json_t *call = json_pack("{s:s, s:s, s:o}", "apiVersion", config->plugin.api_version, "kind",
	                         "ExecCredential", "spec", spec);
	char *text = json_dumps(call, JSON_COMPACT);
	const char *copy = pool_str(pool, text);

	free(text);
	json_decref(call);
	return copy;
}

static struct child *
start_plugin(uv_loop_t *loop, const struct kubeconfig *config, struct child_request request)
{
	struct pool pool = { 0 };
	struct names argv = { 0 };

	names_add(&pool, &argv, config->plugin.command);
	EACH (argument, &config->plugin.arguments)
		names_add(&pool, &argv, *argument);
	names_add(&pool, &argv, NULL);
	request.argv = argv.at;
	request.environment = pairs_copy(&pool, &config->plugin.environment);
	pairs_set(&pool, &request.environment, "KUBERNETES_EXEC_INFO",
	          describe_call(&pool, config, request.terminal));

	struct child *child = child_start(loop, &request);

	pool_fini(&pool);
	return child;
}

/* Errors never quote what was printed: it may be a credential in the wrong form. */
static int
take_printed(struct credentials *credentials, const char *printed)
{
	const char *expected = credentials->config->plugin.api_version;
	json_t *json = json_loads(printed, 0, NULL), *status = json_object_get(json, "status");
	const char *token = json_text_at(status, "token");
	const char *certificate = json_text_at(status, "clientCertificateData");
	const char *key = json_text_at(status, "clientKeyData");
	const char *expiry = json_text_at(status, "expirationTimestamp");
	struct err *err = &credentials->error;
	int64_t expires_ms = 0;
	int result = 0;

	text_hide(token);
	if (!status || !str_eq(json_text_at(json, "apiVersion"), expected))
		result = err_set(err, "it printed no ExecCredential of %s", expected);
	else if (str_empty(certificate) != str_empty(key) || (str_empty(token) && str_empty(key)))
		result = err_set(err, "it printed neither a token nor a certificate with its key");
	else if (expiry && !units_parse_time(expiry, &expires_ms))
		result = err_set(err, "its expirationTimestamp is not a time");
	if (!result) {
		credentials->certificates +=
			!str_eq(str_or(certificate, ""), str_or(credentials->certificate_pem, ""));
		replace(&credentials->token, token);
		replace(&credentials->certificate_pem, certificate);
		replace(&credentials->key_pem, key);
		credentials->expires_ms = expires_ms;
		credentials->usable = true;
		*err->text = '\0';
	}
	json_decref(json);
	return result;
}

static int
take_result(struct credentials *credentials, const struct child_result *result)
{
	const struct kubeconfig_plugin *plugin = &credentials->config->plugin;
	struct err *err = &credentials->error;

	if (!result->started && plugin->install_hint) {
		err_format(err, "%s. %s", result->error, plugin->install_hint);
	} else if (result->error || result->status) {
		/* Masked before it is cut, and the end is kept, where the cause usually stands. */
		char *said = xstrdup(buf_text(&result->err)), *tail = str_trim(text_clean(said));

		tail += strlen(tail) - MIN(strlen(tail), 160);
		if (result->error)
			err_format(err, "%s%s%s", result->error, *tail ? ": " : "", tail);
		else
			err_format(err, "exit status %d%s%s", result->status, *tail ? ": " : "", tail);
		free(said);
	} else if (take_printed(credentials, buf_text(&result->out)) == 0) {
		return 0;
	}
	return err_wrap(err, "credential plugin %s", basename(plugin->command));
}

static void
on_plugin_done(void *arg, const struct child_result *result)
{
	struct credentials *credentials = arg;

	credentials->plugin = NULL;
	if (!credentials->loop) {
		credentials_close(credentials);
		return;
	}
	credentials->rest_until_ms = uv_now(credentials->loop) + REST_MS;
	take_result(credentials, result);
}

/* A file that is being rewritten leaves the last token in use. */
static void
read_token_file(struct credentials *credentials)
{
	struct pool pool = { 0 };
	char *token = kubeconfig_read_file(&pool, credentials->config->token_file, &(struct err){ 0 });

	if (token && *(token = str_trim(token))) {
		text_hide(token);
		replace(&credentials->token, token);
	}
	credentials->usable = credentials->token;
	if (!credentials->usable)
		err_format(&credentials->error, "%s holds no token", credentials->config->token_file);
	credentials->rest_until_ms = uv_now(credentials->loop) + REST_MS;
	pool_fini(&pool);
}

static bool
expiring(const struct credentials *credentials)
{
	return credentials->expires_ms && SECONDS(time(NULL)) >= credentials->expires_ms - AHEAD_MS;
}

bool
credentials_refresh(struct credentials *credentials)
{
	const struct kubeconfig *config = credentials->config;

	if (credentials->plugin || uv_now(credentials->loop) < credentials->rest_until_ms)
		return credentials->usable;
	if (config->token_file) {
		read_token_file(credentials);
	} else if (config->plugin.command && (!credentials->usable || expiring(credentials))) {
		struct child_request request = { .timeout_ms = PLUGIN_TIMEOUT_MS,
			                         .done = on_plugin_done,
			                         .arg = credentials };

		if (config->plugin.terminal == TERMINAL_ALWAYS)
			err_format(&credentials->error,
			           "credential plugin %s needs a terminal: start pitwall on one to log in",
			           basename(config->plugin.command));
		else
			credentials->plugin = start_plugin(credentials->loop, config, request);
	}
	return credentials->usable;
}

bool
credentials_rejected(struct credentials *credentials)
{
	if (!credentials->config->plugin.command)
		return false;
	credentials->usable = false;
	credentials_refresh(credentials);
	return credentials->plugin;
}

void
credentials_apply(const struct credentials *credentials, struct pool *pool, struct http_request *request)
{
	const struct kubeconfig *config = credentials->config;

	EACH (header, &config->impersonation)
		*list_add(pool, &request->headers) = *header;
	if (!str_starts(request->url, "https://"))
		return;
	request->tls.certificate_pem = credentials->certificate_pem;
	request->tls.key_pem = credentials->key_pem;
	if (credentials->token)
		*list_add(pool, &request->headers) =
			pool_printf(pool, "Authorization: Bearer %s", credentials->token);
	else if (config->basic)
		*list_add(pool, &request->headers) =
			pool_printf(pool, "Authorization: Basic %s", config->basic);
}

struct credentials *
credentials_new(uv_loop_t *loop, const struct kubeconfig *config)
{
	struct credentials *credentials = xcalloc(1, sizeof(*credentials));

	*credentials = (struct credentials){
		.loop = loop,
		.config = config,
		.token = xstrdup(config->token),
		.certificate_pem = xstrdup(config->certificate_pem),
		.key_pem = xstrdup(config->certificate_pem ? config->key_pem : NULL),
		.usable = !config->plugin.command,
	};
	if (config->plugin.printed)
		take_printed(credentials, config->plugin.printed);
	return credentials;
}

void
credentials_close(struct credentials *credentials)
{
	credentials->loop = NULL;
	if (credentials->plugin) {
		child_cancel(credentials->plugin);
		return;
	}
	free(credentials->token);
	free(credentials->certificate_pem);
	free(credentials->key_pem);
	free(credentials);
}

struct login {
	struct kubeconfig *config;
	struct credentials *credentials;
};

static void
on_login_done(void *arg, const struct child_result *result)
{
	struct login *login = arg;

	if (take_result(login->credentials, result) == 0)
		login->config->plugin.printed = pool_str(&login->config->pool, buf_text(&result->out));
}

int
kube_login(struct kubeconfig *config, struct err *err)
{
	uv_loop_t loop;

	if (!config->plugin.command || config->plugin.terminal == TERMINAL_NEVER || !isatty(STDIN_FILENO))
		return 0;
	if (uv_loop_init(&loop))
		return err_set(err, "cannot start the credential plugin: out of file descriptors");

	struct login login = { config, credentials_new(&loop, config) };

	start_plugin(&loop, config,
	             (struct child_request){ .terminal = true, .done = on_login_done, .arg = &login });
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	*err = login.credentials->error;
	text_clean(err->text);
	credentials_close(login.credentials);
	return *err->text ? -1 : 0;
}
