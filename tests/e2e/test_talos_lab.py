"""The Talos lab is what doc/dev/lab.md says, with the real talosctl and redfishtool as its judges."""

import hashlib
import json
import time

import pytest
from harness import run, wait_until

K8S_1, K8S_2, K8S_3 = (f"192.0.2.{octet}" for octet in (11, 12, 13))


def refusal(lab, *arguments):
    done = lab.talosctl(*arguments, check=False)
    assert done.returncode != 0, done.stdout
    return done.stdout + done.stderr


def spec(lab, *arguments):
    return json.loads(lab.talosctl("get", *arguments, "-o", "json").stdout)["spec"]


def voters(lab):
    return sorted(each["name"] for each in lab.members() if not each.get("isLearner"))


def redfishtool(lab, machine, *arguments, **options):
    password = (lab.directory / "bmc-password").read_text().strip()
    host = lab.machine(machine).bmc.removeprefix("https://")
    login = ["-r", host, "-S", "Always", "-A", "Session", "-u", "operator", "-p", password]
    return run("redfishtool", *login, "Systems", "-1", *arguments, **options)


def install(lab, name):
    config = lab.declare(name)
    lab.boot(name)
    lab.talosctl("apply-config", "--insecure", "-n", lab.machine(name).maintenance_ip, "-f", config)
    return config


@pytest.mark.soak
def test_talosctl_reads_the_cluster(talos_lab, tmp_path):
    lab = talos_lab
    listed = lab.talosctl("-e", K8S_1, "-n", "k8s-2", "etcd", "members").stdout
    assert [each["name"] for each in lab.members() if f"{each['ID']:016x}" not in listed] == []
    assert spec(lab, "machinestatus", "-e", K8S_1, "-n", K8S_3)["stage"] == "running"
    assert spec(lab, "disks", "sda", "-n", K8S_2)["serial"] == lab.machine("k8s-2").serial

    lab.talosctl("-n", K8S_2, "etcd", "snapshot", tmp_path / "db")
    snapshot = (tmp_path / "db").read_bytes()
    assert hashlib.sha256(snapshot[:-32]).digest() == snapshot[-32:]

    reader = f"--talosconfig={lab.directory}/talos/reader"
    assert "not authorized" in refusal(lab, reader, "-e", K8S_1, "-n", K8S_2, "reset", "--wait=false")
    assert "member not found" in refusal(lab, "-n", K8S_1, "etcd", "remove-member", "8e9e05c52164694d")
    assert [list(entry.values()) for entry in lab.requests()] == [
        ["k8s-2", "Reset", {"graceful": True}, 7],
        ["k8s-1", "EtcdRemoveMemberByID", {"member_id": 0x8E9E05C52164694D}, 5],
    ]


@pytest.mark.soak
def test_a_bmc_boots_a_machine_into_maintenance_mode(talos_lab):
    lab, machine = talos_lab, talos_lab.machine("k8s-4")
    redfishtool(lab, "k8s-4", "reset", "On")
    target = ["--insecure", "-n", machine.maintenance_ip]
    wait_until(lambda: spec(lab, "links", "eth0", *target)["hardwareAddr"] == machine.mac)
    assert "not implemented in maintenance mode" in refusal(lab, "version", *target)

    config = lab.declare("k8s-4")
    lab.talosctl("validate", "--mode=metal", "--config", config)
    pin = (lab.directory / "machines/k8s-4/fingerprint").read_text().strip()
    apply = ["apply-config", *target, f"--cert-fingerprint={pin}", "-f", config]
    assert "not supported in maintenance mode" in refusal(lab, *apply, "--mode=no-reboot")
    config.write_text(config.read_text().replace(machine.serial, "SYS-another"))
    assert "no disks matched" in refusal(lab, *apply)


@pytest.mark.soak
def test_a_bmc_shows_a_slow_shutdown_and_can_cut_it_short(talos_lab):
    lab = talos_lab

    def state():
        return json.loads(redfishtool(lab, "k8s-4", "get").stdout)["PowerState"]

    lab.fault("slow-shutdown", "k8s-4")
    lab.boot("k8s-4")
    redfishtool(lab, "k8s-4", "reset", "GracefulShutdown")
    wait_until(lambda: "machined" not in lab.on("k8s-4", "ps -e -o args"))
    assert state() == "PoweringOff" and lab.power("status", "k8s-4") == "on"
    redfishtool(lab, "k8s-4", "reset", "ForceOff")
    wait_until(lambda: state() == "Off", 10)


@pytest.mark.soak
def test_a_slow_bmc_answers_late_under_its_fingerprint(talos_lab):
    lab, host = talos_lab, talos_lab.machine("k8s-4").bmc.removeprefix("https://")
    shown = run("openssl", "s_client", "-connect", f"{host}:443", stdin="").stdout
    digest = run("openssl", "x509", "-noout", "-fingerprint", "-sha256", stdin=shown).stdout
    assert digest.strip().partition("=")[2] == lab.bmc_fingerprint()

    lab.fault("bmc-slow", "k8s-4")
    login = "operator:" + (lab.directory / "bmc-password").read_text().strip()
    system, began = f"https://{host}/redfish/v1/Systems/System.Embedded.1", time.monotonic()
    read = run("curl", "--silent", "--cacert", lab.directory / "pki/bmc-ca.crt", "--user", login, system)
    assert json.loads(read.stdout)["PowerState"] == "Off" and time.monotonic() - began >= 16


