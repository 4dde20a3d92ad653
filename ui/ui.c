#include "ui/ui.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "ui/draw.h"
#include "ui/terminal.h"

enum {
	ESCAPE_MS = 50
};

static const int caught[] = { SIGWINCH, SIGINT, SIGTSTP };

struct ui {
	struct model model;
	struct decoder decoder;
	struct canvas canvas;
	uv_poll_t input, output;
	uv_timer_t escape, farewell;
	uv_signal_t signals[COUNT(caught)];
	int handles; /* not yet closed */
	uint64_t escape_ms;
	bool pressing, closed;
	void (*quit)(void *arg);
	void *arg;
};

/* Not the loop's time, which stands still while a callback runs. */
static int64_t
now_ms(void)
{
	return (int64_t)(uv_hrtime() / 1000000);
}

static void
on_farewell(uv_timer_t *timer)
{
	struct ui *ui = timer->data;
	void (*quit)(void *arg) = ui->quit;

	ui->quit = NULL;
	if (quit)
		quit(ui->arg);
}

/* From a timer, so that the caller may close the console without pulling it from under a frame. */
static void
say_farewell(struct ui *ui)
{
	uv_timer_start(&ui->farewell, on_farewell, 0, 0);
}

static void
press(struct ui *ui, const struct key *keys, size_t count)
{
	ui->pressing = true;
	for (size_t i = 0; i < count && !ui->closed; i++)
		bindings_press(&ui->model, keys[i]);
	ui->pressing = false;
	if (ui->closed)
		return;
	if (ui->model.pending == PENDING_QUIT)
		say_farewell(ui);
	if (ui->model.pending == PENDING_REDRAW)
		terminal_invalidate();
	if (ui->model.pending == PENDING_SUSPEND) {
		terminal_suspend();
		uv_update_time(ui->input.loop);
		ui->model.unseen = true;
	}
	ui->model.pending = PENDING_NONE;
}

static void
on_escape(uv_timer_t *timer)
{
	struct ui *ui = timer->data;

	decoder_expire(&ui->decoder);
	press(ui, ui->decoder.keys.at, ui->decoder.keys.len);
	ui_refresh(ui);
}

/* Handles what has come in, and says whether anything had. */
static bool
take_input(struct ui *ui)
{
	char bytes[4096];
	ssize_t len = ui->closed ? 0 : terminal_read(bytes, sizeof(bytes));

	if (len < 0) {
		uv_poll_stop(&ui->input);
		say_farewell(ui);
	}
	if (len <= 0)
		return false;
	decoder_feed(&ui->decoder, bytes, (size_t)len, now_ms());
	uv_timer_stop(&ui->escape);
	if (ui->decoder.state == DECODE_ESCAPE)
		uv_timer_start(&ui->escape, on_escape, ui->escape_ms, 0);
	press(ui, ui->decoder.keys.at, ui->decoder.keys.len);
	return true;
}

static void
on_writable(uv_poll_t *poll, int status, int events)
{
	uv_poll_stop(poll);
	ui_refresh(poll->data);
}

/* Says whether the terminal has taken everything. If not, keys are void until it has, and a frame more. */
static bool
flush(struct ui *ui)
{
	if (terminal_flush())
		return true;
	ui->model.unseen = true;
	uv_poll_start(&ui->output, UV_WRITABLE, on_writable);
	return false;
}

void
ui_refresh(struct ui *ui)
{
	struct model *model = &ui->model;
	struct drawn seen = model->drawn;
	char title[LINE_SIZE];

	if (ui->pressing || ui->closed || !flush(ui))
		return;
	model_update(model);
	/* Spent just before the frame goes out, not after, so that a key that answers it is kept. */
	for (int reads = 0; model->unseen && reads < 64 && take_input(ui); reads++)
		continue;
	if (ui->closed)
		return;
	terminal_prepare(&ui->canvas);
	draw_screen(model, &ui->canvas);
	str_set(title, "pitwall %s: %s", model->view.cluster, standing_names[model->view.banner.standing]);
	terminal_show(&ui->canvas, title, model->bell);
	model->bell = false;
	if (flush(ui))
		model_shown(model);
	else
		model->drawn = seen; /* or typing would fill the field of a dialog that is still on its way */
}

