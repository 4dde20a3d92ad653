#include "core/cluster/machine.h"

#include "base/str.h"
#include "core/cluster/in_flight.h"

bool
machine_is_new(const struct machine *machine)
{
	return machine->target.id.side == SIDE_NEW;
}

bool
machine_is_old(const struct machine *machine)
{
	return machine->target.id.side == SIDE_OLD;
}

const struct machine *
machine_predecessor(const struct context *context, const struct machine *machine)
{
	EACH (other, &context->machines) {
		if (machine_is_new(machine) && other->progress == machine->progress && machine_is_old(other))
			return other;
	}
	return NULL;
}

const struct machine *
machine_taken_over(const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);

	return old && machine->progress->replacement->takeover ? old : NULL;
}

bool
machine_awaits_join(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	return machine_is_new(machine) && expect->service == EXPECT_NO && expect->node == EXPECT_NO;
}

bool
machine_has_power(const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	return spec && spec->power != POWER_NONE && spec->power != POWER_MANUAL;
}

bool
machine_is_ready(const struct machine *machine)
{
	return machine->node && machine->node->ready == ANSWER_YES;
}

bool
machine_shows_ended_boot(const struct context *context, const struct machine *machine)
{
	const char *boot = machine->node ? machine->node->boot_id : NULL;
	const struct sent_effect *switched = machine_last_power_change(context, machine);
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	if (str_empty(boot))
		return false;
	if (switched && machine_feed(context, machine, SOURCE_HOST)->seen_ms < switched->sent_ms)
		host = NULL;
	/* The host knows best, also of a restart that this window did not make. */
	if (host && !str_empty(host->boot_id))
		return !str_eq(boot, host->boot_id);
	/* A person may have been asked to power on a machine that was on all along. */
	if (host && context->distro->hides_boot_id && context->distro->host_is_ready(host) &&
	    machine_by_hand(context, machine))
		return false;
	return str_eq(boot, machine->state->ended_boot);
}

const char *
machine_skip_reason(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	if (machine_serves(machine))
		return NULL;
	if (machine_awaits_join(machine))
		return "not joined yet";
	if (expect->node == EXPECT_NO)
		return "retired";
	if (machine_is_dead(machine))
		return "declared dead";
	if (expect->power == EXPECT_NO)
		return "powered off";
	if (expect->service == EXPECT_NO)
		return "service disabled";
	if (expect->member == EXPECT_NO && machine->target.roles & ROLE_ETCD)
		return "removed from etcd";
	return "a change is under way";
}

const void *
machine_fact(const struct context *context, const struct machine *machine, enum source source)
{
	const struct feed *feed = machine_feed(context, machine, source);

	return feed->state == FEED_LIVE && feed_fresh(feed, context->now_ms) ? feed_one(feed) : NULL;
}

bool
machine_by_hand(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	if (machine_is_dead(machine) && spec->power == POWER_REDFISH)
		return machine_feed(context, machine, SOURCE_POWER)->state == FEED_FAILED;
	return spec && spec->power == POWER_MANUAL;
}

enum answer
machine_power(const struct context *context, const struct machine *machine)
{
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);

	if (power)
		return power->on;
	if (!machine_by_hand(context, machine))
		return ANSWER_UNKNOWN;
	if (machine_fact(context, machine, SOURCE_HOST))
		return ANSWER_YES;
	/* The last word no longer holds once a person has been asked to switch it. */
	return machine->state->expect.power == EXPECT_EITHER ? ANSWER_UNKNOWN : machine->state->attested;
}

bool
machine_is_dead(const struct machine *machine)
{
	return machine->target.spec && machine->target.spec->dead;
}

bool
machine_could_vote_again(const struct machine *machine)
{
	return machine->state->expect.member == EXPECT_YES && !machine_is_dead(machine);
}

bool
machine_serves(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	return expect->power == EXPECT_YES && expect->service == EXPECT_YES && expect->node == EXPECT_YES &&
	       (expect->member == EXPECT_YES || !(machine->target.roles & ROLE_ETCD)) &&
	       !machine_is_dead(machine);
}

const char *
machine_twin_side(const struct machine *machine)
{
	const struct replacement *replacement = machine->progress ? machine->progress->replacement : NULL;

	if (!replacement || !str_eq(replacement->old.name, replacement->successor.name))
		return NULL;
	return side_name(machine->target.id.side);
}

const char *
machine_title(const struct machine *machine, struct pool *pool)
{
	const char *side = machine_twin_side(machine);

	return side ? pool_printf(pool, "the %s %s", side, machine->target.name) : machine->target.name;
}

