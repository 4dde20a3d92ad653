/*
 * The real core, driven through core.h as the engine drives it, against a fake cluster. Every change is
 * checked against the safety rules as it is sent.
 */
#pragma once

#include "core/control/state.h"
#include "core/core.h"
#include "core/view.h"
#include "tests/unit/sim/cluster.h"

/* The most that each thing may take; how long it does take is random. Zeroed, all is immediate. */
struct network {
	int read_ms, watch_ms, effect_ms;
	int failure_percent; /* These effects are refused, are dropped, or lose their reply. */
	int power_ms;        /* Each read of a machine's power takes just this long, if it is set. */
};

struct sent_change {
	struct change change;
	uint64_t id; /* 0: its sender has died */
	int64_t lands_ms;
	bool arrives;
	enum outcome reply; /* pending: the true one */
};

struct sent_changes {
	struct sent_change at[48];
	size_t len;
};

struct changes {
	struct change at[48];
	size_t len;
};

struct reader {
	struct feed *feed;
	bool wanted, busy;
	int64_t began_ms, ends_ms;
	uint64_t version;
	struct source_answer answer;
};

/* What the journal has said so far, kept apart from the core's own replay of it. */
struct oracle_state {
	struct pool pool;
	struct names cordoned;   /* the UIDs of the Nodes that it was tried on */
	struct pairs waived;     /* a replacement and a gate */
	const char *replacement; /* that the latest record was about, or NULL */
	bool switching_off;      /* the latest action has begun to take its machine out */
	int joined;              /* 1 + the new machine that should be serving, or 0 */
	size_t applied;          /* how many changes had been applied when the latest action began */
	size_t start;            /* the record of the latest action */
	int64_t confirmed_ms;    /* when that began, or was last confirmed */
	int calls_left;          /* of the rollback that is under way */
	bool latched, by_name;
	bool rescuing;      /* that rollback began while no read had shown a quorum */
	unsigned no_return; /* the machines, by bit, for which it was agreed to */
};

struct sim {
	const struct window *window;
	struct fake_cluster *cluster, own_cluster;
	struct sim *peer; /* a second operator in the same cluster, served at every tick */
	struct core_options options;
	struct network network;
	uint64_t random;
	unsigned withheld; /* the consents that the operator does not give */

	struct core *core;
	struct store store;
	VEC(struct reader) readers;
	struct changes unsent; /* those of one batch, whose intents are on disk */
	struct sent_changes in_flight;

	VEC(struct record) journal;
	size_t borrowed, written; /* records that belong to a checkpoint's sim; those that are on disk */
	bool disk_full;
	struct checkpoints *checkpoints;

	struct oracle_state oracle;
	char violation[LINE_SIZE]; /* the first safety rule that was broken */
	struct err err;            /* why the latest request was refused */
	size_t checked, traced;
	bool quiet;
	struct buf transcript, trace;
};

/* All that outlasts a kill. Its sim must outlive it. */
struct checkpoint {
	const struct sim *of;
	struct fake_cluster cluster;
	struct sent_changes in_flight;
	size_t records;
};

struct checkpoints {
	struct checkpoint *at;
	size_t len, cap;
};

/* scenarios.c */
struct scenario {
	const char *name;
	const char *servers; /* as for cluster_init */
	const char *yaml;    /* the window, but for its name, timeouts and RKE2 settings */
	unsigned apps;       /* by bit, those that the first old machine runs besides the usual ones */
	unsigned faults;     /* of that machine */
};

extern const struct scenario scenarios[];
extern const size_t scenario_count;

const struct scenario *scenario_find(const char *name);
/* The first scenario of each runbook always is, and so are surges; the rest only with EVERY_SCENARIO set. */
bool scenario_is_played_in_full(const struct scenario *scenario);
/* The action that crosses it, or NULL. */
const char *scenario_point_of_no_return(const struct scenario *scenario);
/* Through the real loader. It is kept until the program ends. */
const struct window *scenario_window(const struct scenario *scenario);
void scenario_build_cluster(const struct scenario *scenario, struct fake_cluster *cluster);

/* sim.c */
struct sim *sim_new(const char *scenario);
/* Another operator, with a window and a journal of their own. */
struct sim *sim_new_peer(struct sim *first, const char *scenario);
void sim_free(struct sim *sim);
struct sim *sim_restore(const struct checkpoint *checkpoint, bool quiet);
/* A kill and a new start; or with `politely`, a quit. */
void sim_restart(struct sim *sim, bool politely);
void sim_tick(struct sim *sim, int64_t ms);
void sim_wait(struct sim *sim, int seconds);
int sim_request(struct sim *sim, const struct request *request);
const char *sim_refusal(const struct sim *sim) __attribute__((returns_nonnull));
void sim_fill_disk(struct sim *sim, bool full);
/* From 0 to `bound` - 1. */
int sim_random(struct sim *sim, int bound);
void sim_log(struct sim *sim, const char *format, ...) PRINTF(2, 3);
/* The changes applied since the last call: "cordon worker-1, evict web-1". */
const char *sim_trace(struct sim *sim);
/* Adds a checkpoint to `checkpoints` wherever a kill would leave something different behind. */
void sim_collect(struct sim *sim, struct checkpoints *checkpoints);

/* readers.c */
void readers_serve(struct sim *sim);
void readers_fini(struct sim *sim);

/* rules*.c */
void rules_note(struct sim *sim, size_t index);
/* For a dialog that the operator confirms. */
void rules_note_dialog(struct sim *sim, const struct view_proposal *proposal, unsigned consents);
/* For the banner on which the operator presses B. */
void rules_note_banner(struct sim *sim, const struct view_banner *banner);
/* For a record as it is written, and not on a replay. */
void rules_check_record(struct sim *sim, const struct record *record);
/* A finish is judged when the core gives it, although a full disk may hold its record back. */
void rules_check_verdict(struct sim *sim, const struct record *record);
void rules_check(struct sim *sim, const struct change *change);
void rules_broken(struct sim *sim, const char *format, ...) PRINTF(2, 3);
/* A change that was applied twice on the way there or twice on the way back, or NULL. */
const char *rules_repeated(const struct fake_cluster *cluster);

/* operator.c. Those that return text give NULL on success, and otherwise the reason. */
/* Valid until the next call, on any sim. */
const struct view *sim_view(struct sim *sim);
/* The proposal's lines as one text, which is valid until the next call. */
const char *sim_dialog(struct sim *sim);
/* `node` is a machine's label, or NULL. */
const char *sim_propose(struct sim *sim, enum request_kind kind, const char *verb, const char *node,
                        const char *text);
/* Types what the proposal asks for, and agrees to all that is not withheld. */
const char *sim_confirm(struct sim *sim);
/* Answers questions until nothing is running. */
const char *sim_settle(struct sim *sim);
/* Proposes, confirms and settles. */
const char *sim_do(struct sim *sim, const char *verb, const char *node, const char *text);
const char *sim_resume(struct sim *sim);
/* Confirms the next action as soon as it may start, and returns while it runs. */
const char *sim_start_step(struct sim *sim);
/* Steps on until `action` is next, or with NULL until the replacement is finished. */
const char *sim_run_to(struct sim *sim, const char *action);
/* Presses B, confirms the plan if that is asked for, and returns while it runs. */
const char *sim_press_back(struct sim *sim);
/* Presses B, and sees the plan through. */
const char *sim_roll_back(struct sim *sim);
