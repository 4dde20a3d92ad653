#include "core/actions/consents.h"

#include "core/actions/actions.h"
#include "core/cluster/longhorn.h"
#include "core/cluster/losses.h"
#include "core/cluster/pods.h"
#include "core/cluster/steps.h"
#include "core/gates/gates.h"

enum {
	MOST_NAMED = 3, /* A consent's line names this many. The lines above it name them all. */
};

static bool
machine_retires(const struct action_context *act)
{
	return act->machine->side == SIDE_OLD ? old_retires(act->context)
	                                      : act->machine->side == SIDE_NEW && act->run->rolls_back;
}

static bool
is_first_action(const struct action_context *act)
{
	return act->context->replacement && !progress_is_open(act->context->progress) &&
	       !act->run->rolls_back;
}

static struct losses
losses_of_action(const struct action_context *act, const struct pairs *pods)
{
	const struct context *context = act->context;
	bool awaits_jobs = act->run->call.action == &action_drain && !act->run->rolls_back;
	struct losses losses = is_first_action(act) ? losses_ahead(context) : (struct losses){ 0 };

	EACH (listed, pods) {
		const struct pod *pod = feed_get(context_feed(context, SOURCE_PODS), listed->key);

		if (!awaits_jobs || !pod_is_awaited(context, pod))
			losses_add_pod(context, &losses, pod, machine_retires(act));
	}
	if (action_retires(act->run->call.action))
		losses_add_node(context, &losses, act->machine->node);
	return losses;
}

struct pairs
losses_of_effect(const struct action_context *act, const struct effect *effect)
{
	const struct context *context = act->context;
	const struct pod *pod = feed_get(context_feed(context, SOURCE_PODS), effect->object);
	struct losses losses = { 0 };
	struct pairs texts = { 0 };

	if (pod && (effect->kind == EFFECT_EVICT || effect->kind == EFFECT_DELETE_POD))
		losses_add_pod(context, &losses, pod, machine_retires(act));
	else if (action_retires(act->run->call.action) && !effect_traits[effect->kind].prelude)
		losses_add_node(context, &losses, act->machine->node);
	EACH (loss, &losses)
		pairs_add(context->pool, &texts, loss->key, loss->text);
	return texts;
}

static const char *
replicas_unread(const struct context *context, const struct machine *machine)
{
	struct reason why = { 0 };

	if (!machine->node || (machine->side == SIDE_OLD && !old_retires(context)) ||
	    !longhorn_is_used(context) || longhorn_need(context, &why) ||
	    gate_is_waived(context, &gate_storage_redundancy, machine))
		return NULL;
	return pool_printf(context->pool, "%s; or waive storage-redundancy on %s", why.text,
	                   machine->target.name);
}

const char *
losses_unread(const struct action_context *act)
{
	static const enum source needed[] = { SOURCE_NODES, SOURCE_PODS, SOURCE_VOLUMES, SOURCE_CLAIMS,
		                              SOURCE_DAEMONSETS };
	const struct context *context = act->context;
	bool looks_ahead =
		is_first_action(act) && (old_retires(context) || old_step_is_ahead(context, DOES_DRAIN));
	struct reason why = { 0 };

	/* A rollback must be able to take a machine out while the API is down. */
	if (!looks_ahead && (!action_retires(act->run->call.action) || act->run->rolls_back))
		return NULL;
	for (size_t i = 0; i < COUNT(needed); i++) {
		if (!gate_need(context, needed[i], NULL, &why))
			return pool_str(context->pool, why.text);
	}
	return replicas_unread(context, looks_ahead ? context->old : act->machine);
}

static bool
is_agreed(const struct action_context *act, const struct loss *loss)
{
	const struct progress *progress = act->context->progress;
	bool remembers = progress_is_open(progress) || action_is_running(&progress->action_run);

	return loss_is_allowed(act->context->window, loss) ||
	       (remembers && pairs_get(&progress->agreed, loss->key));
}

void
losses_ask(const struct action_context *act, struct preview *preview)
{
	struct losses losses = losses_of_action(act, &preview->pods);
	struct names asked[COUNT(loss_kinds)] = { 0 }, listed = { 0 };
	struct preview head = { .pool = preview->pool };

	EACH (loss, &losses) {
		if (names_has(&listed, loss->key))
			continue;
		names_add(preview->pool, &listed, loss->key);
		preview_line(&head, TONE_BAD, "Loses %s.", loss->text);
		if (is_agreed(act, loss))
			continue;
		names_add(preview->pool, &asked[loss_kind_of(loss->consent) - loss_kinds], loss->name);
		pairs_add(preview->pool, &preview->losses, loss->key, loss->text);
	}
	EACH (line, &preview->lines)
		*list_add(preview->pool, &head.lines) = *line;
	preview->lines = head.lines;
	for (size_t i = 0; i < COUNT(loss_kinds); i++) {
		if (asked[i].len)
			preview_consent(preview, loss_kinds[i].consent, "%s %s", loss_kinds[i].question,
			                names_phrase(preview->pool, &asked[i], MOST_NAMED));
	}
}
