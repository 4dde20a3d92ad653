"""The Talos lab is what doc/dev/lab.md says, with the real talosctl and redfishtool as its judges."""

import hashlib
import json
import re
import time

import pytest
import yaml
from harness import run, wait_until

K8S_1, K8S_2, K8S_3 = (f"192.0.2.{octet}" for octet in (11, 12, 13))


def refusal(lab, *arguments):
    done = lab.talosctl(*arguments, check=False)
    assert done.returncode != 0, done.stdout
    return done.stdout + done.stderr


def spec(lab, *arguments):
    return json.loads(lab.talosctl("get", *arguments, "-o", "json").stdout)["spec"]


def specs(lab, *arguments):
    """By ID, in the order of the reply."""
    found = yaml.safe_load_all(lab.talosctl("get", *arguments, "-o", "yaml").stdout)
    return {each["metadata"]["id"]: each["spec"] for each in found}


def at(address):
    return "-e", address, "-n", address


def blank(lab, name):
    return "--insecure", "-n", lab.machine(name).maintenance_ip


def stage(lab, *target):
    return spec(lab, "machinestatus", *target)["stage"]


def booted(lab, *target):
    """The version and the schematic."""
    extensions = {it["metadata"]["name"]: it["metadata"] for it in specs(lab, "extensions", *target).values()}
    return spec(lab, "version", *target)["version"], extensions.get("schematic", {}).get("version")


def services(lab, *target):
    return dict(line.split()[1:3] for line in lab.talosctl(*target, "service").stdout.splitlines()[1:])


def boot_id(lab, name):
    return lab.on(name, "cat /proc/sys/kernel/random/boot_id").strip()


def apply(lab, name, text, *flags, **options):
    return lab.talosctl("apply-config", *blank(lab, name), "-f", "/dev/stdin", *flags, stdin=text, **options)


def validate(lab, text, **options):
    return lab.talosctl("validate", "--mode=metal", "--config=/dev/stdin", stdin=text, **options)


def volume(kind, name, match, **sizes):
    provisioning = {"diskSelector": {"match": match}} | sizes
    return {"apiVersion": "v1alpha1", "kind": kind, "name": name, "provisioning": provisioning}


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
    lab.iso("k8s-4", "v1.12.6")
    redfishtool(lab, "k8s-4", "reset", "On")
    target = ["--insecure", "-n", machine.maintenance_ip]
    wait_until(lambda: spec(lab, "links", "eth0", *target)["hardwareAddr"] == machine.mac)
    assert "not implemented in maintenance mode" in refusal(lab, "version", *target)

    config = lab.declare("k8s-4")
    lab.talosctl("validate", "--mode=metal", "--config", config)
    pin = (lab.directory / "machines/k8s-4/fingerprint").read_text().strip()
    command = ["apply-config", *target, f"--cert-fingerprint={pin}", "-f", config]
    assert "not supported in maintenance mode" in refusal(lab, *command, "--mode=no-reboot")
    config.write_text(config.read_text().replace(machine.serial, "SYS-another"))
    assert "no disks matched" in refusal(lab, *command)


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


@pytest.mark.soak
def test_the_trusted_api_answers_from_the_iso_during_the_install(talos_lab):
    lab, target = talos_lab, at(talos_lab.machine("k8s-4").ip)
    lab.iso("k8s-4", "v1.13.2", lab.STOCK)
    lab.fault("install-held", "k8s-4")
    lab.fault("reboot-held", "k8s-4")
    lab.boot("k8s-4")
    assert "v1.13.2" in lab.talosctl("version", *blank(lab, "k8s-4")).stdout
    assert "not authorized" in refusal(lab, "reset", "--wait=false", *blank(lab, "k8s-4"))
    assert "not authorized" in refusal(lab, "get", "operatorspecs", *blank(lab, "k8s-4"))
    assert "transport" not in spec(lab, "disks", "zram0", *blank(lab, "k8s-4"))
    config = lab.machine_config("k8s-4", hostname="k8s-4.lab.example")
    apply(lab, "k8s-4", config, "--mode=staged")
    assert stage(lab, *blank(lab, "k8s-4")) == "maintenance"
    apply(lab, "k8s-4", config, "--mode=no-reboot")

    wait_until(lambda: stage(lab, *target) == "installing")
    assert booted(lab, *target) == ("v1.13.2", lab.STOCK) and not specs(lab, "systemdisk", *target)
    assert spec(lab, "machinestatus", *target)["status"]["ready"]
    assert not {"cri", "etcd", "kubelet", "trustd"} & services(lab, *target).keys()
    lab.talosctl(*target, "reset", "--wait=false")  # which is answered, and then dropped
    lab.clear("install-held", "k8s-4")
    wait_until(lambda: specs(lab, "systemdisk", *target))
    assert stage(lab, *target) == "installing" and booted(lab, *target) == ("v1.13.2", lab.STOCK)

    lab.clear("reboot-held", "k8s-4")
    wait_until(lambda: "k8s-4" in voters(lab) and lab.ready("k8s-4"), 180)
    assert booted(lab, *target) == (lab.VERSION, lab.SCHEMATIC) and not lab.wiped("k8s-4")
    assert spec(lab, "hostname", *target) == {"hostname": "k8s-4", "domainname": "lab.example"}


