#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "net/ssh/known_hosts.h"

#define KEY "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOR1HXXY8rTA4PaPvruXjXAOR8h0qj9tQbEXIXo1Ok74"
#define OTHER "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICLvsCU+KzcBn0ncl4UHiuWWG/YnZioY1xGNhCJ+gigy"
#define ECDSA                                                                                                \
	"ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBNPEoTLC"                   \
	"yFxTyUwctGOIaGqL9b+rNaULM94JC28xMvArxG22y8eWhzWujwix10nLHroz/QUArLI1hMQJk5Uyjmg="
/* "[node-1]:2222", as ssh-keygen -H wrote it. */
#define HASHED "|1|zP+YI6QIeg7oJQjJmT1mEgXtxpk=|jjWSyfNud9hMXubM+01MqaSxH60="

static void
files_are_read_as_ssh_reads_them(void **state)
{
	static const struct {
		const char *text, *host;
		int port;
		const char *pin;
		enum host_key_verdict verdict;
	} cases[] = {
		{ "", "node-1", 22, NULL, HOST_KEY_UNKNOWN },
		{ "node-1 " KEY, "node-1", 22, NULL, HOST_KEY_TRUSTED },
		{ " \ta,NODE-1\t" KEY " a comment\r\n", "Node-1", 22, NULL, HOST_KEY_TRUSTED },
		{ "node-1 " KEY, "node-10", 22, NULL, HOST_KEY_UNKNOWN },
		{ "#node-1 " KEY, "#node-1", 22, NULL, HOST_KEY_UNKNOWN },
		{ "node-1 " OTHER, "node-1", 22, NULL, HOST_KEY_CHANGED },
		{ "node-1 " OTHER "\nnode-1 " KEY, "node-1", 22, NULL, HOST_KEY_TRUSTED },
		{ "node-1 " ECDSA, "node-1", 22, NULL, HOST_KEY_UNKNOWN },
		{ "[node-1]:2222 " KEY, "node-1", 2222, NULL, HOST_KEY_TRUSTED },
		{ "[node-1]:2222 " KEY, "node-1", 22, NULL, HOST_KEY_UNKNOWN },
		{ "node-1 " KEY, "node-1", 2222, NULL, HOST_KEY_UNKNOWN },
		{ HASHED " " KEY, "node-1", 2222, NULL, HOST_KEY_TRUSTED },
		{ HASHED " " KEY, "node-2", 2222, NULL, HOST_KEY_UNKNOWN },
		{ "192.0.*.? " KEY, "192.0.2.4", 22, NULL, HOST_KEY_TRUSTED },
		{ "192.0.*.? " KEY, "192.0.2.44", 22, NULL, HOST_KEY_UNKNOWN },
		{ "node-*,!node-1 " KEY, "node-1", 22, NULL, HOST_KEY_UNKNOWN },
		{ "node-1\n@revoked\n|1|x\nnode-1 ssh-ed25519 !!!!\nnode-1 ssh-ed25519 ====\nnode-1 " KEY,
		  "node-1", 22, NULL, HOST_KEY_TRUSTED },
		{ "node-1 " KEY "\n@revoked * " KEY, "node-1", 22, NULL, HOST_KEY_REVOKED },
		{ "@revoked * " OTHER "\nnode-1 " KEY, "node-1", 22, NULL, HOST_KEY_TRUSTED },
		{ "@cert-authority * " KEY "\n@novel * " KEY, "node-1", 22, NULL, HOST_KEY_UNKNOWN },
		{ "node-1 " OTHER, "node-1", 22, KEY, HOST_KEY_TRUSTED },
		{ "node-1 " KEY, "node-1", 22, OTHER, HOST_KEY_CHANGED },
		{ "node-1 " KEY, "node-1", 22, ECDSA, HOST_KEY_CHANGED },
		{ "@revoked node-1 " KEY, "node-1", 22, KEY, HOST_KEY_REVOKED },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct pool pool = { 0 };
		struct known_hosts known = { 0 };

		known_hosts_parse(&pool, &known, cases[i].text,
		                  known_hosts_name(&pool, cases[i].host, cases[i].port));
		if (known_hosts_verdict(&known, cases[i].pin, KEY) != cases[i].verdict)
			fail_msg("case %zu: %s", i, cases[i].text);
		assert_int_equal(known.authority, str_starts(cases[i].text, "@cert-authority"));
		pool_fini(&pool);
	}
}

static void
keys_have_one_spelling(void **state)
{
	struct pool pool = { 0 };

	assert_string_equal(host_key_parse(&pool, "  " KEY "  root@node-1\n"), KEY);
	assert_string_equal(host_key_parse(&pool, ECDSA), ECDSA);
	assert_string_equal(host_key_fingerprint(&pool, KEY),
	                    "SHA256:levhSc+VuFKmP6D/VX8HCapkrM0EnR0xL6ZVmlXFnTo");
	assert_null(host_key_parse(&pool, pool_printf(&pool, "ssh-rsa%s", strchr(KEY, ' '))));
	assert_null(host_key_parse(&pool, "ssh-ed25519"));
	assert_null(host_key_parse(&pool, ""));
	pool_fini(&pool);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_read_as_ssh_reads_them),
		cmocka_unit_test(keys_have_one_spelling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
