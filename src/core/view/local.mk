src_core_libcore_a_SOURCES += \
	src/core/view/banner.c src/core/view/banner.h \
	src/core/view/causes.c src/core/view/causes.h \
	src/core/view/check.c \
	src/core/view/dialog.c src/core/view/dialog.h \
	src/core/view/distro_rows.c \
	src/core/view/evidence.c src/core/view/evidence.h \
	src/core/view/explain.c \
	src/core/view/node_states.c \
	src/core/view/nodes.c \
	src/core/view/pane_cluster.c \
	src/core/view/pane_etcd.c \
	src/core/view/pane_identity.c \
	src/core/view/pane_pods.c \
	src/core/view/pane_service.c \
	src/core/view/pane_storage.c \
	src/core/view/panes.c src/core/view/panes.h \
	src/core/view/presence.c \
	src/core/view/query.c \
	src/core/view/results.c \
	src/core/view/staging.c \
	src/core/view/status.c \
	src/core/view/table.c src/core/view/table.h \
	src/core/view/table_pods.c \
	src/core/view/table_window.c
