/* A question asks a person for what only a machine's boot reveals. Its answer becomes a setting. */
#pragma once

#include "base/list.h"

struct question {
	const char *key;        /* It names the setting, such as "disk". */
	const char *text;       /* It is a whole question, such as "Which disk is Talos installed on?" */
	struct pairs choices;   /* Each maps a value to its description. Without any, the value is typed. */
	const char *note;       /* It says why this is asked, or where the answer is found. It may be NULL. */
	const char *window_key; /* A window gives the answer under this key. NULL means `key`. */
	bool may_settle; /* The machine may yet do without an answer, so its gates keep their timeouts. */
};

/* A setting is a value that a person gives for a new machine, in place of the window's. */
struct setting {
	const char *key, *value;
	const char *meaning; /* It says what the value stands for, such as a disk's size. It may be NULL. */
	const char *warning; /* It says what the change leaves to be done. It may be NULL. */
};
