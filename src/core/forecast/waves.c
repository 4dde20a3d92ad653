/*
 * A pod that has a node wherever the others go can be evicted last, and then competes with none of them.
 * That may leave a node for another pod, which can go last but one, and so on. Each such round makes a wave,
 * and the drain runs the waves in reverse.
 */
#include "core/forecast/waves.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/forecast/explain.h"
#include "core/forecast/packing.h"
#include "core/forecast/schedule.h"
#include "core/forecast/search.h"

/* These bound the work for one drain, which must not hold up the loop. Pods that are left stay unknown. */
enum {
	SEARCH_STEPS_MOST = 2000000, /* The searches look at a competitor this many times. */
	TRIES_MOST = 1000000,        /* Later rounds try a pod on a node this many times. */
};

enum {
	TRIALS_FAIR = 30, /* A pod that passes this many trials passes about three in four. */
};

struct queue {
	struct cluster_model *model;
	struct pod_placements remaining; /* These pods have no wave yet. */
};

static bool
is_undecided(const struct pod_placement *placement)
{
	return !placement->forecast.reason || placement->forecast.outcome == POD_UNKNOWN;
}

static bool
is_last_replica(const struct pod_placement *placement)
{
	return !placement->next_replica || placement->next_replica->wave_from_last;
}

/* Pods with affinity come second, when it is known whether their targets have a node. */
static struct pod_placements
schedule_undecided(struct queue *queue)
{
	struct pod_placements left = { 0 };

	queue->model->round++;
	for (int follows = 0; follows < 2; follows++) {
		EACH (each, &queue->remaining) {
			if (!is_undecided(*each) || ((*each)->pod->scheduling.affinity.len > 0) != follows)
				continue;
			schedule_pod(queue->model, *each);
			if (is_undecided(*each))
				*list_add(&queue->model->scratch, &left) = *each;
		}
	}
	return left;
}

/* Whether some other pod can count on a node only if this pod is scheduled before it. */
static bool
is_affinity_target(const struct queue *queue, const struct pod_placement *placement)
{
	EACH (other, &queue->remaining) {
		EACH (match, &(*other)->affinity_targets) {
			if (match->other == placement->model_pod &&
			    !((*other)->can_go_first && match->sure) &&
			    !str_eq((*other)->pod->fact.owner, placement->pod->fact.owner))
				return true;
		}
	}
	return false;
}

/* A replica's promise holds only ahead of the later replicas, and a follower's only behind its leader. */
static bool
can_go_last(const struct queue *queue, const struct pod_placement *placement)
{
	const struct pod_placement *replica = placement->next_replica;

	if (replica &&
	    (!replica->wave_from_last || (replica->wave_from_last == queue->model->waves &&
	                                  replica->forecast.outcome != placement->forecast.outcome)))
		return false;
	return placement->forecast.outcome <= POD_LOST || !is_affinity_target(queue, placement);
}

/* Makes a wave of the decided pods, or of `chosen` alone. Returns false if the wave would be empty. */
static bool
take_wave(struct queue *queue, const struct pod_placement *chosen)
{
	size_t before = queue->remaining.len, kept = 0;

	queue->model->waves++;
	for (size_t i = before; i--;) {
		struct pod_placement *placement = queue->remaining.at[i];

		if (chosen ? placement == chosen : !is_undecided(placement) && can_go_last(queue, placement))
			placement->wave_from_last = queue->model->waves;
	}
	EACH (each, &queue->remaining) {
		if (!(*each)->wave_from_last)
			queue->remaining.at[kept++] = *each;
	}
	queue->remaining.len = kept;
	queue->model->waves -= kept == before;
	return kept < before;
}

/* An earlier drain may have sent pods where these want to go, so it is too soon to tell who will lose. */
static bool
is_unsettled(struct cluster_model *model, const struct pod_placements *undecided)
{
	EACH (node, &model->nodes) {
		for (size_t i = 0;
		     node->usage && node->usage->from_earlier_drains.of[RESOURCE_PODS] && i < undecided->len;
		     i++) {
			if (node == model->draining ||
			    placement_filter(model, undecided->at[i], node) == FILTER_PASSED)
				return true;
		}
	}
	return false;
}

/* Returns the largest share that the pod requests of any resource of the draining node. */
static double
dominant_share(struct cluster_model *model, const struct pod_placement *placement)
{
	double share = 0;

	EACH_RESOURCE (r, model)
		share = MAX(share, (double)placement->requests.of[r] /
		                           (double)MAX(model_node_allocatable(model, model->draining, r), 1));
	return share;
}

/*
 * The others might exclude a pod by filling some nodes with one resource and the rest with another, each
 * exactly. No proof rules that out, so trials decide. The reason calls them rehearsals.
 */
