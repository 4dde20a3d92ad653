"""Replacing a worker from the keys, and every way back. kubectl and the simulator are the witnesses."""

import json

import pytest
from harness import TOOLS, wait_until
from harness.keys import confirm, step, way_back
from harness.witness import assert_rolled_back, changes, cordoned, lease, records, shop_is_whole, shop_pods

STEPS = [
    "power-on worker-4",
    "join worker-4",
    "run-canary worker-4",
    "cordon worker-1",
    "drain worker-1",
    "power-off worker-1",
    "delete-node worker-1",
]
ROLL_BACK = "roll back the replacement of worker-1"


def advance(screen, count):
    for title in STEPS[:count]:
        step(screen, title)
    after = f"every gate allows {STEPS[count]}" if count < len(STEPS) else "worker-1 is finished"
    screen.wait_for(after, timeout=120)


def reopen(screen, console, window):
    """With timeouts that the steps so far would not have met."""
    screen.press("q")
    assert screen.wait_exit() == 0
    screen = console(window)
    screen.wait_for("every gate allows")
    return screen


def roll_back(lab, screen):
    before = len(records(lab, "close"))
    screen.press("B")
    confirm(screen, ROLL_BACK)
    wait_until(lambda: len(records(lab, "close")) > before, timeout=120)
    screen.wait_for("worker-1 is rolled back")


@pytest.mark.finishes("rke2-worker")
def test_a_worker_is_replaced_and_even_then_can_be_brought_back(lab, console):
    lab.kubectl("label", "node", "worker-1", "example.com/rack=b7")
    lab.kubectl("taint", "node", "worker-1", "example.com/slow=yes:PreferNoSchedule")
    screen = console(window := lab.window("rke2-worker"))
    screen.wait_for("1/1 voters")

    advance(screen, 4)
    assert lab.ready("worker-4")
    assert cordoned(lab, "worker-1")
    assert lease(lab)
    for title in STEPS[4:]:
        step(screen, title)
    screen.wait_for("replacement 2 of 2")

    assert lab.get("node", "worker-1") is None
    assert lab.power("status", "worker-1") == "off"
    assert shop_is_whole(lab)
    assert "worker-1" not in {each["spec"]["nodeName"] for each in lab.get("volumeattachments")}
    wait_until(lambda: not lease(lab))
    screen.wait_for("every gate allows power-on worker-5")
    assert lab.power("status", "worker-5") == "off", "the operator decides whether to go on"

    (reported,) = json.loads(lab.pitwall("report", "--json", window).stdout)["replacements"]
    assert [f"{each['step']} {each['node']}" for each in reported["steps"] if each["by"]] == STEPS
    nodes = {each["name"]: each for each in reported["differences"] if each["set"] == "nodes"}
    assert (nodes.keys(), nodes["worker-1"]["after"], nodes["worker-4"]["before"]) == (
        {"worker-1", "worker-4"},
        None,
        None,
    )
    assert lab.get("node", "worker-4")["status"]["nodeInfo"]["osImage"] in nodes["worker-4"]["after"]
    assert reported["not_compared"] == []

    roll_back(lab, screen)
    assert_rolled_back(lab)
    node = lab.get("node", "worker-1")
    assert node["metadata"]["labels"]["example.com/rack"] == "b7"
    assert {"key": "example.com/slow", "value": "yes", "effect": "PreferNoSchedule"} in node["spec"]["taints"]
    screen.press("q")
    assert screen.wait_exit() == 0


@pytest.mark.parametrize(
    "counts", [(1, 2, 4), pytest.param((5, 6), marks=pytest.mark.soak)], ids=["before the drain", "after it"]
)
def test_rollback_from_every_step(lab, console, counts):
    screen = console(lab.window("rke2-worker", only=0))
    for count in counts:
        advance(screen, count)
        roll_back(lab, screen)
        assert_rolled_back(lab)


def test_rollback_with_the_replacement_dead(lab, console):
    screen = console(lab.window("rke2-worker", only=0))
    advance(screen, 5)
    screen = reopen(screen, console, lab.window("rke2-worker", only=0, timeouts={"node-ready": "2s"}))
    assert "worker-4" in {each["spec"]["nodeName"] for each in lab.get("volumeattachments")}
    lab.fault("power-cut", "worker-4")

    screen.wait_for(r"STOP .* on worker-4")
    assert way_back(screen) == (
        "uncordon worker-1, then disable, power-off, out-of-service and delete-node worker-4"
    )
    screen.press("B")
    confirm(screen, "out-of-service worker-4")
    screen.wait_for("worker-1 is rolled back", timeout=120)
    assert_rolled_back(lab)


def test_rollback_with_unready_pods_that_a_budget_holds(lab, console):
    lab.kubectl("cordon", "worker-2")
    screen = console(lab.window("rke2-worker", only=0))
    advance(screen, 5)
    window = lab.window("rke2-worker", only=0, critical=["shop/web"], timeouts={"pods-healthy": "1s"})
    screen = reopen(screen, console, window)
    lab.fault("unready-pods", "worker-4")
    budget = "get", "pdb", "web", "--namespace=shop", "--output=jsonpath={.status.currentHealthy}"
    wait_until(lambda: lab.kubectl(*budget) == "2")

    screen.wait_for(r"STOP +pods-healthy(.*\n)+.*cordon, delete-pod, drain")
    screen.press("B")
    confirm(screen, "delete-pod worker-4")
    screen.wait_for("worker-1 is rolled back", timeout=120)
    assert_rolled_back(lab)
    assert sum(each.startswith("delete-pod shop/web") for each in changes(lab)) == 2
    assert cordoned(lab, "worker-2"), "someone else's cordon stays"


