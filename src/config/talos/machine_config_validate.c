/* The commonest reasons for which Talos refuses a config. It would give them only at the apply. */
#include "base/str.h"
#include "config/talos/machine_config.h"

/* Talos refuses a document of this kind beside the setting of v1alpha1 whose place it takes. */
static const struct pair successors[] = {
	{ "HostnameConfig", "machine.network.hostname" },
	{ "HostnameConfig", "machine.features.stableHostname" },
	{ "ResolverConfig", "machine.network.nameservers" },
	{ "ResolverConfig", "machine.network.searchDomains" },
	{ "ResolverConfig", "machine.network.disableSearchDomain" },
	{ "TimeSyncConfig", "machine.time.servers" },
	{ "TimeSyncConfig", "machine.time.disabled" },
	{ "KubeSpanConfig", "machine.network.kubespan" },
	{ "DiscoveryServiceConfig", "cluster.discovery" },
	{ "DiscoveryIdentityConfig", "cluster.id" },
	{ "DiscoveryIdentityConfig", "cluster.secret" },
	{ "UnattendedInstallConfig", "machine.install" },
	{ "KubeletConfig", "machine.kubelet" },
	{ "KubeCredentialProviderConfig", "machine.kubelet" },
	{ "KubeNodeConfig", "machine.kubelet.nodeIP" },
	{ "KubeNodeConfig", "machine.kubelet.registerWithFQDN" },
	{ "KubeNodeConfig", "machine.nodeLabels" },
	{ "KubeNodeConfig", "machine.nodeAnnotations" },
	{ "KubeNodeConfig", "machine.nodeTaints" },
	{ "KubeNodeConfig", "cluster.allowSchedulingOnControlPlanes" },
	{ "KubePrismConfig", "machine.features.kubePrism" },
	{ "KubeClusterConfig", "cluster.clusterName" },
	{ "KubeClusterConfig", "cluster.controlPlane.endpoint" },
	{ "KubeTalosAPIAccessConfig", "machine.features.kubernetesTalosAPIAccess" },
	{ "KubeAPIServerCAConfig", "cluster.ca" },
	{ "KubeAggregatorCAConfig", "cluster.aggregatorCA" },
	{ "KubeServiceAccountConfig", "cluster.serviceAccount" },
	{ "KubeEtcdEncryptionConfig", "cluster.secretboxEncryptionSecret" },
	{ "KubeNetworkConfig", "cluster.network" },
	{ "KubeFlannelCNIConfig", "cluster.network" },
	{ "KubeAPIServerConfig", "cluster.apiServer" },
	{ "KubeControllerManagerConfig", "cluster.controllerManager" },
	{ "KubeSchedulerConfig", "cluster.scheduler" },
	{ "KubeProxyConfig", "cluster.proxy" },
	{ "KubeCoreDNSConfig", "cluster.coreDNS" },
};

/* Each of these lists has a space on both sides of each word. */
#define CONTROL_PLANE_KINDS                                                                                  \
	" KubeAdmissionControlConfig KubeAggregatorCAConfig KubeAPIServerConfig KubeAuditPolicyConfig"       \
	" KubeAuthenticationConfig KubeAuthorizerConfig KubeControllerManagerConfig KubeCoreDNSConfig"       \
	" KubeEtcdEncryptionConfig KubeFlannelCNIConfig KubeProxyConfig KubeSchedulerConfig"                 \
	" KubeServiceAccountConfig KubeTalosAPIAccessConfig "
#define LINK_KINDS                                                                                           \
	" BondConfig BridgeConfig DummyLinkConfig LinkConfig VethConfig VLANConfig VRFConfig "               \
	"WireguardConfig "

static bool
is_listed(const char *list, const char *word, struct pool *pool)
{
	return strstr(list, pool_printf(pool, " %s ", str_or(word, "")));
}

/* A mapping counts even when it is empty. */
static bool
is_set(const struct yaml *node, const char *path, struct pool *pool)
{
	char *keys = pool_str(pool, path);

	while (keys)
		node = yaml_get(node, strsep(&keys, "."));
	if (node && node->text)
		return *node->text && !str_eq(yaml_truth(node->text), "false");
	return node && (node->kind == YAML_MAP || node->items.len);
}

/* `known` has a space on both sides of each key. */
static int
check_keys(const struct yaml *map, const char *known, struct err *err)
{
	EACH (item, yaml_items(map)) {
		if (!is_listed(known, item->key, item->file->pool))
			return yaml_fail(item, err, "Talos knows no such key there, only%.*s",
			                 (int)strlen(known) - 1, known);
	}
	return 0;
}

/* Secret managers and templates leave these marks where they have not been run. */
static bool
is_unresolved(const char *secret)
{
	static const char *const marks[] = { "ENC[", "op://", "ref+", "{{", "${", "***" };

	for (size_t i = 0; secret && i < COUNT(marks); i++) {
		if (strstr(secret, marks[i]))
			return true;
	}
	return false;
}

