#include "config/runbook.h"

#include "base/str.h"
#include "config/values.h"
#include "core/catalog.h"

const char *const runbook_hook_names[] = { "before-join",  "after-join",    "before-drain",
	                                   "after-delete", "before-reboot", "after-reboot",
	                                   "start",        "end",           NULL };

void
runbook_gate_names(struct pool *pool, struct names *names)
{
	for (size_t i = 0; gate_at(i); i++)
		names_add(pool, names, gate_at(i)->name);
}

void
runbook_action_names(struct pool *pool, struct names *names)
{
	for (size_t i = 0; action_at(i); i++)
		names_add(pool, names, action_at(i)->name);
}

static int
add_gate(const struct yaml *node, void *out, struct err *err)
{
	struct gates *gates = out;
	struct names known = { 0 };
	const char *name;

	if (yaml_text(node, &name, err) < 0)
		return -1;

	const struct gate *gate = gate_find(name);

	if (!gate) {
		runbook_gate_names(node->file->pool, &known);
		return yaml_unknown(node, "gate", name, &known, err);
	}
	EACH (earlier, gates) {
		if (*earlier == gate)
			return yaml_fail(node, err, "gate %s is listed twice", name);
	}
	*list_add(node->file->pool, gates) = gate;
	return 0;
}

static int
read_gates(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_gate, out, err);
}

static int
read_action(const struct yaml *node, void *out, struct err *err)
{
	const struct action **action = out;
	struct names known = { 0 };
	const char *name;

	if (yaml_text(node, &name, err) < 0)
		return -1;
	*action = action_find(name);
	if (*action)
		return 0;
	runbook_action_names(node->file->pool, &known);
	return yaml_unknown(node, "action", name, &known, err);
}

static int
read_side(const struct yaml *node, void *out, struct err *err)
{
	int index = yaml_choice(node, "node", (const char *const[]){ "old", "new", NULL }, err);

	*(enum side *)out = index == 0 ? SIDE_OLD : SIDE_NEW;
	return index < 0 ? -1 : 0;
}

static int
read_answer(const struct yaml *node, void *out, struct err *err)
{
	bool yes;

	if (yaml_bool(node, &yes, err) < 0)
		return -1;
	*(enum answer *)out = yes ? ANSWER_YES : ANSWER_NO;
	return 0;
}

static int
read_line_or_none(const struct yaml *node, void *out, struct err *err)
{
	const char **line = out;

	if (yaml_text(node, line, err) < 0)
		return -1;
	if (str_eq_nocase(*line, "none"))
		*line = NULL;
	return 0;
}

static int
read_platform(const struct yaml *node, void *out, struct err *err)
{
	struct names known = { 0 };

	EACH_DISTRO (distro, &builtin_catalog)
		names_add(node->file->pool, &known, distro->name);
	names_add(node->file->pool, &known, "auto");
	*list_add(node->file->pool, &known) = NULL;

	int index = yaml_choice(node, "platform", known.at, err);

	*(const struct distro **)out = distro_at((size_t)MAX(index, 0));
	return index < 0 ? -1 : 0;
}

/* What the keys of any step can set. */
struct draft {
	struct step step;
	struct command command;
	const struct yaml *hook;
	const struct distro *platform;
};

#define AT(member) offsetof(struct draft, member)
// clang-format off
#define TARGET_FIELDS \
	{ "node", read_side, AT(step.side) }, \
	{ "role", value_roles, AT(step.roles) }, \
	{ "platform", read_platform, AT(platform) }, \
	{ "dead", read_answer, AT(step.if_dead) }
#define COMMAND_FIELDS \
	{ "name", value_name, AT(command.name), .required = true }, \
	{ "run", yaml_text, AT(command.run), .required = true }, \
	{ "check", read_line_or_none, AT(command.check) }, \
	{ "undo", read_line_or_none, AT(command.undo) }, \
	{ "finally", read_line_or_none, AT(command.finally) }, \
	{ "timeout", yaml_duration, AT(command.timeout_ms) }
