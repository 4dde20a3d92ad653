#include "base/str.h"
#include "base/text.h"
#include "core/actions/actions.h"
#include "core/catalog.h"
#include "core/cluster/question.h"
#include "core/cluster/steps.h"
#include "core/control/call_text.h"
#include "core/control/readiness.h"
#include "core/control/state.h"
#include "core/control/stops.h"
#include "core/forecast/forecast.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"
#include "core/plan.h"
#include "core/view/panes.h"

static void
add_row(struct verdicts *verdicts, const char *name, const char *node, enum state state, const char *reason)
{
	struct view_gate *row = vec_add(verdicts);

	*row = (struct view_gate){ .state = state };
	str_set(row->name, "%s", name);
	str_set(row->node, "%s", str_or(node, ""));
	str_set(row->reason, "%s", reason);
	text_clean(row->reason);
}

/* When no replacement is left, the cluster and each node are checked. */
static void
check_cluster(struct core *core, struct verdicts *verdicts)
{
	const struct context *context = core_context(core, &core->run.outside);
	const struct gate *gate;

	for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
		if (gate_applies_to(gate, NULL))
			result_show(gate_evaluate(&core->evaluator, context, gate, NULL), core->now_ms,
			            vec_add(verdicts));
	}
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const struct machine *machine = context_machine_named(context, node->meta.name);
		size_t known = core->evaluator.cache.len;

		for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
			if (gate_applies_to(gate, machine) && !gate->hypothetical)
				result_show(gate_evaluate(&core->evaluator, context, gate, machine),
				            core->now_ms, vec_add(verdicts));
		}
		/* Or each node would search through the results of all before it. */
		core->evaluator.cache.len = known;
	}
}

/* Returns the results that it has made rows of. */
static struct gate_results
check_next(struct core *core, const struct context *context, struct verdicts *verdicts)
{
	const struct progress *progress = context->progress;
	const struct step *step = step_next(context, !progress_is_open(progress));
	struct gate_results results = step_results(core, context);
	struct view_gate next = { .name = "next-step", .state = STATE_FAIL };
	struct question question;

	if (step && step->action) {
		struct action_context act = action_draft(core, progress, step_call(context, step), false);
		struct readiness readiness = action_readiness(core, &act);
		const struct gate_result *proof =
			step->action->proof
				? gate_evaluate(&core->evaluator, context, step->action->proof, act.machine)
				: NULL;

		EACH (result, &readiness.results)
			results_add(&results, context, result);
		if (proof && proof->verdict == BROKEN)
			results_add(&results, context, proof);
		if (readiness.refusal)
			str_set(next.reason, "%s: %s", call_title(context, &act.run->call),
			        readiness.refusal);
		next.state = readiness.final ? STATE_FAIL : STATE_UNKNOWN;
	}
	if (progress->state == PROGRESS_ROLLING_BACK) {
		next.state = STATE_FAIL;
		str_set(next.reason, "a rollback is unfinished");
	} else if (!*next.reason && progress_is_latched(progress)) {
		next.state = STATE_WARN;
		str_set(next.reason, "a resume is needed, after: %s",
		        str_or(progress->stop.reason, progress->halted));
	}
	if (machine_question(context, context->successor, &question) && !question.may_settle)
		add_row(verdicts, "question", context->successor->target.name, STATE_WAIT,
		        pool_printf(context->pool, "%s Answer in the console, or give '%s' in the window",
		                    question.text, str_or(question.window_key, question.key)));
	/* NetBox is a follow-up unless a runbook awaits it, so it is worth a row, but holds nothing back. */
	if (core->window->netbox.url) {
		struct gate_result netbox = *gate_evaluate(&core->evaluator, context, &gate_netbox, NULL);

		netbox.state = state_is_go(netbox.state) ? netbox.state : STATE_WARN;
		results_add(&results, context, &netbox);
	}
	EACH (result, &results)
		result_show(result, core->now_ms, vec_add(verdicts));
	if (*text_clean(next.reason))
		*vec_add(verdicts) = next;
	return results;
}

