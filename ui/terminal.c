#include "ui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

static struct {
	SCREEN *screen;
	bool ascii, titled;
	char title[256];
	attr_t attributes[ROLE_COUNT];
	short pairs[ROLE_COUNT];
} terminal;

static void
send_now(const char *text)
{
	fputs(text, stdout);
	fflush(stdout);
}

/* Bracketed paste, and the terminal's stack of titles. */
static void
set_modes(bool on)
{
	send_now(on ? "\033[?2004h" : "\033[?2004l");
	if (terminal.titled)
		send_now(on ? "\033[22;2t" : "\033]2;\a\033[23;2t");
	terminal.title[0] = '\0';
}

static void
set_styles(const struct theme *theme)
{
	bool coloured = str_empty(getenv("NO_COLOR")) && has_colors() && start_color() == OK && COLORS >= 8 &&
	                COLOR_PAIRS > ROLE_COUNT && use_default_colors() == OK;
	struct theme used = coloured ? *theme : theme_colourless();
	/* Beyond 256, an index is a direct RGB value but for the first eight. */
	int available = COLORS > 256 ? 8 : COLORS;

	for (int role = 0; role < ROLE_COUNT; role++) {
		const struct style *style = &used.styles[role];

		terminal.attributes[role] = (style->attributes & STYLE_BOLD ? A_BOLD : 0) |
		                            (style->attributes & STYLE_DIM ? A_DIM : 0) |
		                            (style->attributes & STYLE_UNDERLINE ? A_UNDERLINE : 0) |
		                            (style->attributes & STYLE_REVERSE ? A_REVERSE : 0);
		terminal.pairs[role] = (short)(coloured ? role + 1 : 0);
		if (coloured)
			init_pair(terminal.pairs[role], theme_colour(style->fore, available),
			          theme_colour(style->back, available));
	}
}

static int
check_type(const char *type, struct err *err)
{
	int status;
	bool addressable;

	if (setupterm(type, STDOUT_FILENO, &status) != OK)
		return err_set(err, "terminal type '%s' is not known here; try TERM=xterm-256color", type);
	addressable = cursor_address;
	del_curterm(cur_term);
	if (!addressable)
		return err_set(err, "terminal type '%s' cannot move its cursor; try TERM=xterm-256color",
		               type);
	return 0;
}

int
terminal_open(const struct theme *theme, struct err *err)
{
	static bool registered;
	const char *type = str_or(getenv("TERM"), "");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return err_set(err, "the console needs a terminal; `pitwall check` and `pitwall run` do not");
	if (check_type(type, err) < 0)
		return -1;
	setlocale(LC_CTYPE, "");
	terminal.screen = newterm(NULL, stdout, stdin);
	if (!terminal.screen)
		return err_set(err, "cannot set up a terminal of type '%s'", type);
	terminal.ascii = !str_eq(nl_langinfo(CODESET), "UTF-8");
	terminal.titled = !str_starts(type, "linux") && !str_starts(type, "vt");
	if (!registered)
		registered = atexit(terminal_close) == 0;
	raw();
	noecho();
	nonl();
	typeahead(-1);
	curs_set(0);
	leaveok(stdscr, TRUE);
	set_styles(theme);
	set_modes(true);
	terminal_invalidate();
	return 0;
}

/* What is left unread must not reach the shell. */
static void
leave(void)
{
	set_modes(false);
	flushinp();
	endwin();
}

void
terminal_close(void)
{
	if (!terminal.screen)
		return;
	leave();
	delscreen(terminal.screen);
	terminal.screen = NULL;
}

void
terminal_suspend(void)
{
	struct sigaction stop = { .sa_handler = SIG_DFL }, handler;

	leave();
	sigaction(SIGTSTP, &stop, &handler);
	kill(0, SIGTSTP);
	sigaction(SIGTSTP, &handler, NULL);
	reset_prog_mode();
	set_modes(true);
	terminal_invalidate();
}

void
terminal_invalidate(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

static bool
can(int fd, short event)
{
	struct pollfd wanted = { .fd = fd, .events = event };

	return poll(&wanted, 1, 0) > 0;
}

ssize_t
terminal_read(char *bytes, size_t size)
{
	ssize_t len;

	if (!can(STDIN_FILENO, POLLIN))
		return 0;
	len = read(STDIN_FILENO, bytes, size);
	if (len < 0 && (errno == EINTR || errno == EAGAIN))
		return 0;
	return len > 0 ? len : -1;
}

bool
terminal_ready(void)
{
	return can(STDOUT_FILENO, POLLOUT);
}

void
terminal_prepare(struct canvas *canvas)
{
	canvas->ascii = terminal.ascii;
	canvas_reset(canvas, COLS, LINES);
}

static void
set_title(const char *title)
{
	if (!terminal.titled || str_eq(title, terminal.title))
		return;
	str_set(terminal.title, "%s", title);
	fputs("\033]2;", stdout);
	for (const char *at = terminal.title; *at; at++)
		putchar(terminal.ascii && (*at & 0x80) ? '?' : *at);
	send_now("\a");
}

void
terminal_show(const struct canvas *canvas, const char *title, bool ring)
{
	for (int y = 0; y < canvas->height; y++) {
		for (int x = 0; x < canvas->width; x++) {
			struct cell cell = canvas_cell(canvas, x, y);
			wchar_t text[] = { (wchar_t)cell.code, (wchar_t)cell.mark, 0 };
			cchar_t drawn;

			if (!cell.code)
				continue;
			setcchar(&drawn, text, terminal.attributes[cell.role], terminal.pairs[cell.role],
			         NULL);
			mvadd_wch(y, x, &drawn);
		}
	}
	set_title(title);
	if (ring)
		send_now("\a");
	refresh();
}
