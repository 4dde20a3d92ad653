"""The lab's talos profile, the stand-in for Talos that its hosts run, and their BMCs."""

import json
import os
import re
import threading
from pathlib import Path

from labkit.machines import Machine

VERSION = "v1.13.9"
SCHEMATIC = "c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac"
STATE = Path("/var/lib/talos")  # the partition that holds the configuration
CONFIG = STATE / "config.yaml"
ETCD = Path("/var/lib/etcd")
IDENTITY = "/var/lib/lab/identity"  # read by labkit/settle

MACHINES = [
    *(Machine(f"k8s-{n}", f"k8s-{n}", 10 + n, "server", joined=True) for n in (1, 2, 3)),
    Machine("k8s-4", "k8s-4", 14, "server", "k8s-3"),
    Machine("k8s-3-new", "k8s-3", 13, "server", "k8s-3"),
    Machine("worker-1", "worker-1", 21, "agent"),
]


def named(name):
    return next(machine for machine in MACHINES if machine.name == name)


def maintenance_ip(machine):
    return f"192.0.2.{100 + machine.octet + 10 * machine.twin}"


def bmc_ip(machine):
    return f"192.0.2.{201 + MACHINES.index(machine)}"


def serial(machine):
    return f"SYS-{machine.name}"


def release(version):
    """(1, 13) of v1.13.9."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def recall(machine, name, default=None):
    """What the lab keeps of a machine outside its file system, where the host and a test both see it."""
    try:
        return json.loads((machine.home / f"{name}.json").read_text())
    except FileNotFoundError:
        return default


def remember(machine, name, value):
    scratch = machine.home / f"{name}.{os.getpid()}.{threading.get_ident()}"
    scratch.write_text(json.dumps(value))
    scratch.rename(machine.home / f"{name}.json")


def forget(machine, *names):
    for name in names:
        (machine.home / f"{name}.json").unlink(missing_ok=True)
