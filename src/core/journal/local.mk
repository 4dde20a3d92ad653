src_core_libcore_a_SOURCES += \
	src/core/journal/record.c src/core/journal/record.h \
	src/core/journal/replay.c src/core/journal/replay.h \
	src/core/journal/replay_action.c \
	src/core/journal/run.c src/core/journal/run.h \
	src/core/journal/values.c src/core/journal/values.h
