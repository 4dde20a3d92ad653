src_platform_libplatform_a_SOURCES += \
	src/platform/power/command.c \
	src/platform/power/power.c \
	src/platform/power/provider.c src/platform/power/provider.h

include src/platform/power/redfish/local.mk
include src/platform/power/vsphere/local.mk
