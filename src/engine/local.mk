noinst_LIBRARIES += src/engine/libengine.a
src_engine_libengine_a_SOURCES = \
	src/engine/access.c src/engine/access.h \
	src/engine/clusters.c src/engine/clusters.h \
	src/engine/codec.c src/engine/codec.h \
	src/engine/engine.c src/engine/engine.h \
	src/engine/feeds.c src/engine/feeds.h \
	src/engine/journal.c src/engine/journal.h \
	src/engine/journal_writer.c src/engine/journal_writer.h \
	src/engine/link.c \
	src/engine/orphans.c src/engine/orphans.h \
	src/engine/pairing.c src/engine/pairing.h \
	src/engine/paths.c src/engine/paths.h \
	src/engine/self.c src/engine/self.h \
	src/engine/timings.c src/engine/timings.h \
	src/engine/webhook.c src/engine/webhook.h

check_PROGRAMS += tests/unit/test_journal
TESTS += tests/unit/test_journal
tests_unit_test_journal_LDADD = src/engine/libengine.a $(config_libs)

check_PROGRAMS += tests/unit/test_record
TESTS += tests/unit/test_record
tests_unit_test_record_LDADD = src/engine/libengine.a $(config_libs)

check_PROGRAMS += tests/unit/test_clusters
TESTS += tests/unit/test_clusters
tests_unit_test_clusters_LDADD = $(pitwall_libs) $(CMOCKA_LIBS)
