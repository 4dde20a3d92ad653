"""Replacing RKE2 servers. A three-server lab is dear, so a test takes one through several scenes."""

import json
import stat
from pathlib import Path

import pytest
import yaml
from harness import wait_until
from harness.process import CHECKOUT
from harness.servers import GO, Writer, expect, gate, member_ids, sent, servers, voters

FIRST = ["server-1", "server-2", "server-3"]
SITE = "/etc/rancher/rke2/config.yaml.d/10-site.yaml"
AWAITS_A_SNAPSHOT = """
summary: Cordon a server once etcd is saved.
platform: rke2
stop-on: [api-ready]
steps: [{await: [etcd-snapshot]}, {do: cordon, node: old}]
"""


def a_stuck_learner_is_rolled_back(lab):
    window = lab.window("rke2-server", timeouts={"etcd-health": "12s"})
    before = member_ids(lab)
    lab.fault("stuck-learner", "server-4")
    expect(lab.pitwall("run", window, *GO), 1, "stopped: etcd-health: server-4")
    wait_until(lambda: any(member.get("isLearner") for member in lab.members()))
    assert "server-4 is still a learner" in gate(lab, window, "etcd-health")

    expect(lab.pitwall("rollback", window, "--yes"), 0, "rolled back")
    assert voters(lab) == FIRST and member_ids(lab) == before
    assert lab.power("status", "server-4") == "off"
    # A learner that still ran would only add itself again.
    assert sent(lab)[-3:] == ["disable server-4", "power-off server-4", "remove-member server-4"]
    lab.clear("stuck-learner", "server-4")


@pytest.mark.soak
def test_all_three_are_replaced_and_no_write_is_lost(ha_lab, started):
    lab, window = ha_lab, ha_lab.window("rke2-server")
    started.append(writer := Writer(lab))
    expect(lab.pitwall("run", window, "--yes"), 1, "--irreversible")
    assert sent(lab) == [] and lab.power("status", "server-4") == "off"
    a_stuck_learner_is_rolled_back(lab)

    output = expect(lab.pitwall("run", window, "--all", *GO, timeout=900), 0)
    writer.await_more()
    assert writer.lost() == set()
    assert voters(lab) == servers(lab) == ["server-4", "server-5", "server-6"]
    assert all(lab.ready(node["metadata"]["name"]) for node in lab.get("nodes"))
    assert [lab.power("status", name) for name in FIRST] == ["off"] * 3
    assert "API server https://192.0.2.11:6443 is lost: now using" in output
    for name in FIRST:
        own = [each.split()[0] for each in sent(lab) if each.endswith(name) and "move-leader" not in each]
        assert own == ["cordon", "remove-member", "disable", "shutdown", "delete-node"]

    # The kubeconfig's server is gone for good, and a removed member is never started again.
    assert "moved to" in gate(lab, window, "api-ready")
    expect(lab.pitwall("do", window, "power-on", "server-1", "--yes"), 1, "must never start again")
    expect(lab.pitwall("rollback", window, "--yes"), 1, "past the point of no return")


