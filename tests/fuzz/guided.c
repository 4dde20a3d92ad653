/* libFuzzer's way in, for the target that FUZZ_TARGET names. tests/fuzz/guided builds and runs it. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	static const struct fuzz_target *target;

	if (!target) {
		fuzz_prepare(getenv("FUZZ_SEEDS"));
		for (target = fuzz_targets; !str_eq(target->name, getenv("FUZZ_TARGET")); target++) {
			if (!target->name)
				abort();
		}
	}
	fuzz_run(target, bytes, len);
	return 0;
}
