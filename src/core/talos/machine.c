/* The gates that judge a Talos machine by what it says itself. */
#include "base/str.h"
#include "core/gates/skew.h"
#include "core/talos/address.h"
#include "core/talos/plan.h"

static void
check_distinct(struct tally *tally, const struct talos_plan *plan)
{
	EACH (node, &plan->files->nodes) {
		EACH (mac, &node->macs) {
			/* A pattern may be meant for many machines, and a takeover may keep a network card.
			 */
			if (node != plan->block && !strchr(*mac, '*') &&
			    !party_taken_over(plan->scene, plan->party) &&
			    talos_match_mac(plan->host, &(struct names){ mac, 1 }))
				tally_add(tally, BROKEN, "MAC %s is also %s's", *mac, node->hostname);
		}
	}
}

/* A declared schematic is the one to install, whichever was booted. */
static void
check_schematic(struct tally *tally, const struct talos_plan *plan)
{
	const struct talos_host *talos = plan->host->talos;
	bool declared = plan->party->target.spec->talos.schematic;

	if (!plan->schematics.len || names_has(&plan->schematics, talos->schematic) ||
	    (talos->maintenance && (declared || !talos->schematic)))
		return;
	tally_add(tally, BROKEN, "runs schematic %.8s, not %s %.8s%s", str_or(talos->schematic, "none"),
	          declared ? "the window's" : "its peers'", plan->schematics.at[0],
	          talos->maintenance ? ": boot theirs, or give it a 'schematic'" : "");
}

static void
check_installed(struct tally *tally, const struct talos_plan *plan)
{
	const struct host *host = plan->host;
	const char *name = plan->party->target.name, *hostname = str_or(host->hostname, "missing");
	size_t len = strlen(hostname);
	bool addressed = false;

	/* Talos gives its hostname without the domain. */
	if (strncmp(name, hostname, len) != 0 || (name[len] && name[len] != '.'))
		tally_add(tally, BROKEN, "hostname is %s, not %s", hostname, name);
	EACH (address, &host->addresses)
		addressed |= address_equals(*address, plan->party->target.address);
	if (!addressed)
		tally_add(tally, BROKEN, "address %s is missing", plan->party->target.address);
	if (plan->disk && host->talos->system_disk && !str_eq(plan->disk->path, host->talos->system_disk))
		tally_add(tally, BROKEN, "installed on %s, not %s", host->talos->system_disk,
		          plan->disk->path);
	if (plan->gateway && !address_equals(host->gateway, plan->gateway))
		tally_add(tally, DOUBTFUL, "gateway is %s, not %s", str_or(host->gateway, "missing"),
		          plan->gateway);
}

static enum verdict
check_new(struct tally *tally, const struct scene *scene, const struct party *party)
{
	if (!party_need_host(tally, scene, party) ||
	    !tally_need(tally, scene, SOURCE_TALCONFIG, party->target.id, UNKNOWN))
		return tally_end(tally, UNKNOWN, "the machine was not read");

	struct talos_plan plan = talos_plan(scene, party);
	const struct power *power = party_fact(scene, party, SOURCE_POWER);
	const struct talos_host *talos = plan.host->talos;
	bool ahead = party_awaits_join(party);

	if (power && power->bios_uuid && plan.host->uuid && !uuid_equals(power->bios_uuid, plan.host->uuid))
		tally_add(tally, BROKEN,
		          "its UUID is not the one that its %s reports: another machine answers",
		          party->target.spec->vm ? "VM" : "BMC");
	if (ahead && !str_eq(talos->stage, "maintenance"))
		tally_add(tally, UNMET, "is %s, not in maintenance mode", talos->stage);
	if (ahead && plan.hardware_fault)
		tally_add(tally, BROKEN, "%s", plan.hardware_fault);
	if (plan.host->time_synced == ANSWER_NO)
		tally_add(tally, ahead ? UNMET : DOUBTFUL, "clock is not synchronised");
	check_schematic(tally, &plan);
	if (ahead)
		check_distinct(tally, &plan);
	else
		check_installed(tally, &plan);
	if (ahead && plan.disk)
		return tally_end(tally, MET, "maintenance mode; installs on %s", plan.disk->path);
	return tally_end(tally, MET, "%s", plan.host->os);
}

static enum verdict
check_old(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct host *host = party_need_host(tally, scene, party);
	const char *uuid = party->node ? party->node->system_uuid : NULL;

	if (host && host->uuid && !str_empty(uuid) && !uuid_equals(host->uuid, uuid))
		tally_add(tally, BROKEN, "another machine answers at %s: its UUID is not the Node's",
		          party->target.address);
	return tally_end(tally, MET, "%s", host ? host->os : "");
}

