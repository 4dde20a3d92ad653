#include "core/distro/talos/config.h"

#include <inttypes.h>

#include "base/str.h"
#include "core/distro/talos/talos.h"

/* A command gets these in place of what only the boot reveals, so that all else can be judged before it. */
#define TRIAL_MAC "02:00:00:00:00:00"
#define TRIAL_SERIAL "not-known-yet"
#define TRIAL_DISK "/dev/not-known-yet"

static const char *
stated_term(const struct talos_setup *setup, const char *key)
{
	const char *value = pairs_get(&setup->machine->target.spec->talos.disk, key);

	return value && !strchr(value, '*') ? value : NULL;
}

/*
 * The machine's last answer serves even when it is stale. Or each missed read, and the install itself, would
 * change the environment and so the config.
 */
static struct pairs
environment_of(const struct context *context, const struct machine *machine)
{
	const struct host *host = feed_one(machine_feed(context, machine, SOURCE_HOST));
	struct talos_setup setup = { context, machine, host && host->talos ? host : NULL };
	struct pairs environment = command_environment(context, machine);
	struct pool *pool = context->pool;

	if (setup.host)
		talos_choose_hardware(&setup);

	const char *mac = str_or(setup.mac, talos_setting(machine, "mac", machine->target.spec->talos.mac));
	const char *serial = stated_term(&setup, "serial"), *path = stated_term(&setup, "path");

	pairs_add(pool, &environment, "PITWALL_IP", machine->target.address);
	pairs_add(pool, &environment, "PITWALL_MAINTENANCE_IP", talos_maintenance_address(machine));
	pairs_add(pool, &environment, "PITWALL_ROLE",
	          machine->target.roles & ROLE_CONTROL_PLANE ? "controlplane" : "worker");
	pairs_add(pool, &environment, "PITWALL_MAC", str_or(mac, TRIAL_MAC));
	pairs_add(pool, &environment, "PITWALL_DISK",
	          setup.disk ? setup.disk->path : str_or(path, TRIAL_DISK));
	pairs_add(pool, &environment, "PITWALL_DISK_SERIAL",
	          setup.disk ? str_or(setup.disk->serial, "") : str_or(serial, TRIAL_SERIAL));
	pairs_add(pool, &environment, "PITWALL_TRIAL", setup.disk && setup.mac ? "" : "yes");
	return environment;
}

bool
talos_config_is_trial(const struct context *context, const struct machine *machine)
{
	if (!machine->target.spec->talos.config_command)
		return false;

	struct pairs environment = environment_of(context, machine);

	return !str_empty(pairs_get(&environment, "PITWALL_TRIAL"));
}

const char *
talos_config_subject(const struct context *context, const struct machine *machine)
{
	struct pairs environment = { 0 };
	uint64_t hash = 0;
	int renders = 0;

	if (machine->target.spec->talos.config_command)
		environment = environment_of(context, machine);
	EACH (variable, &environment)
		hash = str_hash(hash, variable->value);
	EACH (sent, &machine->progress->sent_effects)
		renders += sent->kind == EFFECT_RENDER && sent->outcome == OUTCOME_DONE;
	return pool_printf(context->pool, "%s %d %016" PRIx64, machine->target.id.text, renders, hash);
}

static bool
render_is_ahead(const struct context *context)
{
	const struct replacement *replacement = context->replacement;

	for (size_t i = context->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct action *action = replacement->steps.at[i].action;

		if (action == &action_render || action == &action_apply)
			return action == &action_render;
	}
	return context->window->staging;
}

/* Where there is a talconfig, the render is of that, and leaves a machine's own config alone. */
bool
talos_awaits_render(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;
	bool is_own = spec->talos.config_path || spec->talos.config_command;

	return (!is_own || (context->window->talos.render && !context->window->talos.talconfig)) &&
	       render_is_ahead(context);
}

const struct machine_config *
talos_config_fact(const struct context *context, const struct machine *machine)
{
	if (!machine_is_new(machine) || talos_awaits_render(context, machine))
		return NULL;
	return feed_one(gate_need(context, SOURCE_MACHINE_CONFIG, talos_config_subject(context, machine),
	                          &(struct reason){ 0 }));
}

/* An operator who mends a template should not have to ask for its command to be run again. */
static bool
is_unfit(const struct context *context, const struct machine *machine)
{
	const struct machine_config *fact = talos_config_fact(context, machine);
	struct talos_setup setup = talos_setup(context, machine);
	struct reason unused = { 0 };
	struct findings findings = { &unused };

	if (!fact || !machine_awaits_join(machine))
		return false;
	if (setup.config)
		talos_review_config(&findings, &setup);
	return !setup.config ? fact->error || !talos_config_is_trial(context, machine)
	                     : findings.worst == BROKEN;
}

/* The machine then has other addresses, for which the command would run again with a placeholder. */
static bool
has_taken_config(const struct context *context, const struct machine *machine)
{
	const struct host *host = feed_one(machine_feed(context, machine, SOURCE_HOST));
	enum expect service = machine->state->expect.service;

	return service == EXPECT_YES ||
	       (service == EXPECT_EITHER && host && host->talos && !host->talos->maintenance);
}

void
talos_subscribe_config(const struct context *context, const struct machine *machine,
                       struct subscriber *subscriber)
{
	struct pool *pool = &subscriber->subscriptions->pool;
	const char *command = machine->target.spec->talos.config_command;

	if (has_taken_config(context, machine) || talos_awaits_render(context, machine))
		return;
	/* A successor has the old Node's role, so until the Nodes are read the command would get a guess. */
	if (command && !feed_all(context_feed(context, SOURCE_NODES)).len)
		return;

	struct subscription *subscription = subscribe(subscriber, SOURCE_MACHINE_CONFIG,
	                                              pool_str(pool, talos_config_subject(context, machine)));

	subscription->target = target_copy(pool, &machine->target);
	if (!command)
		return;

	struct pairs environment = environment_of(context, machine);

	subscription->line = command;
	subscription->values = pairs_copy(pool, &environment);
	pairs_add(pool, &subscription->values, "unfit", is_unfit(context, machine) ? "yes" : NULL);
}
