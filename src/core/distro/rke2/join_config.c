#include "base/str.h"
#include "base/url.h"
#include "core/cluster/steps.h"
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rancher.h"
#include "core/distro/rke2/references.h"
#include "core/distro/rke2/rke2.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"
#include "core/spec/rke2.h"

/* What servers must or should agree on. Each renders the bundled charts from its own settings. */
static const struct {
	const char *key, *otherwise;
	enum verdict verdict;
	bool secret;
} shared[] = {
	{ "agent-token", "", BROKEN, .secret = true },
	{ "cluster-cidr", "10.42.0.0/16", BROKEN },
	{ "service-cidr", "10.43.0.0/16", BROKEN },
	{ "cluster-dns", "10.43.0.10", BROKEN },
	{ "cluster-domain", "cluster.local", BROKEN },
	{ "disable-cloud-controller", "false", BROKEN },
	{ "disable-kube-proxy", "false", BROKEN },
	{ "egress-selector-mode", "agent", BROKEN },
	{ "embedded-registry", "false", BROKEN },
	{ "secrets-encryption-provider", "aescbc", BROKEN },
	{ "supervisor-metrics", "false", BROKEN },
	{ "cni", "canal", BROKEN },
	{ "disable", "", DOUBTFUL },
	{ "ingress-controller", "", DOUBTFUL },
	{ "cloud-provider-name", "", DOUBTFUL },
	{ "profile", "", DOUBTFUL },
	{ "tls-san", "", DOUBTFUL },
	{ "etcd-image", "", DOUBTFUL },
	{ "etcd-s3", "false", DOUBTFUL },
	{ "etcd-s3-endpoint", "", DOUBTFUL },
	{ "etcd-s3-bucket", "", DOUBTFUL },
	{ "etcd-s3-folder", "", DOUBTFUL },
	{ "etcd-s3-region", "", DOUBTFUL },
	{ "etcd-s3-config-secret", "", DOUBTFUL },
	{ "etcd-s3-access-key", "", DOUBTFUL, .secret = true },
	{ "etcd-s3-secret-key", "", DOUBTFUL, .secret = true },
};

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
			findings_add(findings, BROKEN, "Rancher has no Machine for %s", sample->target.name);
		else if (!str_eq(kind, "CustomMachine"))
			findings_add(findings, BROKEN,
			             "node-driver cluster (%s): Rancher makes and destroys its VMs itself",
			             str_or(kind, "no kind"));
	}
	if (!context->window->rancher.url || !context->variant)
		findings_add(
			findings, BROKEN,
			"Rancher owns this cluster: the window needs rancher.url and rancher.registration");
}

/* The host is a machine of an earlier replacement: what counts is who answers there after that. */
static void
check_future_server(struct findings *findings, const struct context *context, const struct machine *holder,
                    const char *host)
{
	EACH (other, &context->machines) {
		if (other->progress == holder->progress && machine_is_new(other) &&
		    machine_answers_to(other, host))
			return;
	}
	if (machine_has_host(holder))
		findings_add(findings, BROKEN, "server %s is retired before this machine joins", host);
}

static void
check_server_url(struct findings *findings, const struct context *context, const struct machine *machine,
                 const char *url)
{
	if (str_empty(url)) {
		findings_add(findings, BROKEN, "no server is set%s",
		             machine->target.roles & ROLE_SERVER ? ": it would found a new cluster" : "");
		return;
	}
	if (!str_starts(url, "https://")) {
		findings_add(findings, BROKEN, "server %s is not an https URL", url);
		return;
	}

	const char *host = url_host(context->pool, url);
	const struct machine *old = machine_predecessor(context, machine), *holder = NULL;

	/* After a takeover two machines answer to one name, and the new one holds it. */
	EACH (other, &context->machines) {
		if (machine_answers_to(other, host) && (!holder || machine_serves(other)))
			holder = other;
	}
	if (old && machine_answers_to(old, host))
		findings_add(findings, BROKEN, "server %s is the node being retired", host);
	else if (machine_answers_to(machine, host) || str_eq(host, "localhost") || str_starts(host, "127.") ||
	         str_eq(host, "::1"))
		findings_add(findings, BROKEN, "server %s is this machine itself", host);
	else if (holder && replacement_precedes(context, holder->progress, machine->progress))
		check_future_server(findings, context, holder, host);
	else if (holder && !machine_serves(holder))
		findings_add(findings, BROKEN, "server %s: %s", host, machine_skip_reason(holder));
	else if (holder && machine_is_old(holder) && machine_has_host(holder))
		findings_add(findings, DOUBTFUL, "server %s is retired later in this window", host);
	if (str_ends(url, ":6443") || str_ends(url, ":6443/"))
		findings_add(findings, BROKEN, "server names port 6443; nodes join on 9345");
}

