src_core_libcore_a_SOURCES += \
	src/core/actions/action.c src/core/actions/action.h \
	src/core/actions/canary.c src/core/actions/canary.h \
	src/core/actions/canary_trial.c \
	src/core/actions/command.c \
	src/core/actions/cordon.c \
	src/core/actions/drain.c \
	src/core/actions/etcd.c \
	src/core/actions/images.c \
	src/core/actions/node.c \
	src/core/actions/occupancy.c \
	src/core/actions/power.c \
	src/core/actions/successor.c \
	src/core/actions/vacate.c \
	src/core/actions/waves.c
