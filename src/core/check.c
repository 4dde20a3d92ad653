#include "core/check.h"

#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/forecast/outlook.h"
#include "core/gates/parties.h"
#include "core/secrets.h"
#include "core/state.h"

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

/* With nothing to come next: the cluster, and each node as far as a gate judges any. */
static void
check_cluster(struct core *core, struct verdicts *verdicts)
{
	const struct scene *scene = core_scene(core, &core->run.loose);
	const struct gate *gate;

	for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
		if (gate_judges(gate, NULL))
			reading_show(judge_read(&core->judge, scene, gate, NULL), core->now_ms,
			             vec_add(verdicts));
	}
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		const struct party *party = scene_party_named(scene, node->meta.name);
		size_t known = core->judge.taken.len;

		for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
			if (gate_judges(gate, party) && !gate->advice)
				reading_show(judge_read(&core->judge, scene, gate, party), core->now_ms,
				             vec_add(verdicts));
		}
		/* Or each node would search through the readings of all before it. */
		core->judge.taken.len = known;
	}
}

/* Gives the readings that it has made rows of. */
static struct readings
check_next(struct core *core, const struct scene *scene, struct verdicts *verdicts)
{
	const struct progress *progress = scene->progress;
	const struct step *step = step_next(scene, !progress_is_open(progress));
	struct readings readings = step_readings(core, scene);
	struct view_gate next = { .name = "next-step", .state = STATE_FAIL };

	if (step && step->action) {
		struct job job =
			task_job(core, progress, task_draft(core, progress, step_move(scene, step), false));
		struct appraisal appraisal = task_appraise(core, &job);
		const struct reading *proof =
			step->action->proof ? judge_read(&core->judge, scene, step->action->proof, job.party)
					    : NULL;

		EACH (reading, &appraisal.readings)
			readings_add(&readings, scene, reading);
		if (proof && proof->verdict == BROKEN)
			readings_add(&readings, scene, proof);
		if (appraisal.refusal)
			str_set(next.reason, "%s: %s", move_title(scene, &job.task->move), appraisal.refusal);
		next.state = appraisal.final ? STATE_FAIL : STATE_UNKNOWN;
	}
	if (progress->course == COURSE_ROLLING_BACK) {
		next.state = STATE_FAIL;
		str_set(next.reason, "a rollback is unfinished");
	} else if (!*next.reason && (progress->stop.cause || progress->halted)) {
		next.state = STATE_WARN;
		str_set(next.reason, "a resume is needed, after: %s",
		        str_or(progress->stop.reason, progress->halted));
	}
	/* A follow-up, unless a runbook awaits it: it is worth a row, but holds nothing back. */
	if (core->window->netbox.url) {
		struct reading netbox = *judge_read(&core->judge, scene, &gate_netbox, NULL);

		netbox.state = state_is_go(netbox.state) ? netbox.state : STATE_WARN;
		readings_add(&readings, scene, &netbox);
	}
	EACH (reading, &readings)
		reading_show(reading, core->now_ms, vec_add(verdicts));
	if (*text_clean(next.reason))
		*vec_add(verdicts) = next;
	return readings;
}

void
core_check(struct core *core, struct verdicts *verdicts)
{
	const struct scene *scene = core_query_scene(core);
	const char *reused = reuse_trouble(core);

	*verdicts = (struct verdicts){ 0 };
	if (reused)
		add_row(verdicts, "window-name", NULL, STATE_FAIL, reused);
	if (scene->progress == run_current(&core->run))
		check_next(core, scene, verdicts);
	else
		check_cluster(core, verdicts);
}

/* The look at the rest of the window. */
struct review {
	struct core *core;
	struct verdicts *verdicts;
	struct readings shown;   /* of the next step */
	struct names on_cluster; /* the gates on the cluster that have been read since */
};

static bool
is_shown(const struct review *review, const struct gate *gate, const struct party *party)
{
	EACH (reading, &review->shown) {
		if (reading->gate == gate && (!party || str_eq(reading->party->target.id, party->target.id)))
			return true;
	}
	return !party && names_has(&review->on_cluster, gate->name);
}

/* A gate that passes gets no row, or a long window would bury the few that matter. */
static void
review_gate(struct review *review, const struct scene *scene, const struct gate *gate,
            const struct party *party)
{
	if (!gate_judges(gate, party) || is_shown(review, gate, party))
		return;

	const struct reading *reading = judge_read(&review->core->judge, scene, gate, party);

	if (reading->state != STATE_PASS && reading->state != STATE_SKIP)
		reading_show(reading, scene->now_ms, vec_add(review->verdicts));
	/* One that skips this replacement may still judge a later one. */
	if (!party && reading->state != STATE_SKIP)
		names_add(&review->core->scratch, &review->on_cluster, gate->name);
}

/* Its address is still that of a node which an earlier replacement takes out. */
static bool
inherits_address(const struct scene *scene, const struct party *party)
{
	EACH (other, &scene->machines) {
		if (party_is_old(other) && order_precedes(scene, other->progress, party->progress) &&
		    str_eq(other->target.address, party->target.address))
			return true;
	}
	return false;
}

