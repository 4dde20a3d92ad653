"""Scenarios on the lab's real scheduler and controllers. Their nodes have no machine: this is the kubelet."""

import contextlib
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from labkit import LabError
from labkit.clients import NODES, Refused, administrator, condition
from labkit.workloads import collection, pod_path

from .manifests import manifest
from .waiting import wait_until

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
BUDGETS = "/apis/policy/v1/poddisruptionbudgets"
PATIENCE_S = 240


class Stalled(Exception):
    """The machine was too busy for a heartbeat, and the node went NotReady. The trial is void."""


def app_of(pod):
    return pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]


def node_of(pod):
    return pod["spec"].get("nodeName")


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


def selects(budget, pod):
    app = budget["spec"]["selector"].get("matchLabels", {}).get("app", app_of(pod)[1])
    return app_of(pod) == (budget["metadata"]["namespace"], app)


def running_status(pod):
    main = pod["spec"]["containers"][0]
    ready = main.get("command") != ["false"]
    state = {"running": {}} if ready else {"waiting": {"reason": "CrashLoopBackOff"}}
    container = {"name": main["name"], "image": main["image"], "imageID": "", "restartCount": 0}
    return {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "containerStatuses": [container | {"ready": ready, "state": state}],
    }


class Phantoms:
    def __init__(self, scenarios):
        self.kube, self.scenarios = administrator(), {each.name: each for each in scenarios}
        self.kube.timeout = 60
        self.ended = threading.Event()
        self.heart = threading.Thread(target=self.beat)
        self.pods, self.held = [], set()

    @property
    def nodes(self):
        return [node for each in self.scenarios.values() for node in each.nodes]

    def __enter__(self):
        self.heart.start()
        return self

    def __exit__(self, *failure):
        self.ended.set()
        self.heart.join()
        for node in self.nodes:
            self.kube.delete(f"{NODES}/{node['metadata']['name']}")
        for name in self.scenarios:
            self.kube.delete(f"/api/v1/namespaces/{name}")
            self.kube.delete(f"/api/v1/namespaces/{name}/pods", gracePeriodSeconds=0)

    def renew(self, node):
        name = node["metadata"]["name"]
        spec = {"renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        with contextlib.suppress(LabError):
            if not self.kube.patch(f"{LEASES}/{name}", {"spec": spec}):
                self.kube.create(LEASES, {"metadata": {"name": name}, "spec": spec})

    def beat(self):
        with ThreadPoolExecutor(8) as pool:
            while not self.ended.wait(3):
                list(pool.map(self.renew, self.nodes))

    def check_nodes(self):
        """Nothing here makes a node Ready again, so one look covers all the time before it."""
        for node in self.kube.items(f"{NODES}?labelSelector=pool"):
            if not condition(node, "Ready"):
                raise Stalled(node["metadata"]["name"])

    def tainted(self, cause):
        nodes = self.kube.items(f"{NODES}?labelSelector=pool")
        return {node["metadata"]["name"] for node in nodes if cause in str(node["spec"].get("taints"))}

    def create(self, made):
        self.kube.create(collection(made), made)

    def register(self, node):
        node["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        self.create(node)

    def join(self, scenario, node):
        """Its DaemonSets' pods come first, since a drain awaits them."""
        self.register(node)
        scenario.nodes.append(node)
        wait_until(lambda: not self.tainted("not-ready"))
        self.settle()
        self.scheduler_relents(scenario.name)

    def retire(self, scenario, name, deletes):
        """A window goes on only once someone has let go the pods that hold its drain."""
        if deletes:
            scenario.nodes = [node for node in scenario.nodes if node["metadata"]["name"] != name]
            self.kube.delete(f"{NODES}/{name}")
        for pod in self.pods:
            if node_of(pod) == name and (deletes or pod_path(pod) in self.held):
                self.kube.delete(pod_path(pod), gracePeriodSeconds=0)
        self.settle()
        self.scheduler_relents(scenario.name)

    def populate(self):
        """Workloads that do not fit even before the drain are taken out again."""
        for node in self.nodes:
            self.register(node)
        for name in self.scenarios:
            self.create(manifest("Namespace", name))
            self.create(manifest("ServiceAccount", f"{name}/default"))
        wait_until(lambda: not self.tainted("not-ready"))
        for made in (made for each in self.scenarios.values() for made in each.extras):
            self.create(made)
        claims = "/api/v1/persistentvolumeclaims"
        wait_until(lambda: all(each["status"]["phase"] == "Bound" for each in self.kube.items(claims)))
        for made in (made for each in self.scenarios.values() for made in each.workloads.values()):
            self.create(made)
        while misfits := {app_of(pod) for pod in self.settle() if not node_of(pod)}:
            for space, app in misfits:
                made = self.scenarios[space].workloads.pop(app)
                self.kube.delete(f"{collection(made)}/{app}", propagationPolicy="Background")
        for scenario in self.scenarios.values():
            if scenario.latecomer:
                self.join(scenario, scenario.latecomer)

    def tend(self):
        """Starts and ends pods as a kubelet would. Returns whether there were none to."""
        everywhere = self.kube.items("/api/v1/pods?labelSelector=app")
        self.pods = [pod for pod in everywhere if pod["metadata"]["namespace"] in self.scenarios]
        idle = True
        for pod in self.pods:
            path, uid = pod_path(pod), {"uid": pod["metadata"]["uid"]}
            with contextlib.suppress(Refused):  # it has gone, or has a successor
                if "deletionTimestamp" in pod["metadata"]:
                    idle = False
                    self.kube.delete(path, gracePeriodSeconds=0, preconditions=uid)
                elif node_of(pod) and pod["status"]["phase"] == "Pending":
                    idle = False
                    self.kube.patch(f"{path}/status", {"metadata": uid, "status": running_status(pod)})
        return idle

    def assert_owners_are_done(self):
        counts = Counter(map(app_of, self.pods))
        unready = {app_of(pod) for pod in self.pods if not condition(pod, "Ready")}
        for space, app in counts:
            assert app in self.scenarios[space].workloads, f"{space}/{app} is still there"
        for space, scenario in self.scenarios.items():
            for app, made in scenario.workloads.items():
                waits = made["spec"].get("podManagementPolicy") == "OrderedReady" and (space, app) in unready
                wanted = made["spec"].get("replicas", 1)
                if made["kind"] == "DaemonSet":
                    wanted = sum(not node["spec"]["taints"] for node in scenario.nodes)
                assert made["kind"] == "Pod" or waits or counts[space, app] == wanted, (
                    space,
                    app,
                    counts[space, app],
                    wanted,
                )

    def assert_budgets_are_current(self):
        """A pod's change reaches only one of its budgets, so those that overlap may lag for good."""
        budgets = [each for each in self.kube.items(BUDGETS) if each["metadata"]["namespace"] != "shop"]
        selected = [[pod for pod in self.pods if selects(each, pod)] for each in budgets]
        covers = Counter(pod_path(pod) for pods in selected for pod in pods)
        for each, pods in zip(budgets, selected, strict=True):
            status, healthy = each["status"], sum(condition(pod, "Ready") for pod in pods)
            seen = status.get("observedGeneration"), status["currentHealthy"], status.get("disruptedPods")
            overlaps = any(covers[pod_path(pod)] > 1 for pod in pods)
            assert seen == (1, healthy, None) or overlaps or "SyncFailed" in str(status), each

    def settle(self):
        """Returns the pods, once the controllers and the scheduler have nothing left to do."""

        def at_rest():
            assert self.tend(), "pods are starting or ending"
            self.check_nodes()
            for pod in self.pods:
                assert node_of(pod) or "Unschedulable" in str(pod["status"]), pod_path(pod)
            self.assert_owners_are_done()
            self.assert_budgets_are_current()
            return True

        wait_until(at_rest, PATIENCE_S, "the cluster to come to rest", longest_pause=1)
        return self.pods

    def is_evictable(self, pod):
        meta = {key: pod["metadata"][key] for key in ("name", "namespace")}
        try:
            self.kube.call("POST", f"{pod_path(pod)}/eviction?dryRun=All", {"metadata": meta})
        except Refused as refusal:
            if refusal.status == 404:
                return True
            if refusal.status != 429 and "more than one PodDisruptionBudget" not in str(refusal):
                raise
            return False
        return True

    def scheduler_relents(self, space):
        """Has pods without a node made anew, so that the verdict on each is one on the cluster at rest."""
        placed = sum(map(bool, map(node_of, self.pods)))
        for pod in self.pods:
            if not node_of(pod) and self.kind_of(app_of(pod)) != "Job" and app_of(pod)[0] == space:
                self.kube.delete(pod_path(pod))
        return sum(map(bool, map(node_of, self.settle()))) > placed

    def drain(self, scenario, name, start):
        """Has `start` begin pitwall's drain, and ends that once nothing more can happen.

        Returns the pods that were on the node, and each workload's outcomes.
        """
        before = self.settle()
        leaving = [pod for pod in before if node_of(pod) == name]
        evicted = uids(pod for pod in leaving if self.kind_of(app_of(pod)) != "DaemonSet")
        program = start(name)

        def is_over():
            running = program.running()
            held = [pod for pod in self.settle() if pod["metadata"]["uid"] in evicted]
            if any(map(self.is_evictable, held)):
                if not running:
                    raise LabError(f"the drain gave up: {program}")
                return False
            self.held = set(map(pod_path, held))
            return uids(self.pods) == uids(self.settle()) and not self.scheduler_relents(scenario.name)

        wait_until(is_over, PATIENCE_S, f"the drain of {name}", longest_pause=0.2)
        program.signal(signal.SIGTERM)
        program.wait()
        return leaving, {app: self.outcomes(app, before, leaving) for app in set(map(app_of, leaving))}

    def kind_of(self, app):
        return self.scenarios[app[0]].workloads[app[1]]["kind"]

    def outcomes(self, app, before, leaving):
        def own(pods):
            return uids(pod for pod in pods if app_of(pod) == app)

        kind, drained = self.kind_of(app), node_of(leaving[0])
        stayed, gone = len(own(leaving) & own(self.pods)), len(own(leaving) - own(self.pods))
        found = Counter({"stays" if kind == "DaemonSet" else "blocked": stayed})
        if kind in ("Pod", "Job"):
            return found + Counter({"lost" if kind == "Pod" else "interrupted": gone})
        made = own(self.pods) - own(filter(node_of, before))
        homes = [node_of(pod) for pod in self.pods if pod["metadata"]["uid"] in made and node_of(pod)][:gone]
        found.update("returns" if home == drained else "moves" for home in homes)
        return found + Counter(unschedulable=gone - len(homes))
