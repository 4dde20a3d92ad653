#include "core/plan/order.h"

#include "base/str.h"
#include "base/text.h"
#include "core/actions/handover.h"
#include "core/cluster/critical.h"
#include "core/cluster/machine.h"
#include "core/facts/labels.h"
#include "core/gates/versions.h"

/* The order that is advised, as far as versions allow it. */
enum rank {
	RANK_BEGUN,
	RANK_DEAD_MEMBER,
	RANK_DEAD,
	RANK_CONTROL_PLANE,
	RANK_ETCD,
	RANK_SPECIAL,
	RANK_WORKER,
	RANK_TAKEOVER, /* This is added to one of the four before it. */
};

static const char *const rank_names[] = {
	[RANK_BEGUN] = "begun",         [RANK_DEAD_MEMBER] = "a dead etcd member",
	[RANK_DEAD] = "dead",           [RANK_CONTROL_PLANE] = "a control-plane server",
	[RANK_ETCD] = "an etcd server", [RANK_SPECIAL] = "in a special pool",
	[RANK_WORKER] = "a worker",
};

PRINTF(4, 5)
static void
add_finding(struct order_check *check, struct pool *pool, bool blocks, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*list_add(pool, &check->findings) =
		(struct order_finding){ text_clean(pool_vprintf(pool, format, args)), blocks };
	va_end(args);
}

static const char *
name_of(const struct context *context)
{
	return replacement_name(context->replacement);
}

static const struct machine *
subject_of(const struct context *context)
{
	return context->old ? context->old : context->successor;
}

/* Its taints keep it for certain workloads. */
static bool
is_special(const struct context *context)
{
	const struct node *node = subject_of(context)->node;

	for (size_t i = 0; node && i < node->taints.len; i++) {
		if (taint_is_portable(node->taints.at[i].key))
			return true;
	}
	return context->replacement->successor.taints.len;
}

static int
rank_of(const struct context *context)
{
	unsigned roles = subject_of(context)->target.roles;
	int rank = roles & ROLE_CONTROL_PLANE ? RANK_CONTROL_PLANE
	           : roles & ROLE_ETCD        ? RANK_ETCD
	           : is_special(context)      ? RANK_SPECIAL
	                                      : RANK_WORKER;

	if (progress_is_open(context->progress))
		return RANK_BEGUN;
	if (context->replacement->old.dead)
		return roles & ROLE_ETCD ? RANK_DEAD_MEMBER : RANK_DEAD;
	return rank + (context->replacement->takeover ? RANK_TAKEOVER : 0);
}

static const char *
rank_name(int rank)
{
	return rank >= RANK_TAKEOVER ? "a takeover" : rank_names[rank];
}

/*
 * Picks, each time, the first in the advised order that can come next. Returns how many it could order. Ranks
 * do not apply to a replacement that brings no new machine or version, which keeps its place.
 */
static size_t
arrange(const struct context *contexts, size_t count, size_t *order)
{
	struct versions versions = versions_observe(contexts);
	bool *done = pool_alloc(versions.pool, count);

	for (size_t at = 0; at < count; at++) {
		size_t best = versions_subject(&contexts[at]) ? count : at;

		for (size_t i = 0; versions_subject(&contexts[at]) && i < count; i++) {
			if (!done[i] && versions_subject(&contexts[i]) &&
			    (best == count || rank_of(&contexts[i]) < rank_of(&contexts[best])) &&
			    !versions_refusal(&versions, &contexts[i]))
				best = i;
		}
		if (best == count)
			return at;
		done[order[at] = best] = true;
		versions_replace(&versions, &contexts[best]);
	}
	return count;
}

static void
check_machines(struct order_check *check, const struct context *context)
{
	const struct replacement *replacement = context->replacement;
	const struct machine *old = context->old;
	struct pool *pool = context->pool;
	const char *refusal =
		context->successor && machine_awaits_join(context->successor) && context->distro->join_refusal
			? context->distro->join_refusal(context, context->successor)
			: NULL;

	if (old && !old->node && old->state->expect.node == EXPECT_YES)
		add_finding(check, pool, true,
		            old->namesake ? "the Node %s is not the one that was pinned"
		                          : "there is no Node %s",
		            old->target.name);
	if (context->successor && context->successor->namesake && machine_awaits_join(context->successor) &&
	    !(old && str_eq(context->successor->target.name, old->target.name)))
		add_finding(check, pool, true, "a Node named %s exists already", replacement->successor.name);
	if (context_misfit(context))
		add_finding(check, pool, true, "%s", context_misfit(context));
	if (refusal)
		add_finding(check, pool, true, "%s cannot join: %s", replacement->successor.name, refusal);
}

