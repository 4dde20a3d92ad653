/* A stage whose nodes have sizes, and whose window has several replacements with steps. */
#pragma once

#include "base/str.h"
#include "core/actions/action.h"
#include "core/actions/actions.h"
#include "core/core.h"
#include "core/forecast/forecast.h"
#include "core/plan.h"
#include "tests/unit/stage.h"

#define HOSTNAME "kubernetes.io/hostname"
#define ZONE "topology.kubernetes.io/zone"

enum recipe {
	DRAIN,
	REPLACE, /* the new machine joins first */
	TAKE_OVER,
};

static inline void
set_amount(struct stage *s, struct amounts *amounts, const char *name, int64_t milli)
{
	EACH (amount, amounts) {
		if (str_eq(amount->name, name)) {
			amount->milli = milli;
			return;
		}
	}
	*list_add(&s->pool, amounts) = (struct amount){ name, milli };
}

/* Four CPUs, 16 GiB and 110 pods. */
static inline struct node *
size_node(struct stage *s, struct node *node)
{
	set_amount(s, &node->allocatable, "cpu", 4000);
	set_amount(s, &node->allocatable, "memory", (INT64_C(16) << 30) * 1000);
	set_amount(s, &node->allocatable, "pods", 110000);
	return node;
}

static inline void
add_taint(struct stage *s, const char *node, const char *key)
{
	*list_add(&s->pool, &NODE(s, node)->taints) = (struct taint){ key, NULL, "NoSchedule" };
}

/* The servers are tainted, and worker-1 to -3 are in the zones a, a and b. */
static inline struct stage *
sized_stage(void)
{
	struct stage *s = stage_new();

	for (int i = 1; i <= 3; i++) {
		const char *server = pool_printf(&s->pool, "server-%d", i);
		struct node *worker = NODE(s, pool_printf(&s->pool, "worker-%d", i));

		size_node(s, NODE(s, server));
		add_taint(s, server, "CriticalAddonsOnly");
		stage_set(s, &size_node(s, worker)->meta.labels, ZONE, i < 3 ? "a" : "b");
	}
	return s;
}

static inline struct selector
selector_of(struct stage *s, const char *key, const char *value)
{
	struct selector selector = { .given = true };
	struct requirement *requirement = list_add(&s->pool, &selector);

	*requirement = (struct requirement){ key, MATCH_IN };
	stage_add_name(s, &requirement->values, value);
	return selector;
}

static inline struct budget *
add_budget(struct stage *s, const char *key, const char *app)
{
	struct budget *budget = fact_new(struct budget);

	budget->fact.key = key;
	budget->meta.space = pool_strn(&s->pool, key, strcspn(key, "/"));
	budget->meta.name = strchr(key, '/') + 1;
	budget->pods = app ? selector_of(s, "app", app) : (struct selector){ .given = true };
	budget->current = true;
	store_put_take(&s->store, stage_feed(s, SOURCE_BUDGETS, NULL), budget);
	return budget;
}

static inline struct replacement *
add_replacement(struct stage *s, enum recipe recipe, const char *old, const char *successor)
{
	static const struct step join = { "join", SIDE_NEW, &action_join },
				 others = { "cordon-others", SIDE_NONE, &action_cordon_others },
				 drain = { "drain", SIDE_OLD, &action_drain, .if_dead = ANSWER_NO },
				 leave = { "remove-member", SIDE_OLD, &action_remove_member },
				 retire = { "delete-node", SIDE_OLD, &action_delete_node };
	static const struct step *const recipes[][6] = {
		[DRAIN] = { &others, &drain },
		[REPLACE] = { &join, &others, &drain, &leave, &retire },
		[TAKE_OVER] = { &drain, &leave, &retire, &join },
	};
	struct replacement *replacement = list_add(&s->pool, &s->window.replacements);

	*replacement = (struct replacement){ .runbook = "test",
		                             .distro = recipe == DRAIN ? &distro_generic : &distro_rke2,
		                             .takeover = recipe == TAKE_OVER,
		                             .old.name = old,
		                             .successor.name = successor };
	for (const struct step *const *step = recipes[recipe]; *step; step++)
		*list_add(&s->pool, &replacement->steps) = **step;
	run_fini(&s->run);
	run_init(&s->run, &s->window, &builtin_catalog);
	s->progress = &s->run.replacements.at[0];
	return replacement;
}

static inline struct core *
open_core(struct stage *s)
{
	struct core *core = core_new(&s->window, &s->store, &(struct core_options){ .read_only = "a test" });

	core_tick(core, STAGE_NOW_MS);
	return core;
}
