/* Takes a new machine out again, by the steps of its distribution. */
#include "base/str.h"
#include "core/actions/occupancy.h"
#include "core/actions/undo.h"
#include "core/cluster/surge.h"
#include "core/cluster/workloads.h"

enum {
	MOST_NAMED = 3,
};

bool
new_machine_has_joined(const struct context *context)
{
	const struct machine *successor = context->successor;
	const struct expectation *expect = &successor->state->expect;

	return successor->node || expect->service != EXPECT_NO || expect->node != EXPECT_NO ||
	       expect->member != EXPECT_NO;
}

/* A Node that has not been read yet is not out of reach. */
bool
new_machine_is_drainable(const struct context *context)
{
	const struct machine *successor = context->successor;
	bool unread = !feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms) &&
	              successor->state->expect.node != EXPECT_NO;

	return (successor->node || unread) && !machine_unreachable(context, successor);
}

static bool
has_stuck_pod(const struct context *context, const struct machine *machine)
{
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (pod_is_stuck(context, pod))
			return true;
	}
	return false;
}

bool
new_machine_is_out(const struct context *context)
{
	return !new_machine_has_joined(context) && context->successor->state->expect.power == EXPECT_NO;
}

/* Returns the set of enum machine_condition that holds for the new machine. */
static unsigned
new_machine_conditions(const struct context *context)
{
	const struct machine *machine = context->successor;
	const struct distro *distro = machine_distro(context, machine);
	const struct expectation *expect = &machine->state->expect;
	const struct member_status *status = etcd_member_of(&context->etcd, machine);
	bool joined = new_machine_has_joined(context), drainable = new_machine_is_drainable(context);
	bool is_member = machine->target.roles & ROLE_ETCD && (expect->member != EXPECT_NO || status);
	const struct {
		enum machine_condition condition;
		bool holds;
	} rows[] = {
		{ IS_ON,
		  expect->power != EXPECT_NO || (joined && machine_power(context, machine) == ANSWER_YES) },
		{ IS_JOINED, joined },
		{ IS_ENABLED, expect->service != EXPECT_NO || drainable },
		{ IS_DRAINABLE, drainable },
		{ IS_FENCED, joined && !drainable },
		{ HAS_STUCK_POD, has_stuck_pod(context, machine) },
		{ IS_MEMBER, is_member },
		{ IS_VOTER, is_member && member_is_healthy_voter(status) },
		{ IS_WIPEABLE, distro->wipe && distro->can_wipe(context, machine) },
	};
	unsigned conditions = 0;

	for (size_t i = 0; i < COUNT(rows); i++)
		conditions |= rows[i].holds ? rows[i].condition : 0;
	return conditions;
}

/* A workload of one pod is down while it moves, unless it has a surge. One that is down now may yet start on
 * the new node. */
static void
name_outages(struct undo_plan *plan)
{
	const struct context *context = plan->context;
	const struct node *node = context->successor->node;
	struct moved_list workloads = workloads_on_node(context, node);
	struct names keys = { 0 };

	EACH (moved, &context->progress->moved)
		moved_add(context->pool, &workloads, *moved);
	EACH (moved, &workloads) {
		struct replicas replicas = replicas_find(context, moved->workload, NULL);
		bool spared = false;

		EACH (pod, &replicas.pods)
			spared |= pod_is_live(*pod) && (*pod)->fact.node &&
			          (!str_eq((*pod)->fact.node, context->successor->target.name) ||
			           (pod_serves(context, *pod) && !surge_obstacle(context, *pod).text));
		if (spared || !replicas_is_single(context, &replicas))
			continue;
		pairs_add(context->pool, &plan->outages, replicas.name, replicas.key);
		names_add(context->pool, &keys, replicas.key);
	}
	if (keys.len)
		undo_note(plan, "draining %s means an outage of %s", context->successor->target.name,
		          names_phrase(context->pool, &keys, MOST_NAMED));
}

static void
note_leftovers(struct undo_plan *plan, unsigned conditions)
{
	const struct context *context = plan->context;
	const struct machine *machine = context->successor;
	const struct action *wipe = machine_distro(context, machine)->wipe;

	if (wipe && !(conditions & IS_WIPEABLE) && machine->state->expect.service != EXPECT_NO)
		undo_note(plan, "%s cannot be %s: wipe its disk before it boots again", machine->target.name,
		          wipe->name);
	if (context->variant && conditions & IS_JOINED && !machine->node)
		undo_note(plan, "%s has no Node, so delete any Machine of it in %s by hand",
		          machine->target.name, context->variant->title);
}

static void
remove_new_machine(struct undo_plan *plan)
{
	if (!plan->removes_new)
		return;

	const struct context *context = plan->context;
	unsigned conditions = new_machine_conditions(context);

	if (conditions & IS_DRAINABLE && plan->shown)
		name_outages(plan);
	note_leftovers(plan, conditions);
	for (const struct removal_step *step = context->distro->removal; step->action; step++) {
		if ((conditions & step->when) == step->when && !(conditions & step->unless))
			undo_add(plan, step->action, context->successor)->fences =
				step->may_fence && conditions & IS_FENCED;
	}
}

const struct undo undo_new_machine = { .in[UNDO_NEW_MACHINE] = remove_new_machine };
