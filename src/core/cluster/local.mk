src_core_libcore_a_SOURCES += \
	src/core/cluster/alerts.c src/core/cluster/alerts.h \
	src/core/cluster/canary.c src/core/cluster/canary.h \
	src/core/cluster/content.c src/core/cluster/content.h \
	src/core/cluster/content_commands.c \
	src/core/cluster/context.c src/core/cluster/context.h \
	src/core/cluster/context_machines.c \
	src/core/cluster/critical.c src/core/cluster/critical.h \
	src/core/cluster/etcd.c src/core/cluster/etcd.h \
	src/core/cluster/images.c src/core/cluster/images.h \
	src/core/cluster/in_flight.c src/core/cluster/in_flight.h \
	src/core/cluster/inventory.c src/core/cluster/inventory.h \
	src/core/cluster/longhorn.c src/core/cluster/longhorn.h \
	src/core/cluster/losses.c src/core/cluster/losses.h \
	src/core/cluster/machine.c src/core/cluster/machine.h \
	src/core/cluster/machine_power.c \
	src/core/cluster/no_return.c src/core/cluster/no_return.h \
	src/core/cluster/pod_health.c src/core/cluster/pod_health.h \
	src/core/cluster/pods.c src/core/cluster/pods.h \
	src/core/cluster/question.c src/core/cluster/question.h \
	src/core/cluster/reboot.c src/core/cluster/reboot.h \
	src/core/cluster/rook.c src/core/cluster/rook.h \
	src/core/cluster/services.c src/core/cluster/services.h \
	src/core/cluster/steps.c src/core/cluster/steps.h \
	src/core/cluster/surge.c src/core/cluster/surge.h \
	src/core/cluster/workloads.c src/core/cluster/workloads.h
