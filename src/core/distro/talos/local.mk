src_core_libcore_a_SOURCES += \
	src/core/distro/talos/apply.c \
	src/core/distro/talos/block.c src/core/distro/talos/block.h \
	src/core/distro/talos/edits.c \
	src/core/distro/talos/gates.c \
	src/core/distro/talos/join_config.c \
	src/core/distro/talos/panes.c src/core/distro/talos/panes.h \
	src/core/distro/talos/questions.c \
	src/core/distro/talos/render.c \
	src/core/distro/talos/reset.c \
	src/core/distro/talos/setup.c src/core/distro/talos/setup.h \
	src/core/distro/talos/talos.c src/core/distro/talos/talos.h
