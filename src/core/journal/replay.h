/* Shared by the two halves of run_apply. */
#pragma once

#include "core/journal/run.h"

struct replay {
	struct run *run;
	struct progress *progress;
	const struct record *record;
};

/* fold.c. The first two copy into the run's pool. */
const char *replay_field(const struct replay *replay, const char *key);
struct pairs replay_group(const struct replay *replay, const char *name);
struct machine_state *replay_machine(struct run *run, const char *id);

/* fold_task.c */
void replay_start(const struct replay *replay);
void replay_consent(const struct replay *replay);
void replay_intent(const struct replay *replay);
void replay_outcome(const struct replay *replay);
void replay_end(const struct replay *replay);
void replay_finish_step(const struct replay *replay, int64_t step, int64_t began_ms);
void replay_take_effect(struct run *run, const struct action *action, const char *target_id);
void replay_drop_holds(struct run *run, const char *node, enum effect_kind kind);
/* Adds those of the record's workloads that the list lacks. False if the record has none. */
bool replay_workloads(const struct replay *replay, struct moved_list *list);
