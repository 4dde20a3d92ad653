"""The volume, eviction and engine controllers, and the replica scheduler with its default anti-affinity."""

import time
import uuid

from labkit.clients import condition

from . import name_of, nodes

REBUILD_S = 4
# A volume with this annotation has rebuilds that get half-way and no further.
STALLED = "lab.test/stalled"
rebuild_began = {}


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def is_healthy(replica):
    return replica["spec"]["healthyAt"] and not replica["spec"]["failedAt"]


def is_reachable(snapshot, replica):
    node = snapshot.objects["Node"].get(replica["spec"]["nodeID"], {})
    disks = node.get("status", {}).get("diskStatus", {}).values()
    return any(
        each["diskUUID"] == replica["spec"]["diskID"] and condition({"status": each}, "Ready")
        for each in disks
    )


def find_disk(snapshot, volume, replicas):
    """The emptiest disk on a node without a replica of the volume, as the fields of a replica; or None."""
    used = {each["spec"]["nodeID"] for each in replicas if not each["spec"]["failedAt"]}
    candidates = []
    for node in snapshot.all("Node", allowScheduling=True):
        tagged = set(volume["spec"].get("nodeSelector", [])) <= set(node["spec"]["tags"])
        if name_of(node) in used or not (
            tagged and condition(node, "Ready") and condition(node, "Schedulable")
        ):
            continue
        for name, status in node["status"]["diskStatus"].items():
            spec = node["spec"]["disks"][name]
            fits = nodes.has_room(snapshot, spec, status, int(volume["spec"]["size"]))
            if fits and spec["allowScheduling"] and condition({"status": status}, "Schedulable"):
                candidates.append((status["storageScheduled"], name_of(node), status["diskUUID"]))
    return dict(zip(("nodeID", "diskID"), min(candidates)[1:], strict=True)) if candidates else None


def replenish(snapshot, volume, replicas):
    """Adds a replica if one is missing. One whose eviction is requested does not count."""
    usable = [
        each for each in replicas if not (each["spec"]["failedAt"] or each["spec"]["evictionRequested"])
    ]
    if len(usable) < volume["spec"]["numberOfReplicas"] and (disk := find_disk(snapshot, volume, replicas)):
        spec = {"volumeName": name_of(volume), "volumeSize": volume["spec"]["size"], "active": True}
        spec |= {"healthyAt": "", "failedAt": "", "evictionRequested": False}
        replicas.append(
            snapshot.create("Replica", f"{name_of(volume)}-r-{uuid.uuid4().hex[:8]}", spec | disk)
        )


def rebuild(snapshot, volume, replicas):
    """Returns the engine's rebuildStatus. A volume's first replicas have nothing to copy."""
    status, is_new = {}, not any(each["spec"]["healthyAt"] for each in replicas)
    for port, replica in enumerate(replicas, 10000):
        if replica["spec"]["healthyAt"] or replica["spec"]["failedAt"]:
            continue
        done = (time.monotonic() - rebuild_began.setdefault(name_of(replica), time.monotonic())) / REBUILD_S
        if STALLED in volume["metadata"].get("annotations", {}):
            done = 0.5
        if is_new or done >= 1:
            snapshot.set_spec(replica, healthyAt=now())
        else:
            status[f"tcp://10.42.0.1:{port}"] = {"isRebuilding": True, "progress": int(100 * done)}
    return status


def run_engine(snapshot, volume, replicas):
    """Only a running engine finds that a replica has gone, or fills a new one."""
    for replica in replicas:
        if not replica["spec"]["failedAt"] and not is_reachable(snapshot, replica):
            snapshot.set_spec(replica, failedAt=now())
    rebuilds = rebuild(snapshot, volume, replicas)
    healthy = sorted(filter(is_healthy, replicas), key=lambda each: not each["spec"]["evictionRequested"])
    if len(healthy) > volume["spec"]["numberOfReplicas"]:
        snapshot.delete(healthy[0])
    return rebuilds, len(healthy)


def attachment(snapshot, volume, replicas):
    """The node that the volume is attached to, or "". An eviction attaches it if a replica can move."""
    evicted = [each for each in replicas if each["spec"]["evictionRequested"]]
    is_moving = len(replicas) > volume["spec"]["numberOfReplicas"] or find_disk(snapshot, volume, replicas)
    return volume["spec"].get("nodeID") or (evicted[0]["spec"]["nodeID"] if evicted and is_moving else "")


def sync(snapshot, volume):
    name, wanted = name_of(volume), volume["spec"]["numberOfReplicas"]
    replicas = snapshot.all("Replica", volumeName=name)
    engine = snapshot.objects["Engine"].get(f"{name}-e-0") or snapshot.create(
        "Engine", f"{name}-e-0", {"volumeName": name, "nodeID": ""}
    )
    node, rebuilds, robustness = attachment(snapshot, volume, replicas), {}, "unknown"
    for _ in range(wanted if not replicas else bool(node)):
        replenish(snapshot, volume, replicas)
    if node:
        rebuilds, healthy = run_engine(snapshot, volume, replicas)
        robustness = "healthy" if healthy >= wanted else "degraded" if healthy else "faulted"
    snapshot.set_spec(engine, nodeID=node)
    snapshot.set_status(engine, {"rebuildStatus": rebuilds})
    claim = {"namespace": "shop", "pvcName": name}
    state = "attached" if node else "detached"
    snapshot.set_status(
        volume, {"state": state, "robustness": robustness, "currentNodeID": node, "kubernetesStatus": claim}
    )


def reconcile(snapshot):
    for volume in snapshot.all("Volume"):
        sync(snapshot, volume)
