"""Records the cluster's objects once the lab is up, and takes them back there on a reset."""

import json

from . import lab_path, write
from .clients import NODES, Refused
from .workloads import PLACES, pod_path

# An object that was not there at first is deleted.
CLEARED = {
    "/api/v1": "namespaces configmaps secrets serviceaccounts limitranges resourcequotas",
    "/apis/admissionregistration.k8s.io/v1": "mutatingwebhookconfigurations validatingwebhookconfigurations "
    "validatingadmissionpolicies validatingadmissionpolicybindings",
    "/apis/apiextensions.k8s.io/v1": "customresourcedefinitions",
    "/apis/apps/v1": "replicasets",
    "/apis/batch/v1": "cronjobs jobs",
    "/apis/k3s.cattle.io/v1": "etcdsnapshotfiles",
    "/apis/rbac.authorization.k8s.io/v1": "clusterrolebindings clusterroles rolebindings roles",
    "/apis/scheduling.k8s.io/v1": "priorityclasses",
    "/apis/storage.k8s.io/v1": "storageclasses",
}
# The same, and one that was there gets its labels, annotations and spec back.
RESTORED = {
    "/api/v1": "nodes services persistentvolumeclaims persistentvolumes",
    "/apis/apps/v1": "daemonsets deployments statefulsets",
    "/apis/policy/v1": "poddisruptionbudgets",
    "/apis/storage.k8s.io/v1": "csidrivers",
}
METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


def survey(kube, kinds, headers=None):
    """Every object of these kinds, by its path."""
    found = {}
    for root, resources in kinds.items():
        for resource in resources.split():
            try:
                listing = kube.request("GET", f"{root}/{resource}?resourceVersion=0", None, headers)
            except Refused as refusal:
                if refusal.status != 404:  # a kind of another profile
                    raise
                continue
            for item in json.loads(listing)["items"] or []:
                meta = item["metadata"]
                scope = f"/namespaces/{meta['namespace']}" if "namespace" in meta else ""
                found[f"{root}{scope}/{resource}/{meta['name']}"] = item
    return found


def record(kube):
    """Later calls renew only the Nodes, which a reset may have made anew."""
    if lab_path("baseline.json").exists():
        first = recorded()
        first["restored"] |= survey(kube, {"/api/v1": "nodes"})
    else:
        first = {"cleared": list(survey(kube, CLEARED, METADATA_ONLY)), "restored": survey(kube, RESTORED)}
    write(lab_path("baseline.json"), json.dumps(first))


def recorded():
    return json.loads(lab_path("baseline.json").read_text())


def same_node(node):
    """Whether this is the recorded Node, on the same boot and not on its way out."""

    def identity(item):
        meta = item["metadata"]
        removal = (
            meta.get("deletionTimestamp"),
            [key for key in meta.get("annotations", {}) if "remove" in key],
        )
        return meta["uid"], item["status"]["nodeInfo"]["bootID"], removal

    return node and identity(node) == identity(recorded()["restored"][f"{NODES}/{node['metadata']['name']}"])


def force_delete(kube, pod):
    if pod["metadata"].get("finalizers"):
        kube.patch(pod_path(pod), {"metadata": {"finalizers": None}})
    kube.delete(pod_path(pod), gracePeriodSeconds=0)


def forget_node(kube, name, returning):
    """Deletes the Node of a host that is off. Its pods go now only if a new host is to take the name."""
    # Otherwise its volumes would stay attached for six minutes.
    if kube.patch(f"{NODES}/{name}/status", {"status": {"volumesInUse": None}}):
        kube.patch(f"{NODES}/{name}", {"metadata": {"finalizers": None}})
        kube.delete(f"{NODES}/{name}")
        kube.delete(f"/apis/storage.k8s.io/v1/csinodes/{name}")
    if returning:
        for pod in kube.items(f"/api/v1/pods?fieldSelector=spec.nodeName={name}"):
            force_delete(kube, pod)


def settings(item):
    meta = item["metadata"]
    annotations = {key: value for key, value in meta.get("annotations", {}).items() if "/revision" not in key}
    return {"labels": meta.get("labels", {}), "annotations": annotations}, item["spec"]


def restore(kube):
    """Takes a step back to the recorded objects. Returns what is still amiss."""
    first, reason = recorded(), None
    current = survey(kube, RESTORED)
    for path, item in (survey(kube, CLEARED, METADATA_ONLY) | current).items():
        if (
            path not in first["restored"]
            and path not in first["cleared"]
            and "ownerReferences" not in item["metadata"]
        ):
            kube.delete(path, propagationPolicy="Background")
            reason = f"{path} is still there"
    for path, wanted in first["restored"].items():
        metadata, spec = settings(wanted)
        item = current.get(path)
        if path.startswith(NODES) and not (item and item["metadata"]["uid"] == wanted["metadata"]["uid"]):
            continue  # its kubelet makes it anew
        if item is None:
            metadata["name"] = wanted["metadata"]["name"]
            kube.create(path.rpartition("/")[0], {"metadata": metadata, "spec": spec})
        elif settings(item) != (metadata, spec):
            kube.call("PUT", path, {"metadata": item["metadata"] | metadata, "spec": spec})
    return reason


def destination(pod):
    """A DaemonSet's pod names its node before it is scheduled, and waits on after that node has gone."""
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", [])
    named = (field["values"][0] for term in terms for field in term.get("matchFields", []))
    return pod["spec"].get("nodeName") or next(named, None)


def remove_stray_pods(kube, nodes):
    """Deletes the pods of other nodes, and those that are none of the lab's. Returns the last one's name."""
    reason = None
    for pod in kube.items("/api/v1/pods"):
        meta, labels = pod["metadata"], pod["metadata"].get("labels", {})
        application = labels.get("app") or labels.get("k8s-app")
        ours = "ownerReferences" in meta and (
            application in (*PLACES, "csi-node", "cni-agent") or "tier" in labels
        )
        if not ours or destination(pod) not in (None, *nodes):
            force_delete(kube, pod)
            reason = f"pod {meta['name']} is still there"
    return reason
