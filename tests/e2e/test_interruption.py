"""A killed process, a torn journal, a full disk, an edited window; and secrets that must show nowhere."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml
from harness import pitwall_program, run, wait_until
from harness.keys import confirm, step
from harness.witness import assert_rolled_back, changes, cordoned, lease, records, shop_is_whole, shop_pods


def journal_file():
    return next(Path(os.environ["XDG_STATE_HOME"]).glob("pitwall/*/*.jsonl"))


def kill_at_each(lab, kind, *arguments):
    """Runs pitwall to its end, killing it at the first record of that type for each change."""
    earlier, seen = len(records(lab, kind)), set()

    def news():
        return {(each["effect"], each["object"]) for each in records(lab, kind)[earlier:]} - seen

    while True:
        running = lab.pitwall_background(*arguments)
        wait_until(lambda it=running: news() or not it.running(), timeout=180, longest_pause=0.002)
        running.signal(signal.SIGKILL)
        if (status := running.wait().returncode) != -signal.SIGKILL:
            assert status == 0
            return
        seen.update(news())


@pytest.mark.soak
@pytest.mark.parametrize(("forward", "back"), [("intent", "outcome"), ("outcome", "intent")])
def test_killed_around_every_change_a_replacement_and_its_rollback_end_right(lab, forward, back):
    window = lab.window("rke2-worker", only=0)
    kill_at_each(lab, forward, "run", window, "--yes", "--resume")
    assert lab.get("node", "worker-1") is None
    assert (lab.power("status", "worker-1"), lab.ready("worker-4")) == ("off", True)
    assert shop_is_whole(lab)
    assert len(records(lab, "halt", reason="pitwall was interrupted")) >= 6
    made = len(changes(lab))
    assert max(Counter(changes(lab)).values()) == 1
    assert lab.on("worker-4", "journalctl -u rke2-agent").count("Starting rke2 agent") == 1

    kill_at_each(lab, back, "rollback", window, "--yes")
    assert max(Counter(changes(lab)[made:]).values()) == 1
    assert records(lab, "close")[-1]["result"] == "rolled-back"
    assert lab.ready("worker-1")
    assert not cordoned(lab, "worker-1")
    assert (lab.get("node", "worker-4"), lab.power("status", "worker-4")) == (None, "off")


def test_killed_before_each_change_a_drain_ends_right(lab):
    kill_at_each(lab, "intent", "run", lab.window("drain"), "--yes", "--resume")
    assert records(lab, "halt", reason="pitwall was interrupted")
    assert cordoned(lab, "worker-1")
    assert not shop_pods(lab, "worker-1")
    assert shop_is_whole(lab)
    assert max(Counter(changes(lab)).values(), default=1) == 1


def test_after_a_lost_terminal_or_a_power_cut_the_console_says_where_things_stand(lab, console):
    window = lab.window("drain", pace="1h")
    screen = console(window)
    step(screen, "cordon worker-1")
    step(screen, "drain worker-1")
    wait_until(lambda: len(changes(lab)) == 2)
    screen.signal(signal.SIGHUP)
    assert screen.wait_exit() == 1

    screen = console(window)
    screen.wait_for("HALTED +the terminal was lost, at step drain")
    screen.press("s")
    confirm(screen, "resume the replacement of worker-1")
    screen.wait_for("every gate allows drain")
    Path(window).write_text(Path(window).read_text() + "# edited\n")
    screen.wait_for(r"the window's file has been\W+edited")
    screen.signal(signal.SIGKILL)
    screen.wait_exit()
    whole = lab.journal()
    with journal_file().open("a") as file:
        file.write('{"v":1,"at":"2026-')

    assert "INTERRUPTED" in lab.pitwall("status", window).stdout
    screen = console(window)
    screen.wait_for(
        r"HALTED +pitwall was interrupted, at step drain(.*\n)+.*s next: resume\s.*\n.*B rolls back"
    )
    screen.press("B")
    confirm(screen, "roll back the replacement of worker-1")
    screen.wait_for("worker-1 is rolled back")
    assert lab.journal()[: len(whole)] == whole
    assert_rolled_back(lab)


def test_a_full_disk_refuses_the_action(lab, tmp_path):
    fill = 'mount -t tmpfs -o size=4k tmpfs "$0" && head -c 4096 /dev/zero >"$0/ballast" && exec "$@"'
    (disk := tmp_path / "disk").mkdir()
    command = pitwall_program(), "run", lab.window("drain"), "--yes", "--state-dir", disk
    refused = run("unshare", "--mount", "sh", "-c", fill, disk, *command, check=False)
    assert refused.returncode == 1
    assert "No space left on device" in refused.stderr
    assert not cordoned(lab, "worker-1")
    wait_until(lambda: not lease(lab))


@contextlib.contextmanager
def command_lines():
    """Gathers what the process list shows, for as long as it is open."""
    seen, done = set(), threading.Event()

    def sample():
        while not done.wait(0.02):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    seen.add(path.read_text(errors="replace"))

    (thread := threading.Thread(target=sample)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def test_planted_secrets_show_nowhere(lab, console):
    key = Path(lab.env["LAB_SSH_CONFIG"]).parent / "id_ed25519"
    token = lab.directory / "token"
    user = yaml.safe_load(run("kubectl", "config", "view", "--raw", "--flatten").stdout)["users"][0]["user"]
    secrets = [
        token.read_text().strip().split(":")[-1],
        lab.env["GOVC_PASSWORD"],
        key.read_text().splitlines()[4],
        user["client-key-data"][100:160],
    ]
    blurt = f'echo blurted "$GOVC_PASSWORD" $(cat {token} {key}) >&2; false'
    hooks = {"after-join": [{"name": "careless", "run": blurt, "check": "none", "undo": "none"}]}
    window = lab.window("rke2-capacity-proof", hooks=hooks)

    with command_lines() as shown:
        stopped = lab.pitwall("run", window, "--yes")
    assert any("rke2-capacity-proof" in each for each in shown)
    assert "blurted" in stopped.stderr

    screen = console(window, size=(250, 60))
    screen.wait_for("STOP +careless.*blurted")
    screen.press("Enter")
    shown.add(screen.wait_for(r"(?s).*What is in the way now.*")[0])
    screen.press("Escape")
    screen.wait_for("Enter why")
    screen.press("j")
    screen.wait_for("Enter open")
    for _ in range(2):
        pane = screen.wait_for(r"▸\w+")[0]
        screen.press("Enter")
        shown.add(screen.wait_for(r"(?s).*Esc back.*")[0])
        screen.press("Escape")
        shown.add(screen.wait_for(r"(?s).*Enter open.*")[0])
        screen.press("j")
        screen.wait_for_no(pane)
    shown |= {stopped.stdout, stopped.stderr, json.dumps(lab.journal())}
    for command in (("report",), ("report", "--json"), ("check",), ("status",), ("plan",)):
        done = lab.pitwall(*command, window)
        shown |= {done.stdout, done.stderr}
    assert not [each for each in shown if any(secret in each for secret in secrets)]


def test_output_that_nobody_reads_holds_up_no_run(lab):
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    argv = [pitwall_program(), "run", lab.window("drain"), "--yes"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=writer) as process, open(reader) as output:
        os.close(writer)
        wait_until(lambda: records(lab, "detach"), timeout=180)
        assert "drain worker-1" in output.read()
    assert process.returncode == 0
    assert records(lab, "close", result="finished")
