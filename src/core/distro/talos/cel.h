/* This module evaluates the part of the Common Expression Language that selectors of disks and links use. */
#pragma once

#include "core/facts/facts.h"

struct cel_value {
	enum {
		CEL_UNKNOWN,
		CEL_BOOL,
		CEL_INT,
		CEL_UINT,
		CEL_TEXT,
		CEL_BYTES, /* Only a MAC has this type. Its `text` is what mac() makes of it. */
		CEL_LIST,  /* Its items are texts. */
	} type;
	int64_t number; /* A bool has 0 or 1. */
	const char *text;
	struct names items;
};

struct cel_variable {
	const char *name; /* It is a whole name, such as "disk.size". NULL ends a list. */
	struct cel_value value;
};

struct cel_value cel_bool(bool value);
/* NULL gives "", which is how Talos shows a missing text. */
struct cel_value cel_text(const char *text);

/* The answer is unknown if it depends on a variable, a function or a syntax that is not known here, or on
 * types that do not fit. */
enum answer cel_match(const char *expression, const struct cel_variable *variables);
/* This is Talos's glob: only * is special, and case matters. NULL counts as "". */
bool cel_glob(const char *pattern, const char *text);
