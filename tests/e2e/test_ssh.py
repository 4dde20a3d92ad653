"""Logging in to a host, and whose key is believed. The witness is a wrapper around the system's ssh."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import Background, run, wait_until

ADDRESS = "192.0.2.21"
AUTHORIZED = "/etc/ssh/operator.keys"
SETTINGS = "/etc/ssh/sshd_config"
PUBLISHED = "/etc/ssh/ssh_host_ed25519_key.pub"
# An old host that cannot be read may be why it is being replaced, so that alone is no failure.
UNREADABLE = "warn"


class Operator:
    """Someone with an SSH configuration, known hosts and keys of their own, who checks worker-1."""

    def __init__(self, lab, home):
        self.lab, self.home = lab, home
        site = Path(lab.env["LAB_SSH_CONFIG"]).parent
        self.site_key = site / "id_ed25519"
        self.known_hosts = home / "known_hosts"
        shutil.copy(site / "known_hosts", self.known_hosts)
        lines = self.known_hosts.read_text().splitlines()
        self.host_key = next(line.split(" ", 1)[1] for line in lines if line.startswith(f"{ADDRESS} "))
        self.calls = home / "calls"
        wrapper = home / "ssh"
        # ssh starts the client for a jump host by its own name, which leads here again.
        real = shutil.which("ssh")
        wrapper.write_text(f'#!/bin/bash\necho "$*" >>{self.calls}\nexec -a ssh {real} "$@"\n')
        wrapper.chmod(0o755)
        self.env = {"PATH": f"{home}:{os.environ['PATH']}"}

    def new_key(self, kind):
        path = self.home / f"id_{kind}"
        run("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path)
        return path

    def check(self, key=None, jump=False, pin=None):
        """Returns the state and the reason of worker-1's host-identity."""
        config = self.home / "config"
        config.write_text(
            ("Host worker-1\n  ProxyJump 192.0.2.11\n" if jump else "")
            + f"Host *\n  User operator\n  IdentityFile {key or self.site_key}\n"
            + f"  UserKnownHostsFile {self.known_hosts}\n  StrictHostKeyChecking no\n"
        )
        old = {"host-key": pin} if pin else None
        window = self.lab.window("rke2-worker", only=0, old=old, ssh={"config": str(config)})
        self.calls.write_text("")
        gates = json.loads(self.lab.pitwall("check", "--json", window, env=self.env).stdout)["gates"]
        (gate,) = [each for each in gates if (each["gate"], each["node"]) == ("host-identity", "worker-1")]
        return gate["state"], gate["reason"]

    def used_system_ssh(self):
        calls = [call for call in self.calls.read_text().splitlines() if ADDRESS in call]
        assert calls, "not even the settings were read"
        return any(not call.startswith("-G") for call in calls)


def public(key):
    return Path(f"{key}.pub").read_text().strip()


def reconfigure(lab, host, settings):
    """sshd listens on a new socket once it has read the settings."""

    def listener():
        return re.search(r"pid=(\d+).* ino:(\d+)", lab.on(host, "ss", "-ltnpe", "sport = :22"))

    pid, socket = listener().groups()
    lab.on(host, f"cat >{SETTINGS} && kill -HUP {pid}", stdin=settings)
    wait_until(lambda: (now := listener()) and now[2] != socket)


@pytest.fixture
def operator(lab, tmp_path):
    (tmp_path / "home").mkdir()
    authorized = lab.on("worker-1", "cat", AUTHORIZED)
    yield Operator(lab, tmp_path / "home")
    lab.on("worker-1", f"cat >{AUTHORIZED}", stdin=authorized)


def test_a_key_that_only_the_agent_holds_logs_in(operator, started):
    socket, absent = operator.home / "agent", operator.home / "absent"
    state, reason = operator.check(key=absent)
    assert state == UNREADABLE and "Permission denied" in reason

    started.append(Background("ssh-agent", "-D", "-a", socket))
    operator.env["SSH_AUTH_SOCK"] = socket
    wait_until(lambda: run("ssh-add", operator.site_key, env=operator.env))
    assert operator.check(key=absent)[0] == "pass"
    assert not operator.used_system_ssh()


def test_an_rsa_key_logs_in_through_the_systems_ssh(operator, lab, started):
    key, socket = operator.new_key("rsa"), operator.home / "agent"
    lab.on("worker-1", f"cat >>{AUTHORIZED}", stdin=public(key) + "\n")
    assert operator.check(key=key)[0] == "pass"

    # Newer versions of libssh2 serve an RSA file, but an agent's RSA key is never theirs.
    started.append(Background("ssh-agent", "-D", "-a", socket))
    operator.env["SSH_AUTH_SOCK"] = socket
    wait_until(lambda: run("ssh-add", key, env=operator.env))
    assert operator.check(key=operator.home / "absent")[0] == "pass"
    assert operator.used_system_ssh()


@pytest.mark.soak
def test_a_users_certificate_logs_in(operator, lab):
    authority, key = operator.new_key("ecdsa"), operator.new_key("ed25519")
    lab.on("worker-1", f"cat >>{AUTHORIZED}", stdin=f"cert-authority {public(authority)}\n")
    assert operator.check(key=key)[0] == UNREADABLE
    run("ssh-keygen", "-q", "-s", authority, "-I", "night", "-n", "operator", f"{key}.pub")
    assert operator.check(key=key)[0] == "pass"
    assert operator.used_system_ssh()


