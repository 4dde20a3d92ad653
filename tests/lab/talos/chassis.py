"""What a machine does to its own power and disk, and what its BMC does to them."""

import contextlib
import shutil
import threading

from labkit import lab_path, machines, run, write

from . import IDENTITY, STATE, volumes
from .network import Network


def erase(machine, labels=("STATE", "EPHEMERAL")):
    """Removes those volumes' files, from a machine that is off. Without STATE it boots into maintenance."""
    lab_path("logs", machine.name).mkdir(exist_ok=True)
    if "EPHEMERAL" in labels:
        for directory in machine.path("/var/lib").glob("*"):
            if directory.name not in (STATE.name, "lab"):
                shutil.rmtree(directory)
    if "STATE" in labels:
        shutil.rmtree(machine.path(str(STATE)), ignore_errors=True)
        write(machine.path(IDENTITY), Network(machine).identity)


def wipe(machine, targets):
    erase(machine, volumes.wipe(machine, targets))


class Chassis:
    def __init__(self, machine):
        self.machine, self.lock = machine, threading.Lock()
        self.transition = None

    @property
    def state(self):
        return self.transition or ("On" if self.machine.is_on else "Off")

    def switch(self, verb):
        """Returns at once; the state follows."""

        def work():
            if verb == "shutdown":
                self.hypervisor("shutdown")  # without the lock, since a power cut may overtake it
            with self.lock:
                try:
                    if verb == "reboot":
                        self.restart()
                    else:
                        machines.power("on" if verb == "on" else "off", self.machine)
                finally:
                    self.transition = None

        self.transition = {"on": "PoweringOn", "reboot": "On"}.get(verb, "PoweringOff")
        threading.Thread(target=work).start()

    def hypervisor(self, verb):
        run(lab_path("code/labkit/hypervisor"), verb, self.machine.name)

    def restart(self, targets=()):
        """Passes vCenter by, since a machine that reboots never loses power."""
        self.hypervisor("off")
        wipe(self.machine, targets)
        self.hypervisor("on")

    def obey(self):
        """Carries out what the host has asked for: disks and volumes to wipe, then `reboot` or `off`."""
        request = self.machine.home / "request"
        with contextlib.suppress(FileNotFoundError), self.lock:
            *targets, verb = request.read_text().split()
            self.transition = "On"
            try:
                self.hypervisor("shutdown")
                if verb == "reboot" and self.machine.is_on:
                    self.restart(targets)
                else:
                    machines.power("off", self.machine)
                    wipe(self.machine, targets)
            finally:
                self.transition = None
                request.unlink()
