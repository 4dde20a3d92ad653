#include "base/str.h"
#include "core/gates/parties.h"
#include "core/join.h"
#include "core/order.h"
#include "core/references.h"
#include "core/talos/plan.h"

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
check_rancher(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct party *old = party_predecessor(scene, party);
	/* The node whose Machine shows how this cluster gets its nodes. */
	const struct party *sample = old && old->node ? old : NULL;
	bool owned = sample && join_rancher_owns(scene, sample);

	EACH (server, &scene->servers) {
		owned |= server->node && join_rancher_owns(scene, server);
		if (!sample && server->node)
			sample = server;
	}
	if (!owned && !join_is_by_rancher(scene))
		return;
	if (scene->window->rancher.url &&
	    tally_need(tally, scene, SOURCE_RANCHER, RANCHER_MACHINES, UNKNOWN) && sample) {
		const struct resource *machine = join_rancher_machine(scene, sample);
		const char *kind =
			machine ? pairs_get(&machine->fields, "spec.infrastructureRef.kind") : NULL;

		if (!machine)
			tally_add(tally, BROKEN, "Rancher has no Machine for %s", sample->target.name);
		else if (!str_eq(kind, "CustomMachine"))
			tally_add(tally, BROKEN,
			          "node-driver cluster (%s): Rancher makes and destroys its VMs itself",
			          str_or(kind, "no kind"));
	}
	if (!scene->window->rancher.url || !join_is_by_rancher(scene))
		tally_add(tally, BROKEN,
		          "Rancher owns this cluster: the window needs rancher.url and rancher.registration");
}

/* The host is a machine of an earlier replacement: what counts is who answers there after that. */
static void
check_future_server(struct tally *tally, const struct scene *scene, const struct party *holder,
                    const char *host)
{
	EACH (other, &scene->machines) {
		if (other->progress == holder->progress && party_is_new(other) &&
		    party_answers_to(other, host))
			return;
	}
	if (holder->progress->replacement->rke2)
		tally_add(tally, BROKEN, "server %s is retired before this machine joins", host);
}

static void
check_server_url(struct tally *tally, const struct scene *scene, const struct party *party, const char *url)
{
	if (str_empty(url)) {
		tally_add(tally, BROKEN, "no server is set%s",
		          party->target.roles & ROLE_SERVER ? ": it would found a new cluster" : "");
		return;
	}
	if (!str_starts(url, "https://")) {
		tally_add(tally, BROKEN, "server %s is not an https URL", url);
		return;
	}

	const char *host = url_host(scene->pool, url);
	const struct party *old = party_predecessor(scene, party), *holder = NULL;

	/* After a takeover two machines answer to one name, and the new one holds it. */
	EACH (other, &scene->machines) {
		if (party_answers_to(other, host) && (!holder || party_serves(other)))
			holder = other;
	}
	if (old && party_answers_to(old, host))
		tally_add(tally, BROKEN, "server %s is the node being retired", host);
	else if (party_answers_to(party, host) || str_eq(host, "localhost") || str_starts(host, "127.") ||
	         str_eq(host, "::1"))
		tally_add(tally, BROKEN, "server %s is this machine itself", host);
	else if (holder && order_precedes(scene, holder->progress, party->progress))
		check_future_server(tally, scene, holder, host);
	else if (holder && !party_serves(holder))
		tally_add(tally, BROKEN, "server %s: %s", host, party_excuse(holder));
	else if (holder && party_is_old(holder) && holder->progress->replacement->rke2)
		tally_add(tally, DOUBTFUL, "server %s is retired later in this window", host);
	if (str_ends(url, ":6443") || str_ends(url, ":6443/"))
		tally_add(tally, BROKEN, "server names port 6443; nodes join on 9345");
}

