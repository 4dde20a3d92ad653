src_core_libcore_a_SOURCES += \
	src/core/spec/effect.c src/core/spec/effect.h \
	src/core/spec/lines.c src/core/spec/lines.h \
	src/core/spec/site.h \
	src/core/spec/subscription.h \
	src/core/spec/window.h
