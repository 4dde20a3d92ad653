noinst_LIBRARIES += src/engine/libengine.a
src_engine_libengine_a_SOURCES = \
	src/engine/alarm.c src/engine/alarm.h \
	src/engine/pairing.c src/engine/pairing.h \
	src/engine/codec.c \
	src/engine/codec.h \
	src/engine/engine.c \
	src/engine/engine.h \
	src/engine/feeds.c \
	src/engine/feeds.h \
	src/engine/journal.c \
	src/engine/journal.h \
	src/engine/link.c \
	src/engine/places.c \
	src/engine/places.h \
	src/engine/scribe.c \
	src/engine/scribe.h

check_PROGRAMS += tests/unit/test_journal
TESTS += tests/unit/test_journal
tests_unit_test_journal_LDADD = src/engine/libengine.a $(config_libs)
