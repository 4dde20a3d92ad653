/* The gate join-config: a new machine would join this cluster, and change nothing about it. */
#include "base/str.h"
#include "base/url.h"
#include "core/cluster/steps.h"
#include "core/distro/rke2/differences.h"
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rancher.h"
#include "core/distro/rke2/references.h"
#include "core/distro/rke2/rke2.h"
#include "core/distro/rke2/startup.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

#define SET_SERVER "; set rke2.server to a server that stays"

static void
check_rancher(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);
	/* The node whose Machine shows how this cluster gets its nodes. */
	const struct machine *sample = old && old->node ? old : NULL;
	bool owned = sample && rancher_owns(context, sample);

	EACH (server, &context->servers) {
		owned |= server->node && rancher_owns(context, server);
		if (!sample && server->node)
			sample = server;
	}
	if (!owned && !context->variant)
		return;
	if (context->window->rancher.url &&
	    findings_need(findings, context, SOURCE_RANCHER, RANCHER_MACHINES, UNKNOWN) && sample) {
		const struct resource *rancher_machine = rancher_find_machine(context, sample);
		const char *kind =
			rancher_machine ? pairs_get(&rancher_machine->fields, "spec.infrastructureRef.kind")
					: NULL;

		if (!rancher_machine)
			findings_add(findings, BROKEN, "Rancher has no Machine for %s: check rancher.cluster",
			             sample->target.name);
		else if (!str_eq(kind, "CustomMachine"))
			findings_add(findings, BROKEN,
			             "node-driver cluster (%s): Rancher makes and destroys its VMs itself, "
			             "so scale its pool there",
			             str_or(kind, "no kind"));
	}
	if (!context->window->rancher.url || !context->variant)
		findings_add(
			findings, BROKEN,
			"Rancher owns this cluster: the window needs rancher.url and rancher.registration");
}

/* The host is a machine of an earlier replacement: what counts is who answers there after that. */
static bool
answers_by_then(const struct context *context, const struct machine *holder, const char *host)
{
	EACH_WINDOW_MACHINE (other, context) {
		if (other->progress == holder->progress && machine_is_new(other) &&
		    machine_answers_to(other, host))
			return true;
	}
	return !machine_has_host(holder);
}

static void
check_server_url(struct findings *findings, const struct context *context, const struct machine *machine,
                 const char *url)
{
	if (str_empty(url)) {
		findings_add(findings, BROKEN, "no server is set%s" SET_SERVER,
		             machine->target.roles & ROLE_SERVER ? ": it would found a new cluster" : "");
		return;
	}
	if (!str_starts(url, "https://")) {
		findings_add(findings, BROKEN, "server %s is not an https URL: write https://HOST:9345", url);
		return;
	}

	const char *host = url_host(context->pool, url);
	const struct machine *old = machine_predecessor(context, machine), *holder = NULL;

	/* After a takeover two machines answer to one name, and the new one holds it. */
	EACH_WINDOW_MACHINE (other, context) {
		if (machine_answers_to(other, host) && (!holder || machine_serves(other)))
			holder = other;
	}

	bool earlier = holder && replacement_precedes(context, holder->progress, machine->progress);

	if (old && machine_answers_to(old, host))
		findings_add(findings, BROKEN, "server %s is the node being retired" SET_SERVER, host);
	else if (machine_answers_to(machine, host) || str_eq(host, "localhost") || str_starts(host, "127.") ||
	         str_eq(host, "::1"))
		findings_add(findings, BROKEN, "server %s is this machine itself" SET_SERVER, host);
	else if (earlier && !answers_by_then(context, holder, host))
		findings_add(findings, BROKEN, "server %s is retired before this machine joins" SET_SERVER,
		             host);
	else if (!earlier && holder && !machine_serves(holder))
		findings_add(findings, BROKEN, "server %s: %s" SET_SERVER, host, machine_skip_reason(holder));
	else if (!earlier && holder && machine_is_old(holder) && machine_has_host(holder))
		findings_add(findings, DOUBTFUL, "server %s is retired later in this window", host);
	if (str_ends(url, ":6443") || str_ends(url, ":6443/"))
		findings_add(findings, BROKEN,
		             "server names port 6443: change it to 9345, on which nodes join");
}

/* Returns the healthy servers whose hosts were read. */
static struct machines
find_peers(struct findings *findings, const struct context *context, const struct machine *machine)
{
	struct machines peers = { 0 };
	bool loading = false;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const struct machine *peer = node_roles(context, node) & ROLE_SERVER
		                                     ? context_machine_named(context, node->meta.name)
		                                     : NULL;

		if (!peer || !machine_serves(peer) || !machine_is_ready(peer))
			continue;
		loading |= machine_feed(context, peer, SOURCE_HOST)->state == FEED_LOADING;
		if (machine_fact(context, peer, SOURCE_HOST))
			*list_add(context->pool, &peers) = peer;
	}
	if (!peers.len)
		findings_add(findings, loading || machine->target.roles & ROLE_SERVER ? UNKNOWN : DOUBTFUL,
		             "no server's host was read to compare with");
	return peers;
}

/*
 * After a rotation some servers may still keep the old password on file, so any server's will do. A worker
 * may hold a bootstrap token, which is in no file.
 */
