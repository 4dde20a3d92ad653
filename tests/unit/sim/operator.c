/* What a patient operator does at the console. */
#include "core/actions/actions.h"
#include "tests/unit/sim/sim.h"

enum {
	PATIENCE_S = 240,
};

const struct view *
sim_view(struct sim *sim)
{
	static struct view view;

	core_view(sim->core, &view);
	return &view;
}

static const char *
refuse(struct sim *sim, const char *why)
{
	err_format(&sim->err, "%s", why);
	return sim_refusal(sim);
}

const char *
sim_dialog(struct sim *sim)
{
	const struct view_proposal *proposal = &sim_view(sim)->proposal;
	static char text[sizeof(proposal->lines)];

	text[0] = '\0';
	for (size_t i = 0; i < proposal->line_count; i++)
		str_append(text, "%s\n", proposal->lines[i].text);
	return text;
}

const char *
sim_propose(struct sim *sim, enum request_kind kind, const char *verb, const char *node, const char *text)
{
	static const char *const keys[] = {
		[REQUEST_NEXT] = "next",         [REQUEST_RUN] = "run",         [REQUEST_VERB] = "do",
		[REQUEST_ROLLBACK] = "rollback", [REQUEST_CONFIRM] = "confirm", [REQUEST_CANCEL] = "cancel",
		[REQUEST_HALT] = "halt"
	};
	struct request request = { .kind = kind };

	str_set(request.verb, "%s", str_or(verb, ""));
	str_set(request.text, "%s", str_or(text, ""));
	if (node) {
		const struct fake_machine *machine =
			&sim->cluster->machines[cluster_find(sim->cluster, node)];

		str_set(request.node.name, "%s", machine->name);
		str_set(request.node.side, "%s", machine->is_new ? "new" : "old");
	}
	sim_log(sim, "> %s %s %s %s", keys[kind], request.verb, str_or(node, ""), request.text);
	return sim_request(sim, &request) ? sim_refusal(sim) : NULL;
}

/* Whoever gives their word for a machine's power has seen to it. */
static void
attest(struct sim *sim)
{
	const struct action_call *call = &run_active(core_run(sim->core))->action_run.call;

	cluster_power(sim->cluster, cluster_find_target(sim->cluster, call->target_id.text),
	              call->action == &action_power_on);
}

static const char *
confirm(struct sim *sim, const struct view_proposal *proposal)
{
	struct request request = { .kind = REQUEST_CONFIRM, .id = proposal->id, .consents = ~sim->withheld };

	if (!proposal->id)
		return refuse(sim, "nothing is proposed");
	if (*proposal->refusal)
		return refuse(sim, proposal->refusal);
	if (proposal->consent_count && proposal->consents[0].consent == CONSENT_ATTEST)
		attest(sim);
	str_set(request.text, "%s",
	        proposal->confirmation == CONFIRM_REASON ? "it is known" : proposal->name);
	sim_log(sim, "> confirm %s", proposal->title);
	rules_note_dialog(sim, proposal, request.consents);
	return sim_request(sim, &request) ? sim_refusal(sim) : NULL;
}

const char *
sim_confirm(struct sim *sim)
{
	return confirm(sim, &sim_view(sim)->proposal);
}

const char *
sim_settle(struct sim *sim)
{
	const struct progress *active = run_active(core_run(sim->core));
	/* Each lost reboot costs minutes, so a reboot is waited for until its own timeout has passed. */
	int patience_s =
		active && action_does(active->action_run.call.action, DOES_REBOOT) ? 1000 : PATIENCE_S;

	for (int waited = 0; active && run_active(core_run(sim->core)); waited++) {
		size_t records = sim->journal.len;

		if (waited == patience_s)
			return refuse(sim, sim_view(sim)->banner.headline);
		sim_wait(sim, 1);
		/* Views are dear, so look up only when things have gone quiet for a while. */
		if (records == sim->journal.len && waited % 4 == 3)
			sim_confirm(sim);
	}
	if (!active || !active->action_run.call.action || active->action_run.state == ACTION_DONE)
		return NULL;
	return refuse(sim, active->action_run.why);
}

