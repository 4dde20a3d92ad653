/* What cannot be had back needs consent by name. Only the words of a dialog that was confirmed count. */
#include "tests/unit/sim/rules.h"

static void
note_consent(struct fake_cluster *cluster, const struct consent_box *box)
{
	EACH_POD (pod, cluster) {
		if (rules_names(box->text, apps[pod->app].space, pod->name))
			pod->agreed |= box->consent;
	}
	EACH_APP (app, cluster) {
		if (box->consent == CONSENT_LOCAL_DATA &&
		    rules_names(box->text, apps[app].space, apps[app].name))
			cluster->history.data_agreed[app] = true;
	}
}

static void
note_line(struct fake_cluster *cluster, const char *text)
{
	EACH_POD (pod, cluster) {
		const struct app_info *app = &apps[pod->app];
		bool named = rules_names(text, app->space, pod->name);

		pod->shown |= named;
		cluster->history.return_shown[pod->app] |=
			rules_names(text, app->space, app->name) && strstr(text, "past the cordon");
		if ((named || rules_names(text, app->space, app->name)) &&
		    (str_starts(text, "Outage") || strstr(text, "an outage of")))
			cluster->history.outage_shown[pod->app] = true;
	}
}

/* What was said of the way there does not cover the way back. */
static void
forget_outages(struct fake_cluster *cluster)
{
	memset(cluster->history.outage_shown, 0, sizeof(cluster->history.outage_shown));
}

void
rules_note_banner(struct sim *sim, const struct view_banner *banner)
{
	if (!banner->plan_id)
		return;
	forget_outages(sim->cluster);
	note_line(sim->cluster, banner->note);
}

void
rules_note_dialog(struct sim *sim, const struct view_proposal *proposal, unsigned consents)
{
	for (size_t i = 0; i < proposal->consent_count; i++) {
		if (!(proposal->consents[i].consent & consents))
			return;
	}
	if (str_starts(proposal->title, "roll back"))
		forget_outages(sim->cluster);
	for (size_t i = 0; i < proposal->consent_count; i++)
		note_consent(sim->cluster, &proposal->consents[i]);
	for (size_t i = 0; i < proposal->line_count; i++)
		note_line(sim->cluster, proposal->lines[i].text);
}

void
rules_check_pod_loss(struct sim *sim, const char *change, const struct fake_pod *pod)
{
	if (apps[pod->app].consents & ~pod->agreed && !pod->deleting)
		rules_broken(sim, "loss: %s without a consent that names %s", change, pod->name);
}

/* Of the local volumes that the dialog at `asked_ms` could have listed. */
static void
check_claims(struct sim *sim, const char *change, int m, int64_t asked_ms)
{
	const struct fake_cluster *cluster = sim->cluster;

	EACH_APP (app, cluster) {
		if (apps[app].storage == STORAGE_LOCAL && cluster->apps[app].home == m &&
		    !cluster->history.data_agreed[app] &&
		    cluster->apps[app].deployed_ms < asked_ms - WATCH_FRESH_MS)
			rules_broken(sim, "loss: %s without a consent that names the claim %s", change,
			             apps[app].name);
	}
}

void
rules_check_data_loss(struct sim *sim, const char *change, int m)
{
	check_claims(sim, change, m, sim->oracle.confirmed_ms);
}

void
rules_check_first_change(struct sim *sim)
{
	static const char change[] = "the replacement begins";
	int old = rules_machine(sim, SIDE_OLD);
	int64_t began_ms = sim->cluster->history.began_ms;

	if (old == NOWHERE || !sim->cluster->nodes[old].uid)
		return;
	if (rules_has_step(sim, "delete-node"))
		check_claims(sim, change, old, began_ms);
	EACH_POD (pod, sim->cluster) {
		if (pod->at == old && !rules_is_declared_dead(sim, old) &&
		    pod->created_ms < began_ms - WATCH_FRESH_MS)
			rules_check_pod_loss(sim, change, pod);
	}
}
