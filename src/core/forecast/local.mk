src_core_libcore_a_SOURCES += \
	src/core/forecast/budgets.c \
	src/core/forecast/crowd.c \
	src/core/forecast/evacuate.c \
	src/core/forecast/explain.c \
	src/core/forecast/forecast.c src/core/forecast/forecast.h \
	src/core/forecast/joiner.c \
	src/core/forecast/last_pod.c \
	src/core/forecast/obstacles.c \
	src/core/forecast/place.c \
	src/core/forecast/siege.c \
	src/core/forecast/spread.c \
	src/core/forecast/ties.c \
	src/core/forecast/trip.c \
	src/core/forecast/waves.c \
	src/core/forecast/webhooks.c src/core/forecast/webhooks.h \
	src/core/forecast/world.c src/core/forecast/world.h