/* One that a person has booted already is judged before anything is changed. */
static bool
is_expected_to_answer(const struct scene *scene, const struct party *party)
{
	const struct expectation *expect = &party->state->expect;
	enum feed_state state = store_feed(scene->store, SOURCE_HOST, party->target.id)->state;

	if (party_is_new(party) && expect->power == EXPECT_NO && party_power(scene, party) == ANSWER_YES)
		return state != FEED_FAILED;
	return expect->power == EXPECT_YES && expect->service != EXPECT_EITHER && !party_is_dead(party);
}

enum verdict
talos_host_identity(const struct scene *scene, const struct party *party, struct reason *why)
{
	enum verdict of_power = gate_host_identity.check(scene, party, why);
	struct tally tally = { why, of_power, of_power != MET && of_power != SKIPPED };

	if (party->state->expect.service == EXPECT_EITHER && !tally.count)
		return because(why, MET, "a change is under way");
	if (!is_expected_to_answer(scene, party))
		return of_power;
	return party_is_new(party) ? check_new(&tally, scene, party) : check_old(&tally, scene, party);
}

const char *
talos_service_trouble(struct pool *pool, const struct talos_service *service)
{
	bool running = str_eq(service->state, "Running");

	if (running ? service->healthy != ANSWER_NO
	            : str_eq(service->state, "Finished") || str_eq(service->state, "Skipped"))
		return NULL;
	return pool_printf(pool, "%s %s: %s", service->id, running ? "unhealthy" : service->state,
	                   str_or(service->event, "no event"));
}

enum verdict
talos_service(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };

	if (party_excuse(party))
		return because(why, SKIPPED, "%s", party_excuse(party));

	const struct host *host = party_need_host(&tally, scene, party);

	if (!host)
		return tally_end(&tally, UNKNOWN, "the machine was not read");

	const struct talos_host *talos = host->talos;

	EACH (service, &talos->services) {
		const char *trouble = talos_service_trouble(scene->pool, service);
		/* An extension's fault is no reason to keep a node that is on its way out. */
		bool leaving = party_is_old(party) && str_starts(service->id, "ext-");

		if (trouble)
			tally_add(&tally, leaving ? DOUBTFUL : UNMET, "%s", trouble);
	}
	if (!tally.count && !str_eq(talos->stage, "running"))
		tally_add(&tally, UNMET, "is %s", talos->stage);
	else if (!talos->ready && (!tally.count || tally.worst == DOUBTFUL))
		tally_add(&tally, UNMET, "not ready: %s", str_or(talos->unmet, "no reason given"));
	return tally_end(&tally, MET, "running, %zu services", talos->services.len);
}

const struct talos_node *
talos_rendered(const struct talos_plan *plan)
{
	const struct talconfig_fact *files = plan->files;

	return files && files->rendered.digest && !talos_render_is_ahead(plan->scene) ? &files->rendered.node
	                                                                              : NULL;
}

static bool
differs(const char *have, const char *planned)
{
	return have && planned && !str_eq(have + (*have == 'v'), planned + (*planned == 'v'));
}

/* Maintenance mode may not tell its version, so the rendered config is asked too, and then the node. */
enum verdict
talos_version_skew(const struct scene *scene, const struct party *party, struct reason *why)
{
	if (!gate_need(scene, SOURCE_TALCONFIG, party->target.id, why))
		return UNKNOWN;

	struct talos_plan plan = talos_plan(scene, party);
	const struct talos_node *rendered = party_awaits_join(party) ? talos_rendered(&plan) : NULL;
	const char *kubelet = str_or(rendered ? rendered->kubernetes : NULL, plan.files->kubernetes);
	struct version version;

	if (plan.host && differs(plan.host->talos->version, plan.version))
		return because(why, BROKEN, "runs Talos %s, not %s", plan.host->talos->version, plan.version);
	if (rendered && differs(rendered->version, plan.version))
		return because(why, BROKEN, "its config installs Talos %s, not %s", rendered->version,
		               plan.version);
	if (!kubelet || !units_parse_version(kubelet, &version))
		return because(why, rendered ? UNKNOWN : SKIPPED, "no Kubernetes version is stated");

	struct skew skew = skew_observe(scene, party);

	/* Which etcd a version brings is known only of RKE2. */
	return skew_judge(&skew, version, party->target.roles & ~ROLE_ETCD, party_predecessor(scene, party),
	                  why);
}
