"""The COSI resources that a node shows."""

import time

import yaml
from grpc import StatusCode
from labkit import BALANCER, GATEWAY
from rke2.process import fault

from . import STATE, disks, wire
from .wire import TIME, schema

DEFINITIONS = "ResourceDefinitions.meta.cosi.dev"
DEFINITION = schema(type=str, display_type=str, default_namespace=str, aliases=[str], all_aliases=[str])
IDENTITY = schema(
    namespace=str, type=str, id=str, version=str, owner=str, phase=str, created=TIME, updated=TIME
)
RESOURCE = schema(resource=schema(metadata=IDENTITY, spec=schema(proto_spec=bytes, yaml_spec=str)))
BOOTED = wire.timestamp(time.time())


class Status(Exception):
    """A gRPC status: its code and its message."""


def all_disks(node):
    loop = {"dev_path": "/dev/loop0", "size": 75_000_000, "readonly": True, "cdrom": False}
    return {"loop0": loop} | disks(node.machine)


def system_disk(node):
    if node.maintenance:
        return {}
    name = (STATE / "disk").read_text()
    return {"system-disk": {"diskID": name, "devPath": f"/dev/{name}"}}


def links(node):
    def link(index, kind, mac, state, mtu, driver=""):
        hardware = {"hardwareAddr": mac, "permanentAddr": "" if driver else mac, "mtu": mtu}
        return (
            {"index": index, "type": kind, "kind": driver, "operationalState": state}
            | hardware
            | {"linkState": state != "down"}
        )

    return {
        "bond0": link(2, "ether", "6e:1f:c4:09:aa:31", "down", 1500, "bond"),
        "eth0": link(3, "ether", node.machine.mac, "up", 1500),
        "lo": link(1, "loopback", "00:00:00:00:00:00", "unknown", 65536),
    }


def addresses(node):
    rows = [
        ("eth0", f"{node.address}/24", "global"),
        ("lo", "127.0.0.1/8", "host"),
        ("lo", "::1/128", "host"),
    ]
    if node.machine.name == "k8s-1" and not node.maintenance:
        rows.insert(0, ("eth0", f"{BALANCER}/32", "global"))
    return {
        f"{link}/{address}": {"address": address, "linkName": link, "scope": scope}
        | {"family": "inet6" if ":" in address else "inet4"}
        for link, address, scope in rows
    }


def routes(node):
    common = {"family": "inet4", "outLinkName": "eth0", "table": "main"}
    return {
        "inet4//192.0.2.0/24/0": common | {"dst": "192.0.2.0/24", "gateway": ""},
        f"inet4/{GATEWAY}//1024": common | {"dst": "", "gateway": GATEWAY},
    }


def machine_status(node):
    unmet = [{"name": name, "reason": reason} for name, reason in node.unmet_conditions()]
    return {"machine": {"stage": node.stage, "status": {"ready": not unmet, "unmetConditions": unmet}}}


def extensions(node):
    return {
        str(index): {"image": f"{index}.sqsh", "metadata": {"name": name, "version": version}}
        for index, (name, version) in enumerate(node.extensions.items())
    }


def system_information(node):
    return {"systeminformation": {"uuid": node.machine.uuid, "serialnumber": f"SN-{node.machine.name}"}}


def configured(name, spec):
    return lambda node: {} if node.maintenance else {name: spec(node.config)}


def cluster(config):
    return {"clusterId": config.get("cluster.id"), "clusterName": config.get("cluster.clusterName")}


# By type: the namespace, and the function that gives each resource's spec by its ID.
TYPES = {
    f"{name}.talos.dev": row
    for name, row in {
        "Disks.block": ("runtime", all_disks),
        "SystemDisks.block": ("runtime", system_disk),
        "LinkStatuses.net": ("network", links),
        "AddressStatuses.net": ("network", addresses),
        "RouteStatuses.net": ("network", routes),
        "HostnameStatuses.net": ("network", lambda node: {"hostname": {"hostname": node.hostname}}),
        "ResolverStatuses.net": ("network", lambda _: {"resolvers": {"dnsServers": [GATEWAY]}}),
        "TimeStatuses.v1alpha1": (
            "runtime",
            lambda _: {"node": {"synced": not fault("clock-unsynced"), "epoch": 0, "syncDisabled": False}},
        ),
        "MachineStatuses.runtime": ("runtime", machine_status),
        "ExtensionStatuses.runtime": ("runtime", extensions),
        "Versions.runtime": ("runtime", lambda node: {"version": {"version": node.version}}),
        "SystemInformations.hardware": ("hardware", system_information),
        "Infos.cluster": ("cluster", configured("current", cluster)),
        "MachineTypes.config": ("config", configured("machine-type", lambda it: it.get("machine.type"))),
        "MachineConfigs.config": ("config", configured("v1alpha1", lambda it: it.text)),
    }.items()
}


def definition(kind):
    plural = kind.partition(".")[0]
    singular = plural.removesuffix("es" if plural.endswith("Statuses") else "s")
    aliases = [plural.lower(), singular.lower()]
    if short := singular.lower().removesuffix("status") * singular.endswith("Status"):
        aliases += [short, short + ("es" if short.endswith("s") else "s")]
    fields = {"type": kind, "display_type": singular, "default_namespace": TYPES[kind][0]}
    return {"proto_spec": wire.encode(DEFINITION, fields | {"aliases": aliases, "all_aliases": aliases})}


def find(node, request, roles):
    """The resources of the requested type, by ID. Only talosctl knows aliases."""
    namespace, kind = request.get("namespace", ""), request.get("type", "")
    if kind == DEFINITIONS:
        specs = {each.lower(): definition(each) for each in TYPES}
    elif kind not in TYPES:
        raise Status(StatusCode.PERMISSION_DENIED, f'resource type "{kind}" is not supported')
    elif kind.startswith("MachineConfigs.") and "os:admin" not in roles:
        raise Status(StatusCode.PERMISSION_DENIED, "not authorized")
    else:
        found = TYPES[kind][1](node) if namespace == TYPES[kind][0] else {}
        specs = {name: {"yaml_spec": yaml.dump(it, Dumper=yaml.CSafeDumper)} for name, it in found.items()}
    common = {"namespace": namespace, "type": kind, "version": "1", "phase": "running"}
    common |= {"created": BOOTED, "updated": BOOTED}
    return {name: {"resource": {"metadata": common | {"id": name}, "spec": it}} for name, it in specs.items()}
