"""The install: by the install sequence, or from 1.14 by the controller of UnattendedInstallConfig."""

import time

from labkit import LabError
from rke2.process import fault, log

from . import hardware, images, release, volumes
from .config import Config

PULL_S = 3
WRITE_S = 1.5
FAILURE_S = 2  # Talos counts down from ten


class Installer:
    def __init__(self, node):
        self.node, self.phase, self.error = node, "pending", ""

    def image(self):
        booted = self.node.image
        if reference := self.node.config.get("machine.install.image"):
            return images.of_installer(reference)
        if not self.node.config.unattended:
            return images.image(booted["version"], None, signed=False)
        if not booted["schematic"]:
            raise LabError("failed to get the installer image from the boot entry")
        return booted | {"signed": False}

    def write(self, disk):
        """The system disk shows while the machine still runs its ISO."""
        node = self.node
        time.sleep(PULL_S)
        while fault("install-held") or not node.address:  # a dark machine cannot pull the image
            time.sleep(0.1)
        image = self.image()
        Config(node.config.text, release(image["version"]))  # the installer reads it too
        if fault("install-fails") or hardware.disks(node.machine)[disk]["readonly"]:
            raise LabError(f"failed to partition /dev/{disk}: input/output error")
        node.install(disk, image)
        time.sleep(WRITE_S)
        while fault("reboot-held"):
            time.sleep(0.1)

    def sequence(self):
        """A failure reboots too: into the ISO, which has forgotten the configuration."""
        try:
            if not (disk := volumes.install_disk(self.node.machine, self.node.config)):
                raise LabError(f"lstat {self.node.config.get('machine.install.disk')}: no such file")
            self.write(disk)
            self.node.stage = "rebooting"
        except LabError as error:
            log("error", f"install failed, rebooting: {error}")
            self.node.stage = "rebooting"
            time.sleep(FAILURE_S)
        return "reboot"

    def unattended(self):
        """Tries until it succeeds, and the stage stays `booting`. Returns whether to reboot."""
        while True:
            if not (disk := volumes.install_disk(self.node.machine, self.node.config)):
                self.phase, self.error = "pending", "no disk matched the selector"
            else:
                self.phase, self.error = "installing", ""
                try:
                    self.write(disk)
                    break
                except LabError as error:
                    self.phase, self.error = "failed", str(error)
            time.sleep(FAILURE_S)
        config = self.node.config
        reboots = config.unattended.get("reboot", bool(config.get("machine.install.image")))
        self.phase = "waiting-for-reboot" if reboots else "installed"
        return reboots

    def status(self):
        image = self.node.config.get("machine.install.image")
        phase = self.phase != "pending" and self.phase  # the zero value, which Talos leaves out
        return {key: it for key, it in {"image": image, "phase": phase, "error": self.error}.items() if it}
