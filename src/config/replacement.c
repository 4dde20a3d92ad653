#include "config/replacement.h"

#include <errno.h>
#include <unistd.h>

#include "base/str.h"
#include "config/data.h"
#include "config/flatten.h"
#include "config/implied.h"
#include "config/machine.h"
#include "config/runbook.h"
#include "config/talos/talos.h"
#include "core/catalog.h"

enum {
	MAX_REPLACEMENTS = 1000,
};

struct hooks {
	const struct yaml *source;
	struct runbook_steps commands[HOOK_POINTS];
	bool placed[HOOK_POINTS];
};

struct draft {
	const struct yaml *source;
	struct replacement replacement;
	struct runbook runbook;
	struct hooks hooks;
};

static int
read_hooks(const struct yaml *node, void *out, struct err *err)
{
	struct yaml_field fields[HOOK_POINTS + 1] = { 0 };
	struct hooks *hooks = out;

	for (size_t i = 0; i < HOOK_POINTS; i++)
		fields[i] = (struct yaml_field){ runbook_hook_names[i], runbook_read_commands,
			                         i * sizeof(*hooks->commands) };
	hooks->source = node;
	return yaml_read(node, fields, hooks->commands, err);
}

/* A command that would never run is a mistake, not a choice. */
static int
check_hooks_placed(const struct hooks *hooks, struct err *err)
{
	for (size_t i = 0; i < HOOK_POINTS; i++) {
		if (hooks->commands[i].len && !hooks->placed[i])
			return yaml_fail(
				yaml_get(hooks->source, runbook_hook_names[i]), err,
				"hook %s would never run: no runbook that it applies to has that point",
				runbook_hook_names[i]);
	}
	return 0;
}

static int
read_runbook(const struct yaml *node, void *out, struct err *err)
{
	struct pool *pool = node->file->pool;
	const char *name, *path;

	if (yaml_text(node, &name, err) < 0)
		return -1;
	if (data_is_path(name))
		path = yaml_resolve(node, name, err);
	else if (!(path = data_find(pool, "runbooks", name, err)))
		return yaml_fail(node, err, "%s", err->text);
	if (path && access(path, R_OK) < 0)
		return yaml_fail(node, err, "runbook %s: %s", path, strerror(errno));
	if (!path || runbook_load(out, pool, path, err) < 0)
		return -1;
	runbook_add_outer_hooks(out, node);
	return 0;
}

static int64_t
command_timeout_ms(const struct window *window, const struct step *step)
{
	if (step->command->timeout_ms)
		return step->command->timeout_ms;
	EACH (timeout, &window->timeouts) {
		if (str_eq(timeout->name, "command"))
			return timeout->ms;
	}
	return step->action->timeout_ms;
}

static int
add_step(struct window *window, struct draft *draft, const struct runbook_step *from, struct err *err)
{
	struct replacement *replacement = &draft->replacement;
	struct step step = from->step;

	if (replacement->steps.len == RUNBOOK_MAX_STEPS)
		return yaml_fail(draft->source, err, "runbook %s has more than %d steps, counting hooks",
		                 replacement->runbook, RUNBOOK_MAX_STEPS);
	if (step.command) {
		struct command *command = pool_alloc(&window->pool, sizeof(*command));

		EACH (earlier, &replacement->steps) {
			if (earlier->command && str_eq(earlier->title, step.title))
				return yaml_fail(from->source, err, "another command is already named %s",
				                 step.title);
		}
		*command = *step.command;
		command->timeout_ms = command_timeout_ms(window, &step);
		step.command = command;
	}
	*list_add(&window->pool, &replacement->steps) = step;
	return 0;
}

static int
add_hook(struct window *window, struct draft *draft, struct hooks *hooks, enum hook_point point,
         struct err *err)
{
	hooks->placed[point] = true;
	EACH (command, &hooks->commands[point]) {
		struct runbook_step placed = *command;

		/* Its side says which machine it is about, and so when a rollback undoes it. */
		placed.step.side = point == HOOK_BEFORE_JOIN || point == HOOK_AFTER_JOIN ||
		                                   (point >= HOOK_START && !draft->replacement.old.name)
		                           ? SIDE_NEW
		                           : SIDE_OLD;
		if (add_step(window, draft, &placed, err) < 0)
			return -1;
	}
	return 0;
}

