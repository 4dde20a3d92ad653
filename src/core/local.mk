noinst_LIBRARIES += src/core/libcore.a
src_core_libcore_a_SOURCES = \
	src/core/catalog.h \
	src/core/console.h \
	src/core/core.h \
	src/core/plan.h \
	src/core/request.h \
	src/core/status.h \
	src/core/view.h

# In the order of the layers: each folder uses only those before it. build-aux/layers checks that.
include src/core/facts/local.mk
include src/core/spec/local.mk
include src/core/journal/local.mk
include src/core/cluster/local.mk
include src/core/forecast/local.mk
include src/core/gates/local.mk
include src/core/actions/local.mk
include src/core/distro/local.mk
include src/core/control/local.mk
include src/core/plan/local.mk
include src/core/view/local.mk
