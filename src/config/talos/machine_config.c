#include "config/talos/machine_config.h"

#include "base/encoding.h"
#include "base/str.h"
#include "base/text.h"

/* Each row lists the kinds of document that Talos 1.MINOR was the first to read. */
static const struct {
	int minor;
	const char *kinds;
} releases[] = {
	{ 9,
	  " EventSink ExtensionService KmsgLog KubeSpanEndpoints NetworkDefaultAction NetworkRule SideroLink"
	  " TrustedRoots Volume WatchdogTimer " },
	{ 10, " Ethernet PCIDriverRebind UserVolume " },
	{ 11, " ExistingVolume RawVolume SwapVolume Zswap " },
	{ 12,
	  " Bond Bridge DHCPv4 DHCPv6 DummyLink HCloudVIP Hostname Layer2VIP Link LinkAlias OOM RegistryAuth"
	  " RegistryMirror RegistryTLS Resolver StaticHost TimeSync VLAN Wireguard " },
	{ 13,
	  " BlackholeRoute Environment ExternalVolume ImageVerification KubeSpan RoutingRule TCPProbe VRF " },
	{ 14,
	  " BGPInstance Container CRIBaseRuntimeSpec CRICustomization DiscoveryIdentity DiscoveryService"
	  " EtcFile FilesystemScrub FilesystemTrim HTTPProbe ImageCache KernelModule KubeAdmissionControl"
	  " KubeAggregatorCA KubeAPIServer KubeAPIServerCA KubeAuditPolicy KubeAuthentication KubeAuthorizer"
	  " KubeCluster KubeControllerManager KubeCoreDNS KubeCredentialProvider KubeEtcdEncryption"
	  " KubeExternalManifest KubeFlannelCNI KubeInlineManifest Kubelet KubeNetwork KubeNode KubePrism"
	  " KubeProxy KubeScheduler KubeServiceAccount KubeStaticPod KubeTalosAPIAccess LVMLogicalVolume"
	  " LVMVolumeGroup RAIDArray SecurityProfile Sysctl Sysfs UdevRules UnattendedInstall Veth " },
};

static void
require_release(struct machine_config *config, int minor, const char *what)
{
	if (minor <= MAX(config->newest_minor, releases[0].minor))
		return;
	config->newest_minor = minor;
	config->newest_kind = pool_str(&config->fact.pool, what);
}

static void
note_kind(struct machine_config *config, const char *kind, struct pool *scratch)
{
	int len = str_ends(kind, "Config") ? (int)(strlen(kind) - strlen("Config")) : 0;
	const char *word = pool_printf(scratch, " %.*s ", len, kind);
	int minor = 0;

	for (size_t i = 0; i < COUNT(releases); i++)
		minor = strstr(releases[i].kinds, word) ? releases[i].minor : minor;
	if (!minor)
		names_add_once(&config->fact.pool, &config->unknown_kinds, kind);
	require_release(config, minor, kind);
}

static void
hide_secrets(const struct yaml *node)
{
	const char *key = str_or(node->key, "");

	if (node->text &&
	    (str_eq(key, "key") || str_ends(key, "Key") || strcasestr(key, "token") ||
	     strcasestr(key, "secret") || strcasestr(key, "pass")) &&
	    strlen(node->text) >= 12 && !strchr(node->text, ' ') && !strstr(node->text, ".io/"))
		text_hide(node->text);
	EACH (item, &node->items)
		hide_secrets(item);
}

struct pairs
machine_config_selector(struct pool *pool, const struct yaml *selector)
{
	struct pairs terms = { 0 };

	EACH (term, yaml_items(selector)) {
		if (term->key)
			pairs_add(pool, &terms, term->key, str_or(term->text, NULL));
	}
	return terms;
}

/* An image's reference is REPOSITORY[:TAG][@DIGEST]. */
struct image_reference {
	const char *repository, *tag;
};

static struct image_reference
split_image(struct pool *pool, const char *image)
{
	char *repository = pool_strn(pool, str_or(image, ""), strcspn(str_or(image, ""), "@"));
	char *colon = strrchr(repository, ':');

	if (!colon || strchr(colon, '/'))
		return (struct image_reference){ repository };
	*colon = '\0';
	return (struct image_reference){ repository, colon + 1 };
}

static void
read_installer(struct machine_config *config, const char *image)
{
	struct install_config *install = &config->install;
	struct image_reference reference = split_image(&config->fact.pool, image);
	const char *last = str_or(strrchr(reference.repository, '/'), "/") + 1;

	install->image = pool_str(&config->fact.pool, str_or(image, NULL));
	install->version = reference.tag;
	install->secure_boot = strstr(reference.repository, "installer-secureboot");
	install->has_platform = strstr(reference.repository, "-installer") &&
	                        !strstr(reference.repository, "metal-installer") && strlen(last) == 64;
	if (strlen(last) == 64 && strspn(last, "0123456789abcdef") == 64)
		install->schematic = last;
	else if (str_ends(reference.repository, "siderolabs/installer"))
		install->schematic = STOCK_SCHEMATIC;
}

/* Talos prefers the selector to the path, even one that a template has left empty. That matches any disk. */
static struct pairs
installed_disk(struct pool *pool, const struct yaml *install)
{
	const struct yaml *selector = yaml_get(install, "diskSelector");
	struct pairs terms = machine_config_selector(pool, selector);

	if (!selector)
		pairs_add(pool, &terms, "path", str_or(yaml_get_text(install, "disk"), NULL));
	else if (!terms.len)
		pairs_add(pool, &terms, "model", "*");
	return terms;
}