@pytest.mark.soak
def test_talos_1_12_installs_in_silence_and_only_the_node_takes_the_full_name(talos_lab):
    lab, machine, name = talos_lab, talos_lab.machine("k8s-4"), "k8s-4.lab.example"
    lab.use_site(version="v1.12.6")
    lab.fault("reboot-held", "k8s-4")
    lab.boot("k8s-4")
    native = apply(lab, "k8s-4", lab.machine_config("k8s-4", "1.14"), check=False)
    assert '"DiscoveryServiceConfig" "v1alpha1": not registered' in native.stderr
    fully = {"machine": {"kubelet": {"registerWithFQDN": True}}}
    apply(lab, "k8s-4", lab.machine_config("k8s-4", "v1alpha1", fully, hostname=name))
    wait_until(lambda: lab.partitions("k8s-4"))
    assert "connection refused" in refusal(lab, *at(machine.ip), "version")
    lab.clear("reboot-held", "k8s-4")
    wait_until(lambda: "k8s-4" in voters(lab) and lab.ready(name), 180)
    assert {each["status"]["nodeInfo"]["osImage"] for each in lab.get("nodes")} == {"Talos (v1.12.6)"}


@pytest.mark.soak
def test_talos_1_14_installs_by_its_controller(talos_lab):
    lab, machine = talos_lab, talos_lab.machine("k8s-4")
    target, zone = at(machine.ip), {"kind": "KubeNodeConfig", "labels": {"topology.kubernetes.io/zone": "c"}}

    def status():
        return spec(lab, "unattendedinstallstatus", *target)

    lab.iso("k8s-4", "v1.14.0", None)
    lab.fault("install-fails", "k8s-4")
    lab.boot("k8s-4")
    both = lab.machine_config("k8s-4", "1.14", {"machine": {"install": {"disk": "/dev/sda"}}})
    assert "already set in v1alpha1 config" in apply(lab, "k8s-4", both, check=False).stderr
    config = lab.machine_config("k8s-4", "1.14", zone)
    apply(lab, "k8s-4", config.replace(machine.serial, "SYS-another"))
    wait_until(lambda: status().get("error") == "no disk matched the selector")
    assert stage(lab, *target) == "booting" and booted(lab, *target) == ("v1.14.0", None)

    again = [*target, "apply-config", "-f", "/dev/stdin"]
    assert (
        "REBOOT mode is not supported"
        in lab.talosctl(*again, "-m", "reboot", stdin=config, check=False).stderr
    )
    lab.talosctl(*again, stdin=config)
    wait_until(lambda: status().get("phase") == "failed")
    first = spec(lab, "bootid", *target)["bootID"]
    lab.clear("install-fails", "k8s-4")
    wait_until(
        lambda: "k8s-4" in voters(lab) and lab.ready("k8s-4") and stage(lab, *target) == "running", 180
    )
    assert status()["phase"] == "installed" and booted(lab, *target) == ("v1.14.0", lab.SCHEMATIC)
    assert first != spec(lab, "bootid", *target)["bootID"] == boot_id(lab, "k8s-4")
    labels = {"topology.kubernetes.io/zone": "c", "node-role.kubernetes.io/control-plane": ""}
    wait_until(lambda: labels.items() <= lab.get("node", "k8s-4")["metadata"]["labels"].items())
    assert "bootid" in refusal(lab, "get", "bootid", *at(K8S_1))