// clang-format on

static bool
takes_side(enum scope scope, enum side side)
{
	return scope & 1U << side;
}

static int
finish_command(const struct yaml *node, struct draft *draft, struct err *err)
{
	static const char *const declared[] = { "check", "undo" };
	struct command *command = pool_alloc(node->file->pool, sizeof(*command));

	for (size_t i = 0; i < COUNT(declared); i++) {
		if (!yaml_get(node, declared[i]))
			return yaml_fail(node, err, "command %s must declare '%s': a shell line, or none",
			                 draft->command.name, declared[i]);
	}
	*command = draft->command;
	draft->step.title = command->name;
	draft->step.action = action_find("command");
	draft->step.command = command;
	return 0;
}

static int
read_command(const struct yaml *node, struct draft *draft, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "do", read_action, AT(step.action) },
		COMMAND_FIELDS,
		TARGET_FIELDS,
		{ 0 },
	};

	return yaml_read(node, fields, draft, err) < 0 ? -1 : finish_command(node, draft, err);
}

static int
read_do(const struct yaml *node, struct draft *draft, struct err *err)
{
	static const struct yaml_field fields[] = { { "do", read_action, AT(step.action) },
		                                    TARGET_FIELDS,
		                                    { 0 } };
	struct step *step = &draft->step;

	/* The action first, since it decides which other keys there are. */
	if (read_action(yaml_get(node, "do"), &step->action, err) < 0)
		return -1;
	if (step->action == action_find("command"))
		return read_command(node, draft, err);
	if (yaml_read(node, fields, draft, err) < 0)
		return -1;

	const struct action *action = step->action;

	step->title = action->name;
	if (step->side && !takes_side(action->scope, step->side))
		return yaml_fail(node, err, "%s does not apply to the %s node", action->name,
		                 side_name(step->side));
	if (!step->side && takes_side(action->scope, SIDE_OLD) && takes_side(action->scope, SIDE_NEW))
		return yaml_fail(node, err, "%s needs 'node': old or new", action->name);
	if (!step->side)
		step->side = takes_side(action->scope, SIDE_OLD)   ? SIDE_OLD
		             : takes_side(action->scope, SIDE_NEW) ? SIDE_NEW
		                                                   : SIDE_NONE;
	return 0;
}

static int
read_await(const struct yaml *node, struct draft *draft, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "await", read_gates, AT(step.gates) },
		{ "name", value_name, AT(step.title) },
		TARGET_FIELDS,
		{ 0 },
	};
	struct step *step = &draft->step;

	if (yaml_read(node, fields, draft, err) < 0)
		return -1;
	if (!step->gates.len)
		return yaml_fail(node, err, "'await' names no gate");
	EACH (each, &step->gates) {
		const struct gate *gate = *each;

		if (step->side && gate->scope != ON_CLUSTER && !takes_side(gate->scope, step->side))
			return yaml_fail(node, err, "gate %s does not judge the %s node", gate->name,
			                 side_name(step->side));
		step->title = str_or(step->title, gate->name);
	}
	return 0;
}

static int
add_hook(const struct yaml *node, struct runbook_steps *steps, struct err *err)
{
	static const struct yaml_field fields[] = { { "hook", yaml_node, AT(hook), .required = true },
		                                    { 0 } };
	struct draft draft = { 0 };
	int index = yaml_read(node, fields, &draft, err) < 0
	                    ? -1
	                    : yaml_choice(draft.hook, "hook", runbook_hook_names, err);

	if (index < 0)
		return -1;
	EACH (earlier, steps) {
		if (earlier->is_hook && (int)earlier->hook == index)
			return yaml_fail(node, err, "hook %s is already on line %d",
			                 runbook_hook_names[index], earlier->source->line);
	}
	*list_add(node->file->pool, steps) = (struct runbook_step){ node, .is_hook = true, .hook = index };
	return 0;
}

