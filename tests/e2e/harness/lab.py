"""A running lab, as a test sees it."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from .process import CHECKOUT, Background, pitwall_program, run

TOOLS = CHECKOUT / "tests/lab"
sys.path.append(str(TOOLS))

from labkit import log_tails, sandbox  # noqa: E402


def merge(base, changes):
    """Mappings merge key by key, None removes a key, and anything else replaces."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    merged = base | {key: merge(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}


class Lab:
    profile = "rke2"
    dual_stack = ""

    def __init__(self, servers):
        self.servers = servers
        self.errors = tempfile.TemporaryFile("w+")
        # The lab ends when its standard input does, and so cannot outlive the test run.
        self.process = subprocess.Popen(
            [TOOLS / "with-lab", self.profile, "sh", "-c", 'echo "$LAB_DIR"; exec cat'],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env=os.environ | {"LAB_SERVERS": str(servers), "LAB_DUAL_STACK": self.dual_stack},
            text=True,
        )
        if not (line := self.process.stdout.readline().strip()):
            self.process.wait()
            self.errors.seek(0)
            raise AssertionError(self.errors.read())
        self.directory = Path(line)
        self.env = dict(line.split("=", 1) for line in (self.directory / "env").read_text().splitlines())

    def close(self):
        self.process.communicate()
        self.errors.close()

    def reset(self):
        """Returns whether the lab is as good as new."""
        done = run(TOOLS / "reset", env=self.env, check=False, timeout=300)
        print(done.stderr, end="")
        return done.returncode == 0

    @contextlib.contextmanager
    def entered(self, scratch, started):
        """Moves this thread, and all that it starts, into the lab's network: nothing else can be reached."""
        self.scratch, self.started = scratch, started
        pid = (self.directory / "pid").read_text()
        with open("/proc/thread-self/ns/net") as outside, open(f"/proc/{pid}/ns/net") as inside:
            sandbox.libc("setns", inside.fileno(), sandbox.CLONE_NEWNET)
            try:
                yield self
            finally:
                sandbox.libc("setns", outside.fileno(), sandbox.CLONE_NEWNET)

    def log_tails(self):
        return log_tails(self.directory)

    # The witnesses. Each returns standard output, and fails the test if the command fails.

    def kubectl(self, *arguments, **options):
        """Goes through the fixed address, so that it outlives any one server; --server overrides that."""
        return run("kubectl", "--server=https://192.0.2.10:6443", *arguments, **options).stdout

    def get(self, *arguments):
        """`kubectl get` as JSON: an object, None if the named one is absent, or a list of objects."""
        try:
            found = json.loads(self.kubectl("get", "--output=json", *arguments))
        except AssertionError as failure:
            if "Error from server (NotFound)" in str(failure):
                return None
            raise
        return found["items"] if found["kind"].endswith("List") else found

    def apply(self, *manifests):
        """Each manifest is YAML text or a dictionary."""
        documents = [each if isinstance(each, str) else json.dumps(each) for each in manifests]
        return self.kubectl("apply", "--validate=false", "--filename=-", stdin="\n---\n".join(documents))

    def ready(self, node):
        """Whether the Node exists and is Ready."""
        conditions = (self.get("node", node) or {}).get("status", {}).get("conditions", [])
        return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

    def etcdctl(self, *arguments, **options):
        return run(TOOLS / "etcdctl", *arguments, **options).stdout

    def members(self):
        """etcd's members, as etcdctl prints them in JSON."""
        return json.loads(self.etcdctl("member", "list", "--write-out=json"))["members"]

    def on(self, node, *command, **options):
        """Runs a command as root on a VM. A single word is a line for the shell."""
        argv = ("sh", "-c", *command) if len(command) == 1 else command
        return run(TOOLS / "on", node, *argv, **options).stdout

    def write(self, node, path, text):
        """Writes a file on a running VM."""
        self.on(node, "install", "-D", "--mode=644", "/dev/stdin", path, stdin=text)

    def ssh(self, node, line, **options):
        """Runs a line for the shell as the operator, the way pitwall reaches a host."""
        return run(
            "ssh", "-F", self.env["LAB_SSH_CONFIG"], "-o", "ConnectTimeout=5", node, line, **options
        ).stdout

    # Changing the lab.

    def power(self, verb, node):
        """on, off, shutdown or status, which returns "on" or "off"."""
        return run(TOOLS / "power", verb, node).stdout.strip()

    def fault(self, name, *node):
        run(TOOLS / "fault", name, *node)

    def clear(self, name, *node):
        run(TOOLS / "fault", "--clear", name, *node)

    def prepare_sysctls(self, node):
        """Sets what `profile: cis` needs, in the host's own copies of those settings."""
        for key, value in {"vm.overcommit_memory": 1, "kernel.panic": 10, "kernel.panic_on_oops": 1}.items():
            self.on(node, f"echo {value} >/run/lab/sysctl/{key}")

    def add_etcd_user(self, node):
        self.on(node, "echo etcd:x:990:990::/:/sbin/nologin >>/etc/passwd && echo etcd:x:990: >>/etc/group")

    def add_workloads(self):
        """Adds workloads like a real site's, and returns once they serve."""
        run(TOOLS / "add-workloads", timeout=300)

    # The product.

    def window(self, runbook, only=None, old=None, new=None, **overrides):
        """The path of a copy of the lab's window for that runbook, with the overrides merged in.

        `only` keeps just the replacement of that index. `old` and `new` go into the first that is kept.
        An underscore in an override's name stands for a hyphen.
        """
        window = yaml.safe_load(Path(self.env["LAB_WINDOWS"], f"{runbook}.yaml").read_text())
        replacements = window["replacements"] if only is None else [window["replacements"][only]]
        replacements[0] = merge(replacements[0], {key: it for key, it in (("old", old), ("new", new)) if it})
        changes = {"replacements": replacements} | {
            key.replace("_", "-"): it for key, it in overrides.items()
        }
        path = self.scratch / f"{runbook}-{len(list(self.scratch.glob('*.yaml')))}.yaml"
        path.write_text(yaml.safe_dump(merge(window, changes), sort_keys=False))
        return str(path)

    def rancher(self):
        """The `rancher` section of a window, for the lab's Rancher."""
        return json.loads((self.directory / "rancher/window.json").read_text())

    def netbox(self):
        """The same for its NetBox."""
        return json.loads((self.directory / "netbox/window.json").read_text())

    def pitwall_background(self, *arguments, env=None):
        self.started.append(program := Background(pitwall_program(), *arguments, env=env))
        return program

    def pitwall(self, *arguments, env=None, timeout=180):
        """Returns the CompletedProcess, whatever its exit status."""
        __tracebackhide__ = True
        return self.pitwall_background(*arguments, env=env).wait(timeout)

    def journal(self):
        """The records of this test's journals. A line that is still being written is left out."""
        files = sorted(Path(os.environ["XDG_STATE_HOME"]).glob("pitwall/*/*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


class DualStackLab(Lab):
    dual_stack = "1"
