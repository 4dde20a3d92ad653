"""The three Talos runbooks, with kubectl, etcdctl and the real talosctl as witnesses."""

import hashlib
import json
import re
import shutil

import pytest
import yaml
from harness import keys, wait_until
from harness.servers import a_kubelet_outlives_its_node
from harness.talos_runs import FOUNDERS, assert_untouched, kill, run, talconfig, voters


def sent(lab, method):
    """The machine and the request of the one such call that was carried out."""
    (entry,) = [each for each in lab.requests(method) if each["code"] == 0]
    return entry["machine"], entry["request"]


def as_talosctl(lab, *arguments):
    """What talosctl sends for these arguments. It asks as a reader, so the request is logged and refused."""
    target = [f"--talosconfig={lab.directory}/talos/reader", "-e", "192.0.2.11", "-n", "192.0.2.11"]
    before = len(lab.requests())
    assert "not authorized" in lab.talosctl(*target, *arguments, check=False).stderr
    request = lab.requests()[before]["request"]
    request.pop("try_mode_timeout", None)  # talosctl always sends it, and only the mode "try" reads it
    return request


def applied_as_talosctl_would(lab, machine):
    config = lab.site / f"clusterconfig/lab-{lab.machine(machine).hostname}.yaml"
    return sent(lab, "ApplyConfiguration") == (machine, as_talosctl(lab, "apply-config", "-f", config))


def steps(console, *titles):
    for title in titles:
        keys.step(console, title)


def cross(console, title):
    """Takes the step that is the point of no return."""
    console.wait_for(rf"every gate allows {title}\b", timeout=120)
    console.press("s")
    console.wait_for(r"\[ \] Cross the point of no return")
    console.press("Space")
    console.wait_for(r"\[x\] Cross")
    console.press("Tab")
    keys.confirm(console, title)


