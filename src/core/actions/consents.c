#include "core/actions/consents.h"

#include "base/str.h"
#include "core/actions/actions.h"
#include "core/cluster/longhorn.h"
#include "core/cluster/losses.h"
#include "core/cluster/pods.h"
#include "core/cluster/steps.h"
#include "core/forecast/evacuation.h"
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

static void
add_disks(const struct action_context *act, struct losses *losses)
{
	losses_add_node(act->context, losses, act->machine->node);
	losses_add_replicas(act->context, losses, act->machine);
}

/* Unless it is waived, the gate `evacuation` refuses a last replica that cannot move. */
static void
add_unmoved_replicas(const struct context *context, struct losses *losses)
{
	struct losses last = { 0 };
	struct evacuation evacuation;

	if (!old_retires(context) || !gate_is_waived(context, &gate_evacuation, context->old))
		return;
	losses_add_replicas(context, &last, context->old);
	evacuation_window(context, 1, &evacuation);
	EACH (loss, &last) {
		bool moves = false;

		EACH (replica, &evacuation.replicas)
			moves |= replica->outcome == REPLICA_MOVES && str_eq(replica->volume, loss->name);
		if (!moves)
			*list_add(context->pool, losses) = *loss;
	}
}

static struct losses
losses_of_action(const struct action_context *act, const struct pairs *pods)
{
	const struct context *context = act->context;
	bool awaits_jobs = act->run->call.action == &action_drain && !act->run->rolls_back;
	struct losses losses = is_first_action(act) ? losses_ahead(context) : (struct losses){ 0 };

	if (is_first_action(act))
		add_unmoved_replicas(context, &losses);
	EACH (listed, pods) {
		const struct pod *pod = feed_get(context_feed(context, SOURCE_PODS), listed->key);

		if (!awaits_jobs || !pod_is_awaited(context, pod))
			losses_add_pod(context, &losses, pod, machine_retires(act));
	}
	if (action_retires(act->run->call.action))
		add_disks(act, &losses);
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
		add_disks(act, &losses);
	EACH (loss, &losses)
		pairs_add(context->pool, &texts, loss->key, loss->text);
	return texts;
}

/* A rollback waits only for a first read, and otherwise asks for consent to whatever may be there. */
static const char *
replicas_unread(const struct action_context *act, const struct machine *machine)
{
	const struct context *context = act->context;
	struct reason why = { 0 };

	if (!machine->node || !longhorn_is_used(context) || longhorn_need(context, &why) ||
	    (act->run->rolls_back && !why.loading) ||
	    gate_is_waived(context, &gate_storage_redundancy, machine))
		return NULL;
	return pool_printf(context->pool, "%s; or waive storage-redundancy", why.text);
}

const char *
losses_unread(const struct action_context *act)
{
	static const enum source needed[] = { SOURCE_NODES, SOURCE_PODS, SOURCE_VOLUMES, SOURCE_CLAIMS,
		                              SOURCE_DAEMONSETS };
	const struct context *context = act->context;
	bool retires = action_retires(act->run->call.action);
	bool looks_ahead =
		is_first_action(act) && (old_retires(context) || old_step_is_ahead(context, DOES_DRAIN));
	struct reason why = { 0 };

	if (!looks_ahead && !retires)
		return NULL;
	/* A rollback must be able to take a machine out while the API is down. */
	for (size_t i = 0; i < COUNT(needed); i++) {
		if (!gate_need(context, needed[i], NULL, &why))
			return act->run->rolls_back ? NULL : pool_str(context->pool, why.text);
	}
	if (retires)
		return replicas_unread(act, act->machine);
	return old_retires(context) ? replicas_unread(act, context->old) : NULL;
}

void
preview_losses(struct preview *preview, const struct window *window, const struct losses *losses,
               const struct pairs *agreed)
{
	struct names asked[COUNT(loss_kinds)] = { 0 }, listed = { 0 };
	struct preview head = { .pool = preview->pool };

	EACH (loss, losses) {
		if (names_has(&listed, loss->key))
			continue;
		names_add(preview->pool, &listed, loss->key);
		preview_line(&head, TONE_BAD, "Loses %s.", loss->text);
		if (loss_is_allowed(window, loss) || pairs_get(agreed, loss->key))
			continue;
		*list_add(preview->pool, &preview->asked) = *loss;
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

void
losses_ask(const struct action_context *act, struct preview *preview)
{
	const struct progress *progress = act->context->progress;
	struct losses losses = losses_of_action(act, &preview->pods);
	bool remembers = progress_is_open(progress) || action_is_running(&progress->action_run);

	preview_losses(preview, act->context->window, &losses,
	               remembers ? &progress->agreed : &(struct pairs){ 0 });
}