/* A healthy server whose host was read; one with the same roles, where there is one. */
static const struct machine *
find_peer(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *found = NULL;
	bool loading = false;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const struct machine *peer = node_roles(context, node) & ROLE_SERVER
		                                     ? context_machine_named(context, node->meta.name)
		                                     : NULL;

		if (!peer || !machine_serves(peer) || !machine_is_ready(peer))
			continue;
		loading |= machine_feed(context, peer, SOURCE_HOST)->state == FEED_LOADING;
		if (machine_fact(context, peer, SOURCE_HOST) &&
		    (!found || (found->target.roles != machine->target.roles &&
		                peer->target.roles == machine->target.roles)))
			found = peer;
	}
	if (!found)
		findings_add(findings, loading || machine->target.roles & ROLE_SERVER ? UNKNOWN : DOUBTFUL,
		             "no server's host was read to compare with");
	return found;
}

/*
 * After a rotation some servers may still keep the old password on file, so any server's will do. A worker
 * may hold a bootstrap token, which is in no file.
 */
static void
check_token(struct findings *findings, const struct context *context, const struct machine *machine,
            const struct host *host)
{
	bool is_server = machine->target.roles & ROLE_SERVER, compared = false;

	EACH (server, &context->servers) {
		const struct host *peer =
			machine_serves(server) ? machine_fact(context, server, SOURCE_HOST) : NULL;

		if (!peer || !peer->server_password)
			continue;
		if (str_eq(host->password, peer->server_password) ||
		    (!is_server && str_eq(host->password, peer->agent_password)))
			return;
		compared = true;
	}
	if (compared && host->password)
		findings_add(findings, is_server ? BROKEN : DOUBTFUL,
		             "token's password is not this cluster's%s", is_server ? " server token" : "");
}

/* A name that is on every server's certificate, and is no server's own, is the one that clients use. */
static bool
is_shared_name(const struct context *context, const char *name)
{
	EACH (server, &context->servers) {
		const struct host *host =
			machine_serves(server) ? machine_fact(context, server, SOURCE_HOST) : NULL;
		struct names names =
			join_split(context->pool, host ? pairs_get(&host->config, "tls-san") : NULL);

		if (machine_answers_to(server, name) || (host && !names_has(&names, name)))
			return false;
	}
	return true;
}

/* A server joins without these, but clients or the snapshots then fail. What the window states is meant. */
static void
check_lost_settings(struct findings *findings, const struct context *context, const struct machine *machine,
                    const struct host *host, const struct host *peer_host)
{
	struct pairs stated = join_stated(context->pool, context->window, machine->target.spec);
	struct names own = join_split(context->pool, pairs_get(&host->config, "tls-san"));
	struct names theirs = join_split(context->pool, pairs_get(&peer_host->config, "tls-san"));
	bool states_names = join_states(&stated, "tls-san") || join_states(&stated, "tls-san+");

	EACH (name, &theirs) {
		if (machine->target.roles & ROLE_CONTROL_PLANE && !states_names && !names_has(&own, *name) &&
		    is_shared_name(context, *name))
			findings_add(
				findings, BROKEN,
				"tls-san lacks %s, so clients that use it would fail here: add it, or state "
				"tls-san in the window",
				*name);
	}
	if (machine->target.roles & ROLE_ETCD && !join_states(&stated, "etcd-s3") &&
	    str_eq_nocase(pairs_get(&peer_host->config, "etcd-s3"), "true") &&
	    !str_eq_nocase(pairs_get(&host->config, "etcd-s3"), "true"))
		findings_add(
			findings, BROKEN,
			"etcd-s3 is off, so its snapshots would stay on the node: set it as on its peers, or "
			"state etcd-s3 in the window");
}