@pytest.mark.soak
@pytest.mark.parametrize("cause", ["install-fails", "no such disk", "older installer"])
def test_a_failed_install_returns_to_maintenance_mode(talos_lab, cause):
    lab, config = talos_lab, talos_lab.machine_config("worker-1")
    if cause == "install-fails":
        lab.fault(cause, "worker-1")
    elif cause == "no such disk":
        disk = {"disk": "/dev/nvme0n1", "diskSelector": {"$patch": "delete"}}
        config = lab.machine_config("worker-1", patch={"machine": {"install": disk}})
    else:
        config = config.replace(lab.VERSION, "v1.11.5")
    lab.boot("worker-1")
    first = boot_id(lab, "worker-1")
    apply(lab, "worker-1", config)
    wait_until(lambda: boot_id(lab, "worker-1") != first)
    wait_until(lambda: stage(lab, *blank(lab, "worker-1")) == "maintenance")
    assert not lab.partitions("worker-1")


@pytest.mark.soak
@pytest.mark.parametrize("version", ["v1.12.6", "v1.13.2"])
def test_a_machine_that_is_installed_already_keeps_its_disk_and_version(talos_lab, version):
    lab, target = talos_lab, at(talos_lab.machine("worker-1").ip)
    lab.preinstall("worker-1", version, lab.STOCK, "sdb")
    lab.boot("worker-1")
    first = boot_id(lab, "worker-1")
    assert spec(lab, "systemdisk", *blank(lab, "worker-1"))["devPath"] == "/dev/sdb"
    apply(lab, "worker-1", lab.machine_config("worker-1"))
    wait_until(lambda: lab.ready("worker-1"), 180)
    assert booted(lab, *target) == (version, lab.STOCK) and boot_id(lab, "worker-1") == first
    assert list(lab.partitions("worker-1")) == ["/dev/sdb"]


STATIC = {"addresses": ["192.0.2.21/24"]}
BOND = {"mode": "802.3ad", "deviceSelectors": [{"driver": "igb"}, {"busPath": "0000:02:*"}]}


@pytest.mark.soak
@pytest.mark.parametrize(
    "interface, old_style, new_style",
    [
        ({"interface": "enp3s0"} | STATIC, "192.0.2.121", None),
        ({"deviceSelector": {"pciID": "8086:10fb"}} | STATIC, "192.0.2.121", None),
        ({"interface": "eth1"} | STATIC, "192.0.2.121", None),
        ({"interface": "eth0", "mtu": 9000}, None, None),
        ({"deviceSelector": {"physical": True}} | STATIC, "192.0.2.21", None),
        ({"interface": "eth0", "dhcp": True}, "192.0.2.121", "192.0.2.121"),
        ({"interface": "br0", "bridge": {"interfaces": ["eth0"]}} | STATIC, "192.0.2.21", "192.0.2.21"),
        ({"interface": "bond0", "bond": BOND, "vlans": [{"vlanId": 7} | STATIC]}, "192.0.2.21", "192.0.2.21"),
    ],
)
def test_the_address_follows_the_links(talos_lab, interface, old_style, new_style):
    lab = talos_lab
    lab.fault("install-held", "worker-1")
    for style, address in (("v1alpha1", old_style), ("1.12", new_style)):
        validate(lab, config := lab.machine_config("worker-1", style, interfaces=[interface]))
        lab.boot("worker-1")
        apply(lab, "worker-1", config)
        if address:
            wait_until(lambda address=address: stage(lab, *at(address)) == "installing")
        else:
            wait_until(lambda: not lab.on("worker-1", "ip -4 address show eth0"))
        lab.power("off", "worker-1")


@pytest.mark.soak
def test_a_mac_in_capitals_leaves_the_machine_dark_and_blank(talos_lab):
    lab, mac = talos_lab, talos_lab.machine("k8s-4").mac
    lab.boot("k8s-4")
    apply(lab, "k8s-4", lab.machine_config("k8s-4").replace(mac, mac.upper()))
    wait_until(lambda: not lab.on("k8s-4", "ip -4 address show eth0"))
    lab.power("off", "k8s-4")
    lab.boot("k8s-4")


