"""The Talos runbooks from machine configs that no talhelper has made."""

import json
import re

import pytest
from harness import keys, wait_until
from harness.talos_runs import FOUNDERS, assert_untouched, kill, run, talconfig, voters

WITHOUT_TALHELPER = {"talconfig": None, "render": None}
SECOND_DISK = """
apiVersion: v1alpha1
kind: VolumeConfig
name: EPHEMERAL
provisioning: {diskSelector: {match: "!system_disk && disk.transport != ''"}, maxSize: 100GiB}
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: media
provisioning: {diskSelector: {match: "!system_disk && disk.transport != ''"}, minSize: 100GiB}
"""


def window_of(lab, runbook, source, only=0, talos=None, **new):
    new = {key.replace("_", "-"): value for key, value in new.items()} | {"machine-config": str(source)}
    return lab.window(runbook, only=only, new=new, talos=WITHOUT_TALHELPER | (talos or {}))


def file_of(lab, text):
    path = lab.scratch / f"config-{len(list(lab.scratch.glob('config-*')))}"
    path.write_text(text)
    return path


def template(lab, *arguments):
    return f"command:{lab.site}/machine-config {' '.join(arguments)}"


def secrets(lab):
    return re.findall(r"(?:token|secret|key): (\S{12,})", (lab.site / "talsecret.yaml").read_text())


def check(lab, window, status):
    done = lab.pitwall("check", window, *(["--wait=1m"] if status == 0 else []))
    assert done.returncode == status, done.stdout + done.stderr
    assert not [each for each in secrets(lab) if each in done.stdout + done.stderr]
    return " ".join(done.stdout.split())


