"""The COSI resources that a node shows."""

import time
from pathlib import Path

import yaml
from grpc import StatusCode
from labkit import GATEWAY
from rke2.process import fault

from . import hardware, volumes, wire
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


def system_disk(node):
    name = volumes.system_disk(node.machine)
    return {"system-disk": {"diskID": name, "devPath": f"/dev/{name}"}} if name else {}


def addresses(node):
    return node.network.addresses | (node.network.vip_addresses() if node.machine.name == "k8s-1" else {})


def hostname(node):
    return {"hostname": {"hostname": node.hostname, "domainname": node.network.domain}}


def node_name(node):
    return (
        {} if node.maintenance else {"nodename": {"nodename": node.node_name, "skipNodeRegistration": False}}
    )


def security(node):
    state = {"secureBoot": node.secure_boot, "selinuxState": "enabled, permissive", "bootedWithUKI": True}
    return {"securitystate": state | {"moduleSignatureEnforced": True}}


def boot_id(_):
    return {"boot-id": {"bootID": Path("/proc/sys/kernel/random/boot_id").read_text().strip()}}


def unattended_install(node):
    return {"unattended-install": node.installer.status()} if node.config and node.config.unattended else {}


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
        "Disks.block": ("runtime", lambda node: hardware.disks(node.machine)),
        "SystemDisks.block": ("runtime", system_disk),
        "VolumeStatuses.block": ("runtime", lambda node: volumes.statuses(node.machine, node.config)),
        "LinkStatuses.net": ("network", lambda node: node.network.links),
        "AddressStatuses.net": ("network", addresses),
        "RouteStatuses.net": ("network", lambda node: node.network.routes),
        "OperatorSpecs.net": ("network", lambda node: node.network.operators),
        "HostnameStatuses.net": ("network", hostname),
        "Nodenames.kubernetes": ("k8s", node_name),
        "ResolverStatuses.net": ("network", lambda _: {"resolvers": {"dnsServers": [GATEWAY]}}),
        "TimeStatuses.v1alpha1": (
            "runtime",
            lambda _: {"node": {"synced": not fault("clock-unsynced"), "epoch": 0, "syncDisabled": False}},
        ),
        "MachineStatuses.runtime": ("runtime", machine_status),
        "ExtensionStatuses.runtime": ("runtime", extensions),
        "Versions.runtime": ("runtime", lambda node: {"version": {"name": "Talos", "version": node.version}}),
        "SecurityStates": ("runtime", security),
        "BootIDs.runtime": ("runtime", boot_id),
        "UnattendedInstallStatuses.runtime": ("runtime", unattended_install),
        "SystemInformations.hardware": ("hardware", system_information),
        "Infos.cluster": ("cluster", configured("current", cluster)),
        "MachineTypes.config": ("config", configured("machine-type", lambda it: it.get("machine.type"))),
        "MachineConfigs.config": ("config", configured("v1alpha1", lambda it: it.text)),
    }.items()
}
SINCE = {"BootIDs": (1, 14), "UnattendedInstallStatuses": (1, 14)}
SENSITIVE = ("MachineConfigs.", "OperatorSpecs.")


def definition(kind):
    plural = kind.partition(".")[0]
    singular = plural.removesuffix("es" if plural.endswith("Statuses") else "s")
    aliases = [plural.lower(), singular.lower()]
    if short := singular.lower().removesuffix("status") * singular.endswith("Status"):
        aliases += [short, short + ("es" if short.endswith("s") else "s")]
    fields = {"type": kind, "display_type": singular, "default_namespace": TYPES[kind][0]}
    return {"proto_spec": wire.encode(DEFINITION, fields | {"aliases": aliases, "all_aliases": aliases})}


def find(node, request, roles):
    """The resources of the requested type, by ID and in its order. Only talosctl knows aliases."""
    namespace, kind = request.get("namespace", ""), request.get("type", "")
    release = node.release
    known = [each for each in TYPES if SINCE.get(each.partition(".")[0], ()) <= release]
    if kind == DEFINITIONS:
        specs = {each.lower(): definition(each) for each in known}
    elif kind not in known:
        raise Status(StatusCode.PERMISSION_DENIED, f'resource type "{kind}" is not supported')
    elif kind.startswith(SENSITIVE) and "os:admin" not in roles:
        raise Status(StatusCode.PERMISSION_DENIED, "not authorized")
    else:
        found = TYPES[kind][1](node) if namespace == TYPES[kind][0] else {}
        specs = {
            name: {"yaml_spec": yaml.dump(found[name], Dumper=yaml.CSafeDumper)} for name in sorted(found)
        }
    common = {"namespace": namespace, "type": kind, "version": "1", "phase": "running"}
    common |= {"created": BOOTED, "updated": BOOTED}
    return {name: {"resource": {"metadata": common | {"id": name}, "spec": it}} for name, it in specs.items()}