/* Without an API server nothing could be drained, joined or rolled back. */
static bool
ends_the_api(const struct versions *versions, const struct context *context)
{
	if (!handover_loses_api_server(context) || progress_is_open(context->progress))
		return false;
	EACH (node, &versions->nodes) {
		if (node->roles & ROLE_CONTROL_PLANE && !str_eq(node->name, context->old->target.name))
			return false;
	}
	return true;
}

static bool
check_versions(struct order_check *check, const struct context *contexts, size_t count)
{
	struct versions versions = versions_observe(contexts);
	bool works = true, loses_voter = false;
	int voters = 0;

	for (size_t i = 0; i < count; i++) {
		const char *refusal = versions_refusal(&versions, &contexts[i]);
		const char *warning = versions_warning(&versions, &contexts[i]);

		if (warning)
			add_finding(check, versions.pool, false, "%s: %s",
			            versions_subject(&contexts[i])->target.name, warning);
		if (refusal)
			add_finding(check, versions.pool, true, "%s cannot %s in its turn: %s",
			            versions_subject(&contexts[i])->target.name,
			            contexts[i].successor ? "join" : "be upgraded", refusal);
		if (ends_the_api(&versions, &contexts[i]))
			add_finding(check, versions.pool, true,
			            "%s runs the only API server: add another server first",
			            contexts[i].old->target.name);
		works &= !refusal;
		versions_replace(&versions, &contexts[i]);
		loses_voter |= replacement_removes(contexts[i].replacement) &&
		               contexts[i].old->target.roles & ROLE_ETCD;
	}
	EACH (node, &versions.nodes)
		voters += !!(node->roles & ROLE_ETCD);
	if (loses_voter && even_voters_warning(versions.pool, voters))
		add_finding(check, versions.pool, false, "%s", even_voters_warning(versions.pool, voters));
	return works;
}

struct order_check
order_check(const struct context *contexts, size_t count)
{
	struct order_check check = { 0 };

	if (!count)
		return check;

	struct pool *pool = contexts->pool;
	size_t *order = pool_alloc(pool, count * sizeof(*order)), first = 0;

	for (size_t i = 0; i < count; i++)
		check_machines(&check, &contexts[i]);
	EACH (entry, &contexts->window->critical) {
		bool certain = false;
		const char *mismatch = critical_mismatch(contexts, *entry, &certain);

		if (mismatch)
			add_finding(&check, pool, certain, "%s", mismatch);
	}
	if (contexts->window->ends_ms && contexts->window->ends_ms <= contexts->now_ms)
		add_finding(&check, pool, true, "the window has closed: it ended at %s",
		            units_time(contexts->window->ends_ms).text);

	bool works = check_versions(&check, contexts, count);

	if (arrange(contexts, count, order) < count) {
		if (!works)
			add_finding(&check, pool, true,
			            "no order of these replacements works with these versions");
		return check;
	}
	while (first < count && order[first] == first)
		first++;
	if (first == count)
		return check;

	const struct context *early = &contexts[first], *late = &contexts[order[first]];

	if (works)
		add_finding(&check, pool, false, "%s is %s, and is better done after %s, which is %s",
		            name_of(early), rank_name(rank_of(early)), name_of(late),
		            rank_name(rank_of(late)));
	for (size_t i = 0; i < count; i++)
		names_add(pool, &check.better, name_of(&contexts[order[i]]));
	return check;
}

struct order_check
window_check_order(const struct window *window, const struct catalog *catalog, const struct store *store,
                   struct pool *pool)
{
	size_t count = window->replacements.len;
	struct context *contexts = pool_alloc(pool, count * sizeof(*contexts));
	struct context base;
	struct run run;

	run_init(&run, window, catalog);
	context_init(&base, pool, store, window, &run, &run.outside, 0);
	for (size_t i = 0; i < count; i++)
		context_derive(&contexts[i], pool, &base, &run.replacements.at[i]);

	struct order_check check = order_check(contexts, count);

	run_fini(&run);
	return check;
}
