#include "net/child.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/units.h"
#include "net/process.h"

enum {
	OUTPUT_MOST = 16 << 20,
	READ_SIZE = 64 << 10,
	/* How long after its exit something that it left behind may keep its output open. */
	LINGER_MS = 200,
	GROUP_POLL_MS = 50,
};

struct child {
	uv_process_t process;
	uv_pipe_t pipes[3];
	uv_timer_t timer;
	uv_write_t write;
	struct pool pool;
	struct child_request request; /* its scalars and callbacks only */
	struct child_result result;
	const char *pid_file;
	uint64_t kill_ms; /* on the loop's clock, while an interrupted group has time to end; else 0 */
	bool running;
	int handles, open_outputs;
};

static void
on_closed(uv_handle_t *handle)
{
	struct child *child = handle->data;

	if (--child->handles)
		return;
	if (child->pid_file)
		unlink(child->pid_file);
	child->request.done(child->request.arg, &child->result);
	buf_fini(&child->result.out);
	buf_fini(&child->result.err);
	pool_fini(&child->pool);
	free(child);
}

static void
release(void *handle)
{
	if (!uv_is_closing(handle))
		uv_close(handle, on_closed);
}

static void
finish(struct child *child)
{
	if (child->kill_ms)
		return;
	if (child->process.loop)
		release(&child->process);
	release(&child->timer);
	for (size_t i = 0; i < COUNT(child->pipes); i++)
		release(&child->pipes[i]);
}

/*
 * The shell may end long before the tool that it started. The pipes stay open meanwhile, or the tool's
 * next line of output would kill it.
 */
static void
await_group(uv_timer_t *timer)
{
	struct child *child = timer->data;
	bool runs = process_group_runs(child->process.pid);

	if (runs && uv_now(timer->loop) < child->kill_ms)
		return;
	if (runs)
		kill(-child->process.pid, SIGKILL);
	uv_timer_stop(timer);
	child->kill_ms = 0;
	if (!child->running)
		finish(child);
}

/* The first cause wins. Once it is reaped its ID may be another's, so only a running one is signalled. */
static void
fail(struct child *child, const char *error)
{
	/* A second interrupt would make Terraform exit at once, with its lock held. */
	if (child->result.error)
		return;
	child->result.error = error;
	if (!child->running) {
		finish(child);
	} else if (child->request.interrupt_ms && !child->request.terminal) {
		kill(-child->process.pid, SIGINT);
		child->kill_ms = uv_now(child->timer.loop) + (uint64_t)child->request.interrupt_ms;
		uv_timer_start(&child->timer, await_group, GROUP_POLL_MS, GROUP_POLL_MS);
	} else {
		kill(child->request.terminal ? child->process.pid : -child->process.pid, SIGKILL);
	}
}

static void
take(struct child *child, const uv_pipe_t *pipe, const char *bytes, size_t len)
{
	bool standard = pipe == &child->pipes[STDOUT_FILENO];
	struct buf *buf = standard ? &child->result.out : &child->result.err;

	if (child->result.error)
		return;
	if (standard && child->request.chunk) {
		if (!child->request.chunk(child->request.arg, bytes, len))
			fail(child, "its output could not be read");
	} else if (buf->len + len > OUTPUT_MOST) {
		fail(child, "it printed too much");
	} else {
		buf_add(buf, bytes, len);
	}
}

static void
on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buf)
{
	static char scratch[READ_SIZE];

	*buf = uv_buf_init(scratch, sizeof(scratch));
}

static void
on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buf)
{
	struct child *child = stream->data;

	if (len > 0)
		take(child, (uv_pipe_t *)stream, buf->base, (size_t)len);
	if (len >= 0)
		return;
	release(stream);
	if (!--child->open_outputs && !child->running)
		finish(child);
}

/* A busy loop can reach this timer before it has polled the pipes, so they get a last read. */
static void
on_lingered(uv_timer_t *timer)
{
	struct child *child = timer->data;
	char bytes[READ_SIZE];

	for (size_t i = STDOUT_FILENO; i <= STDERR_FILENO; i++) {
		int fd;
		ssize_t len =
			uv_fileno((uv_handle_t *)&child->pipes[i], &fd) ? 0 : read(fd, bytes, sizeof(bytes));

		if (len > 0)
			take(child, &child->pipes[i], bytes, (size_t)len);
	}
	finish(child);
}

static void
on_exited(uv_process_t *process, int64_t status, int signal_number)
{
	struct child *child = process->data;

	child->running = false;
	child->result.status = signal_number ? 128 + signal_number : (int)status;
	if (signal_number && !child->result.error)
		child->result.error = pool_printf(&child->pool, "ended by signal %d", signal_number);
	if (child->result.error || !child->open_outputs)
		finish(child);
	else
		uv_timer_start(&child->timer, on_lingered, LINGER_MS, 0);
}