@pytest.mark.soak
def test_rollback_lifts_only_this_windows_cordons(lab):
    lab.kubectl("cordon", "worker-1")
    window = lab.window("rke2-worker", drain={"others": "cordon"})
    before = shop_pods(lab, "worker-1")
    for action in (*STEPS[:4], "cordon-others"):
        assert lab.pitwall("check", window, "--wait", "90s").returncode == 0
        assert lab.pitwall("do", window, *action.split(), "--yes").returncode == 0
    assert cordoned(lab, "worker-2")
    assert not cordoned(lab, "worker-4")

    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert cordoned(lab, "worker-1")
    assert not cordoned(lab, "worker-2")
    assert shop_pods(lab, "worker-1") == before


@pytest.mark.finishes("rke2-capacity-proof")
def test_a_capacity_proof_with_a_sites_own_power_and_hooks(lab, tmp_path):
    power = {verb: f"{TOOLS}/power {verb} worker-4" for verb in ("on", "off", "status")}
    hook = {"name": "announce", "run": 'echo "$PITWALL_NEW $PITWALL_NEW_IP" >joined', "undo": "rm joined"}
    window = lab.window(
        "rke2-capacity-proof",
        new={"vm": None, "power": power, "labels": {"example.com/pool": "blue"}},
        hooks={"after-join": [hook | {"check": "test -e joined"}]},
    )

    done = lab.pitwall("run", window, "--yes", "--json")
    assert done.returncode == 0
    assert "proves no upgrade" in json.loads(done.stdout)["reason"]
    assert lab.ready("worker-4")
    assert lab.get("node", "worker-4")["metadata"]["labels"]["example.com/pool"] == "blue"
    assert (tmp_path / "joined").read_text() == "worker-4 192.0.2.24\n"
    token = (lab.directory / "token").read_text().strip().split(":")[-1]
    assert token not in done.stdout + done.stderr + json.dumps(lab.journal())

    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert not (tmp_path / "joined").exists()
    assert_rolled_back(lab)


def test_a_person_switches_the_power_and_says_so(lab, console):
    window = lab.window("rke2-capacity-proof", new={"vm": None, "power": "manual"})
    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1
    assert "--attest" in refused.stderr
    assert lab.power("status", "worker-4") == "off"

    screen = console(window)
    screen.wait_for("s next: resume")
    screen.press("s")
    confirm(screen, "resume the replacement of worker-4")
    screen.wait_for("every gate allows power-on")
    screen.press("s")
    screen.wait_for("y Confirm")
    screen.press("y")
    screen.wait_for(r"\[ \] worker-4 is powered on")
    lab.power("on", "worker-4")
    screen.wait_for("every gate allows join worker-4")

    screen.press("B")
    confirm(screen, "roll back the replacement of worker-4")
    screen.wait_for(r"\[ \] worker-4 is powered off")
    lab.power("off", "worker-4")
    screen.press("Space")
    screen.wait_for(r"\[x\]")
    confirm(screen, "power-off worker-4")
    screen.wait_for("worker-4 is rolled back")
    assert records(lab, "consent")[-1]["consents"] == {"attested": "yes"}


@pytest.mark.soak
def test_a_label_that_something_selects_on_is_not_lost_and_a_retired_name_is_watched(lab):
    lab.kubectl("label", "node", "worker-1", "example.com/role=database")
    patch = {"spec": {"template": {"spec": {"nodeSelector": {"example.com/role": "database"}}}}}
    lab.kubectl("patch", "statefulset", "db", "--namespace=shop", "--patch", json.dumps(patch))
    lab.kubectl("rollout", "status", "statefulset/db", "--namespace=shop")
    window = lab.window("rke2-worker", timeouts={"node-parity": "1s"})

    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1
    assert "example.com/role" in refused.stderr
    assert "copy-labels" in refused.stderr
    assert not [each for each in changes(lab) if each.startswith("evict")]

    assert lab.pitwall("do", window, "copy-labels", "worker-4", "--yes").returncode == 0
    assert lab.pitwall("run", window, "--yes").returncode == 0
    assert lab.get("pod", "db-0", "--namespace=shop")["spec"]["nodeName"] == "worker-4"

    lab.power("on", "worker-1")
    wait_until(lambda: lab.get("node", "worker-1"))
    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1
    assert "worker-1 has registered again" in refused.stderr
    assert lab.power("status", "worker-5") == "off"


@pytest.mark.soak
def test_a_dead_worker_is_replaced(lab):
    lab.fault("power-cut", "worker-1")
    wait_until(lambda: not lab.ready("worker-1"))
    assert lab.pitwall("run", lab.window("rke2-worker", only=0, old={"dead": True}), "--yes").returncode == 0
    assert lab.get("node", "worker-1") is None
    wait_until(lambda: shop_is_whole(lab))
