/* This module loads the operator's files. An error reads "FILE:LINE: cause", with the nearest valid word. */
#pragma once

#include "base/err.h"
#include "base/str.h"
#include "core/spec/window.h"

/* Loads a window and its runbooks. On failure there is nothing to free. */
int window_load(struct window *window, const char *path, struct err *err);
/* Loads a window from `text`, as though read from `path`. Without text, it reads `path`. */
int window_parse(struct window *window, const char *path, const struct buf *text, struct err *err);
/* Makes the window of plain `pitwall`, which has no name, file or replacements. */
void window_init(struct window *window);
void window_fini(struct window *window);