const struct distro *
machine_distro(const struct context *context, const struct machine *machine)
{
	return machine->progress ? machine->progress->replacement->distro
	                         : context->run->catalog->distro_at(0);
}

bool
machine_has_host(const struct machine *machine)
{
	return machine->progress && machine->progress->replacement->distro->access != ACCESS_NONE;
}

bool
machine_uses_ssh(const struct machine *machine)
{
	return machine->progress && machine->progress->replacement->distro->access == ACCESS_SSH;
}

/* Someone may power a new machine on again while a rollback is taking it out. */
bool
machine_may_be_on(const struct context *context, const struct machine *machine)
{
	return machine->state->expect.power != EXPECT_NO ||
	       (machine_is_new(machine) && !machine_awaits_join(machine) &&
	        machine_power(context, machine) == ANSWER_YES);
}

const struct machine *
machine_twin(const struct context *context, const struct machine *machine)
{
	EACH (other, &context->machines) {
		if (machine->progress && other->progress == machine->progress &&
		    other->target.spec != machine->target.spec && machine->progress->replacement->takeover)
			return other;
	}
	return NULL;
}

bool
machine_hands_over(const struct context *context, const struct machine *machine)
{
	const struct machine *twin = machine_twin(context, machine);

	return twin && machine_is_old(machine) && twin->state->expect.power == EXPECT_NO;
}

bool
machine_answers_probe(const struct context *context, const struct machine *machine)
{
	const struct feed *feed = store_feed(context->store, SOURCE_ADDRESS, machine->target.address);
	const struct reply *reply = feed_one(feed);

	return machine->target.address && machine_hands_over(context, machine) &&
	       machine->state->expect.power != EXPECT_NO && reply && reply->ok &&
	       feed_fresh(feed, context->now_ms);
}

bool
machine_is_upcoming_worker(const struct machine *machine)
{
	return machine->side == SIDE_NONE && machine->node && machine->target.roles == ROLE_WORKER &&
	       machine->target.spec == &machine->progress->replacement->old &&
	       (machine->progress->state == PROGRESS_AHEAD ||
	        machine->progress->state == PROGRESS_ROLLED_BACK);
}

/* A cordon under the bare name is from an action without a window, or from a journal that predates the name.
 */
bool
cordon_is_anothers(const struct context *context, const struct node *node)
{
	return node->cordoned && node->cordoned_by && !str_eq(node->cordoned_by, "pitwall") &&
	       !str_eq(node->cordoned_by, window_field_manager(context->window, context->pool));
}

/* A machine that was fenced could not be disabled, so it serves again if someone powers it on. */
static bool
is_seen_running(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	return host && machine->node && machine->node->ready == ANSWER_YES &&
	       context->distro->host_is_ready(host);
}

bool
machine_unreachable(const struct context *context, const struct machine *machine)
{
	return machine_power(context, machine) == ANSWER_NO ||
	       (machine->node && machine->node->ready == ANSWER_UNKNOWN) ||
	       (machine->state->expect.service == EXPECT_NO && !is_seen_running(context, machine));
}

bool
machine_may_be_off(const struct context *context, const struct machine *machine)
{
	return machine->state->expect.power != EXPECT_YES || machine_power(context, machine) == ANSWER_NO;
}

struct pairs
command_environment(const struct context *context, const struct machine *machine)
{
	const struct {
		const char *prefix;
		const struct machine *machine;
	} sides[] = { { "PITWALL_OLD", context->old },
		      { "PITWALL_NEW", context->successor },
		      { "PITWALL_NODE", machine } };
	struct pairs environment = { 0 };

	pairs_add(context->pool, &environment, "PITWALL_WINDOW", context->window->name);
	for (size_t i = 0; i < COUNT(sides); i++) {
		if (!sides[i].machine)
			continue;
		pairs_add(context->pool, &environment, sides[i].prefix, sides[i].machine->target.name);
		pairs_add(context->pool, &environment, pool_printf(context->pool, "%s_IP", sides[i].prefix),
		          sides[i].machine->target.address);
	}
	return environment;
}

struct target_id
machine_target_id(const struct machine *machine)
{
	return machine ? machine->target.id : (struct target_id){ 0 };
}

bool
machine_equals(const struct machine *a, const struct machine *b)
{
	return target_id_equals(machine_target_id(a), machine_target_id(b));
}

const struct feed *
machine_feed(const struct context *context, const struct machine *machine, enum source source)
{
	return store_feed(context->store, source, machine->target.id.text);
}
