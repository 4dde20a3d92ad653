EXTRA_DIST += tests/fuzz/dictionary tests/fuzz/regressions tests/fuzz/run tests/fuzz/seeds
fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/clients.c tests/fuzz/replies.c \
	tests/fuzz/targets.c tests/fuzz/typing.c tests/fuzz/wire.c \
	$(console_rig) \
	$(report_sources)

check_PROGRAMS += tests/unit/test_fuzz
TESTS += tests/unit/test_fuzz
tests_unit_test_fuzz_SOURCES = tests/unit/test_fuzz.c $(fuzz_sources)
tests_unit_test_fuzz_LDADD = $(pitwall_libs) $(CMOCKA_LIBS)

# libFuzzer needs every object from clang, so the fuzzer has a build directory of its own.
EXTRA_PROGRAMS = fuzzer
fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_sources)
fuzzer_LDADD = $(tests_unit_test_fuzz_LDADD)
fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
fuzz/Makefile:
	$(MKDIR_P) fuzz
	cd fuzz && $(abs_srcdir)/configure --quiet --enable-sanitize CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'

FUZZ_TARGET ?= $(notdir $(wildcard $(srcdir)/tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 30
SOAK += soak-fuzz
soak-fuzz: fuzz/Makefile
	$(MAKE) -s -C fuzz $(BUILT_SOURCES) && $(MAKE) -s -C fuzz fuzzer$(EXEEXT)
	@$(srcdir)/tests/fuzz/run fuzz $(FUZZ_SECONDS) $(FUZZ_TARGET)
