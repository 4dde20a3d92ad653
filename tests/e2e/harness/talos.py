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
from talos import repository  # isort: skip


class TalosLab(Lab):
    profile = "talos"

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
            maintenance_ip=talos.maintenance_ip(machine),
            serial=talos.serial(machine),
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
