#include "core/cluster/machine.h"

#include "base/str.h"
#include "core/facts/labels.h"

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

bool
machine_is_dead(const struct machine *machine)
{
	return machine->target.spec && machine->target.spec->dead;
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

const struct machine *
machine_predecessor(const struct context *context, const struct machine *machine)
{
	return machine_is_new(machine) ? context_side_of(context, machine->progress, SIDE_OLD) : NULL;
}

const struct machine *
machine_taken_over(const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);

	return old && machine->progress->replacement->takeover ? old : NULL;
}

const struct machine *
machine_twin(const struct context *context, const struct machine *machine)
{
	if (!machine->progress || !machine->progress->replacement->takeover)
		return NULL;
	return context_side_of(context, machine->progress, machine_is_old(machine) ? SIDE_NEW : SIDE_OLD);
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
machine_awaits_join(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	return machine_is_new(machine) && expect->service == EXPECT_NO && expect->node == EXPECT_NO;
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
	return machine->state->landed[EFFECT_REBOOT] ? "rebooting" : "a change is under way";
}

bool
machine_could_vote_again(const struct machine *machine)
{
	return machine->state->expect.member == EXPECT_YES && !machine_is_dead(machine);
}

bool
machine_is_upcoming_worker(const struct machine *machine)
{
	return machine->side == SIDE_NONE && machine->node && machine->target.roles == ROLE_WORKER &&
	       machine_is_old(machine) &&
	       (machine->progress->state == PROGRESS_AHEAD ||
	        machine->progress->state == PROGRESS_ROLLED_BACK);
}

const struct feed *
machine_feed(const struct context *context, const struct machine *machine, enum source source)
{
	return store_feed(context->store, source, machine->target.id.text);
}

const void *
machine_fact(const struct context *context, const struct machine *machine, enum source source)
{
	const struct feed *feed = machine_feed(context, machine, source);

	return feed->state == FEED_LIVE && feed_fresh(feed, context->now_ms) ? feed_one(feed) : NULL;
}

bool
machine_is_ready(const struct machine *machine)
{
	return machine->node && machine->node->ready == ANSWER_YES;
}

struct pairs
node_portable_labels(const struct context *context, const struct node *node)
{
	bool excluded = run_hold(context->run, node->meta.name, EFFECT_EXCLUDE);
	struct pairs portable = { 0 };

	EACH (label, &node->meta.labels) {
		if (label_is_portable(label->key) && !(excluded && str_eq(label->key, EXCLUDE_LABEL)))
			pairs_add(context->pool, &portable, label->key, label->value);
	}
	return portable;
}
