"""Replacements beside the lab's stand-in for Longhorn."""

import json
import signal

import pytest
from harness import TOOLS, run, wait_until
from harness.site import gate, grant, kubeconfig_of
from harness.witness import assert_rolled_back, changes, records, shop_pods

SPACE = "--namespace=longhorn-system"
EVACUATE = "evacuate longhorn-system/"


def replicas(lab, volume):
    """The nodes of the replicas that Longhorn lists as healthy."""
    specs = [each["spec"] for each in lab.get("replicas.longhorn.io", SPACE)]
    healthy = [each for each in specs if each["healthyAt"] and not each["failedAt"]]
    return sorted(each["nodeID"] for each in healthy if each["volumeName"] == volume)


def patch(lab, kind, name, **spec):
    lab.kubectl("patch", f"{kind}.longhorn.io", name, SPACE, "--type=merge", "-p", json.dumps({"spec": spec}))


def add_volume(lab, name, nodes, attached):
    """The volume has been written to on worker-2, and has a replica on each of these nodes."""
    spec = {"numberOfReplicas": len(nodes), "size": str(10 << 30), "nodeID": "worker-2"}
    metadata = {"name": name, "namespace": "longhorn-system"}
    lab.apply({"apiVersion": "longhorn.io/v1beta2", "kind": "Volume", "metadata": metadata, "spec": spec})
    wait_until(lambda: replicas(lab, name) == nodes)
    if not attached:
        patch(lab, "volumes", name, nodeID="")


def stall(lab, volume, change="="):
    lab.kubectl("annotate", "volumes.longhorn.io", volume, SPACE, f"lab.test/stalled{change}")


def plan(lab, window):
    done = lab.pitwall("plan", window, "--json")
    return done.returncode, json.loads(done.stdout)["replacements"][0]


@pytest.fixture
def longhorn(lab):
    run(TOOLS / "add-longhorn", timeout=300)
    return lab


@pytest.mark.ci
def test_replicas_leave_with_the_least_rights_and_return_in_a_rollback(longhorn):
    lab = longhorn
    add_volume(lab, "archive", ["worker-1"], attached=False)
    add_volume(lab, "photos", ["worker-1", "worker-2"], attached=True)
    window, user = lab.window("rke2-worker", only=0, canary=False), kubeconfig_of(lab, "alex")
    grant(lab, "watch.yaml", "alex")
    assert "patch nodes.longhorn.io in longhorn-system" in gate(lab, "permissions", window, user)
    grant(lab, "act.yaml", "alex")
    status, item = plan(lab, window)
    assert (status, [each["outcome"] for each in item["replicas"]]) == (0, ["moves", "moves"])

    stall(lab, "photos")
    first = lab.pitwall_background("run", window, user, "--yes")
    wait_until(lambda: "shop/photos moves: its copy is at 50%" in first.output(), timeout=180)
    first.signal(signal.SIGKILL)
    first.wait()
    assert changes(lab)[-1] == f"{EVACUATE}worker-1"
    stall(lab, "photos", "-")
    assert lab.pitwall("run", window, user, "--yes", "--resume").returncode == 0
    assert changes(lab).count(f"{EVACUATE}worker-1") == 1
    assert replicas(lab, "photos") == ["worker-2", "worker-4"]
    assert replicas(lab, "archive") in (["worker-2"], ["worker-4"])
    wait_until(lambda: lab.get("nodes.longhorn.io", "worker-1", SPACE) is None)

    assert lab.pitwall("rollback", window, user, "--yes").returncode == 0
    assert_rolled_back(lab)
    assert replicas(lab, "photos") == ["worker-1", "worker-2"]
    assert replicas(lab, "archive") in (["worker-1"], ["worker-2"])


@pytest.mark.soak
def test_a_rollback_withdraws_the_eviction(longhorn):
    lab = longhorn
    add_volume(lab, "archive", ["worker-1"], attached=False)
    stall(lab, "archive")
    window = lab.window("drain", timeouts={"evacuate": "5s"})
    assert "its copy is at 50%" in lab.pitwall("do", window, "evacuate", "worker-1", "--yes").stderr
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    spec = lab.get("nodes.longhorn.io", "worker-1", SPACE)["spec"]
    assert (spec["allowScheduling"], spec["evictionRequested"]) == (True, False)


@pytest.mark.soak
def test_after_a_takeover_the_replica_on_the_old_disk_does_not_count(longhorn):
    lab = longhorn
    add_volume(lab, "archive", ["worker-1", "worker-2"], attached=False)
    window = lab.window("rke2-takeover", only=-1, canary=False, timeouts={"longhorn-node": "20s"})
    stopped = lab.pitwall("run", window, "--yes")
    assert "record of disk default-disk is of an earlier machine" in stopped.stderr
    assert replicas(lab, "archive") == ["worker-1", "worker-2"]
    other = lab.window("drain", name="other")
    assert "last healthy replica of shop/archive" in gate(lab, "storage-redundancy", other, node="worker-1")


@pytest.mark.soak
def test_a_plain_drain_leaves_replicas_and_waits_for_their_twins(longhorn):
    lab = longhorn
    add_volume(lab, "photos", ["worker-1", "worker-2"], attached=True)
    both = [{"runbook": "drain", "old": {"name": name}} for name in ("worker-1", "worker-2")]
    status, item = plan(lab, lab.window("drain", replacements=both, drain={"others": "cordon"}))
    (manager,) = [each for each in item["forecast"] if "instance-manager" in each["pod"]]
    assert (status, manager["outcome"], manager["fix"]) == (1, "blocked", "set drain.others to avoid")

    stall(lab, "photos")
    (twin,) = [
        each for each in lab.get("replicas.longhorn.io", SPACE) if each["spec"]["nodeID"] == "worker-2"
    ]
    lab.kubectl("delete", "replicas.longhorn.io", twin["metadata"]["name"], SPACE)
    window = lab.window("drain")
    wait_until(lambda: "rebuilding, at 50%" in gate(lab, "storage-redundancy", window, node="worker-1"))
    assert lab.pitwall("run", window, "--yes").returncode == 1
    assert not changes(lab)

    stall(lab, "photos", "-")
    wait_until(lambda: replicas(lab, "photos") == ["worker-1", "worker-2"])
    assert lab.pitwall("run", window, "--yes").returncode == 0
    assert not shop_pods(lab, "worker-1")
    assert not records(lab, "start", action="evacuate")


@pytest.mark.soak
def test_a_dead_nodes_last_replica_needs_consent(longhorn):
    lab = longhorn
    add_volume(lab, "archive", ["worker-1"], attached=False)
    lab.fault("power-cut", "worker-1")
    wait_until(lambda: not lab.ready("worker-1"))
    window = lab.window("rke2-worker", only=0, canary=False, old={"dead": True})
    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1 and not changes(lab)
    assert "shop/archive" in refused.stderr and "--delete-local-data" in refused.stderr
    done = lab.pitwall("run", window, "--yes", "--delete-local-data")
    assert done.returncode == 0 and lab.get("node", "worker-1") is None
    report = lab.pitwall("report", window).stdout
    assert "keep the disks of worker-1, which holds the last replica of shop/archive" in report
