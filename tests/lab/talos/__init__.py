"""The lab's talos profile, the stand-in for Talos that its hosts run, and their BMCs."""

from pathlib import Path

from labkit.machines import Machine

VERSION = "v1.12.6"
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


def disks(machine):
    common = {"model": "LAB SSD", "transport": "sata", "readonly": False, "cdrom": False}
    return {
        device: {"dev_path": f"/dev/{device}", "size": size, "serial": label, "wwid": f"t10.{label}"} | common
        for device, size, label in (
            ("sda", 256_060_514_304, serial(machine)),
            ("sdb", 1_000_204_886_016, f"DATA-{machine.name}"),
        )
    }


def identity(machine, hostname=None, address=None):
    """What DHCP gives a machine, unless its configuration says otherwise."""
    return hostname or f"talos-{machine.uuid[:3]}-{machine.uuid[3:6]}", address or maintenance_ip(machine)
