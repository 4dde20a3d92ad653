"""The documents that `talosctl gen config` writes, the link documents that go with them, and patches."""

import base64
import itertools

import yaml
from labkit import LabError

from .config import MOVED, dig

CEL_FIELDS = {
    "hardwareAddr": "mac(link.hardware_addr)",
    "permanentAddr": "mac(link.permanent_addr)",
    "busPath": "link.bus_path",
    "driver": "link.driver",
    "pciID": "link.pciid",
}
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True

    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)

    def represent_scalar(self, tag, value, style=None):
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def dump(*documents):
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, width=1 << 20)


def merge(base, patch):
    """Talos's strategic merge: mappings merge, and lists grow."""
    if isinstance(base, dict) and isinstance(patch, dict):
        merged = base | {key: merge(base.get(key), value) for key, value in patch.items()}
        return {key: value for key, value in merged.items() if patch.get(key) != {"$patch": "delete"}}
    return base + patch if isinstance(base, list) and isinstance(patch, list) else patch


def apply_patch(documents, patch):
    if not isinstance(patch, dict):
        raise LabError("JSON6902 patches are not supported for multi-document machine configuration")
    for index, each in enumerate(documents):
        if all(each.get(key) == patch.get(key) for key in ("kind", "name")):
            documents[index : index + 1] = [] if patch.get("$patch") == "delete" else [merge(each, patch)]
            return
    documents.append(patch)


def present(**fields):
    return {key: it for key, it in fields.items() if it}


def document(kind, **fields):
    return {"apiVersion": "v1alpha1", "kind": kind} | present(**fields)


def main_document(site, node, secrets, image):
    """`site` and `node` have the keys of a talconfig."""
    control_plane, certs = node.get("controlPlane"), secrets["certs"]

    def authority(name):
        return certs[name] if control_plane else certs[name] | {"key": ""}

    machine = {
        "type": "controlplane" if control_plane else "worker",
        "token": secrets["trustdinfo"]["token"],
        "ca": authority("os"),
        "certSANs": site.get("additionalMachineCertSans", []) + node.get("certSANs", []),
        "kubelet": {"image": f"ghcr.io/siderolabs/kubelet:{site['kubernetesVersion']}"},
        "install": present(disk=node.get("installDisk"), diskSelector=node.get("installDiskSelector"))
        | {"image": image, "wipe": False},
    } | {key: node[key] for key in ("nodeLabels", "nodeAnnotations", "nodeTaints") if key in node}
    cluster = secrets["cluster"] | {
        "controlPlane": {"endpoint": site["endpoint"]},
        "clusterName": site["clusterName"],
        "network": {
            "dnsDomain": "cluster.local",
            "podSubnets": site.get("clusterPodNets", ["10.244.0.0/16"]),
            "serviceSubnets": site.get("clusterSvcNets", ["10.96.0.0/12"]),
        }
        | present(cni=site.get("cniConfig")),
        "token": secrets["secrets"]["bootstraptoken"],
        "ca": authority("k8s"),
    }
    if control_plane:
        cluster |= {
            "serviceAccount": certs["k8sserviceaccount"],
            "apiServer": {"certSANs": site.get("additionalApiServerCertSans", [])},
            "etcd": {"ca": certs["etcd"]},
            "allowSchedulingOnControlPlanes": bool(site.get("allowSchedulingOnControlPlanes")),
        }
    return {"version": "v1alpha1", "debug": False, "persist": True, "machine": machine, "cluster": cluster}


def single_document(main, node):
    """The only form before Talos 1.12."""
    hostname = not node.get("ignoreHostname") and node["hostname"]
    network = present(
        hostname=hostname, interfaces=node.get("networkInterfaces"), nameservers=node.get("nameservers")
    )
    return merge(main, {"machine": {"network": network}})


def alias(name, selector):
    tests = [f'glob("{selector[key]}", {field})' for key, field in CEL_FIELDS.items() if key in selector]
    if "physical" in selector:
        tests.append("link.type == 1" if selector["physical"] else "link.type != 1")
    return document("LinkAliasConfig", name=name, selector={"match": " && ".join(tests)})


def device_documents(device, name, kind, **fields):
    def route(entry):
        destination = entry.get("network") not in ("0.0.0.0/0", "::/0") and entry.get("network")
        return present(destination=destination, gateway=entry.get("gateway"), metric=entry.get("metric"))

    options = device.get("dhcpOptions", {})
    for version, asked in ((4, options.get("ipv4", True)), (6, options.get("ipv6"))):
        if device.get("dhcp") and asked:
            yield document(f"DHCPv{version}Config", name=name, routeMetric=options.get("routeMetric"))
    if vip := dig(device, "vip.ip"):
        yield document("Layer2VIPConfig", name=vip, link=name)
    addresses = [{"address": each} for each in device.get("addresses", [])]
    common = present(
        mtu=device.get("mtu"), addresses=addresses, routes=list(map(route, device.get("routes", [])))
    )
    if common or kind != "LinkConfig":
        yield document(kind, name=name, **fields, **common)


