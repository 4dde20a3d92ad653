src_core_libcore_a_SOURCES += \
	src/core/distro/generic.c src/core/distro/generic.h \
	src/core/distro/systemd.c src/core/distro/systemd.h

include src/core/distro/rke2/local.mk
include src/core/distro/talos/local.mk
