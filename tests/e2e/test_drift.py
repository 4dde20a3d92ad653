"""`pitwall drift` and the gate `terraform`.

terraform/vm.json follows the schema of the vSphere provider's source. opentofu-1.11.5.json is that program's
own output, for built-in resources.
"""

import base64
import json
import socket
from pathlib import Path

import pytest
from harness import pitwall_program, wait_until
from harness.keys import explains
from harness.process import run

FIXTURES = Path(__file__).parent / "terraform"
VM = json.loads((FIXTURES / "vm.json").read_text())
DISK, NIC = VM["disk"][0], VM["network_interface"][0]
DATA = DISK | {"label": "disk1", "unit_number": 1, "key": 2001}
ORPHAN = DATA | {"label": "orphaned_disk_0", "keep_on_remove": True}
CLONE = {"template_uuid": "4210aaaa", "linked_clone": False, "timeout": 0, "customize": []}
POLICY = {"storage_policy_id": "aa6d5a82-1c88-45da-85d3-3d74b91a5bad"}
STOP, REVIEW = "do-not-apply", "review"
SECRET = "hunter2-never-shown"


def entry(actions, before, after, kind="vsphere_virtual_machine", **marks):
    name = (before or after)["name"]
    change = {"actions": actions.split(), "before": before, "after": after, "after_unknown": {}} | marks
    return {"address": f'{kind}.node["{name}"]', "mode": "managed", "type": kind, "change": change}


def update(after, before=None, **marks):
    return entry("update", VM | (before or {}), VM | (before or {}) | after, **marks)


def create(name, ip=None, **more):
    customize = [{"network_interface": [{"ipv4_address": ip}], "linux_options": [{"host_name": name}]}]
    after = {"name": name, "clone": [CLONE | {"customize": customize}]} | more
    return entry("create", None, after, after_unknown={"id": True, "default_ip_address": True})


def plan(*changes, **more):
    return json.dumps({"format_version": "1.2", "resource_changes": changes, "errored": False} | more)


def drift(text, *flags):
    return run(pitwall_program(), "drift", "-", *flags, stdin=text, check=False)