static void
on_timeout(uv_timer_t *timer)
{
	struct child *child = timer->data;

	fail(child,
	     pool_printf(&child->pool, "timed out after %s", units_duration(child->request.timeout_ms).text));
}

/* It need not read its input, so a failed write is no error. */
static void
on_written(uv_write_t *write, int status)
{
	release(write->handle);
}

static char **
merge_environment(struct pool *pool, const struct pairs *added)
{
	struct pairs unique = { 0 };
	LIST(char *) merged = { 0 };

	EACH (pair, added)
		pairs_set(pool, &unique, pair->key, pair->value);
	EACH (pair, &unique)
		*list_add(pool, &merged) = pool_printf(pool, "%s=%s", pair->key, str_or(pair->value, ""));
	for (char **entry = environ; *entry; entry++) {
		if (!pairs_get(&unique, pool_strn(pool, *entry, strcspn(*entry, "="))))
			*list_add(pool, &merged) = *entry;
	}
	*list_add(pool, &merged) = NULL;
	return merged.at;
}

/* The child writes its own PID file, so that there is one however soon after the fork we are killed. */
static const char *const *
with_pid_file(struct child *child, const struct child_request *request)
{
	static const char script[] = "{ read -r pitwall_stat </proc/$$/stat; "
				     "printf '%s\\n%s\\n' \"$2\" \"$pitwall_stat\" >\"$1\"; } 2>/dev/null; "
				     "shift 2; exec \"$@\"";
	const char *first[] = {
		"/bin/sh", "-c", script, "sh", request->pid_file, str_or(request->label, "")
	};
	struct names argv = { 0 };

	child->pid_file = pool_str(&child->pool, request->pid_file);
	for (size_t i = 0; i < COUNT(first); i++)
		*list_add(&child->pool, &argv) = first[i];
	for (const char *const *word = request->argv; *word; word++)
		*list_add(&child->pool, &argv) = *word;
	*list_add(&child->pool, &argv) = NULL;
	return argv.at;
}

/* Real pipes, not libuv's socket pairs, which a script cannot open as /dev/stdin or /dev/stderr. */
static int
spawn(uv_loop_t *loop, struct child *child, const struct child_request *request)
{
	const char *const *argv = request->pid_file ? with_pid_file(child, request) : request->argv;
	uv_stdio_container_t stdio[3];
	int opened = 0, code = 0;

	for (uv_file ends[2]; opened < 3 && !(code = uv_pipe(ends, 0, 0)); opened++) {
		bool input = opened == STDIN_FILENO;

		if (request->terminal && opened != STDOUT_FILENO)
			dup3(opened, ends[!input], O_CLOEXEC);
		uv_pipe_open(&child->pipes[opened], ends[input]);
		stdio[opened] = (uv_stdio_container_t){ .flags = UV_INHERIT_FD, .data.fd = ends[!input] };
	}
	if (!code) {
		child->handles++;
		code = uv_spawn(loop, &child->process,
		                &(uv_process_options_t){
					.file = argv[0],
					.args = (char **)argv,
					.env = merge_environment(&child->pool, &request->environment),
					.cwd = request->directory,
					.flags = request->terminal ? 0 : UV_PROCESS_DETACHED,
					.stdio = stdio,
					.stdio_count = 3,
					.exit_cb = on_exited,
				});
	}
	while (opened--)
		close(stdio[opened].data.fd);
	return code;
}

struct child *
child_start(uv_loop_t *loop, const struct child_request *request)
{
	struct child *child = xcalloc(1, sizeof(*child));

	*child = (struct child){
		.process.data = child, .timer.data = child, .request = *request, .handles = 4
	};
	signal(SIGPIPE, SIG_IGN);
	uv_timer_init(loop, &child->timer);
	for (size_t i = 0; i < COUNT(child->pipes); i++) {
		uv_pipe_init(loop, &child->pipes[i], 0);
		child->pipes[i].data = child;
	}

	int code = spawn(loop, child, request);

	if (code) {
		fail(child,
		     pool_printf(&child->pool, "cannot run %s: %s", request->argv[0], uv_strerror(code)));
		return child;
	}
	child->running = child->result.started = true;
	child->open_outputs = 2;
	uv_read_start((uv_stream_t *)&child->pipes[STDOUT_FILENO], on_allocate, on_read);
	uv_read_start((uv_stream_t *)&child->pipes[STDERR_FILENO], on_allocate, on_read);

	uv_buf_t input = { pool_strn(&child->pool, request->input, request->input_len), request->input_len };

	if (!input.len ||
	    uv_write(&child->write, (uv_stream_t *)&child->pipes[STDIN_FILENO], &input, 1, on_written))
		release(&child->pipes[STDIN_FILENO]);
	if (request->timeout_ms)
		uv_timer_start(&child->timer, on_timeout, (uint64_t)request->timeout_ms, 0);
	return child;
}

void
child_cancel(struct child *child)
{
	if (uv_is_closing((uv_handle_t *)&child->timer))
		return;
	child->result.cancelled = true;
	fail(child, "cancelled");
}
