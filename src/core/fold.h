/* Shared by the two halves of run_apply. */
#pragma once

#include "core/run.h"

struct fold {
	struct run *run;
	struct progress *progress;
	const struct record *record;
};

/* fold.c. The first two copy into the run's pool. */
const char *fold_field(const struct fold *fold, const char *key);
struct pairs fold_group(const struct fold *fold, const char *name);
struct machine_state *fold_machine(struct run *run, const char *id);

/* fold_task.c */
void fold_start(const struct fold *fold);
void fold_consent(const struct fold *fold);
void fold_intent(const struct fold *fold);
void fold_outcome(const struct fold *fold);
void fold_end(const struct fold *fold);
void fold_finish_step(const struct fold *fold, int64_t step, int64_t began_ms);
void fold_take_effect(struct run *run, const struct action *action, const char *machine);
void fold_drop_holds(struct run *run, const char *node, enum effect_kind kind);
/* Adds those of the record's workloads that the list lacks. False if the record has none. */
bool fold_workloads(const struct fold *fold, struct moved_list *list);
