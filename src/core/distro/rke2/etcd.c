/* How RKE2 names, versions and exposes its etcd members. */
#include "base/str.h"
#include "core/cluster/content.h"
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rke2.h"

#define TLS "/var/lib/rancher/rke2/server/tls/etcd/"
#define CREDENTIALS                                                                                          \
	"--cacert", TLS "server-ca.crt", "--cert", TLS "server-client.crt", "--key", TLS "server-client.key"

enum answer
rke2_names_member(const struct node *node, const struct member *member)
{
	const char *name = pairs_get(&node->annotations, "etcd.rke2.cattle.io/node-name");

	if (!name || !member->name)
		return ANSWER_UNKNOWN;
	return str_eq(name, member->name) ? ANSWER_YES : ANSWER_NO;
}

struct version
rke2_etcd_of(struct version release)
{
	if (units_compare_versions(release, (struct version){ 1, 33, 11 }) >= 0)
		return (struct version){ 3, 6, 0 };
	/* 1.33.7 has this one only from its third build on. */
	if (units_compare_versions(release, (struct version){ 1, 33, 8 }) >= 0)
		return (struct version){ 3, 5, 26 };
	return (struct version){ 3, 5, 0 };
}

/* Returns the tag of the `etcd-image` that the machine will join with, or zeros. */
struct version
rke2_pinned_etcd(const struct context *context, const struct machine *joiner)
{
	static const struct host unread;
	const struct host *host = machine_fact(context, joiner, SOURCE_HOST);
	struct pairs settings = join_outcome(context, joiner, host ? host : &unread);
	const char *tag = strrchr(str_or(pairs_get(&settings, "etcd-image"), ""), ':');
	struct version version;

	return tag && tag[1] == 'v' && units_parse_version(tag + 1, &version) ? version
	                                                                      : (struct version){ 0 };
}

void
rke2_etcd_commands(struct pane_content *content, const struct machine *server)
{
	const char *pod = phrase(content, "etcd-%s", server->target.name);

	// NOLINTBEGIN(bugprone-suspicious-missing-comma)
	content_kubectl(content, WORDS("-n", "kube-system", "exec", pod, "--", "etcdctl", CREDENTIALS,
	                               "endpoint", "status", "--cluster", "-w", "table"));
	content_ssh(content, server,
	            WORDS("sudo", "curl", "-sS", CREDENTIALS, "https://127.0.0.1:2382/health"));
	// NOLINTEND(bugprone-suspicious-missing-comma)
}
