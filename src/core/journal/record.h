/* A record is one line of the journal. doc/journal.md lists the fields of each type of record. */
#pragma once

#include "core/facts/facts.h"

enum record_type {
	RECORD_ATTACH, /* A process starts to write. */
	RECORD_DETACH, /* That process ends in good order. */
	RECORD_BEGIN,  /* A replacement opens. */
	RECORD_CLOSE,
	RECORD_PIN,
	RECORD_START,   /* An action was confirmed. */
	RECORD_CONSENT, /* A person answered a running action's question. */
	RECORD_INTENT,
	RECORD_OUTCOME,
	RECORD_END,
	RECORD_PASS, /* A step's gates were met, or a person vouched for the step. */
	RECORD_STOP,
	RECORD_HALT,
	RECORD_RESUME,
	RECORD_ROLLBACK,
	RECORD_LIFTED, /* One of this window's cordons or taints is no longer there. */
	RECORD_WAIVE,
	RECORD_EXTEND,
	RECORD_NOTE,
	RECORD_INVENTORY, /* It lists the cluster before or after a replacement. */
	RECORD_OUTAGE,    /* A probe was down. The record is written once the outage is over. */
	RECORD_SET,       /* A person gave a new machine a setting. */
	RECORD_DOWNTIME,  /* A Service had no ready endpoint, or without a Service nobody can tell for that
	                     time. */
	RECORD_SILENCE,   /* Alertmanager has begun or ceased to silence the alerts of a replacement. */
	RECORD_WINDOW, /* It holds the window's file, whenever that differs from the one in the record before.
	                */
	RECORD_APPROVE,  /* A person confirmed many steps at once. */
	RECORD_FAILOVER, /* pitwall has turned to another API server. */
	RECORD_TYPE_COUNT,
};

extern const char *const record_names[RECORD_TYPE_COUNT];

/* A format says how the journal spells a field's value. */
enum field_format {
	FORMAT_TEXT,
	FORMAT_NUMBER,
	FORMAT_DURATION, /* It is a number of milliseconds. */
	FORMAT_TIME,     /* It is a string that holds the milliseconds since 1970. */
	FORMAT_HEX,      /* It is a string of 16 hexadecimal digits. */
	FORMAT_FLAG,     /* It is "yes", or the field is absent. */
	FORMAT_ANSWER,   /* It is "yes" or "no". */
	FORMAT_MAP,      /* It is an object of strings. */
};

/* Each row gives a field's name, its key in the journal, its kind in the program and its format. */
// clang-format off
#define RECORD_FIELDS(X) \
	X(ACTION, "action", text, TEXT) \
	X(ADDRESS, "address", text, TEXT) \
	X(BASIS, "basis", text, TEXT) \
	X(BY, "by", text, TEXT) \
	X(CAUSE, "cause", text, TEXT) \
	X(CAVEAT, "caveat", text, TEXT) \
	X(CLUSTER, "cluster", text, TEXT) \
	X(CLUSTER_UID, "cluster-uid", text, TEXT) \
	X(COMMAND, "command", text, TEXT) \
	X(DIGEST, "digest", text, TEXT) \
	X(DOWN, "down", text, TEXT) \
	X(DOWNTIME, "downtime", text, TEXT) \
	X(EFFECT, "effect", text, TEXT) \
	X(FOUND, "found", text, TEXT) \
	X(GATE, "gate", text, TEXT) \
	X(HOLDER, "holder", text, TEXT) \
	X(HOST_KEY, "host-key", text, TEXT) \
	X(IMPLICATES, "implicates", text, TEXT) \
	X(MACHINE, "machine", text, TEXT) \
	X(MACHINE_ID, "machine-id", text, TEXT) \
	X(NAME, "name", text, TEXT) \
	X(NEW, "new", text, TEXT) \
	X(NODE, "node", text, TEXT) \
	X(NODE_UID, "node-uid", text, TEXT) \
	X(OBJECT, "object", text, TEXT) \
	X(OLD, "old", text, TEXT) \
	X(OUTCOME, "outcome", text, TEXT) \
	X(PARKED, "parked", text, TEXT) \
	X(PINNED, "pinned", text, TEXT) \
	X(PROBE, "probe", text, TEXT) \
	X(PROCESS, "process", text, TEXT) \
	X(REASON, "reason", text, TEXT) \
	X(REPLACEMENT, "replacement", text, TEXT) \
	X(RESULT, "result", text, TEXT) \
	X(RUNBOOK, "runbook", text, TEXT) \
	X(SERVER, "server", text, TEXT) \
	X(SERVICE, "service", text, TEXT) \
	X(SHAPE, "shape", text, TEXT) \
	X(STAGING, "staging", text, TEXT) \
	X(TEXT, "text", text, TEXT) \
	X(TITLE, "title", text, TEXT) \
	X(TWIN, "twin", text, TEXT) \
	X(UID, "uid", text, TEXT) \
	X(UUID, "uuid", text, TEXT) \
	X(VERSION, "version", text, TEXT) \
	X(WHEN, "when", text, TEXT) \
	X(WINDOW, "window", text, TEXT) \
	X(ID, "id", number, NUMBER) \
	X(ROLES, "roles", number, NUMBER) \
	X(STEP, "step", number, NUMBER) \
	X(ESTIMATE_MS, "estimate-ms", number, DURATION) \
	X(EXTRA_MS, "extra-ms", number, DURATION) \
	X(TOOK_MS, "took-ms", number, DURATION) \
	X(FROM, "from", number, TIME) \
	X(UNTIL, "until", number, TIME) \
	X(MEMBER_ID, "member-id", number, HEX) \
	X(ANSWERED, "answered", flag, FLAG) \
	X(FENCES, "fences", flag, FLAG) \
	X(MEASURES, "measures", flag, FLAG) \
	X(ONGOING, "ongoing", flag, FLAG) \
	X(REMOVES_NEW, "removes-new", flag, FLAG) \
	X(RESCUE_ONLY, "rescue-only", flag, FLAG) \
	X(FOUND_CORDONED, "found-cordoned", answer, ANSWER) \
	X(POWERED_ON, "powered-on", answer, ANSWER) \
	X(AGREED, "agreed", map, MAP) \
	X(ATTACHMENTS, "attachments", map, MAP) \
	X(BASELINE, "baseline", map, MAP) \
	X(CLAIMS, "claims", map, MAP) \
	X(CONSENTS, "consents", map, MAP) \
	X(CRITERIA, "criteria", map, MAP) \
	X(ETCD, "etcd", map, MAP) \
	X(LABELS, "labels", map, MAP) \
	X(LISTED, "listed", map, MAP) \
	X(LOSSES, "losses", map, MAP) \
	X(NODES, "nodes", map, MAP) \
	X(OUTAGES, "outages", map, MAP) \
	X(PLAN, "plan", map, MAP) \
	X(PODS, "pods", map, MAP) \
	X(SERVERS, "servers", map, MAP) \
	X(SERVICES, "services", map, MAP) \
	X(SETTINGS, "settings", map, MAP) \
	X(SURGES, "surges", map, MAP) \
	X(SYSTEM_PODS, "system-pods", map, MAP) \
	X(TAINTS, "taints", map, MAP) \
	X(TERMINATIONS, "terminations", map, MAP) \
	X(UNHEALTHY_PODS, "unhealthy-pods", map, MAP) \
	X(UNREAD, "unread", map, MAP) \
	X(UPGRADE_PLANS, "upgrade-plans", map, MAP) \
	X(VALUES, "values", map, MAP) \
	X(WAITING, "waiting", map, MAP) \
	X(WAVES, "waves", map, MAP) \
	X(WORKLOADS, "workloads", map, MAP)

