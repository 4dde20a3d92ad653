"""The validator of Longhorn Nodes."""

from labkit import lab_path
from labkit.clients import administrator

from . import ROOT, name_of

PORT = 9444
INVALID, FORBIDDEN = 422, 403


def key_pair():
    return lab_path("longhorn/webhook")


def update_denial(old, new):
    name = name_of(old)
    if new["spec"]["evictionRequested"] and new["spec"]["allowScheduling"]:
        return INVALID, f"need to disable scheduling on node {name} for node eviction"
    if old["spec"]["disks"].keys() != old.get("status", {}).get("diskStatus", {}).keys():
        return FORBIDDEN, f"spec and status of disks on node {name} are being syncing and please retry later."
    return None


def deletion_denial(node):
    name, kube = name_of(node), administrator()
    conditions = node.get("status", {}).get("conditions", [])
    gone = any(each["reason"] in ("KubernetesNodeGone", "ManagerPodMissing") for each in conditions)
    instances = kube.items(f"{ROOT}/replicas") + kube.items(f"{ROOT}/engines")
    if (
        not gone
        or node["spec"]["allowScheduling"]
        or any(each["spec"]["nodeID"] == name for each in instances)
    ):
        return INVALID, f"could not delete node {name}"
    return None


def decide(request):
    old, new = request["oldObject"], request["object"]
    if denial := update_denial(old, new) if new else deletion_denial(old):
        return {"allowed": False, "status": {"code": denial[0], "message": denial[1]}}
    return {"allowed": True}
