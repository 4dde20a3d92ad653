/* The sources that the gates and actions need at this point of the window. */
#include "core/actions/actions.h"
#include "core/actions/command.h"
#include "core/catalog.h"
#include "core/cluster/critical.h"
#include "core/cluster/images.h"
#include "core/cluster/inventory.h"
#include "core/cluster/surge.h"
#include "core/control/action_run.h"
#include "core/control/lease.h"
#include "core/control/silence.h"
#include "core/control/state.h"
#include "core/forecast/admission.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"
#include "core/gates/site.h"
#include "core/spec/process_id.h"

#define POD_LOG_LINGER_MS SECONDS(15)
#define OFF_EVERY_MS SECONDS(30)

/* A parked or retired machine of another replacement is read rarely. Each step still has it read anew. */
static void
subscribe_power(struct subscriber *subscriber, const struct context *context, const struct machine *machine)
{
	subscribe_target(subscriber, SOURCE_POWER, &machine->target);
	if (machine->state->expect.power == EXPECT_NO && machine->progress != context->progress &&
	    !progress_is_open(machine->progress) && machine_power(context, machine) == ANSWER_NO)
		subscribe(subscriber, SOURCE_POWER, machine->target.id.text)->every_ms = OFF_EVERY_MS;
}

/* Subscribes to the sources that identify the two machines. */
static void
subscribe_identities(struct subscriber *subscriber, const struct context *context)
{
	const struct machine *sides[] = { context->old, context->successor };

	for (size_t i = 0; i < COUNT(sides); i++) {
		const struct machine *machine = sides[i];

		if (machine && context->replacement->distro->subscribe_machine)
			context->replacement->distro->subscribe_machine(context, machine, subscriber);
	}
}

static void
subscribe_sides(struct subscriber *subscriber, const struct context *context)
{
	const struct machine *sides[] = { context->old, context->successor };

	subscribe_identities(subscriber, context);
	for (size_t i = 0; i < COUNT(sides); i++) {
		if (sides[i] && images_readable(context, sides[i]))
			subscribe_target(subscriber, SOURCE_IMAGES, &sides[i]->target);
	}
}

static void
subscribe_rest_of_window(struct subscriber *subscriber, struct core *core)
{
	EACH (progress, &core->run.replacements) {
		struct pool pool = { 0 };
		struct context context;

		if (progress_state_is_final(progress->state) ||
		    progress->replacement->distro->access == ACCESS_NONE)
			continue;
		context_derive(&context, &pool, core_context(core, core_focus(core)), progress);
		subscribe_identities(subscriber, &context);
		pool_fini(&pool);
	}
}

static void
subscribe_servers(struct subscriber *subscriber, const struct context *context)
{
	bool joins_server = context->successor && context->successor->target.roles & ROLE_SERVER;

	EACH (server, &context->servers) {
		if (!machine_may_be_on(context, server))
			continue;
		subscribe_target(subscriber, SOURCE_ETCD, &server->target);
		subscribe_target(subscriber, SOURCE_HOST, &server->target);
	}
	if (action_snapshot.applies(context, NULL))
		subscribe(subscriber, SOURCE_RESOURCES, SNAPSHOT_FILES);
	if (!joins_server)
		return;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const struct machine *peer = node_roles(context, node) == ROLE_CONTROL_PLANE
		                                     ? context_machine_named(context, node->meta.name)
		                                     : NULL;

		if (peer && peer->state->expect.power != EXPECT_NO)
			subscribe_target(subscriber, SOURCE_HOST, &peer->target);
	}
}

static void
subscribe_api(struct subscriber *subscriber, const struct context *context)
{
	struct pool *pool = &subscriber->subscriptions->pool;
	struct subscription *api = subscribe(subscriber, SOURCE_API, NULL);

	pairs_add(pool, &api->values, "cluster-uid", context->run->cluster_uid);
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node_roles(context, node) & ROLE_CONTROL_PLANE && node->addresses.len)
			pairs_add(pool, &api->values, "server", node->addresses.at[0]);
	}
}

static void
subscribe_lease(struct subscriber *subscriber, struct core *core)
{
	const struct progress *latest = core->run.latest;
	struct pool *pool = &subscriber->subscriptions->pool;
	struct pairs *values = &subscribe(subscriber, SOURCE_LEASE, NULL)->values;

	pairs_add(pool, values, "holder", lease_own_holder(core));
	if (core->options.read_only || !lease_add_succession(core, pool, values))
		return;
	if (!lease_is_needed(core)) {
		pairs_add(pool, values, "release", "yes");
		return;
	}
	pairs_add(pool, values, "operator", core->options.operator_name);
	if (progress_is_open(latest))
		pairs_add(pool, values, "replacement",
		          scoped_name_write(pool, core->window->name, replacement_name(latest->replacement)));
}

static void
subscribe_check(struct subscriber *subscriber, struct core *core, const struct progress *active)
{
	struct action_context act = action_current(core, active);
	const struct sent_effect *last = act.command ? command_last(&act) : NULL;

	if (!last || !act.command->check || last->outcome == OUTCOME_PENDING)
		return;

	struct subscription *check = subscribe(subscriber, SOURCE_CHECK, act.command->name);
	struct pairs environment = command_environment(act.context, act.machine);

	check->line = act.command->check;
	check->values = pairs_copy(&subscriber->subscriptions->pool, &environment);
}

static void
subscribe_for_gates(struct subscriber *subscriber, const struct context *context)
{
	const struct gate *gate;

	for (size_t i = 0; !context->window->staging && (gate = window_gate_at(context->window, i)); i++) {
		if (gate->rule)
			site_gate_subscribe(gate, context, subscriber);
		else if (gate->subscribe)
			gate->subscribe(context, subscriber);
	}
}

