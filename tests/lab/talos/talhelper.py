"""A stand-in for `talhelper genconfig`, for the keys that decide which machine becomes what."""

import argparse
import copy
import os
import re
import sys
from pathlib import Path

import yaml
from labkit import LabError, write

from . import certificates
from .config import Config


class Loader(yaml.SafeLoader):
    def compose_node(self, parent, index):
        """An anchor may be defined again."""
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True

    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def dump(*documents):
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, width=1 << 20)


def substitute(text, variables):
    def value(match):
        if match[0] == "$$":
            return "$"
        if not (found := variables.get(match[1] or match[3]) or match[2]):
            raise LabError(f"failed to substitute env: variable ${{{match[1] or match[3]}}} not set")
        return found

    uncommented = re.sub(r"(?m)(^|\s)#.*", "", text)
    return re.sub(r"\$\$|\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)", value, uncommented)


def merge(base, patch):
    """Talos's strategic merge: mappings merge, and lists grow."""
    if isinstance(base, dict) and isinstance(patch, dict):
        merged = base | {key: merge(base.get(key), value) for key, value in patch.items()}
        return {key: value for key, value in merged.items() if patch.get(key) != {"$patch": "delete"}}
    return base + patch if isinstance(base, list) and isinstance(patch, list) else patch


def apply_patch(documents, patch):
    if not isinstance(patch, dict):
        raise LabError("JSON6902 patches are not supported for multi-document machine configuration")
    for index, document in enumerate(documents):
        if all(document.get(key) == patch.get(key) for key in ("kind", "name")):
            documents[index] = merge(document, patch)
            return
    documents.append(patch)


def network_documents(node):
    """From Talos 1.12 on, these replace machine.network."""

    def document(kind, **fields):
        return {"apiVersion": "v1alpha1", "kind": kind} | {key: it for key, it in fields.items() if it}

    def route(entry):
        default = entry.get("network", "0.0.0.0/0") == "0.0.0.0/0"
        return ({} if default else {"destination": entry["network"]}) | {"gateway": entry.get("gateway")}

    if node.get("ignoreHostname"):
        yield document("HostnameConfig", auto="stable")
    else:
        yield document("HostnameConfig", auto="off", hostname=node["hostname"])
    if node.get("nameservers"):
        yield document("ResolverConfig", nameservers=[{"address": each} for each in node["nameservers"]])
    for index, link in enumerate(node.get("networkInterfaces", [])):
        name = link.get("interface", f"ethSel{index}")
        if selector := link.get("deviceSelector"):
            fields = {"hardwareAddr": "hardware_addr", "permanentAddr": "permanent_addr"}
            tests = [f'glob("{selector[key]}", mac(link.{fields[key]}))' for key in fields if key in selector]
            yield document("LinkAliasConfig", name=name, selector={"match": " && ".join(tests) or "true"})
        if link.get("dhcp"):
            yield document("DHCPv4Config", name=name)
        if link.get("vip"):
            yield document("Layer2VIPConfig", name=link["vip"]["ip"], link=name)
        addresses = [{"address": each} for each in link.get("addresses", [])]
        routes = [route(each) for each in link.get("routes", [])]
        yield document("LinkConfig", name=name, mtu=link.get("mtu"), addresses=addresses, routes=routes)


