src_platform_libplatform_a_SOURCES += \
	src/platform/terraform/change.c src/platform/terraform/change.h \
	src/platform/terraform/creation.c \
	src/platform/terraform/outputs.c src/platform/terraform/outputs.h \
	src/platform/terraform/plan.c src/platform/terraform/plan.h \
	src/platform/terraform/terraform.c \
	src/platform/terraform/vm.c

check_PROGRAMS += tests/unit/test_gate_terraform
TESTS += tests/unit/test_gate_terraform
tests_unit_test_gate_terraform_SOURCES = tests/unit/test_gate_terraform.c $(fixture_sources)
tests_unit_test_gate_terraform_LDADD = src/platform/libplatform.a $(net_libs)
