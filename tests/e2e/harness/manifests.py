"""Small Kubernetes objects, as dictionaries."""

IMAGE = "lab.test/busybox:1"
HOSTNAME = "kubernetes.io/hostname"
VERSIONS = {
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
    "PodDisruptionBudget": "policy/v1",
}


def manifest(kind, key, labels=None, **body):
    """`key` is "namespace/name", or a name."""
    space, _, name = key.rpartition("/")
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": space} if space else {})
    return {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata} | body


def selecting(app):
    return {"matchLabels": {"app": app}}


def node_term(key, *values, operator="In"):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def pod_spec(prefers=None, container=None, **spec):
    """`container` adds to its one container, and `prefers` names the node that it goes to if it can."""
    main = {"name": "main", "image": IMAGE} | (container or {})
    spec = {"terminationGracePeriodSeconds": 1, "automountServiceAccountToken": False} | spec
    if prefers:
        wish = [{"weight": 100, "preference": node_term(HOSTNAME, prefers)}]
        nodes = spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
        nodes["preferredDuringSchedulingIgnoredDuringExecution"] = wish
    return spec | {"containers": [main]}


def workload(kind, key, spec, replicas=1):
    """Its pods have its name as their label `app`."""
    labels = {"app": key.rpartition("/")[2]}
    if kind == "Pod":
        return manifest(kind, key, labels, spec=spec)
    template = {"metadata": {"labels": labels}, "spec": spec}
    if kind == "Job":
        template["spec"] = spec | {"restartPolicy": "Never"}
        return manifest(kind, key, spec={"template": template})
    scale = {} if kind == "DaemonSet" else {"replicas": replicas}
    return manifest(kind, key, spec={"selector": {"matchLabels": labels}, "template": template} | scale)


def budget(key, app, **rule):
    """With no `app`, its selector is empty."""
    return manifest("PodDisruptionBudget", key, spec={"selector": selecting(app) if app else {}} | rule)


def bound_claim(key, source, term):
    """A volume that the nodes of `term` reach, and a claim on it."""
    space, _, name = key.partition("/")
    size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"]}
    volume = source | modes | {"capacity": size, "claimRef": {"namespace": space, "name": name}}
    volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    claim = modes | {"volumeName": f"{space}-{name}", "resources": {"requests": size}}
    return [
        manifest("PersistentVolume", f"{space}-{name}", spec=volume),
        manifest("PersistentVolumeClaim", key, spec=claim),
    ]


def mounting(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
