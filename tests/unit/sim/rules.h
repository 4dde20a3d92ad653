/* Shared by the files of the oracle. */
#pragma once

#include "tests/unit/sim/sim.h"

/* For how long after an event a read from before it still counts as fresh. */
#define ETCD_FRESH_MS SECONDS(10)
#define MACHINE_FRESH_MS SECONDS(15)
#define WATCH_FRESH_MS 4500

/* rules.c */
/* It happened after the latest confirmation, and within `fresh_ms` of now. */
bool rules_is_news(const struct sim *sim, int64_t at_ms, int64_t fresh_ms);
/* A watch may not have delivered it yet. */
bool rules_is_unseen(const struct sim *sim, int64_t at_ms);
/* For the replacement that the latest record was about. */
bool rules_is_waived(const struct sim *sim, const char *gate);
bool rules_is_declared_dead(const struct sim *sim, int m);
/* The replacement that the latest record was about, or NULL; and its machine, or NOWHERE. */
const struct replacement *rules_replacement(const struct sim *sim);
int rules_machine(const struct sim *sim, enum side side);
bool rules_has_step(const struct sim *sim, const char *action);
/* Whether `text` has "space/name", and not merely a longer name that begins so. */
bool rules_names(const char *text, const char *space, const char *name);

/* rules_workloads.c */
void rules_note_workloads(struct sim *sim, int m);
/* One that the machine ran and that lacks ready pods, or APP_COUNT. */
enum app rules_missing_workload(const struct sim *sim, int m, bool at_finish);
void rules_check_eviction(struct sim *sim, const struct fake_pod *pod);
void rules_check_switch_off(struct sim *sim, const struct change *change, int m);

/* rules_losses.c */
void rules_check_pod_loss(struct sim *sim, const char *change, const struct fake_pod *pod);
void rules_check_data_loss(struct sim *sim, const char *change, int m);
void rules_check_first_change(struct sim *sim);

/* rules_verdicts.c */
void rules_check_finish(struct sim *sim, const struct record *close);
void rules_check_plan(struct sim *sim, const struct record *rollback);
