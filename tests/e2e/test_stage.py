"""`pitwall stage`, and the gate `image-cache`."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import wait_until
from harness.lab import TOOLS
from harness.witness import cordoned, lease, records

CTR = "/var/lib/rancher/rke2/bin/ctr --address /run/k3s/containerd/containerd.sock --namespace k8s.io"
STAGED = "/var/lib/rancher/rke2/agent/images"


def publish(lab, name, payload):
    (lab.directory / "registry" / name).write_bytes(payload)
    return f"lab.test/{name}"


def run_on(lab, node, image):
    """A Deployment that starts on the node, and is free to leave it."""
    others = [each["metadata"]["name"] for each in lab.get("nodes") if each["metadata"]["name"] != node]
    spec = {"containers": [{"name": "app", "image": image}]}
    template = {"metadata": {"labels": {"app": "big"}}, "spec": spec}
    lab.kubectl("cordon", *others)
    lab.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "big", "namespace": "shop"},
            "spec": {"selector": {"matchLabels": {"app": "big"}}, "template": template},
        }
    )
    lab.kubectl("rollout", "status", "--namespace=shop", "deployment/big", "--timeout=100s")
    lab.kubectl("uncordon", *others)


def stored(lab, node):
    """Digests by name, as containerd's own client lists them."""
    return {line.split()[0]: line.split()[2] for line in lab.on(node, f"{CTR} images ls").splitlines()[1:]}


def disk(lab, vm, path):
    """A path on the disk of a VM that is off."""
    return lab.directory / "disks" / vm / path.lstrip("/")


def stage(lab, window):
    done = lab.pitwall("stage", window, "--yes", "--json", timeout=400)
    result = json.loads(done.stdout)
    assert done.returncode == (result["verdict"] != "go")
    return result["machines"]


def sent(lab, effect):
    return records(lab, "intent", effect=effect)


@pytest.mark.finishes("rke2-stage")
def test_a_staged_machine_joins_with_its_images_and_pulls_a_moved_tag_again(lab):
    big, extra = publish(lab, "big:1", os.urandom(4 << 20)), publish(lab, "extra:1", b"extra")
    run_on(lab, "worker-1", big)
    window = lab.window("rke2-worker", only=0, images=["old-node", extra])

    (machine,) = stage(lab, window)
    assert (machine["node"], machine["result"]) == ("worker-4", "staged")
    assert {each["image"]: each["state"] for each in machine["images"]} == {
        big: "staged",
        "lab.test/busybox:1": "staged",
        extra: "listed",
    }
    assert len(sent(lab, "power-on")) == 2 and lab.power("status", "worker-4") == "off"
    assert lab.get("node", "worker-4") is None
    assert not disk(lab, "worker-4", "/etc/rancher/node/password").exists()
    assert not lab.on("worker-1", "find /var/lib/rancher/rke2/agent -maxdepth 1 -name '.pitwall*'")

    before = stored(lab, "worker-1")[big]
    publish(lab, "big:1", b"the tag has moved")
    assert lab.pitwall("run", window, "--yes", "--irreversible").returncode == 0
    after = stored(lab, "worker-4")
    assert after[big] != before and extra in after
    assert not lab.on("worker-4", f"ls {STAGED}")
    assert int(sent(lab, "pull-image")[-1]["id"]) < int(sent(lab, "cordon")[0]["id"])


@pytest.mark.soak
def test_a_node_that_cannot_pull_is_given_no_pods(lab, console):
    big = publish(lab, "big:2", os.urandom(4 << 20))
    run_on(lab, "worker-1", big)
    window = lab.window("rke2-worker", only=0, images="old-node")
    lab.fault("no-registry", "worker-4")
    assert stage(lab, window)[0]["result"] == "staged"

    done = lab.pitwall("run", window, "--yes", "--irreversible")
    assert done.returncode == 1 and f"cannot pull {big}" in done.stderr and "403" in done.stderr
    assert stored(lab, "worker-4")[big] == stored(lab, "worker-1")[big]
    assert not cordoned(lab, "worker-1")
    done = lab.pitwall("check", window)
    assert done.returncode == 1 and f"cannot pull {big}" in done.stdout
    screen = console(window, "--read-only")
    screen.wait_for(r"identity FAIL 0/2 images")

    reason = ["--reason", "no registry here", "--yes"]
    assert lab.pitwall("do", window, "waive", "image-cache", "worker-4", *reason).returncode == 0
    assert lab.pitwall("check", window, "--wait=60s").returncode == 0
    assert lab.pitwall("run", window, "--yes", "--irreversible", "--resume").returncode == 0
    assert lab.get("deployment", "--namespace=shop", "big")["status"]["readyReplicas"] == 1


