src_platform_libplatform_a_SOURCES += \
	src/platform/power/vsphere/endpoint.c src/platform/power/vsphere/endpoint.h \
	src/platform/power/vsphere/session.c src/platform/power/vsphere/session.h \
	src/platform/power/vsphere/soap.c src/platform/power/vsphere/soap.h \
	src/platform/power/vsphere/vm.c \
	src/platform/power/vsphere/vsphere.c

check_PROGRAMS += tests/unit/test_vsphere
TESTS += tests/unit/test_vsphere
tests_unit_test_vsphere_LDADD = src/platform/libplatform.a $(core_libs) $(CURL_LIBS) $(EXPAT_LIBS)

check_PROGRAMS += tests/unit/test_gates_vms
TESTS += tests/unit/test_gates_vms
tests_unit_test_gates_vms_SOURCES = tests/unit/test_gates_vms.c $(fixture_sources)
tests_unit_test_gates_vms_LDADD = $(core_libs)
