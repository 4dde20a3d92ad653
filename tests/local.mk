EXTRA_DIST += tests/e2e tests/journals tests/lab tests/unit/scratch.h

include tests/unit/sim/local.mk
include tests/unit/core.mk

# cmocka then prints a line for each case, which build-aux/total counts.
AM_TESTS_ENVIRONMENT = export CMOCKA_MESSAGE_OUTPUT=stdout;

if !HAVE_CMOCKA
$(check_PROGRAMS): need-cmocka
need-cmocka:
	@echo 'The unit tests need cmocka: install it and run configure again.' >&2; exit 1
endif

include tests/fuzz/local.mk

soak-e2e: pitwall
	PITWALL=$(abs_builddir)/pitwall $(srcdir)/build-aux/e2e --numprocesses=auto -m 'soak or ci' tests/e2e

# BENCH chooses among the parts that tests/bench/bench lists.
EXTRA_DIST += tests/bench
.PHONY: bench
bench: pitwall
	@PITWALL=$(abs_builddir)/pitwall $(srcdir)/tests/bench/bench $(BENCH)
