EXTRA_DIST += tests/fuzz/seeds

check_PROGRAMS += tests/unit/test_fuzz
TESTS += tests/unit/test_fuzz
tests_unit_test_fuzz_SOURCES = tests/unit/test_fuzz.c tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/clients.c tests/fuzz/replies.c tests/fuzz/targets.c tests/fuzz/typing.c tests/fuzz/wire.c \
	$(console_rig) src/cli/report_gather.c src/cli/report_markdown.c
tests_unit_test_fuzz_LDADD = $(pitwall_libs) $(CMOCKA_LIBS)

SOAK += soak-fuzz
soak-fuzz: tests/unit/test_fuzz$(EXEEXT)
	FUZZ_ROUNDS=1500 FUZZ_SEED=2 tests/unit/test_fuzz

# Alone, since no other program links when CFLAGS ask for coverage.
.PHONY: fuzzer
fuzzer: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/unit/test_fuzz$(EXEEXT)
