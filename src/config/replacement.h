/* This module reads a window's replacements. It loads each runbook, adds hooks and checks the machines. */
#pragma once

#include "config/yaml.h"
#include "core/spec/window.h"

/* `hooks` is the window's, and may be NULL. The window's timeouts must have been read. */
int replacements_read(struct window *window, const struct yaml *list, const struct yaml *hooks,
                      struct err *err);
/* The digest changes with what the replacements mean, and not with comments, spelling or timeouts. */
const char *replacements_digest(struct window *window);
