"""The lab's machines: their identity, disk and power."""

import json
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import NAMESPACE_DNS, uuid5

from . import LabError, await_none, lab_path, run, write

MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20


@dataclass(frozen=True)
class Machine:
    name: str  # the VM's
    hostname: str
    octet: int  # the last of its address
    role: str  # server or agent
    replaces: str = ""  # the VM that a parked machine is meant to succeed
    joined: bool = False  # part of the cluster when the lab starts
    dual_stack: bool = False

    @property
    def ip(self):
        return f"192.0.2.{self.octet}"

    @property
    def ip6(self):
        return f"2001:db8::{self.octet}" if self.dual_stack else ""

    @property
    def twin(self):
        return self.name != self.hostname

    @property
    def mac(self):
        return f"00:50:56:00:{self.twin:02x}:{self.octet:02x}"

    @property
    def uuid(self):
        return str(uuid5(NAMESPACE_DNS, f"bios.{self.name}.lab.test"))

    @property
    def machine_id(self):
        return uuid5(NAMESPACE_DNS, f"os.{self.name}.lab.test").hex

    @property
    def home(self):
        """What the hypervisor knows of it; the host sees this as /run/lab/machine."""
        return lab_path("machines", self.name)

    @property
    def host_key(self):
        return " ".join((self.home / "host_key.pub").read_text().split()[:2])

    @property
    def faults(self):
        return sorted(os.listdir(self.home / "faults"))

    @property
    def is_on(self):
        return (self.home / "pid").exists()

    @property
    def pid(self):
        """The parent of its process 1."""
        return (self.home / "pid").read_text().strip()

    def holds(self, pid):
        return os.readlink(f"/proc/{pid}/ns/net") == os.readlink(f"/proc/{self.pid}/ns/net")

    def await_boot(self):
        await_none(lambda: not (self.home / "guest").exists() and f"{self.name} has not booted", 45, 0.05)

    def path(self, path):
        """Where a file of the host's /etc, /usr/local/lib or /var/lib is, whether the host runs or not."""
        if self.is_on:
            self.await_boot()
            return Path(f"/proc/{self.pid}/root{path}")
        return lab_path("disks", self.name, path.lstrip("/"))

    def command(self, *argv):
        """The command line that runs argv on the host, as root."""
        if not self.is_on:
            raise LabError(f"{self.name} is powered off")
        self.await_boot()
        enter = ["nsenter", "--target", self.pid, "--net", "--mount", "--uts", "--ipc"]
        path = "PATH=/usr/local/bin:" + os.environ["PATH"]
        return [*enter, f"--pid=/proc/{self.pid}/ns/pid_for_children", "env", "-i", path, "HOME=/root", *argv]

    def run(self, *argv):
        return run(*self.command(*argv))

    def format_disk(self):
        """Gives a machine that is off a new disk, with the operating system alone."""
        for directory in (lab_path("disks", self.name), lab_path("logs", self.name)):
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
        version, patch = ("24.04", "1") if self.replaces else ("20.04", "6")
        write(
            self.path("/etc/os-release"),
            f'PRETTY_NAME="Ubuntu {version}.{patch} LTS"\nNAME="Ubuntu"\nVERSION_ID="{version}"\n'
            f'VERSION="{version}.{patch} LTS"\nID=ubuntu\nID_LIKE=debian\n',
        )


def register(machines):
    by_name = {machine.name: machine for machine in machines}
    write(lab_path("machines.json"), json.dumps([asdict(machine) for machine in machines]))
    for machine in machines:
        (machine.home / "faults").mkdir(parents=True)
        source = by_name.get(machine.replaces) or next(other for other in machines if other != machine)
        settings = {
            "name": machine.name,
            "hostname": machine.hostname,
            "octet": machine.octet,
            "ip6": machine.ip6,
            "mac": machine.mac,
            "uuid": machine.uuid,
            "machine_id": machine.machine_id,
            "cloned_machine_id": source.machine_id,
            "stale_uuid": source.uuid,
        }
        write(machine.home / "settings", "".join(f"{key}={value}\n" for key, value in settings.items()))
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", machine.home / "host_key")


def everyone():
    return [Machine(**row) for row in json.loads(lab_path("machines.json").read_text())]


def find(name):
    """The VM of that name, or at that inventory path."""
    for machine in everyone():
        if name in (machine.name, f"/dc1/vm/{machine.name}"):
            return machine
    raise LabError(f"no machine {name!r}: there are {', '.join(machine.name for machine in everyone())}")


def power(verb, *machines):
    return run("lab-vsphere", verb, *(machine.name for machine in machines)) if machines else ""


def reconfigure(machine, key, value):
    run("lab-vsphere", "set", machine.name, key, value)
