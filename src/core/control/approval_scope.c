#include "core/control/approval_scope.h"

#include "base/str.h"
#include "core/actions/consents.h"
#include "core/cluster/steps.h"
#include "core/cluster/workloads.h"
#include "core/control/deadline.h"
#include "core/control/state.h"

/* A dialog holds only so many rows, and what it has not shown is asked for when its turn comes. */
enum {
	MOST_LOSSES = 80,
	MOST_OUTAGES = 40,
	MOST_NAMED = 12,
};

/* A pod that moves to a node which is drained later has another UID there, and loses its emptyDir again. */
static const char *
loss_subject(const struct approval_scope *scope, const struct context *context, const struct loss *loss)
{
	const struct pod *pod = scope->all && loss->consent == CONSENT_EMPTYDIR
	                                ? feed_get(context_feed(context, SOURCE_PODS), loss->name)
	                                : NULL;

	return str_or(pod ? pod_workload_name(context, pod) : NULL, loss->key);
}

static void
describe_losses(const struct context *context, const struct planned *first, const struct planned *end,
                const struct pairs *agreed, struct approval_scope *scope, struct preview *preview)
{
	struct losses losses = { 0 };
	struct pairs known = progress_is_open(context->progress)
	                             ? pairs_copy(preview->pool, &context->progress->agreed)
	                             : (struct pairs){ 0 };
	bool scratch = false;
	size_t count = 0;

	for (const struct planned *planned = first; planned < end; planned++) {
		EACH (loss, &planned->losses) {
			if (count++ >= MOST_LOSSES)
				continue;
			*list_add(preview->pool, &losses) = *loss;
			scratch |= loss->consent == CONSENT_EMPTYDIR;
			pairs_add(preview->pool, &scope->losses, loss_subject(scope, context, loss),
			          loss->text);
			pairs_add(preview->pool, &known, loss->key,
			          pairs_get(agreed, loss_subject(scope, context, loss)));
		}
	}
	preview_losses(preview, context->window, &losses, &known);
	if (count > losses.len)
		preview_line(preview, TONE_BAD, "%zu more losses are asked for when their node comes up.",
		             count - losses.len);
	if (scratch && scope->all)
		preview_line(preview, TONE_BAD,
		             "Pods move during the window, so this covers the emptyDir data of every pod of "
		             "those workloads.");
}

static void
describe_outages(const struct planned *first, const struct planned *end, struct approval_scope *scope,
                 struct preview *preview)
{
	size_t count = 0;

	for (const struct planned *planned = first; planned < end; planned++) {
		EACH (outage, &planned->outages) {
			if (count++ >= MOST_OUTAGES)
				continue;
			names_add_once(preview->pool, &scope->outages, outage->subject);
			preview_line(preview, TONE_BAD, "Outage: %s, as %s.", outage->text, outage->cause);
		}
	}
	if (count > MOST_OUTAGES)
		preview_line(preview, TONE_BAD, "%zu more outages are asked for when their node comes up.",
		             count - MOST_OUTAGES);
	if (count && end - first > 1)
		preview_line(preview, TONE_BAD,
		             "A pod that moves to a later node would be down again there.");
}

static const char *
steps_text(struct pool *pool, const struct planned *planned)
{
	const struct replacement *replacement = planned->progress->replacement;
	const char *text = NULL;

	for (size_t i = 0; i < replacement->steps.len; i++) {
		const char *title = replacement->steps.at[i].title;

		if (planned->steps >> i & 1)
			text = text ? pool_printf(pool, "%s, %s", text, title) : title;
	}
	return planned->skip ? "skipped, as no reboot is needed" : str_or(text, "finish");
}

/* Replacements in a row with the same steps share one line. */
static void
describe_steps(const struct planned *first, const struct planned *end, struct preview *preview)
{
	struct names nodes = { 0 }, lines = { 0 };

	for (const struct planned *planned = first; planned < end; planned++) {
		const struct replacement *replacement = planned->progress->replacement;
		const char *steps = steps_text(preview->pool, planned);

		names_add(preview->pool, &nodes,
		          replacement->old.name && replacement->successor.name
		                  ? pool_printf(preview->pool, "%s > %s", replacement->old.name,
		                                replacement->successor.name)
		                  : replacement_name(replacement));
		for (size_t i = 0; !planned->skip && i < replacement->steps.len; i++) {
			const struct command *command = replacement->steps.at[i].command;

			if (command && planned->steps >> i & 1)
				names_add_once(
					preview->pool, &lines,
					pool_printf(preview->pool, "%s: %s", command->name, command->run));
		}
		if (planned + 1 < end && nodes.len < MOST_NAMED &&
		    str_eq(steps, steps_text(preview->pool, planned + 1)))
			continue;
		preview_line(preview, TONE_HEADING,
		             "Steps for %s:", names_phrase(preview->pool, &nodes, MOST_NAMED));
		preview_line(preview, TONE_PLAIN, "  %s: %s", replacement->runbook, steps);
		nodes = (struct names){ 0 };
	}
	EACH (line, &lines)
		preview_line(preview, TONE_COMMAND, "%s", *line);
}

