"""A window need not state what only a Talos machine's boot reveals."""

import pytest
from harness import keys
from test_talos import assert_renamed, cross, run, steps, talconfig

UNSTATED = {"maintenance-ip": None, "fingerprint": None, "mac": None, "disk": None}
ADDRESS = "Which address does the console of {} show"
DISK = "Which disk of {} should Talos overwrite"


def settings(lab):
    return [(each["name"], each["text"]) for each in lab.journal() if each["type"] == "set"]


def fingerprint(lab, machine):
    return (lab.directory / f"machines/{machine}/fingerprint").read_text().strip()


def answer(screen, text, prompt="Answer"):
    screen.wait_for(rf"{prompt}[^:\n]*: ?_? *(│|$)")
    screen.type(text)
    screen.wait_for(rf"{prompt}[^:\n]*: {text.replace('+', '[+]')}")
    screen.press("Enter")


def test_a_rename_from_the_console_needs_no_edit_of_the_window(talos_lab, console):
    lab, before, machine = talos_lab, talconfig(talos_lab), talos_lab.machine("k8s-4")
    screen = console(lab.window("talos-rename", new=UNSTATED))
    steps(screen, "snapshot", "power-on k8s-4")
    screen.wait_for(f"s next: answer, or wait: {ADDRESS.format('k8s-4')}")
    screen.press("s")
    answer(screen, "192.0.2.11")
    screen.wait_for("192.0.2.11 is the address of the Node k8s-1")
    screen.press("C-u")
    answer(screen, machine.maintenance_ip)

    screen.wait_for(f"PAUSED +your answer is needed: {DISK.format('k8s-4')}")
    screen.press("s")
    screen.wait_for(r" 2  /dev/sdb, .* serial DATA-k8s-4")
    screen.press("Down")
    screen.wait_for(rf"▸ 1  /dev/sda, .* serial {machine.serial}")
    screen.press("Enter")

    steps(screen, "scaffold k8s-4", "render")
    screen.wait_for("every gate allows apply k8s-4")
    screen.press("s")
    assert screen.wait_for(r"\[ \] Its console shows (\S+)")[1] == fingerprint(lab, "k8s-4")
    assert f"serial {machine.serial}" in screen.screen()
    screen.press("Space")
    screen.wait_for(r"\[x\] Its console")
    screen.press("Tab")
    keys.confirm(screen, "apply k8s-4")
    screen.wait_for("every gate allows run-canary k8s-4", timeout=400)
    steps(screen, "run-canary k8s-4", "cordon k8s-3", "drain k8s-3")
    screen.wait_for("every gate allows move-leader", timeout=300)
    steps(screen, "move-leader k8s-3")
    cross(screen, "reset k8s-3")
    steps(screen, "delete-node k8s-3", "remove-block k8s-3", "render")
    screen.wait_for("FINISHED", timeout=120)
    assert_renamed(lab, before)
    assert settings(lab) == [("maintenance-ip", machine.maintenance_ip), ("disk", machine.serial)]


@pytest.mark.ci
def test_a_script_is_refused_at_an_open_choice_and_answers_with_set(talos_lab):
    lab, machine = talos_lab, talos_lab.machine("worker-1")
    window = lab.window("talos-add", only=1, new={"disk": None})
    said = run(lab, window, status=1)
    assert "1  /dev/sda" in said and machine.serial in said
    assert "'disk' in the window, or use `pitwall do WINDOW set worker-1 disk VALUE`" in said
    assert not [each for each in lab.journal() if each["type"] == "stop"]

    def set_disk(*value):
        return lab.pitwall("do", window, "set", "worker-1", "disk", *value, "--yes")

    assert set_disk().returncode == 2
    assert "no disk of worker-1 has the path /dev/sdz" in set_disk("/dev/sdz").stderr
    assert set_disk("/dev/sda").returncode == 0
    assert settings(lab) == [("disk", machine.serial)]
    run(lab, window, "--resume")
    assert "its replacement is finished" in set_disk("/dev/sdb").stderr


def test_a_command_asks_on_its_terminal(talos_lab, console):
    lab, machine = talos_lab, talos_lab.machine("worker-1")
    outdated = UNSTATED | {"maintenance-ip": machine.maintenance_ip, "fingerprint": fingerprint(lab, "k8s-4")}
    window = lab.window("talos-add", only=1, new=outdated)
    lab.boot("worker-1")
    screen = console("do", window, "scaffold", "worker-1", size=(120, 50))
    screen.wait_for("Which fingerprint does the console of worker-1 show")
    answer(screen, fingerprint(lab, "worker-1"))
    screen.wait_for(DISK.format("worker-1"))
    answer(screen, "9", "Number")
    screen.wait_for("there is no choice 9")
    answer(screen, "1", "Number")
    screen.wait_for(r"Go ahead\? \[y/N\]")
    screen.press("y", "Enter")
    assert screen.wait_exit() == 0
    assert machine.serial in talconfig(lab)


def test_a_staging_asks_once_for_both_boots_and_fails_a_script(talos_lab, console):
    lab, machine = talos_lab, talos_lab.machine("worker-1")
    done = lab.pitwall("stage", lab.window("talos-add", only=1, new={"disk": None}), "--yes", timeout=300)
    assert done.returncode == 1 and "give worker-1 'disk' in the window" in done.stdout + done.stderr
    assert lab.power("status", "worker-1") == "off"

    screen = console("stage", lab.window("talos-add", only=1, new=UNSTATED), size=(120, 50))
    screen.wait_for(r"Go ahead\? \[y/N\]")
    screen.press("y", "Enter")
    screen.wait_for(ADDRESS.format("worker-1"))
    answer(screen, machine.maintenance_ip)
    screen.wait_for(DISK.format("worker-1"))
    answer(screen, "1", "Number")
    assert screen.wait_exit(300) == 0
    assert lab.power("status", "worker-1") == "off"


def test_a_script_waits_for_a_silent_machine_and_names_the_way_on(talos_lab):
    lab, machine = talos_lab, talos_lab.machine("worker-1")
    window = lab.window("talos-add", only=1, new={"maintenance-ip": None}, timeouts={"host-identity": "15s"})
    way_on = "'maintenance-ip' in the window, or use `pitwall do WINDOW set worker-1 maintenance-ip VALUE`"
    said = run(lab, window, status=1)
    assert "stopped: host-identity on worker-1" in said and way_on in said
    assert way_on in run(lab, window, "--resume", status=1)
    done = lab.pitwall("do", window, "set", "worker-1", "maintenance-ip", machine.maintenance_ip, "--yes")
    assert done.returncode == 0, done.stderr
    assert "is finished" in run(lab, window, "--resume")