@pytest.mark.soak
def test_a_hosts_certificate_is_believed_only_from_its_authority(operator, lab):
    authority, settings = operator.new_key("ecdsa"), lab.on("worker-1", "cat", SETTINGS)
    (operator.home / "host.pub").write_text(operator.host_key)
    run("ssh-keygen", "-q", "-h", "-s", authority, "-I", "host", "-n", ADDRESS, operator.home / "host.pub")
    lab.on("worker-1", "cat >/run/host-cert.pub", stdin=public(operator.home / "host-cert"))

    def serve(text):
        reconfigure(lab, "worker-1", text)
        wait_until(lambda: run("ssh-keyscan", "-c", ADDRESS, check=False).returncode == (text == settings))
        wait_until(lambda: run("ssh-keyscan", ADDRESS))

    serve(f"HostCertificate /run/host-cert.pub\n{settings}")
    try:
        operator.known_hosts.write_text(f"@cert-authority * {public(operator.new_key('ed25519'))}\n")
        assert "unknown host key" in operator.check()[1]
        operator.known_hosts.write_text(f"@cert-authority * {public(authority)}\n")
        assert "give it as host-key" in operator.check()[1]
        assert operator.check(pin=operator.host_key)[0] == "pass"
        lab.on("worker-1", f"cat >{PUBLISHED}", stdin=operator.host_key + "\n")
        assert operator.check()[0] == "pass"
    finally:
        lab.on("worker-1", "rm", "-f", PUBLISHED)
        serve(settings)


@pytest.mark.parametrize("jump", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_reads_take_turns_on_a_host_with_few_sessions(ha_lab, tmp_path, jump):
    """A server's host and its etcd are read at once. The system's ssh keeps one more session for itself."""
    lab, config, settings = ha_lab, tmp_path / "ssh_config", ha_lab.on("server-1", "cat", SETTINGS)
    route = f"Host server-1\n  ProxyJump {ADDRESS}\n" if jump else ""
    config.write_text(route + Path(lab.env["LAB_SSH_CONFIG"]).read_text())
    window = lab.window("rke2-server", only=0, ssh={"config": str(config)})

    def reasons(sessions):
        reconfigure(lab, "server-1", f"MaxSessions {sessions + jump}\n{settings}")
        gates = json.loads(lab.pitwall("check", "--json", window).stdout)["gates"]
        return [gate["reason"] for gate in gates if "ssh " in gate["reason"]]

    try:
        assert not reasons(1)
        assert "raise MaxSessions" in " ".join(reasons(0))
    finally:
        reconfigure(lab, "server-1", settings)


@pytest.mark.soak
def test_a_jump_host_with_sshds_default_limit_serves_a_long_window(lab, operator, tmp_path):
    """From ten logins in progress on, sshd drops new ones at random. Each name here leads to worker-1."""
    names, config = [f"far-{number}" for number in range(40)], tmp_path / "ssh_config"
    route = f"Host far-*\n  HostName {ADDRESS}\n  ProxyJump 192.0.2.11\n"
    config.write_text(route + Path(lab.env["LAB_SSH_CONFIG"]).read_text())
    nodes = [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
        | {"status": {"addresses": [{"type": "InternalIP", "address": f"192.0.2.{200 + number}"}]}}
        for number, name in enumerate(names)
    ]
    lab.kubectl("create", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
    window = tmp_path / "window.yaml"
    replacements = [{"runbook": "reboot", "old": {"name": name}} for name in names]
    window.write_text(
        json.dumps({"name": "far", "ssh": {"config": str(config)}, "replacements": replacements})
    )
    settings = lab.on("server-1", "cat", SETTINGS)
    # A jump host across a network, or with its keys in a directory, takes this long over a login.
    slow = f'AuthorizedKeysCommand /bin/sh -c "sleep 0.3; cat {AUTHORIZED}"\nAuthorizedKeysCommandUser root\n'
    reconfigure(lab, "server-1", f"AuthorizedKeysFile none\n{slow}" + re.sub("MaxStartups .*", "", settings))
    try:
        gates = json.loads(lab.pitwall("check", "--json", window, env=operator.env).stdout)["gates"]
    finally:
        reconfigure(lab, "server-1", settings)
    assert operator.calls.read_text().count(f"-W [{ADDRESS}]:22") >= len(names)
    assert [gate["state"] for gate in gates if gate["gate"] == "host-identity"] == ["pass"]


def test_a_jump_host_is_used(operator):
    assert operator.check(jump=True)[0] == "pass"
    assert f"-W [{ADDRESS}]:22" in operator.calls.read_text()


@pytest.mark.parametrize("jump", [False, True])
def test_only_the_recorded_or_pinned_key_is_believed(operator, jump):
    real, other = operator.host_key, public(operator.new_key("ed25519"))
    recorded = operator.known_hosts.read_text()

    def refused(words, verdict="fail", **options):
        state, reason = operator.check(jump=jump, **options)
        assert state == verdict and words in reason
        assert operator.used_system_ssh() == jump
        assert "sh -s" not in operator.calls.read_text()

    refused("is not the pinned", pin=other)

    operator.known_hosts.write_text(recorded.replace(real, other))
    refused("is not the one in known_hosts")
    assert operator.check(jump=jump, pin=real)[0] == "pass"

    operator.known_hosts.write_text(f"{recorded}@revoked * {real}\n")
    refused("is revoked")

    unaware = recorded.replace(f"{ADDRESS} {real}\n", "")
    operator.known_hosts.write_text(unaware)
    refused("unknown host key", UNREADABLE)
    assert operator.known_hosts.read_text() == unaware
