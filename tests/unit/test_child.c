#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <unistd.h>

#include "net/child.h"

static struct child *running;
static struct {
	int calls, status;
	bool started, cancelled;
	size_t len;
	char error[128], out[128], err[128];
} last;

static void
on_done(void *arg, const struct child_result *result)
{
	last.calls++;
	last.status = result->status;
	last.started = result->started;
	last.cancelled = result->cancelled;
	last.len = result->out.len;
	str_set(last.error, "%s", str_or(result->error, ""));
	str_set(last.out, "%s", buf_text(&result->out));
	str_set(last.err, "%s", buf_text(&result->err));
}

static void
run(const char *line, struct child_request request)
{
	const char *argv[] = { "sh", "-c", line, NULL };

	memset(&last, 0, sizeof(last));
	request.argv = request.argv ? request.argv : argv;
	request.done = on_done;
	alarm(60);
	running = child_start(uv_default_loop(), &request);
	assert_int_equal(last.calls, 0);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	assert_int_equal(last.calls, 1);
	assert_int_equal(uv_loop_close(uv_default_loop()), 0);
}

static void
gives_input_and_takes_output(void **state)
{
	struct pair setting = { "HOME", "here" };

	run("cat /dev/stdin; echo \" $HOME $PWD\"; echo oh >/dev/stderr; exit 3",
	    (struct child_request){
		    .directory = "/", .environment = { &setting, 1 }, .input = "in", .input_len = 2 });
	assert_string_equal(last.error, "");
	assert_string_equal(last.out, "in here /\n");
	assert_string_equal(last.err, "oh\n");
	assert_int_equal(last.status, 3);
}

static void
passes_more_than_a_pipe_holds(void **state)
{
	static char input[1 << 20];

	run("cat", (struct child_request){ .input = input, .input_len = sizeof(input) });
	assert_int_equal(last.len, sizeof(input));
	run("true", (struct child_request){ .input = input, .input_len = sizeof(input) });
	assert_string_equal(last.error, "");
}

static void
names_what_cannot_start(void **state)
{
	run(NULL, (struct child_request){ .argv = (const char *[]){ "/no/such/program", NULL } });
	assert_false(last.started);
	assert_string_equal(last.error, "cannot run /no/such/program: no such file or directory");
}

static void
ends_a_hang_and_a_flood(void **state)
{
	run("sleep 100", (struct child_request){ .timeout_ms = 50 });
	assert_true(str_starts(last.error, "timed out"));
	run("yes", (struct child_request){ 0 });
	assert_string_equal(last.error, "it printed too much");
	run("kill -9 $$", (struct child_request){ 0 });
	assert_string_equal(last.error, "ended by signal 9");
}

static bool
cancel_on_output(void *arg, const char *bytes, size_t len)
{
	child_cancel(running);
	return true;
}

static void
cancel_ends_its_whole_group(void **state)
{
	int ends[2];
	char byte;

	/* Every descendant inherits this pipe, so it ends only when they all have. */
	assert_int_equal(pipe(ends), 0);
	run("sleep 100 & echo started; wait", (struct child_request){ .chunk = cancel_on_output });
	assert_true(last.cancelled);
	close(ends[1]);
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
}

static bool
cancel_once_started(void *arg, const char *bytes, size_t len)
{
	child_cancel(running);
	child_cancel(running);
	return true;
}

/* What the line wrote to descriptor 9, once the child and all that it started have ended. */
static const char *
interrupt(const char *line, int64_t interrupt_ms)
{
	static char text[64];
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(dup2(ends[1], 9), 9);
	close(ends[1]);
	run(line, (struct child_request){ .chunk = cancel_once_started, .interrupt_ms = interrupt_ms });
	assert_true(last.cancelled);
	close(9);
	memset(text, 0, sizeof(text));
	for (size_t len = 0; read(ends[0], text + len, 1) > 0;)
		len++;
	close(ends[0]);
	return text;
}

static void
an_interrupted_tool_has_time_to_clean_up_after_its_shell_has_gone(void **state)
{
	assert_string_equal(interrupt("sh -c 'trap \"sleep 0.3; echo bye >&2; echo unlocked >&9; exit\" INT; "
	                              "echo started; while :; do sleep 0.05; done'; true",
	                              50000),
	                    "unlocked\n");
	assert_string_equal(interrupt("trap '' INT; echo started; sleep 100; echo late >&9", 100), "");
}

static void
a_pid_file_names_the_child_while_it_runs(void **state)
{
	char path[] = "/tmp/pitwall-pid.XXXXXX";
	struct pair file = { "FILE", path };

	close(mkstemp(path));
	run("{ read -r label; read -r pid rest; } <$FILE; echo $label $((pid - $$))",
	    (struct child_request){ .environment = { &file, 1 }, .pid_file = path, .label = "a hook" });
	assert_string_equal(last.out, "a hook 0\n");
	assert_int_not_equal(access(path, F_OK), 0);
	run("echo ran", (struct child_request){ .pid_file = "/no/such/directory/file" });
	assert_string_equal(last.out, "ran\n");
	assert_string_equal(last.err, "");
}

static void
does_not_wait_for_what_it_left_behind(void **state)
{
	run("sleep 100 & echo $!", (struct child_request){ 0 });

	pid_t left = (pid_t)strtol(last.out, NULL, 10);

	assert_string_equal(last.error, "");
	assert_true(left > 1);
	assert_int_equal(kill(left, SIGKILL), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_input_and_takes_output),
		cmocka_unit_test(passes_more_than_a_pipe_holds),
		cmocka_unit_test(names_what_cannot_start),
		cmocka_unit_test(ends_a_hang_and_a_flood),
		cmocka_unit_test(cancel_ends_its_whole_group),
		cmocka_unit_test(an_interrupted_tool_has_time_to_clean_up_after_its_shell_has_gone),
		cmocka_unit_test(a_pid_file_names_the_child_while_it_runs),
		cmocka_unit_test(does_not_wait_for_what_it_left_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
