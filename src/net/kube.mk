src_net_libnet_a_SOURCES += \
	src/net/child.c src/net/child.h \
	src/net/http.c src/net/http.h \
	src/net/http_route.c src/net/http_route.h
