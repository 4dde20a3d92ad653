src_core_libcore_a_SOURCES += \
	src/core/distro/talos/apply.c \
	src/core/distro/talos/block.c src/core/distro/talos/block.h \
	src/core/distro/talos/cel.c src/core/distro/talos/cel.h \
	src/core/distro/talos/config.c src/core/distro/talos/config.h \
	src/core/distro/talos/devices.c src/core/distro/talos/devices.h \
	src/core/distro/talos/disks.c src/core/distro/talos/disks.h \
	src/core/distro/talos/edits.c \
	src/core/distro/talos/gates.c \
	src/core/distro/talos/hardware.c \
	src/core/distro/talos/join_config.c \
	src/core/distro/talos/links.c src/core/distro/talos/links.h \
	src/core/distro/talos/numbering.c \
	src/core/distro/talos/panes.c src/core/distro/talos/panes.h \
	src/core/distro/talos/peers.c \
	src/core/distro/talos/questions.c src/core/distro/talos/questions.h \
	src/core/distro/talos/render.c \
	src/core/distro/talos/reset.c \
	src/core/distro/talos/review.c \
	src/core/distro/talos/review_install.c \
	src/core/distro/talos/review_network.c \
	src/core/distro/talos/settings.c \
	src/core/distro/talos/setup.c src/core/distro/talos/setup.h \
	src/core/distro/talos/substitutes.c src/core/distro/talos/substitutes.h \
	src/core/distro/talos/talos.c src/core/distro/talos/talos.h