static bool
has_drain_ahead(const struct progress *progress)
{
	for (size_t i = progress->step;
	     !progress_state_is_final(progress->state) && i < progress->replacement->steps.len; i++) {
		if (action_does(progress->replacement->steps.at[i].action, DOES_DRAIN))
			return true;
	}
	return false;
}

/* Returns the nodes whose drain is next, proposed or running, or for a plan all that are left. */
static struct names
nodes_to_drain(struct core *core, const struct context *context)
{
	const struct progress *active = run_active(&core->run);
	struct names nodes = { 0 };

	EACH (progress, &core->run.replacements) {
		if ((covers_drains(core) || progress == context->progress) && has_drain_ahead(progress))
			names_add_once(context->pool, &nodes, progress->replacement->old.name);
	}
	if (core->proposal.kind == PROPOSAL_CALL && action_does(core->proposal.action, DOES_DRAIN))
		names_add_once(context->pool, &nodes, core->proposal.node);
	if (active && action_does(active->action_run.call.action, DOES_DRAIN))
		names_add_once(context->pool, &nodes, active->action_run.call.target_id.name);
	return nodes;
}

/* The dry runs are repeated for each step, but not for each of its changes. */
static void
subscribe_for_drains(struct subscriber *subscriber, struct core *core, const struct context *context)
{
	const struct progress *latest = core->run.latest ? core->run.latest : context->progress;
	struct names nodes = nodes_to_drain(core, context);
	int64_t step_ms = MAX(latest->action_run.started_ms, progress_facts_from_ms(latest));

	if (latest->rollback.active && latest->rollback.removes_new)
		names_add_once(context->pool, &nodes, latest->replacement->successor.name);
	if (context->replacement)
		subscribe(subscriber, SOURCE_TIMINGS, NULL);
	admissions_subscribe(context, &nodes,
	                     &(struct subscriber){ subscriber->subscriptions,
	                                           MAX(step_ms, core->run.outside.action_run.started_ms) });
	/* A rollback may drain the new machine. */
	if (latest->replacement)
		names_add_once(context->pool, &nodes, latest->replacement->successor.name);
	surge_subscribe(context, &nodes, subscriber);
}

/* The latest moment after which the runner needs everything read again. */
static int64_t
last_change_ms(const struct progress *progress)
{
	int64_t ms = progress ? MAX(progress->action_run.started_ms, progress_facts_from_ms(progress)) : 0;

	/* Evictions and releases show through the watch; any other change is worth a look at once. */
	for (size_t i = progress ? progress->action_run.first_sent : 0;
	     progress && i < progress->sent_effects.len; i++) {
		enum effect_kind kind = progress->sent_effects.at[i].kind;

		if (kind != EFFECT_EVICT && kind != EFFECT_RELEASE_POD)
			ms = MAX(ms, progress->sent_effects.at[i].ended_ms);
	}
	return ms;
}

void
core_subscriptions(struct core *core, struct subscriptions *subscriptions)
{
	const struct progress *active = run_active(&core->run), *latest = core->run.latest;
	struct subscriber subscriber = { subscriptions,
		                         MAX(last_change_ms(latest), last_change_ms(&core->run.outside)) };

	core_refresh(core);

	const struct context *context = core_context(core, core_focus(core));

	/* A machine may be given a setting before its replacement begins. */
	subscriber.since_ms = MAX(subscriber.since_ms, context->progress->successor.set_ms);
	subscribe_api(&subscriber, context);
	subscribe_lease(&subscriber, core);
	for (enum source source = SOURCE_NODES; source <= SOURCE_EVENTS; source++)
		subscribe(&subscriber, source, NULL);
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine->target.spec->power != POWER_NONE && machine->target.spec->power != POWER_MANUAL)
			subscribe_power(&subscriber, context, machine);
	}
	if (context->replacement)
		subscribe(&subscriber, SOURCE_RESOURCES, UPGRADE_PLANS);
	subscribe_sides(&subscriber, context);
	if (latest)
		subscribe_sides(&subscriber, core_context(core, latest));
	subscribe_servers(&subscriber, context);
	if (context->replacement && context->replacement->distro->subscribe)
		context->replacement->distro->subscribe(context, &subscriber);
	subscribe_for_gates(&subscriber, context);
	if (!core->window->staging)
		subscribe_for_drains(&subscriber, core, context);
	if (!core->following)
		gate_secrets.subscribe(context, &subscriber);
	if (core->covers_window || (covers_drains(core) && core->window->reboot.only_if_needed))
		subscribe_rest_of_window(&subscriber, core);
	if (core->covers_window)
		gate_webhook.subscribe(context, &subscriber);
	silence_subscribe(core, &subscriber);
	/* Only `plan` and `check` tell of these, and neither drives. */
	if (core->options.read_only)
		critical_subscribe(context, &subscriber);
	EACH_DISTRO (distro, &builtin_catalog) {
		if (distro->variant)
			distro->variant->subscribe(context, &subscriber);
	}
	if (active && action_is_running(&active->action_run) && !core->options.read_only)
		subscribe_check(&subscriber, core, active);
	if (*core->pod_log && core->now_ms < core->pod_log_ms + POD_LOG_LINGER_MS)
		subscribe(&subscriber, SOURCE_POD_LOG, core->pod_log);
}

void
core_cover_window(struct core *core)
{
	core->covers_window = core->covers_drains = true;
}

void
core_cover_drains(struct core *core)
{
	core->covers_drains = true;
}