def audit(text):
    done = drift(text, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == (result["verdict"] != "clean")
    return result


# What changes, from what, and then the one finding: its attribute, kind, verdict and a word of its effect.
# fmt: off
CHANGES = [
    ({"cpu_hot_add_enabled": True}, {}, "cpu_hot_add_enabled", "cpu-hot-add", STOP, "reboots the VM"),
    ({"memory_hot_add_enabled": True}, {}, "memory_hot_add_enabled", "memory-hot-add", STOP, "reboots"),
    ({"datastore_id": "datastore-12"}, {}, "datastore_id", "datastore", STOP, "moves"),
    ({"disk": [DISK | {"datastore_id": "d"}]}, {}, "disk[0].datastore_id", "datastore", STOP, "moves"),
    ({"network_interface": [NIC | {"network_id": "n"}]}, {},
     "network_interface[0].network_id", "port-group", STOP, "rewires"),
    ({"network_interface": [NIC, NIC]}, {}, "network_interface[1]", "nic", STOP, "rewires"),
    ({"imported": False}, {"imported": True}, "imported", "import-marker", REVIEW, "state only"),
    ({"disk": [DISK]}, {"disk": [DISK | {"keep_on_remove": True}]},
     "disk[0].keep_on_remove", "import-marker", REVIEW, "deleted with the VM"),
    ({"clone": [CLONE]}, {}, "clone[0].template_uuid", "clone", REVIEW, "replaces the VM"),
    ({"extra_config": {"guestinfo.metadata": "e30="}}, {},
     "extra_config.guestinfo.metadata", "cloud-init", STOP, "reboots"),
    ({"extra_config": {"guestinfo.userdata": "e30="}}, {"extra_config_reboot_required": False},
     "extra_config.guestinfo.userdata", "cloud-init", REVIEW, "while it runs"),
    ({"wait_for_guest_net_timeout": 0}, {}, "wait_for_guest_net_timeout", "timeout", REVIEW, "state only"),
    ({"disk": [DISK | {"label": "<deleted>"}, DISK | {"label": "os", "key": 0}]}, {},
     "disk[0].label", "disk-label", STOP, "data is lost"),
    ({"disk": [DISK, DATA | {"label": "<deleted>"}]}, {"disk": [DISK, DATA]},
     "disk[1].label", "disk-removed", STOP, "data is lost"),
    ({"disk": [DISK]}, {"disk": [DISK, DATA | {"attach": True}]},
     "disk[1].label", "disk-removed", STOP, "detaches"),
    ({"disk": [DISK, DATA]}, {}, "disk[1].label", "disk-added", REVIEW, "adds a disk"),
    ({"disk": [DISK, ORPHAN | {"label": "<remove, keep disk>"}]}, {"disk": [DISK, ORPHAN]},
     "disk[1].label", "unmodelled-disk", STOP, "detaches"),
    ({"num_cpus": 8}, {}, "num_cpus", "reboot", STOP, "reboots"),
    ({"num_cpus": 8}, {"cpu_hot_add_enabled": True}, "num_cpus", "other", REVIEW, "while it runs"),
    ({"memory": 1024}, {"memory_hot_add_enabled": True}, "memory", "reboot", STOP, "reboots"),
    ({"annotation": "x"}, {}, "annotation", "other", REVIEW, "while it runs"),
    ({"annotation": "x"}, {"power_state": "off"}, "annotation", "other", STOP, "boots the VM"),
    ({"tags": ["urn:tag"]}, {}, "tags", "other", REVIEW, "labels"),
    ({"tags": ["urn:tag"]}, POLICY | {"power_state": "off"}, "tags", "other", STOP, "boots the VM"),
    ({"poweron_timeout": 7}, POLICY | {"power_state": "suspended"},
     "poweron_timeout", "timeout", STOP, "boots the VM"),
    ({"poweron_timeout": 7}, {"power_state": "off"}, "poweron_timeout", "timeout", STOP, "may boot the VM"),
    ({}, POLICY | {"power_state": "off"}, None, "state", STOP, "boots the VM"),
    ({"host_system_id": "host-22"}, {}, "host_system_id", "placement", STOP, "moves"),
    ({"of_a_later_provider": 1, "tags": None}, {}, "of_a_later_provider", "other", STOP, "may reboot"),
]
# fmt: on


@pytest.mark.parametrize("after, before, attribute, kind, verdict, effect", CHANGES)
def test_each_change_is_told_with_its_effect(after, before, attribute, kind, verdict, effect):
    result = audit(plan(update(after, before)))
    (finding,) = result["findings"]
    assert finding["address"] == 'vsphere_virtual_machine.node["worker-1"]'
    assert (finding["attribute"], finding["kind"], result["verdict"]) == (attribute, kind, verdict)
    assert effect in finding["effect"]


def test_the_text_starts_with_the_checkpoint_and_ends_with_the_verdict(tmp_path):
    record = {"name": "worker-1"}
    path = tmp_path / "plan.json"
    path.write_text(
        plan(entry("no-op", record, record, "netbox_virtual_machine"), update({"cpu_hot_add_enabled": True}))
    )
    for source in ([path], ["--command", f"cat {path}"]):
        done = run(pitwall_program(), "drift", *source, check=False)
        assert done.returncode == 1
        assert done.stdout.splitlines() == [
            "NetBox resources: no-op",
            "vSphere resources: update",
            "destroy actions: none",
            "",
            'vsphere_virtual_machine.node["worker-1"]  worker-1',
            "  do-not-apply  cpu_hot_add_enabled (false -> true): reboots the VM",
            "",
            "Do not apply this plan. Replace the drifted nodes instead, one at a time.",
            "do-not-apply",
        ]


@pytest.mark.parametrize(
    "change, verdict, destroys",
    [
        (entry("no-op", VM, VM), "clean", 0),
        (entry("delete", VM, None), STOP, 1),
        (entry("create delete", VM, VM, replace_paths=[["clone", 0, "template_uuid"]]), STOP, 1),
        (entry("delete create", VM, VM), STOP, 1),
        (entry("forget", VM, None), REVIEW, 0),
        (entry("no-op", VM, VM, importing={"id": "/dc1/vm/worker-1"}), REVIEW, 0),
        (update({"datastore_id": None}, after_unknown={"datastore_id": True}), STOP, 0),
        (entry("delete", {"name": "d"}, None, "vsphere_virtual_disk"), STOP, 1),
        (entry("update", {"name": "n"}, {"vlan_id": 7}, "vsphere_distributed_port_group"), STOP, 0),
        (entry("update", {"name": "h"}, {"maintenance": True}, "vsphere_host"), STOP, 0),
        (update({"extra_config": VM["extra_config"] | {"guestinfo.ssh.key": "b"}}), STOP, 0),
        (update({"cpu_share_count": 7}, {"power_state": "off"}), STOP, 0),
        (entry("delete", {"name": "w"}, None, "netbox_virtual_machine"), REVIEW, 1),
        (entry("delete", {"name": "w"}, None, "proxmox_vm_qemu"), STOP, 1),
    ],
)
def test_each_action_has_its_verdict(change, verdict, destroys):
    result = audit(plan(change))
    assert (result["verdict"], len(result["checkpoint"]["destroys"])) == (verdict, destroys)


def test_outside_changes_count_once_and_noise_not_at_all():
    noise = update({"guest_ip_addresses": [], "host_system_id": "host-22", "change_version": "later"})
    assert audit(plan(resource_drift=[noise]))["verdict"] == "clean"
    outside = update({"num_cpus": 8, "power_state": "off"})
    result = audit(plan(update({"num_cpus": 4}, {"num_cpus": 8}), resource_drift=[outside]))
    found = [(each["attribute"], each["verdict"]) for each in result["findings"]]
    assert found == [("num_cpus", STOP), ("power_state", REVIEW)]


def test_a_partial_plan_is_not_clean():
    assert audit(plan(complete=False))["verdict"] == REVIEW


def test_opentofus_own_plan_is_read_without_the_secret_that_it_leaves_unmarked():
    text = (FIXTURES / "opentofu-1.11.5.json").read_text()
    result = audit(text)
    assert result["checkpoint"]["destroys"] == ["terraform_data.gone[0]", "terraform_data.replace"]
    assert [each["attribute"] for each in result["findings"]] == [None, None, "input"]
    assert "hunter" in text and "hunter" not in json.dumps(result)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_secrets_stay_masked_and_text_stays_text(flags):
    after = {"guest_id": SECRET, "extra_config": {SECRET: SECRET}, "annotation": SECRET, "folder": "\x1b[2J"}
    done = drift(plan(update(after, after_sensitive={"guest_id": True, "extra_config": True})), *flags)
    assert "(sensitive)" in done.stdout and "?[2J" in done.stdout
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"format_version": "1.0", "values": {}}', "state, not a plan; run: terraform plan -out"),
        ('{"format_version": "1.0"}', "state, not a plan"),
        ('{"version": 4, "lineage": "x", "resources": []}', "state, not a plan"),
        ("PK\3\4", "binary plan; run: terraform plan -out=tfplan && terraform show -json"),
        ('{"@level":"info"}\n{"@level":"info"}', "log of a run"),
        ("", "empty"),
        ("[]", "not a Terraform plan"),
        (f'{{"a": "{SECRET}', "cut short"),
        (f'{{"a": {SECRET}}}', "not JSON"),
        (plan(format_version="2.0"), "format is 2.0"),
        (plan(errored=True), "planning failed"),
        (plan(entry("melt", VM, VM)), "actions"),
        (plan(7), "no address"),
        (plan(resource_changes={}), "not a list"),
    ],
    ids=range(14),
)
def test_what_is_no_plan_is_refused(text, cause):
    done = drift(text)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "hunter" not in done.stderr


