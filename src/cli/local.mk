bin_PROGRAMS += pitwall
pitwall_LDADD = $(pitwall_libs)
pitwall_SOURCES = \
	src/cli/roster.c \
	src/cli/roster.h \
	src/cli/check.c \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/complete.c \
	src/cli/console.c \
	src/cli/do.c \
	src/cli/drift.c \
	src/cli/drift.h \
	src/cli/drive.c \
	src/cli/drive.h \
	src/cli/init.c \
	src/cli/init.h \
	src/cli/init_pair.c \
	src/cli/init_write.c \
	src/cli/lookup.c src/cli/lookup.h \
	src/cli/main.c \
	src/cli/manual.c \
	src/cli/usage.h \
	src/cli/plan.c \
	src/cli/prompt.c \
	src/cli/prompt.h \
	src/cli/report.c \
	src/cli/report.h \
	src/cli/report_gather.c \
	src/cli/report_markdown.c \
	src/cli/rollback.c \
	src/cli/stage.c \
	src/cli/staged.c \
	src/cli/staged.h \
	src/cli/status.c \
	src/cli/tell.c \
	src/cli/run.c
