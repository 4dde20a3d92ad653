"""`pitwall init`: each window that it prints is given to `plan`, and one is run."""

import json
import re
import shutil

import pytest
import yaml
from harness import pitwall_program, wait_until
from harness.process import run

SECRET = "hunter2-never-shown"


def init(*arguments, outputs=None):
    if outputs is None:
        return run(pitwall_program(), "init", *arguments, check=False)
    text = outputs if isinstance(outputs, str) else json.dumps(outputs)
    return run(pitwall_program(), "init", "--terraform", "-", *arguments, stdin=text, check=False)


def output(value, sensitive=False):
    return {"sensitive": sensitive, "type": "dynamic", "value": value}


def vm(name, octet, /, **more):
    return {"vm_path": f"/dc1/vm/{name}", "ip": f"192.0.2.{octet}"} | more


def keep(lab, done):
    """The window's path, with the one thing that the lab's user must add."""
    assert done.returncode == 0, done.stderr
    path = lab.scratch / "window.yaml"
    login = f"ssh: {{config: {lab.env['LAB_SSH_CONFIG']}}}"
    path.write_text(done.stdout.replace("# ssh: {user: operator}", login))
    return path


def planned(lab, path):
    plan = json.loads(lab.pitwall("plan", path, "--json").stdout)
    assert (plan["findings"], plan["better_order"]) == ([], None)
    return [(each["runbook"], each["old"], each["new"]) for each in plan["replacements"]]


def test_the_cluster_alone_gives_one_drain_and_an_example_for_each_node(lab):
    path = keep(lab, done := init())
    assert planned(lab, path) == [("drain", "worker-2", None)]
    assert "only drains worker-2" in done.stderr
    assert "`canary: false`" in done.stdout
    examples = done.stdout.split("in place of the above.\n")[1].replace("\n# ", "\n")
    assert [(each["runbook"], each["old"]["name"]) for each in yaml.safe_load(examples)] == [
        ("rke2-server", "server-1"),
        ("rke2-worker", "worker-1"),
        ("rke2-worker", "worker-2"),
    ]
    assert max(map(len, done.stdout.splitlines())) < 80


def test_terraforms_outputs_come_out_in_a_safe_order(lab):
    notes = "Rack B.\nname: x\u2028name: y \x1b[2J"
    machines = {
        "worker-2": vm("worker-2-new", 22, replaces="worker-2"),
        "worker-4": vm("worker-4", 24, role="worker", replaces="worker-1", notes=notes, os='Ubuntu "24": #'),
        "server-4": vm("server-4", 14, role="control-plane", replaces="server-1"),
        "server-5": vm("server-5", 15, role="server"),
        "worker-9": vm("worker-9", 29, replaces="worker-8"),
    }
    outputs = {
        "replacements": output(machines),
        "nodes": output([vm("legacy/w1", 21, name="WORKER-1")]),
        "rke2_server": output("https://192.0.2.10:9345"),
        "private": output({"a": vm("a", 30, notes=SECRET)}, sensitive=True),
    }
    path = keep(lab, done := init(outputs=outputs))
    window = yaml.safe_load(done.stdout)
    server, worker, takeover = window["replacements"]
    assert (worker["old"]["vm"], worker["new"]["os"]) == ("/dc1/vm/legacy/w1", 'Ubuntu "24": #')
    assert (takeover["old"]["vm"], takeover["new"]["vm"]) == ("/dc1/vm/worker-2", "/dc1/vm/worker-2-new")
    assert "roles" not in server["new"] and window["rke2"]["server"] == "https://192.0.2.10:9345"
    assert "  # Rack B. name: x?name: y ?[2J\n" in done.stdout
    assert SECRET not in done.stdout + done.stderr
    for note in ("private is sensitive", "OLD=server-5", "there is no node worker-8"):
        assert note in done.stderr
    assert planned(lab, path) == [
        ("rke2-server", "server-1", "server-4"),
        ("rke2-worker", "worker-1", "worker-4"),
        ("rke2-takeover", "worker-2", "worker-2"),
    ]


