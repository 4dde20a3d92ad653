"""One console stays open through each fault of a real API server. It names the cause, and recovers alone."""

import json
import socket
import sysconfig
from pathlib import Path

import pytest
from harness import run, wait_until
from harness.keys import page

from labkit import pki  # isort: skip
from labkit.clients import tls_context  # isort: skip

FAKETIME = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "faketime/libfaketimeMT.so.1")
WIDE = (200, 40)
GO = r"│  GO  "


def watch(console, window, *flags, env=None):
    screen = console(window, *flags, size=WIDE, env=env)
    screen.wait_for(GO)
    return screen


def assert_unknown(screen, cause):
    __tracebackhide__ = True
    screen.wait_for(rf"api-ready UNKNOWN(?s:.*)NO-GO .*{cause}")


def assert_recovers(screen, lab, node):
    """Not merely go: it follows the cluster again."""
    __tracebackhide__ = True
    screen.wait_for(GO)
    lab.kubectl("cordon", node)
    screen.wait_for("Ready, cordoned")


def firewall(*rule):
    run("iptables", "--append", "INPUT", "--protocol", "tcp", *rule)


def issue(lab, user):
    pki.issue(lab.directory / "pki/server-ca", lab.scratch / user, f"/CN={user}")
    return lab.scratch / user


def admit(lab, user):
    lab.kubectl("create", "clusterrolebinding", user, "--clusterrole=cluster-admin", f"--user={user}")


def kubeconfig_of(lab, user):
    path = lab.scratch / "kubeconfig"
    pki.write_kubeconfig(path, "192.0.2.10", lab.directory / "pki/server-ca", issue(lab, user))
    admit(lab, user)
    return path


def test_a_restart(bare_lab, console):
    screen = watch(console, bare_lab.node("restart"))
    bare_lab.api("stop")
    assert_unknown(screen, "connection refused")
    bare_lab.api("start")
    assert_recovers(screen, bare_lab, "restart")


def test_silent_packet_loss(bare_lab, console):
    screen = watch(console, bare_lab.node("loss"))
    firewall("--dport", "6443", "--jump", "DROP")
    assert_unknown(screen, "does not answer")
    run("iptables", "--flush")
    assert_recovers(screen, bare_lab, "loss")


def test_a_change_that_only_a_list_after_410_can_show(bare_lab, console):
    """The server loses etcd, which meanwhile deletes a Node and forgets its history."""
    bare_lab.node("vanishing")
    screen = watch(console, bare_lab.node("gone"))
    page(screen, "nodes")
    screen.wait_for("vanishing")
    version = bare_lab.get("node", "gone")["metadata"]["resourceVersion"]

    def etcdctl(*arguments):
        return run("etcdctl", "--endpoints=127.0.0.1:2381", "--write-out=json", *arguments).stdout

    def connections():
        return len(run("ss", "--tcp", "--no-header", "sport = :2379").stdout.splitlines())

    for end in ("--dport", "--sport"):
        firewall(end, "2379", "!", "--tcp-flags", "RST", "RST", "-j", "REJECT", "--reject-with", "tcp-reset")
    before = connections()
    etcdctl("del", "/registry/minions/vanishing")
    wait_until(lambda: connections() < before)  # etcd has tried to tell, and lost the watch
    for _ in range(3):
        revision = json.loads(etcdctl("put", "/lab", "x"))["header"]["revision"]
    etcdctl("compact", "--physical", revision)
    run("iptables", "--flush")

    wait_until(lambda: len(bare_lab.get("nodes")))  # the server finds that out only when it next asks
    screen.wait_for_no("vanishing")
    resumed = f"/api/v1/nodes?watch=1&timeoutSeconds=1&resourceVersion={version}"
    wait_until(lambda: '"code":410' in bare_lab.kubectl("get", "--raw", resumed))
    page(screen, "board")
    assert_recovers(screen, bare_lab, "gone")


