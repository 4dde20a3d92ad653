/*
 * Damages each seed of tests/fuzz, the same way on every run. FUZZ_ROUNDS and FUZZ_SEED change that. Built
 * with -fsanitize-coverage=trace-pc, it goes on from each input that has reached new code.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/fuzz/fuzz.h"

static unsigned random_state;
static bool reached[1 << 20];
static size_t reached_count;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the compiler calls it by this name. */
void __sanitizer_cov_trace_pc(void);

#ifdef __clang__
__attribute__((no_sanitize("coverage", "address", "undefined")))
#elif __GNUC__ >= 12
__attribute__((no_sanitize_coverage, no_sanitize("address", "undefined")))
#endif
void
__sanitizer_cov_trace_pc(void)
{
	bool *place = &reached[(uintptr_t)__builtin_return_address(0) / 4 % COUNT(reached)];

	reached_count += !*place;
	*place = true;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static size_t
below(size_t limit)
{
	return (size_t)rand_r(&random_state) % MAX(limit, 1);
}

static long
setting(const char *name, const char *otherwise)
{
	return strtol(str_or(getenv(name), otherwise), NULL, 10);
}

static void
splice(struct buf *text, size_t at, size_t cut, const char *bytes, size_t len)
{
	struct buf changed = { 0 };
	size_t rest = MIN(at + cut, text->len);

	buf_add(&changed, text->at, at);
	buf_add(&changed, bytes, len);
	buf_add(&changed, text->at + rest, text->len - rest);
	buf_fini(text);
	*text = changed;
}

static void
damage(struct buf *text, struct fuzz_input seed)
{
	static const char *const pieces[] = {
		"",
		"null",
		"[]",
		"{}",
		"\"\"",
		"-1",
		"0",
		"99999999999999999999",
		"9223372036854775807",
		"\n",
		": ",
		"- ",
		"&a ",
		"*a",
		"<<: ",
		"${",
		"\033]52;c;\a",
		"\\u001b",
		"\xff",
		"%n%s",
		"<a>",
		"\r\n",
		"/",
		".",
		"\"",
		"\xe2\x80\xae\xe2\x80\xac",
	};
	const char *piece = pieces[below(COUNT(pieces))], *elsewhere = seed.bytes + below(seed.len);
	size_t at = below(text->len), word = strcspn(text->at + at, "\",:<}] \n");
	const char *line = memrchr(text->at, '\n', at);
	size_t line_at = line ? (size_t)(line + 1 - text->at) : 0;

	switch (below(7)) {
	case 0:
		splice(text, at, 1, &(char){ (char)below(256) }, 1);
		break;
	case 1: /* the same length, which protobuf needs */
		splice(text, at, strlen(piece), piece, strlen(piece));
		break;
	case 2:
		splice(text, at, word, piece, strlen(piece));
		break;
	case 3:
		splice(text, at, below(2) * word, elsewhere, strnlen(elsewhere, below(80)));
		break;
	case 4:
		splice(text, line_at, strcspn(text->at + line_at, "\n") + 1, "", 0);
		break;
	case 5:
		splice(text, below(2) ? at : line_at, text->len, "", 0);
		break;
	default:
		elsewhere += strcspn(elsewhere, "\n");
		splice(text, line_at ? line_at - 1 : 0, 0, elsewhere,
		       *elsewhere ? strcspn(elsewhere + 1, "\n") + 1 : 0);
	}
}

static void
survives(void **state)
{
	const struct fuzz_target *target = *state;
	struct fuzz_input seed = fuzz_seed(target->name);
	long rounds = setting("FUZZ_ROUNDS", "150") / (target->slow ? 3 : 1), accepted = 0;
	struct pool pool = { 0 };
	LIST(struct fuzz_input) corpus = { 0 };

	random_state = (unsigned)setting("FUZZ_SEED", "1");
	if (!fuzz_run(target, seed.bytes, seed.len))
		fail_msg("the seed is refused: %s", fuzz_refusal());
	*list_add(&pool, &corpus) = seed;
	for (long round = 0; round < rounds; round++) {
		struct fuzz_input from = corpus.at[corpus.len > 1 ? below(corpus.len) : 0];
		struct buf text = { 0 };

		buf_add(&text, from.bytes, from.len);
		for (long i = 0; i <= round % 4; i++)
			damage(&text, seed);

		size_t before = reached_count;

		accepted += fuzz_run(target, text.at, text.len);
		if (reached_count > before)
			*list_add(&pool, &corpus) =
				(struct fuzz_input){ NULL, pool_strn(&pool, text.at, text.len), text.len };
		buf_fini(&text);
	}
	pool_fini(&pool);
	/* Or the damage never gets past the first check. */
	assert_true(accepted > 0);
}

int
main(int argc, char **argv)
{
	struct pool pool = { 0 };
	LIST(struct CMUnitTest) tests = { 0 };

	fuzz_prepare(pool_printf(&pool, "%.*s/pitwall-data/tests/fuzz/seeds",
	                         (int)(strrchr(argv[0], '/') - argv[0]), argv[0]));
	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		if (argc < 2 || str_eq(argv[1], target->name))
			*list_add(&pool, &tests) = (struct CMUnitTest){ target->name, survives,
				                                        .initial_state = (void *)target };
	}

	int failures = _cmocka_run_group_tests("fuzz", tests.at, tests.len, NULL, NULL);

	pool_fini(&pool);
	return failures;
}
