/* The stakes are what the journal's changes gave up, or may have. */
#pragma once

#include "cli/report/entry.h"
#include "core/spec/window.h"

/* A stake is what one change loses. */
struct stake {
	int64_t at_ms;
	const char *replacement;
	struct pairs losses;
	enum side reset_side; /* It is SIDE_NONE unless the change is a reset. */
	bool done, refused;
};

struct stakes {
	struct pool pool;
	LIST(struct stake) list;
	json_t *positions; /* It maps an effect's ID to its place in the list. */
	json_t *resets;    /* It counts each replacement's resets of its old machine that may have landed. */
	json_t *agreed;    /* It maps each loss that a person agreed to, in words, to its entry. */
	int tries;
	size_t first;        /* The latest action's stakes begin here. */
	enum side side;      /* The latest action is on this side. */
	struct pairs listed; /* The latest action destroys these. */
	bool writer_lists;   /* The process that writes is known to record losses. */
	bool unlisted;       /* Some other process has removed a pod or a Node. */
};

void stakes_init(struct stakes *stakes);
void stakes_fini(struct stakes *stakes);
/* Takes each record of the journal in turn. */
void stakes_note(struct stakes *stakes, const struct record *record);
/* Tells whether a reset of the replacement's old machine may have landed. */
bool stakes_old_was_reset(const struct stakes *stakes, const char *replacement);
/* Adds each loss to the report once. A change whose outcome is unknown or unrecorded may have happened. */
void stakes_list(struct stakes *stakes, json_t *report);
