"""A running lab of the talos profile."""

import hashlib
import json
import ssl
from pathlib import Path
from types import SimpleNamespace

from .lab import Lab
from .process import run
from .waiting import wait_until

import talos  # isort: skip
from talos import config, founders, hardware, images, network, plain, repository, volumes  # isort: skip


class TalosLab(Lab):
    profile = "talos"
    VERSION, SCHEMATIC, STOCK = talos.VERSION, talos.SCHEMATIC, images.STOCK

    @property
    def site(self):
        return Path(self.env["LAB_SITE"])

    def talosctl(self, *arguments, **options):
        """Returns the CompletedProcess."""
        return run("talosctl", *arguments, **options)

    def requests(self, method=None):
        lines = (self.directory / "talos/requests.jsonl").read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if method in (None, entry["method"])]

    def machine(self, name):
        machine = talos.named(name)
        return SimpleNamespace(
            **{key: getattr(machine, key) for key in ("hostname", "ip", "mac", "uuid")},
            maintenance_ip=network.lease(machine)[1],
            macs=list(hardware.macs(machine).values()),
            serial=talos.serial(machine),
            data_serial=hardware.disks(machine)["sdb"]["serial"],
            bmc=f"https://{talos.bmc_ip(machine)}",
        )

    def bmc_fingerprint(self):
        """The SHA-256 of the certificate that every BMC shows, as openssl and browsers print it: AB:CD:..."""
        certificate = ssl.PEM_cert_to_DER_cert((self.directory / "pki/bmc.crt").read_text())
        return hashlib.sha256(certificate).digest().hex(":").upper()

    def boot(self, name):
        """Powers a blank machine on, and waits for maintenance mode."""
        self.power("on", name)
        ask = ["get", "machinestatus", "--insecure", "-n", self.machine(name).maintenance_ip, "-o", "json"]
        wait_until(lambda: json.loads(self.talosctl(*ask).stdout)["spec"]["stage"] == "maintenance")

    def declare(self, name):
        """Puts a spare machine into talconfig.yaml and renders. Returns the path of its configuration."""
        return repository.declare(self.site, talos.named(name))

    def machine_config(self, name, style="1.12", patch=None, hostname=None, image=None, interfaces=None):
        """The text of a configuration that no talhelper has made, in the style "v1alpha1", "1.12" or "1.14".

        `patch` is a strategic merge patch: YAML text, a document or a list of documents. `image` is the
        installer. `interfaces`, written as in v1alpha1, replace the machine's one link in any style.
        """
        machine = self.machine(name)
        identity = hostname or machine.hostname, machine.ip, machine.mac, machine.serial
        return plain.render(self.site, *identity, style, [patch], image, interfaces)

    # What a machine is, before it is powered on.

    def iso(self, name, version=VERSION, schematic=SCHEMATIC):
        """What a blank machine boots. The schematic None is an image that is not Image Factory's."""
        talos.remember(talos.named(name), "iso", images.image(version, schematic))

    def preinstall(self, name, version=VERSION, schematic=SCHEMATIC, disk="sda"):
        """Puts Talos on a disk, without a configuration, as a VM image has it."""
        volumes.install(talos.named(name), disk, images.image(version, schematic))

    def secure_boot(self, name, on=True):
        """The firmware's setting. It refuses to boot what an unsigned installer has written."""
        talos.remember(talos.named(name), "secure-boot", on)

    def reserve(self, name, address=True):
        """The site gives the machine its planned hostname, and DHCP its planned address too."""
        machine = talos.named(name)
        leased = machine.ip if address else talos.maintenance_ip(machine)
        talos.remember(machine, "reservation", (machine.hostname, leased))

    # What the first three machines are. They keep running, and a reset undoes the change.

    def use_site(self, talconfig="flat", edit=None, version=VERSION):
        """Checks the talconfig "flat" or "vlan" out, and makes the machines what it would install.

        `edit` takes the talconfig's text and returns another. `version` is also that of every ISO.
        """
        configs = repository.check_out(talconfig, edit, version)
        for machine in talos.MACHINES:
            self.iso(machine.name, version)
            if machine.joined:
                text = configs[machine.hostname].read_text()
                image = images.of_installer(config.Config(text).get("machine.install.image"))
                self.secure_boot(machine.name, image["signed"])
                founders.reinstall(machine, text, image)
        self.await_versions()

    def reinstall(self, name, patch=None, **image):
        """Makes one machine what an install with that patch, `version` or `schematic` would have left."""
        machine = talos.named(name)
        text = plain.patched(config.parse(self.on(name, "cat", talos.CONFIG)), patch)
        founders.reinstall(machine, text, talos.recall(machine, "installed") | image)
        self.await_versions()

    def await_versions(self):
        versions = {
            it.hostname: talos.recall(it, "installed")["version"] for it in talos.MACHINES if it.joined
        }
        wait_until(lambda: not founders.stale_node(self.get("nodes"), versions))

    # What has become of a machine's disks.

    def partitions(self, name):
        """By the path of each disk that holds any, the IDs of its volumes."""
        disks = {}
        for label, each in volumes.table(talos.named(name)).items():
            disks.setdefault(f"/dev/{each['disk']}", []).append(label)
        return disks

    def wiped(self, name):
        """The paths of the disks that resets have wiped as a whole."""
        return talos.recall(talos.named(name), "wiped", [])