def test_a_machine_retires_no_node_unless_told_to(lab):
    outputs = {"worker-4": vm("worker-4", 24), "worker-1": vm("worker-1", 21)}
    assert planned(lab, keep(lab, init(outputs=outputs))) == [("rke2-capacity-proof", None, "worker-4")]
    path = keep(lab, init("worker-2=worker-4", outputs=outputs))
    assert planned(lab, path) == [("rke2-worker", "worker-2", "worker-4")]


def test_maps_of_names_to_addresses_and_machines_with_several_addresses(lab):
    def new(*words, **outputs):
        done = init(
            *words, "--vm-folder", "/dc1/vm", outputs={name: output(each) for name, each in outputs.items()}
        )
        machines = [each["new"] for each in yaml.safe_load(done.stdout)["replacements"]]
        return [(each["name"], each["ip"]) for each in machines], done.stderr

    near, far, wanted = "192.0.2.24", "198.51.100.4", [("worker-4", "192.0.2.24")]
    machines, notes = new(
        worker_ip={"worker-1": "192.0.2.21", "worker-4": near, "worker-5": None},
        master_ip={"server-4": "192.0.2.14"},
        balancer={"vip": "192.0.2.10"},
    )
    assert machines == wanted
    assert all(f"{name} is left out" in notes for name in ("worker-5", "server-4", "vip"))
    assert new("server-1=server-4", master_ip={"server-4": "192.0.2.14/24"})[0] == [
        ("server-4", "192.0.2.14")
    ]

    for outputs in (
        {"public": {"worker-4": far}, "private": {"worker-4": near}},
        {"nodes": {"worker-4": {"public": far, "private": near}}},
        {"nodes": {"worker-4": {"storage_ip": far, "mgmt_ip": near}}},
        {"nodes": [{"name": "worker-4", "ipv4_address": far, "private_ipv4_address": near}]},
        {"nodes": [{"name": "worker-4", "public_ip": near, "private_ip": "10.0.0.4", "ipv6": "2001:db8::4"}]},
    ):
        machines, notes = new("worker-1=worker-4", **outputs)
        assert machines == wanted and "guess" not in notes
    nodes = [{"name": "worker-4", "ip": far, "private_ip": "10.0.0.4"}]
    assert f"{far} and 10.0.0.4, and {far} is a guess" in new("worker-1=worker-4", nodes=nodes)[1]
    assert "guess" not in new("worker-1=worker-4@10.0.0.4", nodes=nodes)[1]


def test_outputs_saved_as_utf16_give_the_same_window(lab):
    outputs, path = {"nodes": output({"worker-4": vm("worker-4", 24)})}, lab.scratch / "outputs.json"
    path.write_text(json.dumps(outputs, indent=2), encoding="utf-16", newline="\r\n")
    saved, clean = init("--terraform", path), init(outputs=outputs)
    assert saved.returncode == 0, saved.stderr
    assert yaml.safe_load(saved.stdout) == yaml.safe_load(clean.stdout)


def test_wrong_words_print_no_window(lab):
    for words, cause in [
        ("worker1", "did you mean 'worker-1'?"),
        ("worker-1=worker-4", "OLD=NEW@IP"),
        ("worker-1=worker-4@192.0.2", "not an IP address"),
        ("worker-1=worker-4@192.0.2.22", "the node worker-2 has its name or address"),
        ("worker-1=a_b@192.0.2.24", "not a node name"),
        ("worker-1=a@192.0.2.24 worker-2=b@192.0.2.24", "ip 192.0.2.24 is already in"),
    ]:
        done = init(*words.split())
        assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "it is empty; run: terraform output -json"),
        ('{"format_version": "1.0"}', "plan or state"),
        (json.dumps({"a": output([vm("a", 1)], sensitive=True)}), "sensitive outputs are not read"),
        ("[7]", "no output describes a machine"),
    ],
    ids=range(4),
)
def test_what_lists_no_machine_is_refused(text, cause):
    done = init(outputs=text)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.mark.soak
def test_a_window_from_the_command_line_runs(lab):
    path = keep(lab, init("worker-1=worker-4@192.0.2.24", "--vm-folder", "/dc1/vm"))
    token = {"RKE2_TOKEN": (lab.directory / "token").read_text().strip()}
    assert lab.pitwall("run", path, "--yes", "--irreversible", env=token).returncode == 0
    assert lab.ready("worker-4") and lab.get("node", "worker-1") is None


