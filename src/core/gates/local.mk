src_core_libcore_a_SOURCES += \
	src/core/council.c src/core/council.h \
	src/core/join.c src/core/join.h \
	src/core/labels.c src/core/labels.h \
	src/core/pods.c src/core/pods.h \
	src/core/gates/api_ready.c \
	src/core/gates/csi.c \
	src/core/gates/etcd.c \
	src/core/gates/host_identity.c \
	src/core/gates/join_config.c \
	src/core/gates/node_identity.c \
	src/core/gates/node_parity.c \
	src/core/gates/old_vms.c \
	src/core/gates/parties.c src/core/gates/parties.h \
	src/core/gates/pods_healthy.c \
	src/core/gates/service.c \
	src/core/gates/skew.c src/core/gates/skew.h \
	src/core/gates/tally.c src/core/gates/tally.h \
	src/core/gates/volumes.c
