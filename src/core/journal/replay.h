/* replay.c and replay_action.c are the two halves of run_apply. They share what is declared here. */
#pragma once

#include "core/journal/run.h"

struct replay {
	struct run *run;
	struct progress *progress; /* The record belongs to this replacement. */
	const struct record *record;
};

/* These copy a field of the record into the run's pool. replay_target copies the record's machine. */
const char *replay_text(const struct replay *replay, struct text_field field);
struct target_id replay_target(const struct replay *replay);
struct pairs replay_map(const struct replay *replay, struct map_field field);
/* A node that the window does not name gets a state that nothing reads. */
struct machine_state *replay_machine(struct run *run, struct target_id id);

/* Each of these applies the record of its name. */
void replay_start(const struct replay *replay);
void replay_consent(const struct replay *replay);
void replay_intent(const struct replay *replay);
void replay_outcome(const struct replay *replay);
void replay_end(const struct replay *replay);

void replay_finish_step(const struct replay *replay, int64_t step, int64_t began_ms);
/* Expects of the machine whatever the action leaves behind. */
void replay_take_effect(struct run *run, const struct action *action, struct target_id target_id);
void replay_drop_holds(struct run *run, const char *node, enum effect_kind kind);