enum field_id {
#define X(name, key, kind, format) FIELD_ID_##name,
	RECORD_FIELDS(X)
#undef X
	FIELD_COUNT,
};

/* Each kind is a type of its own, so a field that is used as another kind does not compile. */
struct text_field { enum field_id id; };
struct number_field { enum field_id id; };
struct flag_field { enum field_id id; };
struct answer_field { enum field_id id; };
struct map_field { enum field_id id; };

/* This defines FIELD_ACTION, FIELD_TOOK_MS and so on. */
#define X(name, key, kind, format) static const struct kind##_field FIELD_##name = { FIELD_ID_##name };
RECORD_FIELDS(X)
#undef X
// clang-format on

struct field_spelling {
	const char *key;
	enum field_format format;
};

extern const struct field_spelling field_spellings[FIELD_COUNT];
#define field_key(field) (field_spellings[(field).id].key)
/* Returns the field that has this key, or FIELD_COUNT. */
enum field_id field_find(const char *key);

/* A field's kind decides which member holds its value. A flag and an answer use `number`, as 1 or 0. */
struct field_value {
	enum field_id id;
	const char *text;
	int64_t number;
	struct pairs map;
};

struct record {
	struct pool pool;
	enum record_type type;
	int64_t at_ms;
	LIST(struct field_value) fields; /* They are written in the order in which they were first set. */
};

/* The setters copy their value. An empty text, a false flag or an empty map adds no field. */
void record_set_text(struct record *record, struct text_field field, const char *text);
void record_set_number(struct record *record, struct number_field field, int64_t number);
void record_set_flag(struct record *record, struct flag_field field, bool set);
void record_set_answer(struct record *record, struct answer_field field, bool yes);
void record_set_map(struct record *record, struct map_field field, const struct pairs *entries);
/* Adds one entry to the end of a map. A NULL value is stored as "". */
void record_add_entry(struct record *record, struct map_field field, const char *key, const char *value);

/* A field that is absent gives NULL, `otherwise`, false, ANSWER_UNKNOWN or an empty map. */
const char *record_text(const struct record *record, struct text_field field);
int64_t record_number(const struct record *record, struct number_field field, int64_t otherwise);
bool record_flag(const struct record *record, struct flag_field field);
enum answer record_answer(const struct record *record, struct answer_field field);
const struct pairs *record_map(const struct record *record, struct map_field field);
/* Returns the position of the field's text among `names`, or -1. */
int record_choice(const struct record *record, struct text_field field, const char *const *names,
                  size_t count);
#define record_has(record, field) (record_find(record, (field).id) != NULL)

/* These serve code that handles every kind alike. record_find gives NULL where record_put adds the field. */
const struct field_value *record_find(const struct record *record, enum field_id id);
struct field_value *record_put(struct record *record, enum field_id id);
