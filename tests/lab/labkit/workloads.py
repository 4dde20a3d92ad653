"""Creates the workloads, and brings their pods to where the lab promises them."""

from collections import Counter

import yaml

from . import SOURCE
from .clients import NODES, condition

# How many pods each application has on each worker.
PLACES = {
    "web": {"worker-1": 2, "worker-2": 2},
    "db": {"worker-1": 1},
    "metrics-server": {"worker-2": 1},
}


def manifests(*files):
    return [each for file in files for each in yaml.load_all((SOURCE / file).read_text(), yaml.CSafeLoader)]


def collection(manifest):
    version, namespace = manifest["apiVersion"], manifest["metadata"].get("namespace")
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{manifest['kind'].lower()}s"


def create(kube, documents):
    for manifest in documents:
        kube.create(collection(manifest), manifest)


def pod_path(pod):
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


def node_obstacle(kube, names):
    nodes = {node["metadata"]["name"]: node for node in kube.items(NODES)}
    for name in names:
        if not condition(nodes.get(name, {}), "Ready"):
            return f"node {name} is not Ready"
        for taint in nodes[name]["spec"].get("taints", []):
            if taint["key"].startswith("node.kubernetes.io/"):
                return f"node {name} has the taint {taint['key']}"
    return None


def misplaced(pods):
    """Counts each revision apart, or a rollout would lose its new pod again and again."""
    seen = Counter()
    for pod in pods:
        labels, node = pod["metadata"].get("labels", {}), pod["spec"].get("nodeName")
        application = labels.get("app") or labels.get("k8s-app")
        if application in PLACES and node and "deletionTimestamp" not in pod["metadata"]:
            place = application, labels.get("pod-template-hash"), node
            seen[place] += 1
            if seen[place] > PLACES[application].get(node, 0):
                yield pod


def owner_obstacle(kube, node_count):
    for kind in ("daemonsets", "deployments", "statefulsets"):
        for owner in kube.items(f"/apis/apps/v1/{kind}"):
            status, wanted = owner["status"], owner["spec"].get("replicas", node_count)
            ready = status.get("numberReady", status.get("readyReplicas", 0))
            if ready != wanted or status.get("observedGeneration") != owner["metadata"]["generation"]:
                return f"{owner['metadata']['name']} has {ready} of {wanted} pods ready"
    return None


def settle(kube, names, static_pods):
    """Takes a step towards the promised state of a cluster of these nodes. Returns what is still amiss."""
    if reason := node_obstacle(kube, names):
        return reason
    pods = kube.items("/api/v1/pods?resourceVersion=0")
    for pod in misplaced(pods):
        kube.delete(pod_path(pod))
        reason = f"pod {pod['metadata']['name']} is on {pod['spec']['nodeName']}"
    for name in set(static_pods) - {pod["metadata"]["name"] for pod in pods}:
        reason = f"pod {name} is missing"
    for pod in pods:
        if "deletionTimestamp" in pod["metadata"] or not condition(pod, "Ready"):
            reason = f"pod {pod['metadata']['name']} is not ready"
    if reason := reason or owner_obstacle(kube, len(names)):
        return reason
    for node in kube.items("/apis/storage.k8s.io/v1/csinodes"):
        if node["metadata"]["name"] in names and not node["spec"].get("drivers"):
            return f"node {node['metadata']['name']} has no CSI driver"
    budget = kube.get("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/web")
    return None if budget["status"]["disruptionsAllowed"] == 1 else "budget shop/web allows no disruption"