/* A healthy server whose host was read; one with the same roles, where there is one. */
static const struct party *
find_peer(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct party *found = NULL;
	bool loading = false;

	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		const struct party *peer =
			node_roles(node) & ROLE_SERVER ? scene_party_named(scene, node->meta.name) : NULL;

		if (!peer || !party_serves(peer) || !party_is_ready(peer))
			continue;
		loading |= store_feed(scene->store, SOURCE_HOST, peer->target.id)->state == FEED_LOADING;
		if (party_fact(scene, peer, SOURCE_HOST) &&
		    (!found || (found->target.roles != party->target.roles &&
		                peer->target.roles == party->target.roles)))
			found = peer;
	}
	if (!found)
		tally_add(tally, loading || party->target.roles & ROLE_SERVER ? UNKNOWN : DOUBTFUL,
		          "no server's host was read to compare with");
	return found;
}

/*
 * After a rotation some servers may still keep the old password on file, so any server's will do. A worker
 * may hold a bootstrap token, which is in no file.
 */
static void
check_password(struct tally *tally, const struct scene *scene, const struct party *party,
               const struct host *host)
{
	bool is_server = party->target.roles & ROLE_SERVER, compared = false;

	EACH (server, &scene->servers) {
		const struct host *peer =
			party_serves(server) ? party_fact(scene, server, SOURCE_HOST) : NULL;

		if (!peer || !peer->server_password)
			continue;
		if (str_eq(host->password, peer->server_password) ||
		    (!is_server && str_eq(host->password, peer->agent_password)))
			return;
		compared = true;
	}
	if (compared && host->password)
		tally_add(tally, is_server ? BROKEN : DOUBTFUL, "token's password is not this cluster's%s",
		          is_server ? " server token" : "");
}

/* A name that is on every server's certificate, and is no server's own, is the one that clients use. */
static bool
is_shared_name(const struct scene *scene, const char *name)
{
	EACH (server, &scene->servers) {
		const struct host *host =
			party_serves(server) ? party_fact(scene, server, SOURCE_HOST) : NULL;
		struct names names =
			join_split(scene->pool, host ? pairs_get(&host->config, "tls-san") : NULL);

		if (party_answers_to(server, name) || (host && !names_has(&names, name)))
			return false;
	}
	return true;
}

/* A server joins without these, but clients or the snapshots then fail. What the window states is meant. */
static void
check_lost_settings(struct tally *tally, const struct scene *scene, const struct party *party,
                    const struct host *host, const struct host *model)
{
	struct pairs stated = join_stated(scene->pool, scene->window, party->target.spec);
	struct names own = join_split(scene->pool, pairs_get(&host->config, "tls-san"));
	struct names theirs = join_split(scene->pool, pairs_get(&model->config, "tls-san"));
	bool states_names = join_states(&stated, "tls-san") || join_states(&stated, "tls-san+");

	EACH (name, &theirs) {
		if (party->target.roles & ROLE_CONTROL_PLANE && !states_names && !names_has(&own, *name) &&
		    is_shared_name(scene, *name))
			tally_add(
				tally, BROKEN,
				"tls-san lacks %s, so clients that use it would fail here: add it, or state "
				"tls-san in the window",
				*name);
	}
	if (party->target.roles & ROLE_ETCD && !join_states(&stated, "etcd-s3") &&
	    str_eq_nocase(pairs_get(&model->config, "etcd-s3"), "true") &&
	    !str_eq_nocase(pairs_get(&host->config, "etcd-s3"), "true"))
		tally_add(
			tally, BROKEN,
			"etcd-s3 is off, so its snapshots would stay on the node: set it as on its peers, or "
			"state etcd-s3 in the window");
}

