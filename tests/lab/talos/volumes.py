"""What is on a machine's disks: where Talos installs, the volumes that it makes, and what a reset wipes.

Only the partition table is kept: by volume, its disk, its number and its size. A volume that takes a whole
disk has the number 0.
"""

import operator
import re

from labkit import LabError

from . import cel, hardware, recall, remember
from .config import dig

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
PATTERNS = {"model": "model", "serial": "serial", "modalias": "modalias", "uuid": "uuid", "wwid": "wwid"}
PATTERNS |= {"busPath": "bus_path"}
TYPES = {"nvme": 'disk.transport == "nvme"', "sd": 'disk.transport == "mmc"'}
TYPES |= {"hdd": "disk.rotational", "ssd": "!disk.rotational"}
INSTALLED = {"EFI": 2100 << 20, "META": 1 << 20}
SYSTEM = {"STATE": {"maxSize": "100MiB"}, "EPHEMERAL": {"minSize": "2GiB"}}
# From 1.14 each of these directories can be a partition, whose disk a reset then wipes too.
PROMOTABLE = ["ETCD", "KUBELET", "CRI", "LOG"]


def table(machine):
    return recall(machine, "partitions", {})


def system_disk(machine):
    """The disk that has a META partition."""
    return dig(table(machine), "META.disk")


def parse_size(text, whole=0):
    if not (parts := re.fullmatch(r"\s*(-?[\d.]+)\s*(?:(%)|([KMGT]?)(i?)B?)\s*", str(text), re.I)):
        raise LabError(f"failed to parse the size: {text}")
    unit = whole / 100 if parts[2] else (1024 if parts[4] else 1000) ** " KMGT".index(parts[3].upper() or " ")
    return int(float(parts[1]) * unit)


def selected(disk, selector):
    """By machine.install.diskSelector, which passes over a disk without a transport."""
    if "name" in selector or selector.get("type", "ssd") not in TYPES:
        raise LabError(f"install disk selector is invalid: {selector}")
    tests = [
        cel.glob(selector[key], disk.get(field, "")) for key, field in PATTERNS.items() if key in selector
    ]
    if "type" in selector:
        tests.append(cel.selects_disk(TYPES[selector["type"]], disk))
    if "size" in selector:
        sign, size = re.fullmatch(r"\s*([<>=]*)(.*)", str(selector["size"])).groups()
        tests.append(COMPARISONS.get(sign, operator.eq)(disk["size"], parse_size(size)))
    return all(tests) and disk.get("transport") and not disk["readonly"]


def install_disk(machine, config):
    """The disk that the configuration names, or None. Of several Talos takes the first, without a word."""
    for name, disk in hardware.disks(machine).items():
        if config.unattended:
            chosen = cel.selects_disk(dig(config.unattended, "provisioning.diskSelector.match"), disk)
        elif selector := config.get("machine.install.diskSelector"):
            chosen = selected(disk, selector)
        else:
            chosen = config.get("machine.install.disk") in (disk["dev_path"], *disk.get("symlinks", []))
        if chosen:
            return name
    return None


def check_install(machine, config):
    """What Talos refuses when it is given the configuration. A wrong path fails only in the install."""
    install = config.get("machine.install")
    if not install and config.release < (1, 14):
        raise LabError('install instructions are required in "metal" mode')
    if install and not install.get("disk") and not install.get("diskSelector"):
        raise LabError("either install disk or diskSelector should be defined")
    if (selector := config.get("machine.install.diskSelector")) and not install_disk(machine, config):
        raise LabError(f"no disks matched the expression: {selector}")


def with_talos(partitions, disk):
    made = {
        label: {"disk": disk, "number": n, "size": it} for n, (label, it) in enumerate(INSTALLED.items(), 1)
    }
    return {label: it for label, it in partitions.items() if it["disk"] != disk} | made


def install(machine, disk, image):
    remember(machine, "installed", image)
    remember(machine, "partitions", with_talos(table(machine), disk))


def wanted(config):
    """By ID, in the order in which Talos makes them: each volume's type, and how it is provisioned."""
    volumes = {label: ("partition", spec) for label, spec in SYSTEM.items()}
    volumes |= dict.fromkeys(PROMOTABLE if config.release >= (1, 14) else ["ETCD"], ("directory", {}))
    for each in config.of_kind("VolumeConfig"):
        if spec := each.get("provisioning"):
            volumes[each["name"]] = "partition", SYSTEM.get(each["name"], {}) | spec
    for each in config.of_kind("UserVolumeConfig"):
        volumes[f"u-{each['name']}"] = each.get("volumeType", "partition"), each.get("provisioning", {})
    return volumes