static void
check_token(struct findings *findings, const struct context *context, const struct machine *machine,
            const struct host *host, const struct machines *peers, const char *file)
{
	const char *fix = str_empty(file) ? "give this cluster's as rke2.token"
	                                  : pool_printf(context->pool,
	                                                "correct or unset token-file %s, which wins "
	                                                "over any token",
	                                                file);
	bool is_server = machine->target.roles & ROLE_SERVER, compared = false;

	if (!host->has_token) {
		findings_add(findings, BROKEN, "no token, on the host or in the window: %s", fix);
		return;
	}
	EACH (server, peers) {
		const struct host *peer = machine_fact(context, *server, SOURCE_HOST);

		if (host->token_ca && peer->cluster_ca && !str_eq(host->token_ca, peer->cluster_ca)) {
			findings_add(findings, BROKEN, "token is for another cluster: its CA is not %s's; %s",
			             (*server)->target.name, fix);
			return;
		}
		if (str_eq(host->password, peer->server_password) ||
		    (!is_server && str_eq(host->password, peer->agent_password)))
			return;
		compared |= host->password && peer->server_password;
	}
	if (compared || host->token_shadowed)
		findings_add(findings, is_server || host->token_shadowed ? BROKEN : DOUBTFUL,
		             "token's password is not this cluster's%s: %s", is_server ? " server token" : "",
		             fix);
}

static void
check_settings(struct findings *findings, const struct context *context, const struct machine *machine,
               const struct host *host)
{
	struct pairs settings = join_outcome(context, machine, host);
	struct machines peers = find_peers(findings, context, machine);

	startup_check(findings, context, machine, host, &settings);
	check_server_url(findings, context, machine, pairs_get(&settings, "server"));
	check_token(findings, context, machine, host, &peers, pairs_get(&settings, "token-file"));
	if (host->server_fault)
		findings_add(findings, DOUBTFUL, "its server does not answer it: %s", host->server_fault);
	differences_check(
		findings, context, machine,
		&(struct effective){ machine->target.name, machine->target.roles, host->version, settings });
}

/* RKE2 names a member after its node, with eight random hexadecimal digits. */
static bool
is_named_after(const struct member *member, const char *node)
{
	size_t len = strlen(node);

	return str_starts(member->name, node) && member->name[len] == '-' &&
	       strlen(member->name + len + 1) == 8 && strspn(member->name + len + 1, "0123456789abcdef") == 8;
}

static void
check_membership(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct etcd_cluster *etcd = &context->etcd;
	const struct member_status *inherited = etcd_member_of(etcd, machine_taken_over(context, machine));

	if (!etcd->quorum) {
		findings_add(findings, etcd->leaderless ? UNMET : UNKNOWN, "etcd proves no quorum");
		return;
	}
	if (etcd->ambiguity)
		findings_add(findings, UNMET, "ambiguous: %s", etcd->ambiguity);
	EACH (status, &etcd->members) {
		const char *name = member_name(context, status);

		if (status == inherited)
			continue;
		if (is_named_after(status->member, machine->target.name))
			findings_add(findings, BROKEN,
			             "member %s has its name: remove that member, or take another name",
			             status->member->name);
		else if (str_eq(status->member->address, machine->target.address))
			findings_add(findings, BROKEN,
			             "member %s has its address: remove that member, or take another address",
			             name);
		else if (context->window->staging) /* The window may itself remove a dead member first. */
			continue;
		else if (status->member->learner)
			findings_add(findings, UNMET,
			             "%s is a learner, and etcd takes one at a time: await it, or remove it",
			             name);
		else if (!status->healthy)
			findings_add(findings, UNMET, "voter %s %s: a dead member must go first", name,
			             status->trouble);
	}
}

enum verdict
rke2_join_config(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (!machine_is_new(machine))
		return gate_join_config.check(context, machine, why);
	if (!machine_awaits_join(machine))
		return because(why, MET, "joined");
	if (!gate_need(context, SOURCE_NODES, NULL, why))
		return UNKNOWN;
	check_rancher(&findings, context, machine);
	if (machine->state->expect.power != EXPECT_YES) {
		/* What the window says wins over the host's files, so it can be checked before any change. */
		struct pairs settings = join_outcome(context, machine, &(struct host){ 0 });
		const char *refusal = rke2_join_refusal(context, machine);
		const char *url = context->variant ? NULL : pairs_get(&settings, "server");

		if (url)
			check_server_url(&findings, context, machine, url);
		if (refusal)
			findings_add(&findings, BROKEN, "%s", refusal);
		return findings_end(&findings, SKIPPED, "parked");
	}

	const struct host *host = machine_need_host(&findings, context, machine);

	if (!host)
		return findings_end(&findings, UNKNOWN, "the host was not read");
	if (host->has_etcd_data && machine->target.roles & ROLE_SERVER)
		findings_add(&findings, BROKEN,
		             "old etcd data in server/db/etcd: it would not join; move that aside");
	/* Rancher installs its agent on the nodes of an imported cluster too, where it writes no settings. */
	if (host->has_rancher_config || (context->variant && host->has_rancher_agent))
		findings_add(
			&findings, BROKEN,
			"Rancher has registered this host already: run rancher-system-agent-uninstall.sh "
			"and rke2-uninstall.sh there, or name another machine");
	if (machine->target.roles & ROLE_ETCD && names_has(&host->missing_programs, "curl"))
		findings_add(&findings, BROKEN,
		             "curl is missing, and pitwall reads etcd with it: install it");
	if (context->variant)
		startup_check_families(&findings, context, join_node_ip(context, machine, host));
	else
		check_settings(&findings, context, machine, host);
	if (machine->target.roles & ROLE_ETCD)
		check_membership(&findings, context, machine);
	if (host->has_node_password)
		findings_add(&findings, DOUBTFUL, "has a node password: RKE2 ran here before");
	return findings_end(&findings, MET, context->variant ? "Rancher writes its config" : "ready to join");
}