def test_a_failing_command_is_refused():
    done = run(pitwall_program(), "drift", "--command", f"echo '{plan()}'; exit 3", check=False)
    assert done.returncode == 2 and "exit status 3" in done.stderr


def test_without_a_cluster_a_creation_is_clean_and_says_so():
    result = audit(plan(create("worker-1")))
    assert (result["verdict"], result["findings"], len(result["creates"])) == ("clean", [], 1)
    assert "not compared with live nodes" in result["notes"][0]
    assert "does not tell the address" in result["notes"][1]


def guest(host=None, ip=None, domain=None):
    linux = {"host_name": host, "domain": domain}
    return {
        "clone": [
            CLONE | {"customize": [{"network_interface": [{"ipv4_address": ip}], "linux_options": [linux]}]}
        ]
    }


def guestinfo(host, *addresses):
    network = {"ethernets": {"e": {"addresses": addresses, "nameservers": {"addresses": ["192.0.2.53"]}}}}
    return {"extra_config": {"guestinfo.metadata": json.dumps({"local-hostname": host, "network": network})}}


def kept(**more):
    return entry("no-op", VM | more, VM | more)


def created(name, **more):
    return create(name, **more) | {"address": "vsphere_virtual_machine.new"}


NOBODYS = guestinfo("localhost", "0.0.0.0", "::", "127.0.0.1/8", "::1", "169.254.20.10/32", "fe80::1/64")

