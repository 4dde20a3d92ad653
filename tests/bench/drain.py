"""A drain under a budget, by pitwall and by kubectl. Runs in the rke2 lab."""

import json
import os
import threading
import time
from statistics import median

from labkit import IMAGE, LabError, await_none, lab_path, run, write
from labkit.clients import NODES, administrator, condition
from table import duration, row

REPLICAS = 8
RUNS = 3
PODS = "/api/v1/namespaces/default/pods"
SELECTOR = {"selector": {"matchLabels": {"app": "quick"}}}


class Witness:
    """Sees every state that the pods go through."""

    def __init__(self, kube):
        self.places, self.fewest, self.total = [], 0, 0
        threading.Thread(target=self.follow, args=[kube], daemon=True).start()

    def follow(self, kube):
        for pods in kube.follow(PODS):
            staying = [pod for pod in pods.values() if "deletionTimestamp" not in pod["metadata"]]
            self.places = [pod["spec"]["nodeName"] for pod in staying if condition(pod, "Ready")]
            self.fewest, self.total = min(self.fewest, len(self.places)), len(pods)

    def await_all_on(self, node):
        def obstacle():
            return (self.total, self.places) != (REPLICAS, [node] * REPLICAS) and f"not all are on {node}"

        await_none(obstacle, interval=0.01)


def cordon(kube, node, cordoned):
    kube.patch(f"{NODES}/{node}", {"spec": {"unschedulable": cordoned}})


def clear_workers():
    run("kubectl", "delete", "--namespace=shop", "deployment/web", "statefulset/db", "pdb/web")
    run("kubectl", "delete", "--namespace=kube-system", "deployment/metrics-server")


def deploy(kube):
    clear_workers()
    cordon(kube, "worker-2", True)
    pod = {
        "metadata": {"labels": {"app": "quick"}},
        "spec": {"containers": [{"name": "app", "image": IMAGE}]},
    }
    for path, spec in (
        ("/apis/apps/v1/namespaces/default/deployments", {"replicas": REPLICAS, "template": pod}),
        ("/apis/policy/v1/namespaces/default/poddisruptionbudgets", {"maxUnavailable": 1}),
    ):
        kube.create(path, {"metadata": {"name": "quick"}, "spec": SELECTOR | spec})


def drain_window(node, turn, **more):
    path = lab_path("windows", f"bench-{turn}.yaml")
    replacements = [{"runbook": "drain", "old": {"name": node}}]
    write(path, json.dumps({"name": path.stem, "replacements": replacements} | more))
    return path


def by_pitwall(node, turn):
    run(os.environ["PITWALL"], "run", drain_window(node, turn), "--yes")


def by_kubectl(node, turn):
    run("kubectl", "drain", node, "--ignore-daemonsets")


def drain():
    kube, times = administrator(), {by_pitwall: [], by_kubectl: []}
    deploy(kube)
    witness, full, empty = Witness(kube), "worker-1", "worker-2"
    witness.await_all_on(full)
    for turn in range(RUNS):
        for tool, taken in times.items():
            cordon(kube, empty, False)
            witness.fewest, began = REPLICAS, time.monotonic()
            tool(full, turn)
            witness.await_all_on(empty)
            taken.append(time.monotonic() - began)
            if witness.fewest < REPLICAS - 1:
                raise LabError(f"{tool.__name__}: only {witness.fewest} pods were ready")
            full, empty = empty, full
    ours, theirs = (median(taken) for taken in times.values())
    measure = f"Drain of {REPLICAS} pods under `maxUnavailable: 1`, until recovered"
    row(measure, duration(ours), f"kubectl {duration(theirs)}", "0.3 × kubectl", ours <= 0.3 * theirs)
