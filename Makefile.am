# Each folder's local.mk adds to these.
bin_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG bootstrap build-aux .ci .clang-format .clang-tidy ruff.toml doc $(data_kinds)
# Targets that `make soak` runs, one after another.
SOAK =

AM_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -DPKGDATADIR='"$(pkgdatadir)"' \
	-Isrc -I$(srcdir)/src -I$(srcdir) $(WARN_CFLAGS) $(SANITIZE_FLAGS) \
	$(NCURSES_CFLAGS) $(CURL_CFLAGS) $(JANSSON_CFLAGS) $(SSH2_CFLAGS) $(YAML_CFLAGS) $(UV_CFLAGS) \
	$(EXPAT_CFLAGS) $(PROTOBUF_C_CFLAGS) $(OPENSSL_CFLAGS) $(CMOCKA_CFLAGS)
AM_LDFLAGS = $(SANITIZE_FLAGS)

# In link order. The core's tests get no library that could do I/O for it.
pitwall_libs = ui/libui.a src/engine/libengine.a src/platform/libplatform.a src/config/libconfig.a \
	src/net/libnet.a src/core/libcore.a src/base/libbase.a \
	$(NCURSES_LIBS) $(CURL_LIBS) $(JANSSON_LIBS) $(SSH2_LIBS) $(YAML_LIBS) $(UV_LIBS) \
	$(EXPAT_LIBS) $(PROTOBUF_C_LIBS) $(OPENSSL_LIBS)
config_libs = src/config/libconfig.a $(core_libs) $(YAML_LIBS) $(JANSSON_LIBS) $(OPENSSL_LIBS)
core_libs = src/core/libcore.a src/base/libbase.a $(CMOCKA_LIBS)

# List NAME.proto in EXTRA_DIST, and NAME.pb-c.c and .h in both _SOURCES and BUILT_SOURCES.
%.pb-c.c %.pb-c.h: %.proto
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir)/src --c_out=src $<

include src/base/local.mk
include src/core/local.mk
include src/config/local.mk
include src/net/local.mk
include src/platform/local.mk
include src/engine/local.mk
include ui/local.mk
include src/cli/local.mk
include tests/local.mk
include build-aux/local.mk

data_kinds = runbooks themes

install-data-local:
	for kind in $(data_kinds); do \
		$(MKDIR_P) "$(DESTDIR)$(pkgdatadir)/$$kind" && \
		$(INSTALL_DATA) $(srcdir)/$$kind/*.yaml "$(DESTDIR)$(pkgdatadir)/$$kind" || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(docdir)/dev" "$(DESTDIR)$(docdir)/rbac"
	$(INSTALL_DATA) $(srcdir)/CHANGELOG $(srcdir)/doc/*.md "$(DESTDIR)$(docdir)"
	$(INSTALL_DATA) $(srcdir)/doc/dev/*.md "$(DESTDIR)$(docdir)/dev"
	$(INSTALL_DATA) $(srcdir)/doc/rbac/*.yaml "$(DESTDIR)$(docdir)/rbac"

uninstall-local:
	for kind in $(data_kinds); do \
		for file in $(srcdir)/$$kind/*.yaml; do rm -f "$(DESTDIR)$(pkgdatadir)/$$kind/$${file##*/}"; done; \
	done
	for file in CHANGELOG $$(cd $(srcdir)/doc && echo *.md dev/*.md rbac/*.yaml); do rm -f "$(DESTDIR)$(docdir)/$$file"; done

dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name __pycache__ -o -name '.*_cache' -o -name '*~' \) -prune -exec rm -rf {} +

# The labs need the machine to themselves. The other parts can run side by side.
soak: all
	$(MAKE) $(AM_MAKEFLAGS) soak-e2e
	$(MAKE) $(AM_MAKEFLAGS) --output-sync=target $(SOAK)

# Every C file, whether or not a fragment lists it.
tidy: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) $$(cd $(srcdir) && find src ui tests -name '*.c' ! -name '*.pb-c.c' | sed 's|$$|.tidy|')

%.c.tidy: %.c
	@clang-tidy --quiet $< -- $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) -fno-caret-diagnostics

.PHONY: soak soak-e2e tidy $(SOAK)

AM_DISTCHECK_CONFIGURE_FLAGS = --quiet --enable-werror CFLAGS=-O2
DISTCLEANFILES = pitwall-data tests/unit/pitwall-data
MAINTAINERCLEANFILES = $(BUILT_SOURCES)