# Another resource, the VM to be created, and what they share. `kept` is worker-1 at 192.0.2.21.
# fmt: off
TWINS = {
    "reported address": (kept(), created("a", ip="192.0.2.21"), "address"),
    "second address": (
        kept(guest_ip_addresses=["2001:db8::1"]),
        created("a", **guestinfo("a", "2001:DB8:0::1/64")), "address"),
    "address of a VM that is off": (
        kept(power_state="off", default_ip_address="", guest_ip_addresses=[], **guest("w", "192.0.2.9")),
        created("a", ip="192.0.2.9"), "address"),
    "host name": (kept(**guestinfo("db")), created("a", **guest("DB.example.com")), "name"),
    "imported VM's name": (kept(), created("worker-1-v2", **guest("worker-1")), "name"),
    "VM names alone": (kept(), created("worker-1", clone=[]), "name"),
    "updated VM": (update({"annotation": "x"}), created("a", ip="192.0.2.21"), "address"),
    "next address": (update(guestinfo("w", "192.0.2.9")), created("a", ip="192.0.2.9"), "address"),
    "forgotten VM": (entry("forget", VM, None), created("worker-1"), "name"),
    "replacement": (entry("delete create", VM, {"name": "b"}), created("b"), "name"),
    "new address": (create("b", "192.0.2.9"), created("a", ip="192.0.2.9"), "address"),
    "new name": (create("b"), created("a", **guestinfo("b")), "name"),
    "nothing": (kept(), created("worker-10", ip="192.0.2.210"), None),
    "destroyed VM": (entry("delete", VM, None), created("worker-1", ip="192.0.2.21"), None),
    "replaced VM": (entry("create delete", VM, {"name": "b"}), created("worker-1", ip="192.0.2.21"), None),
    "NetBox's record": (entry("create", None, {"name": "a"}, "netbox_virtual_machine"), created("a"), None),
    "DHCP": (create("b", ""), created("a", ip=""), None),
    "unknown": (create("b", **guest()), created("a", **guest()), None),
    "no machine's own": (create("b", **NOBODYS), created("a", **NOBODYS), None),
    "template": (create("b", **guestinfo("{{ v1.id }}")), created("a", **guestinfo("{{ v1.id }}")), None),
    "another folder and host name": (kept(), created("worker-1", folder="test", **guest("test-1")), None),
    "another domain": (
        kept(**guest("w", domain="prod.example")), created("a", **guest("w", domain="test.example")), None),
}
# fmt: on


def collisions(*changes):
    return [each for each in audit(plan(*changes))["findings"] if each["kind"] == "collision"]


@pytest.mark.parametrize("other, new, shared", TWINS.values(), ids=TWINS)
def test_a_creation_must_not_be_another_vm_of_the_plan(other, new, shared):
    for changes in ((other, new), (new, other)):
        found = collisions(*changes)
        assert [(each["attribute"], each["verdict"]) for each in found] == [(shared, STOP)] * bool(shared)
        for each in found:
            assert all(one["address"] in each["address"] + each["effect"] for one in changes)


def test_a_vm_is_its_own_twin_only_if_the_old_one_is_left_running():
    assert not collisions(entry("create delete", VM, VM), create("a"))
    assert not collisions(kept(), kept() | {"address": "vsphere_virtual_machine.takeover"}, create("a"))
    (finding,) = collisions(entry("create forget", VM, VM))
    assert "which the plan forgets but does not destroy" in finding["effect"]


