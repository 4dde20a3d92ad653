src_core_libcore_a_SOURCES += \
	src/core/gates/flux.c \
	src/core/show/talos.c \
	src/core/talos/address.c src/core/talos/address.h \
	src/core/talos/edits.c \
	src/core/talos/install.c \
	src/core/talos/join_config.c \
	src/core/talos/machine.c \
	src/core/talos/plan.c src/core/talos/plan.h

check_PROGRAMS += tests/unit/test_gates_talos
TESTS += tests/unit/test_gates_talos
tests_unit_test_gates_talos_SOURCES = tests/unit/test_gates_talos.c $(stage_sources)
tests_unit_test_gates_talos_LDADD = $(core_libs)
