noinst_LIBRARIES += src/core/libcore.a
src_core_libcore_a_SOURCES = \
	src/core/catalog.h src/core/console.h src/core/request.h src/core/view.h src/core/window.h \
	src/core/effect.c src/core/effect.h \
	src/core/facts.h src/core/facts_kube.h src/core/facts_machine.h \
	src/core/store.c src/core/store.h

include src/core/gates/local.mk
