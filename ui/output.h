/*
 * The output buffers what goes to the terminal. ncurses blocks or spins until its write is done, so it writes
 * to a file in memory, which is passed on as fast as the terminal takes it.
 */
#pragma once

#include <stdio.h>

#include "base/err.h"

struct output {
	FILE *file; /* The console writes to this file. */
	int device;
	off_t sent;
};

/* Standard output must be a terminal. The buffer lasts as long as the process. */
int output_init(struct output *output, struct err *err);
/*
 * Sends without waiting, and returns true once nothing is left. What a lost terminal cannot take is dropped.
 */
bool output_send(struct output *output);
