"""Both workers are replaced under workloads like a real site's. kubectl shows that none is harmed."""

import json
from collections import Counter

import pytest
from harness import wait_until
from harness.watch import Watch
from harness.witness import cordoned, records

SUCCESSORS = {"worker-1": "worker-4", "worker-2": "worker-5"}
REPLICATED_SERVICES = {"shop/web", "data/pg-r", "policy/admission", "kube-system/coredns"}
# The ready pods of each workload that is not tied to a node, by its namespace and first container.
WHOLE = {
    "shop/web": 4,
    "shop/db": 1,
    "data/postgres": 2,
    "policy/admission": 2,
    "kube-system/coredns": 2,
    "kube-system/metrics-server": 1,
    "tigera-operator/tigera-operator": 1,
}


def is_ready(item):
    conditions = {each["type"]: each["status"] for each in item["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in item["metadata"]


def workload(pod):
    return f"{pod['metadata']['namespace']}/{pod['spec']['containers'][0]['name']}"


def owner_kind(pod):
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])), None)


class Finish:
    """The cluster as kubectl and the simulator show it when a replacement has just been closed."""

    def __init__(self, lab, old):
        self.old, self.new = old, SUCCESSORS[old]
        found = lab.get("pods,nodes,volumeattachments,persistentvolumeclaims", "--all-namespaces")
        self.pods, nodes, self.attachments, self.claims = (
            [each for each in found if each["kind"] == kind]
            for kind in ("Pod", "Node", "VolumeAttachment", "PersistentVolumeClaim")
        )
        self.nodes = {node["metadata"]["name"]: node for node in nodes}
        self.power = lab.power("status", old)

    def new_node_is_ready(self):
        assert is_ready(self.nodes[self.new])

    def workloads_are_back(self):
        ready = [pod for pod in self.pods if is_ready(pod) and pod["spec"]["nodeName"] in self.nodes]
        assert Counter(name for name in map(workload, ready) if name in WHOLE) == WHOLE

    def pods_are_healthy(self):
        self.workloads_are_back()
        daemons = [pod for pod in self.pods if is_ready(pod) and owner_kind(pod) == "DaemonSet"]
        assert sum(pod["spec"]["nodeName"] == self.new for pod in daemons) == 2

    def volumes_are_attached(self):
        volumes = {claim["metadata"]["name"]: claim["spec"]["volumeName"] for claim in self.claims}
        mounted = {
            (volumes[volume["persistentVolumeClaim"]["claimName"]], pod["spec"]["nodeName"])
            for pod in filter(is_ready, self.pods)
            for volume in pod["spec"].get("volumes", [])
            if "persistentVolumeClaim" in volume
        }
        attached = {
            (each["spec"]["source"]["persistentVolumeName"], each["spec"]["nodeName"])
            for each in self.attachments
            if each["status"]["attached"]
        }
        assert attached == mounted and {volume for volume, _ in mounted} == {"db", "pg-1", "pg-2"}

    def old_node_is_drained(self):
        left = [pod for pod in self.pods if pod["spec"].get("nodeName") == self.old]
        assert not [workload(pod) for pod in left if workload(pod) in WHOLE]

    def old_node_is_removed(self):
        assert self.old not in self.nodes

    def old_machine_is_off(self):
        assert self.power == "off"


WITNESSES = {
    "replacement node Ready": Finish.new_node_is_ready,
    "critical pods healthy": Finish.pods_are_healthy,
    "storage attached and mounted": Finish.volumes_are_attached,
    "old node drained": Finish.old_node_is_drained,
    "workloads back": Finish.workloads_are_back,
    "old node removed from Kubernetes": Finish.old_node_is_removed,
    "old machine powered off": Finish.old_machine_is_off,
}


def serving(slices):
    return {
        f"{each['metadata']['namespace']}/{each['metadata']['labels']['kubernetes.io/service-name']}"
        for each in slices.values()
        if any(endpoint["conditions"]["ready"] for endpoint in each["endpoints"] or [])
    }


def outages(endpoints):
    """The replicated Services that lacked a ready endpoint at some time after all of them had one."""
    lacking = [REPLICATED_SERVICES - serving(state) for state in endpoints.states()]
    return set().union(*lacking[lacking.index(set()) :])


def await_finish(lab, run, old):
    wait_until(lambda: records(lab, "close", replacement=old) or not run.running(), 600, longest_pause=0.2)
    assert records(lab, "close", replacement=old, result="finished"), run.output()
    return Finish(lab, old)


def the_local_volume_needs_consent_first(lab, window):
    refused = lab.pitwall("run", window, "--all", "--yes")
    assert refused.returncode == 1
    assert "data/archive" in refused.stderr and "--delete-local-data" in refused.stderr
    assert lab.power("status", "worker-4") == "off" and not cordoned(lab, "worker-1")
    assert not records(lab, "intent")


def the_tolerating_pod_went_down_with_its_node(pods):
    """Otherwise the run has not shown that such a pod does not hold the Node's deletion."""
    assert any(
        workload(pod) == "tigera-operator/tigera-operator"
        and pod["spec"].get("nodeName") == "worker-1"
        and pod["status"]["phase"] == "Running"
        and "deletionTimestamp" not in pod["metadata"]
        and not is_ready(pod)
        for pod in (event["object"] for event in pods.events())
    )


@pytest.mark.ci
def test_both_workers_are_replaced_and_nothing_is_harmed(lab):
    lab.add_workloads()
    for old in SUCCESSORS:
        lab.fault("slow-shutdown", old)
    window = lab.window("rke2-worker")
    endpoints, pods = Watch(lab, "endpointslices"), Watch(lab, "pods")
    the_local_volume_needs_consent_first(lab, window)

    run = lab.pitwall_background("run", window, "--all", "--yes", "--delete-local-data")
    finishes = [await_finish(lab, run, old) for old in SUCCESSORS]
    assert run.wait().returncode == 0
    endpoints.catch_up()
    assert outages(endpoints) == set()
    the_tolerating_pod_went_down_with_its_node(pods)

    report = json.loads(lab.pitwall("report", window, "--json").stdout)
    assert report["stops"] == []
    for finish, reported in zip(finishes, report["replacements"], strict=True):
        ticks = [each["criterion"] for each in reported["criteria"] if each["done"]]
        assert set(ticks) == WITNESSES.keys()
        for tick in ticks:
            WITNESSES[tick](finish)
    assert "data/archive" in lab.pitwall("report", window).stdout, "the report names the data that was lost"
