"""Each fault stops the run, nothing changes after it, and the way back is the one that was shown."""

import re

import pytest
from harness import TOOLS, run, wait_until
from harness.keys import confirm, explains, step, verb, way_back
from harness.witness import assert_rolled_back, changes, cordoned, records, seconds_between, shop_pods

TAKE_OUT = "cordon, drain, disable, power-off and delete-node worker-4"


def assert_nothing_follows_the_stop(lab):
    journal = lab.journal()
    stop = max(at for at, each in enumerate(journal) if each["type"] == "stop")
    assert not [each for each in journal[stop:] if each["type"] in ("start", "intent")]


def test_a_wrong_hostname_stops_before_the_cluster_is_touched(lab, console):
    lab.fault("wrong-hostname", "worker-4")
    screen = console(lab.window("rke2-worker", only=0))
    step(screen, "power-on worker-4")
    screen.wait_for(r"STOP +host-identity on worker-4: .*ubuntu-template")
    assert screen.ask("window_bell_flag") == "1"

    screen.press("I")
    screen.wait_for("REFUSED .*stopped")
    verb(screen, "waive host-identity worker-4")
    screen.wait_for("cannot be waived")
    screen.press("Escape")
    screen.wait_for_no("Esc Cancel")
    assert way_back(screen) == "power-off worker-4"
    assert changes(lab) == ["power-on worker-4"]

    screen.press("B")
    screen.wait_for("worker-1 is rolled back")
    assert_rolled_back(lab)


@pytest.mark.soak
def test_every_other_wrong_identity_stops_there_too(lab):
    causes = {
        "cloned-machine-id": "host-identity on worker-4: machine-id",
        "cloud-init-fresh": "host-identity on worker-4: cloud-init",
        "newer-rke2": "version-skew on worker-4: v1.35",
        "wrong-ip": "power-on on worker-4: .* reports 192.0.2.124",
    }
    for fault, cause in causes.items():
        window = lab.window(
            "rke2-worker", only=0, timeouts={"power-on": "8s" if fault == "wrong-ip" else "2m"}
        )
        lab.fault(fault, "worker-4")
        stopped = lab.pitwall("run", window, "--yes")
        assert stopped.returncode == 1
        assert run("grep", "-E", f"stopped: {cause}", stdin=stopped.stderr)
        assert lab.pitwall("rollback", window, "--yes").returncode == 0
        assert lab.power("status", "worker-4") == "off"
        lab.clear(fault, "worker-4")
    assert {each.split()[0] for each in changes(lab)} == {"power-on", "shutdown"}

    lab.fault("no-disk-uuid", "worker-4")
    assert lab.pitwall("check", window).returncode == 0, "the lab's driver is not vSphere's"


@pytest.mark.parametrize(
    ("fault", "gate", "advice", "details"),
    [
        ("never-ready", "node-ready", "Look at the node's CNI pod", ["cni"]),
        ("broken-csi", "csi", "Read the log of the driver", ["Pod kube-system/csi-node", "Log of"]),
    ],
    ids=["never-ready", "broken-csi"],
)
def test_a_replacement_that_does_not_work_stops_and_one_key_takes_it_out(
    lab, console, fault, gate, advice, details
):
    lab.fault(fault, "worker-4")
    before = shop_pods(lab, "worker-1")
    screen = console(window := lab.window("rke2-worker", only=0, timeouts={gate: "8s"}))
    step(screen, "power-on worker-4")
    step(screen, "join worker-4")
    wait_until(lambda: lab.get("node", "worker-4"))
    screen.wait_for(rf"STOP +{gate} on worker-4")
    explains(screen, advice, *details)

    assert_nothing_follows_the_stop(lab)
    ready = next(it for it in lab.get("node", "worker-4")["status"]["conditions"] if it["type"] == "Ready")
    starts = records(lab, "end", action="join")[0], {"at": ready["lastTransitionTime"]}
    assert 8 <= min(seconds_between(start, records(lab, "stop")[0]) for start in starts) < 10
    screen.wait_for("B rolls back: cordon")
    assert way_back(screen) == TAKE_OUT
    screen.press("B")
    screen.wait_for("worker-1 is rolled back", timeout=120)
    assert records(lab, "rollback")[0]["text"] == TAKE_OUT
    assert re.search(r"\| prove \|.*\| stopped \|", lab.pitwall("report", window).stdout)
    assert_rolled_back(lab)
    assert shop_pods(lab, "worker-1") == before


def test_a_stuck_critical_pod_stops_and_the_stop_outlives_the_process(lab, console):
    window = lab.window("drain", timeouts={"pods-healthy": "2s"})
    screen = console(window)
    step(screen, "cordon worker-1")
    screen.wait_for("every gate allows drain")
    before = shop_pods(lab, "worker-1")
    lab.fault("critical-pod-stuck", "worker-2")
    screen.wait_for(r"STOP +pods-healthy: kube-system/node-local-dns-worker-2")
    screen.press("q")
    assert screen.wait_exit() == 0

    for arguments, cause in (((), "needs --resume"), (("--resume",), "has not cleared")):
        refused = lab.pitwall("run", window, "--yes", *arguments)
        assert refused.returncode == 1
        assert cause in refused.stderr
    assert lab.pitwall("do", window, "drain", "worker-1", "--yes").returncode == 1
    assert_nothing_follows_the_stop(lab)
    assert shop_pods(lab, "worker-1") == before

    lab.clear("critical-pod-stuck", "worker-2")
    screen = console(window)
    screen.wait_for("the cause has cleared")
    assert cordoned(lab, "worker-1")
    screen.press("s")
    confirm(screen, "resume the replacement of worker-1")
    step(screen, "drain worker-1")
    screen.wait_for("worker-1 is finished", timeout=120)
    assert not shop_pods(lab, "worker-1")


@pytest.mark.soak
def test_a_changed_old_vm_stops_and_the_blameless_replacement_stays_until_asked(lab, console):
    screen = console(lab.window("rke2-worker"))
    for title in ("power-on worker-4", "join worker-4", "run-canary worker-4", "cordon worker-1"):
        step(screen, title)
    screen.wait_for("every gate allows drain")
    lab.fault("vm-changed", "worker-2")
    screen.wait_for(r"STOP +old-vms: worker-2.*memory")
    assert_nothing_follows_the_stop(lab)
    assert way_back(screen) == "uncordon worker-1"

    screen.press("B")
    screen.wait_for("worker-1 is rolled back")
    assert not cordoned(lab, "worker-1")
    assert lab.ready("worker-4")
    assert way_back(screen) == TAKE_OUT
    screen.press("B")
    confirm(screen, "roll back the replacement of worker-1")
    wait_until(lambda: len(records(lab, "close")) == 2, timeout=120)
    assert_rolled_back(lab)


@pytest.mark.soak
def test_a_stale_provider_id_stops(lab, console):
    lab.fault("stale-provider-id", "worker-4")
    window = lab.window("rke2-worker", only=0)
    stopped = lab.pitwall("run", window, "--yes")
    assert stopped.returncode == 1
    assert "stopped: node-identity on worker-4: provider" in stopped.stderr
    screen = console(window)
    explains(screen, "If a retired node", "provider ID names another VM", "provider ID is wrong, roll back")
    screen.press("q")
    assert screen.wait_exit() == 0
    assert_nothing_follows_the_stop(lab)
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert_rolled_back(lab)


def test_the_demo_plays_itself_without_a_terminal(lab):
    assert "was rolled back" in run(TOOLS / "demo", timeout=300).stdout.splitlines()[-1]