static void
read_v1alpha1(struct machine_config *config, const struct yaml *document)
{
	struct pool *pool = &config->fact.pool;
	const struct yaml *machine = yaml_get(document, "machine"), *install = yaml_get(machine, "install");
	const struct yaml *network = yaml_get(machine, "network"), *kubelet = yaml_get(machine, "kubelet");

	config->cluster = pool_str(pool, yaml_get_text(yaml_get(document, "cluster"), "clusterName"));
	config->ca_pem = encoding_unbase64(pool, str_or(yaml_get_text(yaml_get(machine, "ca"), "crt"), ""));
	config->control_plane = str_eq(yaml_get_text(machine, "type"), "controlplane");
	config->hostname = pool_str(pool, str_or(yaml_get_text(network, "hostname"), NULL));
	config->kubernetes = split_image(pool, yaml_get_text(kubelet, "image")).tag;
	config->registers_fqdn = yaml_get_flag(kubelet, "registerWithFQDN", false);
	read_installer(config, yaml_get_text(install, "image"));
	config->install.reboots = true;
	config->install.disk = installed_disk(pool, install);
	EACH (argument, yaml_items(yaml_get(install, "extraKernelArgs")))
		config->install.kernel_names |= str_eq(argument->text, "net.ifnames=0");
	EACH (disk, yaml_items(yaml_get(machine, "disks"))) {
		struct volume_config *volume = list_add(pool, &config->volumes);

		volume->name = "an entry of machine.disks";
		pairs_add(pool, &volume->disk, "path", yaml_get_text(disk, "device"));
	}
	machine_config_read_interfaces(config, yaml_get(network, "interfaces"));
}

static struct pairs
provisioned_disk(struct pool *pool, const struct yaml *document)
{
	return machine_config_selector(pool, yaml_get(yaml_get(document, "provisioning"), "diskSelector"));
}

static void
read_unattended_install(struct machine_config *config, const struct yaml *document)
{
	read_installer(config, yaml_get_text(yaml_get(document, "installer"), "image"));
	config->install.disk = provisioned_disk(&config->fact.pool, document);
	config->install.unattended = true;
	config->install.reboots = yaml_get_flag(document, "reboot", config->install.image);
}

static void
read_volume(struct machine_config *config, const struct yaml *document)
{
	struct pool *pool = &config->fact.pool;
	const char *name = str_or(yaml_get_text(document, "name"), "without a name");
	bool is_system = str_eq(yaml_get_text(document, "kind"), "VolumeConfig");
	struct pairs disk = provisioned_disk(pool, document);

	if (disk.len)
		*list_add(pool, &config->volumes) =
			(struct volume_config){ pool_printf(pool, "volume %s", name), disk, is_system };
}

static void
read_document(struct machine_config *config, const struct yaml *document, const char *kind)
{
	struct pool *pool = &config->fact.pool;

	if (str_eq(kind, "LinkAliasConfig") && strstr(str_or(yaml_get_text(document, "name"), ""), "%d"))
		require_release(config, 13, "link alias with %d");
	if (str_eq(kind, "HostnameConfig"))
		config->hostname = pool_str(pool, str_or(yaml_get_text(document, "hostname"), NULL));
	else if (str_eq(kind, "KubeletConfig"))
		config->kubernetes = split_image(pool, yaml_get_text(document, "image")).tag;
	else if (str_eq(kind, "KubeNodeConfig"))
		config->registers_fqdn = yaml_get_flag(document, "registerWithFQDN", false);
	else if (str_eq(kind, "KubeClusterConfig"))
		config->cluster = pool_str(pool, yaml_get_text(document, "clusterName"));
	else if (str_eq(kind, "UnattendedInstallConfig"))
		read_unattended_install(config, document);
	else if (str_eq(kind, "RAIDArrayConfig"))
		config->builds_arrays = true;
	else if (str_ends(kind, "VolumeConfig"))
		read_volume(config, document);
	else
		machine_config_read_link(config, document);
}

static int
read_documents(struct machine_config *config, const struct yaml *documents, struct err *err)
{
	hide_secrets(documents);

	const struct yaml *v1alpha1 = machine_config_validate(documents, err);

	if (!v1alpha1)
		return -1;
	config->default_dhcp = true;
	read_v1alpha1(config, v1alpha1);
	EACH (document, &documents->items) {
		const char *kind = yaml_get_text(document, "kind");

		if (kind) {
			note_kind(config, kind, documents->file->pool);
			read_document(config, document, kind);
		}
	}
	return 0;
}

int
machine_config_read(struct machine_config *config, const char *name, const char *text, struct err *err)
{
	/* These are the two ways in which `terraform output` wraps a text. */
	if (str_starts(text, "<<EOT") || (*text == '"' && !strchr(str_or(strchr(text, '\n'), ""), ':')))
		return err_set(err,
		               "%s is one string, not a config: print it bare, as `terraform output -raw` or "
		               "`jq -r` does",
		               name);

	struct pool scratch = { 0 };
	const struct yaml *documents = yaml_parse(&scratch, name, text, strlen(text), YAML_DOCUMENTS, err);
	int status = documents ? read_documents(config, documents, err) : -1;

	pool_fini(&scratch);
	return status;
}
