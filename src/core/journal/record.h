/* One line of the journal. doc/journal.md lists each type's fields. */
#pragma once

#include "base/list.h"

enum record_type {
	RECORD_ATTACH, /* a process starts to write */
	RECORD_DETACH, /* and ends in good order */
	RECORD_BEGIN,  /* a replacement opens */
	RECORD_CLOSE,
	RECORD_PIN,
	RECORD_START,   /* an action was confirmed */
	RECORD_CONSENT, /* a person answered a running action's question */
	RECORD_INTENT,
	RECORD_OUTCOME,
	RECORD_END,
	RECORD_PASS, /* a step's gates were met, or a person vouched for it */
	RECORD_STOP,
	RECORD_HALT,
	RECORD_RESUME,
	RECORD_ROLLBACK,
	RECORD_LIFTED, /* a cordon or taint of ours is no longer there */
	RECORD_WAIVE,
	RECORD_EXTEND,
	RECORD_NOTE,
	RECORD_INVENTORY, /* the cluster before or after a replacement */
	RECORD_OUTAGE,    /* of a probe, once it is over */
	RECORD_TYPE_COUNT,
};

extern const char *const record_names[RECORD_TYPE_COUNT];

/* A key "group.name" is the entry `name` of the map `group`. */
struct record {
	struct pool pool;
	enum record_type type;
	int64_t at_ms;
	struct pairs fields;
};

/* A NULL or empty value adds nothing. */
void record_set(struct record *record, const char *key, const char *value);
void record_set_number(struct record *record, const char *key, int64_t value);
void record_set_group(struct record *record, const char *group, const struct pairs *entries);

/* NULL, or `otherwise`, for a field that is absent. */
const char *record_get(const struct record *record, const char *key);
int64_t record_number(const struct record *record, const char *key, int64_t otherwise);
struct pairs record_group(const struct record *record, const char *group, struct pool *pool);
/* The position of the field's value among `names`, or -1. */
int record_choice(const struct record *record, const char *key, const char *const *names, size_t count);
