"""The node controllers: each Longhorn Node's conditions and disks, its eviction, and its deletion."""

import contextlib
import json
import uuid

from labkit import machines, write
from labkit.clients import Refused, condition

from . import condition_of, name_of

DISK_CONFIG = "/var/lib/longhorn/longhorn-disk.cfg"
DISK_BYTES = 100 << 30
LACKS_ISCSI = "/etc/no-open-iscsi"
HOST_CHECKS = ("MountPropagation", "Multipathd", "KernelModulesLoaded", "NFSClientInstalled")


def host_of(name):
    """The running machine with this host name, or None."""
    return next((each for each in machines.everyone() if each.hostname == name and each.is_on), None)


def has_manager(snapshot, name):
    return any(
        pod["spec"].get("nodeName") == name and condition(pod, "Ready")
        for pod in snapshot.pods
        if pod["metadata"]["labels"].get("app") == "longhorn-manager"
    )


def obstacle(snapshot, name):
    """The reason of a Ready condition that is false, or None."""
    if name not in snapshot.kube_nodes:
        return "KubernetesNodeGone"
    if not condition(snapshot.kube_nodes[name], "Ready"):
        return "KubernetesNodeNotReady"
    return None if has_manager(snapshot, name) else "ManagerPodMissing"


def disk_uuid(host):
    """The UUID is kept on the disk itself, so another machine of the same name has another."""
    if not host.path(DISK_CONFIG).exists():
        write(host.path(DISK_CONFIG), json.dumps({"diskUUID": str(uuid.uuid4())}))
    return json.loads(host.path(DISK_CONFIG).read_text())["diskUUID"]


def has_room(snapshot, spec, status, size):
    factor = int(snapshot.setting("storage-over-provisioning-percentage")) / 100
    return status["storageScheduled"] + size <= (status["storageMaximum"] - spec["storageReserved"]) * factor


def disk_status(snapshot, spec, recorded, host):
    """`host` is None while the node is down. A disk that is not ready lists no replica, whatever it has."""
    found = disk_uuid(host) if host else None
    on_record = recorded.get("diskUUID") or found or ""
    ready = found == on_record
    replicas = snapshot.all("Replica", diskID=on_record) if ready else []
    sizes = {name_of(each): int(each["spec"]["volumeSize"]) for each in replicas}
    status = {
        "diskUUID": on_record,
        "storageMaximum": DISK_BYTES,
        "storageAvailable": DISK_BYTES,
        "storageScheduled": sum(sizes.values()),
        "scheduledReplica": sizes,
        "scheduledBackingImage": {},
    }
    schedulable = ready and has_room(snapshot, spec, status, 0)
    return status | {
        "conditions": [
            condition_of("Ready", ready, "DiskFilesystemChanged" if host else "NodeNotReady"),
            condition_of("Schedulable", schedulable, "DiskPressure" if ready else "DiskNotReady"),
        ]
    }


def host_conditions(host):
    complete = not host.path(LACKS_ISCSI).exists()
    missing = "" if complete else "Missing packages: [open-iscsi]"
    packages = condition_of("RequiredPackages", complete, "PackagesNotInstalled", missing)
    return [packages, *(condition_of(kind, True) for kind in HOST_CHECKS)]


def sync(snapshot, node):
    name, before = name_of(node), node.get("status", {})
    reason = obstacle(snapshot, name)
    host = None if reason else host_of(name)
    # Only the node's own manager looks at the host, so nothing changes until Kubernetes misses that host.
    if not reason and not host:
        return
    conditions = [
        condition_of("Ready", host, reason),
        condition_of("Schedulable", not snapshot.is_cordoned(name), "KubernetesNodeCordoned"),
        *(host_conditions(host) if host else before.get("conditions", [])[2:]),
    ]
    disks = {
        disk: disk_status(snapshot, spec, before.get("diskStatus", {}).get(disk, {}), host)
        for disk, spec in node["spec"]["disks"].items()
    }
    snapshot.set_status(node, {"conditions": conditions, "diskStatus": disks, "zone": ""})
    for status in disks.values():
        for replica in status["scheduledReplica"]:
            evicting = node["spec"]["evictionRequested"]
            snapshot.set_spec(snapshot.objects["Replica"][replica], evictionRequested=evicting)


def reconcile(snapshot):
    for name in snapshot.kube_nodes.keys() - snapshot.objects["Node"].keys():
        if has_manager(snapshot, name):
            disk = {"path": "/var/lib/longhorn/", "allowScheduling": True, "storageReserved": 30 << 30}
            spec = {"name": name, "allowScheduling": True, "evictionRequested": False, "tags": []}
            snapshot.create("Node", name, spec | {"disks": {"default-disk": disk}})
    for node in snapshot.all("Node"):
        sync(snapshot, node)
        if name_of(node) not in snapshot.kube_nodes:
            with contextlib.suppress(Refused):  # The webhook decides.
                snapshot.delete(node)
