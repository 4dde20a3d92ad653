src_core_libcore_a_SOURCES += \
	src/core/forecast/affinity.c src/core/forecast/affinity.h \
	src/core/forecast/budgets.c src/core/forecast/budgets.h \
	src/core/forecast/drain.c src/core/forecast/drain.h \
	src/core/forecast/explain.c src/core/forecast/explain.h \
	src/core/forecast/forecast.c src/core/forecast/forecast.h \
	src/core/forecast/future_node.c src/core/forecast/future_node.h \
	src/core/forecast/model.c src/core/forecast/model.h \
	src/core/forecast/obstacles.c src/core/forecast/obstacles.h \
	src/core/forecast/operators.c src/core/forecast/operators.h \
	src/core/forecast/outage.c src/core/forecast/outage.h \
	src/core/forecast/packing.c src/core/forecast/packing.h \
	src/core/forecast/placement.c src/core/forecast/placement.h \
	src/core/forecast/schedule.c src/core/forecast/schedule.h \
	src/core/forecast/search.c src/core/forecast/search.h \
	src/core/forecast/spread.c src/core/forecast/spread.h \
	src/core/forecast/waves.c src/core/forecast/waves.h \
	src/core/forecast/webhooks.c src/core/forecast/webhooks.h