def test_a_wrong_plan_is_refused_before_any_change(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    lab.boot("k8s-4")
    pin = (lab.directory / "machines/worker-1/fingerprint").read_text().strip()
    for new, reason in [
        ({"disk": {"serial": "SYS-k8s-9"}}, "no disk matches serial SYS-k8s-9; it has /dev/sda SYS-k8s-4"),
        ({"mac": "00:50:56:00:00:99"}, "no link has the MAC 00:50:56:00:00:99"),
        ({"name": "k8s-2"}, "a Node named k8s-2 exists already"),
        ({"fingerprint": pin}, "its certificate lacks the window's fingerprint"),
    ]:
        assert reason in run(lab, lab.window("talos-add", only=0, new=new), status=1)
    lab.fault("flux-broken")
    done = lab.pitwall("check", lab.window("talos-add"), "--wait=1m")
    assert done.returncode == 0 and "flux-system/apps BuildFailed, from before the window" in done.stdout
    lab.clear("flux-broken")

    lab.fault("etcd-unhealthy", "k8s-2")
    window = lab.window("talos-add", timeouts={"etcd-health": "1s", "join-config": "1s"})
    # Until the VIP has left k8s-2, the refusal may be for its API server.
    wait_until(lambda: re.search(r"etcd-health.*k8s-2 does not answer", run(lab, window, status=1)), 120)
    lab.clear("etcd-unhealthy", "k8s-2")
    assert_untouched(lab, before)


@pytest.mark.ci
def test_a_person_confirms_the_certificate_that_no_window_pins(talos_lab, console):
    lab, before = talos_lab, talconfig(talos_lab)
    window = lab.window("talos-add", only=1, new={"fingerprint": None})
    assert "give it 'fingerprint' from its console, or 'fingerprint: none'" in run(lab, window, status=1)
    assert_untouched(lab, before)
    assert lab.power("status", "worker-1") == "off"

    for action in (["power-on", "worker-1"], ["scaffold", "worker-1"], ["render"]):
        assert lab.pitwall("check", window, "--wait=2m").returncode == 0
        assert lab.pitwall("do", window, *action, "--yes").returncode == 0
    pin = (lab.directory / "machines/worker-1/fingerprint").read_text().strip()
    refused = lab.pitwall("do", window, "apply", "worker-1", "--yes", "--repeat", "--force")
    assert refused.returncode == 1 and f"{pin}\" needs 'fingerprint' in the window" in refused.stderr
    assert not lab.requests("ApplyConfiguration")

    screen = console(window)
    screen.wait_for("every gate allows", timeout=60)
    keys.verb(screen, "apply worker-1")
    screen.wait_for(rf"\[ \] Its console shows {re.escape(pin)}")
    screen.press("Space")
    screen.wait_for(r"\[x\] Its console")
    screen.press("Tab")
    keys.confirm(screen, "apply worker-1")
    wait_until(lambda: lab.requests("ApplyConfiguration"))
    assert [each["basis"] for each in lab.journal() if each.get("basis") == pin]


@pytest.mark.soak
def test_a_dead_endpoint_is_passed_over_and_omni_is_refused(talos_lab, tmp_path):
    lab = talos_lab
    config = yaml.safe_load((lab.site / "clusterconfig/talosconfig").read_text())
    config["contexts"][config["context"]]["endpoints"].insert(0, "192.0.2.11:50001")
    config["contexts"]["omni"] = {"auth": {"siderov1": {"identity": "operator"}}}
    (path := tmp_path / "talosconfig").write_text(yaml.safe_dump(config))
    done = lab.pitwall("check", lab.window("talos-rename", talos={"config": str(path)}), "--wait", "2m")
    assert done.returncode == 0 and "3/3 voters" in done.stdout, done.stdout
    done = lab.pitwall("check", lab.window("talos-rename", talos={"config": str(path), "context": "omni"}))
    assert done.returncode == 1 and "context omni is Omni's" in done.stdout, done.stdout


def test_a_failed_add_rolls_back(talos_lab):
    (talos_lab.site / "talconfig.yaml").write_text(talconfig(talos_lab), encoding="utf-8-sig")
    lab, before = talos_lab, talconfig(talos_lab)
    lab.fault("older-talos", "k8s-4")
    lab.fault("failed-service", "k8s-4")
    pin = (lab.directory / "machines/k8s-4/fingerprint").read_text().strip()
    window = lab.window("talos-add", only=0, new={"fingerprint": pin})
    assert f"STOP version-skew on k8s-4: runs Talos v1.11.5, not {lab.VERSION}" in run(lab, window, status=1)
    assert applied_as_talosctl_would(lab, "k8s-4")
    wait_until(lambda: "k8s-4" in voters(lab) and lab.ready("k8s-4"), 400)
    wait_until(
        lambda: (
            re.search("4/4 voters", seen := lab.pitwall("check", window).stdout)
            and "ext-iscsid Failed" in seen
        ),
        120,
    )

    done = lab.pitwall("rollback", window, "--yes", timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sent(lab, "Reset") == ("k8s-4", as_talosctl(lab, "reset", "--wait=false"))
    assert voters(lab) == FOUNDERS and not lab.get("node", "k8s-4")
    assert talconfig(lab) == before
    assert "192.0.2.14" not in (lab.site / "clusterconfig/talosconfig").read_text()


def assert_renamed(lab, before):
    assert voters(lab) == ["k8s-1", "k8s-2", "k8s-4"]
    assert lab.ready("k8s-4") and not lab.get("node", "k8s-3")
    assert applied_as_talosctl_would(lab, "k8s-4")
    assert sent(lab, "Reset") == ("k8s-3", as_talosctl(lab, "reset", "--wait=false"))
    assert not lab.requests("EtcdRemoveMemberByID")
    head, tail = before[: before.index("\n  # Rack B")], before[before.index("\n# Global") :]
    assert talconfig(lab).startswith(head) and talconfig(lab).endswith(tail)
    assert 'hostname: "k8s-3"' not in talconfig(lab) and 'serial: "SYS-k8s-4"' in talconfig(lab)
    assert lab.get("pod", "db-0", "-n", "shop")["spec"]["nodeName"] != "k8s-3"


@pytest.mark.soak
def test_a_rename_from_the_keys(talos_lab, console):
    lab, before = talos_lab, talconfig(talos_lab)
    screen = console(lab.window("talos-rename"))
    steps(screen, "snapshot", "power-on k8s-4", "scaffold k8s-4", "render")
    screen.wait_for("every gate allows apply k8s-4")
    screen.press("I")
    screen.wait_for(r"Overwrites /dev/sda, .* serial SYS-k8s-4")
    keys.confirm(screen, "apply k8s-4")
    screen.wait_for("every gate allows run-canary k8s-4", timeout=400)
    assert voters(lab) == [*FOUNDERS, "k8s-4"]
    steps(screen, "run-canary k8s-4", "cordon k8s-3", "drain k8s-3")

    screen.wait_for("every gate allows move-leader", timeout=300)
    old = next(each["ID"] for each in lab.members() if each["name"] == "k8s-3")
    wait_until(lambda: lab.etcdctl("move-leader", f"{old:x}"))
    steps(screen, "move-leader k8s-3")
    cross(screen, "reset k8s-3")
    steps(screen, "delete-node k8s-3", "remove-block k8s-3", "render")
    screen.wait_for("FINISHED", timeout=120)
    assert_renamed(lab, before)
    assert sent(lab, "EtcdForfeitLeadership") == ("k8s-3", as_talosctl(lab, "etcd", "forfeit-leadership"))


@pytest.mark.ci
@pytest.mark.finishes("talos-rename")
def test_a_rename_runs_through_vsphere(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    old, new = ({"bmc": None, "vm": f"/dc1/vm/{name}"} for name in ("k8s-3", "k8s-4"))
    output = run(lab, lab.window("talos-rename", old=old, new=new))
    assert_renamed(lab, before)
    assert "It keeps ./patches/k8s-3/labels.yaml" in output
    assert "feat(talos): join k8s-4 as control-plane" in output and "feat(talos): retire k8s-3" in output


def assert_replaced(lab, before, dead):
    old, new = lab.machine("k8s-3"), lab.machine("k8s-3-new")
    assert voters(lab) == FOUNDERS and dead not in [each["ID"] for each in lab.members()]
    assert lab.ready("k8s-3") and lab.get("node", "k8s-3")["status"]["nodeInfo"]["systemUUID"] == new.uuid
    assert talconfig(lab) == before.replace(old.serial, new.serial).replace(old.mac, new.mac)
    assert applied_as_talosctl_would(lab, "k8s-3-new")
    assert sent(lab, "EtcdRemoveMemberByID")[1] == as_talosctl(lab, "etcd", "remove-member", f"{dead:x}")


@pytest.mark.ci
@pytest.mark.finishes("talos-replace-dead")
def test_a_dead_node_with_a_dead_bmc_is_replaced(talos_lab, tmp_path):
    lab, before = talos_lab, talconfig(talos_lab)
    dead = kill(lab)
    lab.fault("bmc-dead", "k8s-3")
    window = lab.window("talos-replace-dead", snapshot={"directory": str(tmp_path / "snapshots")})
    assert "--attest" in run(lab, window, status=1)
    assert not lab.requests() and not lab.get("node", "k8s-3")["spec"].get("unschedulable")
    output = run(lab, window, "--resume", "--attest", "k8s-3")
    assert_replaced(lab, before, dead)
    assert any("attest" in json.dumps(each.get("consents", {})) for each in lab.journal())

    (snapshot,) = [file.read_bytes() for file in (tmp_path / "snapshots").iterdir()]
    assert hashlib.sha256(snapshot[:-32]).digest() == snapshot[-32:]
    secrets = re.findall(r"(?:token|secret|key): (\S{12,})", (lab.site / "talsecret.yaml").read_text())
    secrets.append((lab.directory / "bmc-password").read_text().strip())
    assert len(secrets) > 5 and not [each for each in secrets if each in output + json.dumps(lab.journal())]


@pytest.mark.soak
def test_a_dead_node_is_replaced_from_the_keys(talos_lab, console):
    lab, before = talos_lab, talconfig(talos_lab)
    dead = kill(lab)
    screen = console(lab.window("talos-replace-dead"))
    steps(screen, "snapshot", "power-off the old k8s-3", "out-of-service the old k8s-3")
    steps(screen, "power-on the new k8s-3", "scaffold the new k8s-3", "render")
    cross(screen, "remove-member the old k8s-3")
    steps(screen, "delete-node the old k8s-3", "apply the new k8s-3")
    screen.wait_for("every gate allows run-canary", timeout=400)
    steps(screen, "run-canary the new k8s-3")
    screen.wait_for("FINISHED", timeout=120)
    assert_replaced(lab, before, dead)


@pytest.mark.ci
@pytest.mark.finishes("talos-add")
def test_a_control_plane_and_a_worker_are_added(talos_lab):
    lab = talos_lab
    run(lab, lab.window("talos-add"), "--all")
    assert voters(lab) == [*FOUNDERS, "k8s-4"] and lab.ready("k8s-4") and lab.ready("worker-1")
    assert talconfig(lab).count("vip:") == 4


@pytest.mark.soak
def test_a_worker_is_added_from_the_keys_with_its_patch(talos_lab, console):
    lab = talos_lab
    shutil.copytree(lab.site / "patches/k8s-3", patches := lab.site / "patches/worker-1")
    screen = console(
        lab.window("talos-add", only=1, new={"mac": None, "patches": [f"{patches}/labels.yaml"]})
    )
    steps(screen, "power-on worker-1", "scaffold worker-1", "render", "apply worker-1")
    screen.wait_for("every gate allows run-canary", timeout=400)
    steps(screen, "run-canary worker-1")
    screen.wait_for("FINISHED", timeout=120)
    assert '"@./patches/worker-1/labels.yaml"' in talconfig(lab)
    new, model = (lab.get("node", name)["metadata"]["labels"] for name in ("worker-1", "k8s-3"))
    assert {key for key in model if "kubernetes.io" not in key} <= new.keys()
    assert lab.ready("worker-1") and voters(lab) == FOUNDERS


@pytest.mark.soak
def test_a_stuck_learner_is_reset_without_grace_and_removed(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    lab.fault("stuck-learner", "k8s-4")
    window = lab.window("talos-add", only=0, timeouts={"service": "45s"})
    assert "service" in run(lab, window, status=1)
    assert len(lab.members()) == 4
    done = lab.pitwall("rollback", window, "--yes", timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sent(lab, "Reset") == ("k8s-4", as_talosctl(lab, "reset", "--wait=false", "--graceful=false"))
    assert len(lab.members()) == 3 and not lab.get("node", "k8s-4") and talconfig(lab) == before


@pytest.mark.soak
def test_a_rendered_config_with_a_live_hostname_is_never_applied(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    render = "talhelper genconfig && cp clusterconfig/lab-k8s-2.yaml clusterconfig/lab-k8s-4.yaml"
    window = lab.window("talos-add", only=0, talos={"render": render})
    assert "its config has the hostname k8s-2, not k8s-4" in run(lab, window, status=1)
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert_untouched(lab, before)


@pytest.mark.soak
def test_a_refused_apply_leaves_nothing_to_reset(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    # Only Talos itself knows that a config needs an endpoint.
    (config := lab.scratch / "worker-1.yaml").write_text(
        re.sub(r"endpoint: \S+", "endpoint: ''", lab.machine_config("worker-1"))
    )
    window = lab.window("talos-add", only=1, new={"machine-config": str(config)}, talos={"mode": "no-reboot"})
    assert "endpoint" in run(lab, window, status=1)
    (refused,) = lab.requests()
    assert refused["request"] == as_talosctl(lab, "apply-config", "--mode=no-reboot", "-f", config)
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert not lab.requests("Reset") and talconfig(lab) == before


@pytest.mark.soak
def test_a_rollback_restarts_a_kubelet_that_outlived_its_node(talos_lab):
    lab = talos_lab
    run(lab, lab.window("talos-add", only=1))
    a_kubelet_outlives_its_node(lab, "talos-rename", "worker-1")
    assert sent(lab, "ServiceRestart") == ("worker-1", as_talosctl(lab, "service", "kubelet", "restart"))
