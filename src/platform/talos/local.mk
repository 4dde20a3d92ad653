talos_generated = src/platform/talos/api.pb-c.c src/platform/talos/api.pb-c.h
BUILT_SOURCES += $(talos_generated)
EXTRA_DIST += src/platform/talos/api.proto

src_platform_libplatform_a_SOURCES += $(talos_generated) \
	src/platform/talos/batch.c \
	src/platform/talos/client.c \
	src/platform/talos/etcd.c \
	src/platform/talos/files.c \
	src/platform/talos/host.c src/platform/talos/host.h \
	src/platform/talos/host_hardware.c \
	src/platform/talos/images.c \
	src/platform/talos/machine_config.c \
	src/platform/talos/render.c \
	src/platform/talos/snapshot.c \
	src/platform/talos/talos.c src/platform/talos/talos.h