static void
describe_way_back(const struct planned *first, const struct planned *end, struct preview *preview)
{
	struct names lasting = { 0 }, crossings = { 0 };

	for (const struct planned *planned = first; planned < end; planned++) {
		EACH (what, &planned->cannot_undo)
			names_add_once(preview->pool, &lasting, *what);
		if (planned->no_return)
			names_add(preview->pool, &crossings,
			          pool_printf(preview->pool, "%s %s", planned->no_return->title,
			                      replacement_name(planned->progress->replacement)));
	}
	if (crossings.len)
		preview_line(preview, TONE_WARN, "It asks again at the point of no return: %s.",
		             names_phrase(preview->pool, &crossings, 3));
	preview_line(preview, TONE_PLAIN, "X halts at any time. B rolls back the open replacement%s.",
	             crossings.len ? ", until that point" : "");
	EACH (what, &lasting)
		preview_line(preview, TONE_WARN, "A rollback does not undo %s.", *what);
}

struct approval_scope
scope_describe(struct core *core, bool all, const struct pairs *agreed, struct preview *preview)
{
	const struct context *context = core_context(core, core_focus(core));
	const struct plan_cache *plan = plan_cache_get(core, all);
	const struct planned *first = all ? plan->items.at : plan_cache_find(plan, context->progress);
	const struct planned *end = first ? first + (all ? plan->items.len : 1) : NULL;
	struct approval_scope scope = { .all = all };

	if (!first)
		return scope;
	describe_losses(context, first, end, agreed, &scope, preview);
	describe_outages(first, end, &scope, preview);
	for (const struct planned *planned = first; planned < end; planned++) {
		*list_add(preview->pool, &scope.replacements) =
			(struct approved){ planned->progress, planned->node_uid, planned->steps,
			                   planned->skip };
		if (planned->state == STATE_FAIL)
			preview_line(preview, TONE_BAD, "It will get no further than %s: %s.",
			             replacement_name(planned->progress->replacement), planned->verdict);
	}
	for (size_t i = 0; all && i < plan->obstacles.len; i++)
		preview_line(preview, TONE_BAD, "It will not get through: %s.", plan->obstacles.at[i]);
	if (deadline_warning(context))
		preview_line(preview, TONE_BAD, "Late: %s.", deadline_warning(context));
	preview_line(
		preview, TONE_PLAIN, "Takes about %s%s.",
		units_duration(MAX(all ? plan->estimate_ms : first->estimate_ms, 1000) / 1000 * 1000).text,
		preview->lines.len ? "" : ", with no loss and no outage");
	describe_steps(first, end, preview);
	describe_way_back(first, end, preview);
	return scope;
}

struct approval_scope
scope_copy(struct pool *pool, const struct approval_scope *scope)
{
	struct approval_scope copy = { .all = scope->all,
		                       .losses = pairs_copy(pool, &scope->losses),
		                       .outages = names_copy(pool, &scope->outages) };

	EACH (approved, &scope->replacements)
		*list_add(pool, &copy.replacements) =
			(struct approved){ approved->progress, pool_str(pool, approved->node_uid),
			                   approved->steps, approved->skipped };
	return copy;
}

const struct approved *
scope_find(const struct approval_scope *scope, const struct progress *progress)
{
	EACH (approved, &scope->replacements) {
		if (approved->progress == progress)
			return approved;
	}
	return NULL;
}

/* Once a replacement has begun, its pins and its guards see to these. */
static const char *
start_exceeded(const struct approved *approved, const struct context *context, bool first)
{
	const struct node *node = context->old ? context->old->node : NULL;

	if (node && !str_eq(node->meta.uid, approved->node_uid))
		return pool_printf(context->pool, "%s is another Node than the one that was shown",
		                   node->meta.name);
	if (approved->skipped)
		return "this node was to be skipped, and now needs its reboot";
	return first ? NULL : deadline_warning(context);
}

const char *
scope_exceeded(const struct approval_scope *scope, const struct proposal_details *details)
{
	const struct context *context = details->context;
	const struct approved *approved = scope_find(scope, context->progress);
	const struct preview *preview = &details->preview;

	/* The only decision that is ever next is a skip, which changes nothing. */
	if (!details->act.run)
		return NULL;
	EACH (box, &preview->consents) {
		if (box->consent == CONSENT_NO_RETURN)
			return "this is the point of no return";
		if (!loss_kind_of(box->consent))
			return "this step needs a consent of its own";
	}
	EACH (loss, &preview->asked) {
		if (!pairs_get(&scope->losses, loss_subject(scope, context, loss)))
			return pool_printf(context->pool, "the loss of %s was not shown", loss->name);
	}
	EACH (subject, &preview->down) {
		if (!names_has(&scope->outages, *subject))
			return pool_printf(context->pool, "the outage of %s was not shown", *subject);
	}
	if (details->act.run->step < 0 || !(approved->steps >> details->act.run->step & 1))
		return "this step was not in the plan";
	return progress_is_open(context->progress)
	               ? NULL
	               : start_exceeded(approved, context, approved == scope->replacements.at);
}
