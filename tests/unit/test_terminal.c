/* The console on a real pseudo-terminal. Its title tells the test where it stands. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/console/rig.h"

static char fixture[4096];
static struct buf output;
static int master;
static pid_t child;

/* Reads until the text has come, and forgets all before it. */
static void
await(const char *text)
{
	const char *at;

	while (!(at = strstr(buf_text(&output), text))) {
		char bytes[4096];
		ssize_t len = poll(&(struct pollfd){ master, POLLIN, 0 }, 1, 30000) > 0
		                      ? read(master, bytes, sizeof(bytes))
		                      : 0;

		if (len <= 0) {
			fail_msg("the console never wrote '%s'", text);
			return;
		}
		buf_add(&output, bytes, (size_t)len);
	}
	buf_drop(&output, (size_t)(at - output.at) + strlen(text));
}

static void
send_keys(const char *bytes)
{
	assert_int_equal(write(master, bytes, strlen(bytes)), strlen(bytes));
}

static void
start(const char *scene, const char *type)
{
	buf_fini(&output);
	child = forkpty(&master, NULL, NULL, &(struct winsize){ 24, 80, 0, 0 });
	assert_true(child >= 0);
	if (!child) {
		signal(SIGHUP, SIG_IGN);
		setenv("TERM", type, 1);
		execl(fixture, fixture, scene, NULL);
		_exit(127);
	}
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
	struct termios modes;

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
	assert_int_equal(tcgetattr(master, &modes), 0);
	assert_true(modes.c_lflag & ICANON && modes.c_lflag & ECHO);
	close(master);
}

static void
it_follows_a_resize_and_quits_when_the_terminal_is_lost(void **state)
{
	start("running", "screen");
	await("quit");
	assert_int_equal(ioctl(master, TIOCSWINSZ, &(struct winsize){ 10, 40, 0, 0 }), 0);
	await("small");
	assert_int_equal(ioctl(master, TIOCSWINSZ, &(struct winsize){ 40, 140, 0, 0 }), 0);
	await("UTC");
	close(master);
	assert_exit(0);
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
		cmocka_unit_test(an_unfit_terminal_is_named),
	};
	const char *slash = strrchr(argv[0], '/');

	str_set(fixture, "%.*sconsole_fixture", slash ? (int)(slash + 1 - argv[0]) : 0, argv[0]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
