/* Assertions on the `sim` in scope. One that fails first prints all that happened. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/sim/sim.h"

#define expect(condition) expect_text(sim, (condition) ? "" : "not " #condition, "", true, __LINE__)
/* Of a call that gives NULL or a reason. */
#define expect_ok(call) expect_text(sim, call, "", true, __LINE__)
#define expect_in(text, part) expect_text(sim, text, part, false, __LINE__)
#define expect_trace(trace) expect_text(sim, sim_trace(sim), trace, true, __LINE__)
#define expect_machine(label, state)                                                                         \
	expect_text(sim, cluster_describe(sim->cluster, machine(label)).text, state, true, __LINE__)
#define expect_standing(name)                                                                                \
	expect_text(sim, standing_names[sim_view(sim)->banner.standing], name, true, __LINE__)
#define machine(label) cluster_find(sim->cluster, label)

/* Also fails if a safety rule has been broken. */
void expect_text(struct sim *sim, const char *found, const char *wanted, bool whole, int line);

/* The scenario, played until `action` is next, with an empty trace. */
struct sim *sim_at(const char *scenario, const char *action);
/* Starts the next step, and returns once its change has been sent and has not arrived. */
void send_next(struct sim *sim);
/* The next step is a removal. It never arrives, pitwall is killed, and the rollback must then still work. */
void expect_way_back_after_lost_removal(struct sim *sim);

/* How the first replacement must leave the cluster. Each gives NULL, or what differs. */
const char *mismatch_when_finished(struct sim *sim);
const char *mismatch_when_rolled_back(struct sim *sim);
/* The old machine has left for good, so that there is no way back. */
bool is_past_return(const struct sim *sim);
