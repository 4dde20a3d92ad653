"""The Talos runbooks on a site whose blocks have a VLAN, a bond, three MACs, a user volume and a domain."""

import json

import pytest
import yaml
from harness.talos_runs import FOUNDERS, assert_untouched, kill, run, talconfig, voters

ZONE = "topology.kubernetes.io/zone"


@pytest.fixture
def lab(talos_lab):
    talos_lab.use_site("vlan")
    return talos_lab


def resources(lab, name, kind):
    printed = lab.talosctl("-n", lab.machine(name).ip, "get", kind, "-o", "yaml").stdout
    return {each["metadata"]["id"]: each["spec"] for each in yaml.safe_load_all(printed)}


def assert_like_its_peers(lab, name):
    machine = lab.machine(name)
    octet = machine.ip.rpartition(".")[2]
    links = {each["address"]: each["linkName"] for each in resources(lab, name, "addresses").values()}
    assert links[f"198.51.100.{octet}/24"].endswith(".20") and links[f"203.0.113.{octet}/24"] == "bond0"
    bonded = [
        each["permanentAddr"] for each in resources(lab, name, "links").values() if each.get("masterIndex")
    ]
    assert sorted(bonded) == sorted(machine.macs[1:])
    assert "u-data" in lab.partitions(name)["/dev/sdb"]
    assert f'hostname: "{machine.hostname}.${{domain}}"' in talconfig(lab)
    assert lab.ready(machine.hostname)


@pytest.mark.soak
def test_a_control_plane_and_a_worker_are_added(lab):
    run(lab, lab.window("talos-add"), "--all")
    assert voters(lab) == [*FOUNDERS, "k8s-4"]
    assert_like_its_peers(lab, "k8s-4")
    assert_like_its_peers(lab, "worker-1")


@pytest.mark.soak
def test_a_dead_node_leaves_none_of_its_hardware_in_its_block(lab):
    kill(lab)
    run(lab, lab.window("talos-replace-dead"))
    assert voters(lab) == FOUNDERS
    assert_like_its_peers(lab, "k8s-3-new")
    old = lab.machine("k8s-3")
    assert not [
        each for each in (*old.macs, f'"{old.serial}"', f'"{old.data_serial}"') if each in talconfig(lab)
    ]


@pytest.mark.ci
def test_a_rename_by_hostnames_keeps_the_zone(lab):
    zone = lab.get("node", "k8s-3")["metadata"]["labels"][ZONE]
    domain = yaml.safe_load((lab.site / "talenv.yaml").read_text())["domain"]
    window = lab.window("talos-rename", old={"name": f"k8s-3.{domain}"}, new={"name": f"k8s-4.{domain}"})
    output = run(lab, window)
    assert voters(lab) == ["k8s-1", "k8s-2", "k8s-4"] and not lab.get("node", "k8s-3")
    assert lab.get("node", "k8s-4")["metadata"]["labels"][ZONE] == zone
    assert_like_its_peers(lab, "k8s-4")
    assert "k8s-3" not in talconfig(lab) and f"lab-k8s-3.{domain}.yaml" in output
    assert lab.wiped("k8s-3") == ["/dev/sda"]
    assert "SYS-k8s-3" in json.dumps(json.loads(lab.pitwall("report", window, "--json").stdout))


def test_check_foresees_an_edit_that_would_be_refused(talos_lab):
    lab = talos_lab
    before = talconfig(lab).replace('ipAddress: "192.0.2.13"', 'ipAddress: "192.0.2.13, 192.0.2.33"')
    (lab.site / "talconfig.yaml").write_text(before)
    window = lab.window("talos-rename")
    done = lab.pitwall("check", window)
    assert done.returncode == 1 and "serves 2 machines" in done.stdout, done.stdout
    assert "serves 2 machines" in run(lab, window, status=1)
    assert_untouched(lab, before)
    assert lab.power("status", "k8s-4") == "off"
