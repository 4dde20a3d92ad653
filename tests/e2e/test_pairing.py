"""Two operators on one window: a shared tmux session, a co-pilot, and a console on another machine."""

import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import pitwall_program, run, wait_until
from harness.keys import confirm, step, verb
from harness.witness import changes, cordoned, lease, records, shop_pods

NOBODY = 65534


def test_a_copilot_follows_halts_and_takes_over(lab, console, tmp_path):
    window = lab.window("drain", pace="1h")
    driver = console(window)
    driver.wait_for("every gate allows cordon")
    # Under a shell, since tmux continues a child of its own that has stopped.
    copilot = console("-c", '"$@"; exit', "sh", pitwall_program(), window, program="sh", size=(120, 40))
    copilot.wait_for(r"CO-PILOT(.*\n)+.*root@\S+ drives")

    driver.press("s")
    copilot.wait_for("is about to confirm: cordon worker-1")
    copilot.press("c")
    copilot.wait_for("REFUSED +another pitwall drives")
    frozen = int(Path(f"/proc/{copilot.pid}/task/{copilot.pid}/children").read_text())
    os.kill(frozen, signal.SIGSTOP)
    confirm(driver, "cordon worker-1")
    step(driver, "drain worker-1")
    wait_until(lambda: len(changes(lab)) == 2)
    assert "RUNNING" not in copilot.screen()
    os.kill(frozen, signal.SIGCONT)
    copilot.wait_for("RUNNING +drain worker-1: .*eviction in")
    wait_until(lambda: lab.pitwall("status", window).stdout == "lab-drain 1/1 RUNNING drain worker-1\n")

    dropped = console(window)
    dropped.wait_for("CO-PILOT")
    dropped.signal(signal.SIGHUP)
    dropped.wait_exit()
    verb(copilot, "note the pace is too slow")
    wait_until(lambda: records(lab, "note", text="the pace is too slow"))
    assert not records(lab, "halt"), "a co-pilot's lost terminal is no halt"

    afar = console(window, "--state-dir", tmp_path / "another-machine")
    afar.wait_for(r"READ-ONLY(.*\n)+.*root@\S+ holds the Lease for lab-drain/worker-1")
    afar.press("s")
    afar.wait_for(r"Esc Cancel")
    afar.press("y")
    afar.wait_for("REFUSED .*holds the Lease")
    assert not list((tmp_path / "another-machine").glob("*/*.jsonl"))[0].read_text()

    copilot.press("X")
    driver.wait_for("HALTED")
    assert len(changes(lab)) == 2
    holder = lease(lab)
    driver.press("q")
    assert driver.wait_exit() == 0
    assert lab.pitwall("status", window).stdout == "lab-drain 1/1 HALTED drain\n"

    copilot.wait_for("s next: take over")
    copilot.press("s")
    copilot.wait_for_no("CO-PILOT")
    copilot.press("B")
    confirm(copilot, "roll back the replacement of worker-1")
    copilot.wait_for("worker-1 is rolled back")
    assert not cordoned(lab, "worker-1")
    assert {each["holder"] for each in records(lab, "attach")} == {holder}


def test_a_halt_ends_a_command_while_an_earlier_rollback_is_held(lab, console):
    hook = {"name": "stubborn", "run": "false", "check": "none", "undo": "false"}
    window = lab.window("drain", hooks={"before-drain": [hook]})
    assert "stopped: stubborn" in lab.pitwall("run", window, "--yes").stderr
    # A rollback that is held halts itself, which is not to be taken for an operator's halt.
    assert json.loads(lab.pitwall("rollback", window, "--yes", "--json").stdout)["result"] == "held"

    again = console("rollback", window, size=(160, 50))
    again.wait_for(r"Go ahead\?")
    assert lab.pitwall("halt", window).stdout == "halted\n"
    assert again.wait_exit() == 1
    assert "halted: nothing more is started" in again.screen()
    assert len(records(lab, "rollback")) == 1


@pytest.fixture
def shared():
    """A directory of a group's, which pytest's own are too private to be."""
    with tempfile.TemporaryDirectory(prefix="pitwall-shared.") as directory:
        os.chown(directory, 0, NOBODY)
        os.chmod(directory, 0o2770)
        yield Path(directory)


def test_another_user_halts_a_run_through_a_shared_state_directory(lab, shared):
    program = shutil.copy(pitwall_program(), shared / "program")
    shutil.copytree(pitwall_program().parent / "pitwall-data/runbooks", shared / "pitwall/runbooks")
    window = shutil.copy(lab.window("drain", pace="1h"), shared)
    (shared / "kubeconfig").write_text(run("kubectl", "config", "view", "--raw", "--flatten").stdout)
    options = window, "--state-dir", shared / "state", "--kubeconfig", shared / "kubeconfig"

    def other(command, *words):
        become = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"
        return run(*become, program, command, *options, *words, env={"XDG_CONFIG_HOME": shared}).stdout

    lab.pitwall("plan", *options)  # it makes the cluster's directory, before any journal does
    before = shop_pods(lab, "worker-1")
    running = lab.pitwall_background("run", *options, "--yes")
    wait_until(lambda: len(before - shop_pods(lab, "worker-1")) == 1)
    assert json.loads(other("status", "--json"))["driver"].startswith("root@")
    written = Path(window).read_text()
    Path(window).write_text(written.replace("worker-1", "worker-2"))
    assert other("halt", "--reason", "an alert fired") == "halted\n"
    Path(window).write_text(written)
    assert running.wait().returncode == 1
    assert len(before - shop_pods(lab, "worker-1")) == 1

    assert "nobody drives" in other("note", "it has ended")
    other("rollback", "--yes")
    assert not cordoned(lab, "worker-1")
    report = json.loads(other("report", "--json"))
    assert [(each["by"].split("@")[0], each["reason"]) for each in report["halts"]] == [
        ("nobody", "an alert fired")
    ]


@pytest.mark.parametrize("term", ["screen", "tmux-256color"])
def test_clients_of_different_sizes_share_one_console(lab, console, term):
    session = console(lab.window("drain"), env={"TERM": term})
    session.tmux("set-option", "-g", "window-size", "smallest")

    def attach(size):
        socket = session.directory / "socket"
        return console("-u", "-S", socket, "attach", program="tmux", size=size, env={"TMUX": None})

    large = attach((140, 45))
    large.wait_for("event log")
    large.wait_for("every gate allows drain|every gate allows cordon")
    large.press("r")
    large.wait_for("Type worker-1 to confirm")
    large.type("work")

    small = attach((80, 24))
    for client in (small, large):
        client.wait_for(r"^╭ confirm ─{69}╮(.*\n)+.*to confirm: work")
    for client in (small, large):
        client.signal(signal.SIGHUP)
        client.wait_exit()
    back = attach((100, 30))
    back.wait_for("to confirm: work")
    back.press("Escape")
    back.wait_for(r"^╰─{98}╯")
    assert lab.journal() == []
