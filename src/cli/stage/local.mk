pitwall_SOURCES += \
	src/cli/stage/stage.c \
	src/cli/stage/staged.c src/cli/stage/staged.h
