src_core_libcore_a_SOURCES += \
	src/core/facts/drift.c src/core/facts/drift.h \
	src/core/facts/facts.h \
	src/core/facts/host.h \
	src/core/facts/identifiers.c src/core/facts/identifiers.h \
	src/core/facts/image_store.c \
	src/core/facts/images.h \
	src/core/facts/kube.h \
	src/core/facts/labels.c src/core/facts/labels.h \
	src/core/facts/machine_config.h \
	src/core/facts/power.h \
	src/core/facts/resource.c src/core/facts/resource.h \
	src/core/facts/store.c src/core/facts/store.h \
	src/core/facts/talconfig.h \
	src/core/facts/talos.h
