#include "core/distro/rke2/rke2.h"

#include "base/str.h"
#include "core/actions/actions.h"
#include "core/cluster/content.h"
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rancher.h"
#include "core/distro/rke2/references.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"
#include "core/spec/rke2.h"

#define TLS "/var/lib/rancher/rke2/server/tls/etcd/"
#define CREDENTIALS                                                                                          \
	"--cacert", TLS "server-ca.crt", "--cert", TLS "server-client.crt", "--key", TLS "server-client.key"

static bool
host_is_running(const struct host *host)
{
	return str_eq(host->service.state, "active");
}

static const char *
unit_name(unsigned roles)
{
	return roles & ROLE_SERVER ? "rke2-server" : "rke2-agent";
}

/* The items of a setting that the join writes. The machine's hide the window's. */
static struct names
stated_items(struct pool *pool, const struct window *window, const struct machine_spec *spec, const char *key)
{
	struct pairs stated = join_stated(pool, window, spec);
	struct names items = { 0 };

	EACH (setting, &stated) {
		if (same_setting(setting->key, key))
			names_add(pool, &items, setting->value);
	}
	return items;
}

static struct names
join_labels(struct pool *pool, const struct window *window, const struct machine_spec *spec)
{
	return stated_items(pool, window, spec, "node-label");
}

static struct names
join_taints(struct pool *pool, const struct window *window, const struct machine_spec *spec)
{
	return stated_items(pool, window, spec, "node-taint");
}

static const char *
join_secret(const struct window *window)
{
	return window->rancher.registration ? SECRET_REGISTRATION : window->rke2.token ? SECRET_TOKEN : NULL;
}

static enum answer
names_member(const struct node *node, const struct member *member)
{
	const char *name = pairs_get(&node->annotations, "etcd.rke2.cattle.io/node-name");

	if (!name || !member->name)
		return ANSWER_UNKNOWN;
	return str_eq(name, member->name) ? ANSWER_YES : ANSWER_NO;
}

static struct version
etcd_of(struct version release)
{
	if (units_compare_versions(release, (struct version){ 1, 33, 11 }) >= 0)
		return (struct version){ 3, 6, 0 };
	/* 1.33.7 has this one only from its third build on. */
	if (units_compare_versions(release, (struct version){ 1, 33, 8 }) >= 0)
		return (struct version){ 3, 5, 26 };
	return (struct version){ 3, 5, 0 };
}

/* The tag of the `etcd-image` that the machine will join with, or zeros. */
static struct version
pinned_etcd(const struct context *context, const struct machine *joiner)
{
	static const struct host unread;
	const struct host *host = machine_fact(context, joiner, SOURCE_HOST);
	struct pairs settings = join_settings(context, joiner, host ? host : &unread);
	const char *image = join_setting(context, &settings, host ? host : &unread, "etcd-image");
	const char *tag = strrchr(str_or(image, ""), ':');
	struct version version;

	return tag && tag[1] == 'v' && units_parse_version(tag + 1, &version) ? version
	                                                                      : (struct version){ 0 };
}

static void
etcd_commands(struct pane_content *content, const struct machine *server)
{
	const char *pod = phrase(content, "etcd-%s", server->target.name);

	// NOLINTBEGIN(bugprone-suspicious-missing-comma)
	content_kubectl(content, WORDS("-n", "kube-system", "exec", pod, "--", "etcdctl", CREDENTIALS,
	                               "endpoint", "status", "--cluster", "-w", "table"));
	content_ssh(content, server,
	            WORDS("sudo", "curl", "-sS", CREDENTIALS, "https://127.0.0.1:2382/health"));
	// NOLINTEND(bugprone-suspicious-missing-comma)
}

/* The subject of SOURCE_RESOURCES that holds at most the node-password Secret of this name. */
static const char *
password_subject(const struct context *context, const char *node)
{
	return pool_printf(
		context->pool,
		"/api/v1/namespaces/kube-system/secrets?fieldSelector=metadata.name%%3D%s.node-password.rke2",
		node);
}

/* RKE2 turns away a new machine for as long as the Secret holds another's password. */
static void
check_password(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_taken_over(context, machine);
	const char *name = machine->target.name, *subject = password_subject(context, name);
	const struct feed *feed = store_feed(context->store, SOURCE_RESOURCES, subject);

	if (feed->forbidden)
		findings_add(findings, old ? UNKNOWN : DOUBTFUL,
		             "no right to look for Secret %s.node-password.rke2", name);
	else if (findings_need(findings, context, SOURCE_RESOURCES, subject, UNKNOWN) && feed_all(feed).len &&
	         !(old && str_eq(old->target.name, name) && old->state->expect.node != EXPECT_NO))
		findings_add(findings, UNMET, "Secret kube-system/%s.node-password.rke2 is left over", name);
}

