"""A new machine takes over an old one's name and address."""

import pytest
from harness import wait_until
from harness.servers import GO, a_kubelet_outlives_its_node, expect, gate, member_ids, sent, servers, voters
from harness.witness import cordoned, shop_is_whole

SERVERS = ["server-1", "server-2", "server-3"]


def identity(lab, name):
    node = lab.get("node", name)
    return node["metadata"]["uid"], node["status"]["nodeInfo"]["machineID"]


def powers(lab, name):
    return lab.power("status", name), lab.power("status", f"{name}-new")


def a_bad_machine_is_swapped_back(lab, window, name, fault, reason, meanwhile=lambda: None):
    before = identity(lab, name)
    lab.fault(fault, f"{name}-new")
    expect(lab.pitwall("run", window, *GO, timeout=300), 1, reason)
    assert powers(lab, name) == ("off", "on")
    expect(lab.pitwall("do", window, "power-on", f"old/{name}", "--yes"), 1, "not confirmed off")
    meanwhile()

    expect(lab.pitwall("rollback", window, "--yes", timeout=300), 0, "rolled back")
    assert powers(lab, name) == ("on", "off")
    assert identity(lab, name) == before and lab.ready(name) and not cordoned(lab, name)
    assert not [each for each in sent(lab) if each.startswith(("remove-member", "delete-node", "join"))]
    lab.clear(fault, f"{name}-new")


def it_is_taken_over(lab, window, name):
    before, already = identity(lab, name), len(sent(lab))
    expect(lab.pitwall("run", window, *GO, timeout=400), 0, "finished")
    uid, machine_id = identity(lab, name)
    assert (
        uid != before[0] and machine_id == lab.on(f"{name}-new", "cat /etc/machine-id").strip() != before[1]
    )
    assert powers(lab, name) == ("off", "on") and lab.ready(name) and not cordoned(lab, name)
    assert not lab.get("events", "--field-selector=reason=NodePasswordValidationFailed")
    # Each machine answered with its own key, and is pinned to it.
    keys = {each["machine"]: each["host-key"] for each in lab.journal() if "host-key" in each}
    assert keys[f"old/{name}"] != keys[f"new/{name}"]
    return [each.split()[0] for each in sent(lab)[already:] if each.endswith(f" {name}")]


@pytest.mark.finishes("rke2-takeover")
def test_a_worker_is_taken_over(lab):
    steps = it_is_taken_over(lab, lab.window("rke2-takeover"), "worker-2")
    assert steps == ["cordon", "shutdown", "power-on", "delete-node", "join"]
    assert shop_is_whole(lab)


@pytest.mark.soak
def test_a_worker_takeover_is_rolled_back_before_and_after_the_join(lab):
    window = lab.window("rke2-takeover", timeouts={"csi": "15s"})
    a_bad_machine_is_swapped_back(lab, window, "worker-2", "wrong-hostname", "stopped: host-identity")

    lab.kubectl("label", "node", "worker-2", "example.com/rack=r7")
    machine_id = identity(lab, "worker-2")[1]
    lab.fault("broken-csi", "worker-2-new")
    expect(lab.pitwall("run", window, *GO, timeout=400), 1, "stopped: csi")
    assert identity(lab, "worker-2")[1] != machine_id
    expect(lab.pitwall("rollback", window, "--yes", timeout=400), 0, "rolled back")
    assert identity(lab, "worker-2")[1] == machine_id and powers(lab, "worker-2") == ("on", "off")
    assert lab.ready("worker-2") and not cordoned(lab, "worker-2")
    assert lab.get("node", "worker-2")["metadata"]["labels"]["example.com/rack"] == "r7"
    wait_until(lambda: shop_is_whole(lab), 120)


@pytest.mark.soak
def test_a_rollback_restarts_a_kubelet_that_outlived_its_node(lab):
    a_kubelet_outlives_its_node(lab, "rke2-worker", "worker-2")


@pytest.mark.soak
def test_a_server_takeover_is_rolled_back_and_then_completes(ha_lab):
    lab, window = ha_lab, ha_lab.window("rke2-takeover", only=0)
    before = member_ids(lab)

    def a_second_server_fails():
        lab.fault("power-cut", "server-2")
        wait_until(lambda: "quorum is lost" in gate(lab, window, "etcd-health"))
        expect(lab.pitwall("rollback", window, "--yes"), 1, "only etcd's members were powered on")
        assert powers(lab, "server-3") == ("on", "off")
        wait_until(lambda: lab.etcdctl("put", "proof", "of quorum"))
        lab.clear("power-cut", "server-2")
        # With the bad machine off again, its fault no longer shows.
        expect(lab.pitwall("check", window, "--wait", "3m", timeout=240), 0)
        expect(lab.pitwall("run", window, "--resume", *GO), 1, "the new machine must be on")

    a_bad_machine_is_swapped_back(
        lab, window, "server-3", "old-etcd-data", "old etcd data", a_second_server_fails
    )
    assert voters(lab) == SERVERS and member_ids(lab) == before

    steps = it_is_taken_over(lab, window, "server-3")
    assert [each for each in steps if each != "move-leader"] == [
        "cordon",
        "shutdown",
        "power-on",
        "remove-member",
        "delete-node",
        "join",
    ]
    assert voters(lab) == servers(lab) == SERVERS and len(member_ids(lab) - before) == 1
    expect(lab.pitwall("rollback", window, "--yes"), 1, "past the point of no return")
