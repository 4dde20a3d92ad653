/* A role is what something means on screen. A theme says how each role is painted. */
#pragma once

#include "base/mem.h"

enum role {
	ROLE_TEXT,
	ROLE_DIM,
	ROLE_HEADING,
	ROLE_BORDER,
	ROLE_FOCUS,
	ROLE_SELECTED,
	ROLE_KEY,
	ROLE_COMMAND,
	ROLE_BAR,
	ROLE_BAR_STRONG,
	ROLE_BAR_KEY,
	ROLE_PASS,
	ROLE_WARN,
	ROLE_WAIT,
	ROLE_FAIL,
	ROLE_UNKNOWN,
	ROLE_BADGE_GO,
	ROLE_BADGE_BUSY,
	ROLE_BADGE_WARN,
	ROLE_BADGE_STOP,
	ROLE_COUNT,
};

enum {
	STYLE_BOLD = 1,
	STYLE_DIM = 2,
	STYLE_UNDERLINE = 4,
	STYLE_REVERSE = 8,
};

/* A colour has an index for each size of palette. The index -1 is the terminal's own colour. */
struct colour {
	short of_256, of_16;
};

struct style {
	struct colour fore, back;
	unsigned attributes;
};

struct theme {
	struct style styles[ROLE_COUNT];
};

/* Returns a theme of attributes alone, for NO_COLOR and for terminals without colour. */
struct theme theme_colourless(void);
/* Returns the index to use on a terminal with this many colours. */
short theme_colour(struct colour colour, int available);