static void
subscribe_machine(const struct context *context, const struct machine *machine, struct subscriber *subscriber)
{
	/* Otherwise, in a takeover, the other machine would answer. */
	if (machine_may_be_on(context, machine))
		subscribe_target(subscriber, SOURCE_HOST, &machine->target);
	if (machine->target.address && (machine->side == SIDE_NEW || context->replacement->takeover))
		subscribe(subscriber, SOURCE_ADDRESS, machine->target.address);
	if (machine->side == SIDE_NEW)
		subscribe(subscriber, SOURCE_RESOURCES, password_subject(context, machine->target.name));
}

/* A host that is read only for its `server:` is read rarely. */
static void
subscribe_retirement(const struct context *context, struct subscriber *subscriber)
{
	struct machines nodes =
		references_matter(context) ? references_nodes(context) : (struct machines){ 0 };
	struct subscriptions *subscriptions = subscriber->subscriptions;
	size_t before = subscriptions->list.len;

	EACH (machine, &nodes)
		subscribe_target(subscriber, SOURCE_HOST, &(*machine)->target);
	for (size_t i = before; i < subscriptions->list.len; i++) {
		subscriptions->list.at[i].since_ms = 0;
		subscriptions->list.at[i].every_ms = MINUTES(1);
	}
	if (server_has_retired(context))
		subscribe(subscriber, SOURCE_RESOURCES, NODE_LEASES);
}

static void
write_references(struct pane_content *content)
{
	if (content->machine != content->context->old || !references_matter(content->context))
		return;

	struct references references = references_find(content->context);

	lines_heading(&content->lines, "Its address is named by");
	EACH (what, &references.found)
		lines_add(&content->lines, TONE_WARN, "  %s", *what);
	lines_add(&content->lines, TONE_DIM, "  %s%zu of the %zu other nodes were read",
	          references.found.len ? "" : "nothing; ", references.read, references.nodes);
}

static const struct removal_step removal[] = {
	{ &action_cordon, IS_DRAINABLE },
	{ &action_delete_pod, IS_DRAINABLE | HAS_STUCK_POD },
	{ &action_drain, IS_DRAINABLE },
	/* A member may vote though its kubelet is gone. It is removed, by name, before its power is cut. */
	{ &action_move_leader, IS_VOTER },
	{ &action_remove_member, IS_VOTER, .may_fence = true },
	{ &action_disable, IS_ENABLED, .may_fence = true },
	{ &action_power_off, IS_ON, .may_fence = true },
	/* A learner that was still running would only add itself again. */
	{ &action_remove_member, IS_MEMBER, .unless = IS_VOTER },
	{ &action_out_of_service, IS_FENCED },
	{ &action_delete_node, IS_JOINED },
	{ 0 },
};

static const struct gate *const gates[] = { &gate_all_nodes, NULL };

static const struct distro_rule rules[] = {
	{ &gate_join_config, rke2_join_config },
	{ &gate_server_address, rke2_server_address },
	{ 0 },
};

static const struct action *const actions[] = {
	&action_join, &action_disable, &action_stage_images, &action_move_leader, &action_remove_member, NULL,
};

const struct distro distro_rke2 = {
	.name = "rke2",
	.title = "RKE2",
	.article = "an",
	.access = ACCESS_SSH,
	.variant = &variant_rancher,

	.host_is_running = host_is_running,
	.host_is_ready = host_is_running,
	.unit_name = unit_name,
	.join_labels = join_labels,
	.join_taints = join_taints,
	.stages_images = true,

	.names_member = names_member,
	.etcd_of = etcd_of,
	.pinned_etcd = pinned_etcd,
	.etcd_commands = etcd_commands,
	.remove_member_command = "etcdctl member remove",
	.restore_needs = "server token",
	.node_takes_member = true,

	.subscribe_machine = subscribe_machine,
	.subscribe = subscribe_retirement,
	.join_secret = join_secret,

	.gates = gates,
	.rules = rules,
	.check_vacancy = check_password,

	.actions = actions,
	.join = &action_join,
	.disable = &action_disable,
	.removal = removal,

	.panes[PANE_SERVICE].facts = write_references,
};