def test_429(bare_lab, console):
    """The user gets a priority level of one seat, and a request that never ends takes it."""
    screen = watch(console, bare_lab.node("busy"), "--kubeconfig", kubeconfig_of(bare_lab, "busy"))
    head = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": "busy"}}
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    every = dict.fromkeys(("verbs", "apiGroups", "resources", "namespaces"), ["*"]) | {"clusterScope": True}
    flow = {
        "priorityLevelConfiguration": {"name": "busy"},
        "rules": [{"subjects": [{"kind": "User", "user": {"name": "busy"}}], "resourceRules": [every]}],
    }
    bare_lab.apply(
        head | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}},
        head | {"kind": "FlowSchema", "spec": flow},
    )
    context = tls_context(bare_lab.directory / "pki/server-ca", bare_lab.scratch / "busy")
    links = []

    def throttled():
        links.append(context.wrap_socket(socket.socket(), server_hostname="192.0.2.10"))
        links[-1].connect(("192.0.2.10", 6443))
        links[-1].sendall(
            b"POST /api/v1/namespaces/default/configmaps HTTP/1.1\r\nHost: lab\r\n"
            b"Content-Type: application/json\r\nContent-Length: 9\r\n\r\n"
        )
        return "429" in screen.screen()

    wait_until(throttled)
    assert_unknown(screen, "429")
    bare_lab.kubectl("delete", "flowschema", "busy")
    for link in links:
        link.close()
    assert_recovers(screen, bare_lab, "busy")


def test_credentials_that_expire(bare_lab, console, monkeypatch):
    """A plugin prints a certificate with seconds to live, and at last a new one."""
    window, path = bare_lab.node("expiry"), kubeconfig_of(bare_lab, "expiry")
    printed, version = bare_lab.scratch / "credential", "client.authentication.k8s.io/v1"
    config = json.loads(path.read_text())
    plugin = {"apiVersion": version, "command": "cat", "args": [str(printed)], "interactiveMode": "Never"}
    config["users"][0]["user"] = {"exec": plugin}
    path.write_text(json.dumps(config))

    def log_in():
        pair = issue(bare_lab, "expiry")
        files = {"clientCertificateData": ".crt", "clientKeyData": ".key"}
        status = {key: pair.with_suffix(suffix).read_text() for key, suffix in files.items()}
        printed.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    with monkeypatch.context() as past:
        past.setenv("LD_PRELOAD", str(FAKETIME))
        past.setenv("FAKETIME", f"-{30 * 24 * 3600 - 4}")
        log_in()
    screen = console(window, "--kubeconfig", path, size=WIDE)
    assert_unknown(screen, r"credentials were rejected \(401\)")
    log_in()
    assert_recovers(screen, bare_lab, "expiry")


def test_rights_that_are_revoked(bare_lab, console):
    screen = watch(console, bare_lab.node("rights"), "--kubeconfig", kubeconfig_of(bare_lab, "rights"))
    bare_lab.kubectl("delete", "clusterrolebinding", "rights")
    assert_unknown(screen, 'forbidden: user "rights" cannot')
    admit(bare_lab, "rights")
    assert_recovers(screen, bare_lab, "rights")


@pytest.mark.soak
def test_a_stepped_clock(bare_lab, console):
    """Only pitwall's own clock is stepped. Ages do not depend on it, but certificates do."""
    offset = bare_lab.scratch / "offset"

    def step(to):
        offset.with_suffix(".new").write_text(to)
        offset.with_suffix(".new").replace(offset)

    step("+0")
    settings = {
        "LD_PRELOAD": FAKETIME,
        "FAKETIME_TIMESTAMP_FILE": offset,
        "FAKETIME_NO_CACHE": 1,
        "FAKETIME_DONT_FAKE_MONOTONIC": 1,
        "ASAN_OPTIONS": "verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1",
    }
    screen = watch(console, bare_lab.node("clock"), env=settings)
    step("-1d")
    firewall("--dport", "6443", "--jump", "DROP")
    assert_unknown(screen, "does not answer")
    step("+60d")
    bare_lab.api("stop")
    run("iptables", "--flush")
    bare_lab.api("start")
    assert_unknown(screen, "certificate has expired")
    step("+1d")
    assert_recovers(screen, bare_lab, "clock")
