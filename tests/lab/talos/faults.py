"""The faults of the talos profile."""

import contextlib
import os
import signal
from pathlib import Path

from labkit import faults
from labkit.clients import administrator
from labkit.faults import Fault

from . import flux

COMMON = ["power-cut", "clock-unsynced", "never-ready", "broken-csi", "unready-pods", "freeze-api"]
COMMON += ["slow-shutdown", "slow-boot"]


def stop_etcd(machine, planted):
    for process in Path("/proc").glob("[0-9]*") if planted and machine.is_on else ():
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() == "etcd\n" and machine.holds(process.name):
                os.kill(int(process.name), signal.SIGKILL)


def break_flux(_, planted):
    flux.reconcile(administrator(), planted)


FAULTS = [
    *(fault for fault in faults.FAULTS if fault.name in COMMON),
    Fault("older-talos", "Booted from its disk, the machine reports Talos v1.11.5."),
    Fault("other-schematic", "Booted from its disk, the machine reports an image without extensions."),
    Fault("install-held", "The install waits, before it has written to the disk."),
    Fault("reboot-held", "The install waits, after it has written to the disk."),
    Fault("install-fails", "The installer cannot write to the disk."),
    Fault("stuck-learner", "The machine adds itself as a learner, but its etcd never starts.", role="server"),
    Fault("failed-service", "The service ext-iscsid has failed; the machine still calls itself ready."),
    Fault("etcd-unhealthy", "The member's etcd dies, and does not come back.", stop_etcd, "server"),
    Fault("flux-broken", "The Kustomization flux-system/apps fails to build.", break_flux, "server", True),
    Fault("bmc-dead", "The BMC hangs up on everyone."),
    Fault("bmc-busy", "The BMC answers every reset with its maker's word for busy."),
    Fault("bmc-slow", "The BMC takes 16 s over each read of the system, which holds the power state."),
]
