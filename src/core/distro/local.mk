src_core_libcore_a_SOURCES += \
	src/core/distro/generic.c src/core/distro/generic.h

include src/core/distro/rke2/local.mk
include src/core/distro/talos/local.mk
