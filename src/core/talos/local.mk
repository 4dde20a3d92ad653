src_core_libcore_a_SOURCES += \
	src/core/talos/address.c src/core/talos/address.h
