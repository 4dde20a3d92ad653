src_net_libnet_a_SOURCES += \
	src/net/ssh/handshake.c src/net/ssh/handshake.h \
	src/net/ssh/known_hosts.c src/net/ssh/known_hosts.h \
	src/net/ssh/library.c \
	src/net/ssh/link.h \
	src/net/ssh/login.c src/net/ssh/login.h \
	src/net/ssh/settings.c src/net/ssh/settings.h \
	src/net/ssh/ssh.c src/net/ssh/ssh.h \
	src/net/ssh/system.c

check_PROGRAMS += tests/unit/test_known_hosts tests/unit/test_ssh_library
TESTS += tests/unit/test_known_hosts tests/unit/test_ssh_library
tests_unit_test_known_hosts_LDADD = src/net/libnet.a src/base/libbase.a $(OPENSSL_LIBS) $(CMOCKA_LIBS)
tests_unit_test_ssh_library_SOURCES = tests/unit/test_ssh_library.c $(loopback_sources)
tests_unit_test_ssh_library_LDADD = $(net_libs) $(SSH2_LIBS)