/* The window's gates for a point are awaited after its commands, which may be what they wait for. */
static int
add_awaited(struct window *window, struct draft *draft, const struct runbook_step *hook, struct err *err)
{
	EACH (gate, &window->gates) {
		struct runbook_step wait = { hook->source, .step = { (*gate)->name, .gates = { gate, 1 } } };

		if (str_eq((*gate)->rule->hook, runbook_hook_names[hook->hook]) &&
		    add_step(window, draft, &wait, err) < 0)
			return -1;
	}
	return 0;
}

static int
add_steps(struct window *window, struct draft *draft, struct hooks *shared, struct err *err)
{
	EACH (step, &draft->runbook.steps) {
		if (step->platform && step->platform != draft->replacement.distro)
			continue;
		if (step->is_hook ? add_hook(window, draft, shared, step->hook, err) < 0 ||
		                            add_hook(window, draft, &draft->hooks, step->hook, err) < 0 ||
		                            add_awaited(window, draft, step, err) < 0
		                  : add_step(window, draft, step, err) < 0)
			return -1;
	}
	return check_hooks_placed(&draft->hooks, err);
}

/* The runbook's steps say which machines there must be, and what must be known about each. */
static int
check_side(const struct draft *draft, enum side side, struct err *err)
{
	const struct replacement *replacement = &draft->replacement;
	const struct machine_spec *machine = side == SIDE_OLD ? &replacement->old : &replacement->successor;
	const char *key = side == SIDE_OLD ? "old" : "new";
	const struct yaml *node = yaml_get(draft->source, key);
	enum answer skipped = replacement->old.dead ? ANSWER_NO : ANSWER_YES;
	bool used = false;

	EACH (step, &replacement->steps) {
		if (step->side != side)
			continue;
		used = true;
		if (!node)
			return yaml_fail(draft->source, err, "runbook %s needs '%s'", replacement->runbook,
			                 key);
		if (!step->action || step->if_dead == skipped)
			continue;

		if (step->action->needs_power && machine->power == POWER_NONE)
			return yaml_fail(node, err, "%s needs 'vm', 'bmc' or 'power', for the step %s",
			                 machine->name, step->title);
		/* An old node's address can be read from the cluster. */
		if (step->action->needs_host && side == SIDE_NEW && !machine->ip)
			return yaml_fail(node, err, "%s needs 'ip', for the step %s", machine->name,
			                 step->title);
	}
	if (node && !used)
		return yaml_fail(node, err, "runbook %s has no use for '%s'", replacement->runbook, key);
	return 0;
}

static int
check_distro(const struct window *window, const struct replacement *replacement, const struct yaml *node,
             struct err *err)
{
	const struct distro *distro = replacement->distro, *earlier = window_distro(window);

	EACH (step, &replacement->steps) {
		if (!step->action || distro_offers(distro, step->action))
			continue;

		const struct distro *needed = action_distro(step->action);

		/* A runbook that names no platform may have steps that work over SSH. */
		if (distro->access != ACCESS_NONE || needed->access != ACCESS_SSH)
			return yaml_fail(node, err, "the step %s of runbook %s needs 'platform: %s'",
			                 step->title, replacement->runbook, needed->name);
	}
	if (earlier && distro->access != ACCESS_NONE && distro != earlier)
		return yaml_fail(node, err,
		                 "a window is for one cluster, on RKE2 or on Talos; one for Talos has a "
		                 "section 'talos'");
	return 0;
}

/* The key by which two machines would be taken for one, or NULL. */
static const char *
shared_key(const struct machine_spec *a, const struct machine_spec *b, const char **value)
{
	bool two_systems = a->bmc.system && b->bmc.system && !str_eq(a->bmc.system, b->bmc.system);
	const struct pair same[] = {
		{ "bmc", str_eq(a->bmc.url, b->bmc.url) && !two_systems ? a->bmc.url : NULL },
		{ "vm", str_eq(a->vm, b->vm) ? a->vm : NULL },
		{ "name", str_eq(a->name, b->name) ? a->name : NULL },
		{ "ip", str_eq(a->ip, b->ip) ? a->ip : NULL },
	};

	for (size_t i = 0; i < COUNT(same); i++) {
		if ((*value = same[i].value))
			return same[i].key;
	}
	return NULL;
}

