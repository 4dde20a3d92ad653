src_core_libcore_a_SOURCES += \
	src/core/distro/rke2/differences.c src/core/distro/rke2/differences.h \
	src/core/distro/rke2/effective.c src/core/distro/rke2/effective.h \
	src/core/distro/rke2/etcd.c \
	src/core/distro/rke2/images.c \
	src/core/distro/rke2/join.c src/core/distro/rke2/join.h \
	src/core/distro/rke2/join_action.c \
	src/core/distro/rke2/join_config.c \
	src/core/distro/rke2/startup.c src/core/distro/rke2/startup.h \
	src/core/distro/rke2/rancher.c src/core/distro/rke2/rancher.h \
	src/core/distro/rke2/references.c src/core/distro/rke2/references.h \
	src/core/distro/rke2/retirement.c \
	src/core/distro/rke2/rke2.c src/core/distro/rke2/rke2.h
