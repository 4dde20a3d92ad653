"""A stand-in for longhorn-manager 1.12, after its controller, scheduler and webhook packages.

It keeps Longhorn's objects and budgets as the real one does. It stores no data, and has no CSI driver.
"""

from collections import defaultdict

from labkit import workloads
from labkit.clients import NODES

VERSION = "longhorn.io/v1beta2"
NAMESPACE = "longhorn-system"
ROOT = f"/apis/{VERSION}/namespaces/{NAMESPACE}"
KINDS = ("Node", "Volume", "Replica", "Engine", "Setting", "InstanceManager")


def name_of(item):
    return item["metadata"]["name"]


def path_of(item):
    return f"{ROOT}/{item['kind'].lower()}s/{name_of(item)}"


def condition_of(kind, holds, reason="", message=""):
    return {"type": kind, "status": str(bool(holds)), "reason": "" if holds else reason, "message": message}


class Snapshot:
    """The objects that one pass of the controllers works on. Its changes show in it at once."""

    def __init__(self, kube):
        self.kube = kube
        self.objects = defaultdict(dict)
        for kind in KINDS:
            self.objects[kind] = {name_of(each): each for each in kube.items(f"{ROOT}/{kind.lower()}s")}
        self.kube_nodes = {name_of(each): each for each in kube.items(NODES)}
        self.pods = kube.items(f"/api/v1/namespaces/{NAMESPACE}/pods")

    def all(self, kind, **spec):
        return [each for each in self.objects[kind].values() if spec.items() <= each.get("spec", {}).items()]

    def setting(self, name):
        return self.objects["Setting"][name]["value"]

    def is_cordoned(self, node):
        return self.kube_nodes.get(node, {}).get("spec", {}).get("unschedulable", False)

    def create(self, kind, name, spec):
        metadata = {"name": name, "namespace": NAMESPACE}
        manifest = {"apiVersion": VERSION, "kind": kind, "metadata": metadata, "spec": spec}
        self.objects[kind][name] = self.kube.create(workloads.collection(manifest), manifest)
        return self.objects[kind][name]

    def set_spec(self, item, **fields):
        if not fields.items() <= item["spec"].items():
            item.update(self.kube.patch(path_of(item), {"spec": fields}) or {})

    def set_status(self, item, status):
        if item.get("status") != status:
            replace = [{"op": "add", "path": "/status", "value": status}]
            item.update(self.kube.patch(f"{path_of(item)}/status", replace, "json") or {})

    def delete(self, item):
        self.kube.delete(path_of(item))
        del self.objects[item["kind"]][name_of(item)]