def test_vm_names_alone_in_different_folders_are_for_review():
    new = created("worker-1", folder="test", clone=[])
    assert [each["verdict"] for each in collisions(kept(), new)] == [REVIEW]
    assert [each["verdict"] for each in collisions(kept(), kept(folder="test"), new)] == [STOP]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_sensitive_twin_is_found_and_not_shown(flags):
    twins = [create(name, **guest(SECRET, "192.0.2.99")) for name in "ab"]
    for each in twins:
        each["change"]["after_sensitive"] = {"clone": True}
    done = drift(plan(*twins), *flags)
    assert done.returncode == 1 and "which the plan also creates" in done.stdout
    assert SECRET not in done.stdout and "192.0.2.99" not in done.stdout


def test_a_creation_is_not_clean_if_the_cluster_does_not_answer(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cluster = {"name": "c", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}
        context = {"name": "c", "context": {"cluster": "c"}}
        path = tmp_path / "kubeconfig"
        path.write_text(json.dumps({"current-context": "c", "clusters": [cluster], "contexts": [context]}))
        done = drift(plan(create("worker-1")), "--kubeconfig", path)
    assert (done.returncode, done.stdout.split()[-1]) == (1, REVIEW)
    assert "did not say which nodes are live" in done.stdout


@pytest.mark.parametrize(
    "terraform", ["{}", "{plan: a, command: b}", "{plan: a, every: 1m}", "{command: b, every: 1h}"]
)
def test_a_window_names_one_plan(tmp_path, terraform):
    path = tmp_path / "window.yaml"
    path.write_text(f"name: w\nterraform: {terraform}\nreplacements: [{{runbook: drain, old: {{name: a}}}}]")
    done = run(pitwall_program(), "check", path, check=False)
    assert done.returncode == 2 and "window.yaml:2: " in done.stderr


def test_a_creation_must_not_be_a_live_node(lab):
    def cloud_init(name, ip):
        network = {
            "ethernets": {"e": {"addresses": [f"{ip}/24"], "nameservers": {"addresses": "192.0.2.11"}}}
        }
        metadata = base64.b64encode(json.dumps({"network": network}).encode()).decode()
        return create(
            name, extra_config={"guestinfo.metadata": metadata, "guestinfo.metadata.encoding": "base64"}
        )

    result = audit(plan(create("worker-4", "192.0.2.24"), cloud_init("worker-5", "192.0.2.25")))
    assert (result["verdict"], result["notes"]) == ("clean", [])
    result = audit(
        plan(create("Worker-1.example.com"), create("a", "192.0.2.22"), cloud_init("b", "192.0.2.21"))
    )
    assert result["verdict"] == STOP
    assert [(each["attribute"], each["effect"].split()[-1]) for each in result["findings"]] == [
        ("name", "worker-1"),
        ("address", "worker-2"),
        ("address", "worker-1"),
    ]


def gate(lab, window):
    gates = json.loads(lab.pitwall("check", window, "--json").stdout)["gates"]
    return next((each["state"], each["reason"]) for each in gates if each["gate"] == "terraform")


def test_old_drift_warns_and_new_drift_stops(lab, console, tmp_path):
    path, old = tmp_path / "plan.json", {"cpu_hot_add_enabled": True}
    window = lab.window("rke2-worker", only=0, terraform={"plan": "plan.json"})
    lab.fault("never-ready", "worker-4")
    assert gate(lab, window)[0] == "unknown"
    path.write_text(plan(update(old)))
    assert gate(lab, window) == ("warn", "do not apply: worker-1 cpu_hot_add_enabled: reboots the VM")

    running = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: lab.power("status", "worker-4") == "on")
    path.write_text(plan(update(old | {"datastore_id": "datastore-12"})))
    done = running.wait()
    assert done.returncode == 1
    assert "new drift: worker-1 datastore_id" in done.stdout + done.stderr
    explains(console(window), "Do not apply", "new drift: worker-1 datastore_id")
    assert not lab.get("node", "worker-1")["spec"].get("unschedulable")


@pytest.mark.soak
def test_a_slow_command_is_awaited_once_and_holds_up_no_step(lab, tmp_path):
    """The command outlasts every other wait for a first answer. A second run of it would never end."""
    (tmp_path / "plan.json").write_text(plan(update({"cpu_hot_add_enabled": True})))
    line = "mkdir ran || exec sleep 600; sleep 25; cat plan.json"
    window = lab.window("rke2-worker", only=0, terraform={"command": line, "every": "1s"})
    done = lab.pitwall("run", window, "--yes", "--irreversible", timeout=400)
    assert done.returncode == 0
    assert lab.get("node", "worker-1") is None
