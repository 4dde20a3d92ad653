/* Whether the plan for a Talos machine is sound, and its config says the same. */
#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/config.h"
#include "core/distro/talos/talos.h"
#include "core/facts/identifiers.h"

static void
check_name(struct findings *findings, const struct talos_setup *setup)
{
	const char *name = setup->machine->target.spec->name;
	size_t len = strcspn(name, ".");

	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.")] || !len || len > 63 ||
	    *name == '-' || name[len - 1] == '-')
		findings_add(findings, BROKEN,
		             "a hostname has at most 63 lower-case letters, digits and inner hyphens");
	if (!setup->has_own_config &&
	    (str_eq(name, "global") || str_eq(name, "controller") || str_eq(name, "worker")))
		findings_add(findings, BROKEN, "%s is reserved: it names a directory of shared patches",
		             name);
}

/* Until its predecessor is off, or where maintenance mode has that address already, an answer is expected. */
static void
check_silence(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_taken_over(context, machine);
	const char *address = machine->target.address;

	if (ip_equals(address, talos_maintenance_address(machine)) ||
	    (old && old->state->expect.power != EXPECT_NO))
		return;

	const struct feed *feed = findings_need(findings, context, SOURCE_ADDRESS, address, UNKNOWN);
	const struct reply *reply = feed ? feed_one(feed) : NULL;

	if (reply && reply->ok)
		findings_add(findings, UNMET, "something answers at %s already", address);
}

/* A reservation may lie inside the DHCP range. A fixed address there would be leased to another machine. */
static bool
has_fixed_address(const struct talos_setup *setup)
{
	const struct talos_node *model = setup->block ? setup->block : setup->peer;

	if (!setup->config)
		return !setup->has_own_config && !(model && model->dhcp);
	EACH (link, &setup->config->links) {
		if (ip_is_among(setup->machine->target.address, &link->prefixes))
			return true;
	}
	return false;
}

static void
check_address(struct findings *findings, const struct talos_setup *setup)
{
	const char *address = setup->machine->target.address;

	EACH (range, &setup->context->window->talos.dhcp) {
		if (ip_in_range(address, *range) && has_fixed_address(setup))
			findings_add(findings, BROKEN, "%s is in the DHCP range %s", address, *range);
	}
	if (ip_equals(setup->vip, address) || ip_equals(setup->gateway, address))
		findings_add(findings, BROKEN, "%s is the %s", address,
		             ip_equals(setup->vip, address) ? "VIP" : "gateway");
	/* A config of its own may put it on a subnet that is new to the cluster. */
	if (!setup->prefix && setup->host)
		findings_add(findings, setup->has_own_config ? DOUBTFUL : BROKEN,
		             "%s is in no subnet of its peers or of its own links", address);
	if (setup->gateway && setup->prefix && !str_starts(setup->gateway, "fe80:") &&
	    !ip_in_range(setup->gateway, setup->prefix))
		findings_add(findings, BROKEN, "gateway %s is outside %s", setup->gateway, setup->prefix);
	check_silence(findings, setup->context, setup->machine);
}

/* A joiner that has a member's hostname ejects that member. */
static void
check_members(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct member_status *inherited =
		etcd_member_of(&context->etcd, machine_taken_over(context, machine));
	const char *short_name = host_name_short(context->pool, machine->target.name);
	bool joins_etcd = machine->target.roles & ROLE_ETCD && !context->window->staging &&
	                  context->progress == run_current(context->run);

	EACH (status, &context->etcd.members) {
		if (status == inherited)
			continue;
		if (host_names_match(status->member->name, short_name))
			findings_add(findings, BROKEN, "a member of etcd has its name");
		else if (ip_equals(status->member->address, machine->target.address))
			findings_add(findings, BROKEN, "member %s has its address",
			             member_name(context, status));
		else if (joins_etcd && (!status->healthy || status->member->learner))
			findings_add(findings, UNMET, "member %s %s, and etcd admits nobody meanwhile",
			             member_name(context, status), str_or(status->trouble, "is a learner"));
	}
	if (joins_etcd && !context->etcd.quorum)
		findings_add(findings, context->etcd.leaderless ? UNMET : UNKNOWN, "etcd proves no quorum");
}

/* A machine that does not tell its version is older than 1.13 too. */
static void
check_mode(struct findings *findings, const struct talos_setup *setup)
{
	struct version version = { 0 };

	if (!setup->context->window->talos.no_reboot || !setup->host)
		return;
	units_parse_version(str_or(setup->host->talos->version, ""), &version);
	if (units_compare_versions(version, (struct version){ 1, 13 }) < 0)
		findings_add(findings, BROKEN, "before 1.13, maintenance mode refuses 'mode: no-reboot'");
}

static void
explain_missing_config(struct findings *findings, const struct talos_setup *setup,
                       const struct machine_config *fact)
{
	bool is_trial = talos_config_is_trial(setup->context, setup->machine);

	if (setup->needs_disk || setup->needs_mac)
		findings_add(findings, UNMET, "%s", setup->hardware_fault);
	else if (fact->error)
		findings_add(findings, BROKEN, "%s%s", fact->error,
		             is_trial ? " (on a trial before the boot)" : "");
	else if (is_trial)
		findings_add(findings, DOUBTFUL,
		             "its command prints no config on a trial, so none is judged before the boot");
	else if (fact->path)
		findings_add(findings, BROKEN,
		             setup->has_own_config ? "%s is missing or empty" : "nothing was rendered at %s",
		             fact->path);
	else
		findings_add(findings, BROKEN,
		             setup->has_own_config ? "its command prints nothing"
		                                   : "the talconfig has no block for it");
}

static void
check_config(struct findings *findings, const struct talos_setup *setup)
{
	const struct context *context = setup->context;
	const struct machine *machine = setup->machine;
	const struct machine_config *fact = talos_config_fact(context, machine);

	if (setup->config) {
		talos_review_config(findings, setup);
	} else if (fact) {
		explain_missing_config(findings, setup, fact);
	} else {
		/* Only this gives the reason. The source is slow, and would exempt the whole gate from being
		 * read anew. */
		findings_need(findings, context, SOURCE_MACHINE_CONFIG,
		              talos_config_subject(context, machine), UNKNOWN);
	}
}

enum verdict
talos_join_config(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (!machine_awaits_join(machine))
		return because(why, MET, "applied");
	if ((context->window->talos.talconfig &&
	     !gate_need(context, SOURCE_TALCONFIG, machine->target.id.text, why)) ||
	    !gate_need(context, SOURCE_NODES, NULL, why))
		return UNKNOWN;

	struct talos_setup setup = talos_setup(context, machine);
	bool is_on = machine->state->expect.power == EXPECT_YES;

	check_name(&findings, &setup);
	check_members(&findings, context, machine);
	check_address(&findings, &setup);
	check_mode(&findings, &setup);
	if (setup.files)
		talos_check_blocks(&findings, &setup);
	if (talos_awaits_render(context, machine) || (!is_on && !setup.has_own_config))
		return findings_end(&findings, SKIPPED, "name and address will do; not rendered yet");
	check_config(&findings, &setup);
	if (!is_on)
		return findings_end(&findings, SKIPPED, "its config fits the cluster%s",
		                    setup.host ? " and the machine" : "; the machine is not on yet");
	machine_need_host(&findings, context, machine);
	return findings_end(&findings, MET, "its config fits the machine and the cluster");
}
