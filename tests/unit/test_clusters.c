/* Which directory is a cluster's, with and without the API's word for its UID. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "base/file.h"
#include "engine/access.h"
#include "engine/clusters.h"
#include "tests/unit/scratch.h"

#define CA(body) "-----BEGIN CERTIFICATE-----\n" body "\n-----END CERTIFICATE-----\n"
#define RECORD(fields) "{\"v\":1,\"at\":\"2026-06-14T02:00:00.000Z\"," fields "}\n"
#define BEGIN RECORD("\"type\":\"begin\"")
#define CLOSE RECORD("\"type\":\"close\"")
#define PIN(uid) RECORD("\"type\":\"pin\",\"cluster-uid\":\"" uid "\"")
#define CONFIG(name, url, ca)                                                                                \
	(&(struct kubeconfig){ .cluster_name = (name), .server = (url), .ca_pem = (ca) })
#define PROD CONFIG("prod", "https://prod:6443", CA("AAAA"))

static struct pool pool;
static const char *root;

static const char *
find(const struct kubeconfig *config, const char *uid)
{
	return clusters_find(&pool, &(struct cluster_query){ root, config, "june", uid }).directory;
}

static const char *
with_journal(const char *directory, const char *records)
{
	const char *path = pool_printf(&pool, "%s/june.jsonl", directory);

	assert_int_equal(file_make_parents(path, 0700), 0);
	write_file(path, records);
	return directory;
}

static const char *
visit(const struct kubeconfig *config, const char *uid)
{
	const char *directory = find(config, uid);

	clusters_remember(&(struct cluster_query){ root, config, "june", uid }, directory);
	return directory;
}

static void
assert_found_with_the_api_down(const char *directory)
{
	const struct kubeconfig *const same[] = {
		PROD,
		CONFIG("default", "https://prod:6443", CA("AAAA")),
		CONFIG("prod", "https://192.0.2.12:6443", CA("AAAA")),
		CONFIG("default", "https://192.0.2.12:6443", CA("AAAA")),
		CONFIG("prod", "https://prod:6443", CA("AAAA") CA("BBBB")),
		CONFIG("default", "https://prod:6443", CA("BBBB") "# old\n" CA("AAAA") CA("CCCC")),
	};

	for (size_t i = 0; i < COUNT(same); i++)
		assert_string_equal(find(same[i], NULL), directory);
}

static void
one_cluster_has_one_directory(void **state)
{
	const struct kubeconfig *proxied = CONFIG("c-1", "https://rancher/k8s/clusters/c-1", CA("RRRR"));
	const char *directory = with_journal(visit(PROD, "one"), BEGIN PIN("one"));

	assert_found_with_the_api_down(directory);
	assert_string_equal(find(CONFIG("prod", "https://prod:6443", NULL), NULL), directory);
	assert_string_equal(visit(proxied, "one"), directory);
	assert_string_equal(find(proxied, NULL), directory);
}

/* Release 0.1 left no cluster file, and made a new directory for each name and each CA bundle. */
static void
the_journal_that_counts_is_found_among_those_of_the_first_release(void **state)
{
	const char *stray = find(CONFIG("default", "https://prod:6443", CA("AAAA")), NULL);
	const char *directory = with_journal(find(PROD, NULL), BEGIN PIN("one"));

	with_journal(stray, RECORD("\"type\":\"halt\""));
	assert_string_not_equal(stray, directory);
	assert_found_with_the_api_down(directory);
	assert_string_equal(find(CONFIG("new", "https://new", CA("ZZZZ")), "one"), directory);
	with_journal(stray, BEGIN PIN("one") CLOSE);
	assert_found_with_the_api_down(directory);
}

static void
a_directory_named_after_a_byte_order_mark_is_found(void **state)
{
	const char *suffix = access_suffix(&pool, str_hash(str_hash(0, STR_BOM CA("AAAA")), NULL));
	const char *directory =
		with_journal(pool_printf(&pool, "%s/prod-%s", root, suffix), BEGIN PIN("one"));

	assert_string_equal(find(PROD, NULL), directory);
}

static void
two_clusters_never_share_a_directory(void **state)
{
	const struct kubeconfig *const clusters[] = {
		CONFIG("default", "https://127.0.0.1:6443", CA("AAAA")),
		CONFIG("default", "https://127.0.0.1:6443", CA("BBBB")),
		CONFIG("default", "https://second:6443", CA("AAAA")),
		CONFIG("default", "https://rancher/k8s/clusters/c-1", CA("RRRR")),
		CONFIG("default", "https://rancher/k8s/clusters/c-2", CA("RRRR")),
	};
	struct names directories = { 0 };

	for (size_t i = 0; i < COUNT(clusters); i++) {
		const char *directory = with_journal(visit(clusters[i], pool_printf(&pool, "%zu", i)), BEGIN);

		assert_false(names_has(&directories, directory));
		names_add(&pool, &directories, directory);
	}
	for (size_t i = 0; i < COUNT(clusters); i++)
		assert_string_equal(find(clusters[i], NULL), directories.at[i]);

	const struct kubeconfig *const strangers[] = {
		CONFIG("default", "https://127.0.0.1:6443", CA("CCCC")),
		CONFIG("default", "https://rancher/k8s/clusters/c-3", CA("RRRR")),
		CONFIG("default", "https://either-of-two:6443", CA("AAAA")),
	};

	for (size_t i = 0; i < COUNT(strangers); i++)
		assert_false(names_has(&directories, find(strangers[i], NULL)));
}

static void
a_cluster_built_anew_starts_afresh_unless_a_replacement_is_open(void **state)
{
	const char *before = with_journal(visit(PROD, "one"), BEGIN PIN("one"));

	assert_string_equal(visit(PROD, "two"), before);
	with_journal(before, BEGIN PIN("one") CLOSE);
	assert_string_not_equal(visit(PROD, "two"), before);
	assert_string_equal(find(PROD, "one"), before);
}

static int
set_up(void **state)
{
	root = mkdtemp(pool_str(&pool, "/tmp/pitwall-clusters.XXXXXX"));
	return !root;
}

static int
tear_down(void **state)
{
	int status = remove_tree(root);

	pool_fini(&pool);
	return status;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_cluster_has_one_directory),
		TEST(the_journal_that_counts_is_found_among_those_of_the_first_release),
		TEST(a_directory_named_after_a_byte_order_mark_is_found),
		TEST(two_clusters_never_share_a_directory),
		TEST(a_cluster_built_anew_starts_afresh_unless_a_replacement_is_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
