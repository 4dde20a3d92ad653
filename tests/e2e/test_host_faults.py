"""One console stays open while a host or vCenter misbehaves."""

import http.client
import re
import ssl

import pytest
from harness import run, wait_until

WIDE = (240, 70)
NEW_PASSES = r"identity PASS.*identity PASS"
# Sets the clipboard and the title, clears the screen, reverses the text, and tempts printf and a shell.
HOSTILE = "a\x1b]52;c;eA==\x07\x1b[2J\u009b\u202e%n$(touch /etc/owned)z"


@pytest.fixture
def screen(lab, console):
    """The board, with the new machine on."""
    window = lab.window("rke2-worker", only=0)
    assert lab.pitwall("do", window, "power-on", "worker-4", "--yes").returncode == 0
    screen = console(window, size=WIDE)
    screen.window = window
    screen.wait_for(NEW_PASSES)
    return screen


@pytest.mark.parametrize(
    "causes",
    [
        pytest.param({"ssh-dies": "connection was lost", "ssh-floods": "MiB of output"}, id="dies-floods"),
        pytest.param({"ssh-hangs": "no answer in 8s"}, id="hangs", marks=pytest.mark.soak),
    ],
)
def test_ssh_that_breaks_mid_command(lab, screen, causes):
    for fault, cause in causes.items():
        lab.fault(fault, "worker-4")
        screen.wait_for(f"identity UNKNOWN .*{cause}")
        lab.clear(fault, "worker-4")
        screen.wait_for(NEW_PASSES)


def test_hostile_text_from_a_host_or_an_event_stays_text(lab, screen):
    raw = lab.scratch / "raw"
    raw.touch()
    screen.tmux("pipe-pane", f"cat >>{raw}")
    lab.on("worker-4", "cat >>/var/log/rke2-agent.log", stdin=f"log {HOSTILE}\n")
    rename = "import socket, sys; socket.sethostname(sys.stdin.buffer.read())"
    lab.on("worker-4", "/usr/bin/python3", "-c", rename, stdin=HOSTILE)
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "hostile", "namespace": "default"},
        "involvedObject": {"kind": "Node", "name": "worker-4"},
        "type": "Warning",
        "message": f"event {HOSTILE}",
    }
    lab.apply(event)
    shown = re.escape("a?]52;c;eA==??[2J??%n$(touch /etc/owned)z")
    screen.wait_for(shown)
    for key in ("l", "j", "Enter"):
        screen.press(key)
        screen.wait_for("worker-4")
    screen.wait_for(f"log {shown}")
    screen.wait_for(f"event {shown}")
    printed = lab.pitwall("check", screen.window).stdout
    assert re.search(shown, printed)
    wait_until(lambda: b"event a?" in raw.read_bytes())
    for text in (raw.read_text(errors="replace"), printed):
        assert not re.search("\x1b]52|\u009b|\u202e", text)
    lab.on("worker-4", "test ! -e /etc/owned")
    lab.kubectl("delete", "event", "hostile")


def test_vcenter_refuses_a_privilege_and_then_a_shutdown(lab, tmp_path):
    password = tmp_path / "password"
    password.write_text(lab.env["GOVC_PASSWORD"] + "\n")
    window = lab.window("rke2-worker", only=0)

    def do(action):
        return lab.pitwall_background("do", window, action, "worker-4", "--yes")

    def sent():
        return str(lab.journal())

    lab.fault("no-privilege", "worker-1")
    done = lab.pitwall("check", window, env={"GOVC_PASSWORD": str(password)})
    assert done.returncode == 1
    assert "lacks VirtualMachine.Interact.PowerOff on /dc1/vm/worker-1" in done.stdout
    lab.clear("no-privilege", "worker-1")
    lab.fault("no-privilege", "worker-4")
    done = lab.pitwall("stage", window, "--yes")
    assert done.returncode == 1 and "grant it, and stage again" in done.stdout + done.stderr
    assert lab.power("status", "worker-4") == "off"
    lab.clear("no-privilege", "worker-4")

    assert do("power-on").wait().returncode == 0
    lab.fault("vm-busy", "worker-4")
    running = do("power-off")
    wait_until(lambda: sent().count("not allowed in the current state") >= 2)
    assert lab.power("status", "worker-4") == "on"
    lab.fault("no-tools", "worker-4")
    lab.clear("vm-busy", "worker-4")
    assert running.wait().returncode == 0
    assert "VMware Tools is not running" in sent()
    assert lab.power("status", "worker-4") == "off"


@pytest.mark.soak
def test_a_restart_is_seen_after_a_vmotion(lab):
    window = lab.window("rke2-worker")
    lab.fault("migrated", "worker-2")
    assert lab.pitwall("do", window, "power-on", "worker-4", "--yes").returncode == 0
    lab.fault("power-cut", "worker-2")
    lab.clear("power-cut", "worker-2")
    wait_until(lambda: "worker-2 was restarted" in lab.pitwall("check", "--next", window).stdout, timeout=120)


class Vcenter:
    """An administrator's session."""

    MANAGER = '<_this type="SessionManager">SessionManager</_this>'

    def __init__(self, env):
        context = ssl.create_default_context(cafile=env["GOVC_TLS_CA_CERTS"])
        self.link, self.headers = http.client.HTTPSConnection("192.0.2.1", 8989, context=context), {}
        login = f"<userName>{env['GOVC_USERNAME']}</userName><password>{env['GOVC_PASSWORD']}</password>"
        self.own = set(re.findall("<key>(.*?)</key>", self.call("Login", self.MANAGER + login)))

    def call(self, method, arguments):
        body = (
            '<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/">'
            f'<Body><{method} xmlns="urn:vim25">{arguments}</{method}></Body></Envelope>'
        )
        self.link.request("POST", "/sdk", body, self.headers)
        reply = self.link.getresponse()
        text = reply.read().decode()
        assert reply.status == 200, text
        if cookie := reply.getheader("Set-Cookie"):
            self.headers = {"Cookie": cookie.split(";")[0]}
        return text

    def other_sessions(self):
        query = (
            '<_this type="PropertyCollector">propertyCollector</_this><specSet>'
            "<propSet><type>SessionManager</type><pathSet>sessionList</pathSet></propSet>"
            '<objectSet><obj type="SessionManager">SessionManager</obj></objectSet></specSet>'
        )
        return set(re.findall("<key>(.*?)</key>", self.call("RetrieveProperties", query))) - self.own


def test_a_vsphere_login_that_expires_while_vcenter_is_away(lab, console):
    vcenter = Vcenter(lab.env)
    before = vcenter.other_sessions()
    screen = console(lab.window("rke2-worker", only=0), size=WIDE)
    screen.wait_for("old-vms PASS")
    (session,) = vcenter.other_sessions() - before

    # The administrator's connection stays.
    rule = ["INPUT", "-p", "tcp", "--dport", "8989", "!", "--sport", vcenter.link.sock.getsockname()[1]]
    rule += ["--jump", "REJECT", "--reject-with", "tcp-reset"]
    run("iptables", "--append", *rule)
    try:
        screen.wait_for("old-vms UNKNOWN(?s:.*)connection refused")
        vcenter.call("TerminateSession", f"{vcenter.MANAGER}<sessionId>{session}</sessionId>")
        assert vcenter.other_sessions() == before
    finally:
        run("iptables", "--delete", *rule)
    screen.wait_for("old-vms PASS")
    assert len(vcenter.other_sessions() - before) == 1
