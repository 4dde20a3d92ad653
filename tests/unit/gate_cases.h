/* Case tables for gates. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"
#include "tests/unit/stage.h"

/* What the rows that follow are about. `id` is a target's, "old", "new", or NULL for the cluster. */
struct table {
	const struct gate *gate;
	const char *id;
	struct stage *(*given)(void);
};

/* One row: on a fresh stage `s`, after the changes, the verdict and a part of its reason. */
#define ROW(verdict, reason, ...)                                                                            \
	do {                                                                                                 \
		struct stage *s = table.given();                                                             \
                                                                                                             \
		__VA_ARGS__;                                                                                 \
		expect_verdict(s, table.gate, table.id, verdict, reason, __LINE__);                          \
		stage_free(s);                                                                               \
	} while (0)

static inline void
expect_verdict(struct stage *s, const struct gate *gate, const char *id, enum verdict verdict,
               const char *reason, int line)
{
	static const char *const names[] = { "UNKNOWN", "MET",    "DOUBTFUL", "SETTLING",
		                             "UNMET",   "BROKEN", "SKIPPED" };
	enum verdict got = stage_evaluate(s, gate,
	                                  str_eq(id, "old")   ? s->old
	                                  : str_eq(id, "new") ? s->successor
	                                                      : id);

	if (got != verdict || !*s->why.text || !strstr(s->why.text, reason))
		fail_msg("line %d: %s gave %s \"%s\", not %s \"%s\"", line, gate->name, names[got],
		         s->why.text, names[verdict], reason);
}

static inline struct stage *
worker(void)
{
	return stage_begin(stage_replace(stage_new(), "worker-1", "worker-4"));
}

static inline struct stage *
server(void)
{
	return stage_begin(stage_replace(stage_new(), "server-1", "server-4"));
}

static inline struct stage *
booted_worker(void)
{
	return stage_power_on(worker());
}

static inline struct stage *
booted_server(void)
{
	return stage_power_on(server());
}

static inline struct stage *
joined_worker(void)
{
	return stage_join(worker());
}

static inline struct stage *
joined_server(void)
{
	return stage_join(server());
}

/* The old machine is off and the new one on, with nothing removed yet. */
static inline struct stage *
swapped_worker(void)
{
	return stage_power_on(stage_power_off(stage_replace(stage_new(), "worker-1", "worker-1")));
}

static inline struct stage *
swapped_server(void)
{
	return stage_power_on(stage_power_off(stage_replace(stage_new(), "server-1", "server-1")));
}
