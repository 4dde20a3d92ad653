"""What release 0.1.0 stored is still found, reported and rolled back. The samples have a README."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest
import yaml
from harness import pitwall_program, run
from harness.process import CHECKOUT
from harness.witness import assert_rolled_back, cordoned, lease

SAMPLES = CHECKOUT / "tests/journals/0.1.0"
# Each window's standing, and its replacement's result in the report.
STORED = {
    "drain-begun": ("1/1 HALTED", "open"),
    "drain-finished": ("1/1 FINISHED", "finished"),
    "drain-killed": ("1/1 INTERRUPTED drain", "open"),
    "drain-rolled-back": ("1/1 IDLE", "rolled-back"),
    "worker-drained": ("1/2 HALTED verify", "open"),
    "rke2-capacity-proof-begun": ("1/1 HALTED", "open"),
    "rke2-server-begun": ("1/1 HALTED", "open"),
    "rke2-takeover-begun": ("1/1 HALTED", "open"),
    "talos-add-begun": ("1/1 HALTED", "open"),
    "talos-rename-begun": ("1/1 HALTED", "open"),
    "talos-replace-dead-begun": ("1/1 HALTED", "open"),
}


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


@pytest.fixture
def offline(samples):
    """Gives the flags for a kubeconfig whose server is a port of ours on which nothing listens."""

    def flags(name, *authorities):
        (samples / "ca").write_text("".join((SAMPLES / f"{each}-ca.crt").read_text() for each in authorities))
        cluster = {"server": f"https://127.0.0.1:{closed.getsockname()[1]}", "certificate-authority": "ca"}
        config = {
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": "me", "user": {"token": "a-planted-token"}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": "me"}}],
            "current-context": name,
        }
        (samples / "kubeconfig").write_text(json.dumps(config))
        return "--kubeconfig", samples / "kubeconfig", "--state-dir", samples / "state"

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield flags


@pytest.mark.parametrize("name", STORED)
def test_a_stored_journal_is_found_and_fits_its_window(samples, offline, name):
    """A shipped runbook whose steps have changed fails here: its open replacement could not be loaded."""
    standing, result = STORED[name]
    window = samples / f"windows/{name}.yaml"
    own, other = ("talos", "rke2") if name.startswith("talos") else ("rke2", "talos")
    for cluster in (("lab", own), ("renamed", own, other)):
        flags = offline(*cluster)
        assert run(pitwall_program(), "status", window, *flags).stdout.startswith(f"{name} {standing}")
        report = json.loads(run(pitwall_program(), "report", window, "--json", *flags).stdout)
        assert [(each["result"], each["by"]) for each in report["replacements"]] == [(result, "ana@bastion")]


def test_the_console_opens_with_a_stored_theme_runbook_and_journal(samples, offline, console):
    window = samples / "windows/drain-killed.yaml"
    screen = console(window, "--theme", samples / "theme.yaml", *offline("lab", "rke2"), size=(160, 50))
    screen.wait_for("HALTED +pitwall was interrupted, at step drain")
    screen.wait_for("uncordon worker-1, then undo silence")


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def identities(records):
    keys = ("cluster-uid", "node-uid", "machine-id", "host-key", "uuid")
    pins = [each for each in records if each["type"] == "pin"]
    baseline = next(each for each in records if each["type"] == "begin").get("baseline", {})
    boots = {key: time for key, time in baseline.items() if key.endswith("/boot")}
    return boots | {(pin.get("machine"), key): pin[key] for pin in pins for key in keys if key in pin}


def restore(lab, name, *command):
    """Has `command` put the lab where the sample left its own, and gives the sample this lab's identities."""
    assert lab.pitwall(*command, "--yes", "--state-dir", lab.scratch / "scene").returncode == 0
    (scene,), (sample,) = lab.scratch.glob("scene/*/*.jsonl"), SAMPLES.glob(f"state/*/{name}.jsonl")
    text, now, records = sample.read_text(), identities(read(scene)), read(sample)
    for key, then in identities(records).items():
        text = text.replace(then, now.get(key, then))
    journal = Path(os.environ["XDG_STATE_HOME"], "pitwall", sample.parent.name, sample.name)
    journal.parent.mkdir(parents=True)
    journal.write_text(text)

    lab.kubectl("delete", "lease", "pitwall", "--namespace=kube-system")
    if STORED[name][1] == "open":
        notes = {"pitwall/operator": "ana@bastion", "pitwall/replacement": f"{name}/worker-1"}
        metadata = {"name": "pitwall", "namespace": "kube-system", "annotations": notes}
        spec = {"holderIdentity": records[0]["holder"], "leaseDurationSeconds": 15}
        lab.apply(
            {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}
        )


@pytest.mark.parametrize("name", ["drain-finished", "drain-killed"])
def test_a_stored_drain_is_rolled_back(bare_lab, samples, name):
    lab = bare_lab
    restore(lab, name, "do", lab.node("worker-1"), "cordon", "worker-1")
    (silenced := samples / "windows/silenced").touch()
    done = lab.pitwall("rollback", samples / f"windows/{name}.yaml", "--yes")
    assert (done.returncode, "is rolled back" in done.stdout) == (0, True)
    assert not cordoned(lab, "worker-1")
    assert not lease(lab)
    assert silenced.exists() == (name == "drain-finished")
    lab.kubectl("delete", "node", "worker-1")


@pytest.mark.ci
def test_a_stored_replacement_of_a_worker_is_rolled_back_after_its_drain(lab):
    runbook = yaml.safe_load((CHECKOUT / "runbooks/rke2-worker.yaml").read_text())
    del runbook["steps"][[step.get("do") for step in runbook["steps"]].index("drain") + 1 :]
    (shortened := lab.scratch / "shortened.runbook").write_text(yaml.safe_dump(runbook))
    stored = yaml.safe_load((SAMPLES / "windows/worker-drained.yaml").read_text())["replacements"]
    scene = lab.window("rke2-worker", replacements=[stored[0] | {"runbook": str(shortened)}, stored[1]])
    restore(lab, "worker-drained", "run", scene)
    # That release cordoned under the bare name.
    lab.kubectl("uncordon", "worker-1")
    lab.kubectl("patch", "node/worker-1", "--field-manager=pitwall", "--patch=spec: {unschedulable: true}")

    window = lab.window("rke2-worker", name="worker-drained", replacements=stored)
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert_rolled_back(lab)
