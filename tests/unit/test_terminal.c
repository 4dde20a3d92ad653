/* The console on a real pseudo-terminal. Its title tells the test where it stands. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <utmp.h>

#include "tests/console/rig.h"

static char fake_console[4096];
static struct buf output;
static size_t awaited;    /* how much of the output lies behind */
static int master, slave; /* the slave is the shell's: it shares its flags with the console */
static pid_t child;

enum {
	PATIENCE_MS = 30000
};

static int64_t
now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Reads until the text has come, after what was last awaited. */
static bool
comes(const char *text, int64_t within_ms)
{
	int64_t end_ms = now_ms() + within_ms;
	const char *at;

	while (!(at = strstr(buf_text(&output) + awaited, text))) {
		char bytes[4096];
		int left_ms = (int)(end_ms - now_ms());
		ssize_t len = left_ms > 0 && poll(&(struct pollfd){ master, POLLIN, 0 }, 1, left_ms) > 0
		                      ? read(master, bytes, sizeof(bytes))
		                      : 0;

		if (len <= 0)
			return false;
		buf_add(&output, bytes, (size_t)len);
	}
	awaited = (size_t)(at - output.at) + strlen(text);
	return true;
}

static void
await(const char *text)
{
	if (!comes(text, PATIENCE_MS))
		fail_msg("the console never wrote '%s'", text);
}

static void
until(bool (*holds)(void), const char *what)
{
	for (int ms = 0; !holds(); ms++) {
		if (ms == PATIENCE_MS)
			fail_msg("waited in vain for %s", what);
		poll(NULL, 0, 1);
	}
}

static bool
input_is_read(void)
{
	return poll(&(struct pollfd){ slave, POLLIN, 0 }, 1, 0) == 0;
}

static bool
output_is_full(void)
{
	return poll(&(struct pollfd){ slave, POLLOUT, 0 }, 1, 0) == 0;
}

static bool
modes_are_the_shells(void)
{
	struct termios modes;

	assert_int_equal(tcgetattr(slave, &modes), 0);
	return modes.c_lflag & ICANON && modes.c_lflag & ECHO && modes.c_oflag & OPOST &&
	       !(fcntl(slave, F_GETFL) & O_NONBLOCK);
}

static void
send_keys(const char *bytes)
{
	assert_int_equal(write(master, bytes, strlen(bytes)), strlen(bytes));
}

/* Only a loop that still turns reads them. */
static void
deliver_keys(const char *bytes)
{
	send_keys(bytes);
	until(input_is_read, "the console to read a key");
}

/* For a key that is void if it comes while the console is still catching up. */
static void
insist(const char *key, const char *text)
{
	for (int ms = 0; ms < PATIENCE_MS; ms += 500) {
		send_keys(key);
		if (comes(text, 500))
			return;
	}
	fail_msg("the console never wrote '%s'", text);
}

static void
resize(unsigned short columns, unsigned short rows)
{
	assert_int_equal(ioctl(master, TIOCSWINSZ, &(struct winsize){ rows, columns, 0, 0 }), 0);
}

/* With a frame that is more than the terminal holds. The next `await` ends the stall. */
static void
stall(void)
{
	resize(200, 3000);
	await("\033[H\033[J");
	until(output_is_full, "the terminal to fill");
}

static void
start_sized(const char *screen_name, const char *type, unsigned short columns, unsigned short rows)
{
	buf_fini(&output);
	awaited = 0;
	assert_int_equal(openpty(&master, &slave, NULL, NULL, NULL), 0);
	resize(columns, rows);
	child = fork();
	assert_true(child >= 0);
	if (!child) {
		close(master);
		login_tty(slave);
		signal(SIGHUP, SIG_IGN);
		signal(SIGQUIT, SIG_DFL);
		setenv("TERM", type, 1);
		execl(fake_console, fake_console, screen_name, NULL);
		_exit(127);
	}
}

static void
start(const char *screen_name, const char *type)
{
	start_sized(screen_name, type, 80, 24);
}

static void
assert_exit(int code)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), code);
}

static void
a_stop_rings_and_only_a_typed_key_rolls_it_back(void **state)
{
	start("running", "xterm-256color");
	await("\033[?2004h");
	await("quit");
	kill(child, SIGUSR1);
	await("pitwall prod: STOP\a\a");
	send_keys("\033[200~B\033[201~");
	await("REFUSED");
	send_keys("?");
	await("Propose");
	assert_null(strstr(buf_text(&output), "ROLLING"));
	send_keys("B");
	await("pitwall prod: ROLLING BACK");
	send_keys("\003");
	await("pitwall prod: HALTED");
	send_keys("q");
	await("\033[?2004l");
	assert_exit(0);
	assert_true(modes_are_the_shells());
	close(master);
}

