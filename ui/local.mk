noinst_LIBRARIES += ui/libui.a
ui_libui_a_SOURCES = \
	ui/banner.c \
	ui/bindings.c \
	ui/board.c \
	ui/canvas.c \
	ui/canvas.h \
	ui/dialog.c \
	ui/draw.h \
	ui/field.c \
	ui/keys.c \
	ui/keys.h \
	ui/model.c \
	ui/model.h \
	ui/nodes.c \
	ui/pager.c \
	ui/palette.c \
	ui/panes.c \
	ui/screen.c \
	ui/selection.c \
	ui/output.c \
	ui/output.h \
	ui/table.c \
	ui/tabs.c \
	ui/terminal.c \
	ui/terminal.h \
	ui/theme.c \
	ui/theme.h \
	ui/ui.c \
	ui/ui.h \
	ui/widgets.c

# The console is tested over a fake core, without the real one.
console_tests = tests/unit/test_console_keys tests/unit/test_console_screens tests/unit/test_terminal \
	tests/unit/test_theme tests/unit/test_console_limits
console_fake = tests/console/fake.c tests/console/fake.h src/core/control/verb.c \
	src/core/spec/target_id.c
console_rig = tests/console/rig.c tests/console/rig.h $(console_fake)
console_libs = ui/libui.a src/config/libconfig.a src/base/libbase.a $(YAML_LIBS) $(OPENSSL_LIBS)

check_PROGRAMS += $(console_tests) tests/unit/fake_console
TESTS += $(console_tests)
EXTRA_DIST += tests/console/screens
tests_unit_fake_console_SOURCES = tests/console/fake_console.c $(console_fake)
tests_unit_fake_console_LDADD = $(console_libs) $(NCURSES_LIBS) $(UV_LIBS)
tests_unit_test_console_keys_SOURCES = tests/unit/test_console_keys.c $(console_rig)
tests_unit_test_console_keys_LDADD = $(console_libs) $(CMOCKA_LIBS)
tests_unit_test_console_screens_SOURCES = tests/unit/test_console_screens.c $(console_rig)
tests_unit_test_console_screens_LDADD = $(console_libs) $(CMOCKA_LIBS)
tests_unit_test_console_limits_SOURCES = tests/unit/test_console_limits.c $(console_rig)
tests_unit_test_console_limits_LDADD = $(console_libs) $(CMOCKA_LIBS)
tests_unit_test_terminal_LDADD = src/base/libbase.a $(CMOCKA_LIBS) -lutil
tests_unit_test_theme_LDADD = $(console_libs) $(CMOCKA_LIBS)
