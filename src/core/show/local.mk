src_core_libcore_a_SOURCES += \
	src/core/show/lines.c src/core/show/lines.h \
	src/core/show/node_states.c src/core/show/node_states.h \
	src/core/show/sheet.c src/core/show/sheet.h \
	src/core/show/commands.c src/core/show/evidence.c src/core/show/nodes.c src/core/show/panes.c \
	src/core/show/pane_cluster.c src/core/show/pane_etcd.c src/core/show/pane_identity.c \
	src/core/show/pane_pods.c src/core/show/pane_service.c src/core/show/pane_storage.c

check_PROGRAMS += tests/unit/test_show
TESTS += tests/unit/test_show
tests_unit_test_show_SOURCES = tests/unit/test_show.c tests/unit/show_world.h
tests_unit_test_show_LDADD = $(core_libs)
