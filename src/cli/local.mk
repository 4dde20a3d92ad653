bin_PROGRAMS += pitwall
pitwall_LDADD = $(pitwall_libs)
pitwall_SOURCES = \
	src/cli/check.c \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/console.c \
	src/cli/do.c \
	src/cli/drive.c \
	src/cli/drive.h \
	src/cli/main.c \
	src/cli/prompt.c \
	src/cli/prompt.h \
	src/cli/rollback.c \
	src/cli/run.c