def test_check_refuses_a_config_while_its_machine_is_off(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    sound = lab.machine_config("k8s-4")
    leak = f"command:cat {file_of(lab, sound)}; echo no key for sops >&2; exit 3"
    for source, reason in [
        (file_of(lab, lab.machine_config("k8s-4", hostname="k8s-2")), "has the hostname k8s-2, not k8s-4"),
        (file_of(lab, sound.replace("192.0.2.14/", "192.0.2.15/")), "has the address 192.0.2.15/24"),
        (file_of(lab, sound.replace(lab.VERSION, "v1.13.0")), f"installs Talos v1.13.0, not {lab.VERSION}"),
        (file_of(lab, sound.replace(lab.SCHEMATIC, lab.STOCK)), "installs schematic none"),
        (file_of(lab, sound.replace("192.0.2.10\n", "192.0.2.9\n")), "lacks its peers' VIP 192.0.2.10"),
        (lab.scratch / "missing.yaml", "missing.yaml is missing"),
        (f"command:cat {file_of(lab, json.dumps(sound))}", "is one string, not a config"),
        (f"command:sed s/k8s-4/k8s-2/ {file_of(lab, sound)} | iconv -t UTF-16", "hostname k8s-2, not"),
        (leak, "its command exits with status 3: no key for sops"),
    ]:
        window = window_of(lab, "talos-rename", source)
        assert reason in check(lab, window, 1)
    assert "no key for sops" in run(lab, window, status=1)
    assert (
        "warn"
        not in check(lab, window_of(lab, "talos-rename", template(lab), mac=None, disk=None), 0).lower()
    )
    assert_untouched(lab, before)
    assert lab.power("status", "k8s-4") == "off"


@pytest.mark.ci
def test_check_judges_a_config_by_the_machine_that_has_booted(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    lab.iso("k8s-4", "v1.12.6", lab.STOCK)
    lab.preinstall("worker-1", "v1.12.6")
    lab.boot("k8s-4")
    lab.boot("worker-1")
    mac = lab.machine("k8s-4").mac
    legacy = lab.machine_config("k8s-4", "v1alpha1")
    elsewhere = [{"interface": "enp3s0", "addresses": ["192.0.2.14/24"]}]
    for text, reason in [
        (lab.machine_config("k8s-4", interfaces=elsewhere), f"on enp3s0, which it lacks; it has eth0 {mac}"),
        (legacy.replace(mac, mac.upper()), "Talos needs a MAC in lower case"),
        (lab.machine_config("k8s-4", "1.14"), "needs Talos 1.14, and it has booted v1.12.6"),
    ]:
        assert reason in check(lab, window_of(lab, "talos-add", file_of(lab, text)), 1)
    window = window_of(lab, "talos-add", file_of(lab, legacy), talos={"mode": "no-reboot"})
    assert "refuses 'mode: no-reboot'" in check(lab, window, 1)
    warnings = check(lab, window_of(lab, "talos-add", file_of(lab, legacy)), 0)
    assert "has booted Talos v1.12.6" in warnings and "has booted schematic 37656798" in warnings
    window = window_of(lab, "talos-add", template(lab), only=1)
    assert f"skips the install, so it keeps v1.12.6, not {lab.VERSION}" in check(lab, window, 1)
    assert_untouched(lab, before)


def test_a_script_without_consent_is_refused_before_its_first_change(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    text = lab.machine_config("k8s-4") + "---\napiVersion: v1alpha1\nkind: NotYetInventedConfig\n"
    output = run(lab, window_of(lab, "talos-rename", file_of(lab, text)), status=1)
    assert "k8s-4 needs --unverified: its config has a NotYetInventedConfig" in output
    assert_untouched(lab, before)
    assert lab.power("status", "k8s-4") == "off"


def test_a_command_is_never_told_a_guessed_role(talos_lab):
    lab, runs = talos_lab, file_of(talos_lab, "")
    window = window_of(lab, "talos-rename", template(lab, f"&& echo $PITWALL_ROLE >>{runs}"))
    config = json.loads(lab.kubectl("config", "view", "--raw", "--output=json"))
    config["clusters"][0]["cluster"]["server"] = "https://127.0.0.1:1"
    unreachable = lab.pitwall(
        "check", window, "--wait=3s", f"--kubeconfig={file_of(lab, json.dumps(config))}"
    )
    assert "127.0.0.1" in unreachable.stdout + unreachable.stderr and not runs.read_text()
    check(lab, window, 0)
    assert runs.read_text().split() == ["controlplane"]


@pytest.mark.soak
def test_a_failing_command_runs_ever_more_rarely(talos_lab, console):
    lab, runs = talos_lab, file_of(talos_lab, "")
    screen = console(window_of(lab, "talos-add", f"command:date +%s >>{runs}; exit 3"))
    wait_until(lambda: len(runs.read_text().split()) >= 3, timeout=120)
    first, second, third = map(int, runs.read_text().split())
    assert second - first >= 14 and third - second >= 29
    screen.press("q")
    screen.wait_exit()


@pytest.mark.ci
def test_a_dead_node_is_replaced_from_a_command(talos_lab):
    lab, before = talos_lab, talconfig(talos_lab)
    dead, runs = kill(lab), lab.scratch / "runs"
    source = template(lab, f'&& echo "$PITWALL_TRIAL,$PITWALL_MAC" >>{runs}')
    output = run(lab, window_of(lab, "talos-replace-dead", source, mac=None))
    new = lab.machine("k8s-3-new")
    assert voters(lab) == FOUNDERS and dead not in [each["ID"] for each in lab.members()]
    assert lab.ready("k8s-3") and lab.get("node", "k8s-3")["status"]["nodeInfo"]["systemUUID"] == new.uuid
    assert runs.read_text().split() == ["yes,02:00:00:00:00:00", f",{new.mac}"]
    assert talconfig(lab) == before and "git commit" not in output
    kept = output + "".join(
        path.read_text(errors="replace") for path in lab.scratch.rglob("*") if path.is_file()
    )
    assert not [each for each in secrets(lab) if each in kept + json.dumps(lab.journal())]


@pytest.mark.soak
def test_a_rename_from_a_file_keeps_the_hostname_apart_from_the_node(talos_lab, console):
    lab = talos_lab
    lab.reinstall("k8s-3", SECOND_DISK)
    config = file_of(lab, lab.machine_config("k8s-4", "v1alpha1", hostname="k8s-4.lab.example"))
    window = window_of(lab, "talos-rename", config, name="k8s-4.lab.example", disk=None, mac=None)
    screen = console(window)
    for title in ("snapshot", "power-on k8s-4", "apply k8s-4"):
        keys.step(screen, title)
    screen.wait_for("every gate allows run-canary k8s-4", timeout=400)
    for title in ("run-canary k8s-4", "cordon k8s-3", "drain k8s-3", "move-leader k8s-3"):
        keys.step(screen, title)
    screen.wait_for("every gate allows reset k8s-3", timeout=120)
    screen.press("s")
    screen.wait_for(r"(?s)Wipes /dev/sda.*Wipes /dev/sdb.*Wipes user volume u-media on /dev/sdb")
    screen.press("Escape")
    screen.wait_for_no(keys.DIALOG)
    screen.press("q")
    screen.wait_exit()
    run(lab, window, "--resume")
    assert voters(lab) == ["k8s-1", "k8s-2", "k8s-4"] and lab.ready("k8s-4") and not lab.get("node", "k8s-3")
    assert sorted(lab.wiped("k8s-3")) == ["/dev/sda", "/dev/sdb"]
    report = lab.pitwall("report", window).stdout
    assert "DATA-k8s-3" in report and "u-media" in report


@pytest.mark.soak
@pytest.mark.parametrize(("style", "version"), [("v1alpha1", "v1.12.6"), ("1.14", "v1.14.0")])
def test_a_worker_is_added_on_another_release(talos_lab, style, version):
    lab = talos_lab
    lab.iso("worker-1", version)
    image = f"factory.talos.dev/metal-installer/{lab.SCHEMATIC}:{version}"
    config = file_of(lab, lab.machine_config("worker-1", style, image=image))
    run(lab, window_of(lab, "talos-add", config, only=1, version=version, disk=None))
    assert lab.ready("worker-1") and version in lab.get("node", "worker-1")["status"]["nodeInfo"]["osImage"]
    assert "EPHEMERAL" in lab.partitions("worker-1")["/dev/sda"]


@pytest.mark.soak
def test_a_machine_with_talos_on_its_disk_joins_without_an_install(talos_lab):
    lab = talos_lab
    lab.preinstall("worker-1")
    run(lab, window_of(lab, "talos-add", template(lab), only=1, disk=None))
    assert lab.ready("worker-1")


@pytest.mark.ci
def test_an_apply_ends_only_once_the_machine_has_booted_from_its_disk(talos_lab, console):
    lab = talos_lab
    lab.iso("worker-1", "v1.13.0", lab.STOCK)
    lab.fault("reboot-held", "worker-1")
    screen = console(window_of(lab, "talos-add", template(lab), only=1))
    keys.step(screen, "power-on worker-1")
    keys.step(screen, "apply worker-1")
    wait_until(lambda: "/dev/sda" in lab.partitions("worker-1"), 120)
    screen.wait_for("is installing, and has yet to boot", timeout=60)
    lab.clear("reboot-held", "worker-1")
    screen.wait_for("every gate allows run-canary worker-1", timeout=400)
    assert not [each for each in lab.journal() if each["type"] == "stop"]


@pytest.mark.soak
def test_an_install_that_never_ends_is_rolled_back_without_a_reset(talos_lab):
    lab = talos_lab
    lab.fault("install-held", "worker-1")
    window = lab.window("talos-add", only=1, timeouts={"apply": "20s"})
    assert "has yet to boot from its disk" in run(lab, window, status=1)
    done = lab.pitwall("rollback", window, "--yes", timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not lab.requests("Reset") and lab.power("status", "worker-1") == "off"


@pytest.mark.soak
def test_an_install_that_fails_stops_the_run(talos_lab):
    talos_lab.fault("install-fails", "worker-1")
    assert "is in maintenance mode again" in run(talos_lab, talos_lab.window("talos-add", only=1), status=1)


@pytest.mark.soak
def test_a_failed_render_gives_both_of_its_streams(talos_lab):
    render = "echo 'field: nodes[3].installDisk is required'; echo 'please fix issues' >&2; exit 1"
    output = run(talos_lab, talos_lab.window("talos-add", only=1, talos={"render": render}), status=1)
    assert "exit status 1: field: nodes[3].installDisk is required; please fix issues" in output


@pytest.mark.ci
def test_a_failed_render_never_shows_a_config_that_it_printed(talos_lab):
    config = file_of(
        talos_lab, "machine:\n  registries: {config: {a.test: {auth: {password: hunter-two}}}}\n"
    )
    render = f"cat {config}; echo 'cannot write' >&2; exit 1"
    output = run(talos_lab, talos_lab.window("talos-add", only=1, talos={"render": render}), status=1)
    assert "exit status 1: cannot write" in output and "hunter-two" not in output + json.dumps(
        talos_lab.journal()
    )
