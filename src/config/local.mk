noinst_LIBRARIES += src/config/libconfig.a
src_config_libconfig_a_SOURCES = \
	src/config/alertmanager.c src/config/alertmanager.h \
	src/config/config.h \
	src/config/data.c src/config/data.h \
	src/config/digest.c \
	src/config/flatten.c src/config/flatten.h \
	src/config/implied.c src/config/implied.h \
	src/config/kubeconfig.c src/config/kubeconfig.h \
	src/config/kubeconfig_entry.c src/config/kubeconfig_entry.h \
	src/config/machine.c src/config/machine.h \
	src/config/replacement.c src/config/replacement.h \
	src/config/runbook.c src/config/runbook.h \
	src/config/site.c src/config/site.h \
	src/config/staging.c src/config/staging.h \
	src/config/values.c src/config/values.h \
	src/config/window.c \
	src/config/yaml.c src/config/yaml.h \
	src/config/yaml_read.c

check_PROGRAMS += tests/unit/test_yaml
TESTS += tests/unit/test_yaml
tests_unit_test_yaml_LDADD = src/config/libconfig.a src/base/libbase.a $(YAML_LIBS) $(OPENSSL_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_window
TESTS += tests/unit/test_window
tests_unit_test_window_SOURCES = tests/unit/test_window.c $(fixture_sources)
tests_unit_test_window_LDADD = $(config_libs)

check_PROGRAMS += tests/unit/test_examples
TESTS += tests/unit/test_examples
tests_unit_test_examples_LDADD = $(pitwall_libs) $(CMOCKA_LIBS)

SOAK += soak-examples
soak-examples: tests/unit/test_examples$(EXEEXT)
	FUZZ_ROUNDS=200000 tests/unit/test_examples

include src/config/talos/local.mk
