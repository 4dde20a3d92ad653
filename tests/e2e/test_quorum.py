"""etcd in trouble: the API gone, quorum lost, a member dead. One lab goes through all three."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import wait_until
from harness.keys import confirm, verb, way_back
from harness.servers import GO, expect, gate, member_ids, sent, servers, voters
from harness.witness import records

FIRST = ["server-1", "server-2", "server-3"]


def open_etcd_evidence(screen):
    def selected():
        if "▸etcd" not in screen.screen():
            screen.press("j")
        return screen.wait_for("▸etcd", timeout=1)

    screen.press("g")
    wait_until(selected)
    screen.press("Enter")
    screen.wait_for("Members")


def dialogs_count_the_spare_failures(screen):
    for action, after in [("remove-member", "2 of 2"), ("power-off", "2 of 3"), ("delete-node", "2 of 2")]:
        verb(screen, f"{action} server-1")
        screen.wait_for(rf"3 of 3 voters healthy, can spare 1 failure.*\n.*After: +{after}")
        screen.press("Escape")
        screen.wait_for_no("After: ")


def the_console_outlives_the_api(lab, screen):
    lab.fault("freeze-api", "server-1")
    screen.wait_for(r"https://192\.0\.2\.1[23]:6443")
    screen.wait_for("api-ready WARN")

    lab.fault("freeze-api")
    screen.wait_for("api-ready UNKNOWN")
    open_etcd_evidence(screen)
    # Only a live reading could show a leader that was chosen after the API had gone.
    leader = screen.wait_for(r"(server-\d) +[0-9a-f]{16} +leader")[1]
    heir = next(each for each in lab.members() if not each["name"].startswith(leader))
    lab.etcdctl("move-leader", f"{heir['ID']:x}")
    screen.wait_for(rf"{heir['name'][:-9]} +{heir['ID']:016x} +leader +\d+ +[\d.]+ .iB +3\.")
    screen.wait_for("3/3 voters healthy, can spare 1 failure")
    screen.press("Escape")
    lab.clear("freeze-api")
    screen.wait_for("every gate allows snapshot")


def b_restores_quorum(lab, screen):
    before = member_ids(lab)
    lab.fault("power-cut", "server-2")
    screen.wait_for("server-2 is powered off; 2/3 voters, 0 to spare")
    lab.fault("power-cut", "server-3")
    screen.wait_for("etcd has lost its quorum: power on server-2, server-3")
    assert way_back(screen) == "power-on server-2, then power-on server-3"
    screen.press("B")
    screen.wait_for("Esc Cancel")
    confirm(screen, "restore etcd's quorum")
    screen.wait_for("every gate allows snapshot", timeout=240)
    assert voters(lab) == FIRST and member_ids(lab) == before
    assert sent(lab) == ["power-on server-2", "power-on server-3"]


def no_healthy_voter_may_go(lab):
    window = lab.window("rke2-server", name="guards")
    before, already = member_ids(lab), sent(lab)
    assert "server-3 is powered off" in gate(lab, window, "etcd-health")
    refusals = [
        lab.pitwall_background("do", lab.window("rke2-server", name=action), action, "server-1", *GO)
        for action in ("power-off", "remove-member", "delete-node", "disable")
    ]
    for refusal in refusals:
        expect(refusal.wait(), 1, "server-3 is powered off; 1 of 3 voters would be left: no quorum")
    expect(
        lab.pitwall("do", window, "waive", "etcd-quorum", "server-1", "--reason=x", "--yes"),
        1,
        "cannot be waived",
    )
    assert sent(lab) == already and member_ids(lab) == before and lab.power("status", "server-1") == "on"


def the_dead_one_is_replaced(lab):
    window = lab.window("rke2-server", name="the-dead", only=2, old={"dead": True})
    expect(lab.pitwall("run", window, *GO, timeout=400), 0, "finished")
    assert voters(lab) == servers(lab) == ["server-1", "server-2", "server-6"]
    assert sent(lab).index("remove-member server-3") < sent(lab).index("join server-6")


@pytest.mark.ci
def test_quorum_is_shown_restored_and_guarded(ha_lab, console):
    lab = ha_lab
    screen = console(lab.window("rke2-server"))
    screen.wait_for("every gate allows snapshot")
    dialogs_count_the_spare_failures(screen)
    the_console_outlives_the_api(lab, screen)
    b_restores_quorum(lab, screen)
    screen.press("q")

    wait_until(lambda: all(lab.ready(name) for name in FIRST))
    lab.fault("power-cut", "server-3")
    no_healthy_voter_may_go(lab)
    the_dead_one_is_replaced(lab)


def etcd_processes(pid):
    """Those that descend from this process."""
    found = []
    with contextlib.suppress(OSError):
        if Path(f"/proc/{pid}/comm").read_text() == "etcd\n":
            return [pid]
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            found += [each for child in children.read_text().split() for each in etcd_processes(int(child))]
    return found


@pytest.mark.ci
def test_a_run_sits_out_some_seconds_without_a_leader(ha_lab):
    lab = ha_lab
    (runbook := lab.scratch / "wait.yaml").write_text(
        "summary: Wait, then cordon.\nplatform: rke2\nstop-on: [api-ready, etcd-health]\nsteps:\n"
        "  - {do: cordon, node: old}\n  - {hook: before-drain}\n  - {do: uncordon, node: old}\n"
    )
    window = lab.window(
        "rke2-worker",
        replacements=[{"runbook": str(runbook), "old": {"name": "worker-1"}}],
        gates=[{"name": "hold", "at": "before-drain", "command": "test -e go", "every": "2s"}],
        timeouts={"api-ready": "3m"},
    )
    running = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: records(lab, "end", action="cordon"))
    _, *frozen = etcd_processes(lab.process.pid)
    assert len(frozen) == 2
    try:
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: "PAUSED" in lab.pitwall("status", window).stdout or not running.running())
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
    (lab.scratch / "go").touch()
    expect(running.wait(), 0, "finished")