static int
check_pair(const struct draft *draft, struct err *err)
{
	const struct replacement *replacement = &draft->replacement;
	const struct yaml *successor = yaml_get(draft->source, "new");
	const char *value, *key = shared_key(&replacement->old, &replacement->successor, &value);

	if (str_eq(key, "vm"))
		return yaml_fail(yaml_get(successor, key), err, "old and new are the same VM, %s", value);
	if (str_eq(key, "bmc"))
		return yaml_fail(yaml_get(successor, key), err, "old and new have the same BMC, %s", value);
	if (key && !replacement->takeover)
		return yaml_fail(yaml_get(successor, key), err,
		                 "old and new share the %s %s, but runbook %s is no takeover", key, value,
		                 replacement->runbook);
	if (!key && replacement->takeover)
		return yaml_fail(draft->source, err,
		                 "runbook %s is a takeover: give old and new the same name or the same ip",
		                 replacement->runbook);
	if (replacement->roles && replacement->successor.roles &&
	    !(replacement->roles & replacement->successor.roles))
		return yaml_fail(yaml_get(successor, "roles"), err,
		                 "runbook %s is not for nodes with these roles", replacement->runbook);
	return 0;
}

static int
check_unused(const struct window *window, const struct yaml *list, const struct machine_spec *machine,
             const struct yaml *node, struct err *err)
{
	for (size_t i = 0; i < window->replacements.len; i++) {
		const struct replacement *earlier = &window->replacements.at[i];
		const char *value, *key = shared_key(machine, &earlier->old, &value);

		if (key || (key = shared_key(machine, &earlier->successor, &value)))
			return yaml_fail(yaml_get(node, key), err,
			                 "%s %s is already in the replacement on line %d", key, value,
			                 list->items.at[i].line);
	}
	return 0;
}

/* Any host that is not said to run Talos is reached over SSH. */
static const struct distro *
own_distro(const struct window *window)
{
	if (window_distro(window))
		return window_distro(window);
	return distro_find(window->talos.given ? "talos" : "rke2");
}

static void
add_stop(struct window *window, struct replacement *replacement, const struct gate *gate)
{
	EACH (stop, &replacement->stops) {
		if (*stop == gate)
			return;
	}
	*list_add(&window->pool, &replacement->stops) = gate;
}

/* These stop every runbook of a window that has them. */
static void
add_window_stops(struct window *window, struct replacement *replacement)
{
	EACH (gate, &window->gates) {
		if (!(*gate)->rule->hook)
			add_stop(window, replacement, *gate);
	}
	if (window->alertmanager.given)
		add_stop(window, replacement, gate_find("alerts"));
	if (window->rest_ms)
		add_stop(window, replacement, gate_find("rest"));
}

static bool
has_command_before_reboot(const struct draft *draft, const struct hooks *shared)
{
	return draft->hooks.commands[HOOK_BEFORE_REBOOT].len || shared->commands[HOOK_BEFORE_REBOOT].len;
}

/* An old machine's kernel, OS and version are those that it must have after its reboot. */
static int
finish_reboot(const struct window *window, struct draft *draft, const struct hooks *shared, struct err *err)
{
	struct machine_spec *old = &draft->replacement.old;
	const struct yaml *node = yaml_get(draft->source, "old");

	if (!replacement_reboots(&draft->replacement)) {
		const char *key = old->os ? "os" : old->kernel ? "kernel" : old->version ? "version" : NULL;

		return key ? yaml_fail(yaml_get(node, key), err,
		                       "'%s' applies only to the new machine, or to one that reboots", key)
		           : 0;
	}
	if (old->dead)
		return yaml_fail(yaml_get(node, "dead"), err, "a dead machine cannot be rebooted");
	old->os = str_or(old->os, window->reboot.os);
	old->kernel = str_or(old->kernel, window->reboot.kernel);
	old->version = str_or(old->version, window->reboot.version);
	if (window->reboot.only_if_needed &&
	    (has_command_before_reboot(draft, shared) || window->reboot.command) && !old->os &&
	    !old->kernel && !old->version)
		return yaml_fail(node, err,
		                 "reboot.only-if-needed would skip %s before a command could patch it: state "
		                 "its kernel, os or version",
		                 old->name);
	return 0;
}

