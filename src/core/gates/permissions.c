/* Asks the API server and vCenter beforehand for each right that the window and its rollback would use. */
#include "base/str.h"
#include "core/cluster/canary.h"
#include "core/cluster/longhorn.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

struct needed_right {
	const char *verb, *resource;
	const char *space, *name; /* Either may be NULL. */
	bool of_canary;
};

struct needed_rights {
	struct needed_right *at;
	size_t len;
};

/* Returns the subject of the right's SOURCE_RIGHT feed. */
static const char *
subject_of(struct pool *pool, const struct needed_right *right)
{
	return pool_printf(pool, "%s %s%s%s%s%s", right->verb, right->resource, right->space ? " " : "",
	                   str_or(right->space, ""), right->name ? " " : "", str_or(right->name, ""));
}

static struct needed_rights
rights_needed(const struct context *context)
{
	const struct window *window = context->window;
	struct needed_rights rights = { 0 };
	bool joins = false, deletes = false;

	EACH (replacement, &window->replacements) {
		joins |= replacement->successor.name != NULL;
		EACH (step, &replacement->steps)
			deletes |= action_does(step->action, DOES_DELETE_NODE);
	}

	const struct longhorn_node *longhorn = longhorn_of(context)->nodes.at;
	bool evacuates = longhorn && (joins || deletes) && !window->drain.leaves_replicas;
	bool tries = joins && canary_is_on(window);
	const struct {
		bool needed;
		struct needed_right right;
	} rows[] = {
		{ true, { "get", "leases.coordination.k8s.io", "kube-system", "pitwall" } },
		{ true, { "create", "leases.coordination.k8s.io", "kube-system" } },
		{ true, { "update", "leases.coordination.k8s.io", "kube-system", "pitwall" } },
		{ true, { "get", "nodes" } },
		{ true, { "patch", "nodes" } },
		{ true, { "create", "pods/eviction" } },
		{ joins || deletes, { "delete", "nodes" } },
		{ joins, { "delete", "pods" } },
		{ evacuates,
		  { "patch", "nodes.longhorn.io", evacuates ? longhorn->object->meta.space : NULL } },
		{ tries, { "create", "jobs.batch", window->canary.space, .of_canary = true } },
		{ tries, { "delete", "jobs.batch", window->canary.space, .of_canary = true } },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		if (rows[i].needed)
			*list_add(context->pool, &rights) = rows[i].right;
	}
	return rights;
}

/* An open replacement was checked as it began. What is refused later fails with its own reason. */
static bool
is_due(const struct context *context)
{
	return context->replacement && context->progress == run_current(context->run) &&
	       !progress_is_open(context->progress) && !context->window->staging;
}

static enum verdict
check_cluster(const struct context *context, struct reason *why)
{
	struct needed_rights rights = rights_needed(context);
	char missing[LINE_SIZE] = "";
	bool of_canary = false;

	EACH (right, &rights) {
		const struct feed *feed =
			gate_need(context, SOURCE_RIGHT, subject_of(context->pool, right), why);
		const struct reply *reply = feed_one(feed);

		if (!reply)
			return feed ? because(why, SKIPPED, "this server reviews no rights") : UNKNOWN;
		if (reply->ok)
			continue;
		str_append(missing, "%s%s %s%s%s", *missing ? ", " : "", right->verb, right->resource,
		           right->space ? " in " : "", str_or(right->space, ""));
		of_canary |= right->of_canary;
	}
	if (*missing)
		return because(
			why, BROKEN, "this user may not %s%s", missing,
			of_canary ? ". The Jobs are the canary's: set canary.namespace, or 'canary: false'"
				  : "");
	return because(why, MET, "this user has the %zu rights to act", rights.len);
}

static bool
may_be_switched(const struct machine *machine)
{
	if (progress_state_is_final(machine->progress->state))
		return false;
	EACH (step, &machine->progress->replacement->steps) {
		if (step->action && step->action->needs_power &&
		    (step->side == SIDE_OLD) == machine_is_old(machine))
			return true;
	}
	return false;
}

/* Other gates report a VM that cannot be read. */
static void
check_vm(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	const char *vm = machine->target.spec->vm;

	if (machine_feed(context, machine, SOURCE_POWER)->state == FEED_LOADING)
		findings_need(findings, context, SOURCE_POWER, machine->target.id.text, UNKNOWN);
	if (!power)
		return;
	if (power->privileges_error)
		findings_add(findings, DOUBTFUL, "the privileges on %s are not known: %s", vm,
		             power->privileges_error);
	EACH (privilege, &power->denied)
		findings_add(findings, BROKEN, "vCenter's user lacks %s on %s", *privilege, vm);
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	if (!is_due(context))
		return because(why, SKIPPED, "checked before each replacement begins");

	enum verdict verdict = check_cluster(context, why);
	struct findings findings = { why };

	if (verdict != MET && verdict != SKIPPED)
		return verdict;
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine->target.spec->power == POWER_VSPHERE && may_be_switched(machine))
			check_vm(&findings, context, machine);
	}
	return findings_end(&findings, verdict, "%s", why->text);
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	struct needed_rights rights = is_due(context) ? rights_needed(context) : (struct needed_rights){ 0 };

	EACH (right, &rights)
		subscribe(subscriber, SOURCE_RIGHT, subject_of(context->pool, right));
}

const struct gate gate_permissions = {
	.name = "permissions",
	.help = "The cluster and vCenter grant every change that the window and its rollback may make.",
	.advice = "Grant the rights that the reason lists.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
	.subscribe = subscribe_sources,
};
