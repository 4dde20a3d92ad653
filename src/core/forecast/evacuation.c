#include "core/forecast/evacuation.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/forecast/replica_scheduler.h"

struct placed_volume {
	const struct longhorn_volume *volume;
	struct storage_nodes holders;
	bool built; /* Some replica has data. */
};

struct storage_model {
	struct replica_scheduler scheduler;
	LIST(struct placed_volume) volumes;
};

/* Longhorn evicts no replica that has failed, or whose disk is not Ready, so those are left out. */
static struct storage_model
model_of(const struct context *context)
{
	struct storage_model model = { replica_scheduler_make(context) };

	EACH (volume, &longhorn_of(context)->volumes) {
		struct placed_volume *placed = list_add(context->pool, &model.volumes);

		placed->volume = volume;
		EACH (replica, &volume->replicas) {
			placed->built |= replica->built;
			if (replica->reachable && !replica->failed)
				*list_add(context->pool, &placed->holders) =
					replica_scheduler_find(&model.scheduler, replica->node);
		}
	}
	return model;
}

static bool
drop_replicas(struct placed_volume *placed, const struct storage_node *node)
{
	size_t before = placed->holders.len;

	vec_forget(&placed->holders, node);
	return placed->holders.len < before;
}

/* Adds replicas until the volume has as many as it should. Returns the last try, if there was one. */
static struct replica_placement
replenish(struct storage_model *model, struct placed_volume *placed)
{
	struct replica_placement placement = { 0 };

	while ((int)placed->holders.len < placed->volume->wanted && !placement.reason)
		placement = replica_schedule(&model->scheduler, placed->volume, &placed->holders);
	return placement;
}

static bool
is_being_copied(const struct longhorn_volume *volume, const struct storage_node *from)
{
	EACH (replica, &volume->replicas) {
		if (replica->reachable && !replica->built && !replica->failed &&
		    !str_eq(replica->node, from->longhorn.name))
			return true;
	}
	return false;
}

static void
conclude_unplaced(const struct context *context, const struct placed_volume *placed,
                  struct replica_forecast *forecast)
{
	const struct longhorn_volume *volume = placed->volume;
	int left = (int)placed->holders.len;
	bool rebuilt_later = context->replacement && context->replacement->takeover;

	if (!left && placed->built) {
		forecast->outcome = REPLICA_BLOCKED;
		forecast->reason =
			pool_printf(context->pool, "it is the last replica, and %s", forecast->reason);
		return;
	}
	forecast->outcome =
		placed->built && !rebuilt_later && left < longhorn_healthy_at_first(context, volume)
			? REPLICA_BLOCKED
			: REPLICA_STAYS;
	forecast->fix = forecast->outcome == REPLICA_BLOCKED ? forecast->fix : NULL;
	forecast->reason = pool_printf(context->pool, "%s, so %d of %d replicas are left%s", forecast->reason,
	                               left, volume->wanted,
	                               !rebuilt_later     ? ""
	                               : volume->attached ? " until the new node has one"
	                                                  : " until the volume is attached again");
}

/* Longhorn removes an evicted replica only once the volume has all that it should have elsewhere. */
static struct replica_forecast
move_replica(struct storage_model *model, const struct context *context, struct placed_volume *placed,
             const struct storage_node *from)
{
	const struct longhorn_volume *volume = placed->volume;
	size_t before = placed->holders.len;
	struct replica_placement placement = replenish(model, placed);
	struct replica_forecast forecast = {
		volume->name,   REPLICA_MOVES, placement.reason, placement.fix, .rebuilding = volume->rebuild,
		.awaited = true
	};

	if (placement.reason) {
		forecast.awaited =
			placed->holders.len > before || (volume->attached && is_being_copied(volume, from));
		conclude_unplaced(context, placed, &forecast);
	} else if (placement.node) {
		forecast.reason =
			pool_printf(context->pool, "%s has room for it", placement.node->longhorn.name);
	} else if (volume->rebuild) {
		forecast.reason = pool_printf(context->pool, "its copy is at %s%%", volume->rebuild);
	} else {
		forecast.reason = is_being_copied(volume, from) ? "its copy has yet to be made"
		                                                : "the volume has enough replicas elsewhere";
	}
	return forecast;
}

