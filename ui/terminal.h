/* The process has one terminal. It gives raw input, and shows a canvas through ncurses. */
#pragma once

#include <sys/types.h>

#include "base/err.h"
#include "ui/canvas.h"

/* Set up any handlers for SIGINT, SIGTSTP and SIGWINCH first, or ncurses installs its own. */
int terminal_open(const struct theme *theme, struct err *err);
/*
 * Restores the terminal without waiting. It also runs at exit, which does wait until the terminal has taken
 * the last output. A crash restores the terminal too.
 */
void terminal_close(void);
/* Stops the process group, and takes the terminal back when it is continued. */
void terminal_suspend(void);
/* Makes the next frame a whole one, at the terminal's present size. */
void terminal_invalidate(void);

/* Reads without waiting. Returns 0 when nothing has come, and -1 once the terminal is lost. */
ssize_t terminal_read(char *bytes, size_t size);
/*
 * Sends what the terminal takes without waiting. Show no new frame until this returns true, for nothing left.
 */
bool terminal_flush(void);
/* Makes the canvas blank, with the terminal's size and character set. */
void terminal_prepare(struct canvas *canvas);
/* Queues only what changed, for terminal_flush. The title must be clean text. */
void terminal_show(const struct canvas *canvas, const char *title, bool ring);
