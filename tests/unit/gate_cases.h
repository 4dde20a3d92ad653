/* Case tables for gates. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"
#include "tests/unit/fixture.h"

/* What the rows that follow are about. `id` is a target's, "old", "new", or NULL for the cluster. */
struct table {
	const struct gate *gate;
	const char *id;
	struct fixture *(*given)(void);
};

/* One row: on a fresh fixture `f`, after the changes, the verdict and a part of its reason. */
#define ROW(verdict, reason, ...)                                                                            \
	do {                                                                                                 \
		struct fixture *f = table.given();                                                           \
                                                                                                             \
		__VA_ARGS__;                                                                                 \
		expect_verdict(f, table.gate, table.id, verdict, reason, __LINE__);                          \
		fixture_free(f);                                                                             \
	} while (0)

static inline void
expect_verdict(struct fixture *f, const struct gate *gate, const char *id, enum verdict verdict,
               const char *reason, int line)
{
	static const char *const names[] = { "UNKNOWN", "MET",    "DOUBTFUL", "SETTLING",
		                             "UNMET",   "BROKEN", "SKIPPED" };
	enum verdict got = fixture_evaluate(f, gate,
	                                    str_eq(id, "old")   ? f->old
	                                    : str_eq(id, "new") ? f->successor
	                                                        : id);

	const char *text = reason_text(&f->why, &f->pool);

	if (got != verdict || !*text || !strstr(text, reason))
		fail_msg("line %d: %s gave %s \"%s\", not %s \"%s\"", line, gate->name, names[got], text,
		         names[verdict], reason);
}

static inline struct fixture *
worker(void)
{
	return fixture_begin(fixture_replace(fixture_new(), "worker-1", "worker-4"));
}

static inline struct fixture *
server(void)
{
	return fixture_begin(fixture_replace(fixture_new(), "server-1", "server-4"));
}

static inline struct fixture *
booted_worker(void)
{
	return fixture_power_on(worker());
}

static inline struct fixture *
booted_server(void)
{
	return fixture_power_on(server());
}

static inline struct fixture *
joined_worker(void)
{
	return fixture_join(worker());
}

static inline struct fixture *
joined_server(void)
{
	return fixture_join(server());
}

/* The old machine is off and the new one on, with nothing removed yet. */
static inline struct fixture *
swapped_worker(void)
{
	return fixture_power_on(fixture_power_off(fixture_replace(fixture_new(), "worker-1", "worker-1")));
}

static inline struct fixture *
swapped_server(void)
{
	return fixture_power_on(fixture_power_off(fixture_replace(fixture_new(), "server-1", "server-1")));
}
