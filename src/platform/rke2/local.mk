src_platform_libplatform_a_SOURCES += \
	src/platform/rke2/etcd.c \
	src/platform/rke2/host.c \
	src/platform/rke2/images.c \
	src/platform/rke2/report.h \
	src/platform/rke2/rke2.c src/platform/rke2/rke2.h \
	src/platform/rke2/settings.c src/platform/rke2/settings.h \
	src/platform/rke2/snapshot.c

nodist_src_platform_libplatform_a_SOURCES = src/platform/rke2/remote.c
EXTRA_DIST += src/platform/rke2/remote.sh
CLEANFILES += src/platform/rke2/remote.c

# The script as a C string, without its comments.
src/platform/rke2/remote.c: $(srcdir)/src/platform/rke2/remote.sh
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN){ echo '#include "platform/rke2/rke2.h"'; echo 'const char rke2_remote_script[] ='; \
		sed -e '/^[[:space:]]*#/d' -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $<; echo ';'; } >$@

check_PROGRAMS += tests/unit/test_rke2
TESTS += tests/unit/test_rke2
tests_unit_test_rke2_LDADD = src/platform/libplatform.a $(net_libs)