void
core_check(struct core *core, struct verdicts *verdicts)
{
	const struct context *context = core_query_context(core);
	const char *reused = reuse_trouble(core);

	*verdicts = (struct verdicts){ 0 };
	if (reused)
		add_row(verdicts, "window-name", NULL, STATE_FAIL, reused);
	if (context->progress == run_current(&core->run))
		check_next(core, context, verdicts);
	else
		check_cluster(core, verdicts);
}

/* A review checks the rest of the window. */
struct review {
	struct core *core;
	struct verdicts *verdicts;
	struct gate_results shown; /* These results, of the next step, have their rows. */
	struct names on_cluster;   /* These gates on the cluster have been evaluated since. */
};

static bool
is_shown(const struct review *review, const struct gate *gate, const struct machine *machine)
{
	EACH (result, &review->shown) {
		if (result->gate == gate && (!machine || machine_equals(result->machine, machine)))
			return true;
	}
	return !machine && names_has(&review->on_cluster, gate->name);
}

/* A gate that passes gets no row, or a long window would bury the few that matter. */
static void
review_gate(struct review *review, const struct context *context, const struct gate *gate,
            const struct machine *machine)
{
	if (!gate_applies_to(gate, machine) || is_shown(review, gate, machine))
		return;

	const struct gate_result *result = gate_evaluate(&review->core->evaluator, context, gate, machine);

	if (result->state != STATE_PASS && result->state != STATE_SKIP)
		result_show(result, context->now_ms, vec_add(review->verdicts));
	/* A gate that skips this replacement may still apply to a later one. */
	if (!machine && result->state != STATE_SKIP)
		names_add(&review->core->scratch, &review->on_cluster, gate->name);
}

/* Its address is still that of a node which an earlier replacement takes out. */
static bool
inherits_address(const struct context *context, const struct machine *machine)
{
	EACH_WINDOW_MACHINE (other, context) {
		if (machine_is_old(other) &&
		    replacement_precedes(context, other->progress, machine->progress) &&
		    str_eq(other->target.address, machine->target.address))
			return true;
	}
	return false;
}

static void
review_machine(struct review *review, const struct context *context, const struct machine *machine)
{
	/* The actions meet these as their guards, whatever the runbook stops on. */
	static const struct gate *const guards[] = { &gate_host_identity, &gate_node_identity,
		                                     &gate_join_config, &gate_version_skew };
	struct gates gates = { 0 };

	if (machine && machine_is_new(machine) && inherits_address(context, machine)) {
		review_gate(review, context, &gate_host_identity, machine);
		return;
	}
	EACH (stop, &context->replacement->stops)
		*list_add(context->pool, &gates) = *stop;
	for (size_t i = 0; i < COUNT(guards); i++) {
		/* Where a machine states its Kubernetes version, the check of the order covers this gate. */
		bool known =
			guards[i] == &gate_version_skew && !context->replacement->distro->has_own_versions;

		EACH (gate, &gates)
			known |= *gate == guards[i];
		if (!known)
			*list_add(context->pool, &gates) = guards[i];
	}
	EACH (gate, &gates)
		review_gate(review, context, *gate, machine);
}

/* The context is freed at once, with all the scratch values of its gates. */
static void
review_replacement(struct review *review, const struct progress *progress)
{
	struct core *core = review->core;
	size_t known = core->evaluator.cache.len;
	struct pool pool = { 0 };
	struct context context;

	context_derive(&context, &pool, core_context(core, core_focus(core)), progress);
	review_machine(review, &context, NULL);
	if (context.old)
		review_machine(review, &context, context.old);
	if (context.successor)
		review_machine(review, &context, context.successor);
	review_gate(review, &context, &gate_secrets, NULL);
	review_gate(review, &context, &gate_permissions, NULL);
	review_gate(review, &context, &gate_webhook, NULL);
	core->evaluator.cache.len = known;
	pool_fini(&pool);
}

static bool
drain_is_left(const struct replacement_plan *item)
{
	EACH (each, &item->steps) {
		if (!each->done && each->step->action == &action_drain && each->step->side == SIDE_OLD)
			return true;
	}
	return false;
}