static void
add_runbook_values(struct window *window, const struct runbook *runbook)
{
	EACH (earlier, &window->replacements) {
		if (str_eq(earlier->runbook, runbook->name))
			return;
	}
	flatten(&window->values, pool_printf(&window->pool, "runbooks[%s]", runbook->name), runbook->source);
}

static int
add_replacement(struct window *window, const struct yaml *list, const struct yaml *node, struct hooks *shared,
                struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "runbook", read_runbook, offsetof(struct draft, runbook), .required = true },
		{ "old", machine_read_old, offsetof(struct draft, replacement.old) },
		{ "new", machine_read_new, offsetof(struct draft, replacement.successor) },
		{ "hooks", read_hooks, offsetof(struct draft, hooks) },
		{ 0 },
	};
	struct draft draft = { .source = node };
	struct replacement *replacement = &draft.replacement;

	if (yaml_read(node, fields, &draft, err) < 0)
		return -1;
	replacement->runbook = draft.runbook.name;
	replacement->caveat = draft.runbook.caveat;
	replacement->distro = draft.runbook.distro ? draft.runbook.distro : own_distro(window);
	if (replacement->distro->access == ACCESS_TALOS && replacement->successor.roles & ROLE_CONTROL_PLANE)
		replacement->successor.roles |= ROLE_ETCD;
	replacement->roles = draft.runbook.roles;
	replacement->takeover = draft.runbook.takeover;
	replacement->stops = draft.runbook.stops;
	add_window_stops(window, replacement);
	if (add_steps(window, &draft, shared, err) < 0 || check_side(&draft, SIDE_OLD, err) < 0 ||
	    check_side(&draft, SIDE_NEW, err) < 0 || check_pair(&draft, err) < 0 ||
	    check_distro(window, replacement, node, err) < 0 ||
	    finish_reboot(window, &draft, shared, err) < 0 ||
	    talos_check_replacement(window, replacement, node, err) < 0 ||
	    check_unused(window, list, &replacement->old, yaml_get(node, "old"), err) < 0 ||
	    check_unused(window, list, &replacement->successor, yaml_get(node, "new"), err) < 0)
		return -1;
	implied_steps_add(window, replacement);
	if (replacement->steps.len > MOST_STEPS)
		return yaml_fail(node, err,
		                 "runbook %s has more than %d steps, counting those that pitwall adds",
		                 replacement->runbook, MOST_STEPS);
	add_runbook_values(window, &draft.runbook);
	*list_add(&window->pool, &window->replacements) = *replacement;
	return 0;
}

int
replacements_read(struct window *window, const struct yaml *list, const struct yaml *hooks, struct err *err)
{
	struct hooks shared = { 0 };

	if ((hooks && read_hooks(hooks, &shared, err) < 0) || yaml_expect(list, YAML_LIST, err) < 0)
		return -1;
	if (!list->items.len || list->items.len > MAX_REPLACEMENTS)
		return yaml_fail(list, err, "a window must have from 1 to %d replacements", MAX_REPLACEMENTS);
	EACH (node, &list->items) {
		if (add_replacement(window, list, node, &shared, err) < 0)
			return -1;
	}
	EACH (gate, &window->gates) {
		for (size_t i = 0; i < HOOK_POINTS; i++) {
			if (str_eq((*gate)->rule->hook, runbook_hook_names[i]) && !shared.placed[i])
				return yaml_fail(
					list, err,
					"gate %s would never be awaited: no runbook here has the point %s",
					(*gate)->name, runbook_hook_names[i]);
		}
	}
	return check_hooks_placed(&shared, err);
}
