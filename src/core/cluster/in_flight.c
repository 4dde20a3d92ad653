#include "core/cluster/in_flight.h"

#include "core/cluster/machine.h"

/* A request whose reply was lost may still be on its way through the server. */
#define IN_FLIGHT_MS SECONDS(3)
/* A host that has hung must not hold up the action that is to switch it off. */
#define REPLY_MS SECONDS(30)
#define WATCH_LAG_MS SECONDS(5)

int64_t
sent_shows_by_ms(const struct sent_effect *sent)
{
	if (sent->outcome == OUTCOME_PENDING)
		return sent->sent_ms + REPLY_MS;
	return sent->ended_ms + (sent->outcome == OUTCOME_UNKNOWN ? IN_FLIGHT_MS : 0);
}

/* A rescue outside any replacement is journalled apart from the machine's own. */
static const struct sent_effect *
latest(const struct context *context, const struct machine *machine, bool (*counts)(enum effect_kind),
       uint64_t last_id)
{
	const struct progress *senders[] = { machine->progress, context->progress, &context->run->outside };
	const struct sent_effect *found = NULL;

	for (size_t i = 0; machine->progress && i < COUNT(senders); i++) {
		EACH (sent, &senders[i]->sent_effects) {
			if (sent->machine_state == machine->state && sent->id <= last_id &&
			    counts(sent->kind) && sent_may_have_landed(sent) &&
			    (!found || sent->id > found->id))
				found = sent;
		}
	}
	return found;
}

static bool
changes_machine(enum effect_kind kind)
{
	return !effect_traits[kind].aside;
}

int64_t
in_flight_until_ms(const struct context *context, const struct machine *machine,
                   const struct action_run *action_run)
{
	const struct sent_effect *last =
		machine ? latest(context, machine, changes_machine, action_run->after_id) : NULL;

	return last ? MIN(sent_shows_by_ms(last), last->sent_ms + REPLY_MS + IN_FLIGHT_MS) : 0;
}

static bool
changes_power(enum effect_kind kind)
{
	return effect_traits[kind].switches;
}

const struct sent_effect *
machine_last_power_change(const struct context *context, const struct machine *machine)
{
	return latest(context, machine, changes_power, UINT64_MAX);
}

static bool
is_removal(enum effect_kind kind)
{
	return effect_traits[kind].removes_member;
}

/* The feed in which a removal shows, besides etcd's members; or NULL. */
static const struct feed *
feed_of(const struct context *context, const struct sent_effect *removal)
{
	switch (removal->kind) {
	case EFFECT_DELETE_NODE:
		return context_feed(context, SOURCE_NODES);
	case EFFECT_DELETE_MACHINE:
		return context->variant ? context->variant->machines(context) : NULL;
	case EFFECT_RESET:
		return machine_feed(context, context->old, SOURCE_HOST);
	default:
		return NULL;
	}
}

/* Whether what the removal was to end is seen to be still there. */
static bool
is_untouched(const struct context *context, const struct sent_effect *removal)
{
	const struct machine *old = context->old;
	const struct feed *feed = feed_of(context, removal);
	const struct host *host = machine_fact(context, old, SOURCE_HOST);
	bool is_member = context->etcd.quorum && etcd_member_of(&context->etcd, old);

	if (!is_member && (!effect_traits[removal->kind].retires || old->target.roles & ROLE_ETCD))
		return false;
	if (feed && !feed_fresh(feed, context->now_ms))
		return false;
	if (removal->kind == EFFECT_DELETE_MACHINE) {
		const struct resource *object = feed ? context->variant->find_machine(context, old) : NULL;

		return object && !object->meta.deleting;
	}
	if (removal->kind == EFFECT_RESET)
		return host && context->distro->host_is_running(host);
	return removal->kind != EFFECT_DELETE_NODE || (old->node && !old->node->meta.deleting);
}

const struct sent_effect *
in_flight_removal(const struct context *context)
{
	const struct machine *old = context->old;

	if (!old || old->state->expect.member != EXPECT_EITHER)
		return NULL;

	const struct sent_effect *last = latest(context, old, is_removal, UINT64_MAX);

	return last && last->outcome != OUTCOME_DONE && is_untouched(context, last) ? last : NULL;
}

bool
removal_was_missed(const struct context *context, const struct sent_effect *removal)
{
	const struct feed *feed = feed_of(context, removal);
	int64_t seen_ms = feed ? feed->seen_ms : INT64_MAX;

	EACH (server, &context->servers) {
		const struct etcd_report *report = machine_fact(context, server, SOURCE_ETCD);

		if (report && report->quorum)
			seen_ms = MIN(seen_ms, machine_feed(context, server, SOURCE_ETCD)->seen_ms);
	}
	return removal->outcome == OUTCOME_UNKNOWN && seen_ms >= sent_shows_by_ms(removal);
}

bool
pod_change_may_lag(const struct context *context, const struct sent_effect *sent)
{
	return sent && sent_may_have_landed(sent) &&
	       (sent->outcome == OUTCOME_PENDING ||
	        context_feed(context, SOURCE_PODS)->seen_ms < sent_shows_by_ms(sent) + WATCH_LAG_MS);
}

/* An eviction whose reply was lost, and that never shows, has not arrived. */
bool
pod_eviction_is_sent(const struct context *context, const struct pod *pod)
{
	const struct sent_effect *last =
		progress_last_sent(context->progress, EFFECT_EVICT, pod->meta.uid, 0);

	return sent_ended(last, OUTCOME_DONE) || pod_change_may_lag(context, last);
}
