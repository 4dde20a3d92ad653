/*
 * Output on its way to the terminal. ncurses blocks or spins until its write is done, so it writes to a
 * file in memory, and that is passed on as fast as the terminal takes it.
 */
#pragma once

#include <stdio.h>

#include "base/err.h"

struct output {
	FILE *file; /* to write to */
	int device;
	off_t sent;
};

/* For standard output, which must be a terminal. It lasts as long as the process. */
int output_init(struct output *output, struct err *err);
/* Never waits. True once nothing is left; what a lost terminal cannot take is dropped. */
bool output_send(struct output *output);
