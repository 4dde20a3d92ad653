"""A machine configuration, as one release of Talos reads it."""

import ipaddress
import re

import yaml
from labkit import LabError

from . import cel, certificates

KNOWN = {
    "": "version debug persist machine cluster",
    "machine": "type token ca acceptedCAs certSANs controlPlane kubelet pods network disks install files env "
    "time sysctls sysfs registries systemDiskEncryption features udev logging kernel seccompProfiles "
    "baseRuntimeSpecOverrides nodeLabels nodeAnnotations nodeTaints",
    "machine.install": "disk diskSelector extraKernelArgs image extensions bootloader wipe legacyBIOSSupport "
    "grubUseUKICmdline",
    "machine.install.diskSelector": "size name model serial modalias uuid wwid type busPath",
}
# The kinds of document that each release adds, without their suffix "Config". The lab knows no older release.
ADDED = {
    (0, 0): """Ethernet EventSink ExistingVolume ExtensionService KmsgLog KubeSpanEndpoints NetworkRule
    NetworkDefaultAction PCIDriverRebind RawVolume SideroLink SwapVolume TrustedRoots UserVolume Volume
    WatchdogTimer Zswap""",
    (1, 12): """Bond Bridge DHCPv4 DHCPv6 DummyLink HCloudVIP Hostname Layer2VIP Link LinkAlias OOM
    RegistryAuth RegistryMirror RegistryTLS Resolver StaticHost TimeSync VLAN Wireguard""",
    (1, 13): "BlackholeRoute Environment ExternalVolume ImageVerification KubeSpan RoutingRule TCPProbe VRF",
    (1, 14): """BGPInstance CRIBaseRuntimeSpec CRICustomization Container DiscoveryIdentity DiscoveryService
    EtcFile FilesystemScrub FilesystemTrim HTTPProbe ImageCache KernelModule KubeAPIServer KubeAPIServerCA
    KubeAdmissionControl KubeAggregatorCA KubeAuditPolicy KubeAuthentication KubeAuthorizer KubeCluster
    KubeControllerManager KubeCoreDNS KubeCredentialProvider KubeEtcdEncryption KubeExternalManifest
    KubeFlannelCNI KubeInlineManifest KubeNetwork KubeNode KubePrism KubeProxy KubeScheduler
    KubeServiceAccount KubeStaticPod KubeTalosAPIAccess Kubelet LVMLogicalVolume LVMVolumeGroup RAIDArray
    SecurityProfile Sysctl Sysfs UdevRules UnattendedInstall Veth""",
}
NEWEST = max(ADDED)
# Where a document of 1.14 keeps what a field of v1alpha1 held. A configuration may not have both.
MOVED = {
    "machine.install": ("UnattendedInstallConfig", None),
    "machine.install.image": ("UnattendedInstallConfig", "installer.image"),
    "machine.kubelet": ("KubeletConfig", None),
    "machine.kubelet.registerWithFQDN": ("KubeNodeConfig", "registerWithFQDN"),
    "machine.nodeLabels": ("KubeNodeConfig", "labels"),
    "machine.nodeAnnotations": ("KubeNodeConfig", "annotations"),
    "machine.nodeTaints": ("KubeNodeConfig", "taints"),
    "cluster.allowSchedulingOnControlPlanes": ("KubeNodeConfig", None),
    "cluster.id": ("DiscoveryIdentityConfig", "clusterID"),
    "cluster.clusterName": ("KubeClusterConfig", "clusterName"),
    "cluster.controlPlane.endpoint": ("KubeClusterConfig", "endpoint"),
    "cluster.network": ("KubeNetworkConfig", None),
    "cluster.network.serviceSubnets": ("KubeNetworkConfig", "serviceSubnets"),
    "cluster.ca": ("KubeAPIServerCAConfig", None),
    "cluster.apiServer": ("KubeAPIServerConfig", None),
    "cluster.serviceAccount": ("KubeServiceAccountConfig", None),
    "cluster.proxy": ("KubeProxyConfig", None),
}
REQUIRED = {
    "BondConfig": "name links bondMode",
    "BridgeConfig": "name",
    "DHCPv4Config": "name",
    "Layer2VIPConfig": "name link",
    "LinkAliasConfig": "name selector.match",
    "LinkConfig": "name",
    "UnattendedInstallConfig": "provisioning.diskSelector.match",
    "UserVolumeConfig": "name",
    "VLANConfig": "name vlanID parent",
    "VolumeConfig": "name",
}
NEED_REBOOT = ["machine.type", "machine.token", "machine.ca", "machine.disks", "machine.files", "machine.env"]


def dig(value, path):
    for key in filter(None, path.split(".")):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parse(text):
    try:
        documents = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each is not None]
    except yaml.YAMLError as error:
        raise LabError(f"decode error: {error}") from error
    if not documents or not all(isinstance(each, dict) for each in documents):
        raise LabError("config not found")
    return documents