def network_documents(node):
    """From Talos 1.12 on these replace machine.network. Their names are those that talhelper gives."""
    if node.get("nameservers"):
        yield document("ResolverConfig", nameservers=[{"address": each} for each in node["nameservers"]])
    if node.get("ignoreHostname"):
        yield document("HostnameConfig", auto="stable")
    else:
        yield document("HostnameConfig", auto="off", hostname=node["hostname"])
    unnamed = (f"ethSel{number}" for number in itertools.count())
    for device in node.get("networkInterfaces", []):
        name = device.get("interface") or next(unnamed)
        if selector := device.get("deviceSelector"):
            yield alias(name, selector)
        if bond := device.get("bond"):
            members = [alias(f"{name}-m{n}", it) for n, it in enumerate(bond.get("deviceSelectors", []))]
            yield from members
            links = bond.get("interfaces", []) + [each["name"] for each in members]
            yield from device_documents(device, name, "BondConfig", links=links, bondMode=bond.get("mode"))
        elif bridge := device.get("bridge"):
            yield from device_documents(device, name, "BridgeConfig", links=bridge.get("interfaces"))
        else:
            yield from device_documents(device, name, "LinkConfig")
        for vlan in device.get("vlans", []):
            number = vlan["vlanId"]
            yield from device_documents(vlan, f"{name}.{number}", "VLANConfig", vlanID=number, parent=name)


def native_documents(main, disk_expression):
    """What 1.14 writes in place of a v1alpha1 document, of which little is left."""
    machine, cluster = main["machine"], main["cluster"]
    control_plane, endpoint = machine["type"] != "worker", cluster["controlPlane"]["endpoint"]
    tag = machine["kubelet"]["image"].rpartition(":")[2]
    ca = {"cert": pem(cluster["ca"]["crt"]), "key": pem(cluster["ca"]["key"])}
    moved = {*MOVED, "cluster.secret", "cluster.controlPlane"}
    yield main | {
        part: {key: it for key, it in main[part].items() if f"{part}.{key}" not in moved}
        for part in ("machine", "cluster")
    }
    yield document("DiscoveryServiceConfig", name="default", endpoint="https://discovery.talos.dev/")
    yield document("DiscoveryIdentityConfig", clusterID=cluster["id"], clusterSecret=cluster["secret"])
    yield document(
        "UnattendedInstallConfig",
        installer={"image": machine["install"]["image"]},
        provisioning={"diskSelector": {"match": disk_expression}, "wipe": False},
    )
    yield document("ResolverConfig", hostDNS={"enabled": True, "forwardKubeDNSToHost": True})
    yield document("VolumeConfig", name="EPHEMERAL", mount={"secure": True})
    yield document("FilesystemTrimConfig", interval="168h0m0s")
    yield document("SecurityProfileConfig", workloadIsolation=True)
    yield document("KubeClusterConfig", clusterName=cluster["clusterName"], endpoint=endpoint)
    yield document("KubeNodeConfig", labels=control_plane and {CONTROL_PLANE: ""}) | {"nodeIP": {}}
    yield document("KubeletConfig", **machine["kubelet"], defaultRuntimeSeccompProfileEnabled=True)
    yield document("KubeNetworkConfig", **cluster["network"] | {"cni": None})
    yield document("KubePrismConfig", port=7445)
    if not control_plane:
        yield document("KubeAPIServerCAConfig", acceptedCAs=[ca["cert"]])
        return
    yield document("KubeAPIServerCAConfig", issuingCA=ca)
    yield document("KubeAggregatorCAConfig", issuingCA=ca)
    for kind in ("Node", "RBAC"):
        yield document("KubeAuthorizerConfig", name=kind.lower(), type=kind)
    issuer = {"privateKey": pem(cluster["serviceAccount"]["key"]), "issuerURL": endpoint}
    yield document("KubeServiceAccountConfig", issuer=issuer)
    yield document("KubeAPIServerConfig", image=f"registry.k8s.io/kube-apiserver:{tag}")
    yield document("KubeControllerManagerConfig", image=f"registry.k8s.io/kube-controller-manager:{tag}")
    yield document("KubeSchedulerConfig", image=f"registry.k8s.io/kube-scheduler:{tag}")
    yield document("KubeCoreDNSConfig", enabled=True)


def pem(packed):
    return base64.b64decode(packed).decode()