@pytest.mark.soak
def test_a_talconfig_gives_its_new_blocks_in_a_safe_order(talos_lab):
    lab, source = talos_lab, ("--talconfig", talos_lab.site / "talconfig.yaml")
    assert planned(lab, keep(lab, init(*source)))[0][0] == "drain"
    for machine in ("worker-1", "k8s-4"):
        lab.declare(machine)
    path = keep(lab, init(*source))
    assert planned(lab, path) == [("talos-add", None, "k8s-4"), ("talos-add", None, "worker-1")]
    assert planned(lab, keep(lab, init(*source, "k8s-3=k8s-4"))) == [("talos-rename", "k8s-3", "k8s-4")]
    assert "only a dead node's name" in init(*source, "k8s-3=k8s-3").stderr

    path = keep(lab, init(*source, "worker-1", "--vm-folder", "/dc1/vm"))
    address = lab.machine("worker-1").maintenance_ip
    text = path.read_text().replace("# maintenance-ip: ADDRESS", f"maintenance-ip: {address}")
    path.write_text(text.replace("# fingerprint: TEXT", "fingerprint: none"))
    assert lab.pitwall("run", path, "--yes", timeout=400).returncode == 0
    assert lab.ready("worker-1")

    lab.fault("power-cut", "k8s-3")
    wait_until(lambda: not lab.ready("k8s-3"))
    path = keep(lab, init(*source, "k8s-3=k8s-3"))
    # init names a window by its day, and that name now stands for the work above.
    path.write_text(path.read_text().replace("\nname: ", "\nname: second-"))
    assert planned(lab, path) == [("talos-replace-dead", "k8s-3", "k8s-3")]


@pytest.mark.ci
def test_a_talos_cluster_alone_gives_a_window_for_machine_configs(talos_lab):
    lab = talos_lab
    done = init("k8s-3.lab.example=k8s-4.lab.example@192.0.2.14", "worker-1@192.0.2.21")
    assert planned(lab, keep(lab, done)) == [
        ("talos-rename", "k8s-3", "k8s-4"),
        ("talos-add", None, "worker-1"),
    ]
    window = yaml.safe_load(done.stdout)
    assert "talos" not in window and "rke2" not in window
    assert [each["new"]["machine-config"] for each in window["replacements"]] == [
        "k8s-4.yaml",
        "worker-1.yaml",
    ]
    assert "fill in the machine-config of k8s-4" in done.stderr
    assert max(map(len, done.stdout.splitlines())) < 80
    assert "only a dead node's name" in init("k8s-3=k8s-3").stderr
    assert "as NEW@IP" in init("@192.0.2.14").stderr

    talconfig = lab.scratch / "talconfig.yaml"
    lab.declare("k8s-4")
    talconfig.write_text(
        re.sub(r"hostname: (k8s-\d)", r"hostname: \1.lab.example", (lab.site / "talconfig.yaml").read_text())
    )
    for name in lab.site.glob("talenv*"):
        shutil.copy(name, lab.scratch)
    done = init("--talconfig", talconfig, "k8s-3=k8s-4")
    assert planned(lab, keep(lab, done)) == [("talos-rename", "k8s-3", "k8s-4")]
    assert "machine-config" not in done.stdout

    lab.fault("power-cut", "k8s-3")
    wait_until(lambda: not lab.ready("k8s-3"))
    done = wait_until(lambda: (done := init("k8s-3=k8s-3.lab.example")).returncode == 0 and done)
    assert planned(lab, keep(lab, done)) == [("talos-replace-dead", "k8s-3", "k8s-3")]
    (replacement,) = yaml.safe_load(done.stdout)["replacements"]
    assert (replacement["old"]["dead"], replacement["new"]["ip"]) == (True, lab.machine("k8s-3").ip)
    assert "# dead: true" in init("k8s-3=k8s-4@192.0.2.14").stdout
    assert "#   - runbook: talos-replace-dead" in init().stdout