def test_join_config_refuses_each_way_to_a_bad_join(lab):
    def verdict(**changes):
        return gate(lab, lab.window("rke2-server", **changes), "join-config")

    window, retiring = lab.window("rke2-server"), {"server": "https://192.0.2.11:9345"}
    expect(lab.pitwall("run", lab.window("rke2-server", rke2=retiring), *GO), 1, "the node being retired")
    assert sent(lab) == []

    expect(lab.pitwall("do", window, "snapshot", "--yes"), 0)
    [snapshot] = Path(lab.scratch).glob("state/pitwall/*/snapshots/*")
    assert stat.S_IMODE(snapshot.stat().st_mode) == 0o600
    assert json.loads(lab.etcdctl("snapshot", "status", snapshot, "--write-out=json"))["totalKey"] > 100
    lab.etcdctl("snapshot", "restore", snapshot, f"--data-dir={lab.scratch}/restored")

    expect(lab.pitwall("do", window, "power-on", "server-4", "--yes"), 0)
    assert gate(lab, window, "join-config", "--wait", "60s") == "pass: ready to join"
    assert (
        verdict(rke2=retiring)
        == "fail: server 192.0.2.11 is the node being retired; set rke2.server to a server that stays"
    )
    assert "warn: its server does not answer it" in verdict(rke2={"server": "https://192.0.2.10:9346"})
    (token := lab.scratch / "token").write_text(f"K10{'0' * 64}::server:hunter2\n")
    assert "fail: token is for another cluster" in verdict(rke2={"token": f"file:{token}"})
    token.write_text("a-bare-password\n")
    assert "fail: token's password is not this cluster's" in verdict(rke2={"token": f"file:{token}"})
    for fault, reason in [
        ("old-etcd-data", "fail: old etcd data"),
        ("config-mismatch", "fail: cluster-cidr is 10.52.0.0/16; server-1 has 10.42.0.0/16"),
    ]:
        lab.fault(fault, "server-4")
        assert reason in verdict()
        lab.clear(fault, "server-4")

    founding = lab.window("rke2-server", rke2={"server": None})
    expect(lab.pitwall("do", founding, "join", "server-4", "--yes"), 1, "it would found a new cluster")
    assert lab.on("server-4", "systemctl is-active rke2-server", check=False) == "inactive\n"
    assert voters(lab) == ["server-1"]


def test_a_member_without_a_node_is_ambiguous(lab):
    window = lab.window("rke2-server")
    added = lab.etcdctl("member", "add", "stray", "--learner", "--peer-urls=https://192.0.2.15:2380")
    assert "at 192.0.2.15 has no Node" in gate(lab, window, "etcd-health")
    expect(lab.pitwall("run", window, *GO), 1, "ambiguous")
    assert sent(lab) == []
    lab.etcdctl("member", "remove", added.split()[1])


@pytest.mark.soak
def test_a_member_that_appears_in_mid_window_stops_the_run(lab):
    window = lab.window("rke2-server")
    expect(lab.pitwall("do", window, "snapshot", "--yes"), 0)
    lab.fault("stray-member", "server-1")
    # Long before the ten minutes of etcd-health are over.
    expect(lab.pitwall("run", window, *GO), 1, "stopped: etcd-health: ambiguous: member")
    lab.clear("stray-member", "server-1")
    expect(lab.pitwall("run", window, *GO), 1, "--resume")
    assert [each.split()[0] for each in sent(lab)] == ["snapshot"]


def test_only_a_fresh_snapshot_off_the_node_counts(lab):
    (runbook := lab.scratch / "saved.yml").write_text(AWAITS_A_SNAPSHOT)
    replacement = {"runbook": str(runbook), "old": {"name": "server-1"}}

    def verdict(**changes):
        return gate(lab, lab.window("rke2-server", replacements=[replacement], **changes), "etcd-snapshot")

    lab.on("server-1", "rke2 etcd-snapshot save")
    assert "none off the node" in verdict()
    lab.on(
        "server-1", f"printf 'etcd-s3: true\\netcd-s3-bucket: backups\\n' >>{SITE}; rke2 etcd-snapshot save"
    )
    assert "needs the server token; s3://backups/on-demand-server-1-" in verdict()
    wait_until(lambda: "the last off the node is" in verdict(snapshot={"max-age": "1s"}))


def test_what_names_a_retiring_server_is_listed(lab):
    lab.on("worker-2", "sed -i s/192.0.2.10/192.0.2.11/ /etc/rancher/rke2/config.yaml")
    window = lab.window("rke2-server", cluster={"servers": ["https://server-1.lab.test:6443"]})
    assert gate(lab, window, "server-address") == (
        "warn: repoint what uses its address: "
        "the kubeconfig, the window's cluster.servers, server: on worker-2"
    )


