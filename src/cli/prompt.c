#include "cli/prompt.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include "base/str.h"

bool
prompt_possible(void)
{
	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool
prompt_is_yes(const char *line)
{
	return str_eq_nocase(line, "y") || str_eq_nocase(line, "yes");
}

static void
on_input(uv_poll_t *input, int status, int events)
{
	struct prompt *prompt = input->data;
	char line[TEXT_SIZE + 2] = "";
	ssize_t len = status < 0 ? 0 : read(STDIN_FILENO, line, sizeof(line) - 1);

	if (strcspn(line, "\n") >= TEXT_SIZE) {
		tcflush(STDIN_FILENO, TCIFLUSH);
		fprintf(stderr, "An answer holds at most %d bytes. Give a shorter one: ", TEXT_SIZE - 1);
		return;
	}
	uv_poll_stop(input);
	prompt->asking = false;
	prompt->answered(prompt->arg, len > 0 ? str_trim(line) : NULL);
}

void
prompt_ask(struct prompt *prompt, uv_loop_t *loop, const char *format, ...)
{
	va_list args;

	if (!prompt->open) {
		int mode = fcntl(STDIN_FILENO, F_GETFL);

		/* libuv makes it non-blocking, which the shell and our own output would inherit. */
		uv_poll_init(loop, &prompt->input, STDIN_FILENO);
		fcntl(STDIN_FILENO, F_SETFL, mode);
		prompt->input.data = prompt;
		prompt->open = true;
	}
	tcflush(STDIN_FILENO, TCIFLUSH);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	prompt->asking = true;
	uv_poll_start(&prompt->input, UV_READABLE, on_input);
}

void
prompt_withdraw(struct prompt *prompt)
{
	if (!prompt->asking)
		return;
	uv_poll_stop(&prompt->input);
	prompt->asking = false;
	fputc('\n', stderr);
}

void
prompt_close(struct prompt *prompt)
{
	prompt_withdraw(prompt);
	if (prompt->open)
		uv_close((uv_handle_t *)&prompt->input, NULL);
	prompt->open = false;
}