static void
on_input(uv_poll_t *poll, int status, int events)
{
	struct ui *ui = poll->data;

	/* If a stop has fired since the last frame, these keys did not answer it. */
	model_update(&ui->model);
	take_input(ui);
	if (status < 0 && !ui->closed)
		say_farewell(ui);
	ui_refresh(ui);
}

static void
on_signal(uv_signal_t *handle, int number)
{
	struct ui *ui = handle->data;

	if (number == SIGWINCH)
		terminal_invalidate();
	else
		press(ui, &(struct key){ .code = number == SIGINT ? KEY_CTRL_C : KEY_CTRL_Z }, 1);
	ui_refresh(ui);
}

static uint64_t
escape_delay_ms(void)
{
	long ms = strtol(str_or(getenv("ESCDELAY"), ""), NULL, 10);

	return ms > 0 ? (uint64_t)ms : ESCAPE_MS;
}

static void
adopt(struct ui *ui, void *handle)
{
	uv_handle_set_data(handle, ui);
	ui->handles++;
}

static int
watch(struct ui *ui, uv_loop_t *loop, uv_poll_t *poll, int fd, struct err *err)
{
	int flags = fcntl(fd, F_GETFL), status = uv_poll_init(loop, poll, fd);

	if (status < 0)
		return err_set(err, "cannot watch the terminal: %s", uv_strerror(status));
	/* libuv made it non-blocking, which the shell would share. */
	fcntl(fd, F_SETFL, flags);
	adopt(ui, poll);
	return 0;
}

struct ui *
ui_open(uv_loop_t *loop, const struct console_link *link, const struct theme *theme, void (*quit)(void *arg),
        void *arg, struct err *err)
{
	struct ui *ui = xcalloc(1, sizeof(*ui));

	ui->quit = quit;
	ui->arg = arg;
	ui->escape_ms = escape_delay_ms();
	uv_timer_init(loop, &ui->escape);
	adopt(ui, &ui->escape);
	uv_timer_init(loop, &ui->farewell);
	adopt(ui, &ui->farewell);
	for (size_t i = 0; i < COUNT(caught); i++) {
		uv_signal_init(loop, &ui->signals[i]);
		adopt(ui, &ui->signals[i]);
		uv_signal_start(&ui->signals[i], on_signal, caught[i]);
	}
	if (terminal_open(theme, err) < 0 || watch(ui, loop, &ui->input, STDIN_FILENO, err) < 0 ||
	    watch(ui, loop, &ui->output, STDOUT_FILENO, err) < 0) {
		ui_close(ui);
		return NULL;
	}
	uv_poll_start(&ui->input, UV_READABLE, on_input);
	model_init(&ui->model, link);
	ui_refresh(ui);
	return ui;
}

static void
on_closed(uv_handle_t *handle)
{
	struct ui *ui = handle->data;

	if (--ui->handles)
		return;
	decoder_fini(&ui->decoder);
	canvas_fini(&ui->canvas);
	free(ui);
}

void
ui_close(struct ui *ui)
{
	if (!ui || ui->closed)
		return;
	ui->closed = true;
	terminal_close();
	if (ui->input.data)
		uv_close((uv_handle_t *)&ui->input, on_closed);
	if (ui->output.data)
		uv_close((uv_handle_t *)&ui->output, on_closed);
	uv_close((uv_handle_t *)&ui->escape, on_closed);
	uv_close((uv_handle_t *)&ui->farewell, on_closed);
	for (size_t i = 0; i < COUNT(caught); i++)
		uv_close((uv_handle_t *)&ui->signals[i], on_closed);
}