const char *
sim_do(struct sim *sim, const char *verb, const char *node, const char *text)
{
	if (sim_propose(sim, REQUEST_VERB, verb, node, text) || sim_confirm(sim))
		return sim_refusal(sim);
	return sim_settle(sim);
}

const char *
sim_resume(struct sim *sim)
{
	const struct progress *current = run_current(core_run(sim->core));

	if (!current || (!current->halted && !current->stop.cause))
		return NULL;
	return sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL) ? sim_refusal(sim) : sim_confirm(sim);
}

/* Returns NULL too once the replacement has closed, or with `before` proposed but not confirmed. */
static const char *
start_step(struct sim *sim, const char *before, bool *started)
{
	const struct progress *progress = run_current(core_run(sim->core));
	bool was_open = progress_is_open(progress);

	*started = false;
	for (int waited = 0; progress && progress_is_open(progress) == was_open; waited++) {
		if (progress->stop.cause || progress->halted || waited == PATIENCE_S)
			return refuse(sim, sim_view(sim)->banner.headline);

		const struct replacement *replacement = progress->replacement;
		const struct step *step =
			&replacement->steps.at[MIN(progress->step, replacement->steps.len - 1)];
		bool awaits = was_open && !step->action && !step->if_dead && !step->roles && !step->implied;

		if (!awaits && !sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL)) {
			const struct view_proposal *proposal = &sim_view(sim)->proposal;

			if (before && str_starts(proposal->title, before))
				return sim_propose(sim, REQUEST_CANCEL, NULL, NULL, NULL);
			*started = !confirm(sim, proposal);
			if (*started)
				break;
		}
		sim_wait(sim, 1);
	}
	return NULL;
}

const char *
sim_start_step(struct sim *sim)
{
	bool started;

	return start_step(sim, NULL, &started) ? sim_refusal(sim)
	       : started                       ? NULL
	                                       : refuse(sim, "no step is left");
}

const char *
sim_run_to(struct sim *sim, const char *action)
{
	const struct progress *progress = run_current(core_run(sim->core));
	bool started = true;

	while (started && progress && progress->state != PROGRESS_FINISHED) {
		if (start_step(sim, action, &started) || sim_settle(sim))
			return progress->stop.cause ? refuse(sim, sim_view(sim)->banner.headline)
			                            : sim_refusal(sim);
	}
	return action && progress && progress->state == PROGRESS_FINISHED ? refuse(sim, "no such step")
	                                                                  : NULL;
}

const char *
sim_press_back(struct sim *sim)
{
	const struct view_banner *banner = &sim_view(sim)->banner;
	struct request request = { .kind = REQUEST_ROLLBACK, .id = banner->plan_id };
	size_t records = sim->journal.len;

	sim_log(sim, "> rollback");
	rules_note_banner(sim, banner);
	return sim_request(sim, &request) || (records == sim->journal.len && sim_confirm(sim))
	               ? sim_refusal(sim)
	               : NULL;
}

const char *
sim_roll_back(struct sim *sim)
{
	const struct run *run = core_run(sim->core);

	for (int waited = 0; waited < PATIENCE_S && core_removal_in_flight(sim->core); waited++)
		sim_wait(sim, 1);
	if (sim_view(sim)->proposal.id)
		sim_propose(sim, REQUEST_CANCEL, NULL, NULL, NULL);
	/* A finished reboot has put its node back already. */
	if (sim_press_back(sim))
		return str_eq(sim_refusal(sim), "nothing is left to undo") &&
		                       replacement_reboots(run->latest->replacement)
		               ? NULL
		               : sim_refusal(sim);
	if (sim_settle(sim) || (run->latest && run->latest->state == PROGRESS_ROLLING_BACK))
		return refuse(sim, sim_view(sim)->banner.headline);
	return NULL;
}
