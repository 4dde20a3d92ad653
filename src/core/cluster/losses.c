#include "core/cluster/losses.h"

#include "base/str.h"
#include "core/actions/canary.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"

enum {
	MOST_NAMED = 3, /* in a consent's own line; the lines above it name them all */
};

static const struct loss_kind {
	enum consent consent;
	const char *question;
	const char *flag; /* Its key under the window's `drain` has the same name. */
	size_t offset;    /* of that key in the window */
} kinds[] = {
	{ CONSENT_EMPTYDIR, "Delete the emptyDir data of", "delete-emptydir-data",
	  offsetof(struct window, drain.delete_emptydir_data) },
	{ CONSENT_UNMANAGED, "Force the eviction of", "force", offsetof(struct window, drain.force) },
	{ CONSENT_LOCAL_DATA, "Give up the local data of", "delete-local-data",
	  offsetof(struct window, drain.delete_local_data) },
};

static const struct loss_kind *
kind_of(enum consent consent)
{
	const struct loss_kind *kind = kinds;

	while (kind->consent != consent)
		kind++;
	return kind;
}

const char *
loss_flag(const struct loss *loss)
{
	return kind_of(loss->consent)->flag;
}

bool
loss_is_allowed(const struct window *window, const struct loss *loss)
{
	return *(const bool *)((const char *)window + kind_of(loss->consent)->offset);
}

static void
add(const struct context *context, struct losses *losses, enum consent consent, const char *uid,
    const char *name, const char *text)
{
	const char *key = pool_printf(context->pool, "%s/%s", kind_of(consent)->flag, uid);

	*list_add(context->pool, losses) = (struct loss){ consent, key, name, text };
}

/* A CSI driver of local disks pins a volume by the node's name, under a label of its own. */
static bool
is_local_to(const struct volume *volume, const struct node *node)
{
	bool named = false;

	if (!volume->claim || !volume->node_terms.len || !terms_match(&volume->node_terms, node))
		return false;
	EACH (term, &volume->node_terms) {
		EACH (requirement, term)
			named |= requirement->match == MATCH_IN &&
			         names_has(&requirement->values, node->meta.name);
	}
	return volume->local || named;
}

/* Such a volume is meant to end with its pod. */
static bool
is_ephemeral(const struct context *context, const struct volume *volume)
{
	const struct claim *claim = feed_get(context_feed(context, SOURCE_CLAIMS), volume->claim);

	return claim && str_eq(claim->meta.owner_kind, "Pod");
}

static void
add_local_volumes(const struct context *context, struct losses *losses, const struct node *node)
{
	EACH_FACT (struct volume, volume,
	           node ? feed_all(context_feed(context, SOURCE_VOLUMES)) : (struct facts){ 0 }) {
		if (is_local_to(volume, node) && !is_ephemeral(context, volume))
			add(context, losses, CONSENT_LOCAL_DATA, str_or(volume->meta.uid, volume->fact.key),
			    volume->claim,
			    pool_printf(context->pool, "the local volume of claim %s, on %s", volume->claim,
			                node->meta.name));
	}
}

struct names
node_local_claims(const struct context *context, const struct node *node)
{
	struct losses losses = { 0 };
	struct names claims = { 0 };

	add_local_volumes(context, &losses, node);
	EACH (loss, &losses)
		names_add(context->pool, &claims, loss->name);
	return claims;
}

bool
pod_has_host_data(const struct context *context, const struct pod *pod)
{
	EACH (name, &pod->claims) {
		const struct volume *volume = claim_volume(context, pod_claim(context, pod, *name));

		if (volume && volume->local && !volume->node_terms.len)
			return true;
	}
	return pod->host_data;
}

