src_net_libnet_a_SOURCES += \
	src/net/dial.c src/net/dial.h \
	src/net/known_hosts.c src/net/known_hosts.h \
	src/net/ssh.c src/net/ssh.h src/net/ssh_library.c src/net/ssh_link.h src/net/ssh_system.c \
	src/net/ssh_handshake.c src/net/ssh_handshake.h \
	src/net/ssh_login.c src/net/ssh_login.h \
	src/net/ssh_settings.c src/net/ssh_settings.h

check_PROGRAMS += tests/unit/test_known_hosts
TESTS += tests/unit/test_known_hosts
tests_unit_test_known_hosts_LDADD = src/net/libnet.a src/base/libbase.a $(OPENSSL_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_ssh_library
TESTS += tests/unit/test_ssh_library
tests_unit_test_ssh_library_SOURCES = tests/unit/test_ssh_library.c $(loopback_sources)
tests_unit_test_ssh_library_LDADD = $(net_libs) $(SSH2_LIBS)