static int
by_severity(const void *a, const void *b)
{
	const struct replica_forecast *one = a, *other = b;
	int order = (int)one->outcome - (int)other->outcome;

	return order ? order : strcmp(one->volume, other->volume);
}

static void
sort_by_severity(struct evacuation *evacuation)
{
	if (evacuation->replicas.len)
		qsort(evacuation->replicas.at, evacuation->replicas.len, sizeof(*evacuation->replicas.at),
		      by_severity);
}

static void
evacuate(struct storage_model *model, const struct context *context, const struct machine *machine,
         struct evacuation *evacuation)
{
	struct storage_node *node = replica_scheduler_find(&model->scheduler, machine->target.name);

	if (!node)
		return;
	node->longhorn.allows_scheduling = false;
	EACH (placed, &model->volumes) {
		if (drop_replicas(placed, node))
			*list_add(context->pool, &evacuation->replicas) =
				move_replica(model, context, placed, node);
		else if (!placed->holders.len && longhorn_is_last_on(context, placed->volume, machine))
			*list_add(context->pool, &evacuation->replicas) =
				(struct replica_forecast){ placed->volume->name, REPLICA_BLOCKED,
				                           "it is the last replica, and Longhorn evicts none "
				                           "that has failed or whose disk is down",
				                           "recover or delete the volume" };
	}
}

/* Returns the node to uncordon if every other replica is on a cordoned one, and otherwise NULL. */
static const struct storage_node *
only_cordoned_holder(const struct placed_volume *placed)
{
	const struct storage_node *shown = NULL;

	EACH (holder, &placed->holders) {
		if (!(*holder)->cordoned)
			return NULL;
		shown = !shown || (*holder)->cordoned_by_window ? *holder : shown;
	}
	return shown;
}

/* The budget of the node's instance manager can hold the drain for as long as a replica stays. */
static void
apply_drain_policy(const struct context *context, const struct placed_volume *placed,
                   struct replica_forecast *forecast)
{
	const char *policy = longhorn_drain_policy(context);
	const struct storage_node *holder = only_cordoned_holder(placed);
	bool guarded = placed->built && !str_eq(policy, "always-allow") &&
	               (placed->volume->attached || !str_eq(policy, "allow-if-replica-is-stopped"));

	if (str_eq(policy, "block-for-eviction"))
		forecast->fix = "change Longhorn's node-drain-policy";
	else if (guarded && holder)
		forecast->fix = replica_cordon_fix(context->pool, holder);
	else
		return;
	forecast->outcome = REPLICA_BLOCKED;
	forecast->reason =
		pool_printf(context->pool, "%s, and Longhorn would hold the drain", forecast->reason);
}

static void
drain(const struct storage_model *model, const struct context *context, struct evacuation *evacuation)
{
	EACH (forecast, &evacuation->replicas) {
		EACH (placed, &model->volumes) {
			if (forecast->outcome == REPLICA_STAYS &&
			    str_eq(forecast->volume, placed->volume->name))
				apply_drain_policy(context, placed, forecast);
		}
	}
}

struct evacuation
evacuation_now(const struct context *context, const struct machine *machine)
{
	struct storage_model model = model_of(context);
	struct evacuation evacuation = { 0 };

	evacuate(&model, context, machine, &evacuation);
	drain(&model, context, &evacuation);
	sort_by_severity(&evacuation);
	return evacuation;
}

/* A new machine is taken to be like the one that it replaces or, where it replaces none, like a peer. */
static const struct longhorn_node *
pattern_for_successor(const struct context *context)
{
	if (context->old)
		return longhorn_node_named(context, context->old->target.name);
	EACH (node, &longhorn_of(context)->nodes) {
		if (node->allows_scheduling && node->disks.len)
			return node;
	}
	return NULL;
}

