/* Fallible functions return 0, or -1 with the cause in a caller's struct err. */
#pragma once

#include "base/mem.h"

struct err {
	char text[768];
};

void err_format(struct err *err, const char *format, ...) PRINTF(2, 3);
void err_prepend(struct err *err, const char *format, ...) PRINTF(2, 3);

/* Both macros return -1. err_wrap puts "context: " before the cause. Arguments may point into the error. */
#define err_set(...) (err_format(__VA_ARGS__), err_code())
#define err_wrap(...) (err_prepend(__VA_ARGS__), err_code())

/* The function is inline so that the analyser sees the value. Unlike a constant, it may be ignored. */
static inline int
err_code(void)
{
	return -1;
}
