/* A question asks a person for what only a machine's boot reveals. Its answer becomes a setting. */
#pragma once

#include "base/list.h"

struct question {
	const char *key;      /* It names the setting, such as "disk". */
	const char *text;     /* It is a whole question, such as "Which disk is Talos installed on?" */
	struct pairs choices; /* Each maps a value to its description. Without any, the value is typed. */
};
