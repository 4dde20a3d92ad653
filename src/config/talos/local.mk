src_config_libconfig_a_SOURCES += \
	src/config/talos/machine_config.c src/config/talos/machine_config.h \
	src/config/talos/machine_config_links.c \
	src/config/talos/machine_config_validate.c \
	src/config/talos/scrub.c \
	src/config/talos/scrub.h \
	src/config/talos/talconfig.c src/config/talos/talconfig.h \
	src/config/talos/talconfig_diff.c \
	src/config/talos/talconfig_edit.c src/config/talos/talconfig_edit.h \
	src/config/talos/talconfig_fact.c \
	src/config/talos/talconfig_identity.c \
	src/config/talos/talconfig_outline.c src/config/talos/talconfig_outline.h \
	src/config/talos/talconfig_patches.c \
	src/config/talos/talconfig_review.c \
	src/config/talos/talconfig_revision.c src/config/talos/talconfig_revision.h \
	src/config/talos/talconfig_scaffold.c \
	src/config/talos/talconfig_settings.c \
	src/config/talos/talconfig_words.c \
	src/config/talos/talos.c src/config/talos/talos.h \
	src/config/talos/talosconfig.c src/config/talos/talosconfig.h

check_PROGRAMS += tests/unit/test_talconfig
TESTS += tests/unit/test_talconfig
tests_unit_test_talconfig_LDADD = $(config_libs)

check_PROGRAMS += tests/unit/test_talos_block
TESTS += tests/unit/test_talos_block
tests_unit_test_talos_block_SOURCES = tests/unit/test_talos_block.c $(fixture_sources)
tests_unit_test_talos_block_LDADD = $(config_libs)
