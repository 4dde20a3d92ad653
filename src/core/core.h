/*
 * The core takes facts, requests, outcomes and the time, and gives back records, effects, subscriptions and
 * views. It does no I/O.
 */
#pragma once

#include "core/facts/store.h"
#include "core/journal/record.h"
#include "core/request.h"
#include "core/spec/effect.h"
#include "core/spec/subscription.h"
#include "core/spec/window.h"

struct core;

struct core_options {
	const char *cluster;       /* It is the cluster's name, for display. */
	const char *operator_name; /* It has the form "user@host". */
	const char *holder;        /* It is a fresh Lease identity, used unless the journal has one. */
	const char *read_only;     /* It says why nothing may be changed or recorded, or is NULL. */
	/*
	 * It has the form "COPY.RANDOM". Processes on one copy of a journal share the first part, and never
	 * write at once.
	 */
	const char *process;
	const char *version; /* It is pitwall's own. */
};

/*
 * An outbox holds the core's new records and effects. The effects may be sent only once the records are on
 * disk.
 */
struct outbox {
	struct pool pool;
	VEC(struct record) records;
	LIST(struct effect) effects;
};

void outbox_fini(struct outbox *outbox);

/* The window and the store must outlive the core. */
struct core *core_new(const struct window *window, const struct store *store,
                      const struct core_options *options);
void core_free(struct core *core);
/*
 * Replay each record of the journal, then call core_start, which fails if the records do not fit the window.
 */
void core_replay(struct core *core, const struct record *record);
int core_start(struct core *core, int64_t now_ms, struct err *err);
/* After this call the core starts nothing more. Outcomes may still arrive, until core_finish. */
void core_leave(struct core *core, const char *why, int64_t now_ms);
void core_finish(struct core *core, int64_t now_ms);

/* Call this after the store has changed, and at least once a second. */
void core_tick(struct core *core, int64_t now_ms);
int core_request(struct core *core, const struct request *request, int64_t now_ms, struct err *err);
void core_outcome(struct core *core, uint64_t effect_id, enum outcome outcome, const char *text,
                  int64_t now_ms);
void core_notice(struct core *core, const char *text, int64_t now_ms);
/* `why` says why records cannot be written, or is NULL once they can again. Meanwhile nothing starts. */
void core_set_journal_error(struct core *core, const char *why);

/* `text` names a command that an earlier process left running, or is NULL. Meanwhile only a rescue starts. */
void core_set_orphan(struct core *core, const char *text, bool switches_power, int64_t deadline_ms);
/* Says why an effect that has waited for the disk must not be sent after all, or returns NULL. */
const char *core_withholds(struct core *core, uint64_t effect_id, const char *journal_error, int64_t now_ms);

/* Moves the new records and effects into `outbox`, which the caller then owns. */
void core_take_outbox(struct core *core, struct outbox *outbox);
/* Fills an empty `subscriptions`, whose pool the caller frees. */
void core_subscriptions(struct core *core, struct subscriptions *subscriptions);

/* A presence is what a driver lets other processes know. `by` is empty when there is no driver. */
struct presence {
	char by[NAME_SIZE], doing[LINE_SIZE], confirming[LINE_SIZE];
	char line[LINE_SIZE]; /* It is meant for a status bar. */
};

/* The core must have a window. */
void core_presence(struct core *core, struct presence *presence);
/* Makes a read-only core a co-pilot, which is given the driver's records through core_replay. */
void core_follow(struct core *core, const struct presence *driver);
/* Makes a co-pilot the driver. Call this once the process holds the journal, and has replayed all of it. */
int core_take_over(struct core *core, int64_t now_ms, struct err *err);
/* Tells the core that the window's file is no longer what was loaded. */
void core_window_edited(struct core *core);
/*
 * Proposes to go on with the edited window, which must last until the next such call. A core keeps its
 * window, so once core_is_reloaded says yes, the caller ends this core and starts another.
 */
int core_propose_reload(struct core *core, const struct window *edited, int64_t now_ms, struct err *err);
bool core_is_reloaded(const struct core *core);

/* From now on the core also reads what core_check_window needs: every machine and every secret. */
void core_cover_window(struct core *core);
/* From now on the core also reads what core_plan needs: a dry run for the pods of every drain. */
void core_cover_drains(struct core *core);
/* Tells whether the core is still finding out if the point of no return was crossed. */
bool core_removal_in_flight(struct core *core);
/* Tells whether an earlier process's command or Lease is still to be waited out. */
bool core_awaits_predecessor(struct core *core);
/* Tells whether the open replacement is held back by something that will clear, or else fire a stop. */
bool core_is_paused(struct core *core);
/* The next two functions return NULL if all is well. Their texts last until the next call into the core. */
/*
 * Says why the journal's "finished" is not true of this window: it is about other work, or no longer holds.
 */
const char *core_name_reused(struct core *core);
/* Says that the window of this name is driven from another journal, or from another copy of this journal. */
const char *core_driven_elsewhere(struct core *core, const char *window);
/* Names a pod that this process has yet to put back in its ReplicaSet. */
const char *core_surges_left(struct core *core);
/* Tells whether the Lease has been read. Until then, core_driven_elsewhere can say nothing. */
bool core_knows_lease(struct core *core);
/* Tells whether the Lease or a silence is held and about to be released. */
bool core_releasing(struct core *core);
