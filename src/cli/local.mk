bin_PROGRAMS += pitwall
pitwall_LDADD = $(pitwall_libs)
pitwall_SOURCES = \
	src/cli/answer.c src/cli/answer.h \
	src/cli/check.c \
	src/cli/cli.c src/cli/cli.h \
	src/cli/complete.c \
	src/cli/console.c \
	src/cli/do.c \
	src/cli/drift.c src/cli/drift.h \
	src/cli/drive.c src/cli/drive.h \
	src/cli/halt_note.c \
	src/cli/lookup.c src/cli/lookup.h \
	src/cli/main.c \
	src/cli/manual.c \
	src/cli/plan.c \
	src/cli/prompt.c src/cli/prompt.h \
	src/cli/rollback.c \
	src/cli/run.c \
	src/cli/status.c \
	src/cli/usage.h

include src/cli/init/local.mk
include src/cli/report/local.mk
include src/cli/stage/local.mk
