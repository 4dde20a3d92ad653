"""Bad usage and bad files: status 2, the cause, and nothing written. No cluster is needed."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
from harness import Background, pitwall_program, run

WINDOW = "name: tonight\nreplacements:\n  - runbook: drain\n    old: {name: worker-1}\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A window, and a kubeconfig whose server is a port of ours on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (tmp_path / "window.yaml").write_text(WINDOW)
        (tmp_path / "kubeconfig").write_text(
            f"clusters: [{{name: prod, cluster: {{server: 'https://127.0.0.1:{closed.getsockname()[1]}'}}}}]\n"
            "users: [{name: me, user: {token: a-planted-token}}]\n"
            "contexts: [{name: prod, context: {cluster: prod, user: me}}]\n"
            "current-context: prod\n"
        )
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        monkeypatch.chdir(tmp_path)
        yield tmp_path


def pitwall(line):
    return run(pitwall_program(), *line.split(), check=False)


@pytest.mark.parametrize(
    ("line", "written", "message"),
    [
        ("chekc", None, "unknown command 'chekc'; did you mean 'check'?"),
        ("run window.yaml --yse", None, "unknown flag '--yse'; did you mean '--yes'?"),
        ("check --all", None, "check does not take --all"),
        ("check --wait soon", None, "'soon' is not a duration"),
        ("run", None, "usage: pitwall run WINDOW"),
        ("run window.yaml", None, "give --yes"),
        ("do window.yaml drian worker-1 --yes", None, "did you mean 'drain'?"),
        ("do window.yaml drain --yes", None, "usage: pitwall do WINDOW drain NODE"),
        ("window.yaml", None, "the console needs a terminal"),
        ("check --context prdo", None, "did you mean 'prod'?"),
        ("check missing.yaml", None, "missing.yaml"),
        (
            "run bad.yaml --yes",
            WINDOW + "timeout: {drain: 1m}\n",
            "bad.yaml:5: unknown key 'timeout'; did you mean 'timeouts'?",
        ),
        ("run bad.yaml --yes", WINDOW.replace("drain", "drian"), "bad.yaml:3: unknown runbook 'drian'"),
        (
            "check bad.yaml --context prod",
            WINDOW + "cluster: {context: staging}\n",
            "is for the context staging",
        ),
        ("check --kubeconfig bad.yaml", "clusters: [\n", "bad.yaml:2:"),
        ("--theme bad.yaml", "pas: green\n", "bad.yaml:1: unknown key 'pas'"),
    ],
)
def test_a_mistake_names_its_cause_and_writes_nothing(files, line, written, message):
    if written:
        (files / "bad.yaml").write_text(written)
    done = pitwall(line)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not Path(os.environ["XDG_STATE_HOME"]).exists()


def test_with_the_api_down_nothing_passes(files):
    done = pitwall("check window.yaml --json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"]) == (1, "no-go")
    assert {gate["state"] for gate in report["gates"]} <= {"unknown", "skip"}
    assert {"gate", "node", "state", "reason", "age_ms"} <= report["gates"][0].keys()
    assert "a-planted-token" not in done.stdout + done.stderr


def test_the_console_opens_with_the_api_down(files, console):
    screen = console(files / "window.yaml")
    screen.wait_for("api-ready UNKNOWN")
    screen.press("q")
    assert screen.wait_exit() == 0


def test_quitting_in_the_middle_of_a_key_exchange_leaks_nothing(files, started):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", files / "key")
    (files / "ssh").write_text(f"IdentityFile {files}/key\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        machine = {"name": "worker-1", "ip": "127.0.0.1", "power": "manual"}
        replacement = {
            "runbook": "rke2-worker",
            "old": machine,
            "new": machine | {"name": "b", "ip": "127.0.0.2"},
        }
        ssh = {"port": server.getsockname()[1], "config": "ssh"}
        (files / "window.yaml").write_text(
            json.dumps({"name": "w", "ssh": ssh, "replacements": [replacement]})
        )
        started.append(check := Background(pitwall_program(), "check", "window.yaml"))
        server.settimeout(60)
        with server.accept()[0] as peer, peer.makefile("rb") as stream:
            peer.sendall(b"SSH-2.0-mock\r\n")
            stream.readline()
            # It must accept its own offer, with a server's extensions. Its next packet holds its new key.
            length = stream.read(4)
            offer = stream.read(int.from_bytes(length))
            peer.sendall(
                length + offer.replace(b"ext-info-c", b"ext-info-s").replace(b"strict-c", b"strict-s")
            )
            assert stream.read(6)[-1] == 30
            check.signal(signal.SIGTERM)
            assert check.wait().stderr == ""


def test_one_ca_has_one_journal_however_it_was_saved(files):
    new = "req -x509 -newkey ed25519 -nodes -keyout key -out ca -subj /CN=ca"
    run("openssl", *new.split())
    config, pem = files / "kubeconfig", (files / "ca").read_bytes()
    config.write_text(config.read_text().replace("cluster: {", "cluster: {certificate-authority: ca, "))
    for saved in (pem.replace(b"\n", b"\r\n"), pem, pem + b"\n", pem.strip()):
        (files / "ca").write_bytes(saved)
        run(pitwall_program(), "note", "window.yaml", "hello", "--state-dir=~/state", env={"HOME": files})
    [journal] = files.glob("state/*/tonight.jsonl")
    assert journal.read_text().count("hello") == 4


def test_a_secret_is_masked_before_anything_has_needed_it(files):
    (files / "token").write_text("From-A-File\n")
    gates = "gates: [{name: leaky, command: 'echo $HOOK $(cat token) >&2; false'}]\n"
    (files / "window.yaml").write_text(f"{WINDOW}webhook: env:HOOK\nrke2: {{token: 'file:token'}}\n{gates}")
    config = files / "kubeconfig"
    config.write_text(config.read_text().replace("https://", "https://me:In-The-Url@"))
    done = run(pitwall_program(), "check", "window.yaml", env={"HOOK": "In-The-Environment"}, check=False)
    assert "****** ******" in done.stdout
    assert "In-The-" not in done.stdout + done.stderr


def test_a_long_reason_is_kept_whole_or_refused(files):
    def halt(reason):
        """It exits with 1 here, since no cluster can say that nobody drives the window elsewhere."""
        arguments = "halt", "window.yaml", "--state-dir=state", "--reason", reason
        return run(pitwall_program(), *arguments, check=False)

    whole = "a long story " * 150 + "and its end"
    halt(whole)
    [journal] = files.glob("state/*/tonight.jsonl")
    assert whole in journal.read_text()
    assert "its end is left out" in halt(2 * whole).stderr
    done = run(pitwall_program(), "do", "window.yaml", "defer", "--yes", "--reason", 2 * whole, check=False)
    assert done.returncode == 2 and "--reason holds at most 2047 bytes" in done.stderr