@pytest.mark.soak
def test_a_reservation_names_a_machine_that_its_config_does_not(talos_lab):
    lab = talos_lab
    lab.reserve("worker-1")
    lab.boot("worker-1")
    unnamed = {"machine": {"network": {"$patch": "delete"}}}
    apply(lab, "worker-1", lab.machine_config("worker-1", "v1alpha1", unnamed))
    wait_until(lambda: lab.ready("worker-1"), 180)
    assert spec(lab, "operatorspecs", "dhcp4/eth0", *at("192.0.2.21"))["layer"] == "default"


@pytest.mark.soak
@pytest.mark.parametrize(
    "match",
    [
        "disk.size > 500u * GB && !system_disk",
        "disk.symlinks.exists(it, it.endsWith('DATA-k8s-4')) || glob('x*', disk.model)",
        "disk.size > 500 * GB",
        "disk.serial_number == 'x'",
        "disk.serial",
    ],
)
def test_a_disk_selector_is_valid_exactly_if_talosctl_says_so(talos_lab, match):
    lab = talos_lab
    config = lab.machine_config("k8s-4", patch=volume("UserVolumeConfig", "data", match, minSize="1GiB"))
    lab.boot("k8s-4")
    verdict = apply(lab, "k8s-4", config, "--dry-run", check=False)
    assert verdict.returncode == validate(lab, config, check=False).returncode, verdict.stderr


@pytest.mark.soak
@pytest.mark.parametrize("ephemeral, wiped", [("sda", ["/dev/sda"]), ("sdb", ["/dev/sda", "/dev/sdb"])])
def test_a_reset_wipes_each_disk_that_holds_a_system_volume(talos_lab, ephemeral, wiped):
    lab, target = talos_lab, at(talos_lab.machine("worker-1").ip)
    volumes = [
        volume("VolumeConfig", "EPHEMERAL", f"disk.dev_path == '/dev/{ephemeral}'", maxSize="100GiB"),
        volume("UserVolumeConfig", "near", "system_disk", maxSize="10GiB"),
        volume("UserVolumeConfig", "far", "disk.serial.startsWith('DATA-')", minSize="10GiB"),
    ]
    validate(lab, config := lab.machine_config("worker-1", patch=volumes))
    lab.boot("worker-1")
    assert spec(lab, "volumestatus", "META", *blank(lab, "worker-1"))["phase"] == "missing"
    apply(lab, "worker-1", config)
    wait_until(lambda: lab.ready("worker-1"), 180)
    homes = {name: it.get("parentLocation") for name, it in specs(lab, "volumestatus", *target).items()}
    assert homes == dict.fromkeys(["META", "STATE", "u-near"], "/dev/sda") | {
        "EPHEMERAL": f"/dev/{ephemeral}",
        "ETCD": None,
        "u-far": "/dev/sdb",
    }
    lab.talosctl(*target, "reset", "--wait=false", "--graceful=false")
    wait_until(lambda: lab.wiped("worker-1") == wiped)
    assert lab.partitions("worker-1") == ({"/dev/sdb": ["u-far"]} if ephemeral == "sda" else {})


