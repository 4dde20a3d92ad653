#include "tests/unit/sim/expect.h"

#include <stdio.h>

void
expect_text(struct sim *sim, const char *found, const char *wanted, bool whole, int line)
{
	found = str_or(found, "");
	if (!*sim->violation && (whole ? str_eq(found, wanted) : strstr(found, wanted) != NULL))
		return;
	printf("%s\nline %d\n", buf_text(&sim->story), line);
	fflush(stdout);
	if (*sim->violation)
		fail_msg("%s", sim->violation);
	fail_msg("\n   found \"%s\"\n  wanted \"%s\"", found, wanted);
}

struct sim *
sim_at(const char *plot, const char *action)
{
	struct sim *sim = sim_new(plot);

	expect_ok(sim_run_to(sim, action));
	sim_trace(sim);
	return sim;
}

static int
side_of(const struct sim *sim, bool is_new)
{
	const struct replacement *replacement = &sim->window->replacements.at[0];
	const char *name = is_new ? replacement->successor.name : replacement->old.name;
	char id[NAME_SIZE];

	str_set(id, "%s/%s", is_new ? "new" : "old", str_or(name, ""));
	return world_find_target(sim->world, id);
}

bool
is_past_return(const struct sim *sim)
{
	int old = side_of(sim, false);

	return old != NOWHERE && world_has_left(sim->world, old);
}

static const char *
serving(const struct fake_machine *machine)
{
	return machine->roles & ROLE_ETCD ? "ready, voter" : "ready";
}

static const char *
amiss(struct sim *sim, int m, const char *wanted)
{
	struct description found = world_describe(sim->world, m);

	if (str_eq(found.text, wanted))
		return NULL;
	err_format(&sim->err, "%s is \"%s\", not \"%s\"", sim->world->machines[m].label, found.text, wanted);
	return sim_refusal(sim);
}

static const char *
amiss_in_cluster(struct sim *sim, bool finished)
{
	const struct world *world = sim->world;

	EACH (step, &sim->window->replacements.at[0].steps) {
		if (step->command && world_switch_is_set(world, step->command->name) != finished)
			return finished ? "a command has not run" : "a command has not been undone";
	}
	EACH_MACHINE (m, world) {
		const struct fake_machine *machine = &world->machines[m];
		bool listed = machine->is_new ? finished : !finished || m != side_of(sim, false);

		if (world->talos && (machine->has_block != listed || machine->rendered != listed))
			return machine->has_block == listed ? "a rendered config is stale"
			                                    : "the talconfig is wrong";
	}
	return *world->lease.holder ? "the Lease is still held" : NULL;
}

const char *
amiss_when_finished(struct sim *sim)
{
	static const char *const others[] = { "ready", "ready, cordoned", "ready, avoided" };
	const struct world *world = sim->world;
	int old = side_of(sim, false), successor = side_of(sim, true);

	sim_wait(sim, 1);
	if (core_run(sim->core)->replacements.at[0].state != PROGRESS_FINISHED)
		return "the replacement is not finished";
	EACH_MACHINE (m, world) {
		const struct fake_machine *machine = &world->machines[m];
		const char *wanted = m == old ? (successor == NOWHERE ? "ready, cordoned" : "off")
		                     : m != successor && machine->is_new ? "off"
		                     : str_eq(machine->name, "worker-2") ? others[sim->window->drain.others]
		                                                         : serving(machine);

		if (amiss(sim, m, wanted))
			return sim_refusal(sim);
	}
	EACH_APP (app, world) {
		/* Those of a dead node are not waited for. */
		if (pods_ready(world, app) < apps[app].replicas && !sim->window->replacements.at[0].old.dead)
			return "a workload has not recovered";
	}
	return amiss_in_cluster(sim, true);
}

const char *
amiss_when_rolled_back(struct sim *sim)
{
	const struct world *world = sim->world;
	int dead = sim->window->replacements.at[0].old.dead ? side_of(sim, false) : NOWHERE;

	sim_wait(sim, 1);
	if (progress_is_open(core_run(sim->core)->latest))
		return "the replacement is still open";
	EACH_MACHINE (m, world) {
		const struct fake_machine *machine = &world->machines[m];

		if (m != dead && amiss(sim, m, machine->is_new ? "off" : serving(machine)))
			return sim_refusal(sim);
	}
	return amiss_in_cluster(sim, false);
}

void
send_next(struct sim *sim)
{
	expect_ok(sim_start_step(sim));
	for (int i = 0; i < 5 && !sim->flights.len; i++)
		sim_wait(sim, 1);
	expect(sim->flights.len == 1);
}
