"""The instance manager controller: a pod on each node, and the budget that holds that node's drain."""

from labkit import IMAGE, workloads
from labkit.clients import condition

from . import NAMESPACE, VERSION, name_of, volumes

BUDGETS = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets"


def manager_name(node):
    return f"instance-manager-{node}"


def labels(node):
    return {"longhorn.io/component": "instance-manager", "longhorn.io/node": node}


def create_pod(snapshot, node):
    name = manager_name(node)
    manager = snapshot.objects["InstanceManager"].get(name) or snapshot.create(
        "InstanceManager", name, {"nodeID": node}
    )
    owner = {
        "apiVersion": VERSION,
        "kind": "InstanceManager",
        "name": name,
        "uid": manager["metadata"]["uid"],
    }
    metadata = {"name": name, "namespace": NAMESPACE, "labels": labels(node)}
    metadata["ownerReferences"] = [owner | {"controller": True}]
    spec = {"nodeName": node, "restartPolicy": "Never", "containers": [{"name": "manager", "image": IMAGE}]}
    workloads.create(snapshot.kube, [{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}])


def may_be_drained(snapshot, node, budgets):
    """This is the default policy, block-if-contains-last-replica."""
    if snapshot.all("Engine", nodeID=node):
        return False
    for replica in snapshot.all("Replica", nodeID=node):
        siblings = snapshot.all("Replica", volumeName=replica["spec"]["volumeName"])
        others = {each["spec"]["nodeID"] for each in siblings if volumes.is_healthy(each)} - {node}
        protected = any(not snapshot.is_cordoned(each) and manager_name(each) in budgets for each in others)
        if not protected and (replica["spec"]["healthyAt"] or replica["spec"]["failedAt"]):
            return False
    return True


def reconcile(snapshot):
    budgets = {name_of(each) for each in snapshot.kube.items(BUDGETS)}
    pods = {name_of(each): each for each in snapshot.pods}
    for node in snapshot.all("Node"):
        name, manager = name_of(node), manager_name(name_of(node))
        is_open = condition(node, "Ready") and not snapshot.is_cordoned(name)
        if is_open and manager not in pods:
            create_pod(snapshot, name)
        elif is_open and manager not in budgets and condition(pods[manager], "Ready"):
            spec = {"minAvailable": 1, "selector": {"matchLabels": labels(name)}}
            snapshot.kube.create(BUDGETS, {"metadata": {"name": manager}, "spec": spec})
        elif not is_open and manager in budgets:
            if not condition(node, "Ready") or may_be_drained(snapshot, name, budgets):
                snapshot.kube.delete(f"{BUDGETS}/{manager}")
