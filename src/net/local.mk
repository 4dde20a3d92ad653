noinst_LIBRARIES += src/net/libnet.a
src_net_libnet_a_SOURCES = \
	src/net/child.c src/net/child.h \
	src/net/dial.c src/net/dial.h \
	src/net/grpc.c src/net/grpc.h \
	src/net/http.c src/net/http.h \
	src/net/http_route.c src/net/http_route.h \
	src/net/process.c src/net/process.h

loopback_sources = tests/unit/loopback.c tests/unit/loopback.h
net_libs = src/net/libnet.a $(config_libs) $(CURL_LIBS) $(UV_LIBS)

check_PROGRAMS += tests/unit/test_child tests/unit/test_http
TESTS += tests/unit/test_child tests/unit/test_http
tests_unit_test_child_LDADD = $(net_libs)
tests_unit_test_http_SOURCES = tests/unit/test_http.c $(loopback_sources)
tests_unit_test_http_LDADD = $(net_libs)

include src/net/ssh/local.mk