static void
check_settings(struct findings *findings, const struct context *context, const struct machine *machine,
               const struct host *host)
{
	struct pairs settings = join_settings(context, machine, host);
	bool is_server = machine->target.roles & ROLE_SERVER;

	check_server_url(findings, context, machine, join_setting(context, &settings, host, "server"));
	if (!host->has_token)
		findings_add(findings, BROKEN, "no token, on the host or in the window");
	if (host->server_fault)
		findings_add(findings, DOUBTFUL, "its server does not answer it: %s", host->server_fault);

	const struct machine *peer =
		is_server || host->token_ca ? find_peer(findings, context, machine) : NULL;
	const struct host *peer_host = peer ? machine_fact(context, peer, SOURCE_HOST) : NULL;

	if (peer_host && host->token_ca && peer_host->cluster_ca &&
	    !str_eq(host->token_ca, peer_host->cluster_ca))
		findings_add(findings, BROKEN, "token is for another cluster: its CA is not %s's",
		             peer->target.name);
	else if (host->has_token)
		check_token(findings, context, machine, host);
	if (peer_host)
		check_lost_settings(findings, context, machine, host, peer_host);
	for (size_t i = 0; peer_host && is_server && i < COUNT(shared); i++) {
		const char *key = shared[i].key;
		const char *own = str_or(join_setting(context, &settings, host, key), shared[i].otherwise);
		const char *theirs = str_or(pairs_get(&peer_host->config, key), shared[i].otherwise);

		if (str_eq(own, theirs))
			continue;
		if (shared[i].secret)
			findings_add(findings, shared[i].verdict, "%s differs from %s's", key,
			             peer->target.name);
		else
			findings_add(findings, shared[i].verdict, "%s is %s; %s has %s", key,
			             str_or(own, "unset"), peer->target.name, str_or(theirs, "none"));
	}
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
			findings_add(findings, BROKEN, "member %s has its name", status->member->name);
		else if (str_eq(status->member->address, machine->target.address))
			findings_add(findings, BROKEN, "member %s has its address", name);
		else if (context->window->staging) /* The window may itself remove a dead member first. */
			continue;
		else if (status->member->learner)
			findings_add(findings, UNMET, "%s is a learner, and etcd takes one at a time", name);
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
		struct pairs settings = join_settings(context, machine, &(struct host){ 0 });
		const char *url = context->variant ? NULL : pairs_get(&settings, "server");

		if (url)
			check_server_url(&findings, context, machine, url);
		return findings_end(&findings, SKIPPED, "parked");
	}

	const struct host *host = machine_need_host(&findings, context, machine);

	if (!host)
		return findings_end(&findings, UNKNOWN, "the host was not read");
	if (host->has_etcd_data && machine->target.roles & ROLE_SERVER)
		findings_add(&findings, BROKEN, "old etcd data in server/db/etcd: it would not join");
	if (host->has_rancher_agent)
		findings_add(&findings, BROKEN, "rancher-system-agent is installed already");
	if (!context->variant)
		check_settings(&findings, context, machine, host);
	if (machine->target.roles & ROLE_ETCD)
		check_membership(&findings, context, machine);
	if (host->has_node_password)
		findings_add(&findings, DOUBTFUL, "has a node password: RKE2 ran here before");
	return findings_end(&findings, MET, context->variant ? "Rancher writes its config" : "ready to join");
}