/* What is left on a node that stays can be had back, so a hostPath counts only if the node `retires`. */
static void
add_pod(const struct context *context, struct losses *losses, const struct pod *pod, bool retires)
{
	struct drain_verdict verdict = pod_drain_verdict(context, pod);
	const char *key = pod->fact.key, *uid = pod->meta.uid;
	const char *forced = verdict.unmanaged ? "nothing recreates it" : pod_unretried(context, pod);

	if (verdict.stays || !pod_is_live(pod) || pod_is_canary(pod))
		return;
	if (!forced && pod->do_not_evict)
		forced = pool_printf(context->pool, "it asks not to be evicted (%s)", pod->do_not_evict);
	if (verdict.empty_dir)
		add(context, losses, CONSENT_EMPTYDIR, uid, key,
		    pool_printf(context->pool, "the emptyDir data of %s", key));
	if (forced)
		add(context, losses, CONSENT_UNMANAGED, uid, key,
		    pool_printf(context->pool, "the pod %s: %s", key, forced));
	if (retires && pod_role(pod) != POD_OF_NODE && pod_has_host_data(context, pod))
		add(context, losses, CONSENT_LOCAL_DATA, uid, key,
		    pool_printf(context->pool, "the hostPath data of %s, on %s", key, pod->fact.node));
}

struct losses
losses_ahead(const struct context *context)
{
	const struct node *node = context->old ? context->old->node : NULL;
	bool retires = old_retires(context);
	struct losses losses = { 0 };

	if (node && old_step_is_ahead(context, &action_drain)) {
		EACH_FACT (struct pod, pod,
		           feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name)) {
			if (!pod_is_awaited(context, pod) && !pod_is_pinned(context, pod))
				add_pod(context, &losses, pod, retires);
		}
	}
	if (retires)
		add_local_volumes(context, &losses, node);
	return losses;
}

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
			add_pod(context, &losses, pod, machine_retires(act));
	}
	if (action_retires(act->run->call.action))
		add_local_volumes(context, &losses, act->machine->node);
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
		add_pod(context, &losses, pod, machine_retires(act));
	else if (action_retires(act->run->call.action) && !effect_traits[effect->kind].prelude)
		add_local_volumes(context, &losses, act->machine->node);
	EACH (loss, &losses)
		pairs_add(context->pool, &texts, loss->key, loss->text);
	return texts;
}

const char *
losses_unread(const struct action_context *act)
{
	static const enum source needed[] = { SOURCE_NODES, SOURCE_PODS, SOURCE_VOLUMES, SOURCE_CLAIMS,
		                              SOURCE_DAEMONSETS };
	const struct context *context = act->context;
	bool looks_ahead =
		is_first_action(act) && (old_retires(context) || old_step_is_ahead(context, &action_drain));
	struct reason why = { 0 };

	/* A rollback must be able to take a machine out while the API is down. */
	if (!looks_ahead && (!action_retires(act->run->call.action) || act->run->rolls_back))
		return NULL;
	for (size_t i = 0; i < COUNT(needed); i++) {
		if (!gate_need(context, needed[i], NULL, &why))
			return pool_str(context->pool, why.text);
	}
	return NULL;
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
	struct names asked[COUNT(kinds)] = { 0 }, listed = { 0 };
	struct preview head = { .pool = preview->pool };

	EACH (loss, &losses) {
		if (names_has(&listed, loss->key))
			continue;
		names_add(preview->pool, &listed, loss->key);
		preview_line(&head, TONE_BAD, "Loses %s.", loss->text);
		if (is_agreed(act, loss))
			continue;
		names_add(preview->pool, &asked[kind_of(loss->consent) - kinds], loss->name);
		pairs_add(preview->pool, &preview->losses, loss->key, loss->text);
	}
	EACH (line, &preview->lines)
		*list_add(preview->pool, &head.lines) = *line;
	preview->lines = head.lines;
	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (asked[i].len)
			preview_consent(preview, kinds[i].consent, "%s %s", kinds[i].question,
			                names_phrase(preview->pool, &asked[i], MOST_NAMED));
	}
}
