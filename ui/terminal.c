#include "ui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "ui/output.h"

#define PASTE_OFF "\033[?2004l"
#define TITLE_BACK "\033]2;\a\033[23;2t"

static const int fatal_signals[] = { SIGABRT, SIGBUS, SIGFPE,  SIGILL, SIGQUIT,
	                             SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU };

static struct {
	SCREEN *screen;
	struct output output;
	struct termios shell_modes;
	bool ascii, titled;
	char title[256];
	attr_t attributes[ROLE_COUNT];
	short pairs[ROLE_COUNT];

	/* For a crash, when ncurses can no longer be called. */
	volatile sig_atomic_t raw;
	char reset[256];
	struct sigaction before[COUNT(fatal_signals)];
} terminal;

/* Flushed, to keep its place among what ncurses writes. */
static void
put(const char *text)
{
	fputs(text, terminal.output.file);
	fflush(terminal.output.file);
}

/* This sets bracketed paste, the stack of titles, and raw input, which ncurses cannot set on a buffer. */
static void
set_modes(bool on)
{
	struct termios modes = terminal.shell_modes;

	if (on) {
		cfmakeraw(&modes);
		modes.c_cflag = terminal.shell_modes.c_cflag; /* a serial line keeps its parity */
	}
	terminal.raw |= on;
	tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
	terminal.raw = on;
	put(on ? "\033[?2004h" : PASTE_OFF);
	if (terminal.titled)
		put(on ? "\033[22;2t" : TITLE_BACK);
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

/* Blocks, so it is only for when the loop stands still anyway. Keys typed meanwhile are not the shell's. */
static void
drain(void)
{
	while (!terminal_flush()) {
		poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
		tcflush(STDIN_FILENO, TCIFLUSH);
	}
}

static void
at_exit(void)
{
	terminal_close();
	drain();
}

/* The signal then takes its course, so that a core dump or a sanitizer's report still follows. */
static void
on_fatal_signal(int number, siginfo_t *info, void *context)
{
	size_t at = 0;

	if (terminal.raw) {
		struct pollfd device = { terminal.output.device, POLLOUT };

		terminal.raw = false;
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.shell_modes);
		tcflush(STDIN_FILENO, TCIFLUSH);
		if (poll(&device, 1, 1000) > 0)
			file_write_all(device.fd, terminal.reset, strlen(terminal.reset));
	}
	while (fatal_signals[at] != number)
		at++;
	sigaction(number, &terminal.before[at], NULL);
	if (terminal.before[at].sa_flags & SA_SIGINFO)
		terminal.before[at].sa_sigaction(number, info, context);
	raise(number);
}

/* On a stack of its own, since the crash may be that the usual one has run out. */
static void
catch_crashes(void)
{
	static char bytes[128 * 1024];
	struct sigaction action = { .sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t stack;

	if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){ .ss_sp = bytes, .ss_size = sizeof(bytes) }, NULL);
	for (size_t i = 0; i < COUNT(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &terminal.before[i]);
		if (terminal.before[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

/* CAN comes first, to end any sequence that was sent in part. Padding such as "$<5>" is left out. */
static void
prepare_reset(void)
{
	const char *parts[] = { exit_attribute_mode, cursor_normal, exit_ca_mode };

	str_set(terminal.reset, "\030" PASTE_OFF "%s", terminal.titled ? TITLE_BACK : "");
	for (size_t i = 0; i < COUNT(parts); i++) {
		if (parts[i])
			str_append(terminal.reset, "%.*s", (int)strcspn(parts[i], "$"), parts[i]);
	}
}

int
terminal_open(const struct theme *theme, struct err *err)
{
	const char *type = str_or(getenv("TERM"), "");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return err_set(err, "the console needs a terminal; `pitwall check` and `pitwall run` do not");
	if (check_type(type, err) < 0)
		return -1;
	if (!terminal.output.file) {
		if (output_init(&terminal.output, err) < 0)
			return -1;
		atexit(at_exit);
		catch_crashes();
	}
	setlocale(LC_CTYPE, "");
	terminal.screen = newterm(NULL, terminal.output.file, stdin);
	if (!terminal.screen)
		return err_set(err, "cannot set up a terminal of type '%s'", type);
	terminal.ascii = !str_eq(nl_langinfo(CODESET), "UTF-8");
	terminal.titled = !str_starts(type, "linux") && !str_starts(type, "vt");
	tcgetattr(STDOUT_FILENO, &terminal.shell_modes);
	nonl();
	typeahead(-1);
	curs_set(0);
	leaveok(stdscr, TRUE);
	set_styles(theme);
	prepare_reset();
	set_modes(true);
	terminal_invalidate();
	return 0;
}

/* What is left unread must not reach the shell. */
static void
leave(void)
{
	set_modes(false);
	tcflush(STDIN_FILENO, TCIFLUSH);
	endwin();
	terminal_flush();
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
	drain();
	sigaction(SIGTSTP, &stop, &handler);
	kill(0, SIGTSTP);
	sigaction(SIGTSTP, &handler, NULL);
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

ssize_t
terminal_read(char *bytes, size_t size)
{
	ssize_t len;

	if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0) <= 0)
		return 0;
	len = read(STDIN_FILENO, bytes, size);
	if (len < 0 && (errno == EINTR || errno == EAGAIN))
		return 0;
	return len > 0 ? len : -1;
}

bool
terminal_flush(void)
{
	return output_send(&terminal.output);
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
	put("\033]2;");
	for (const char *at = terminal.title; *at; at++)
		fputc(terminal.ascii && (*at & 0x80) ? '?' : *at, terminal.output.file);
	put("\a");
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
		put("\a");
	refresh();
}
