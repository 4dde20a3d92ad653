fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/replies.c tests/fuzz/targets.c
EXTRA_DIST += tests/fuzz/guided tests/fuzz/seeds

check_PROGRAMS += tests/unit/test_fuzz
TESTS += tests/unit/test_fuzz
tests_unit_test_fuzz_SOURCES = tests/unit/test_fuzz.c $(fuzz_sources)
tests_unit_test_fuzz_LDADD = $(pitwall_libs) $(CMOCKA_LIBS)

EXTRA_PROGRAMS = tests/unit/fuzz_guided
tests_unit_fuzz_guided_SOURCES = tests/fuzz/guided.c $(fuzz_sources)
tests_unit_fuzz_guided_LDADD = $(pitwall_libs)
tests_unit_fuzz_guided_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

SOAK += soak-fuzz
soak-fuzz: tests/unit/test_fuzz$(EXEEXT)
	FUZZ_ROUNDS=10000 FUZZ_SEED=2 tests/unit/test_fuzz
