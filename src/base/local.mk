noinst_LIBRARIES += src/base/libbase.a
src_base_libbase_a_SOURCES = \
	src/base/encoding.c src/base/encoding.h \
	src/base/err.c src/base/err.h \
	src/base/file.c src/base/file.h \
	src/base/index.c src/base/index.h \
	src/base/ip.c src/base/ip.h \
	src/base/list.c src/base/list.h \
	src/base/mem.c src/base/mem.h \
	src/base/str.c src/base/str.h \
	src/base/text.c src/base/text.h \
	src/base/units.c src/base/units.h \
	src/base/url.c src/base/url.h

check_PROGRAMS += tests/unit/test_base
TESTS += tests/unit/test_base
tests_unit_test_base_LDADD = src/base/libbase.a $(OPENSSL_LIBS) $(CMOCKA_LIBS)
