src_platform_libplatform_a_SOURCES += \
	src/platform/power/redfish/client.c src/platform/power/redfish/client.h \
	src/platform/power/redfish/redfish.c \
	src/platform/power/redfish/schema.c src/platform/power/redfish/schema.h

check_PROGRAMS += tests/unit/test_redfish
TESTS += tests/unit/test_redfish
tests_unit_test_redfish_SOURCES = tests/unit/test_redfish.c $(loopback_sources)
tests_unit_test_redfish_LDADD = src/platform/libplatform.a $(net_libs) $(EXPAT_LIBS)
