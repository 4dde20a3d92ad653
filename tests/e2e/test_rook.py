"""A worker is replaced under Deployments like Rook's. No operator runs, so none of them is ever removed."""

import json

import pytest
from harness import wait_until
from harness.manifests import HOSTNAME, budget, manifest, pod_spec, workload
from harness.witness import changes

NODES = {"worker-1": "0", "worker-2": "1", "server-1": "2"}
PARTS = {"osd": "activate-osd", "mon": "ceph-daemon-data", "crashcollector": None, "exporter": None}


def deployment(part, node):
    names = ["ceph-daemons-sock-dir", "rook-ceph-log", "rook-ceph-crash", PARTS[part]]
    volumes = [{"name": name, "hostPath": {"path": f"/var/lib/rook/{name}"}} for name in names if name]
    tolerations = [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]
    spec = pod_spec(nodeSelector={HOSTNAME: node}, volumes=volumes, tolerations=tolerations)
    if PARTS[part]:
        spec["priorityClassName"] = "system-node-critical"
    made = workload("Deployment", f"rook-ceph/rook-ceph-{part}-{NODES[node]}", spec)
    labels = {"app": f"rook-ceph-{part}", "ceph_daemon_id": NODES[node]}
    made["spec"]["selector"]["matchLabels"] = made["spec"]["template"]["metadata"]["labels"] = labels
    return made


def add_ceph(lab):
    budgets = [budget(f"rook-ceph/{part}", f"rook-ceph-{part}", maxUnavailable=1) for part in ("osd", "mon")]
    deployments = [deployment(part, node) for part in PARTS for node in NODES]
    lab.apply(manifest("Namespace", "rook-ceph"), *deployments, *budgets)
    lab.kubectl(
        "wait", "--namespace=rook-ceph", "--for=condition=Available", "--timeout=2m", "deploy", "--all"
    )
    wait_until(
        lambda: all(each["status"]["disruptionsAllowed"] for each in lab.get("pdb", "-n", "rook-ceph"))
    )


@pytest.mark.soak
def test_one_consent_and_no_waiver_replace_a_node_with_an_osd_and_a_monitor(lab):
    add_ceph(lab)
    window = lab.window("rke2-worker", only=0)
    plan = lab.pitwall("plan", window, "--json")
    rows = json.loads(plan.stdout)["replacements"][0]["forecast"]
    assert [row["outcome"] for row in rows if row["pod"].startswith("rook-ceph/")] == ["ends"] * 4
    assert plan.returncode == 0

    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1 and not changes(lab)
    for word in ("--delete-local-data", "rook-ceph/osd.0", "rook-ceph/mon.0"):
        assert word in refused.stderr

    done = lab.pitwall("run", window, "--yes", "--delete-local-data", timeout=300)
    assert done.returncode == 0 and lab.get("node", "worker-1") is None
    assert len(lab.get("pods", "--namespace=rook-ceph", "--field-selector=status.phase=Pending")) == 4
    report = json.loads(lab.pitwall("report", window, "--json").stdout)
    assert report["stops"] == report["exceptions"] == []
    assert sorted(each["what"] for each in report["losses"]) == [
        f"the Ceph daemon rook-ceph/{name} and its data, on worker-1" for name in ("mon.0", "osd.0")
    ]
    (purge,) = [each for each in report["replacements"][0]["criteria"] if "OSD" in each["criterion"]]
    assert not purge["done"] and "purge osd.0:" in purge["detail"]
