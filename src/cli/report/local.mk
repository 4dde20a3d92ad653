pitwall_SOURCES += \
	src/cli/report/build.c \
	src/cli/report/downtime.c src/cli/report/downtime.h \
	src/cli/report/markdown.c \
	src/cli/report/report.c src/cli/report/report.h \
	src/cli/report/stakes.c src/cli/report/stakes.h
