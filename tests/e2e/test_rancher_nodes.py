"""Clusters whose nodes Rancher owns, against the lab's stand-in for Rancher."""

import json

import pytest
from harness.servers import GO, expect, gate, sent, servers, voters
from harness.site import define, resource
from harness.witness import shop_is_whole


def rancher_window(lab, runbook, **changes):
    rancher = lab.rancher() | {"registration": f"file:{lab.directory}/rancher/registration"}
    return lab.window(runbook, only=0, rke2=None, rancher=rancher, **changes)


def deleted_machines(lab):
    lines = (lab.directory / "logs/rancher.log").read_text().splitlines()
    return [line.split()[-1] for line in lines if line.startswith("deleting Machine")]


def test_a_cluster_that_rancher_owns_is_not_changed_behind_its_back(lab):
    lab.fault("rancher-node-driver")
    window = rancher_window(lab, "rke2-worker")
    expect(lab.pitwall("run", window, *GO), 1, "Rancher makes and destroys its VMs itself")
    lab.clear("rancher-node-driver")

    lab.fault("rancher-custom")
    expect(
        lab.pitwall("run", lab.window("rke2-worker"), *GO), 1, "needs rancher.url and rancher.registration"
    )
    expect(lab.pitwall("run", window, "--yes"), 1, "--irreversible")
    assert sent(lab) == [] and lab.power("status", "worker-4") == "off"


def test_machines_are_read_in_the_version_that_rancher_serves(lab):
    lab.fault("rancher-node-driver")
    lab.fault("rancher-v1beta1")
    window = rancher_window(lab, "rke2-worker")
    assert "node-driver cluster" in gate(lab, window, "join-config")
    lab.fault("rancher-down")
    assert gate(lab, window, "join-config").startswith("unknown: cannot read")


def test_plans_and_kured_are_read_as_their_controllers_read_them(lab):
    define(lab, "upgrade.cattle.io", "v1", "Plan")
    window, hashed = lab.window("rke2-worker"), {"latestHash": "f00d"}
    pod = {
        "nodeSelector": {"no": "node"},
        "containers": [{"name": "kured", "image": "kured", "args": ["--concurrency=2"]}],
    }
    template = {"metadata": {"labels": {"app": "kured"}}, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": "kured"}}, "template": template}
    lab.apply(
        resource("apps/v1", "DaemonSet", "kured", spec=spec),
        resource("upgrade.cattle.io/v1", "Plan", "none", spec={"version": "v1"}, status=hashed),
    )

    def locked(lock):
        note = f"weave.works/kured-node-lock={json.dumps(lock)}"
        lab.kubectl("annotate", "--overwrite", "--namespace=default", "daemonset", "kured", note)
        return gate(lab, window, "controllers")

    assert locked({"nodeID": "manual"}) == "warn: kured is not paused: that needs 2 entries under locks"
    assert locked({"maxOwners": 2, "locks": [{"nodeID": "manual"}] * 2}).endswith("kured is paused")
    lab.apply(resource("upgrade.cattle.io/v1", "Plan", "all", spec={"nodeSelector": {}}, status=hashed))
    assert gate(lab, window, "controllers").startswith("warn: Plan all would take worker-4")


@pytest.mark.soak
def test_an_imported_cluster_with_rancher_s_agent_is_replaced_as_any_other(lab):
    lab.fault("rancher-agent")
    window = lab.window("rke2-worker", only=0, rancher=lab.rancher())
    expect(lab.pitwall("run", window, "--yes", timeout=400), 0, "finished")
    assert "join worker-4" in sent(lab) and "delete-node worker-1" in sent(lab)


def test_a_connection_through_rancher_is_warned_of(lab):
    rancher, config = lab.rancher(), lab.scratch / "proxied"
    cluster = {
        "server": f"{rancher['url']}/k8s/clusters/c-m-lab4x7qz",
        "certificate-authority": rancher["ca-file"],
    }
    entries = {
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab", "user": {"tokenFile": rancher["token"].removeprefix("file:")}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    }
    config.write_text(json.dumps(entries | {"current-context": "lab"}))
    verdict = gate(lab, lab.window("drain"), "api-ready", "--kubeconfig", config)
    assert verdict.startswith("warn: reached through Rancher's proxy, which a drain can cut")


@pytest.mark.soak
def test_a_failed_registration_is_rolled_back_through_rancher(lab):
    lab.fault("rancher-custom")
    lab.fault("broken-csi", "worker-4")
    window, before = rancher_window(lab, "rke2-worker", timeouts={"csi": "15s"}), deleted_machines(lab)
    expect(lab.pitwall("run", window, *GO, timeout=300), 1, "stopped: csi")
    expect(lab.pitwall("rollback", window, "--yes", timeout=300), 0, "rolled back")
    assert lab.get("node", "worker-4") is None and lab.power("status", "worker-4") == "off"
    assert deleted_machines(lab) == [*before, "lab"] and lab.ready("worker-1")


@pytest.mark.soak
def test_a_custom_cluster_s_worker_and_server_are_replaced(lab):
    lab.fault("rancher-custom")
    before = deleted_machines(lab)
    output = expect(lab.pitwall("run", rancher_window(lab, "rke2-worker"), *GO, timeout=400), 0, "finished")
    assert lab.get("node", "worker-1") is None and lab.ready("worker-4") and shop_is_whole(lab)
    assert lab.on("worker-4", "ls /etc/rancher/rke2/config.yaml.d") == "50-rancher.yaml\n"

    window = rancher_window(lab, "rke2-server")
    assert "restart RKE2 on each node that joined through server-1" in gate(lab, window, "rancher")
    output += expect(lab.pitwall("run", window, *GO, timeout=400), 0, "finished")
    assert voters(lab) == servers(lab) == ["server-4"]
    node = lab.get("node", "server-4")
    assert "node-role.kubernetes.io/worker" in node["metadata"]["labels"] and not node["spec"].get("taints")
    settings = lab.on("worker-4", "cat /etc/rancher/rke2/config.yaml.d/50-rancher.yaml")
    assert json.loads(settings)["server"] == f"https://{node['status']['addresses'][0]['address']}:9345"
    # Another cluster in the same Rancher has a worker-1 too.
    assert deleted_machines(lab) == [*before, "lab", "lab"]
    assert not [each for each in sent(lab) if each.startswith(("join", "delete-node"))]
    for secret in ("token", "node-token"):
        assert (lab.directory / "rancher" / secret).read_text().strip() not in output + json.dumps(
            lab.journal()
        )


@pytest.mark.soak
def test_a_host_registers_with_both_addresses_in_a_dual_stack_cluster(dual_stack_lab):
    lab = dual_stack_lab
    lab.fault("rancher-custom")
    expect(lab.pitwall("run", rancher_window(lab, "rke2-worker"), *GO, timeout=400), 0, "finished")
    addresses = lab.get("node", "worker-4")["status"]["addresses"]
    assert [":" in each["address"] for each in addresses if each["type"] == "InternalIP"] == [False, True]
