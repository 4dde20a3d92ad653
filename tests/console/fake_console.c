/* The console over a fake core: `fake_console SCREEN [THEME]`. SIGUSR1 fires a stop, and SIGTERM quits. */
#include <signal.h>
#include <stdio.h>

#include "tests/console/fake.h"
#include "ui/ui.h"

static struct fake fake;
static struct ui *ui;
static uv_timer_t timer;
static uv_signal_t stopper, ender;

/* As often as the engine ever would, with an age that keeps changing. */
static void
on_tick(uv_timer_t *handle)
{
	fake.view.now_ms = (int64_t)uv_now(handle->loop);
	fake.view.oldest_ms = fake.view.now_ms % 2000;
	ui_refresh(ui);
}

static void
on_stop(uv_signal_t *handle, int number)
{
	fake_context(&fake, "stop");
}

static void
on_quit(void *arg)
{
	ui_close(ui);
	uv_close((uv_handle_t *)&timer, NULL);
	uv_close((uv_handle_t *)&stopper, NULL);
	uv_close((uv_handle_t *)&ender, NULL);
}

static void
on_end(uv_signal_t *handle, int number)
{
	on_quit(NULL);
}

int
main(int argc, char **argv)
{
	uv_loop_t *loop = uv_default_loop();
	struct console_link link = fake_link(&fake);
	struct err err = { "usage: fake_console running|stop|dialog|single|nodes [THEME]" };
	struct theme *theme = argc > 1 && fake_context(&fake, argv[1]) ? theme_load(argv[2], &err) : NULL;

	uv_timer_init(loop, &timer);
	uv_timer_start(&timer, on_tick, 50, 50);
	uv_signal_init(loop, &stopper);
	uv_signal_start(&stopper, on_stop, SIGUSR1);
	uv_signal_init(loop, &ender);
	uv_signal_start(&ender, on_end, SIGTERM);
	ui = theme ? ui_open(loop, &link, theme, on_quit, NULL, &err) : NULL;
	theme_free(theme);
	if (!ui) {
		fprintf(stderr, "%s\n", err.text);
		on_quit(NULL);
	}
	uv_run(loop, UV_RUN_DEFAULT);
	return uv_loop_close(loop) ? 1 : ui ? 0 : 2;
}
