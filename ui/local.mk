noinst_LIBRARIES += ui/libui.a
ui_libui_a_SOURCES = \
	ui/banner.c \
	ui/bindings.c \
	ui/board.c \
	ui/canvas.c \
	ui/canvas.h \
	ui/dialog.c \
	ui/draw.h \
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
	ui/terminal.c \
	ui/terminal.h \
	ui/theme.c \
	ui/theme.h \
	ui/ui.c \
	ui/ui.h \
	ui/widgets.c
