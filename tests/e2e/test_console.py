"""The console against a real cluster: what it shows, and what must never count as a key."""

import json
import os
import re
import signal
from pathlib import Path

from harness import wait_until
from harness.keys import confirm, insist, step, verb
from harness.witness import changes, cordoned, lease


def select(screen, node):
    screen.press("/")
    screen.wait_for_no("q quit")
    screen.type(node)
    screen.wait_for(f"/{node}")
    screen.press("Enter")
    screen.wait_for_no("server-1")


def test_plain_pitwall_opens_any_cluster_and_leaves_nothing_until_it_acts(lab, console):
    screen = console()
    screen.wait_for(r"server-1(.*\n)+.*worker-1(.*\n)+.*worker-2")
    screen.wait_for("3 nodes; the API is ready")
    assert not list(Path(os.environ["XDG_STATE_HOME"]).glob("pitwall/*/*.jsonl"))

    select(screen, "worker-2")
    screen.press("c")
    confirm(screen, "cordon worker-2")
    wait_until(lambda: cordoned(lab, "worker-2"))
    screen.wait_for("cordoned")
    wait_until(lambda: not lease(lab))
    screen.press("u")
    confirm(screen, "uncordon worker-2")
    wait_until(lambda: changes(lab) == ["cordon worker-2", "uncordon worker-2"])
    assert not cordoned(lab, "worker-2")


def test_pasted_and_early_keys_do_nothing(lab, console):
    screen = console(lab.window("drain"))
    screen.wait_for("every gate allows cordon worker-1")
    screen.paste("sy\nry\nworker-1\nBy")
    screen.type("sy")
    insist(screen, "?", "Ctrl-C")
    screen.press("Escape")
    screen.wait_for_no("Ctrl-C")

    screen.press("s")
    screen.wait_for("y Confirm")
    screen.paste("y")
    insist(screen, "Escape", "q quit")

    screen.press("r")
    screen.wait_for("Type worker-1 to confirm")
    screen.paste("worker-1\n")
    insist(screen, "Escape", "q quit")
    screen.press("q")
    assert screen.wait_exit() == 0
    assert not cordoned(lab, "worker-1")
    assert lab.journal() == []


def test_a_frozen_api_turns_gates_unknown_and_keys_still_work(lab, console):
    screen = console(lab.window("drain"), size=(120, 40))
    screen.wait_for("every gate allows cordon")
    lab.fault("freeze-api")
    try:
        # The age on show is the product's own measure of how long it took to notice.
        first = screen.watch(lambda text: "api-ready UNKNOWN" in text and text, 30, "unknown")
        assert int(re.search(r"oldest data +(\d+)s", first)[1]) <= 5
        screen.wait_for(r"pods +UNKNOWN")
        screen.wait_for("NO-GO")
        screen.press("s")
        screen.wait_for("UNKNOWN +api-ready")
        screen.press("y")
        screen.wait_for("REFUSED")
        insist(screen, "Escape", "q quit")
    finally:
        lab.clear("freeze-api")
    screen.wait_for("every gate allows cordon")
    assert not cordoned(lab, "worker-1")


def test_behind_a_frozen_terminal_the_lease_is_renewed_and_a_halt_is_heard(lab, console):
    def renewed():
        return lab.get("lease", "pitwall", "--namespace=kube-system")["spec"]["renewTime"]

    window = lab.window("drain")
    screen = console(window, size=(160, 50))
    step(screen, "cordon worker-1")
    screen.wait_for("every gate allows drain")
    with screen.frozen():
        before = renewed()
        wait_until(lambda: renewed() != before, what="the Lease to be renewed")
        assert lab.pitwall("halt", window, "--reason", "from afar").stdout == "halted\n"
    screen.wait_for(r"\A pitwall (.*\n)+.*HALTED .*from afar(.*\n)+.*q quit")

    with screen.frozen():
        screen.signal(signal.SIGTERM)
        wait_until(lambda: not json.loads(lab.pitwall("status", window, "--json").stdout)["driver"])
        assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert screen.wait_exit() == 1
    wait_until(lambda: screen.ask("alternate_on") == "0", what="tmux to read the last of the output")
    assert not cordoned(lab, "worker-1")


def test_read_only_refuses_every_change(lab, console):
    window = lab.window("drain")
    screen = console("--read-only", window)
    screen.wait_for("READ-ONLY")
    screen.wait_for("every gate allows")
    verb(screen, "uncordon worker-1")
    screen.wait_for("REFUSED +read-only")
    assert lab.pitwall("run", window, "--yes", "--read-only").returncode == 1
    assert not cordoned(lab, "worker-1")
    assert not lease(lab)
    assert not list(Path(os.environ["XDG_STATE_HOME"]).glob("pitwall/*/*.jsonl"))


def test_it_fits_any_terminal_and_hostile_text_stays_text(lab, console):
    hostile = "\x1b]0;owned\x07\x1b[2J boom"
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "hostile", "namespace": "default"}}
    event |= {"involvedObject": {"kind": "Node", "name": "worker-1"}, "type": "Warning", "reason": "Odd"}
    lab.apply(event | {"message": hostile, "lastTimestamp": "2099-01-01T00:00:00Z"})
    screen = console(lab.window("drain"), env={"LANG": "C", "NO_COLOR": "1"})
    screen.wait_for("every gate allows")
    assert screen.screen().isascii()
    assert not re.search(r"\x1b\[[0-9;]*\b(3[0-8]|4[0-8])\b", screen.screen(styled=True))
    assert "event log" not in screen.screen()

    screen.resize(140, 45)
    screen.wait_for("event log")
    screen.press("j")
    screen.wait_for(r">service")
    screen.press("Enter")
    screen.wait_for(r"\?\]0;owned\?\?\[2J boom")
    assert "owned" not in screen.ask("pane_title")
    lab.kubectl("delete", "event", "hostile")
