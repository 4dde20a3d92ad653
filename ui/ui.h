/* The full-screen console draws the core's view and sends requests to the core. It knows nothing else. */
#pragma once

#include <uv.h>

#include "core/console.h"

struct theme;
struct ui;

/*
 * Loads a shipped theme by name, or a file by path; NULL means "dark". Gives NULL, with the file, line
 * and cause in `err`, for a bad one. It does not touch the terminal.
 */
struct theme *theme_load(const char *name_or_path, struct err *err);
void theme_free(struct theme *theme);

/*
 * Takes over the terminal, SIGWINCH, Ctrl-C (halt) and Ctrl-Z, and draws the first frame. SIGHUP and
 * SIGTERM stay with the caller. The link and the theme are copied. `quit` is called from the loop, at
 * most once, when the operator quits or the terminal is lost; it may call ui_close. The terminal is
 * also restored if the process calls exit. Gives NULL without a usable terminal.
 */
struct ui *ui_open(uv_loop_t *loop, const struct console_link *link, const struct theme *theme,
                   void (*quit)(void *arg), void *arg, struct err *err);

/* Call when the view may have changed: at most every 50 ms, and at least once a second. */
void ui_refresh(struct ui *ui);

/*
 * Restores the terminal at once or, if it takes no output, at exit. The memory is freed when the loop next
 * runs. NULL is ignored.
 */
void ui_close(struct ui *ui);