/* Returns what was assumed, or NULL if the new machine's Longhorn Node has reported or none is expected. */
static const char *
join_successor(struct storage_model *model, const struct context *context)
{
	const char *name = context->successor->target.name;
	const struct longhorn_node *pattern = pattern_for_successor(context);
	struct storage_node *known = replica_scheduler_find(&model->scheduler, name);

	if (!pattern || (known && known->longhorn.ready && known->longhorn.disks.len))
		return NULL;
	if (known)
		known->present = false;

	struct longhorn_node *node = &replica_scheduler_add(&model->scheduler, pattern)->longhorn;

	node->name = name;
	node->ready = node->allows_scheduling = true;
	EACH (disk, &node->disks) {
		disk->ready = true;
		/* A disk that is in use may have been closed only because its node is leaving. */
		disk->allows_scheduling |= disk->scheduled_bytes > 0;
		disk->scheduled_bytes = 0;
		disk->available_bytes = disk->maximum_bytes;
	}
	return pool_printf(context->pool, "%s has the Longhorn disks and tags of %s", name, pattern->name);
}

static void
cordon_others(struct storage_model *model, const struct context *context)
{
	EACH_WINDOW_MACHINE (machine, context) {
		struct storage_node *node = replica_scheduler_find(&model->scheduler, machine->target.name);

		if (node && !node->cordoned && machine_is_upcoming_worker(machine) &&
		    context->window->drain.others == OTHERS_CORDONED)
			node->cordoned = node->cordoned_by_window = true;
	}
}

static void
play_old_step(struct storage_model *model, const struct context *context, const struct action *action,
              struct storage_node *old, struct evacuation *evacuation)
{
	if (action_does(action, DOES_EVACUATE))
		evacuate(model, context, context->old, evacuation);
	if (action_does(action, DOES_DRAIN))
		drain(model, context, evacuation);
	if (action_does(action, DOES_CORDON) || action_does(action, DOES_DRAIN) ||
	    action_does(action, DOES_UNCORDON)) {
		old->cordoned = !action_does(action, DOES_UNCORDON);
		old->cordoned_by_window = false;
	}
	if (!action_retires(action))
		return;
	old->present = false;
	EACH (placed, &model->volumes)
		drop_replicas(placed, old);
}

static void
play_runbook(struct storage_model *model, const struct context *context, struct evacuation *evacuation)
{
	const struct step *first = context->replacement->steps.at + context->progress->step;
	const struct step *next = step_next(context, false);
	/* Once the evacuation is the next step, only the disks that really exist count. */
	bool due = next && action_does(next->action, DOES_EVACUATE), evacuated = false;
	struct storage_node *old =
		context->old && context->old->node
			? replica_scheduler_find(&model->scheduler, context->old->target.name)
			: NULL;

	EACH (step, &context->replacement->steps) {
		const struct action *action = step->action;
		/* An earlier replacement may move replicas to a node that has none yet. */
		bool evacuates =
			action_does(action, DOES_EVACUATE) && longhorn_may_evacuate(context, context->old);

		if (!action || !(evacuates || step_applies(context, step)))
			continue;
		if (action_does(action, DOES_JOIN) && (step >= first || !due)) {
			const char *assumed = join_successor(model, context);

			evacuation->assumed = evacuated ? evacuation->assumed : assumed;
		}
		if (step >= first && action_does(action, DOES_CORDON_OTHERS))
			cordon_others(model, context);
		if (step >= first && old && step->side == SIDE_OLD)
			play_old_step(model, context, action, old, evacuation);
		evacuated |= evacuates;
	}
	if (!evacuation->replicas.len)
		evacuation->assumed = NULL;
	sort_by_severity(evacuation);
	/* Longhorn rebuilds only a volume that is attached. */
	EACH (placed, &model->volumes) {
		if (placed->volume->attached && placed->holders.len)
			replenish(model, placed);
	}
}

void
evacuation_window(const struct context *contexts, size_t count, struct evacuation *evacuations)
{
	if (!count)
		return;

	struct storage_model model = model_of(contexts);

	for (size_t i = 0; i < count; i++) {
		evacuations[i] = (struct evacuation){ 0 };
		if (model.volumes.len)
			play_runbook(&model, &contexts[i], &evacuations[i]);
	}
}