static void
it_follows_a_resize_and_quits_when_the_terminal_is_lost(void **state)
{
	start("running", "screen");
	await("quit");
	resize(40, 10);
	await("small");
	resize(140, 40);
	await("UTC");
	close(master);
	assert_exit(0);
}

static void
a_stalled_terminal_skips_frames_and_no_key_answers_an_unseen_stop(void **state)
{
	start("running", "screen");
	await("quit");
	stall();
	deliver_keys("\003");
	kill(child, SIGUSR1);
	resize(80, 24);
	deliver_keys("j");
	deliver_keys("B");
	await("pitwall prod: STOP\a\a");
	await("unregistered");
	assert_null(strstr(buf_text(&output), "HALTED"));
	assert_null(strstr(buf_text(&output), "ROLLING"));
	insist("B", "pitwall prod: ROLLING BACK");
	close(master);
	assert_exit(0);
}

static void
only_a_halt_acts_on_a_dialog_that_is_still_on_its_way(void **state)
{
	start_sized("dialog", "screen", 40, 10);
	await("small");
	stall();
	deliver_keys("$");
	deliver_keys("\003");
	resize(80, 24);
	await("pitwall prod: HALTED");
	await("to confirm");
	insist("&", "&");
	assert_null(strstr(buf_text(&output), "$"));
	close(master);
	assert_exit(0);
}

static void
a_stalled_terminal_is_restored_as_far_as_it_can_be_and_the_rest_follows(void **state)
{
	start("running", "screen");
	await("quit");
	stall();
	kill(child, SIGTERM);
	until(modes_are_the_shells, "the shell's modes");
	await("\033[?2004l");
	await("\033[?1049l");
	assert_exit(0);
	assert_true(modes_are_the_shells());
	close(master);
}

static void
a_stalled_terminal_that_is_lost_ends_the_console(void **state)
{
	start("running", "screen");
	await("quit");
	stall();
	close(master);
	assert_exit(0);
}

/* Its process group is an orphan, which the kernel does not stop. */
static void
it_leaves_the_screen_to_suspend_and_takes_it_back(void **state)
{
	start("single", "screen");
	await("quit");
	send_keys("\032");
	await("\033[?2004l");
	await("\033[?1049l");
	await("\033[?2004h");
	await("\033[?1049h");
	await("quit");
	assert_false(modes_are_the_shells());
	send_keys("q");
	assert_exit(0);
	assert_true(modes_are_the_shells());
	close(master);
}

static void
a_crash_gives_the_terminal_back(void **state)
{
	static const int numbers[] = { SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT };
	int status;

	assert_int_equal(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }), 0);
	for (size_t i = 0; i < COUNT(numbers); i++) {
		start("running", "screen");
		await("quit");
		kill(child, numbers[i]);
		await("\033[?2004l");
		await("\033[?25h");
		await("\033[?1049l");
		/* A sanitizer's report must not fill the terminal. */
		while (waitpid(child, &status, WNOHANG) != child)
			comes("the end", 10);
		assert_true(WIFSIGNALED(status) || WEXITSTATUS(status));
		assert_true(modes_are_the_shells());
		close(master);
	}
}

static void
an_unfit_terminal_is_named(void **state)
{
	start("running", "dumb");
	await("terminal type 'dumb' cannot move its cursor");
	assert_exit(2);
	close(master);
	start("running", "no-such");
	await("terminal type 'no-such' is not known");
	assert_exit(2);
	close(master);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stop_rings_and_only_a_typed_key_rolls_it_back),
		cmocka_unit_test(it_follows_a_resize_and_quits_when_the_terminal_is_lost),
		cmocka_unit_test(a_stalled_terminal_skips_frames_and_no_key_answers_an_unseen_stop),
		cmocka_unit_test(only_a_halt_acts_on_a_dialog_that_is_still_on_its_way),
		cmocka_unit_test(a_stalled_terminal_is_restored_as_far_as_it_can_be_and_the_rest_follows),
		cmocka_unit_test(a_stalled_terminal_that_is_lost_ends_the_console),
		cmocka_unit_test(it_leaves_the_screen_to_suspend_and_takes_it_back),
		cmocka_unit_test(a_crash_gives_the_terminal_back),
		cmocka_unit_test(an_unfit_terminal_is_named),
	};
	const char *slash = strrchr(argv[0], '/');

	str_set(fake_console, "%.*sfake_console", slash ? (int)(slash + 1 - argv[0]) : 0, argv[0]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
