"""Seeded pools of nodes with workloads on them. Each pool has a namespace, and keeps to its own nodes."""

import random
from typing import NamedTuple

from .manifests import (
    HOSTNAME,
    IMAGE,
    bound_claim,
    budget,
    manifest,
    mounting,
    node_term,
    pod_spec,
    selecting,
    workload,
)

ZONE = "topology.kubernetes.io/zone"
GPU = "example.com/gpu"
KINDS = {"Deployment": 14, "StatefulSet": 3, "Job": 1, "Pod": 1, "DaemonSet": 1}
BUDGETS = [
    *[{"maxUnavailable": amount} for amount in (0, 1, 1, 1, 2, "25%")],
    *[{"minAvailable": amount} for amount in (1, 1, 2, "50%", "100%")],
]


class Turn(NamedTuple):
    """One replacement of a window: a node's name, and the Node that joins before its drain, if any."""

    scenario: "Scenario"
    old: str
    new: dict | None


class Scenario:
    """Its first node is the one to drain, and most pods prefer that one."""

    def __init__(self, seed, suffix=""):
        self.random = random.Random(seed)
        self.name = f"pool-{seed}{suffix}"
        self.nodes = [self.node(index) for index in range(self.random.randint(4, 7))]
        self.drained = self.nodes[0]["metadata"]["name"]
        self.extras, self.workloads = [], {}
        for index in range(self.random.randint(8, 14)):
            self.add_workload(f"app{index}")
        if self.chance(0.05):
            self.extras.append(budget(f"{self.name}/all", None, minAvailable=2))
        self.latecomer = self.late_node(random.Random(f"late {seed}"))

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def node(self, index):
        name, first = f"{self.name}-{index}", index == 0
        labels = {"pool": self.name, HOSTNAME: name, ZONE: self.pick("a", "b", "c")}
        labels["disk"] = "ssd" if first or self.chance(0.4) else "hdd"
        cpus = 8 if first else self.pick(2, 4, 8)
        size = {"cpu": str(cpus), "memory": f"{cpus * self.pick(2, 4)}Gi", "pods": "110"}
        size[GPU] = "2" if first else self.pick("0", "0", "0", "1", "2")
        taints = [{"key": "dedicated", "effect": "NoSchedule"}] if not first and self.chance(0.2) else []
        spec = {"taints": taints, "unschedulable": not first and self.chance(0.1)}
        return manifest("Node", name, labels, spec=spec, status={"capacity": size, "allocatable": size})

    def late_node(self, dice):
        """One that joins after the pods have settled, and so may leave their spread beyond its skew."""
        self.random, own = dice, self.random
        node = self.node("late") if self.chance(0.3) else None
        self.random = own
        return node

    def first_drain(self):
        return [Turn(self, self.drained, None)]

    def whole_window(self):
        """Three of its nodes in any order. Most are replaced, by one of any size that joins first."""
        turns = []
        for old in self.random.sample(self.nodes[:3], 3):
            new = self.node(len(self.nodes) + len(turns)) if self.chance(0.7) else None
            if new:
                new["metadata"]["labels"] = old["metadata"]["labels"] | {HOSTNAME: new["metadata"]["name"]}
                new["spec"] = {"taints": old["spec"]["taints"]}
            turns.append(Turn(self, old["metadata"]["name"], new))
        return turns

    def requests(self):
        cpu = self.pick(2500, 3000, 4500) if self.chance(0.06) else self.pick(10, 50, 100, 100, 250, 500)
        memory = self.pick(6000, 10000) if self.chance(0.04) else self.pick(64, 128, 256, 512, 1024)
        return {"requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}}

    def add_workload(self, app):
        kind = self.random.choices(list(KINDS), KINDS.values())[0]
        replicas = self.pick(1, 1, 2, 2, 3, 4) if kind in ("Deployment", "StatefulSet") else 1
        prefers = self.drained if self.chance(0.75) else None
        spec = pod_spec(prefers, {"resources": self.requests()}, nodeSelector={"pool": self.name})
        for probability, trait in self.TRAITS:
            if self.chance(probability) and kind != "DaemonSet":
                trait(self, app, spec, replicas)
        made = self.workloads[app] = workload(kind, f"{self.name}/{app}", spec, replicas)
        if kind == "StatefulSet":
            made["spec"]["podManagementPolicy"] = self.pick("OrderedReady", "Parallel")
        for name in (app, f"{app}-too")[: self.chance(0.35) + self.chance(0.03)]:
            policy = self.pick("IfHealthyBudget", "AlwaysAllow")
            rule = self.pick(*BUDGETS) | {"unhealthyPodEvictionPolicy": policy}
            self.extras.append(budget(f"{self.name}/{name}", app, **rule))

    # What a workload may have. Each changes the pods' spec.

    def init_containers(self, app, spec, replicas):
        spec["initContainers"] = [
            {"name": f"init{index}", "image": IMAGE, "resources": self.requests()}
            | self.pick({}, {"restartPolicy": "Always"})
            for index in range(self.pick(1, 2))
        ]

    def gpu(self, app, spec, replicas):
        spec["containers"][0]["resources"]["limits"] = {GPU: "1"}

    def node_selector(self, app, spec, replicas):
        spec["nodeSelector"]["disk"] = "ssd"

    def node_affinity(self, app, spec, replicas):
        home = self.nodes[0]["metadata"]["labels"][ZONE]
        terms = self.pick(
            [node_term(ZONE, home)],
            [node_term(ZONE, self.pick("a", "b", "c"), operator="NotIn")],
            [node_term(HOSTNAME, self.drained), node_term("disk", "hdd")],
            [node_term(HOSTNAME, self.drained)],
        )
        require(spec, "nodeAffinity", {"nodeSelectorTerms": terms})

    def toleration(self, app, spec, replicas):
        spec.setdefault("tolerations", []).append({"key": "dedicated", "operator": "Exists"})

    def tolerates_all(self, app, spec, replicas):
        spec.setdefault("tolerations", []).append({"operator": "Exists"})

    def anti_affinity(self, app, spec, replicas):
        other = app if self.chance(0.75) else self.pick(app, *self.workloads)
        key = self.pick(HOSTNAME, HOSTNAME, ZONE)
        require(spec, "podAntiAffinity", [{"labelSelector": selecting(other), "topologyKey": key}])

    def affinity(self, app, spec, replicas):
        other, key = self.pick(app, *self.workloads), self.pick(HOSTNAME, ZONE)
        require(spec, "podAffinity", [{"labelSelector": selecting(other), "topologyKey": key}])

    def spread(self, app, spec, replicas):
        spec["topologySpreadConstraints"] = [
            {
                "labelSelector": selecting(app),
                "topologyKey": self.pick(HOSTNAME, ZONE),
                "maxSkew": self.pick(1, 1, 2),
                "whenUnsatisfiable": "DoNotSchedule",
                "nodeTaintsPolicy": self.pick("Ignore", "Honor"),
            }
        ]

    def host_port(self, app, spec, replicas):
        port = self.pick(80, 443, 8080)
        spec["containers"][0]["ports"] = [{"containerPort": port, "hostPort": port}]

    def volume(self, app, spec, replicas):
        zonal = {"nfs": {"server": "192.0.2.1", "path": "/"}}, self.nodes[0]["metadata"]["labels"][ZONE]
        source, place = self.pick(zonal, zonal, ({"local": {"path": "/data"}}, self.drained))
        if replicas == 1:
            term = node_term(HOSTNAME if "local" in source else ZONE, place)
            self.extras += bound_claim(f"{self.name}/{app}", source, term)
            spec.setdefault("volumes", []).extend(mounting(app))

    def empty_dir(self, app, spec, replicas):
        spec.setdefault("volumes", []).append({"name": "cache", "emptyDir": {}})

    def crashes(self, app, spec, replicas):
        spec["containers"][0]["command"] = ["false"]

    TRAITS = (
        (0.15, init_containers),
        (0.05, gpu),
        (0.12, node_selector),
        (0.12, node_affinity),
        (0.15, toleration),
        (0.03, tolerates_all),
        (0.15, anti_affinity),
        (0.05, affinity),
        (0.15, spread),
        (0.08, host_port),
        (0.25, volume),
        (0.1, empty_dir),
        (0.05, crashes),
    )


def require(spec, kind, rule):
    section = spec.setdefault("affinity", {}).setdefault(kind, {})
    section["requiredDuringSchedulingIgnoredDuringExecution"] = rule
