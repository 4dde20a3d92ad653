/* Runs each fuzz target on its seed, its regressions and fixed mutations of the seed, without libFuzzer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

static unsigned random_state;
static struct pool pool;
static struct names words;

static size_t
below(size_t limit)
{
	return (size_t)rand_r(&random_state) % MAX(limit, 1);
}

/* The empty word deletes text. libFuzzer allows it in no dictionary. */
static void
read_dictionary(void)
{
	const char *at = fuzz_read(pool_printf(&pool, "%s/dictionary", fuzz_sources)).bytes;

	names_add(&pool, &words, "");
	while ((at = strstr(at, "\n\""))) {
		char word[65] = "", *end = word;

		for (at += 2; *at != '"'; at += *at == '\\' ? 4 : 1)
			*end++ = (char)(*at == '\\' ? strtol((char[]){ at[2], at[3], 0 }, NULL, 16) : *at);
		names_add(&pool, &words, word);
	}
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
	const char *piece = words.at[below(words.len)], *elsewhere = seed.bytes + below(seed.len);
	size_t at = below(text->len), word = strcspn(text->at + at, "\",:<}] \n");
	const char *line = memrchr(text->at, '\n', at);
	size_t line_at = line ? (size_t)(line + 1 - text->at) : 0;

	switch (below(7)) {
	case 0:
		splice(text, at, 1, &(char){ (char)below(256) }, 1);
		break;
	case 1: /* Protobuf needs the length to stay the same. */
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
	struct names regressions =
		file_list(&pool, pool_printf(&pool, "%s/regressions/%s", fuzz_sources, target->name), "");
	int accepted = 0;

	random_state = 1;
	fuzz_err = (struct err){ 0 };
	if (!fuzz_run(target, target->seed.bytes, target->seed.len))
		fail_msg("the seed is refused: %s", fuzz_err.text);
	EACH (path, &regressions) {
		struct fuzz_input input = fuzz_read(*path);

		fuzz_run(target, input.bytes, input.len);
	}
	for (int round = 0; round < (target->slow ? 50 : 150); round++) {
		struct buf text = { 0 };

		buf_add(&text, target->seed.bytes, target->seed.len);
		for (int i = 0; i <= round % 4; i++)
			damage(&text, target->seed);
		accepted += fuzz_run(target, text.at, text.len);
		buf_fini(&text);
	}
	/* If every mutation is refused, none gets past the target's first check. */
	assert_true(accepted > 0);
}

int
main(void)
{
	LIST(struct CMUnitTest) tests = { 0 };

	fuzz_prepare();
	read_dictionary();
	EACH (target, &fuzz_targets)
		*list_add(&pool, &tests) =
			(struct CMUnitTest){ target->name, survives, .initial_state = target };
	return _cmocka_run_group_tests("fuzz", tests.at, tests.len, NULL, NULL);
}