def place(machine, partitions, kind, spec):
    """A volume without a largest size takes all that is left of its disk."""
    system, expression = dig(partitions, "META.disk"), dig(spec, "diskSelector.match") or "system_disk"
    disks = {
        name: disk
        for name, disk in hardware.disks(machine).items()
        if not disk["readonly"] and cel.selects_disk(expression, disk, name == system)
    }
    if not disks:
        raise LabError("no disks matched selector for volume")
    if kind == "disk" and len(disks) > 1:
        raise LabError(f"multiple disks matched locator for disk volume; matched disks: {list(disks)}")
    for name, disk in disks.items():
        present = [it for it in partitions.values() if it["disk"] == name]
        if kind == "disk" and not present:
            return {"disk": name, "number": 0, "size": disk["size"]}
        free = disk["size"] - sum(it["size"] for it in present)
        largest = parse_size(spec.get("maxSize", 0), disk["size"])
        size = min(largest, free) if largest > 0 else free + largest
        if kind != "disk" and size >= max(parse_size(spec.get("minSize", 0)), 1):
            return {
                "disk": name,
                "number": max((it["number"] for it in present), default=0) + 1,
                "size": size,
            }
    raise LabError("no disks matched for volume: not enough space")


def plan(machine, config, partitions):
    """The partition table with every volume that can be made, and by ID why each other one cannot."""
    partitions, errors = dict(partitions), {}
    for label, (kind, spec) in wanted(config).items():
        if label in partitions or kind == "directory":
            continue
        if label not in SYSTEM and errors.keys() & SYSTEM.keys():
            break  # the later waves wait
        try:
            partitions[label] = place(machine, partitions, kind, spec)
        except LabError as error:
            errors[label] = str(error)
    return partitions, errors


def provision(machine, config):
    """A volume that exists stays where it is."""
    remember(machine, "partitions", plan(machine, config, table(machine))[0])


def lay_out(machine, config, image, disk="sda"):
    """Makes the disks what an install of that configuration leaves."""
    remember(machine, "installed", image)
    remember(machine, "partitions", plan(machine, config, with_talos({}, disk))[0])


def statuses(machine, config):
    partitions = table(machine)
    errors = plan(machine, config, partitions)[1] if config else {}
    kinds = {"META": "partition", "STATE": "partition"}
    kinds |= {label: kind for label, (kind, _) in (wanted(config) if config else {}).items()}

    def status(label, kind):
        if kind == "directory" and label not in partitions:
            return {"phase": "ready" if "EPHEMERAL" in partitions else "waiting", "type": kind}
        if label in errors:
            return {"phase": "failed", "type": kind, "errorMessage": errors[label]}
        if not (found := partitions.get(label)):
            return {"phase": "waiting" if config and label != "META" else "missing", "type": kind}
        disk, number, size = f"/dev/{found['disk']}", found["number"], found["size"]
        spec = {"phase": "ready", "type": "partition" if number else "disk"}
        spec |= dict.fromkeys(["location", "mountLocation"], f"{disk}{number or ''}")
        spec |= {"partitionIndex": number, "parentLocation": disk} if number else {}
        spec |= {"size": size, "prettySize": hardware.pretty_size(size)}
        return spec | ({} if label == "META" else {"filesystem": "xfs"})

    return {label: status(label, kind) for label, kind in kinds.items()}


def system_disks(machine):
    """What a reset wipes, each as a whole, when it names no partitions."""
    labels = ["META", *SYSTEM, *PROMOTABLE]
    return sorted({f"/dev/{it['disk']}" for label, it in table(machine).items() if label in labels})


def wipe(machine, targets):
    """Takes the paths of disks and the IDs of volumes. Returns the IDs of the volumes that are gone."""
    partitions, disks = table(machine), [each for each in targets if each.startswith("/dev/")]
    gone = [label for label, it in partitions.items() if label in targets or f"/dev/{it['disk']}" in disks]
    remember(machine, "partitions", {label: it for label, it in partitions.items() if label not in gone})
    remember(machine, "wiped", sorted({*recall(machine, "wiped", []), *disks}))
    return gone