static int
check_disk_selector(const struct yaml *selector, struct err *err)
{
	const char *type = yaml_get_text(selector, "type");

	if (!str_empty(yaml_get_text(selector, "name")))
		return yaml_fail(selector, err, "Talos no longer selects a disk by 'name'");
	if (!str_empty(type) && !is_listed(" ssd hdd nvme sd ", type, selector->file->pool))
		return yaml_fail(selector, err, "a disk's type must be ssd, hdd, nvme or sd");
	return check_keys(selector, " size name model serial modalias uuid wwid type busPath ", err);
}

static int
check_v1alpha1(const struct yaml *document, const char *name, struct err *err)
{
	const struct yaml *machine = yaml_get(document, "machine"), *ca = yaml_get(machine, "ca");
	const char *type = str_or(yaml_get_text(machine, "type"), "worker");

	if (yaml_get(document, "sops"))
		return err_set(err, "%s is encrypted: give 'machine-config' a command that decrypts it",
		               name);
	if (is_unresolved(yaml_get_text(machine, "token")) || is_unresolved(yaml_get_text(ca, "crt")) ||
	    is_unresolved(yaml_get_text(ca, "key")))
		return err_set(err, "%s has placeholders where the cluster's secrets should be", name);
	if (str_empty(yaml_get_text(ca, "crt")))
		return err_set(err, "%s is not a whole Talos machine config: it has no machine.ca", name);
	/* The type init would bootstrap a second etcd. The type join is an old word for a worker. */
	if (!str_eq(type, "controlplane") && !str_eq(type, "worker") && !str_eq(type, "join"))
		return err_set(err, "%s: the machine's type must be controlplane or worker", name);
	if (check_keys(document, " version debug persist machine cluster ", err) < 0)
		return -1;
	return check_disk_selector(yaml_get(yaml_get(machine, "install"), "diskSelector"), err);
}

static int
check_document(const struct yaml *document, const struct yaml *v1alpha1, struct err *err)
{
	const char *kind = yaml_get_text(document, "kind");

	if (!kind && !yaml_get(document, "machine"))
		return yaml_fail(document, err, "Talos refuses a document without a kind");
	if (kind && !yaml_get(document, "apiVersion"))
		return yaml_fail(document, err, "Talos refuses a document without an apiVersion");
	if (is_listed(CONTROL_PLANE_KINDS, kind, document->file->pool) &&
	    !str_eq(yaml_get_text(yaml_get(v1alpha1, "machine"), "type"), "controlplane"))
		return yaml_fail(document, err, "Talos refuses %s on a worker", kind);
	for (size_t i = 0; i < COUNT(successors); i++) {
		if (str_eq(kind, successors[i].key) &&
		    is_set(v1alpha1, successors[i].value, document->file->pool))
			return yaml_fail(document, err, "Talos refuses %s beside %s", kind,
			                 successors[i].value);
	}
	/* A patch that adds a hostname to a generated config leaves its `auto: stable` in place. */
	if (str_eq(kind, "HostnameConfig") && !str_empty(yaml_get_text(document, "hostname")) &&
	    !str_eq(str_or(yaml_get_text(document, "auto"), "off"), "off"))
		return yaml_fail(document, err, "a HostnameConfig with a hostname needs 'auto: off'");
	return 0;
}

/* Only one document may describe a link. `links` maps each name that is taken to its document's kind. */
static int
claim_link(const struct yaml *document, struct pairs *links, struct err *err)
{
	const char *kind = yaml_get_text(document, "kind"), *name = yaml_get_text(document, "name");

	if (!name || !is_listed(LINK_KINDS, kind, document->file->pool))
		return 0;
	if (pairs_get(links, name))
		return yaml_fail(document, err, "Talos refuses a %s beside a %s of the same name", kind,
		                 pairs_get(links, name));
	pairs_add(document->file->pool, links, name, kind);
	return 0;
}

/* Talos tells documents apart by their kind and name. The v1alpha1 one has neither. */
static const char *
document_id(struct pool *pool, const struct yaml *document)
{
	const char *name = yaml_get_text(document, "name");

	return pool_printf(pool, "%s%s%s", str_or(yaml_get_text(document, "kind"), "v1alpha1"),
	                   name ? " " : "", str_or(name, ""));
}

const struct yaml *
machine_config_validate(const struct yaml *documents, struct err *err)
{
	struct pool *pool = documents->file->pool;
	const struct yaml *v1alpha1 = NULL;
	struct names ids = { 0 };
	struct pairs links = { 0 };

	EACH (document, &documents->items) {
		if (!v1alpha1 && !yaml_get(document, "kind") && yaml_get(document, "machine"))
			v1alpha1 = document;
	}
	if (check_v1alpha1(v1alpha1, documents->file->name, err) < 0)
		return NULL;
	EACH (document, &documents->items) {
		const char *id = document_id(pool, document);

		if (check_document(document, v1alpha1, err) < 0)
			return NULL;
		if (names_has(&ids, id)) {
			yaml_format(document, err, "Talos refuses a second document %.80s", id);
			return NULL;
		}
		if (claim_link(document, &links, err) < 0)
			return NULL;
		names_add(pool, &ids, id);
	}
	return v1alpha1;
}