@pytest.mark.soak
def test_the_site_with_vlans_takes_a_node_and_a_reset_of_the_lab_undoes_it(talos_lab):
    lab, target = talos_lab, at(talos_lab.machine("k8s-4").ip)

    def zone(name):
        return lab.get("node", name)["metadata"]["labels"].get("topology.kubernetes.io/zone")

    first = boot_id(lab, "k8s-1")
    lab.use_site("vlan")
    assert (zone("k8s-1"), boot_id(lab, "k8s-1"), lab.requests()) == ("rack-a", first, [])
    assert booted(lab, *at(K8S_1)) == (lab.VERSION, lab.SCHEMATIC)
    validate(lab, lab.declare("worker-1").read_text())
    validate(lab, install(lab, "k8s-4").read_text())
    wait_until(lambda: "k8s-4" in voters(lab) and lab.ready("k8s-4") and zone("k8s-4") == "rack-a", 180)

    links, macs = specs(lab, "links", *target), lab.machine("k8s-4").macs
    vlan, member = links["ethSel0.20"], links["eth2"]
    assert (vlan["kind"], vlan["vlan"]["vlanID"], vlan["linkIndex"]) == ("vlan", 20, links["eth0"]["index"])
    assert (member["masterIndex"], member["alias"]) == (links["bond0"]["index"], "bond0-m1")
    assert (member["hardwareAddr"], member["permanentAddr"]) == (macs[1], macs[2])
    addresses = {"eth0/192.0.2.14/24", "ethSel0.20/198.51.100.14/24", "bond0/203.0.113.14/24"}
    assert addresses <= specs(lab, "addresses", *target).keys()
    assert list(specs(lab, "operatorspecs", *target)) == ["vip/eth0/192.0.2.10"]
    assert spec(lab, "volumestatus", "u-data", *target)["location"] == "/dev/sdb1"

    six = {"addresses": [{"address": "2001:db8::12/64"}], "routes": [{"gateway": "2001:db8::1"}]}
    lab.reinstall("k8s-2", {"kind": "LinkConfig", "name": "ethSel0"} | six, version="v1.14.0")
    defaults = [it["gateway"] for it in specs(lab, "routes", *at(K8S_2)).values() if not it["dst"]]
    assert defaults == ["2001:db8::1", "192.0.2.1"]

    assert lab.reset()
    assert (zone("k8s-1"), zone("k8s-3"), booted(lab, *at(K8S_2))[0]) == (None, "rack-b", lab.VERSION)
    assert "ethSel0.20" not in specs(lab, "links", *at(K8S_1)) and "/dev/sdb" not in lab.partitions("k8s-1")


@pytest.mark.soak
def test_secure_boot_needs_the_signed_installer(talos_lab):
    lab = talos_lab
    signed = "\ncontrolPlane:\n  machineSpec:\n    secureboot: true\n"
    lab.use_site("vlan", lambda text: text.replace("\ncontrolPlane:\n", signed))
    assert spec(lab, "securitystate", *at(K8S_1))["secureBoot"]
    assert f"/metal-installer-secureboot/{lab.SCHEMATIC}:" in lab.declare("k8s-4").read_text()
    for name in ("k8s-4", "worker-1"):
        lab.secure_boot(name)
        lab.boot(name)
    apply(lab, "k8s-4", (lab.site / "clusterconfig/lab-k8s-4.lab.example.yaml").read_text())
    apply(lab, "worker-1", lab.machine_config("worker-1"))
    wait_until(lambda: lab.ready("k8s-4"), 180)
    wait_until(lambda: "secure boot violation" in lab.log_tails())
    assert not lab.get("node", "worker-1")


@pytest.mark.soak
def test_the_sites_tools_render_and_refuse(talos_lab, monkeypatch):
    lab, machine = talos_lab, talos_lab.machine("k8s-4")
    script = lab.site / "machine-config"
    facts = {"NEW": "k8s-4", "IP": machine.ip, "MAC": machine.mac, "DISK_SERIAL": machine.serial}
    env = {f"PITWALL_{name}": value for name, value in facts.items()}
    for style in ("v1alpha1", "1.12", "1.14"):
        assert run(script, "--style", style, env=env).stdout == lab.machine_config("k8s-4", style)
    assert "not set: PITWALL_MAC" in run(script, env=env | {"PITWALL_MAC": None}, check=False).stderr

    monkeypatch.chdir(lab.site)
    text = (talconfig := lab.site / "talconfig.yaml").read_text()
    talconfig.write_text(re.sub(r"talosImageURL: .*", "ignoreHostname: true", text))
    run("talhelper", "genconfig")
    validate(lab, rendered := (lab.site / "clusterconfig/lab-k8s-1.yaml").read_text())
    assert "auto: stable" in rendered and f"/metal-installer/{lab.STOCK}:" in rendered
    talconfig.write_text(text.replace('ipAddress: "192.0.2.12"', ""))
    refused = run("talhelper", "genconfig", check=False)
    assert '"nodes[1].ipAddress" is required' in refused.stdout and "ipAddress" not in refused.stderr
    assert refused.returncode == 1
