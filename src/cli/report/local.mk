# The fuzzer links these too.
report_sources = \
	src/cli/report/build.c \
	src/cli/report/differences.c src/cli/report/differences.h \
	src/cli/report/document.c \
	src/cli/report/downtime.c src/cli/report/downtime.h \
	src/cli/report/entry.c src/cli/report/entry.h \
	src/cli/report/format.h \
	src/cli/report/holds.c src/cli/report/holds.h \
	src/cli/report/html.c \
	src/cli/report/left.c src/cli/report/left.h \
	src/cli/report/markdown.c \
	src/cli/report/picture.c \
	src/cli/report/planned.c src/cli/report/planned.h \
	src/cli/report/staging.c src/cli/report/staging.h \
	src/cli/report/stakes.c src/cli/report/stakes.h \
	src/cli/report/summary.c src/cli/report/summary.h

pitwall_SOURCES += $(report_sources) src/cli/report/report.c src/cli/report/report.h