/* A later drain, on the cluster as the earlier ones will leave it. A dead node's pods refuse nothing. */
static void
review_forecast(struct review *review, struct pool *pool, const struct replacement_plan *item)
{
	struct reason why = { pool };
	struct findings findings = { &why };
	bool drains = drain_is_left(item);

	EACH (pod_forecast, &item->forecast.pods) {
		enum verdict verdict = pod_forecast_verdict(pod_forecast);

		if (drains ? verdict != MET : verdict == BROKEN)
			findings_add(&findings, drains ? verdict : DOUBTFUL, "%s %s: %s%s%s",
			             pod_forecast->pod->fact.key, pod_outcome_names[pod_forecast->outcome],
			             pod_forecast->reason, pod_forecast->fix ? "; fix: " : "",
			             str_or(pod_forecast->fix, ""));
	}

	enum verdict verdict = findings_end(&findings, MET, "every pod can move");

	if (verdict != MET)
		add_row(review->verdicts, gate_drain_forecast.name, item->replacement->old.name,
		        verdict == BROKEN ? STATE_FAIL : STATE_WARN, reason_text(&why, pool));
}

/* The gate itself knows of a waiver, so it speaks for the current replacement. */
static void
review_evacuation(struct review *review, const struct context *context, const struct replacement_plan *item)
{
	const struct replica_forecast *worst = item->evacuation.replicas.at;

	if (item->replacement == context->replacement && context->old)
		review_gate(review, context, &gate_evacuation, context->old);
	else if (worst && worst->outcome != REPLICA_MOVES)
		add_row(review->verdicts, gate_evacuation.name, item->replacement->old.name,
		        worst->outcome == REPLICA_BLOCKED ? STATE_FAIL : STATE_WARN,
		        replica_forecast_text(worst, context->pool));
}

/* A person can still agree on the night, so this only warns. A script needs the flag. */
static void
review_losses(struct review *review, const struct context *context, const struct replacement_plan *item)
{
	EACH (loss, &item->losses) {
		if (!loss_is_allowed(context->window, loss) &&
		    !pairs_get(&context->progress->agreed, loss->key))
			add_row(review->verdicts, "consent", item->replacement->old.name, STATE_WARN,
			        pool_printf(context->pool, "--%s gives up %s", loss_flag(loss), loss->text));
	}
}

static void
review_plan(struct review *review, const struct context *context)
{
	struct window_plan window_plan = core_plan(review->core);
	/* Without its facts, the window plan's one finding says which could not be read. */
	bool read = gate_need_all(context, FORECAST_SOURCES | NEEDS(API), &(struct reason){ 0 });
	enum state blocked = read ? STATE_FAIL : STATE_UNKNOWN;

	EACH (item, &window_plan.items) {
		/* The gate itself knows of a waiver, and of a drain that is under way. */
		if (item->replacement == context->replacement && drain_is_left(item))
			review_gate(review, context, &gate_drain_forecast, context->old);
		else
			review_forecast(review, context->pool, item);
		review_evacuation(review, context, item);
		review_losses(review, context, item);
	}
	EACH (finding, &window_plan.order.findings)
		add_row(review->verdicts, "plan", NULL, finding->blocks ? blocked : STATE_WARN,
		        finding->text);
}

void
core_check_window(struct core *core, struct verdicts *verdicts)
{
	const struct context *context = core_query_context(core);
	struct review review = { core, verdicts };
	size_t left = 0;
	bool go = true;

	if (context->progress != run_current(&core->run)) {
		core_check(core, verdicts);
		return;
	}
	*verdicts = (struct verdicts){ 0 };
	review.shown = check_next(core, context, verdicts);
	EACH (progress, &core->run.replacements) {
		if (progress_state_is_final(progress->state))
			continue;
		review_replacement(&review, progress);
		left++;
	}
	review_plan(&review, context);

	const char *unpinned = core_consent_ahead(core, true, CONSENT_FINGERPRINT).successor;

	if (unpinned)
		add_row(verdicts, "consent", unpinned, STATE_WARN,
		        "it has no fingerprint, so a person must confirm its certificate, and --yes cannot");
	EACH (row, verdicts)
		go &= state_is_go(row->state);
	if (go)
		add_row(verdicts, "plan", NULL, STATE_PASS,
		        pool_printf(context->pool,
		                    "nothing is known to stand in the way of the %zu replacement%s left",
		                    left, str_plural(left)));
}