def main_document(site, node, secrets):
    control_plane, certs = node.get("controlPlane"), secrets["certs"]

    def authority(name):
        return certs[name] if control_plane else certs[name] | {"key": ""}

    image = node.get("talosImageURL", "ghcr.io/siderolabs/installer")
    install = {"disk": node.get("installDisk"), "diskSelector": node.get("installDiskSelector")}
    machine = {
        "type": "controlplane" if control_plane else "worker",
        "token": secrets["trustdinfo"]["token"],
        "ca": authority("os"),
        "certSANs": site.get("additionalMachineCertSans", []) + node.get("certSANs", []),
        "kubelet": {"image": f"ghcr.io/siderolabs/kubelet:{site['kubernetesVersion']}"},
        "install": {key: it for key, it in install.items() if it}
        | {"image": f"{image}:{site['talosVersion']}", "wipe": False},
    } | {key: node[key] for key in ("nodeLabels", "nodeAnnotations", "nodeTaints") if key in node}
    cluster = secrets["cluster"] | {
        "controlPlane": {"endpoint": site["endpoint"]},
        "clusterName": site["clusterName"],
        "network": {
            "dnsDomain": "cluster.local",
            "podSubnets": site.get("clusterPodNets", ["10.244.0.0/16"]),
            "serviceSubnets": site.get("clusterSvcNets", ["10.96.0.0/12"]),
        }
        | ({"cni": site["cniConfig"]} if "cniConfig" in site else {}),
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


def render(site, entry, secrets, read_patch):
    defaults = site.get("controlPlane" if entry.get("controlPlane") else "worker") or {}
    node = defaults | entry
    for key in ("hostname", "ipAddress"):
        if not node.get(key):
            raise LabError(f"please fix issues with your config file: a node has no {key}")
    documents = [copy.deepcopy(main_document(site, node, secrets))]
    if [int(part) for part in re.findall(r"\d+", site["talosVersion"])[:2]] >= [1, 12]:
        documents += network_documents(node)
    else:
        keys = {"hostname": "hostname", "networkInterfaces": "interfaces", "nameservers": "nameservers"}
        documents[0]["machine"]["network"] = {keys[key]: node[key] for key in keys if key in node}
    inherited = [] if entry.get("overridePatches") else defaults.get("patches") or []
    for patch in inherited + (entry.get("patches") or []) + (site.get("patches") or []):
        for document in filter(None, yaml.load_all(read_patch(patch), Loader)):
            apply_patch(documents, document)
    return Config(dump(*documents)).text


def generate(talconfig, secret_file, env_file, out_dir):
    """Yields a line for each file written. Nothing removes the file of a node that is gone."""
    variables = dict(os.environ)
    if env_file.exists():
        variables |= yaml.load(env_file.read_text(), yaml.BaseLoader) or {}

    def read_patch(patch):
        return substitute((talconfig.parent / patch[1:]).read_text(), variables) if patch[0] == "@" else patch

    site = yaml.load(substitute(talconfig.read_text("utf-8-sig"), variables), Loader)
    secrets = yaml.safe_load(secret_file.read_text())
    for node in site["nodes"]:
        text = render(site, node, secrets, read_patch)
        write(path := f"{out_dir}/{site['clusterName']}-{node['hostname']}.yaml", text, 0o600)
        yield f"generated config for {node['hostname']} in {path}"

    def addresses(nodes):
        return [address.strip() for node in nodes for address in node["ipAddress"].split(",")]

    endpoints = addresses(node for node in site["nodes"] if node.get("controlPlane"))
    client = certificates.talosconfig(
        site["clusterName"], secrets["certs"]["os"], "os:admin", endpoints, addresses(site["nodes"])
    )
    write(f"{out_dir}/talosconfig", dump(client), 0o600)
    yield f"generated client config in {out_dir}/talosconfig"


def main():
    parser = argparse.ArgumentParser(prog="talhelper")
    parser.add_argument("command", choices=["genconfig"])
    parser.add_argument("-c", "--config-file", type=Path, default="talconfig.yaml")
    parser.add_argument("-s", "--secret-file", type=Path, default="talsecret.yaml")
    parser.add_argument("-e", "--env-file", type=Path, default="talenv.yaml")
    parser.add_argument("-o", "--out-dir", default="./clusterconfig")
    parser.add_argument("--offline-mode", action="store_true")
    options = parser.parse_args()
    try:
        for line in generate(options.config_file, options.secret_file, options.env_file, options.out_dir):
            print(line)
    except (LabError, OSError, yaml.YAMLError) as error:
        sys.exit(f"failed to generate talos config: {error}")


if __name__ == "__main__":
    main()
