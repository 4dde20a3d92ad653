src_platform_libplatform_a_SOURCES += \
	src/platform/poller.c src/platform/poller.h \
	src/platform/secret.c src/platform/secret.h \
	src/platform/rest.c src/platform/rest.h \
	src/platform/snapshot.c src/platform/snapshot.h \
	src/platform/netbox.c src/platform/probe.c \
	src/platform/rancher.c src/platform/site.c src/platform/site.h src/platform/webhook.c \
	src/platform/rke2/etcd.c src/platform/rke2/host.c src/platform/rke2/report.h \
	src/platform/rke2/rke2.c src/platform/rke2/rke2.h src/platform/rke2/snapshot.c \
	src/platform/rke2/images.c \
	src/platform/rke2/settings.c src/platform/rke2/settings.h \
	src/platform/vsphere/endpoint.c src/platform/vsphere/endpoint.h \
	src/platform/vsphere/session.c src/platform/vsphere/session.h \
	src/platform/vsphere/soap.c src/platform/vsphere/soap.h \
	src/platform/vsphere/vm.c src/platform/vsphere/vsphere.c

nodist_src_platform_libplatform_a_SOURCES = src/platform/rke2/remote.c
EXTRA_DIST += src/platform/rke2/remote.sh
CLEANFILES += src/platform/rke2/remote.c

# The script as a C string, without its comments.
src/platform/rke2/remote.c: $(srcdir)/src/platform/rke2/remote.sh
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN){ echo '#include "platform/rke2/rke2.h"'; echo 'const char rke2_remote_script[] ='; \
		sed -e '/^[[:space:]]*#/d' -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $<; echo ';'; } >$@

check_PROGRAMS += tests/unit/test_rke2 tests/unit/test_vsphere
TESTS += tests/unit/test_rke2 tests/unit/test_vsphere
tests_unit_test_rke2_LDADD = src/platform/libplatform.a $(net_libs)
tests_unit_test_vsphere_LDADD = src/platform/libplatform.a $(core_libs) $(CURL_LIBS) $(EXPAT_LIBS)

check_PROGRAMS += tests/unit/test_snapshot
TESTS += tests/unit/test_snapshot
tests_unit_test_snapshot_LDADD = src/platform/libplatform.a $(config_libs) $(UV_LIBS)