def document_problems(document):
    kind = document.get("kind")
    for path in REQUIRED.get(kind, "").split():
        if not dig(document, path):
            yield f"{kind}: {path} must be specified"
    try:
        if kind == "LinkAliasConfig":
            cel.selects_link(dig(document, "selector.match") or "true", {})
        cel.selects_disk(dig(document, "provisioning.diskSelector.match") or "true", {})
    except LabError as error:
        yield f"{kind}: selector is invalid: {error}"


class Config:
    """Raises LabError unless the text is valid for that release."""

    def __init__(self, text, release=NEWEST):
        self.text, self.release, self.documents = text, release, parse(text)
        kinds = {
            f"{name}Config" for since, names in ADDED.items() if since <= release for name in names.split()
        }
        for each in self.documents:
            if "kind" in each and each["kind"] not in kinds:
                raise LabError(f'"{each["kind"]}" "{each.get("apiVersion", "")}": not registered')
        if not (main := self.first(None)):
            raise LabError("the applied machine configuration doesn't contain v1alpha1 config")
        self.main = main
        if problems := list(self.problems()):
            raise LabError("configuration validation failed: " + "; ".join(problems))

    def of_kind(self, *kinds):
        return [each for each in self.documents if each.get("kind") in kinds]

    def first(self, kind):
        return next(iter(self.of_kind(kind)), {})

    def get(self, path, default=None):
        """A field of v1alpha1, wherever it has moved to."""
        kind, moved = MOVED.get(path, (None, None))
        return dig(self.main, path) or (moved and dig(self.first(kind), moved)) or default

    @property
    def control_plane(self):
        return self.get("machine.type") != "worker"

    @property
    def hostname(self):
        """With its domain, if it has one."""
        return self.get("machine.network.hostname") or self.first("HostnameConfig").get("hostname")

    @property
    def kubernetes_ca(self):
        document = self.first("KubeAPIServerCAConfig")
        pem = dig(document, "issuingCA.cert") or next(iter(document.get("acceptedCAs", [])), "")
        return self.get("cluster.ca.crt") or certificates.pack(pem)

    @property
    def unattended(self):
        return self.first("UnattendedInstallConfig")

    def problems(self):
        for path, keys in KNOWN.items():
            if unknown := set(self.get(path, ())) - set(keys.split()):
                yield f"unknown keys found in {path or 'the root'}: {', '.join(sorted(unknown))}"
        for path, (kind, _) in MOVED.items():
            if dig(self.main, path) and self.of_kind(kind):
                yield f"{kind}: .{path} is already set in v1alpha1 config"
        for document in self.documents:
            yield from document_problems(document)
        if self.get("machine.type") not in ("init", "controlplane", "worker"):
            yield f"unknown machine type {self.get('machine.type', '')!r}"
        if not self.get("machine.ca.crt"):
            yield "issuing CA or some accepted CAs are required (.machine.ca, machine.acceptedCAs)"
        if self.control_plane != bool(self.get("machine.ca.key")):
            yield "the issuing CA key belongs on control plane nodes, and only there (.machine.ca)"
        if not self.get("cluster.controlPlane.endpoint"):
            yield "cluster controlplane endpoint is required"
        yield from self.network_problems()

    def network_problems(self):
        naming = self.first("HostnameConfig")
        if self.get("machine.network.hostname") and naming:
            yield "static hostname is already set in v1alpha1 config"
        if naming.get("hostname") and naming.get("auto") not in (None, False, "off"):
            yield "'auto' and 'hostname' cannot be set at the same time"
        if self.hostname and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}", str(self.hostname)):
            yield f"invalid hostname {self.hostname!r}"
        devices = self.get("machine.network.interfaces", [])
        if any(bool(each.get("interface")) == bool(each.get("deviceSelector")) for each in devices):
            yield "[networking.os.device]: exactly one of interface and deviceSelector should be set"
        devices = devices + [vlan for each in devices for vlan in each.get("vlans", [])]
        if not self.control_plane and (
            any(it.get("vip") for it in devices) or self.of_kind("Layer2VIPConfig")
        ):
            yield "virtual (shared) IP is not allowed on non-controlplane nodes"
        for link in devices + self.documents:
            texts = [dig(it, "address") or it for it in link.get("addresses") or []]
            texts += [
                it.get(key)
                for it in link.get("routes") or []
                for key in ("network", "destination", "gateway")
            ]
            for text in filter(None, texts):
                try:
                    ipaddress.ip_interface(str(text))
                except ValueError:
                    yield f"invalid network address {text!r}"

    def needs_reboot(self, other):
        return self.release < (1, 14) and any(self.get(path) != other.get(path) for path in NEED_REBOOT)
