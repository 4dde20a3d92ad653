/* The stakes are what the journal's changes gave up, or may have. */
#pragma once

#include "core/journal/record.h"
#include "core/spec/window.h"

/* A stake is what one change loses. */
struct stake {
	int64_t id, at_ms;
	const char *replacement;
	struct pairs losses;
	enum side reset_side; /* It is SIDE_NONE unless the change is a reset. */
	bool done, refused;
};

/* Start with this zeroed, and end with pool_fini. */
struct stakes {
	struct pool pool;
	LIST(struct stake) list;
	int tries;
	enum side side;      /* The latest action is on this side. */
	struct pairs listed; /* The latest action destroys these. */
};

struct given_up {
	const char *key, *replacement, *what;
	int64_t at_ms;
};

struct given_up_list {
	struct given_up *at;
	size_t len;
};

/* Takes each record of the journal in turn. */
void stakes_note(struct stakes *stakes, const struct record *record);
/* Tells whether a reset of the replacement's old machine may have landed. */
bool stakes_old_was_reset(const struct stakes *stakes, const char *replacement);
/* Returns each loss once. A change whose outcome is unknown, or was never recorded, may have happened. */
struct given_up_list stakes_given_up(struct stakes *stakes);
