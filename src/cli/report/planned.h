/* This follows the window's file through the journal: its replacements, its ticket and its edits. */
#pragma once

#include "cli/report/entry.h"

struct planned {
	json_t *report;
	json_t *entries;     /* It maps a replacement's name to its entry in the report's list "planned". */
	json_t *listed;      /* Its keys name what the window lists now. It is NULL if no record has said. */
	json_t *loader;      /* This person started the process that writes. */
	struct pool pool;    /* It holds the values. */
	struct pairs values; /* The latest record of the window had these. */
};

void planned_init(struct planned *planned, json_t *report);
/* Takes each record of the journal in turn. */
void planned_note(struct planned *planned, const struct record *record);
/* Completes the report's list, and frees the rest. */
void planned_fini(struct planned *planned);