static void
run_trials(struct cluster_model *model, const struct pod_placements *undecided)
{
	EACH (each, undecided) {
		struct pod_placement *placement = *each;

		placement->trials_passed =
			is_undecided(placement) ? search_run_trials(model, placement, placement->candidates)
						: 0;
		if (placement->trials_passed == TRIALS &&
		    packing_leaves_one_of(model, placement, placement->candidates, true))
			placement_conclude(model, placement, POD_MOVES, NULL,
			                   "room is tight, but it had a node in each of %d rehearsals",
			                   TRIALS);
	}
}

/* Whether evicting the pod last leaves a node for some other pod, which can then go last but one. */
static bool
unblocks(struct cluster_model *model, struct pod_placement *placement, const struct pod_placements *undecided)
{
	bool found = false;

	placement->wave_from_last = model->waves + 1;
	for (size_t i = 0; !found && i < undecided->len; i++) {
		struct pod_placement *other = undecided->at[i];

		found = other != placement && is_last_replica(other) &&
		        search_leaves_one_of(model, other, other->candidates);
	}
	placement->wave_from_last = 0;
	return found;
}

/*
 * Whether `placement` should go after `other`. The lower priority goes later, and then the pod that unblocks
 * others, so that few pods go without a promise. Next comes the pod that is likelier to find a node anyway
 * or, if neither is likely to, the larger.
 */
static bool
goes_later(struct cluster_model *model, const struct pod_placement *placement,
           const struct pod_placement *other)
{
	if (placement->pod->priority != other->pod->priority)
		return placement->pod->priority < other->pod->priority;
	if (placement->unblocks != other->unblocks)
		return placement->unblocks;
	if (placement->trials_passed != other->trials_passed &&
	    MAX(placement->trials_passed, other->trials_passed) >= TRIALS_FAIR)
		return placement->trials_passed > other->trials_passed;
	return dominant_share(model, placement) > dominant_share(model, other);
}

/* Returns the pod that is to go last without a promise of a node. */
static struct pod_placement *
choose_unpromised(const struct queue *queue, const struct pod_placements *undecided)
{
	struct pod_placement *chosen = NULL;

	EACH (each, undecided) {
		struct pod_placement *placement = *each;

		if (!is_last_replica(placement) || is_affinity_target(queue, placement))
			continue;
		placement->unblocks = unblocks(queue->model, placement, undecided);
		if (!chosen || goes_later(queue->model, placement, chosen))
			chosen = placement;
	}
	return chosen;
}

/* Takes the next wave from the remaining pods. Returns false if there is none to take. */
static bool
take_next_wave(struct queue *queue, const struct pod_placements *undecided)
{
	if (take_wave(queue, NULL))
		return true;
	if (is_unsettled(queue->model, undecided))
		return false;
	packing_find_surplus(queue->model, undecided);
	if (take_wave(queue, NULL))
		return true;
	run_trials(queue->model, undecided);
	return take_wave(queue, NULL) || take_wave(queue, choose_unpromised(queue, undecided));
}

void
waves_schedule(struct cluster_model *model, const struct pod_placements *placements, bool ordered)
{
	struct queue queue = { model };
	int64_t tries = ordered ? TRIES_MOST : 0;

	model->waves = 0;
	model->search_steps = SEARCH_STEPS_MOST;
	EACH (each, placements)
		*list_add(&model->scratch, &queue.remaining) = *each;

	struct pod_placements undecided = schedule_undecided(&queue);

	while (undecided.len) {
		tries -= (int64_t)(undecided.len * model->placements.len * model->nodes.len);
		if (tries < 0 || !take_next_wave(&queue, &undecided))
			break;
		undecided = schedule_undecided(&queue);
	}
	packing_find_surplus(model, &undecided);
	EACH (each, placements) {
		if (is_undecided(*each) && model->waves && search_leaves_none(model, *each))
			explain_surplus(model, *each, "the pods that go before it leave it no node");
	}
}

/* A pod without a promise is awaited too, if the scheduler is sure to see its successor at once. */
static bool
is_worth_awaiting(const struct cluster_model *model, const struct pod_placement *placement)
{
	const struct pod *pod = placement->pod;

	return placement->forecast.outcome == POD_MOVES ||
	       (placement->forecast.outcome == POD_UNKNOWN && placement->wave_from_last &&
	        str_eq(pod->meta.owner_kind, "ReplicaSet") && !pod_budget(model->context, pod));
}

/* A wave in which no pod is awaited is merged with the next. */
void
waves_number(const struct cluster_model *model, const struct pod_placements *evicted)
{
	int wave = 1;

	for (int back = model->waves + 1; back; back--) {
		bool led = false;

		EACH (each, evicted) {
			struct pod_forecast *entry = &(*each)->forecast;

			if ((*each)->wave_from_last != back % (model->waves + 1))
				continue;
			entry->wave = wave;
			entry->leads = back > 1 && is_worth_awaiting(model, *each);
			led |= entry->leads;
		}
		wave += led;
	}
}