static void
review_party(struct review *review, const struct scene *scene, const struct party *party)
{
	/* The actions meet these as their guards, whatever the runbook stops on. */
	static const struct gate *const guards[] = { &gate_host_identity, &gate_node_identity,
		                                     &gate_join_config, &gate_version_skew };
	struct gates gates = { 0 };

	if (party && party_is_new(party) && inherits_address(scene, party)) {
		review_gate(review, scene, &gate_host_identity, party);
		return;
	}
	EACH (stop, &scene->replacement->stops)
		*list_add(scene->pool, &gates) = *stop;
	for (size_t i = 0; i < COUNT(guards); i++) {
		/* On RKE2 the order check judges the version, against the servers as they will be by then. */
		bool known = guards[i] == &gate_version_skew && !scene->replacement->talos;

		EACH (gate, &gates)
			known |= *gate == guards[i];
		if (!known)
			*list_add(scene->pool, &gates) = guards[i];
	}
	EACH (gate, &gates)
		review_gate(review, scene, *gate, party);
}

/* The scene is freed at once, since each holds every machine of the window. */
static void
review_replacement(struct review *review, const struct progress *progress)
{
	struct core *core = review->core;
	size_t known = core->judge.taken.len;
	struct pool pool = { 0 };
	struct scene scene;

	scene_init(&scene, &pool, core->store, core->window, &core->run, progress, core->now_ms);
	review_party(review, &scene, NULL);
	if (scene.old)
		review_party(review, &scene, scene.old);
	if (scene.new)
		review_party(review, &scene, scene.new);
	review_gate(review, &scene, &gate_secrets, NULL);
	review_gate(review, &scene, &gate_permissions, NULL);
	review_gate(review, &scene, &gate_webhook, NULL);
	core->judge.taken.len = known;
	pool_fini(&pool);
}

static bool
drain_is_left(const struct outlook_item *item)
{
	EACH (each, &item->steps) {
		if (!each->done && each->step->action == &action_drain && each->step->side == SIDE_OLD)
			return true;
	}
	return false;
}

/* A later drain, on the cluster as the earlier ones will leave it. A dead node's pods refuse nothing. */
static void
review_forecast(struct review *review, const struct outlook_item *item)
{
	struct reason why = { 0 };
	struct tally tally = { &why };
	bool drains = drain_is_left(item);

	EACH (prospect, &item->forecast.pods) {
		enum verdict verdict = prospect_verdict(prospect);

		if (drains ? verdict != MET : verdict == BROKEN)
			tally_add(&tally, drains ? verdict : DOUBTFUL, "%s %s: %s%s%s",
			          prospect->pod->fact.key, fate_names[prospect->fate], prospect->reason,
			          prospect->fix ? "; fix: " : "", str_or(prospect->fix, ""));
	}

	enum verdict verdict = tally_end(&tally, MET, "every pod can move");

	if (verdict != MET)
		add_row(review->verdicts, gate_drain_forecast.name, item->replacement->old.name,
		        verdict == BROKEN ? STATE_FAIL : STATE_WARN, why.text);
}

/* A person can still agree on the night, so this only warns. A script needs the flag. */
static void
review_losses(struct review *review, const struct scene *scene, const struct outlook_item *item)
{
	EACH (loss, &item->losses) {
		if (!loss_is_allowed(scene->window, loss) && !pairs_get(&scene->progress->agreed, loss->key))
			add_row(review->verdicts, "consent", item->replacement->old.name, STATE_WARN,
			        pool_printf(scene->pool, "--%s gives up %s", loss_flag(loss), loss->text));
	}
}

static void
review_outlook(struct review *review, const struct scene *scene)
{
	struct outlook outlook = core_outlook(review->core);
	/* Without its facts, the outlook's one finding says which could not be read. */
	bool read = gate_need_all(scene, FORECAST_SOURCES | NEEDS(API), &(struct reason){ 0 });
	enum state blocked = read ? STATE_FAIL : STATE_UNKNOWN;

	EACH (item, &outlook.items) {
		/* The gate itself knows of a waiver, and of a drain that is under way. */
		if (item->replacement == scene->replacement && drain_is_left(item))
			review_gate(review, scene, &gate_drain_forecast, scene->old);
		else
			review_forecast(review, item);
		review_losses(review, scene, item);
	}
	EACH (finding, &outlook.order.findings)
		add_row(review->verdicts, "plan", NULL, finding->blocks ? blocked : STATE_WARN,
		        finding->text);
}

void
core_cover_window(struct core *core)
{
	core->covers_window = true;
}

void
core_check_window(struct core *core, struct verdicts *verdicts)
{
	const struct scene *scene = core_query_scene(core);
	struct review review = { core, verdicts };
	size_t left = 0;
	bool go = true;

	if (scene->progress != run_current(&core->run)) {
		core_check(core, verdicts);
		return;
	}
	*verdicts = (struct verdicts){ 0 };
	review.shown = check_next(core, scene, verdicts);
	EACH (progress, &core->run.replacements) {
		if (course_is_final(progress->course))
			continue;
		review_replacement(&review, progress);
		left++;
	}
	review_outlook(&review, scene);

	const char *unpinned = core_fingerprint_ahead(core, true);

	if (unpinned)
		add_row(verdicts, "consent", unpinned, STATE_WARN,
		        "it has no fingerprint, so a person must confirm its certificate, and --yes cannot");
	EACH (row, verdicts)
		go &= state_is_go(row->state);
	if (go)
		add_row(verdicts, "plan", NULL, STATE_PASS,
		        pool_printf(scene->pool,
		                    "nothing is known to stand in the way of the %zu replacement%s left",
		                    left, str_plural(left)));
}
