/* libFuzzer calls these two functions. The variable FUZZ_TARGET names the target. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

static const struct fuzz_target *target;

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	/* Paths become absolute, because fuzz_prepare changes the directory. */
	for (char **word = *argv; *word; word++) {
		char *path = realpath(*word, NULL);

		*word = path ? path : *word;
	}
	fuzz_prepare();
	target = fuzz_find(str_or(getenv("FUZZ_TARGET"), ""));
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	fuzz_run(target, bytes, len);
	return 0;
}
