"""What a new host's settings and software mean for its join. test_lab.py shows that RKE2 fails on them."""

import contextlib
import json

import pytest
from harness import wait_until
from harness.servers import GO, expect, gate, voters

CONFIG = "/etc/rancher/rke2/config.yaml"
DROP_IN = f"{CONFIG}.d/20-template.yaml"
READY = "pass: ready to join"


def power_on(lab, window, name):
    expect(lab.pitwall("do", window, "power-on", name, "--yes"), 0)


@contextlib.contextmanager
def file(lab, vm, path, text):
    lab.write(vm, path, text)
    yield
    lab.on(vm, "rm", path)


@contextlib.contextmanager
def fault(lab, vm, name):
    lab.fault(name, vm)
    yield
    lab.clear(name, vm)


def test_a_server_that_would_fail_or_change_the_cluster_is_refused(lab):
    def verdict(**config):
        return gate(lab, lab.window("rke2-server", only=0, new={"config": config}), "join-config")

    # A host that answers at once ends the preflight, and a snapshot that is still due has no such gate.
    expect(lab.pitwall("do", window := lab.window("rke2-server", only=0), "snapshot", "--yes"), 0)
    power_on(lab, window, "server-4")
    for path, text, reason in [
        (DROP_IN, "disable: [rke2-coredns]", "disable is rke2-coredns; server-1 has unset"),
        ("/etc/default/rke2-server", "RKE2_ENABLE_SERVICELB=true", "enable-servicelb is true"),
        ("/etc/sysconfig/rke2-server", 'RKE2_CONFIG_FILE="/etc/rke2.yaml"', "RKE2_CONFIG_FILE"),
    ]:
        with file(lab, "server-4", path, text):
            assert verdict().startswith(f"fail: {reason}")
    with file(lab, "server-1", DROP_IN, "system-default-registry: mirror.example.com"):
        assert verdict().startswith("fail: system-default-registry is unset")
    assert verdict(disable=["rke2-coredns"]).startswith("warn: disable is rke2-coredns")

    assert verdict(profile="cis").startswith("fail: profile cis needs the user and group etcd")
    lab.add_etcd_user("server-4")
    assert verdict(profile="cis").startswith("fail: profile cis needs vm.overcommit_memory=1, not 0")
    lab.prepare_sysctls("server-4")
    assert verdict(profile="cis") == READY


def test_a_worker_that_would_not_work_is_refused(lab):
    window = lab.window("rke2-worker", only=0)
    power_on(lab, window, "worker-4")
    lab.write("worker-4", "/etc/stale-token", "of-an-earlier-cluster\n")
    for vm, text, reason in [
        ("worker-4", "  token-file: /etc/stale-token\n  debug: false\n", "token-file /etc/stale-token"),
        ("worker-4", "node-label: [node-role.kubernetes.io/worker=true]", "no kubelet starts"),
        ("worker-1", "cloud-provider-name: rancher-vsphere", "cloud-provider-name is not"),
    ]:
        with file(lab, vm, DROP_IN, text):
            assert (said := gate(lab, window, "join-config")).startswith("fail: ") and reason in said
    with file(lab, "worker-1", DROP_IN, "kubelet-arg: [max-pods=200]"):
        assert gate(lab, window, "join-config") == "warn: differs from the old host in kubelet-arg"

    for name, reason in [
        ("missing-unit", "fail: rke2-agent.service is missing"),
        ("clock-behind", "wait: clock is not synchronised"),
    ]:
        with fault(lab, "worker-4", name):
            assert gate(lab, window, "host-identity").startswith(reason)


def test_an_unusual_host_that_is_sound_joins(lab):
    """Its server and its token are in the unit's environment alone."""
    window = lab.window("rke2-worker", only=0, rke2=None)
    for name in ("cloud-init-disabled", "clock-unsynced", "no-tar"):
        lab.fault(name, "worker-4")
    power_on(lab, window, "worker-4")
    token = (lab.directory / "token").read_text()
    lab.write("worker-4", "/etc/default/rke2-agent", f"RKE2_URL=https://192.0.2.10:9345\nRKE2_TOKEN={token}")

    assert gate(lab, window, "host-identity").startswith("pass: ")
    assert gate(lab, window, "join-config") == READY
    lab.write("worker-4", DROP_IN, "debug: true\n")
    warning = "warn join-config worker-4: differs from the old host in debug"
    expect(lab.pitwall("do", window, "join", "worker-4", "--yes"), 0, warning)
    wait_until(lambda: lab.ready("worker-4"))


@pytest.mark.soak
def test_staging_names_a_missing_tar(lab):
    lab.fault("no-tar", "worker-4")
    window = lab.window("rke2-worker", only=0, images=["old-node"])
    expect(lab.pitwall("stage", window, "--yes"), 1, "tar is missing")


@pytest.mark.soak
@pytest.mark.parametrize("directory", ["", "/var/lib/snapshots"])
def test_a_snapshot_is_found_where_an_indented_file_puts_it(lab, directory):
    lab.write("server-1", DROP_IN, f"  debug: false\n  etcd-snapshot-dir: {json.dumps(directory)}\n")
    expect(lab.pitwall("do", lab.window("rke2-server"), "snapshot", "--yes"), 0)
    [copy] = lab.scratch.glob("state/pitwall/*/snapshots/*")
    lab.on("server-1", "cmp", copy, f"{directory or '/var/lib/rancher/rke2/server/db/snapshots'}/{copy.name}")


@pytest.mark.soak
def test_disabling_a_removed_server_ends_its_api_server(lab):
    def listens():
        return bool(lab.on("server-1", "ss -Hltn 'sport = :6443'"))

    window = lab.window("rke2-server", only=0)
    for step in ("snapshot", "power-on server-4", "join server-4"):
        expect(lab.pitwall("do", window, *step.split(), "--yes"), 0)
    expect(lab.pitwall("check", window, "--wait", "3m", timeout=240), 0)
    for step in ("run-canary server-4", "cordon server-1", "drain server-1", "move-leader server-1"):
        expect(lab.pitwall("do", window, *step.split(), "--yes"), 0)
    expect(lab.pitwall("do", window, "remove-member", "server-1", *GO), 0)
    assert voters(lab) == ["server-4"] and listens()
    expect(lab.pitwall("do", window, "disable", "server-1", *GO), 0)
    assert not listens()


@pytest.mark.soak
def test_a_worker_of_a_dual_stack_cluster_is_replaced(dual_stack_lab):
    lab, window = dual_stack_lab, dual_stack_lab.window("rke2-worker", only=0)
    power_on(lab, window, "worker-4")
    lab.on("worker-4", "ip address delete 2001:db8::24/64 dev eth0")
    assert gate(lab, window, "join-config").startswith("fail: node-ip has no IPv6 address")
    lab.on("worker-4", "ip address add 2001:db8::24/64 dev eth0 nodad")

    expect(lab.pitwall("run", window, "--resume", "--yes", timeout=300), 0, "finished")
    addresses = lab.get("node", "worker-4")["status"]["addresses"]
    assert [each["address"] for each in addresses if each["type"] == "InternalIP"] == [
        "192.0.2.24",
        "2001:db8::24",
    ]
    assert lab.ready("worker-4") and lab.get("node", "worker-1") is None
