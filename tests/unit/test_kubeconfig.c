#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"
#include "platform/kube/credentials.h"
#include "tests/unit/loopback.h"
#include "tests/unit/scratch.h"

#define SERVER "server: 'https://api.test'"
#define EXEC "apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never"

static struct pool pool;
static struct kubeconfig config;
static struct err err;
static struct identity identity;

static int
load(const char *cluster, const char *user)
{
	write_file("sub/config",
	           pool_printf(
			   &pool,
			   "current-context: here\ncontexts: [{name: here, context: {cluster: c, user: u}}]\n"
			   "clusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n",
			   cluster, user));
	kubeconfig_fini(&config);
	return kubeconfig_load(&config, "sub/config", NULL, &err);
}

static void
assert_holds(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

static void
reads_files_and_data(void **state)
{
	assert_int_equal(
		load("server: 'api.test/k8s/clusters/c-1/', certificate-authority: ../cert, tls-server-name: "
	             "n, new-key: 1",
	             pool_printf(
			     &pool,
			     "client-certificate-data: %s, client-key: ../key, token: sesame-token, "
			     "as: ann, as-groups: [a, b], as-user-extra: {x/y: [z]}, exec: {command: x, " EXEC
			     "}",
			     encoding_base64(&pool, identity.certificate_pem))),
		0);
	assert_string_equal(config.server, "https://api.test/k8s/clusters/c-1");
	assert_string_equal(config.ca_pem, identity.certificate_pem);
	assert_string_equal(config.certificate_pem, identity.certificate_pem);
	assert_string_equal(config.key_pem, identity.key_pem);
	assert_string_equal(config.server_name, "n");
	assert_null(config.plugin.command);
	assert_int_equal(config.impersonation.len, 4);
	assert_true(names_has(&config.impersonation, "Impersonate-Extra-x%2Fy: z"));
	assert_string_equal(text_clean(pool_str(&pool, "a sesame-token")), "a ******");
	assert_int_equal(load(SERVER, "username: ann, password: sesame"), 0);
	assert_string_equal(config.basic, "YW5uOnNlc2FtZQ==");
	assert_int_equal(load(SERVER, "auth-provider: {name: oidc, config: {id-token: issued}}"), 0);
	assert_string_equal(config.token, "issued");
	assert_int_equal(load("server: ' HTTPS://Api.test/Prod/'", ""), 0);
	assert_string_equal(config.server, "https://Api.test/Prod");
	assert_int_equal(load("server: 'Api.test:8080'", ""), 0);
	assert_string_equal(config.server, "http://Api.test:8080");
}

/* Python's tools write base64 that they hold as bytes in this way, so it is encoded twice. */
static void
reads_binary_data(void **state)
{
	const char *data = encoding_base64(&pool, encoding_base64(&pool, identity.certificate_pem));

	assert_int_equal(
		load(pool_printf(&pool, SERVER ", certificate-authority-data: !!binary \"%.8s\\n%s\"", data,
	                         data + 8),
	             "token: !!binary c2VzYW1l, unused: !!binary AP/+AA=="),
		0);
	assert_string_equal(config.ca_pem, identity.certificate_pem);
	assert_string_equal(config.token, "sesame");
}

static void
names_each_mistake(void **state)
{
	static const char *const cases[][3] = {
		{ "sever: x", "", "sub/config:3: unknown key 'sever'; did you mean 'server'?" },
		{ "", "", ":3: 'cluster' has no 'server'" },
		{ "server: 'ftp://x'", "", ":3: server must be an http or https URL" },
		{ SERVER ", proxy-url: 'socks4://x'", "", ":3: proxy-url must be" },
		{ SERVER ", certificate-authority: none", "", "sub/none: No such file" },
		{ SERVER ", certificate-authority: ../key", "", "holds no CERTIFICATE" },
		{ SERVER ", certificate-authority-data: '!!'", "", "is not base64" },
		{ SERVER ", certificate-authority: ../cert, certificate-authority-data: eA==", "",
		  "not both" },
		{ SERVER ", certificate-authority: ../cert, insecure-skip-tls-verify: true", "", "not both" },
		{ SERVER, "client-certificate: ../cert", ":4: a client certificate needs client-key" },
		{ SERVER, "client-certificate: ../cert, client-key: ../other-key", "not the certificate's" },
		{ SERVER, "token: !!binary a", ":4: a !!binary value is not base64" },
		{ SERVER, "token: t, username: u", "not both" },
		{ SERVER, "tokenFile: none", "No such file" },
		{ SERVER, "as-groups: [a]", "need 'as'" },
		{ SERVER, "auth-provider: {name: gcp}", "use an exec plugin" },
		{ SERVER, "exec: {comand: x, " EXEC "}", "did you mean 'command'?" },
		{ SERVER, "exec: {command: x, apiVersion: client.authentication.k8s.io/v1}",
		  "no 'interactiveMode'" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(load(cases[i][0], cases[i][1]), -1);
		assert_holds(err.text, cases[i][2]);
	}
}

static void
merges_as_kubectl_does(void **state)
{
	assert_int_equal(load(SERVER, "token: second"), 0);
	kubeconfig_fini(&config);
	write_file("first", "current-context: ''\nusers: [{name: u, user: {token: first}}]\n"
	                    "contexts: [{name: production, context: {cluster: cc}}]");
	write_file("empty", "");
	setenv("KUBECONFIG", "absent::empty:first:sub/config", 1);
	assert_int_equal(kubeconfig_load(&config, NULL, NULL, &err), 0);
	assert_string_equal(config.context, "here");
	assert_string_equal(config.token, "first");
	kubeconfig_fini(&config);
	assert_int_equal(kubeconfig_load(&config, NULL, "prodution", &err), -1);
	assert_holds(err.text, "did you mean 'production'?");
	assert_int_equal(kubeconfig_load(&config, NULL, "production", &err), -1);
	assert_holds(err.text, "first:3: unknown cluster 'cc'");
	assert_int_equal(kubeconfig_load(&config, "first", NULL, &err), -1);
	assert_holds(err.text, "no current-context");
	assert_int_equal(kubeconfig_load(&config, "absent", NULL, &err), -1);
	unsetenv("KUBECONFIG");
	setenv("HOME", "sub", 1);
	assert_int_equal(kubeconfig_load(&config, NULL, NULL, &err), -1);
	assert_holds(err.text, "no kubeconfig at sub/.kube/config");
}

static const char *
authorization(struct credentials *credentials, const char *url)
{
	struct http_request request = { .url = url };

	credentials_refresh(credentials);
	RUN_UNTIL(!credentials->plugin);
	credentials_apply(credentials, &pool, &request);
	return request.headers.len ? request.headers.at[0] : "";
}

static void
rereads_a_token_file(void **state)
{
	write_file("sub/token", "one\n");
	assert_int_equal(load(SERVER, "tokenFile: token"), 0);

	struct credentials *credentials = credentials_new(uv_default_loop(), &config);

	assert_string_equal(authorization(credentials, config.server), "Authorization: Bearer one");
	assert_string_equal(authorization(credentials, "http://api.test"), "");
	write_file("sub/token", "two");
	credentials->rest_until_ms = 0;
	assert_string_equal(authorization(credentials, config.server), "Authorization: Bearer two");
	credentials_close(credentials);
}

static void
put_credential(const char *status)
{
	write_file("printed",
	           pool_printf(&pool,
	                       "{\"apiVersion\": \"client.authentication.k8s.io/v1\", \"status\": {%s}}",
	                       status));
}

static void
keeps_a_plugins_token_until_rejected_or_expired(void **state)
{
	write_file("sub/plugin", "#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO\" >\"$INFO\"; cat \"$1\"\n");
	chmod("sub/plugin", 0700);
	assert_int_equal(load(SERVER,
	                      "exec: {command: ./plugin, args: [printed], env: [{name: INFO, value: info}], "
	                      "provideClusterInfo: true, " EXEC "}"),
	                 0);

	struct credentials *credentials = credentials_new(uv_default_loop(), &config);

	put_credential("\"token\": \"one\"");
	assert_string_equal(authorization(credentials, config.server), "Authorization: Bearer one");
	assert_holds(kubeconfig_read_file(&pool, "info", &(struct err){ 0 }),
	             "\"interactive\":false,\"cluster\":{\"server\":\"https://api.test\"");
	put_credential("\"token\": \"two\", \"expirationTimestamp\": \"2020-01-01T00:00:00Z\"");
	credentials->rest_until_ms = 0;
	assert_string_equal(authorization(credentials, config.server), "Authorization: Bearer one");
	assert_true(credentials_rejected(credentials));
	assert_string_equal(authorization(credentials, config.server), "Authorization: Bearer two");
	put_credential("\"token\": \"three\"");
	credentials->rest_until_ms = 0;
	assert_string_equal(authorization(credentials, config.server), "Authorization: Bearer three");
	credentials_close(credentials);
}

static void
says_why_a_plugin_failed(void **state)
{
	static const char *const cases[][2] = {
		{ "command: sh, args: [-c, 'echo log in first >&2; exit 4'], " EXEC,
		  "plugin sh: exit status 4: log in first" },
		{ "command: echo, args: [plain], " EXEC, "printed no ExecCredential" },
		{ "command: ./absent, installHint: Ask for it, " EXEC,
		  "no such file or directory. Ask for it" },
		{ "command: echo, " EXEC ", interactiveMode: Always", "needs a terminal" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(load(SERVER, pool_printf(&pool, "exec: {%s}", cases[i][0])), 0);

		struct credentials *credentials = credentials_new(uv_default_loop(), &config);

		assert_string_equal(authorization(credentials, config.server), "");
		assert_false(credentials->usable);
		assert_holds(credentials->error.text, cases[i][1]);
		credentials_close(credentials);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_files_and_data),
		cmocka_unit_test(reads_binary_data),
		cmocka_unit_test(names_each_mistake),
		cmocka_unit_test(merges_as_kubectl_does),
		cmocka_unit_test(rereads_a_token_file),
		cmocka_unit_test(keeps_a_plugins_token_until_rejected_or_expired),
		cmocka_unit_test(says_why_a_plugin_failed),
	};
	char *directory = pool_printf(&pool, "%s/kubeconfig-XXXXXX", str_or(getenv("TMPDIR"), "/tmp"));

	if (!mkdtemp(directory) || chdir(directory) || mkdir("sub", 0700))
		return 1;
	identity = identity_make("ann");
	write_file("cert", identity.certificate_pem);
	write_file("key", identity.key_pem);
	write_file("other-key", identity_make("other").key_pem);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	remove_tree(directory);
	return failed;
}
