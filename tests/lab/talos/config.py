"""A machine configuration, and what it means on one machine."""

import operator
import re
from fnmatch import fnmatchcase

import yaml
from labkit import LabError

from . import disks, identity

KNOWN = {
    "": "version debug persist machine cluster",
    "machine": "type token ca acceptedCAs certSANs controlPlane kubelet pods network disks install files env "
    "time sysctls sysfs registries systemDiskEncryption features udev logging kernel seccompProfiles "
    "baseRuntimeSpecOverrides nodeLabels nodeAnnotations nodeTaints",
    "machine.install": "disk diskSelector extraKernelArgs image extensions bootloader wipe legacyBIOSSupport "
    "grubUseUKICmdline",
    "machine.install.diskSelector": "size name model serial modalias uuid wwid type busPath",
}
NEED_REBOOT = ["machine.type", "machine.token", "machine.ca", "machine.disks", "machine.files", "machine.env"]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def size_matches(size, condition):
    parts = re.fullmatch(r"\s*([<>=]*)\s*([\d.]+)\s*([KMGT]?)(i?)B?\s*", str(condition), re.I)
    if not parts:
        raise LabError(f"failed to parse the condition: {condition}")
    unit = (1024 if parts[4] else 1000) ** " KMGT".index(parts[3].upper() or " ")
    return COMPARISONS.get(parts[1], operator.eq)(size, float(parts[2]) * unit)


def disk_matches(disk, key, wanted):
    if key == "size":
        return size_matches(disk["size"], wanted)
    return fnmatchcase((disk | {"type": "ssd"}).get(key, ""), str(wanted))


class Config:
    """Raises LabError unless the text is valid."""

    def __init__(self, text):
        self.text = text
        try:
            self.documents = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each is not None]
        except yaml.YAMLError as error:
            raise LabError(f"decode error: {error}") from error
        if not all(isinstance(each, dict) for each in self.documents) or not self.of_kind(None):
            raise LabError("config not found")
        self.main = self.of_kind(None)[0]
        if problems := list(self.problems()):
            raise LabError("configuration validation failed: " + "; ".join(problems))

    def of_kind(self, kind):
        return [each for each in self.documents if each.get("kind") == kind]

    def get(self, path, default=None):
        value = self.main
        for key in filter(None, path.split(".")):
            value = value.get(key) if isinstance(value, dict) else None
        return value or default

    @property
    def control_plane(self):
        return self.get("machine.type") != "worker"

    @property
    def hostname(self):
        names = [each.get("hostname") for each in self.of_kind("HostnameConfig")]
        return self.get("machine.network.hostname") or next(filter(None, names), None)

    def problems(self):
        for path, keys in KNOWN.items():
            if unknown := set(self.get(path, ())) - set(keys.split()):
                yield f"unknown keys found in {path or 'the root'}: {', '.join(sorted(unknown))}"
        if self.get("machine.type") not in ("init", "controlplane", "worker"):
            yield f"unknown machine type {self.get('machine.type', '')!r}"
        if not self.get("machine.ca.crt"):
            yield "issuing CA or some accepted CAs are required (.machine.ca, machine.acceptedCAs)"
        if self.control_plane != bool(self.get("machine.ca.key")):
            yield "the issuing CA key belongs on control plane nodes, and only there (.machine.ca)"
        if not self.get("cluster.controlPlane.endpoint"):
            yield "cluster controlplane endpoint is required"
        if not self.get("machine.install.disk") and not self.get("machine.install.diskSelector"):
            yield "either install disk or diskSelector should be defined"
        if self.get("machine.network.hostname") and self.of_kind("HostnameConfig"):
            yield "static hostname is already set in v1alpha1 config"
        if self.hostname and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}", str(self.hostname)):
            yield f"invalid hostname {self.hostname!r}"
        vips = [each for each in self.get("machine.network.interfaces", []) if each.get("vip")]
        if not self.control_plane and (vips or self.of_kind("Layer2VIPConfig")):
            yield "virtual (shared) IP is not allowed on non-controlplane nodes"

    def install_disk(self, machine):
        """Of several matches Talos takes the first, without a word."""
        selector = self.get("machine.install.diskSelector") or {"dev_path": self.get("machine.install.disk")}
        for name, disk in disks(machine).items():
            if all(disk_matches(disk, key, wanted) for key, wanted in selector.items()):
                return name
        raise LabError(
            f"runtime configuration validation failed: no disks matched the expression: {selector}"
        )

    def addresses(self, machine):
        """Settings for a link that the machine lacks are no error: it then stays with DHCP."""
        links = {"eth0"}
        for alias in self.of_kind("LinkAliasConfig"):
            patterns = re.findall(r'"([^"]*)"', alias["selector"]["match"])
            if all(fnmatchcase(machine.mac, pattern) for pattern in patterns):
                links.add(alias["name"])
        for link in self.of_kind("LinkConfig"):
            if link["name"] in links:
                yield from (each["address"] for each in link.get("addresses", []))
        for link in self.get("machine.network.interfaces", []):
            selector = link.get("deviceSelector", {})
            pattern = selector.get("hardwareAddr") or selector.get("permanentAddr") or "*"
            if link.get("interface", "eth0") == "eth0" and fnmatchcase(machine.mac, pattern):
                yield from link.get("addresses", [])

    def identity(self, machine):
        static = (re.fullmatch(r"([\d.]+)/\d+", each) for each in self.addresses(machine))
        return identity(machine, self.hostname, next((each[1] for each in static if each), None))

    def needs_reboot(self, other):
        return any(self.get(path) != other.get(path) for path in NEED_REBOOT)
