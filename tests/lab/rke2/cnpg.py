"""A stand-in for CloudNativePG's operator, after its internal/controller, pkg/reconciler and pkg/specs.

It keeps a Cluster's pods, claims, Services and budget, and moves the primary. No PostgreSQL runs.
"""

import time

from labkit import IMAGE, LabError, workloads
from labkit.clients import NODES, administrator, condition

CLUSTERS = "/apis/postgresql.cnpg.io/v1/clusters"
CLUSTER, ROLE, POD_ROLE = "cnpg.io/cluster", "cnpg.io/instanceRole", "cnpg.io/podRole"
HEALTHY = "Cluster in healthy state"
PROMOTION_S = 3  # from the choice of a new primary until it has taken over
RECREATION_S = 5  # from the end of an instance's pod until the next is made


def is_ready(pod):
    return bool(pod) and condition(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]


class Reconciler:
    """Looks after one Cluster."""

    def __init__(self, kube, cluster):
        self.kube, self.meta, self.spec = kube, cluster["metadata"], cluster["spec"]
        self.name, self.namespace = self.meta["name"], self.meta["namespace"]
        self.instances = [f"{self.name}-{serial + 1}" for serial in range(self.spec["instances"])]
        self.current = self.target = self.instances[0]
        self.promoted_at = 0
        self.due = dict.fromkeys(self.instances, 0)  # when each missing instance is to be made
        self.create_dependents()

    def create(self, version, kind, name, spec, labels=None):
        owner = {"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "controller": True}
        metadata = {
            "name": name,
            "namespace": self.namespace,
            "labels": {CLUSTER: self.name} | (labels or {}),
            "ownerReferences": [owner | {"name": self.name, "uid": self.meta["uid"]}],
        }
        workloads.create(
            self.kube, [{"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}]
        )

    def create_dependents(self):
        primary = {CLUSTER: self.name, ROLE: "primary"}
        for suffix, selector in (("rw", primary), ("r", {CLUSTER: self.name, POD_ROLE: "instance"})):
            service = {"selector": selector, "ports": [{"name": "postgres", "port": 5432}]}
            self.create("v1", "Service", f"{self.name}-{suffix}", service)
        budget = {"minAvailable": 1, "selector": {"matchLabels": primary}}
        self.create("policy/v1", "PodDisruptionBudget", f"{self.name}-primary", budget)
        size = {"requests": {"storage": self.spec["storage"]["size"]}}
        for name in self.instances:
            self.create(
                "v1", "PersistentVolumeClaim", name, {"accessModes": ["ReadWriteOnce"], "resources": size}
            )

    def create_pod(self, name):
        peers = {"matchLabels": {CLUSTER: self.name, POD_ROLE: "instance"}}
        apart = {"labelSelector": peers, "topologyKey": "kubernetes.io/hostname"}
        rule = {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]
        }
        wanted = self.spec.get("affinity", {})
        if wanted.get("podAntiAffinityType") == "required":
            rule = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
        container = {
            "name": "postgres",
            "image": IMAGE,
            "command": ["sh", "-c", "trap exit TERM; sleep 2; httpd -f -p 5432 -h /www & wait"],
            "readinessProbe": {"tcpSocket": {"port": 5432}, "periodSeconds": 1, "timeoutSeconds": 5},
            "volumeMounts": [{"name": "pgdata", "mountPath": "/var/lib/postgresql/data"}],
        }
        spec = {
            "affinity": {"podAntiAffinity": rule, "nodeAffinity": wanted.get("nodeAffinity")},
            "terminationGracePeriodSeconds": 1800,
            "containers": [container],
            "volumes": [{"name": "pgdata", "persistentVolumeClaim": {"claimName": name}}],
        }
        self.create("v1", "Pod", name, spec, {POD_ROLE: "instance", "cnpg.io/instanceName": name})

    def create_missing_pods(self, pods):
        """A standby needs a primary to follow."""
        for name in self.instances if is_ready(pods.get(self.current)) else [self.current]:
            if name in pods:
                self.due.pop(name, None)
            elif time.monotonic() >= self.due.setdefault(name, time.monotonic() + RECREATION_S):
                self.create_pod(name)

    def is_cordoned(self, pod):
        node = self.kube.get(f"{NODES}/{pod['spec']['nodeName']}")
        return bool(node and node["spec"].get("unschedulable"))

    def choose_primary(self, pods):
        """Fails over from a primary that is down. Switches over from a cordoned node, once all is ready."""
        primary = pods.get(self.current)
        standbys = {name: pod for name, pod in pods.items() if name != self.current and is_ready(pod)}
        if not is_ready(primary):
            return next(iter(standbys), self.current)
        elsewhere = [
            name for name, pod in standbys.items() if pod["spec"]["nodeName"] != primary["spec"]["nodeName"]
        ]
        if len(elsewhere) == len(self.instances) - 1 and self.is_cordoned(primary):
            return next((name for name in elsewhere if not self.is_cordoned(pods[name])), self.current)
        return self.current

    def label_roles(self, pods):
        """One pod at a time, as upstream does, so for a moment there may be no primary or two."""
        for name, pod in pods.items():
            role = "primary" if name == self.current else "replica"
            if is_ready(pod) and pod["metadata"]["labels"].get(ROLE) != role:
                self.kube.patch(workloads.pod_path(pod), {"metadata": {"labels": {ROLE: role, "role": role}}})

    def report(self, cluster, pods):
        ready = sum(map(is_ready, pods.values()))
        phase = HEALTHY if ready == len(self.instances) else "Waiting for the instances to become active"
        status = {
            "instances": len(self.instances),
            "readyInstances": ready,
            "currentPrimary": self.current,
            "targetPrimary": self.target,
            "phase": phase if self.current == self.target else "Switchover in progress",
        }
        if cluster.get("status") != status:
            print(self.name, status, flush=True)
            self.kube.patch(f"{workloads.collection(cluster)}/{self.name}/status", {"status": status})

    def reconcile(self, cluster):
        listing = f"/api/v1/namespaces/{self.namespace}/pods?labelSelector={CLUSTER}%3D{self.name}"
        pods = {pod["metadata"]["name"]: pod for pod in self.kube.items(listing)}
        if self.current == self.target:
            self.target, self.promoted_at = self.choose_primary(pods), time.monotonic() + PROMOTION_S
        elif time.monotonic() >= self.promoted_at:
            self.current = self.target
        # Upstream does nothing else while the primary is changing.
        if self.current == self.target:
            self.label_roles(pods)
            self.create_missing_pods(pods)
        self.report(cluster, pods)


def serve():
    kube, reconcilers = administrator(), {}
    while True:
        try:
            for cluster in kube.items(CLUSTERS):
                if (uid := cluster["metadata"]["uid"]) not in reconcilers:
                    reconcilers[uid] = Reconciler(kube, cluster)
                reconcilers[uid].reconcile(cluster)
        except LabError as error:
            print(error, flush=True)
        time.sleep(0.5)


if __name__ == "__main__":
    serve()