@pytest.mark.soak
def test_a_drain_by_hand_waits_for_the_images(lab):
    window = lab.window("rke2-worker", only=0, images=publish(lab, "extra:2", b"extra"), canary=False)
    for action in ("power-on", "join"):
        wait_until(lambda verb=action: not lab.pitwall("do", window, verb, "worker-4", "--yes").returncode)
    wait_until(lambda: lab.ready("worker-4"))
    done = lab.pitwall("do", window, "drain", "worker-1", "--yes")
    assert done.returncode == 1 and "lab.test/extra:2 is missing" in done.stderr
    assert not cordoned(lab, "worker-1")
    for action, node in (("pull-images", "worker-4"), ("drain", "worker-1")):
        assert lab.pitwall("do", window, action, node, "--yes").returncode == 0


@pytest.mark.soak
def test_a_takeover_pulls_what_the_old_node_ran(lab):
    image = publish(lab, "big:3", b"only worker-2 has this")
    run_on(lab, "worker-2", image)
    window = lab.window("rke2-takeover", images="old-node")
    assert lab.pitwall("run", window, "--yes", "--irreversible", timeout=400).returncode == 0
    assert image in stored(lab, "worker-2-new")


@pytest.mark.soak
def test_a_terminal_is_asked_once(lab, console):
    screen = console("stage", lab.window("rke2-worker", only=0, images="old-node"))
    screen.wait_for(r"worker-4  192.0.2.24\s+Go ahead")
    assert lab.power("status", "worker-4") == "off"
    screen.press("y", "Enter")
    screen.wait_for("worker-4  staged")


def test_a_takeover_is_not_booted_while_its_address_is_live(lab):
    (machine,) = stage(lab, lab.window("rke2-takeover"))
    assert machine["result"] == "not-staged" and "192.0.2.22" in machine["reason"]
    assert not sent(lab, "power-on") and lab.power("status", "worker-2-new") == "off"


def test_a_machine_that_could_not_join_is_not_staged(lab):
    window = lab.window("rke2-worker", only=0, rke2={"token": "env:TOKEN"})
    other = "K10" + 64 * "0" + "::server:of-another-cluster"
    done = lab.pitwall("stage", window, "--yes", "--json", env={"TOKEN": other})
    (machine,) = json.loads(done.stdout)["machines"]
    assert (done.returncode, machine["result"]) == (1, "failed")
    assert "join-config" in machine["reason"] and "another cluster" in machine["reason"]
    assert lab.power("status", "worker-4") == "off"


def test_without_yes_nothing_is_booted(lab):
    done = lab.pitwall("stage", lab.window("rke2-worker"))
    assert done.returncode and "--yes" in done.stdout + done.stderr
    assert not sent(lab, "power-on")


@pytest.mark.soak
def test_a_bad_machine_ends_off_and_the_next_has_its_turn(lab):
    window = lab.window("rke2-worker", timeouts={"host-identity": "20s"})
    lab.fault("cloned-machine-id", "worker-4")
    bad, good = stage(lab, window)
    assert (bad["result"], good["result"]) == ("failed", "staged")
    assert "first boot" in bad["reason"] and "machine-id" in bad["reason"]
    assert [lab.power("status", vm) for vm in ("worker-4", "worker-5")] == ["off", "off"]
    lab.clear("cloned-machine-id", "worker-4")
    assert [each["result"] for each in stage(lab, window)] == ["staged", "staged"]


@pytest.mark.soak
def test_an_identity_that_is_lost_on_the_second_boot_fails(lab):
    power = {verb: f"{TOOLS}/power {verb} worker-4" for verb in ("on", "off", "status")}
    power["shutdown"] = f"{power['off']} && {TOOLS}/fault wrong-hostname worker-4"
    new = {"vm": None, "power": power}
    (machine,) = stage(lab, lab.window("rke2-worker", only=0, new=new, timeouts={"host-identity": "20s"}))
    assert machine["result"] == "failed"
    assert "second boot" in machine["reason"] and "ubuntu-template" in machine["reason"]
    assert lab.power("status", "worker-4") == "off"


