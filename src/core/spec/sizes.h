/* The bounds of the values that are kept without pointers. */
#pragma once

enum {
	NAME_SIZE = 256,  /* a node's name has up to 253 characters */
	WORD_SIZE = 64,   /* that of a gate, an action or a site's command has up to 63 */
	LINE_SIZE = 320,  /* a longer text ends in "..." */
	TEXT_SIZE = 2048, /* what an operator writes: a reason or a note */
	PLAN_SIZE = 8192, /* a rollback plan in one sentence */
	PAGE_ROWS = 128,
	MOST_STEPS = 64,      /* of a replacement, with its hooks and implied steps */
	MOST_SITE_GATES = 12, /* that a window declares */
	MOST_GATES = 48,      /* those and the catalog's */
};