static int
add_step(const struct yaml *node, void *out, struct err *err)
{
	struct runbook_steps *steps = out;
	struct draft draft = { 0 };
	const struct yaml *action = yaml_get(node, "do"), *await = yaml_get(node, "await");

	if (!!action + !!await + !!yaml_get(node, "hook") != 1)
		return yaml_fail(node, err,
		                 "a step must have exactly one of the keys 'do', 'await' and 'hook'");
	if (!action && !await)
		return add_hook(node, steps, err);
	if ((action ? read_do : read_await)(node, &draft, err) < 0)
		return -1;
	*list_add(node->file->pool, steps) =
		(struct runbook_step){ node, .platform = draft.platform, .step = draft.step };
	return 0;
}

static int
read_steps(const struct yaml *node, void *out, struct err *err)
{
	const struct runbook_steps *steps = out;

	if (yaml_expect(node, YAML_LIST, err) < 0 || yaml_each(node, add_step, out, err) < 0)
		return -1;
	EACH (step, steps) {
		if (step->step.side)
			return 0;
	}
	return yaml_fail(node, err, "no step names a node");
}

static int
add_command(const struct yaml *node, void *out, struct err *err)
{
	static const struct yaml_field fields[] = { COMMAND_FIELDS, { 0 } };
	struct runbook_steps *steps = out;
	struct draft draft = { 0 };

	if (node->kind != YAML_MAP)
		return yaml_fail(node, err, "a command must be a mapping with name, run, check and undo");
	if (yaml_read(node, fields, &draft, err) < 0 || finish_command(node, &draft, err) < 0)
		return -1;
	*list_add(node->file->pool, steps) = (struct runbook_step){ node, .step = draft.step };
	return 0;
}

int
runbook_read_commands(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_command, out, err);
}

int
runbook_load(struct runbook *runbook, struct pool *pool, const char *path, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "summary", yaml_text, offsetof(struct runbook, summary), .required = true },
		{ "caveat", yaml_text, offsetof(struct runbook, caveat) },
		{ "platform", read_platform, offsetof(struct runbook, distro) },
		{ "roles", value_roles, offsetof(struct runbook, roles) },
		{ "takeover", yaml_bool, offsetof(struct runbook, takeover) },
		{ "stop-on", read_gates, offsetof(struct runbook, stops), .required = true },
		{ "steps", read_steps, offsetof(struct runbook, steps), .required = true },
		{ 0 },
	};
	const struct yaml *root = yaml_load(pool, path, YAML_STRICT, err);
	const char *file = basename(path);
	size_t suffix = str_ends(file, ".yaml")  ? strlen(".yaml")
	                : str_ends(file, ".yml") ? strlen(".yml")
	                                         : 0;

	*runbook = (struct runbook){ .source = root,
		                     .name = pool_strn(pool, file, strlen(file) - suffix),
		                     .distro = distro_at(0) };
	return root ? yaml_read(root, fields, runbook, err) : -1;
}

/* The first point comes after the preflight, so that no command runs for a replacement that cannot begin. */
void
runbook_add_outer_hooks(struct runbook *runbook, const struct yaml *source)
{
	struct runbook_steps steps = { 0 };
	struct runbook_step start = { source, true, HOOK_START }, end = { source, true, HOOK_END };
	bool has_start = false, has_end = false;

	EACH (step, &runbook->steps) {
		has_start |= step->is_hook && step->hook == HOOK_START;
		has_end |= step->is_hook && step->hook == HOOK_END;
	}
	EACH (step, &runbook->steps) {
		if (!has_start && (step->is_hook || step->step.action)) {
			*list_add(source->file->pool, &steps) = start;
			has_start = true;
		}
		*list_add(source->file->pool, &steps) = *step;
	}
	if (!has_end)
		*list_add(source->file->pool, &steps) = end;
	runbook->steps = steps;
}
