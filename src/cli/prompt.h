/*
 * A prompt asks one question at a time on the terminal, while the loop keeps the Lease and the gates alive.
 */
#pragma once

#include <uv.h>

#include "core/view.h"

struct prompt {
	uv_poll_t input;
	bool open, asking;
	/* `line` is NULL at the end of input. */
	void (*answered)(void *arg, const char *line);
	void *arg;
};

bool prompt_possible(void);
bool prompt_is_yes(const char *line);
/* What was typed before the question is thrown away. */
void prompt_ask(struct prompt *prompt, uv_loop_t *loop, const char *format, ...) PRINTF(3, 4);
void prompt_withdraw(struct prompt *prompt);
void prompt_close(struct prompt *prompt);