@pytest.mark.soak
def test_a_control_plane_joins_and_a_graceful_reset_takes_it_out(talos_lab):
    lab, machine = talos_lab, talos_lab.machine("k8s-4")
    config = install(lab, "k8s-4")
    digest = "sha256:" + hashlib.sha256(config.read_bytes()).hexdigest()
    assert lab.requests("ApplyConfiguration")[0]["request"]["data"] == digest
    wait_until(lambda: "k8s-4" in voters(lab) and lab.ready("k8s-4"), 180)
    target = ["-e", K8S_1, "-n", machine.ip]
    wait_until(lambda: spec(lab, "machinestatus", *target)["status"]["ready"])

    lab.talosctl(*target, "reset", "--wait=false", "--reboot")
    wait_until(
        lambda: spec(lab, "machinestatus", "-i", "-n", machine.maintenance_ip)["stage"] == "maintenance"
    )
    assert voters(lab) == ["k8s-1", "k8s-2", "k8s-3"]
    assert lab.get("node", "k8s-4")["spec"]["unschedulable"]


@pytest.mark.soak
def test_a_worker_forwards_nothing_and_shuts_down(talos_lab):
    lab, address = talos_lab, talos_lab.machine("worker-1").ip
    install(lab, "worker-1")
    wait_until(lambda: lab.ready("worker-1"), 180)
    assert "no request forwarding" in refusal(lab, "-e", address, "-n", K8S_1, "service")
    assert "only available on control plane" in refusal(lab, "-n", address, "etcd", "status")
    (lab.directory / "registry/shop:2").write_text("shop")
    lab.talosctl("-n", address, "image", "pull", "lab.test/shop:2")
    assert "lab.test/shop:2" in lab.talosctl("-n", address, "image", "list").stdout
    lab.talosctl("-n", address, "shutdown", "--wait=false")
    wait_until(lambda: json.loads(redfishtool(lab, "worker-1", "get").stdout)["PowerState"] == "Off")


@pytest.mark.soak
@pytest.mark.parametrize("call", ["service", "image list", "shutdown --wait=false"])
def test_a_call_is_forwarded_to_a_node_that_has_lost_its_power_since_the_last(talos_lab, call):
    lab = talos_lab
    lab.talosctl("-e", K8S_1, "-n", K8S_2, "service")
    lab.fault("power-cut", "k8s-2")
    lab.power("on", "k8s-2")
    wait_until(lambda: spec(lab, "machinestatus", "-e", K8S_2, "-n", K8S_2)["status"]["ready"], 180)
    done = lab.talosctl("-e", K8S_1, "-n", K8S_2, *call.split(), check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.soak
def test_faults_show_where_an_operator_looks(talos_lab):
    lab = talos_lab
    lab.fault("flux-broken")
    assert (
        lab.get("kustomization", "apps", "-n", "flux-system")["status"]["conditions"][0]["status"] == "False"
    )
    lab.fault("failed-service", "k8s-2")
    assert "Failed" in lab.talosctl("-n", K8S_2, "service").stdout
    lab.fault("etcd-unhealthy", "k8s-2")
    wait_until(lambda: "Health check failed" in lab.talosctl("-n", K8S_2, "service").stdout)
    lab.clear("etcd-unhealthy", "k8s-2")
    wait_until(lambda: spec(lab, "machinestatus", "-n", K8S_2)["status"]["ready"])

    lab.fault("stuck-learner", "k8s-4")
    install(lab, "k8s-4")
    wait_until(lambda: [each for each in lab.members() if each.get("isLearner")])
    assert spec(lab, "machinestatus", "-n", lab.machine("k8s-4").ip)["stage"] == "booting"


@pytest.mark.soak
def test_a_removed_member_that_is_reset_gracefully_reboots_unwiped(talos_lab):
    lab, address = talos_lab, talos_lab.machine("k8s-4").ip
    install(lab, "k8s-4")
    wait_until(lambda: "k8s-4" in voters(lab) and lab.ready("k8s-4"), 180)
    member = next(each["ID"] for each in lab.members() if each["name"] == "k8s-4")
    wait_until(lambda: lab.talosctl("-n", K8S_1, "etcd", "remove-member", f"{member:x}"))
    before = lab.on("k8s-4", "cat /proc/sys/kernel/random/boot_id")
    lab.talosctl("-n", address, "reset", "--wait=false")
    wait_until(lambda: lab.on("k8s-4", "cat /proc/sys/kernel/random/boot_id") != before)
    wait_until(lambda: spec(lab, "machinestatus", "-n", address)["stage"] == "booting")


@pytest.mark.soak
def test_new_hardware_takes_a_dead_nodes_place(talos_lab):
    lab = talos_lab
    dead = next(each["ID"] for each in lab.members() if each["name"] == "k8s-3")
    lab.fault("power-cut", "k8s-3")
    partial = lab.talosctl("-e", K8S_1, "-n", f"{K8S_2},{K8S_3}", "service", check=False)
    assert K8S_2 in partial.stdout and K8S_3 in partial.stderr

    def removed():
        """A removal that times out in the election may still land."""
        lab.talosctl("-e", K8S_1, "-n", K8S_1, "etcd", "remove-member", f"{dead:x}", check=False)
        return "k8s-3" not in voters(lab)

    wait_until(removed)
    lab.kubectl("delete", "node", "k8s-3")
    install(lab, "k8s-3-new")
    wait_until(lambda: "k8s-3" in voters(lab) and lab.ready("k8s-3"), 180)
    assert lab.get("node", "k8s-3")["status"]["nodeInfo"]["systemUUID"] == lab.machine("k8s-3-new").uuid
