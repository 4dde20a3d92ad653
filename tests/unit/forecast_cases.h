/* A row says what a drain will do to one pod. */
#pragma once

#include "tests/unit/forecast_fixture.h"
#include "tests/unit/gate_cases.h"

/* Each row starts from the fixture that this function makes. */
static struct fixture *(*given)(void);

/*
 * In a row, `p` is the only pod of shop/app, on worker-1. After the changes, the first drain that lists the
 * pod must give it this outcome, and these words as a part of "reason; fix: fix".
 */
#define FORECAST_OF(key, outcome, words, ...)                                                                \
	do {                                                                                                 \
		struct fixture *f = given();                                                                 \
		struct pod *p = POD(f, "shop/app-0");                                                        \
                                                                                                             \
		(void)p;                                                                                     \
		__VA_ARGS__;                                                                                 \
		expect_outcome(f, key, outcome, words, __LINE__);                                            \
		fixture_free(f);                                                                             \
	} while (0)
#define FORECAST(...) FORECAST_OF("shop/app-0", __VA_ARGS__)

static inline void
expect_outcome(struct fixture *f, const char *key, enum pod_outcome outcome, const char *words, int line)
{
	struct core *core = open_core(f);
	struct window_plan plan = core_plan(core);
	const char *got = NULL;

	EACH (item, &plan.items) {
		EACH (entry, &item->forecast.pods) {
			if (!got && str_eq(entry->pod->fact.key, key))
				got = pool_printf(&f->pool, "%s: %s; fix: %s; again: %s; wave %d%s",
				                  pod_outcome_names[entry->outcome], entry->reason,
				                  str_or(entry->fix, "-"), str_or(entry->again, "-"),
				                  entry->wave, entry->leads ? " leads" : ".");
		}
	}
	core_free(core);
	if (!got || !str_starts(got, pod_outcome_names[outcome]) || !strstr(got, words))
		fail_msg("line %d: \"%s\", not %s \"%s\"", line, str_or(got, "unlisted"),
		         pod_outcome_names[outcome], words);
}