@pytest.mark.ci
@pytest.mark.finishes("rke2-server")
def test_a_single_server_is_rolled_back_and_then_replaced(lab):
    window = lab.window("rke2-server")
    for step in (["snapshot"], ["power-on", "server-4"], ["join", "server-4"]):
        expect(lab.pitwall("do", window, *step, "--yes"), 0)
    expect(lab.pitwall("check", window, "--wait", "3m", timeout=240), 0)
    assert voters(lab) == ["server-1", "server-4"]
    expect(
        lab.pitwall("do", window, "power-off", "server-4", "--yes"), 1, "unless its member is removed first"
    )
    expect(lab.pitwall("rollback", window, "--yes"), 0)
    assert voters(lab) == servers(lab) == ["server-1"]

    # Its disk now holds a removed member, so another machine takes its place.
    other = {"name": "server-5", "vm": "/dc1/vm/server-5", "ip": "192.0.2.15"}
    a_node_that_is_cut_off_stops_the_run(
        lab, lab.window("rke2-server", new=other, timeouts={"all-nodes": "30s"})
    )
    assert voters(lab) == servers(lab) == ["server-5"]
    the_manuals_restore_names_each_file_that_sets_server(lab, "server-5")


def the_manuals_restore_names_each_file_that_sets_server(lab, vm):
    """RKE2 refuses a reset while `server` is set, and with `etcd-s3` it looks for the file in the bucket."""
    manual = (CHECKOUT / "doc/servers.md").read_text()
    for path in lab.on(vm, "cd /etc/rancher/rke2 && grep -rlE '^\"?server\"?:' config.yaml*").split():
        assert f"`{path}`" in manual
    assert "--cluster-reset-restore-path=FILE --etcd-s3=false`" in manual


def a_node_that_is_cut_off_stops_the_run(lab, window):
    detour = "OUTPUT -t nat -d 192.0.2.10 -j DNAT --to-destination 192.0.2.11"
    lab.on("worker-1", f"iptables -I {detour} && systemctl restart rke2-agent")
    expect(lab.pitwall("run", window, *GO, timeout=400), 1, "stopped: all-nodes: worker-1")

    lab.on("worker-1", f"iptables -D {detour} && systemctl restart rke2-agent")
    wait_until(lambda: gate(lab, window, "all-nodes").startswith("pass"))
    expect(lab.pitwall("run", window, "--resume", *GO), 0, "finished")


@pytest.mark.soak
def test_etcd_only_and_control_plane_only_servers(ha_lab):
    lab = ha_lab

    def replace(old, new, number, *flags, **more):
        """Returns the new node's roles."""
        machines = {
            "old": {"name": old, "vm": f"/dc1/vm/{old}"},
            "new": {"name": new, "vm": f"/dc1/vm/{new}", "ip": f"192.0.2.{number}"} | more,
        }
        window = lab.window("rke2-server", name=new, replacements=[{"runbook": "rke2-server"} | machines])
        expect(lab.pitwall("run", window, "--yes", *flags, timeout=400), 0, "finished")
        assert lab.get("node", old) is None and lab.ready(new)
        labels = lab.get("node", new)["metadata"]["labels"]
        return [key.split("/")[1] for key in labels if key.startswith("node-role.")]

    assert replace("server-1", "server-4", 14, "--irreversible", roles=["etcd"]) == ["etcd"]
    assert voters(lab) == ["server-2", "server-3", "server-4"]
    # The lab is short of servers, and a worker's machine has the same programs.
    site = yaml.safe_load(lab.on("server-2", "cat", SITE))
    assert replace("server-4", "worker-5", 25, "--irreversible", config=site) == ["etcd"]
    assert voters(lab) == ["server-2", "server-3", "worker-5"]

    assert replace("server-2", "server-5", 15, "--irreversible", roles=["control-plane"]) == ["control-plane"]
    # It has no member to remove, and so no point of no return.
    assert replace("server-5", "server-6", 16) == ["control-plane"]
    assert voters(lab) == ["server-3", "worker-5"]
