src_core_libcore_a_SOURCES += \
	src/core/plan/order.c src/core/plan/order.h \
	src/core/plan/window_plan.c src/core/plan/window_plan.h
