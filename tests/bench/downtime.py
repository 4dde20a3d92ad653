"""Downtime and its estimates, by pitwall and by kubectl. Runs in the rke2 lab."""

import itertools
import json
import os
import subprocess
import threading
import time

from drain import PODS, clear_workers, cordon, drain_window
from labkit import IMAGE, LabError, await_none, run
from labkit.clients import administrator, condition
from table import duration, row

PATIENCE_S = 60
SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
# Each is a workload, as the arguments of `Scene.deploy`, and the window's `drain`.
ESTIMATED = [
    ({"start": 3}, "never"),
    ({"start": 10}, "never"),
    ({"start": 20}, "never"),
    ({"start": 5, "kind": "StatefulSet"}, "auto"),
    ({"start": 5, "kind": "StatefulSet", "pre_stop": 8}, "auto"),
    ({"start": 10}, "auto"),
    ({"start": 4, "pre_stop": 10}, "auto"),
    ({"start": 6, "replicas": 2}, "auto"),
    ({"start": 4, "replicas": 4, "budget": {"maxUnavailable": 1}}, "auto"),
    ({"start": 5, "replicas": 6, "budget": {"maxUnavailable": 2}}, "auto"),
    ({"start": 5, "replicas": 4, "max_surge": 2}, "all"),
]


class Witness:
    """Sees every state of the endpoints, and adds up the time in which there are none."""

    def __init__(self, kube):
        self.ready = self.fewest = self.down = 0
        self.changed = time.monotonic()
        threading.Thread(target=self.follow, args=[kube], daemon=True).start()

    def follow(self, kube):
        for slices in kube.follow(SLICES):
            ours = [each for each in slices.values() if each["metadata"]["name"] != "kubernetes"]
            now = time.monotonic()
            self.down += 0 if self.ready else now - self.changed
            self.ready = sum(one["conditions"]["ready"] for each in ours for one in each["endpoints"] or [])
            self.fewest, self.changed = min(self.fewest, self.ready), now


class Scene:
    """One workload at a time, with all of its pods on the worker that is to be drained."""

    def __init__(self):
        self.kube, self.turns = administrator(), itertools.count()
        clear_workers()
        self.witness = Witness(self.kube)

    def deploy(self, start, kind="Deployment", replicas=1, budget=None, max_surge="25%", pre_stop=0):
        run("kubectl", "delete", "deployments,statefulsets,pdb,services", "--selector=app=slow")
        await_none(lambda: self.kube.items(PODS) and "the last workload has pods")
        cordon(self.kube, "worker-1", False)
        cordon(self.kube, "worker-2", True)
        container = {
            "name": "app",
            "image": IMAGE,
            "command": ["sh", "-c", f"trap exit TERM; (sleep {start}; exec httpd -f -p 8080 -h /www) & wait"],
            "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1},
        } | ({"lifecycle": {"preStop": {"sleep": {"seconds": pre_stop}}}} if pre_stop else {})
        labels = {"app": "slow"}
        # A new name keeps pitwall from knowing the workload by an earlier journal.
        metadata = {"name": f"slow-{next(self.turns)}", "labels": labels}
        selector = {"selector": {"matchLabels": labels}}
        spec = {
            "replicas": replicas,
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        }
        spec |= {"strategy": {"rollingUpdate": {"maxSurge": max_surge}}} if kind == "Deployment" else {}
        for path, body in (
            (f"/apis/apps/v1/namespaces/default/{kind.lower()}s", selector | spec),
            ("/api/v1/namespaces/default/services", {"selector": labels, "ports": [{"port": 8080}]}),
            ("/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget and selector | budget),
        ):
            if body:
                self.kube.create(path, {"metadata": metadata, "spec": body})
        self.replicas = replicas
        self.await_all_on("worker-1")
        cordon(self.kube, "worker-2", False)
        self.witness.fewest, self.witness.down = replicas, 0

    def await_all_on(self, node):
        def obstacle():
            places = [condition(pod, "Ready") and pod["spec"]["nodeName"] for pod in self.kube.items(PODS)]
            return (places, self.witness.ready) != (
                [node] * self.replicas,
                self.replicas,
            ) and f"not all are on {node}"

        await_none(obstacle, interval=0.05, timeout=300)

    def timed(self, *argv):
        """Returns the time until the workload is whole on the other worker, or None if the command fails."""
        began = time.monotonic()
        if subprocess.run(argv, capture_output=True).returncode:
            return None
        self.await_all_on("worker-2")
        return time.monotonic() - began

    def by_pitwall(self, surge="auto"):
        self.window = drain_window("worker-1", next(self.turns), drain={"surge": surge})
        self.plan = json.loads(run(os.environ["PITWALL"], "plan", self.window, "--json"))["replacements"][0]
        if not (took := self.timed(os.environ["PITWALL"], "run", self.window, "--yes")):
            raise LabError(f"pitwall did not finish {self.window}")
        return took

    def by_kubectl(self, patience=0):
        return self.timed("kubectl", "drain", "worker-1", "--ignore-daemonsets", f"--timeout={patience}s")


def seconds(value):
    return duration(value) if value else "0 s"


def one_replica(scene):
    scene.deploy(10)
    scene.by_kubectl()
    theirs = scene.witness.down
    scene.deploy(10)
    scene.by_pitwall()
    measure = "One replica with a 10 s start: time without a ready endpoint"
    row(measure, seconds(scene.witness.down), f"kubectl {seconds(theirs)}", "0 s", scene.witness.fewest > 0)

    scene.deploy(10, budget={"minAvailable": 1})
    theirs = "drained" if scene.by_kubectl(PATIENCE_S) else f"not drained after {PATIENCE_S} s"
    ours = f"drained in {duration(scene.by_pitwall())}, {seconds(scene.witness.down)} down"
    row(
        "The same under `minAvailable: 1`",
        ours,
        f"kubectl {theirs}",
        "drained, 0 s",
        scene.witness.fewest > 0,
    )


def eight_replicas(scene):
    results = []
    for drain in (lambda: scene.by_pitwall("all"), scene.by_kubectl):
        scene.deploy(10, replicas=8, budget={"maxUnavailable": 1}, max_surge="100%")
        results.append((drain(), scene.witness.fewest))
    (ours, our_fewest), (theirs, their_fewest) = results
    row(
        "8 pods with a 10 s start under `maxUnavailable: 1`, with `surge: all`",
        f"{duration(ours)}, never below {our_fewest}",
        f"kubectl {duration(theirs)}, down to {their_fewest}",
        "0.15 × kubectl, never below 8",
        ours <= 0.15 * theirs and our_fewest == 8,
    )


def estimates(scene):
    pairs = []
    for workload, surge in ESTIMATED:
        scene.deploy(**workload)
        took = scene.by_pitwall(surge)
        pairs.append((scene.plan["estimate_ms"] / 1000, took))
        if scene.witness.down or scene.plan["downtime"]:
            pairs.append(
                (sum(each["estimate_ms"] for each in scene.plan["downtime"]) / 1000, scene.witness.down)
            )
    good = sum(abs(estimate - real) <= max(0.25 * real, 3) for estimate, real in pairs)
    worst = max(abs(estimate - real) for estimate, real in pairs)
    measure = "Estimates of outages and drains that are within 25% or 3 s"
    row(
        measure,
        f"{good} of {len(pairs)}; at worst {duration(worst)} off",
        "",
        "nine in ten",
        good >= 0.9 * len(pairs),
    )


def downtime():
    scene = Scene()
    one_replica(scene)
    eight_replicas(scene)
    estimates(scene)