static void
check_settings(struct tally *tally, const struct scene *scene, const struct party *party,
               const struct host *host)
{
	struct pairs settings = join_settings(scene, party, host);
	bool is_server = party->target.roles & ROLE_SERVER;

	check_server_url(tally, scene, party, join_setting(scene, &settings, host, "server"));
	if (!host->has_token)
		tally_add(tally, BROKEN, "no token, on the host or in the window");
	if (host->server_fault)
		tally_add(tally, DOUBTFUL, "its server does not answer it: %s", host->server_fault);

	const struct party *peer = is_server || host->token_ca ? find_peer(tally, scene, party) : NULL;
	const struct host *model = peer ? party_fact(scene, peer, SOURCE_HOST) : NULL;

	if (model && host->token_ca && model->cluster_ca && !str_eq(host->token_ca, model->cluster_ca))
		tally_add(tally, BROKEN, "token is for another cluster: its CA is not %s's",
		          peer->target.name);
	else if (host->has_token)
		check_password(tally, scene, party, host);
	if (model)
		check_lost_settings(tally, scene, party, host, model);
	for (size_t i = 0; model && is_server && i < COUNT(shared); i++) {
		const char *key = shared[i].key;
		const char *own = str_or(join_setting(scene, &settings, host, key), shared[i].otherwise);
		const char *theirs = str_or(pairs_get(&model->config, key), shared[i].otherwise);

		if (str_eq(own, theirs))
			continue;
		if (shared[i].secret)
			tally_add(tally, shared[i].verdict, "%s differs from %s's", key, peer->target.name);
		else
			tally_add(tally, shared[i].verdict, "%s is %s; %s has %s", key, str_or(own, "unset"),
			          peer->target.name, str_or(theirs, "none"));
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
check_membership(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct council *council = &scene->council;
	const struct seat *inherited = council_seat(council, party_taken_over(scene, party));

	if (!council->quorum) {
		tally_add(tally, council->leaderless ? UNMET : UNKNOWN, "etcd proves no quorum");
		return;
	}
	if (council->ambiguity)
		tally_add(tally, UNMET, "ambiguous: %s", council->ambiguity);
	EACH (seat, &council->seats) {
		const char *name = seat_name(scene, seat);

		if (seat == inherited)
			continue;
		if (is_named_after(seat->member, party->target.name))
			tally_add(tally, BROKEN, "member %s has its name", seat->member->name);
		else if (str_eq(seat->member->address, party->target.address))
			tally_add(tally, BROKEN, "member %s has its address", name);
		else if (scene->window->staging) /* The window may itself remove a dead member first. */
			continue;
		else if (seat->member->learner)
			tally_add(tally, UNMET, "%s is a learner, and etcd takes one at a time", name);
		else if (!seat->healthy)
			tally_add(tally, UNMET, "voter %s %s: a dead member must go first", name,
			          seat->trouble);
	}
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };

	if (!party_has_host(party) || !party_is_new(party))
		return because(why, SKIPPED, "no RKE2 join is planned");
	if (!party_awaits_join(party))
		return because(why, MET, "joined");
	if (!gate_need(scene, SOURCE_NODES, NULL, why))
		return UNKNOWN;
	check_rancher(&tally, scene, party);
	if (party->state->expect.power != EXPECT_YES) {
		/* What the window says wins over the host's files, so it can be judged before any change. */
		struct pairs settings = join_settings(scene, party, &(struct host){ 0 });
		const char *url = join_is_by_rancher(scene) ? NULL : pairs_get(&settings, "server");

		if (url)
			check_server_url(&tally, scene, party, url);
		return tally_end(&tally, SKIPPED, "parked");
	}

	const struct host *host = party_need_host(&tally, scene, party);

	if (!host)
		return tally_end(&tally, UNKNOWN, "the host was not read");
	if (host->has_etcd_data && party->target.roles & ROLE_SERVER)
		tally_add(&tally, BROKEN, "old etcd data in server/db/etcd: it would not join");
	if (host->has_rancher_agent)
		tally_add(&tally, BROKEN, "rancher-system-agent is installed already");
	if (!join_is_by_rancher(scene))
		check_settings(&tally, scene, party, host);
	if (party->target.roles & ROLE_ETCD)
		check_membership(&tally, scene, party);
	if (host->has_node_password)
		tally_add(&tally, DOUBTFUL, "has a node password: RKE2 ran here before");
	return tally_end(&tally, MET,
	                 join_is_by_rancher(scene) ? "Rancher writes its config" : "ready to join");
}

const struct gate gate_join_config = {
	.name = "join-config",
	.help = "The machine would join this cluster, with settings that match its peers'.",
	.pane = PANE_SERVICE,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(2),
	.vital = true,
	.check = check,
	.on_talos = talos_join_config,
};
