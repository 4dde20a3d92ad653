/* A fixture whose nodes have sizes, and whose window has several replacements with steps. */
#pragma once

#include "base/str.h"
#include "core/actions/action.h"
#include "core/actions/actions.h"
#include "core/core.h"
#include "core/forecast/forecast.h"
#include "core/plan.h"
#include "tests/unit/fixture.h"

#define HOSTNAME "kubernetes.io/hostname"
#define ZONE "topology.kubernetes.io/zone"

enum runbook_kind {
	DRAIN,
	REPLACE, /* the new machine joins first */
	TAKE_OVER,
};

static inline void
set_amount(struct fixture *f, struct amounts *amounts, const char *name, int64_t milli)
{
	EACH (amount, amounts) {
		if (str_eq(amount->name, name)) {
			amount->milli = milli;
			return;
		}
	}
	*list_add(&f->pool, amounts) = (struct amount){ name, milli };
}

/* Four CPUs, 16 GiB and 110 pods. */
static inline struct node *
size_node(struct fixture *f, struct node *node)
{
	set_amount(f, &node->allocatable, "cpu", 4000);
	set_amount(f, &node->allocatable, "memory", (INT64_C(16) << 30) * 1000);
	set_amount(f, &node->allocatable, "pods", 110000);
	return node;
}

static inline void
add_taint(struct fixture *f, const char *node, const char *key)
{
	*list_add(&f->pool, &NODE(f, node)->taints) = (struct taint){ key, NULL, "NoSchedule" };
}

/* The servers are tainted, and worker-1 to -3 are in the zones a, a and b. */
static inline struct fixture *
sized_fixture(void)
{
	struct fixture *f = fixture_new();

	for (int i = 1; i <= 3; i++) {
		const char *server = pool_printf(&f->pool, "server-%d", i);
		struct node *worker = NODE(f, pool_printf(&f->pool, "worker-%d", i));

		size_node(f, NODE(f, server));
		add_taint(f, server, "CriticalAddonsOnly");
		fixture_set(f, &size_node(f, worker)->meta.labels, ZONE, i < 3 ? "a" : "b");
	}
	return f;
}

static inline struct selector
selector_of(struct fixture *f, const char *key, const char *value)
{
	struct selector selector = { .given = true };
	struct requirement *requirement = list_add(&f->pool, &selector);

	*requirement = (struct requirement){ key, MATCH_IN };
	fixture_add_name(f, &requirement->values, value);
	return selector;
}

static inline struct budget *
add_budget(struct fixture *f, const char *key, const char *app)
{
	struct budget *budget = fact_new(struct budget);

	budget->fact.key = key;
	budget->meta.space = pool_strn(&f->pool, key, strcspn(key, "/"));
	budget->meta.name = strchr(key, '/') + 1;
	budget->pods = app ? selector_of(f, "app", app) : (struct selector){ .given = true };
	budget->current = true;
	store_put_take(&f->store, fixture_feed(f, SOURCE_BUDGETS, NULL), budget);
	return budget;
}

static inline struct replacement *
add_replacement(struct fixture *f, enum runbook_kind kind, const char *old, const char *successor)
{
	static const struct step join = { "join", SIDE_NEW, &action_join },
				 others = { "cordon-others", SIDE_NONE, &action_cordon_others },
				 drain = { "drain", SIDE_OLD, &action_drain, .if_dead = ANSWER_NO },
				 leave = { "remove-member", SIDE_OLD, &action_remove_member },
				 retire = { "delete-node", SIDE_OLD, &action_delete_node };
	static const struct step *const steps_of[][6] = {
		[DRAIN] = { &others, &drain },
		[REPLACE] = { &join, &others, &drain, &leave, &retire },
		[TAKE_OVER] = { &drain, &leave, &retire, &join },
	};
	struct replacement *replacement = list_add(&f->pool, &f->window.replacements);

	*replacement = (struct replacement){ .runbook = "test",
		                             .distro = kind == DRAIN ? &distro_generic : &distro_rke2,
		                             .takeover = kind == TAKE_OVER,
		                             .old.name = old,
		                             .successor.name = successor };
	for (const struct step *const *step = steps_of[kind]; *step; step++)
		*list_add(&f->pool, &replacement->steps) = **step;
	run_fini(&f->run);
	run_init(&f->run, &f->window, &builtin_catalog);
	f->progress = &f->run.replacements.at[0];
	return replacement;
}

static inline struct core *
open_core(struct fixture *f)
{
	struct core *core = core_new(&f->window, &f->store, &(struct core_options){ .read_only = "a test" });

	core_tick(core, FIXTURE_NOW_MS);
	return core;
}