@pytest.mark.soak
def test_a_running_machine_is_left_alone(lab):
    lab.power("on", "worker-4")
    (machine,) = stage(lab, lab.window("rke2-worker", only=0))
    assert machine["result"] == "not-staged" and "not powered off" in machine["reason"]
    assert lab.power("status", "worker-4") == "on"


@pytest.mark.soak
def test_an_interrupted_staging_is_finished_by_the_next(lab):
    window = Path(lab.window("rke2-worker", only=0))
    mended = window.read_text()
    window.write_text(mended.replace("192.0.2.24", "192.0.2.124"))
    assert window.read_text() != mended
    running = lab.pitwall_background("stage", window, "--yes")
    wait_until(lambda: lab.power("status", "worker-4") == "on")
    running.signal(signal.SIGTERM)
    done = running.wait()
    assert done.returncode == 1 and "stage the window again to power worker-4 off" in done.stderr
    window.write_text(mended)
    assert stage(lab, window)[0]["result"] == "staged"
    assert lab.power("status", "worker-4") == "off"
    assert not lease(lab)


@pytest.mark.soak
def test_a_halt_reaches_a_staging(lab):
    window = lab.window("rke2-worker")
    running = lab.pitwall_background("stage", window, "--yes", "--json")
    wait_until(lambda: lab.power("status", "worker-4") == "on")
    assert json.loads(lab.pitwall("halt", window, "--json").stdout) == {"result": "halted", "driven": True}
    done = running.wait()
    first, second = json.loads(done.stdout)["machines"]
    assert (done.returncode, first["left_on"], first["reason"]) == (1, True, "staging was halted")
    assert (second["result"], lab.power("status", second["node"])) == ("not-staged", "off")


@pytest.mark.soak
def test_staging_is_refused_while_a_replacement_is_open(lab):
    window = lab.window("rke2-worker")
    assert lab.pitwall("do", window, "power-on", "worker-4", "--yes").returncode == 0
    done = lab.pitwall("stage", window, "--yes")
    assert done.returncode == 1 and "is open" in done.stderr
    assert lab.power("status", "worker-5") == "off"


@pytest.mark.ci
@pytest.mark.finishes("talos-stage")
def test_talos_machines_are_staged_in_maintenance_mode(talos_lab):
    lab, talconfig = talos_lab, talos_lab.site / "talconfig.yaml"
    declared = talconfig.read_text()
    assert [each["result"] for each in stage(lab, lab.window("talos-add"))] == ["staged", "staged"]
    assert len(sent(lab, "power-on")) == 4

    (machine,) = stage(lab, lab.window("talos-rename", new={"disk": {"serial": "ANOTHER"}}))
    assert machine["result"] == "failed" and "no disk matches" in machine["reason"]
    (machine,) = stage(lab, lab.window("talos-replace-dead"))
    assert machine["result"] == "not-staged" and "192.0.2.13" in machine["reason"]

    assert {lab.power("status", vm) for vm in ("k8s-4", "worker-1", "k8s-3-new")} == {"off"}
    assert not lab.requests() and talconfig.read_text() == declared


@pytest.mark.soak
def test_a_talos_node_pulls_into_the_kubelets_namespace(talos_lab):
    lab, image, address = talos_lab, "lab.test/extra:3", talos_lab.machine("worker-1").ip
    window = lab.window("talos-add", only=1, images=image)
    (machine,) = stage(lab, window)
    assert (machine["result"], machine["images"][0]["state"]) == ("staged", "missing")
    assert "Talos keeps no images" in machine["images"][0]["reason"]
    done = lab.pitwall("run", window, "--yes", timeout=400)
    assert done.returncode == 1 and f"cannot pull {image}" in done.stderr

    publish(lab, "extra:3", b"extra")
    done = lab.pitwall("run", window, "--yes", "--resume")
    assert done.returncode == 0
    assert image in lab.talosctl("-n", address, "image", "list").stdout
    lab.talosctl("-n", address, "image", "pull", image)
    *_, ours, theirs = lab.requests("ImagePull")
    assert ours == theirs
