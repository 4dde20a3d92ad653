pitwall_SOURCES += \
	src/cli/init/draft.h \
	src/cli/init/init.c \
	src/cli/init/pair.c \
	src/cli/init/write.c
