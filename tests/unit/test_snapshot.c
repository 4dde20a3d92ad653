/* A snapshot is kept only whole and verified, and leaves no draft behind. */
#include <openssl/sha.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/encoding.h"
#include "base/file.h"
#include "platform/snapshot.h"

enum {
	BODY = 4 * 512,
	SIZE = BODY + SHA256_DIGEST_LENGTH,
};

static const struct snapshot_case {
	const char *title, *name;
	size_t len;
	bool damaged, misdigested, unwritable;
	enum outcome ending, outcome;
	const char *words;
} cases[] = {
	{ "whole", "a.db", SIZE, .ending = OUTCOME_DONE, OUTCOME_DONE, "/a.db" },
	{ "damaged", "a.db", SIZE, .damaged = true, .ending = OUTCOME_DONE, OUTCOME_FAILED, "etcd's own checksum" },
	{ "short", "a.db", BODY, .ending = OUTCOME_DONE, OUTCOME_FAILED, "etcd's own checksum" },
	{ "empty", "a.db", 0, .ending = OUTCOME_DONE, OUTCOME_FAILED, "etcd's own checksum" },
	{ "compressed", "a.zip", 700, .ending = OUTCOME_DONE, OUTCOME_DONE, "/a.zip" },
	{ "not the sender's", "a.zip", 700, .misdigested = true, .ending = OUTCOME_DONE, OUTCOME_FAILED, "differs" },
	{ "broken off", "a.db", SIZE, .ending = OUTCOME_NOT_NOW, OUTCOME_NOT_NOW, "the line broke" },
	{ "unwritable", "a.db", SIZE, .unwritable = true, .ending = OUTCOME_NOT_NOW, OUTCOME_FAILED, "Not a directory" },
}, *current;

static unsigned char bytes[SIZE];
static enum outcome outcome;
static struct err said;

static void
send_all(struct operation *op)
{
	unsigned char sum[SHA256_DIGEST_LENGTH];
	const char *digest =
		encoding_hex(&op->pool, SHA256(bytes, current->len - current->misdigested, sum), sizeof(sum));
	struct snapshot *snapshot = snapshot_begin(op, (struct snapshot_source){ current->name, digest });

	for (size_t at = 0; at < current->len; at += 23)
		snapshot_add(snapshot, bytes + at, MIN(23, current->len - at));
	snapshot_end(snapshot, current->ending, current->ending == OUTCOME_DONE ? NULL : "the line broke");
}

static void
on_outcome(void *pollers, uint64_t id, enum outcome result, const char *text)
{
	outcome = result;
	err_format(&said, "%s", text);
	pollers_close(pollers);
}

static void
keeps_only_what_is_right(void **state)
{
	char directory[] = "/tmp/pitwall-snapshot.XXXXXX";
	struct window window = { 0 };
	struct platform_env env = { uv_default_loop(), .window = &window, .outcome = on_outcome };
	struct buf kept = { 0 };
	struct stat file;

	current = *state;
	assert_non_null(mkdtemp(directory));
	window.snapshot.directory = current->unwritable ? "/dev/null/snapshots" : directory;
	env.engine = pollers_new(&env, sizeof(struct pollers), NULL);
	memset(bytes, 'e', BODY);
	SHA256(bytes, BODY, bytes + BODY);
	bytes[7] += current->damaged;

	operation_start(env.engine, &(struct effect){ .kind = EFFECT_SNAPSHOT }, send_all);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	assert_int_equal(outcome, current->outcome);
	assert_non_null(strstr(said.text, current->words));
	if (outcome == OUTCOME_DONE) {
		assert_int_equal(stat(said.text, &file) ? 0 : file.st_mode & 0777, 0600);
		assert_int_equal(file_read_bytes(said.text, SIZE, &kept, &said), 0);
		assert_int_equal(kept.len, current->len);
		assert_memory_equal(kept.at, bytes, kept.len);
		unlink(said.text);
		buf_fini(&kept);
	}
	assert_int_equal(rmdir(directory), 0);
}

int
main(void)
{
	struct CMUnitTest tests[COUNT(cases)];

	for (size_t i = 0; i < COUNT(cases); i++)
		tests[i] = (struct CMUnitTest){ cases[i].title, keeps_only_what_is_right,
			                        .initial_state = (void *)&cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
